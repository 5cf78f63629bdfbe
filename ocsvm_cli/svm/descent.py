"""Working sets: minimise over many rows by solving blocks of them in turn."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.svm.blocks import Blocks
from ocsvm_cli.svm.products import KernelSum
from ocsvm_cli.svm.selection import Rows, Violations

# The rows of the largest block, whose matrix takes 26 MB in single precision.
WIDE_BLOCK = 2560
# A block has twice as many rows as are free, within these limits.
_QUICK_ROWS, _CROWDED_ROWS, _SURE_ROWS = (128, WIDE_BLOCK), (128, 1300), (256, 512)
# The rows of a quick block that cannot hold all the free ones, and the fewest of a thinned one.
_PARTIAL_ROWS, _THINNED_ROWS = 1024, 96
# Among crowded rows, quick blocks pay from this many free ones.
_CROWDED_FREE = 60
# A block that leaves out violators need only cut the gap to this share.
_PARTIAL_CUT = 0.1
# Quick blocks give way to sure ones while this many in a row have not narrowed the gap.
_PATIENCE = 3


def descend(blocks: Blocks, rows: Rows, eps: float, single: bool, share: float = np.inf) -> float:
    """Improve `rows` until optimal to `eps`, and to `share` of the mean f of the support vectors.

    Returns Σ|Δα| over the updates of `f`, which bounds the error that rough ones add.
    """
    lifted, _, _, alpha, f = rows
    moved, best, fruitless = 0.0, np.inf, 0
    while not blocks.spent:
        violations = Violations(rows)
        gap, free = violations.gap, len(violations.free)
        if share < np.inf:
            eps = min(eps, share * float(alpha.dot(f) / alpha.sum()))
        best, fruitless = (gap, 0) if gap < best else (best, fruitless + 1)
        if not gap > eps or fruitless > 1000 + len(f) / 10:
            break
        size, quick = _plan(blocks, len(f), free, fruitless)
        chosen = (violations.clearance() <= 0).nonzero()[0]
        if 2 * size < len(chosen) < len(f) / 2:
            # Shrinking: while few rows matter, keep only their f up to date.
            block = rows.take(chosen)
            descend(blocks, block, eps, single)
        else:
            least = 0 if quick else _SURE_ROWS[0]
            thin_to = max(least, _THINNED_ROWS) if blocks.crowded else 0
            chosen, complete = violations.block(size, least, thin_to)
            block, goal = rows.take(chosen), eps if complete else max(eps, _PARTIAL_CUT * gap)
            if quick:
                blocks.solve_quickly(block, goal, gap, free, last=goal == eps)
            else:
                blocks.solve_surely(block, goal)
        change = block.alpha - alpha[chosen]
        changed = (change != 0).nonzero()[0]
        if len(changed):
            alpha[chosen], sources = block.alpha, block.lifted.take(changed, axis=0)
            # A gap that will not close may be the noise of rough updates.
            f += KernelSum(
                blocks.kernel, sources, change[changed], single and fruitless < _PATIENCE
            )(lifted)
            moved += float(np.abs(change).sum())
        elif not quick:
            break  # rounding leaves no step; the caller reports the gap that remains
    return moved


def _plan(blocks: Blocks, rows: int, free: int, fruitless: int) -> tuple[int, bool]:
    """The size of the next block, and whether to solve it quickly."""
    least, most = _CROWDED_ROWS if blocks.crowded else _QUICK_ROWS
    quick = blocks.quick and fruitless < _PATIENCE
    if quick and _CROWDED_FREE <= free == rows <= WIDE_BLOCK:
        return rows, True
    if not quick or (blocks.crowded and not _CROWDED_FREE <= free <= most):
        quick, (least, most) = False, _SURE_ROWS
    elif free > 0.9 * most:
        most = _PARTIAL_ROWS
    return min(max(2 * free, least), most), quick
