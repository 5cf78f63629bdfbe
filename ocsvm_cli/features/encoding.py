"""Turn a table's values into the rows that the kernel sees.

The features are: one for each number; one for each number that was blank in training; one for each
common level of a category, and one that its rare and new levels share; and a last one for a first
blank or a constant's first move. Those are at right angles to every training row, so one holds all.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import LABEL, NUMBER, Column, Schema
from ocsvm_cli.threads import slices, spread

SCALES = ("auto", "standard", "robust", "minmax", "none")
OWN_FEATURE_LEVELS = 100
# Under `auto`, distances past this many spreads grow only like their logarithm, so that one long
# tail cannot drown the other columns. Going well past the column's own tails counts a second time.
_KNEE = 3.0
_NORMAL_TAIL = 2.33  # the 99th percentile, in standard deviations
_LARGEST = 1e300


class Numbers(NamedTuple):
    """One entry for each column of numbers."""

    place: Indices  # among the used columns
    centre: Floats
    spread: Floats
    fill: Floats  # the median, which stands in for a blank
    floor: Floats  # in spreads: where a value is well beyond the column's own tails
    ceiling: Floats
    low: Floats  # the usual range, as reasons give it
    high: Floats
    constant: Mask
    blank_share: Floats
    blank_size: Floats


class Levels(NamedTuple):
    """One category or label. The arrays have an entry for each level, and a last for a new one."""

    place: int
    share: Floats
    size: Floats
    own: int  # how many of the first levels have a feature to themselves

    @property
    def features(self) -> int:
        return self.own + 1


class Encoder(NamedTuple):
    numbers: Numbers
    categories: tuple[Levels, ...]
    squash: bool
    unitless: bool  # a constant's move is a thing never seen, whatever its size
    new_size: float  # of a blank or a move in a column that never had one
    mixing: Floats | None  # decorrelates the numbers

    @property
    def width(self) -> int:
        blanks = int(np.count_nonzero(self.numbers.blank_share))
        return len(self.numbers.place) + blanks + sum(c.features for c in self.categories) + 1

    @property
    def trained_width(self) -> int:
        """Without the features that only new things use."""
        return self.width - 1 - sum(c.own == len(c.share) - 1 for c in self.categories)

    @property
    def owners(self) -> Indices:
        """The used column behind each feature but the last."""
        place = self.numbers.place
        levels = [np.full(category.features, category.place) for category in self.categories]
        return np.concatenate([place, place[self.numbers.blank_share > 0], *levels])

    def usual_within(self, values: Floats) -> Encoder:
        """With each usual range cut back to these rows' where anomalies have stretched it."""
        numbers = self.numbers
        least, most = (end.reduce(values, axis=1)[numbers.place] for end in (np.fmin, np.fmax))
        wild = most / 2 - least / 2
        low = np.where(numbers.low / 2 < least / 2 - wild, least, numbers.low)
        high = np.where(numbers.high / 2 > most / 2 + wild, most, numbers.high)
        return self._replace(numbers=numbers._replace(low=low, high=high))

    def encode(self, values: Floats) -> Floats:
        """Values (columns × rows) as features (rows × features)."""
        features = np.zeros((values.shape[1], self.width))
        for part in slices(len(features), self.width, fewest=256):
            self._fill(features[part], values[:, part])
        return features

    def _fill(self, features: Floats, values: Floats) -> None:
        numbers = self.numbers
        start = len(numbers.place)
        raw = values[numbers.place].T if self.categories else values.T
        blank = np.isnan(raw)
        if blanks := blank.any():
            raw = np.where(blank, numbers.fill, raw)
        with np.errstate(over="ignore"):
            scaled = raw - numbers.centre
            scaled /= numbers.spread
            scaled.clip(-_LARGEST, _LARGEST, out=scaled)
            if self.squash:
                excess = scaled - scaled.clip(numbers.floor, numbers.ceiling)
                scaled = _KNEE * np.arcsinh(scaled / _KNEE) + np.arcsinh(excess)
        if self.unitless:
            scaled[:, numbers.constant] = 0.0
        features[:, :start] = scaled if self.mixing is None else scaled @ self.mixing
        marked = numbers.blank_share > 0
        if blanks:
            features[:, start : start + marked.sum()] = (
                blank[:, marked] * numbers.blank_size[marked]
            )
        start += int(marked.sum())
        for category in self.categories:
            level = values[category.place].astype(np.intp)
            feature = np.where(level < 0, category.own, np.minimum(level, category.own))
            features[np.arange(len(level)), start + feature] = category.size[level]
            start += category.features
        if blanks or (self.unitless and numbers.constant.any()):
            features[:, -1] = np.sqrt(self.never_seen(values).sum(axis=0))

    def never_seen(self, values: Floats) -> Floats:
        """The squared distance that each number adds by being a first blank or a first move."""
        numbers = self.numbers
        squares = np.zeros(values.shape)
        unblanked = numbers.place[numbers.blank_share == 0]
        squares[unblanked] = np.isnan(values[unblanked]) * self.new_size**2
        if self.unitless:
            # A constant has no spread to measure a move by; only its own size orders the moves.
            fixed, centre = numbers.place[numbers.constant], numbers.centre[numbers.constant, None]
            moved = np.nan_to_num(np.abs(values[fixed] / 2 - centre / 2))
            extra = moved / (moved + np.abs(centre) / 2 + 1e-300)
            with np.errstate(over="ignore"):  # a trip through single precision is no move
                rounded = (values[fixed] == centre.astype("f4")) | (
                    values[fixed].astype("f4") == centre
                )
            squares[fixed] += ((extra > 1e-12) & ~rounded) * (self.new_size + extra) ** 2
        return squares


def fit_encoder(
    schema: Schema, values: Floats, scale: str, sample: Indices, centred: bool
) -> Encoder:
    """Learn the scaling from training values; percentiles come from the `sample` of the rows."""
    count, used = values.shape[1], schema.used
    place = np.array([j for j, column in enumerate(used) if column.role == NUMBER], dtype=np.intp)
    step = max(1, 200_000 // count)
    groups = [place[start : start + step] for start in range(0, len(place), step)]
    parts = spread(lambda group: _describe(values[group], scale, sample), groups, count > 5000)
    stats = np.concatenate([np.zeros((7, 0)), *parts], axis=1)
    if not np.isfinite(stats).all():
        name = used[place[np.isfinite(stats).all(axis=0).argmin()]].name
        raise InputError(f"column {name!r} is too large for --scale {scale}; use auto or robust")
    centre, width, fill, low, high, constant, share = stats
    if not centred and scale != "minmax":
        centre = np.zeros(len(place))
    auto = scale == "auto"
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
    counts = np.bincount(values.astype(np.intp), minlength=len(column.levels))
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
    return float(_KNEE * np.arcsinh(chance**-0.5 / _KNEE))


def _describe(values: Floats, scale: str, sample: Indices) -> Floats:
    """Centre, spread, median, usual range, whether constant and share of blanks, by column."""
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
    found: Floats = lower + (upper / 2 - lower / 2) * (2 * (place - below))
    return found
