"""Which rows violate the optimality conditions, and which of them make a good block."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.svm.kernels import as_partners

# Fewer free rows than this say little about the boundary.
_TELLING_FREE = 5
# The part of a block that goes to one neighbourhood when the free rows do not fit.
_NEIGHBOURHOOD = 0.7
# Products that thinning may look at (16 MB); beyond that it samples the violators.
_THINNING_VALUES = 1 << 22


class Rows(NamedTuple):
    """Some rows of the problem. The solver changes `alpha` and `f` in place."""

    lifted: Floats
    upper: Floats
    ease: Floats  # larger where a row has few neighbours, so that its α is likely to move far
    alpha: Floats
    f: Floats

    def take(self, chosen: Indices) -> Rows:
        return Rows._make([values.take(chosen, axis=0) for values in self])


class Violations:
    """`low` is the lowest f whose α can rise, `high` the highest whose α can fall."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._rising = np.where(rows.alpha < rows.upper, rows.f, np.inf)
        self._falling = np.where(rows.alpha > 0, rows.f, -np.inf)
        self._lowest, self._highest = self._rising.argmin(), self._falling.argmax()
        low, self.high = self._rising.item(self._lowest), self._falling.item(self._highest)
        self.low: float = self.high if low == np.inf else low
        self.gap: float = self.high - self.low  # the rows are optimal at 0 or less
        self.free = (self._rising == self._falling).nonzero()[0]

    def clearance(self) -> Floats:
        """How far each row's f is on its own side of both `low` and `high`."""
        return self._beyond(min(self.low, self.high), max(self.low, self.high))

    def block(self, size: int, least: int, thin_to: int) -> tuple[Indices, bool]:
        """About `size` rows to solve next, and whether they include all that want to move.

        If those are few, they are made up to `least`. Given `thin_to` above 0, close neighbours
        count as one, and fewer rows will do, down to that number.
        """
        rows, free = self._rows, self.free
        known = len(free) >= _TELLING_FREE
        level = float(rows.f[free].sum()) / len(free) if known else (self.low + self.high) / 2
        pull = self._beyond(level, level)  # at 0 or less, a row wants to move
        pull[self._lowest] = pull[self._highest] = -np.inf
        wanted = min(int(1.05 * np.count_nonzero(pull <= 0)) + 12, len(pull))
        thin = known and thin_to > 0
        if wanted <= (min(size, max(thin_to, 1.2 * len(free))) if thin else size):
            return _smallest(pull, max(wanted, least)), True
        chosen = pull == -np.inf
        if len(free) >= 0.9 * size:
            # Rows that act on one another have to move together.
            worst = self._highest if self.high - level > level - self.low else self._lowest
            distance = rows.lifted @ -as_partners(rows.lifted[worst, None])[:, 0]
            distance[pull > 0] = np.inf
            chosen[_smallest(distance, int(_NEIGHBOURHOOD * size))] = True
        else:
            chosen[free] = True
            if thin:
                chosen[self._thinned(((pull < 0) & ~chosen).nonzero()[0], pull, size)] = True
                size = thin_to
            pull *= rows.ease
        if (room := size - int(np.count_nonzero(chosen))) > 0:
            # As much α has to be given as taken, so both sides get their part of the room.
            givers = ((self._falling > level) & ~chosen).nonzero()[0]
            takers = ((self._rising <= level) & ~chosen).nonzero()[0]
            givers = givers[_smallest(pull[givers], max(room // 2, room - len(takers)))]
            chosen[givers] = chosen[takers[_smallest(pull[takers], room - len(givers))]] = True
        return chosen.nonzero()[0], False

    def _beyond(self, low: float, high: float) -> Floats:
        beyond: Floats = np.minimum(self._rising - high, low - self._falling)
        return beyond

    def _thinned(self, violators: Indices, pull: Floats, most: int) -> Indices:
        """Around each free row, the worst violator at either bound."""
        lifted, free = self._rows.lifted, self.free
        violators = violators[:: 1 + len(violators) * len(free) // _THINNING_VALUES]
        violators = violators[pull[violators].argsort()]
        with np.errstate(over="ignore", invalid="ignore"):
            own, others = (lifted.take(r, axis=0).astype(np.float32) for r in (violators, free))
            cells = 2 * (own @ as_partners(others)).argmax(axis=1)
        cells += self._rows.alpha[violators] > 0
        first = np.full(2 * len(free), len(violators))
        np.minimum.at(first, cells, np.arange(len(violators)))
        first.sort()
        return violators.take(first[first < len(violators)][:most])


def _smallest(values: Floats, count: int) -> Indices:
    if count >= len(values):
        return np.arange(len(values))
    return values.argpartition(count)[:count]
