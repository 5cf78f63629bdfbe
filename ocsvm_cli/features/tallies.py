"""Medians, means and counts by code, each of which can leave out a training row's own part.

A code is a small whole number that stands for a choice, a value or a range of values. `trained`
is 1 for a row that the tally was made from and 0 for any other.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices

# A value this close to its code's median is that median, whatever its last bits.
_SAME = 1e-9
# Among more rows than this, one row is not left out of their median. It would move it only across
# a gap in the middle, and so betray on which side of the gap it lies.
_MOST_THAT_MATTER = 30
# Up to this many possible codes, an array finds them faster than a search.
_MOST_DIRECT = 1 << 18


class Medians(NamedTuple):
    counts: Indices
    # Codes × 4: the median, and what it becomes without a value under, at or over it.
    medians: Floats

    @classmethod
    def of(cls, codes: Indices, values: Floats, size: int) -> Medians:
        order = np.argsort(values)
        small = codes[order].astype(np.uint16 if size <= 1 << 16 else np.intp)  # sorts faster
        ordered = np.concatenate([values[order[np.argsort(small, kind="stable")]], [0.0]])
        counts = np.bincount(codes, minlength=size)
        starts, left = np.cumsum(counts) - counts, counts - 1

        def mean_of(first: Indices, second: Indices) -> Floats:
            pair = ordered.take([starts + first, starts + second], mode="clip")
            mean: Floats = pair[0] / 2 + pair[1] / 2
            return mean

        whole = mean_of(left // 2, counts // 2)
        under, over = mean_of(counts // 2, left // 2 + 1), mean_of(counts // 2 - 1, left // 2)
        at = np.where(counts % 2, mean_of(left // 2 - 1, left // 2 + 1), whole)
        medians = np.column_stack([whole, under, at, over])
        medians[counts > _MOST_THAT_MATTER] = whole[counts > _MOST_THAT_MATTER, None]
        medians[left < 1, 1:] = medians[left < 0] = 0.0
        return cls(counts, medians)

    def find(self, codes: Indices, values: Floats, trained: Indices) -> tuple[Floats, Indices]:
        """For each row, the median of the other rows with its code, and how many those are."""
        found, own = self.medians[codes, 0], np.flatnonzero(trained)
        apart = values[own] - found[own]
        found[own] = self.medians[codes[own], 2 + (apart > _SAME) - (apart < -_SAME)]
        return found, np.maximum(self.counts[codes] - trained, 0)

    def save(self) -> dict[str, Any]:
        return {"counts": self.counts, "medians": self.medians}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Medians:
        return cls(saved["counts"], saved["medians"])


class Means(NamedTuple):
    counts: Indices
    sums: Floats
    prior: float  # each mean is drawn towards 0, as if this many more rows had that value

    @classmethod
    def of(cls, codes: Indices, values: Floats, size: int, *, prior: float) -> Means:
        return cls(np.bincount(codes, minlength=size), np.bincount(codes, values, size), prior)

    def find(self, codes: Indices, own_values: Floats, own: Indices) -> Floats:
        """For each row, the mean of the others. The training rows are `own`."""
        found: Floats = (self.sums / (self.counts + self.prior))[codes]
        mine = codes[own]
        others = np.maximum(self.counts[mine] - 1, 0)
        found[own] = (self.sums[mine] - own_values) * (others > 0) / (others + self.prior)
        return found

    def save(self) -> dict[str, Any]:
        return {"counts": self.counts, "sums": self.sums, "prior": self.prior}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Means:
        return cls(saved["counts"], saved["sums"], saved["prior"])


class Slots:
    """Numbers the codes that occurred, where most of the possible ones did not."""

    def __init__(self, codes: Indices) -> None:
        self.codes = codes  # ascending

    def find(self, codes: Indices) -> Indices:
        """Each code's place among those that occurred; for any other, the place after them."""
        if self.codes[-1] < _MOST_DIRECT:
            return self._direct.take(codes, mode="clip")
        places = np.searchsorted(self.codes, codes)
        return np.where(self.codes.take(places, mode="clip") == codes, places, len(self.codes))

    @cached_property
    def _direct(self) -> Indices:
        places = np.full(self.codes[-1] + 2, len(self.codes), dtype=np.int32)
        places[self.codes] = np.arange(len(self.codes))
        return places
