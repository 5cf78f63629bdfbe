"""Turn a table's values into the rows that the kernel sees.

The features are: one for each number; one for each number that was blank in training; one for each
common level of a category, and one for its rare levels; and a last one for things never seen.
Such things are at right angles to every training row, so one feature holds them all.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import LABEL, NUMBER, Schema
from ocsvm_cli.threads import spread

SCALES = ("auto", "standard", "robust", "minmax", "none")
OWN_FEATURE_LEVELS = 100
# Under `auto`, distances past this many spreads grow only like their logarithm.
_KNEE = 3.0
_LARGEST = 1e300


class Numbers(NamedTuple):
    """One entry for each column of numbers."""

    place: Indices  # among the used columns
    centre: Floats
    spread: Floats
    fill: Floats  # the median, which stands in for a blank
    low: Floats  # the usual range: 1st to 99th percentile
    high: Floats
    constant: Mask
    blank_share: Floats
    blank_size: Floats


class Levels(NamedTuple):
    """One category or label; the arrays have one entry for each level."""

    place: int
    share: Floats
    size: Floats
    features: int
    new_size: float


class Encoder(NamedTuple):
    numbers: Numbers
    categories: tuple[Levels, ...]
    squash: bool
    new_size: float  # of a blank or a move in a column that never had one
    mixing: Floats | None  # decorrelates the numbers

    @property
    def width(self) -> int:
        blanks = int(np.count_nonzero(self.numbers.blank_share))
        return len(self.numbers.place) + blanks + sum(c.features for c in self.categories) + 1

    @property
    def owners(self) -> Indices:
        """The used column behind each feature but the last."""
        place = self.numbers.place
        levels = [np.full(category.features, category.place) for category in self.categories]
        return np.concatenate([place, place[self.numbers.blank_share > 0], *levels])

    def encode(self, values: Floats) -> Floats:
        """Values (columns × rows) as features (rows × features)."""
        features = np.zeros((values.shape[1], self.width))
        step = max(256, (1 << 17) // self.width)  # small enough for the cache
        for start in range(0, len(features), step):
            self._fill(features[start : start + step], values[:, start : start + step])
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
            scaled /= numbers.spread * (_KNEE if self.squash else 1.0)
        scaled.clip(-_LARGEST, _LARGEST, out=scaled)
        if self.squash:
            np.arcsinh(scaled, out=scaled)
            scaled *= _KNEE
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
            rows = np.flatnonzero(level >= 0)
            feature = start + np.minimum(level[rows], category.features - 1)
            features[rows, feature] = category.size[level[rows]]
            start += category.features
        if blanks or self.categories or (self.squash and numbers.constant.any()):
            features[:, -1] = np.sqrt(self.never_seen(values).sum(axis=0))

    def never_seen(self, values: Floats) -> Floats:
        """The squared distance that each value adds by being of a kind unknown in training."""
        numbers = self.numbers
        squares = np.zeros(values.shape)
        unblanked = numbers.place[numbers.blank_share == 0]
        squares[unblanked] = np.isnan(values[unblanked]) * self.new_size**2
        if self.squash:
            # A constant has no spread to measure a move by; only its own size orders the moves.
            fixed, centre = numbers.place[numbers.constant], numbers.centre[numbers.constant, None]
            moved = np.nan_to_num(np.abs(values[fixed] / 2 - centre / 2))
            extra = moved / (moved + np.abs(centre) / 2 + 1e-300)
            squares[fixed] += (extra > 1e-12) * (self.new_size + extra) ** 2
        for category in self.categories:
            squares[category.place] = (values[category.place] < 0) * category.new_size**2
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
    sizes = _seen_size(np.maximum(share, 1 / count), 1.0) if auto else np.ones(len(place))
    numbers = Numbers(place, centre, width, fill, low, high, constant > 0, share, sizes)

    categories = []
    for j, column in enumerate(used):
        if column.role != NUMBER:
            counts = np.bincount(values[j].astype(np.intp), minlength=len(column.levels))
            shares, label = np.maximum(counts, 0.5) / count, column.role == LABEL
            typical = float(shares @ shares)
            size = _seen_size(shares, typical) if auto and not label else np.ones(len(shares))
            features = len(shares) if label else min(len(shares), OWN_FEATURE_LEVELS + 1)
            # Good and Turing: new levels are about as likely as levels that were seen once.
            new = max(_new_size((np.sum(counts == 1) + 1) / (count + 1)), float(size.max()))
            categories.append(Levels(j, shares, size, features, new))
    return Encoder(numbers, tuple(categories), auto, _new_size(1 / (count + 1)), None)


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
    low, p10, p25, median, p75, p90, high = _percentiles(ordered, (1, 10, 25, 50, 75, 90, 99))
    with np.errstate(over="ignore", invalid="ignore"):
        if scale == "standard":
            filled = np.where(blank, median[:, None], values) if blank.any() else values
            centre = filled.mean(axis=1)
            width = np.sqrt(np.mean(np.square(filled - centre[:, None]), axis=1))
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


def _percentiles(ordered: Floats, percents: tuple[int, ...]) -> Floats:
    """Of each sorted row, passing over the NaNs at its end."""
    last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    place = np.array(percents)[:, None] / 100 * last
    rows, below = np.arange(len(ordered)), place.astype(np.intp)
    lower, upper = ordered[rows, below], ordered[rows, np.minimum(below + 1, last)]
    found: Floats = lower + (upper / 2 - lower / 2) * (2 * (place - below))
    return found
