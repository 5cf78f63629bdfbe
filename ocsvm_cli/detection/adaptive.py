"""The design that the tool chooses for the Gaussian kernel under the calibrated cut.

The core of the training rows sets the correlations and the kernel's width. It leaves out the gross
rows and, where the rows are judged by each other, all that look odd at first sight.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.detection.copies import copies_left_out, usual_repeats
from ocsvm_cli.detection.default_features import default_encoder
from ocsvm_cli.detection.defaults import Purpose
from ocsvm_cli.detection.design import Design, draw, plain_encoder, trained_width
from ocsvm_cli.detection.gross import BOTH_SIDES, Measure, find_gross
from ocsvm_cli.detection.pool import Pool, calibration_rows, draw_pool, learning_rows
from ocsvm_cli.detection.sample import Sample
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.features.block import Encoder
from ocsvm_cli.features.dates import fit_dates
from ocsvm_cli.features.profile import Profile, fit_profile
from ocsvm_cli.features.shapes import Shapes
from ocsvm_cli.features.surprise import Surprise
from ocsvm_cli.svm.training import TrainingSet, total_variance
from ocsvm_cli.threads import serial_blas

_ORDINARY = 3.0  # spreads from the centre or the prediction
_CORE_ROUNDS = 2
_FEWEST_MEASURED, _MEASURED_CELLS = 1000, 2_000_000


def adaptive_design(sample: Sample, settings: Settings, purpose: Purpose) -> Design:
    rows = sample.values.shape[1]
    most = settings.training_rows or rows
    pool = draw_pool(sample, most)
    with serial_blas:
        profile = fit_profile(sample.schema, sample.values, pool.fair_draw())
        encoder = _learn(sample, pool, profile, settings=settings, purpose=purpose)
        measures = _measures(encoder, profile, pool.values, dirty=purpose.dirty)
        gross = find_gross(measures, pool.counts)
        clean = pool.take(~gross)
        if gross.any():
            profile = fit_profile(sample.schema, sample.values, clean.fair_draw())
            if not purpose.dirty:  # else the gross rows are still to be judged, and must be known
                encoder = _learn(sample, clean, profile, settings=settings, purpose=purpose)
        features, weights = encoder.encode(pool.values), pool.thinned.astype(float)
        core = ~gross
        if purpose.doubted:
            _set_unit(encoder, features, weights * core, purpose=purpose)
            core = _find_core(features, weights * core, purpose.doubted)
        if shapes := encoder.find(Shapes):
            mixed = shapes.decorrelated(features, pool.shuffled(core)[: _enough_rows(features)])
            encoder = encoder._replace(blocks=(mixed, *encoder.blocks[1:]))
        variance = _set_unit(encoder, features, weights * core, purpose=purpose)
    if settings.nu is None:
        counts = np.bincount(pool.shuffled()[:most], minlength=len(core)).astype(float)
        weights, left_out = counts * core, 1.0
    else:  # nu keeps its meaning only if all rows count alike
        counts = weights = pool.counts * (np.cumsum(pool.counts) - pool.counts < most)
        left_out = copies_left_out(pool.values, pool.counts)
    trained = weights > 0
    features, weights = features[trained], weights[trained]
    held = sample.values[:, clean.fair_draw()[: calibration_rows(sample)]]
    kept_share = float(clean.fair_counts.sum() / pool.fair_counts.sum())
    if places := list(sample.context.date_columns(sample.schema)):
        dated = sample.values[:, draw(rows, held.shape[1])]
        dates = fit_dates(dated, np.array(places), purpose.leeway_years, unit=variance**0.5)
        kept_share *= 1 - min(float(dates.lengths(dated).any(axis=0).mean()), 0.5)
        encoder = encoder._replace(blocks=(*encoder.blocks, dates))
        features, held[places] = np.column_stack([features, np.zeros(len(features))]), np.nan
    return Design(
        profile=profile,
        encoder=encoder,
        values=pool.values[:, trained],
        counts=counts[trained],
        training=TrainingSet(features, weights),
        typical=np.einsum("i,ij->j", weights, features) / weights.sum(),
        held=held,
        sampled=most < rows,
        gamma=purpose.sharpness / variance,
        trained_width=trained_width(encoder),
        left_out=left_out,
        repeats=usual_repeats(pool.counts / pool.thinned),
        gross_share=1 - kept_share,
        counted_gross=0 if purpose.dirty else round(held.shape[1] * (1 / kept_share - 1)),
    )


def _learn(
    sample: Sample, pool: Pool, profile: Profile, *, settings: Settings, purpose: Purpose
) -> Encoder:
    if not settings.contextual:
        return plain_encoder(sample.schema, profile, sample.values, settings=settings)
    rows = pool.shuffled()[: learning_rows(sample) * 5 // 4]  # with those added for rare choices
    return default_encoder(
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
    for number in view.marginals.numbers:
        # A logarithm stretches the low side and a linear scale the high side of a skewed column,
        # so in rows that are taken for clean each is trusted only on the other.
        column = view.values[number.place]
        ways = [
            Measure(
                number.linear.apply(column),
                BOTH_SIDES if dirty or not number.natural.knee else (-1,),
            )
        ]
        if number.natural.knee:
            ways.append(Measure(number.natural.apply(column), BOTH_SIDES if dirty else (1,)))
        if (relation := relations.get(number.place)) and relation.steps:
            forecast = relation.forecast(view)
            deviations = np.where(forecast.known, relation.deviations(view, forecast), np.nan)
            ways.append(Measure(deviations, BOTH_SIDES if dirty else (), least_spread=1.0))
        for way in ways:
            # Far out on the side that does not count, a cell is merely blank.
            ignored = way.values * number.direction < -_ORDINARY
            yield way._replace(values=np.where(ignored, np.nan, way.values))


def _set_unit(encoder: Encoder, features: Floats, weights: Floats, *, purpose: Purpose) -> float:
    """The variance of the other features. The surprise gets its length beside that, in place."""
    surprise = encoder.find(Surprise)
    dense = features[:, : encoder.width - (surprise.width if surprise else 0)]
    counted = np.flatnonzero(weights)[: _enough_rows(features)]
    variance = total_variance(dense[counted], weights[counted])
    if surprise:
        variance += surprise.width - 1  # a one-sided column counts like any other
        unit = purpose.surprise * (variance or 1.0) ** 0.5
        features[:, -surprise.width :] *= unit / surprise.unit
        surprise.unit = unit
    return variance or 1.0


def _enough_rows(features: Floats) -> int:
    """To measure variances by, without copying all of a wide table."""
    return max(_FEWEST_MEASURED, _MEASURED_CELLS // int(features.shape[1]))


def _find_core(features: Floats, weights: Floats, doubted: float) -> Mask:
    """The rows nearest to the mean of the rows nearest to the mean."""
    core = weights > 0
    for _ in range(_CORE_ROUNDS):
        apart = features - weights[core] @ features[core] / weights[core].sum()
        distances = np.einsum("ij,ij->i", apart, apart)
        order = np.argsort(-distances, kind="stable")
        edge = order[np.searchsorted(np.cumsum(weights[order]), doubted * weights.sum(), "right")]
        core = (distances <= distances[edge] * (1 + 1e-9)) & (weights > 0)
    return core
