"""Learn an `Encoder` from training values: centres, spreads and the sizes of indicators."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.encoding import KNEE, Encoder, Levels, Numbers
from ocsvm_cli.features.schema import LABEL, NUMBER, Column, Schema
from ocsvm_cli.threads import spread

SCALES = ("auto", "standard", "robust", "minmax", "none")
OWN_FEATURE_LEVELS = 100
_FEWEST_FOR_A_LONE_MOVE = 20
_NORMAL_TAIL = 2.33  # the 99th percentile, in standard deviations


def fit_encoder(
    schema: Schema, values: Floats, scale: str, sample: Indices, centred: bool
) -> Encoder:
    """Learn the scaling from training values; percentiles come from the `sample` of the rows."""
    count, used = values.shape[1], schema.used
    place = np.array([j for j, column in enumerate(used) if column.role == NUMBER], dtype=np.intp)
    step = max(1, 200_000 // count)
    groups = [place[start : start + step] for start in range(0, len(place), step)]
    auto = scale == "auto"
    parts = spread(
        lambda group: _describe(values[group], scale, sample, auto and centred),
        groups,
        count > 5000,
    )
    stats = np.concatenate([np.zeros((7, 0)), *parts], axis=1)
    if not np.isfinite(stats).all():
        name = used[place[np.isfinite(stats).all(axis=0).argmin()]].name
        raise InputError(f"column {name!r} is too large for --scale {scale}; use auto or robust")
    centre, width, fill, low, high, constant, share = stats
    if not centred and scale != "minmax":
        centre = np.zeros(len(place))
    new, sizes = _new_size(1 / (count + 1)), np.ones(len(place))
    if auto:  # a blank seen once is, without its own row, a blank never seen
        sizes = np.where(share * count > 1.5, _seen_size(np.maximum(share, 1 / count), 1.0), new)
    with np.errstate(over="ignore"):
        floor = np.minimum((low - centre) / width, -_NORMAL_TAIL) - 1
        ceiling = np.maximum((high - centre) / width, _NORMAL_TAIL) + 1
    numbers = Numbers(
        place, centre, width, fill, floor, ceiling, low, high, constant > 0, share, sizes
    )
    categories = [
        _fit_levels(j, column, values[j], auto)
        for j, column in enumerate(used)
        if column.role != NUMBER
    ]
    return Encoder(numbers, tuple(categories), auto, centred and scale != "none", new, None)


def _fit_levels(place: int, column: Column, values: Floats, auto: bool) -> Levels:
    counts = np.bincount(values.astype(np.intp), minlength=len(column.choices))
    shares, size = np.append(np.maximum(counts, 0.5), 0.0) / len(values), np.ones(len(counts) + 1)
    own = len(counts) if column.role == LABEL else min(len(counts), OWN_FEATURE_LEVELS)
    adaptive = auto and column.role != LABEL
    if adaptive:
        # A level seen once is, without its own row, a new level. Treating the two alike keeps
        # the alarm rate where new levels are common, and a new level odd where they are not.
        own = min(own, int(np.count_nonzero(counts > 1)))
        size[:own] = _seen_size(shares[:own], float(shares @ shares))
    rest = counts[own:].sum() if adaptive else np.count_nonzero(counts == 1)
    size[own if adaptive else -1 :] = _new_size((rest + 1) / (len(values) + 1))
    return Levels(place, shares, size, own)


def _seen_size(share: Floats, typical: float) -> Floats:
    """An indicator's length: 1 for a typical level, more by as far out as a normal tail as rare."""
    size: Floats = np.sqrt(1 + 2 * np.log(np.maximum(typical / share, 1.0)))
    return size


def _new_size(chance: float) -> float:
    """As far out as `auto` puts a 1 in a column of 0s and 1s where it has this chance."""
    return float(KNEE * np.arcsinh(chance**-0.5 / KNEE))


def _describe(values: Floats, scale: str, sample: Indices, lone_moves: bool) -> Floats:
    """Centre, spread, median, usual range, whether constant and share of blanks, by column.

    With `lone_moves`, a column that is constant but for one cell counts as constant.
    """
    blank = np.isnan(values)
    least, most = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    ordered = np.sort(values if scale == "robust" else values[:, sample], axis=1)
    for j in np.flatnonzero(np.isnan(ordered[:, 0])):  # only rows outside the sample have a value
        some = np.sort(values[j, ~blank[j]][: ordered.shape[1]])
        ordered[j, : len(some)] = some
    p25, median, p75 = _percentiles(ordered, (25, 50, 75), inward=False)
    low, p10, p90, high = _percentiles(ordered, (1, 10, 90, 99), inward=True)
    with np.errstate(over="ignore", invalid="ignore"):
        if scale == "standard":
            filled = np.where(blank, median[:, None], values) if blank.any() else values
            centre = filled.mean(axis=1)
            span = np.where(least < most, most - least, 1.0)  # keeps the squares in range
            width = span * np.sqrt(
                np.square((filled - centre[:, None]) / span[:, None]).mean(axis=1)
            )
        elif scale == "minmax":
            centre, width = least, most - least
        elif scale == "none":
            centre, width = np.zeros(len(values)), np.ones(len(values))
        else:
            centre, width = median, p75 - p25 if scale == "robust" else (p90 - p10) / 2.563
            for j in np.flatnonzero((width == 0) & (least < most)):
                # Mostly one value: what the standard deviation would be without wild cells.
                apart = np.abs(values[j, ~blank[j]] - median[j])
                width[j] = (
                    np.sqrt(np.mean(apart > 0)) * np.sort(apart[apart > 0])[(apart > 0).sum() // 2]
                )
    constant = ~(most - least > 1e-14 * np.abs(most))
    if lone_moves:
        # One cell says nothing of a column's spread, and a wild one would hide every later move.
        flat = np.flatnonzero(p10 == p90)
        same = (values[flat] == median[flat, None]).sum(axis=1)
        moves = (~blank[flat]).sum(axis=1) - same
        constant[flat] |= (moves == 1) & (same >= _FEWEST_FOR_A_LONE_MOVE)
    width = np.where(constant | (width == 0), 1.0, width)
    stats = np.array([centre, width, median, low, high, constant, blank.mean(axis=1)])
    stats[:5, np.isnan(least)] = [[0.0], [1.0], [0.0], [0.0], [0.0]]
    return stats


def _percentiles(ordered: Floats, percents: tuple[int, ...], inward: bool) -> Floats:
    """Of each sorted row, passing over the NaNs at its end.

    `inward` takes the next value towards the middle: interpolation would let in a wild one.
    """
    last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    place = np.array(percents)[:, None] / 100 * last
    if inward:
        place = np.where(
            2 * place < last,
            np.minimum(np.ceil(place), last // 2),
            np.maximum(np.floor(place), (last + 1) // 2),
        )
    rows, below = np.arange(len(ordered)), place.astype(np.intp)
    lower, upper = ordered[rows, below], ordered[rows, np.minimum(below + 1, last)]
    found: Floats = lower + (upper - lower) * (place - below)
    return found
