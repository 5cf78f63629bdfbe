"""Decomposition: minimise over many rows by solving blocks (working sets) of them in turn."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ocsvm_cli.svm.blocks import BlockSolver
from ocsvm_cli.svm.products import KernelSum
from ocsvm_cli.svm.selection import Rows, Violations

# The rows of the largest block, whose matrix takes 26 MB in single precision.
LARGEST_BLOCK = 2560
# A block has twice as many rows as are free, within limits for each method.
_GRADIENT_ROWS, _PAIR_ROWS = (128, LARGEST_BLOCK), (256, 512)
# On an ill-conditioned matrix, gradient steps beat pair updates only up to this many free rows.
_ILL_CONDITIONED_ROWS = 1300
# A block that leaves out violators need only cut the gap to this share.
_PARTIAL_CUT = 0.1
# When this many blocks in a row have not narrowed the gap, single precision may be the cause, so
# double precision is used until it narrows.
_PATIENCE = 3
# The descent gives up after this many such blocks, and one more for every so many rows.
_HOPELESS_BLOCKS, _ROWS_PER_BLOCK = 1000, 10
# With more free rows than this, pair updates leave the objective as high as gradient steps do.
_POLISHED_FREE = 900


class Goal(NamedTuple):
    """The gap to reach: at most `eps`, and at most `share` of the support vectors' mean f."""

    eps: float
    share: float = math.inf
    polish: float = math.inf  # what gradient steps aim at in a block that may be the last


def descend(solver: BlockSolver, rows: Rows, goal: Goal, *, single: bool) -> float:
    """Improve `rows` in place. With `single`, f is updated in single precision.

    Returns Σ|Δα| over the updates of f, which bounds the error that they add.
    """
    lifted, _, alpha, f = rows
    eps, moved, best, fruitless = goal.eps, 0.0, math.inf, 0
    while not solver.exhausted:
        violations = Violations(rows)
        gap, free = violations.gap, len(violations.free)
        if goal.share < math.inf:
            eps = min(eps, goal.share * float(alpha.dot(f) / alpha.sum()))
        best, fruitless = (gap, 0) if gap < best else (best, fruitless + 1)
        if not gap > eps or fruitless > _HOPELESS_BLOCKS + len(f) / _ROWS_PER_BLOCK:
            break
        size, by_gradient = _plan(solver, free, fruitless)
        chosen, complete = violations.block(size)
        block, aim = rows.take(chosen), eps if complete else max(eps, _PARTIAL_CUT * gap)
        if not by_gradient:
            solver.by_pairs(block, aim)
        elif aim == eps and free < _POLISHED_FREE:
            solver.by_gradient(block, min(aim, goal.polish), gap)
        else:
            solver.by_gradient(block, aim, gap)
        change = block.alpha - alpha[chosen]
        changed = (change != 0).nonzero()[0]
        if len(changed):
            alpha[chosen], sources = block.alpha, block.lifted.take(changed, axis=0)
            in_single = single and fruitless < _PATIENCE
            f += KernelSum(solver.kernel, sources, change[changed], single=in_single)(lifted)
            moved += float(np.abs(change).sum())
        elif not by_gradient:
            break  # rounding leaves no step; the caller reports the gap that remains
    return moved


def _plan(solver: BlockSolver, free: int, fruitless: int) -> tuple[int, bool]:
    """The size of the next block, and whether to solve it by gradient steps."""
    least, most = _GRADIENT_ROWS
    by_gradient = solver.gradient_suits and fruitless < _PATIENCE
    if solver.ill_conditioned:
        most = _ILL_CONDITIONED_ROWS
        by_gradient &= free <= most
    if not by_gradient:
        least, most = _PAIR_ROWS
    return min(max(2 * free, least), most), by_gradient
