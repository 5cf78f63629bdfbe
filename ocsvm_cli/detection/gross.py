"""Find the training rows that have a cell so far from the rest that it cannot be normal.

Left in, they would vouch for their like, and drag the cut out past every lesser anomaly. Real
tables are full of long tails, special values and small modes, which are normal and must stay.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask

# A gross cell lies more than this many standard deviations out, as the quartiles give them.
_NEAREST = 8.0
_QUARTILE = 0.675
# A moat parts it from the bulk: few cells lie between half its distance and it. Under a tail that
# is merely heavy, more would lie in the moat than beyond it.
_MOAT, _BEYOND_FOR_EACH_IN_MOAT = 2.0, 4
# This many rows may be gross in any column, and twice as many in all.
_FEW = 3
# In a column that is otherwise constant they must also be no more than this share of the rows.
_MOST_MOVES = 0.02
# More may be if the bulk ends within this many standard deviations: up to this share of the rows,
# or in a small file this many or a quarter of them.
_CLEAN_WITHIN, _MOST_SHARE, _MOST_IN_SMALL = 7.0, 0.05, 19
# This many different rows within this many standard deviations are a rare mode, and no accident,
# if they are most of the far rows.
_LEAST_MODE, _MODE_WIDTH = 20, 6.0
# Copies of one row may be gross up to this share of a file whose other rows seldom recur.
_MOST_OF_ONE_ROW, _SELDOM = 0.03, 0.02
BOTH_SIDES = (-1, 1)


class Measure(NamedTuple):
    """One way to see how far out the cells of a column are."""

    values: Floats  # of each distinct row, or NaN
    sides: tuple[int, ...]  # on which many may be gross: -1 for the low side, 1 for the high
    least_spread: float = 0.0


def find_gross(measures: Iterable[Measure], counts: Floats) -> Mask:
    """Among distinct rows that occurred `counts` times."""
    total = float(counts.sum())
    lone, gross = np.zeros((2, len(counts)), dtype=bool)
    few = min(_FEW, total / 4)
    most = max(_MOST_SHARE * total, min(_MOST_IN_SMALL, total / 4))
    for values, sides, least_spread in measures:
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        if len(order) < 2:
            continue
        below = counts[order].cumsum()
        quartiles = np.searchsorted(below, below[-1] * np.array([0.25, 0.5, 0.75]))
        low, middle, high = values[order[quartiles]]
        for rows, sign, quartile in ((order, -1, middle - low), (order[::-1], 1, high - middle)):
            side = rows[sign * (values[rows] - middle) > 0]
            distances = np.abs(values[side] - middle)
            spread = max(quartile / _QUARTILE, (high - low) / 2 / _QUARTILE, least_spread)
            if not spread:  # a column that is otherwise constant
                lone[side] |= counts[side].sum() <= min(few, _MOST_MOVES * total)
                continue
            ends, clean = _possible_ends(distances / spread, counts[side])
            for end, taken in zip(ends.tolist(), counts[side].cumsum()[ends - 1], strict=True):
                lone[side[:end]] |= taken <= few
                if sign in sides and end in clean and taken <= most:
                    # A least value that different rows share, such as 0, is a special one.
                    special = sign < 0 and 2 * len(np.unique(distances[:end])) <= end
                    gross[side[:end]] |= not special and _seldom_copied(counts, side[:end])
    if counts[lone & ~gross].sum() <= 2 * few:  # more are the nature of the table
        gross |= lone
    gross &= counts[gross].sum() < total / 2
    found: Mask = gross
    return found


def _possible_ends(distances: Floats, counts: Floats) -> tuple[Indices, Indices]:
    """How many of these descending distances a moat parts from the rest.

    The second array has those of the numbers that leave a clean bulk and take in no mode.
    """
    far = distances[: np.count_nonzero(distances > _NEAREST)]
    # With each far row in turn as the first beyond the moat, the rows outside its near side.
    ends = np.searchsorted(-distances, -far / _MOAT)
    taken = np.concatenate([[0.0], counts.cumsum()])
    beyond = taken[1 : len(far) + 1]
    parted = _BEYOND_FOR_EACH_IN_MOAT * (taken[ends] - beyond) <= beyond
    company = np.searchsorted(-distances, _MODE_WIDTH - far, "right") - np.arange(len(far))
    largest = np.maximum.accumulate(company)
    clean = np.concatenate([distances, [0.0]])[ends] < _CLEAN_WITHIN
    clean &= (largest < _LEAST_MODE) | (2 * largest < ends)
    return np.unique(ends[parted]), ends[parted & clean]


def _seldom_copied(counts: Floats, rows: Indices) -> bool:
    """False if these rows have copies because many rows do, or if they have very many."""
    total, repeats = counts.sum(), counts[rows].sum() - len(rows)
    others = total - len(counts) - repeats
    allowed = max(_MOST_OF_ONE_ROW * total, _MOST_IN_SMALL)
    return bool(repeats < len(rows) or (repeats < allowed and others <= _SELDOM * total))
