"""The design that the tool chooses for the Gaussian kernel under the calibrated cut.

A first look finds the core: all but the oddest training rows. The core sets the correlations and
the kernel's width, and rows that lie far beyond it are set aside.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.detection.copies import copies_left_out, usual_repeats
from ocsvm_cli.detection.default_features import default_encoder
from ocsvm_cli.detection.defaults import CALIBRATION_ROWS, Purpose
from ocsvm_cli.detection.design import (
    Design,
    draw,
    missed_choices,
    plain_encoder,
    trained_width,
    training_rows,
)
from ocsvm_cli.detection.gross import BOTH_SIDES, Measure, find_gross
from ocsvm_cli.detection.sample import Sample
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.features.block import Encoder
from ocsvm_cli.features.dates import fit_dates
from ocsvm_cli.features.lens import comparable
from ocsvm_cli.features.profile import Profile, fit_profile
from ocsvm_cli.features.schema import NUMBER
from ocsvm_cli.features.shapes import Shapes
from ocsvm_cli.features.surprise import Surprise
from ocsvm_cli.svm.duplicates import merge_duplicates
from ocsvm_cli.svm.training import TrainingSet, total_variance
from ocsvm_cli.threads import serial_blas

# Features are learnt from as many rows as calibrate the model. Many choices or groups need more:
# this many for each, up to a limit.
_ROWS_FOR_A_CHOICE, _ROWS_FOR_A_GROUP, _MOST_LEARNING_ROWS = 20, 1000, 150_000

_ORDINARY = 3.0  # spreads from the centre or the prediction


class Pool(NamedTuple):
    """Distinct training rows, in a random order that does not depend on the file's."""

    values: Floats
    places: Indices  # of one copy of each, among the sample's values
    counts: Floats
    thinned: Indices  # the counts without a logger's stutter
    fair_counts: Indices  # without the rows that were added for their rare choices

    def take(self, rows: Mask) -> Pool:
        return Pool(self.values[:, rows], *(part[rows] for part in self[1:]))

    def shuffled(self) -> Indices:
        """Each row's number, as many times as it counts."""
        return np.random.default_rng(0).permutation(
            np.repeat(np.arange(len(self.counts)), self.thinned)
        )


class Look(NamedTuple):
    """The features learnt from a pool, and what they show of it."""

    encoder: Encoder
    features: Floats
    core: Mask
    variance: float  # of the core, without the surprise


def adaptive_design(sample: Sample, settings: Settings, purpose: Purpose) -> Design:
    rows = sample.values.shape[1]
    most = training_rows(settings) or rows
    whole = pool = _draw_pool(sample, max(most, _learning_rows(sample)))
    with serial_blas:
        profile, encoder = _learn(sample, pool, settings=settings, purpose=purpose)
        gross = find_gross(
            _measures(encoder, profile, pool.values, dirty=purpose.dirty), pool.counts
        )
        if gross.any() and settings.nu is None:  # nu keeps its meaning only if all rows count alike
            pool = pool.take(~gross)
            if purpose.dirty:  # the gross rows are still to be judged, so they stay known
                profile = fit_profile(sample.schema, sample.values, _fair_rows(pool))
            else:
                profile, encoder = _learn(sample, pool, settings=settings, purpose=purpose)
        look = _look(encoder, pool, purpose)
    if settings.nu is None:
        counts = np.bincount(pool.shuffled()[:most], minlength=len(pool.counts)).astype(float)
        weights, left_out = counts * np.where(look.core, 1.0, purpose.weight), 1.0
    else:
        counts = weights = pool.counts * (np.cumsum(pool.counts) - pool.counts < most)
        left_out = copies_left_out(pool.values, pool.counts)
    trained, encoder = weights > 0, look.encoder
    features, weights = look.features[trained], weights[trained]
    fair = _fair_rows(whole.take(~gross))[: _calibration_rows(sample)]
    held = sample.values[:, fair]
    gross_share = float(whole.fair_counts[gross].sum() / whole.fair_counts.sum())
    if places := list(sample.context.date_columns(sample.schema)):
        dates = fit_dates(
            sample.values[:, _fair_rows(whole)], np.array(places), purpose.leeway_years
        )
        dates = dates._replace(unit=float(np.sqrt(look.variance)))
        wrong = dates.lengths(held).any(axis=0)
        held, gross_share = (
            held[:, ~wrong | wrong.all()],
            gross_share + (1 - gross_share) * float(wrong.mean()),
        )
        encoder = encoder._replace(blocks=(*encoder.blocks, dates))
        features = np.column_stack([features, np.zeros(len(features))])
    return Design(
        profile=profile,
        encoder=encoder,
        values=pool.values[:, trained],
        counts=counts[trained],
        training=TrainingSet(features, weights),
        typical=np.einsum("i,ij->j", weights, features) / weights.sum(),
        held=held,
        sampled=most < rows,
        gamma=purpose.sharpness / look.variance,
        trained_width=trained_width(encoder),
        left_out=left_out,
        repeats=usual_repeats(pool.counts / pool.thinned),
        gross_share=gross_share,
        counted_gross=0
        if purpose.dirty
        else round(held.shape[1] * gross_share / max(1 - gross_share, 0.5)),
    )


def _learning_rows(sample: Sample) -> int:
    choices = max(len(column.choices) for column in sample.schema.used)
    return max(_calibration_rows(sample), min(_ROWS_FOR_A_CHOICE * choices, _MOST_LEARNING_ROWS))


def _calibration_rows(sample: Sample) -> int:
    return int(
        np.clip(_ROWS_FOR_A_GROUP * sample.context.standing, CALIBRATION_ROWS, _MOST_LEARNING_ROWS)
    )


def _draw_pool(sample: Sample, most: int) -> Pool:
    schema, rows = sample.schema, sample.values.shape[1]
    identity = sample.context.identity(schema)
    places = drawn = draw(rows, most)
    if len(drawn) < rows:
        coded = [
            j for j in range(identity) if j >= len(schema.used) or schema.used[j].role != NUMBER
        ]
        places = np.concatenate([drawn, missed_choices(sample.values[coded], drawn)])
    values = sample.values[:identity, places]
    distinct = merge_duplicates(comparable(values), np.ones(len(places)))
    order = np.random.default_rng(0).permutation(len(distinct.first))
    values, counts = values[:, distinct.first[order]], distinct.weights[order]
    return Pool(
        values=values,
        places=places[distinct.first[order]],
        counts=counts,
        thinned=np.maximum(counts - copies_left_out(values, counts) + 1, 1).astype(np.intp),
        fair_counts=np.bincount(distinct.group[: len(drawn)], minlength=len(order))[order],
    )


def _fair_rows(pool: Pool) -> Indices:
    """Places among the sample's values that are a fair draw from it, in random order."""
    return np.random.default_rng(0).permutation(np.repeat(pool.places, pool.fair_counts))


def _learn(
    sample: Sample, pool: Pool, *, settings: Settings, purpose: Purpose
) -> tuple[Profile, Encoder]:
    profile = fit_profile(sample.schema, sample.values, _fair_rows(pool))
    if not settings.contextual:
        return profile, plain_encoder(sample.schema, profile, sample.values, settings=settings)
    rows = pool.shuffled()[: _learning_rows(sample)]
    return profile, default_encoder(
        sample,
        pool.values[:, rows],
        copies=(pool.counts / pool.thinned)[rows],
        profile=profile,
        settings=settings,
        purpose=purpose,
    )


def _measures(
    encoder: Encoder, profile: Profile, values: Floats, *, dirty: bool
) -> Iterator[Measure]:
    """The ways in which a cell may be far out: on each scale, and from its prediction."""
    if not (surprise := encoder.find(Surprise)):
        yield from (Measure(column, BOTH_SIDES) for column in values[profile.numbers])
        return
    view, relations = encoder.rows(values).view, {one.place: one for one in surprise.numbers}
    for at, number in enumerate(view.marginals.numbers):
        # A logarithm stretches the low side and a linear scale the high side of a skewed column,
        # so in rows that are taken for clean each is trusted only on the other.
        linear, natural = (
            np.where(view.blank[at], np.nan, scale[at]) for scale in (view.linear, view.natural)
        )
        ways = [Measure(linear, BOTH_SIDES if dirty or not number.natural.knee else (-1,))]
        if number.natural.knee:
            ways.append(Measure(natural, BOTH_SIDES if dirty else (1,)))
        if (relation := relations.get(number.place)) and relation.steps:
            forecast = relation.forecast(view)
            deviations = np.where(forecast.known, relation.deviations(view, forecast), np.nan)
            ways.append(Measure(deviations, BOTH_SIDES if dirty else (), least_spread=1.0))
        for way in ways:
            # Far out on the side that does not count, a cell is merely blank.
            ignored = way.values * number.direction < -_ORDINARY
            yield way._replace(values=np.where(ignored, np.nan, way.values))


def _look(encoder: Encoder, pool: Pool, purpose: Purpose) -> Look:
    features, weights = encoder.encode(pool.values), pool.thinned.astype(float)
    shapes, surprise = encoder.find(Shapes), encoder.find(Surprise)
    dense = features[:, : encoder.width - (surprise.width if surprise else 0)]

    def settle(core: Mask) -> float:
        """The core's variance; the surprise is given its length beside that."""
        variance = total_variance(dense[core], weights[core]) or total_variance(dense, weights)
        if surprise:
            variance = max(variance, 1.0) if not variance or surprise.width > 1 else variance
            unit = purpose.surprise * float(np.sqrt(variance))
            features[:, -surprise.width :] *= unit / surprise.unit
            surprise.unit = unit
        return variance or 1.0

    settle(np.ones(len(weights), dtype=bool))
    core = trusted = _find_core(features, weights, purpose.doubted)
    if shapes:
        mixed = shapes.decorrelated(
            features, np.repeat(np.flatnonzero(trusted), pool.thinned[trusted])
        )
        encoder = encoder._replace(blocks=(mixed, *encoder.blocks[1:]))
    return Look(encoder, features=features, core=core, variance=settle(trusted))


def _find_core(features: Floats, weights: Floats, doubted: float) -> Mask:
    """The rows nearest to the mean of the rows nearest to the mean."""
    core = np.ones(len(weights), dtype=bool)
    total = weights.sum()
    doubted_rows = doubted * total
    for _ in range(2 if doubted else 0):
        apart = features - weights[core] @ features[core] / weights[core].sum()
        distances = np.einsum("ij,ij->i", apart, apart)
        order = np.argsort(-distances, kind="stable")
        edge = order[np.searchsorted(np.cumsum(weights[order]), doubted_rows, "right")]
        core = distances <= distances[edge] * (1 + 1e-9)
    return core
