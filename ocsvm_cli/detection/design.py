"""Choose what the solver is given: the features, the training rows, their weights and gamma."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.detection import defaults
from ocsvm_cli.detection.copies import copies_left_out, usual_repeats
from ocsvm_cli.detection.sample import Sample
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.features.block import Encoder
from ocsvm_cli.features.indicators import Choices, fit_blanks, fit_choices, fit_firsts
from ocsvm_cli.features.lens import comparable
from ocsvm_cli.features.profile import Profile, fit_profile
from ocsvm_cli.features.scaled import fit_scaled
from ocsvm_cli.features.schema import LABEL, Schema
from ocsvm_cli.svm.duplicates import merge_duplicates
from ocsvm_cli.svm.training import TrainingSet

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
    trained_width: int  # without the features that only new things use
    left_out: float = 1.0  # the copies of a row that do not vouch for it
    repeats: float = 1.0  # how many held rows one independent row stands for
    gross_share: float = 0.0  # of the rows, which were set aside
    counted_gross: int = 0  # those of them that count in the alarm rate, on the scale of `held`


def plain_design(sample: Sample, settings: Settings) -> Design:
    """Scaled columns, with every row counting alike, as in the paper."""
    values, rows = sample.values, sample.values.shape[1]
    most = settings.training_rows or rows
    drawn = draw(rows, max(most, defaults.CALIBRATION_ROWS), shuffle=most < rows)
    first = drawn[: defaults.CALIBRATION_ROWS]
    held = values if rows <= defaults.CALIBRATION_ROWS else values[:, first]
    profile = fit_profile(sample.schema, values, drawn)
    encoder = plain_encoder(sample.schema, profile, values, settings=settings)
    if most < rows:
        missed = missed_choices(values[list(profile.shares)], drawn[:most])
        values = values[:, np.union1d(drawn[:most], missed)]
    distinct = merge_duplicates(comparable(values), np.ones(values.shape[1]))
    values, counts = values[:, distinct.first], distinct.weights
    features = encoder.encode(values)
    return Design(
        profile=profile,
        encoder=encoder,
        values=values,
        counts=counts,
        training=TrainingSet(features, counts),
        typical=np.einsum("i,ij->j", counts, features) / counts.sum(),
        held=held,
        sampled=most < rows,
        gamma="scale",
        trained_width=trained_width(encoder),
        left_out=copies_left_out(values, counts),
        repeats=usual_repeats(counts),
    )


def plain_encoder(
    schema: Schema, profile: Profile, values: Floats, *, settings: Settings
) -> Encoder:
    rows, centred = values.shape[1], settings.kernel not in ("linear", "poly")
    scaled = fit_scaled(schema, profile, values, scale=settings.scaling, centred=centred)
    choices = (
        fit_choices(j, shares, rows, by_rarity=False, label=schema.used[j].role == LABEL)
        for j, shares in profile.shares.items()
    )
    firsts = fit_firsts(
        profile,
        rows,
        constant=scaled.muted,
        centres=scaled.centre,
        directions=np.zeros(len(values)),
    )
    return Encoder((scaled, fit_blanks(profile, rows, by_rarity=False), *choices, firsts))


def trained_width(encoder: Encoder) -> int:
    choices = (block for block in encoder.blocks if isinstance(block, Choices))
    return encoder.width - 1 - sum(c.distinct == len(c.lengths) - 1 for c in choices)


def draw(rows: int, most: int, shuffle: bool = False) -> Indices:
    """Up to `most` row numbers: a seeded sample in random order, if one is needed."""
    if rows <= most and not shuffle:
        return np.arange(rows)
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)


def missed_choices(categories: Floats, sample: Indices) -> Indices:
    """A few rows of each choice that the sample happened to miss."""
    extra = [np.zeros(0, dtype=np.intp)]
    for column in categories:
        rows = np.flatnonzero(~np.isin(column, column[sample]))
        rows = rows[np.argsort(column[rows], kind="stable")]
        earlier = np.arange(len(rows)) - np.searchsorted(column[rows], column[rows])
        extra.append(rows[earlier < _ROWS_FOR_EACH_CHOICE])
    return np.unique(np.concatenate(extra)[: len(sample) // 4])
