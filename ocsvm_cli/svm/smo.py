"""Sequential minimal optimisation on a small dense block of the problem.

Minimises ½ αᵀKα + (terms from rows outside the block) over 0 ≤ α ≤ upper with Σα fixed. `f` is
the gradient. Pair updates find out which rows end up free; a Newton step then places all the
free rows at once, which pair updates would need thousands of steps to do.
"""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.selection import Rows

# A Newton step follows this many pair updates, and one more for each free row.
_STEPS_BEFORE_NEWTON = 48
# It is solved again for each set of rows that hit a bound, at most this often.
_NEWTON_SOLVES = 6
# Fewer free rows are a job for one pair update, and more would take too long to solve for.
_FEWEST_NEWTON_ROWS, _MOST_NEWTON_ROWS = 3, 512
# Newton's matrix gets this share of its diagonal as a ridge, so that equal rows can be solved for.
_RIDGE = 1e-10
# It also gets this times the spread of f over the size of α. Where it is nearly singular, that
# keeps moves about the size of α.
_DAMPING = 0.3
# A pair's curvature counts as at least this share of its own two diagonal entries, which is about
# its rounding error. Other rows have no say: one far row would stunt every step.
_LEAST_CURVATURE = 1e-14


def pair_updates(matrix: Floats, block: Rows, *, eps: float, budget: int) -> int:
    """Improve the block in place until optimal to `eps`; returns the pair updates made."""
    _, upper, alpha, _ = block
    steps = 0
    pairs = _Pairs(matrix, upper)
    while steps < budget:
        free = np.count_nonzero((alpha > 0) & (alpha < upper))
        allowed = min(budget - steps, _STEPS_BEFORE_NEWTON + int(free))
        made = pairs.run(block, eps, allowed)
        steps += made
        if made < allowed or steps == budget:
            break
        _newton(matrix, block)
    return steps


class _Pairs:
    """Pair updates with the second-order choice of Fan, Chen and Lin (2005)."""

    def __init__(self, matrix: Floats, upper: Floats) -> None:
        self.matrix, self.upper = matrix, upper
        diagonal = matrix.diagonal()
        self.half = diagonal / 2
        # Equal rows, and the sigmoid kernel, give no positive curvature: step to a bound.
        self.least = _LEAST_CURVATURE * np.abs(diagonal) + np.finfo(float).tiny
        # For each row met so far, the square root of half its curvature with every other row.
        self.roots: dict[int, Floats] = {}

    def run(self, block: Rows, eps: float, allowed: int) -> int:
        _, _, alpha, f = block
        matrix, half, roots, inf = self.matrix, self.half, self.roots, np.inf
        values, upper = alpha.tolist(), self.upper.tolist()
        rising = np.where(alpha < self.upper, f, inf)
        falling = np.where(alpha > 0, f, -inf)
        work = np.empty_like(f)
        made = 0
        while made < allowed:
            i = int(rising.argmin())
            low, row = rising.item(i), matrix[i]
            if low == inf:
                break
            root = roots.get(i)
            if root is None:
                root = half - row
                root += half.item(i)
                np.sqrt(np.maximum(root, self.least + self.least[i], out=root), out=root)
                roots[i] = root
            np.subtract(falling, low, work)
            work /= root
            j = int(work.argmax())
            high = falling.item(j)
            if high - low <= eps and falling.item(falling.argmax()) - low <= eps:
                break
            room, held = upper[i] - values[i], values[j]
            step = min((high - low) / (2 * root.item(j) ** 2), room, held)
            values[i] = upper[i] if step == room else values[i] + step
            values[j] = held - step
            falling[i], rising[j] = low, high
            np.subtract(row, matrix[j], work)
            work *= step
            rising += work
            falling += work
            if step == room:
                rising[i] = inf
            if step == held:
                falling[j] = -inf
            made += 1
        alpha[:] = values
        f[:] = np.where(rising < inf, rising, falling)
        return made


def _newton(matrix: Floats, block: Rows) -> None:
    """Equalise f over the free rows, pinning those that would leave their box. Kept if it helps."""
    _, upper, alpha, f = block
    free = np.flatnonzero((alpha > 0) & (alpha < upper))
    count = len(free)
    if not _FEWEST_NEWTON_ROWS <= count <= _MOST_NEWTON_ROWS:
        return
    rows = matrix[free]
    system = np.ones((count + 1, count + 1))
    system[:count, :count] = rows[:, free]
    system.flat[:: count + 2] *= 1 + _RIDGE
    system.flat[:: count + 2] += _DAMPING * f[free].std() / alpha[free].mean()
    system[count, count] = 0.0
    start, top = alpha[free], upper[free]
    slope = np.concatenate([f[free] - f[free].mean(), [0.0]])
    move = np.zeros(count + 1)
    unpinned = np.arange(count + 1)
    for _ in range(_NEWTON_SOLVES):
        try:
            part = system if len(unpinned) > count else system[unpinned][:, unpinned]
            move[unpinned] -= np.linalg.solve(part, (slope + system @ move)[unpinned])
        except np.linalg.LinAlgError:
            return
        wanted = start + move[:count]
        target = wanted.clip(0.0, top)
        move[:count] = target - start
        pinned = (target != wanted)[unpinned[:-1]]
        if not pinned.any():
            change = move[:count] @ rows
            if move[:count] @ (slope[:count] + change[free] / 2) < 0:
                alpha[free] = target
                f += change
            return
        unpinned = unpinned[np.concatenate([~pinned, [True]])]
        if len(unpinned) < 2:
            return
