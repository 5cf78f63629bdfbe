"""Turn a table's values into the rows that the kernel sees.

The features are: one for each number; one for each number that was blank in training; one for each
common level of a category, and one that its rare and new levels share; and a last one for a first
blank or a constant's first move. Those are at right angles to the usual rows, so one holds all.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.table.numbers import LARGEST
from ocsvm_cli.threads import slices

# Under `auto`, distances past this many spreads grow only like their logarithm, so that one long
# tail cannot drown the other columns. Going well past the column's own tails counts a second time.
KNEE = 3.0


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
        low = np.where(numbers.low < least - (most - least), least, numbers.low)
        high = np.where(numbers.high > most + (most - least), most, numbers.high)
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
            scaled.clip(-LARGEST, LARGEST, out=scaled)
            if self.squash:
                excess = scaled - scaled.clip(numbers.floor, numbers.ceiling)
                scaled = KNEE * np.arcsinh(scaled / KNEE) + np.arcsinh(excess)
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
            moved = np.nan_to_num(np.abs(values[fixed] - centre))
            extra = moved / (moved + np.abs(centre) + 1e-300)
            with np.errstate(over="ignore"):  # a trip through single precision is no move
                rounded = (values[fixed] == centre.astype("f4")) | (
                    values[fixed].astype("f4") == centre
                )
            squares[fixed] += ((extra > 1e-12) & ~rounded) * (self.new_size + extra) ** 2
        return squares
