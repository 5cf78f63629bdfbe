"""Which rows violate the optimality conditions, and which of them make a good block."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.svm.kernels import as_partners

# Fewer free rows than this say little about rho.
_TELLING_FREE = 5
# The part of a block that goes to one neighbourhood when the free rows do not fit.
_NEIGHBOURHOOD = 0.7
# The part of a block that free rows may take.
_MOST_FREE = 0.9
# A block that holds all violators also takes a few rows that are nearest to becoming ones.
_SPARE_FACTOR, _SPARE_ROWS = 1.05, 12


class Rows(NamedTuple):
    """Some rows of the problem. The solver changes `alpha` and `f` in place."""

    lifted: Floats
    upper: Floats
    alpha: Floats
    f: Floats

    def take(self, chosen: Indices) -> Rows:
        return Rows._make([values.take(chosen, axis=0) for values in self])


class Violations:
    """`low` is the lowest f whose α can rise, `high` the highest whose α can fall.

    A row is `free` if its α can do both.
    """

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

    def block(self, size: int) -> tuple[Indices, bool]:
        """At most about `size` rows to solve next, and whether they include all violators."""
        rows, free = self._rows, self.free
        known = len(free) >= _TELLING_FREE
        rho = float(rows.f[free].mean()) if known else (self.low + self.high) / 2
        margin = self._beyond(rho, rho)  # at 0 or less, a row is free or on the wrong side
        margin[self._lowest] = margin[self._highest] = -np.inf
        wanted = min(int(_SPARE_FACTOR * np.count_nonzero(margin <= 0)) + _SPARE_ROWS, len(margin))
        if wanted <= size:
            return _smallest(margin, wanted), True
        chosen = margin == -np.inf
        if len(free) >= _MOST_FREE * size:
            # Rows that act on one another have to move together.
            worst = self._highest if self.high - rho > rho - self.low else self._lowest
            distance = rows.lifted @ -as_partners(rows.lifted[worst, None])[:, 0]
            distance[margin > 0] = np.inf
            chosen[_smallest(distance, int(_NEIGHBOURHOOD * size))] = True
        else:
            chosen[free] = True
        if (room := size - int(np.count_nonzero(chosen))) > 0:
            # As much α has to be given as taken, so both sides get their part of the room.
            givers = ((self._falling > rho) & ~chosen).nonzero()[0]
            takers = ((self._rising <= rho) & ~chosen).nonzero()[0]
            givers = givers[_smallest(margin[givers], max(room // 2, room - len(takers)))]
            chosen[givers] = chosen[takers[_smallest(margin[takers], room - len(givers))]] = True
        return chosen.nonzero()[0], False

    def _beyond(self, low: float, high: float) -> Floats:
        beyond: Floats = np.minimum(self._rising - high, low - self._falling)
        return beyond


def _smallest(values: Floats, count: int) -> Indices:
    if count >= len(values):
        return np.arange(len(values))
    return values.argpartition(count)[:count]
