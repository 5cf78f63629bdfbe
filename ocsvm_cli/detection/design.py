"""Choose what the solver is given: the features, the training rows, their weights and gamma."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.detection import defaults
from ocsvm_cli.detection.copies import comparable
from ocsvm_cli.detection.sample import Sample
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.features.block import Block, Encoder
from ocsvm_cli.features.indicators import fit_blanks, fit_choices, fit_firsts
from ocsvm_cli.features.profile import Profile, fit_profile
from ocsvm_cli.features.scaled import fit_scaled
from ocsvm_cli.features.schema import LABEL
from ocsvm_cli.svm.duplicates import merge_duplicates
from ocsvm_cli.svm.training import TrainingSet
from ocsvm_cli.threads import serial_blas

_ROWS_FOR_EACH_CHOICE = 5


class Design(NamedTuple):
    """Ready to be trained on, under any number of values of nu and gamma."""

    profile: Profile
    encoder: Encoder
    values: Floats  # the distinct training rows
    counts: Floats  # how often each occurred
    training: TrainingSet  # their features and weights
    typical: Floats  # the mean of those features
    held: Floats  # the values that calibrate the model
    sampled: bool
    gamma: float | str  # if the user gives none
    variance: float | None  # of the core, if one was sought
    trained_width: int  # without the features that only new things use


def design_table(sample: Sample, settings: Settings, purpose: defaults.Purpose) -> Design:
    values, rows, schema = sample.values, sample.values.shape[1], sample.schema
    most = settings.max_train_rows
    if most is None:
        most = defaults.TRAIN_ROWS if settings.nu is None else 0
    sampled = 0 < most < rows
    drawn = _draw(rows, max(most, defaults.CALIBRATION_ROWS), shuffle=sampled)
    few = rows <= defaults.CALIBRATION_ROWS
    held = values if few else values[:, drawn[: defaults.CALIBRATION_ROWS]]
    centred, auto = settings.kernel not in ("linear", "poly"), settings.scaling == "auto"
    profile = fit_profile(schema, values, drawn, auto and centred)
    scaled = fit_scaled(
        schema, profile, values, scale=settings.scaling, sample=drawn, centred=centred
    )
    choices = [
        fit_choices(j, shares, rows, by_rarity=auto, label=schema.used[j].role == LABEL)
        for j, shares in profile.shares.items()
    ]
    others: tuple[Block, ...] = (
        fit_blanks(profile, rows, auto),
        *choices,
        fit_firsts(profile, scaled, rows),
    )
    encoder = Encoder((scaled, *others))
    if sampled:
        values = values[:, _with_every_choice(profile, values, drawn[:most])]
    distinct = merge_duplicates(comparable(values), np.ones(values.shape[1]))
    values, counts = values[:, distinct.first], distinct.weights
    features, weights, variance = encoder.encode(values), counts, None
    if settings.adaptive:
        with serial_blas:
            core = defaults.find_core(values, features, counts, purpose)
            if auto:
                mixing = defaults.decorrelation(features[core, : scaled.width], counts[core])
                encoder = Encoder((scaled._replace(mixing=mixing), *others))
                features = encoder.encode(values)
            profile = profile.usual_within(values[:, core])
            variance = defaults.core_variance(features, counts, core)
            if settings.nu is None:  # nu keeps its meaning only if all rows count alike
                weights = defaults.training_weights(features, counts, core, variance, purpose)
                kept = weights > 0
                values, counts = values[:, kept], counts[kept]
                features, weights = features[kept], weights[kept]
    return Design(
        profile=profile,
        encoder=encoder,
        values=values,
        counts=counts,
        training=TrainingSet(features, weights),
        typical=np.einsum("i,ij->j", weights, features) / weights.sum(),
        held=held,
        sampled=sampled,
        gamma=purpose.sharpness / variance if variance else "scale",
        variance=variance,
        trained_width=encoder.width - 1 - sum(c.distinct == len(c.lengths) - 1 for c in choices),
    )


def _draw(rows: int, most: int, shuffle: bool) -> Indices:
    """Up to `most` row numbers: a seeded sample in random order, if one is needed."""
    if rows <= most and not shuffle:
        return np.arange(rows)
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)


def _with_every_choice(profile: Profile, values: Floats, sample: Indices) -> Indices:
    """The sample, and a few rows of each choice that it happened to miss."""
    extra = [np.zeros(0, dtype=np.intp)]
    for column in values[list(profile.shares)]:
        rows = np.flatnonzero(~np.isin(column, column[sample]))
        rows = rows[np.argsort(column[rows], kind="stable")]
        earlier = np.arange(len(rows)) - np.searchsorted(column[rows], column[rows])
        extra.append(rows[earlier < _ROWS_FOR_EACH_CHOICE])
    return np.union1d(sample, np.concatenate(extra)[: len(sample) // 4])
