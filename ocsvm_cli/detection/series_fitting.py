"""Fit a model with time: features from each row's past, and a calibration that allows for them."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection import defaults
from ocsvm_cli.detection.calibration import calibrate
from ocsvm_cli.detection.design import Design
from ocsvm_cli.detection.directions import find_directions
from ocsvm_cli.detection.fitting import train
from ocsvm_cli.detection.model import Model
from ocsvm_cli.detection.sample import Sample
from ocsvm_cli.detection.series_cuts import fit_tail
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.features.batch import Counts
from ocsvm_cli.features.block import Encoder
from ocsvm_cli.features.indicators import Firsts, fit_blanks, fit_choices, new_length
from ocsvm_cli.features.profile import Profile, fit_profile
from ocsvm_cli.features.schema import LABEL, Schema
from ocsvm_cli.features.series.series import Series, time_place, with_times
from ocsvm_cli.features.series.training import fit_series
from ocsvm_cli.features.shapes import decorrelation
from ocsvm_cli.svm.machine import Machine
from ocsvm_cli.svm.training import TrainingSet, total_variance
from ocsvm_cli.table.clocks import settle_clock

# The features are few and centred, so a small sample and a wide kernel are enough.
TRAIN_ROWS = 1500
_SHARPNESS = 2.0  # gamma × the total variance
_DOUBTED = 0.01  # the share of the rows that `fit` does not train on, as they may be faults
# Calibration leaves out the support vectors of a row's own stretch of time, which is one of this
# many, and those within this many paces of it.
_STRETCHES, _NEIGHBOURS = 16, 20


def fit_with_time(
    sample: Sample, settings: Settings, purpose: defaults.Purpose
) -> tuple[Model, Sample]:
    """Also gives the sample with each row's context."""
    schema, table = sample.schema, sample.batch.table
    place = time_place(schema, table)
    clock = settle_clock(table.columns[place], table.names[place])
    batch, times = with_times(sample.batch, schema, clock)
    if batch.causes and (settings.on_bad_row == "fail" or batch.bad.all()):
        raise batch.first_error()
    directions = find_directions(schema, settings)
    series, batch = fit_series(schema, batch, clock=clock, times=times, directions=directions)
    good = np.flatnonzero(~batch.bad)
    facts = sample.facts._replace(rows=len(good), rows_rejected=len(batch.causes))
    sample = sample._replace(batch=batch, counts=Counts.of(batch), facts=facts)

    most = settings.max_train_rows
    if most is None:
        most = TRAIN_ROWS if settings.nu is None else 0
    drawn = np.random.default_rng(0).permutation(len(good))
    used = batch.values[: series.past.used]
    profile = fit_profile(schema, used[:, good], drawn[: defaults.CALIBRATION_ROWS])
    encoder = _encoder(schema, series, profile=profile, rows=len(good))
    held = batch.values[:, np.sort(good[drawn[: defaults.CALIBRATION_ROWS]])]
    values = batch.values[:, np.sort(good[drawn[: most or None]])]
    features = encoder.encode(values)
    if settings.nu is None:  # nu keeps its meaning only if all rows count alike
        sizes = np.square(features - np.median(features, axis=0)).sum(axis=1)
        doubted = _DOUBTED if purpose is defaults.NOVELTY else purpose.doubted
        core = sizes <= np.quantile(sizes, 1 - doubted)
        values, features = values[:, core], features[core]
    counts, moves = np.ones(len(features)), 2 * len(series.past.numbers)
    if moves > 2 and (mixing := decorrelation(features[:, :moves])).ndim == 2:
        past = series.past._replace(mixing=mixing)
        encoder = Encoder((past, *encoder.blocks[1:]))
        features = encoder.encode(values)
    variance = max(total_variance(features, counts), 1.0)
    design = Design(
        profile=profile,
        encoder=encoder,
        values=values,
        counts=counts,
        training=TrainingSet(features),
        typical=features.mean(axis=0),
        held=values[:, :3],  # the calibration is replaced below
        sampled=0 < most < len(good),
        gamma=_SHARPNESS / variance,
        trained_width=encoder.width,
    )
    model = train(sample, design, settings)
    levels = _levels_apart(
        model.machine,
        encoder.encode(held),
        times=series.past.context(held).seconds,
        vector_times=_vector_times(model.machine, features, series.past.context(values).seconds),
        margin=_NEIGHBOURS * float(np.median(series.habits.pace[series.habits.known])),
    )
    return model._replace(
        series=series,
        calibration=calibrate(levels, 1.0, True),
        tail=fit_tail(levels, model.machine.kernel.gamma, dirty=purpose is not defaults.NOVELTY),
    ), sample


def _encoder(schema: Schema, series: Series, *, profile: Profile, rows: int) -> Encoder:
    choices = (
        fit_choices(j, shares, rows, by_rarity=True, label=schema.used[j].role == LABEL)
        for j, shares in profile.shares.items()
    )
    firsts = Firsts(
        never_blank=profile.numbers[profile.blank_share == 0],
        constants=np.zeros(0, dtype=np.intp),
        centres=np.zeros(0),
        directions=np.zeros(0),
        length=new_length(1 / (rows + 1)),
    )
    return Encoder((series.past, fit_blanks(profile, rows, True), *choices, firsts))


def _vector_times(machine: Machine, features: Floats, times: Floats) -> Floats:
    """The time of each support vector; NaN for one that several training rows share."""
    found: dict[bytes, float] = {}
    for row, time in zip(features + 0.0, times.tolist(), strict=True):
        found[row.tobytes()] = np.nan if row.tobytes() in found else time
    return np.array([found[row.tobytes()] for row in machine.vectors + 0.0])


def _levels_apart(
    machine: Machine, features: Floats, *, times: Floats, vector_times: Floats, margin: float
) -> Floats:
    """Rows close in time have much the same past, so they must not vouch for each other."""
    levels = np.empty(len(times))
    for rows in filter(len, np.array_split(np.argsort(times, kind="stable"), _STRETCHES)):
        first, last = times[rows[[0, -1]]]
        gap = min(margin, float(np.ptp(times)) / _STRETCHES)
        kept = ~((vector_times >= first - gap) & (vector_times <= last + gap))
        kept |= not kept.any()
        alpha = machine.alpha[kept] / machine.alpha[kept].sum()
        rest = Machine(machine.kernel, machine.vectors[kept], alpha, rho=machine.rho)
        levels[rows] = rest.levels(features[rows])
    return levels
