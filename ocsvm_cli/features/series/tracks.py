"""Arithmetic along many tracks at once. A *track* is one column of numbers in one group.

The filled cells of some tracks lie end to end in one array. Each operation goes on from a
`memory`, which has an entry for every track, and leaves the newest value there. So the results
are the same, but for rounding, however the rows are cut into batches.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ocsvm_cli.arrays import Floats, Indices, Mask

Value = TypeVar("Value", bound=np.generic)

# About this many cells are worked on together, so that their arrays stay in the cache.
_PART_CELLS = 60_000
# Moving averages are found by a matrix product, in blocks of up to this many cells.
_LONGEST_BLOCK = 32


class Tracks:
    """Cells in stretches. A stretch ends with its track, or before a cell that `breaks` marks.

    After a break, `fresh` stands in for the memory.
    """

    def __init__(self, track: Indices, breaks: Mask | None = None) -> None:
        self.track = track
        first = np.diff(track, prepend=-1) != 0
        self.starts = np.flatnonzero(first if breaks is None else first | breaks)
        self.lengths = np.diff(self.starts, append=len(track))
        self.ids = track[self.starts]
        self._broken = None if breaks is None else breaks[self.starts]
        self._last = np.flatnonzero(np.diff(self.ids, append=-1))  # each track's last stretch

    def each(self, by_stretch: NDArray[Value]) -> NDArray[Value]:
        """A value for each stretch as a value for each cell."""
        return np.repeat(by_stretch, self.lengths, axis=-1)

    @cached_property
    def position(self) -> Indices:
        return np.asarray(np.arange(len(self.track)) - self.each(self.starts))

    def previous(self, values: Floats, memory: Floats, fresh: Floats | float = np.nan) -> Floats:
        before = np.empty_like(values)
        before[1:] = values[:-1]
        before[self.starts] = self._opening(memory, fresh)
        self._remember(values, memory)
        return before

    def count(self, resets: Mask, memory: Floats) -> Floats:
        """For each cell, how many have come since the last reset or break."""
        places = np.arange(len(resets), dtype=float)
        origin = np.where(resets, places, -np.inf)
        origin[self.starts] = self.starts
        origin = np.maximum.accumulate(origin)
        carried = np.zeros(len(resets))
        carried[self.starts] = np.where(resets[self.starts], 0, self._opening(memory, -1.0) + 1)
        counts: Floats = places - origin + carried[origin.astype(np.intp)]
        self._remember(counts, memory)
        return counts

    def average(
        self, values: Floats, span: float, *, memory: Floats, fresh: Floats | float = 0.0
    ) -> tuple[Floats, Floats]:
        """The exponential moving average before each cell, and after it."""
        size, places, block_rank = self._blocks
        keep = (1 - 1 / span) ** np.arange(size + 1)
        apart = np.arange(size) - np.arange(size)[:, None]
        weights = np.vstack([np.triu(keep[np.abs(apart)]) / span, keep[1:]])
        # A block's last column is the average before it, which the blocks above it decide.
        grid = np.zeros((len(block_rank), size + 1))
        grid.reshape(-1)[places] = values
        carried = np.roll(grid @ weights[:, -1], 1)
        carried[block_rank == 0] = self._opening(memory, fresh)
        step, factor = 1, keep[-1]
        while step <= block_rank.max(initial=0) and factor > 1e-30:
            carried[step:] += carried[:-step] * (factor * (block_rank[step:] >= step))
            step, factor = 2 * step, factor**2
        grid[:, -1] = carried
        grid[:, :-1] = grid @ weights
        after = grid.reshape(-1)[places]
        return self.previous(after, memory, fresh), after

    def steps(self, values: Floats) -> Floats:
        """From the cell before; NaN at the start of a stretch."""
        steps: Floats = np.diff(values, prepend=np.nan)
        steps[self.starts] = np.nan
        return steps

    def padded(self, values: Floats) -> Floats:
        """A row for each stretch, filled out with NaN."""
        width = int(self.lengths.max(initial=1))
        if len(values) == width * len(self.starts):
            return values.reshape(-1, width)
        grid = np.full((len(self.starts), width), np.nan)
        grid[np.arange(width) < self.lengths[:, None]] = values
        return grid

    def quantiles(self, values: Floats, *shares: float) -> Floats:
        """Shares × stretches. Each is one of the values; NaN is passed over."""
        return row_quantiles(self.padded(values), *shares)

    def sums(self, values: Floats | Mask) -> Floats:
        return np.add.reduceat(values, self.starts, dtype=float)

    @cached_property
    def _blocks(self) -> tuple[int, Indices, Indices]:
        """A block's size, each cell's place in the blocks, and each block's rank in its stretch."""
        size = min(_LONGEST_BLOCK, 1 + len(self.track) // max(len(self.starts), 1))
        counts = -(-self.lengths // size)
        firsts = np.cumsum(counts) - counts
        places = self.each(firsts * (size + 1)) + self.position + self.position // size
        return size, places, np.arange(counts.sum()) - np.repeat(firsts, counts)

    def _opening(self, memory: Floats, fresh: Floats | float) -> Floats:
        if self._broken is None:
            return memory[self.ids]
        anew = fresh[self.starts] if isinstance(fresh, np.ndarray) else fresh
        return np.where(self._broken, anew, memory[self.ids])

    def _remember(self, values: Floats, memory: Floats) -> None:
        memory[self.ids[self._last]] = values[(self.starts + self.lengths - 1)[self._last]]


def row_quantiles(grid: Floats, *shares: float) -> Floats:
    """Shares × rows, passing over NaN; 0 for a row that has nothing else."""
    ordered = np.sort(grid, axis=1)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    places = np.rint(np.multiply.outer(shares, last)).astype(np.intp)
    found: Floats = ordered[np.arange(len(grid)), places]
    return np.nan_to_num(found)


class Part(NamedTuple):
    """The filled cells of some whole tracks, track after track."""

    track: Indices  # group × columns + column
    row: Indices
    column: Indices

    def keep(self, cells: Mask) -> Part:
        return Part(self.track[cells], self.row[cells], self.column[cells])


def parts(numbers: Floats, group: Indices, rows: Indices) -> Iterator[Part]:
    """Split these `rows` of `numbers` (columns × rows) by track, keeping their order in each.

    Groups of about the same length go together, so that little is wasted in padding them.
    """
    if not len(rows):
        return
    sizes = np.bincount(group[rows])
    grade = np.frexp(sizes)[1] // 2
    ranked = np.argsort(grade, kind="stable")
    rank = np.argsort(ranked).astype(np.min_scalar_type(len(sizes)))  # small types sort fastest
    rows = rows[np.argsort(rank[group[rows]], kind="stable")]
    begins = np.cumsum(sizes[ranked]) - sizes[ranked]
    new = np.diff(begins // _PART_CELLS, prepend=-1) | np.diff(grade[ranked], prepend=-1)
    for start, end in pairwise([*np.unique(begins[new != 0]).tolist(), len(rows)]):
        some = rows[start:end]
        step = max(1, _PART_CELLS // max(len(some), 1))
        for first in range(0, len(numbers), step):
            column, place = np.nonzero(~np.isnan(numbers[first : first + step, some]))
            if len(place):
                row, column = some[place], column + first
                yield Part(group[row] * len(numbers) + column, row, column)
