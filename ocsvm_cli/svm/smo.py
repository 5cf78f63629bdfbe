"""Sequential minimal optimisation on a small dense block of the problem.

Minimises ½ αᵀKα + (terms from rows outside the block) over 0 ≤ α ≤ upper with Σα fixed. `f` is
the gradient. Pair updates find out which rows end up free; a Newton step then places all the
free rows at once, which pair updates would need thousands of steps to do.
"""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats

_STEPS_BEFORE_NEWTON = 48
_NEWTON_SOLVES, _MOST_NEWTON_ROWS = 6, 512


def solve_block(
    matrix: Floats, alpha: Floats, upper: Floats, f: Floats, eps: float, budget: int
) -> int:
    """Improve `alpha` and `f` in place until optimal to `eps`; returns the pair updates made."""
    steps = 0
    pairs = _Pairs(matrix, upper)
    while steps < budget:
        free = np.count_nonzero((alpha > 0) & (alpha < upper))
        allowed = min(budget - steps, _STEPS_BEFORE_NEWTON + int(free))
        made = pairs.run(alpha, f, eps, allowed)
        steps += made
        if made < allowed or steps == budget:
            break
        _newton(matrix, alpha, upper, f)
    return steps


class _Pairs:
    """Pair updates with the second-order choice of Fan, Chen and Lin (2005)."""

    def __init__(self, matrix: Floats, upper: Floats) -> None:
        self.matrix, self.upper = matrix, upper
        diagonal = matrix.diagonal()
        self.half = diagonal / 2
        # Equal rows, and the sigmoid kernel, give no positive curvature: step to a bound.
        self.least = 1e-14 * float(np.abs(diagonal).max()) + 1e-300
        self.gains: dict[int, Floats] = {}

    def run(self, alpha: Floats, f: Floats, eps: float, allowed: int) -> int:
        matrix, half, gains, inf = self.matrix, self.half, self.gains, np.inf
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
            gain = gains.get(i)
            if gain is None:
                gain = half - row
                gain += half.item(i)
                np.sqrt(np.maximum(gain, self.least, out=gain), out=gain)
                gains[i] = gain
            np.subtract(falling, low, work)
            work /= gain
            j = int(work.argmax())
            high = falling.item(j)
            if high - low <= eps and falling.item(falling.argmax()) - low <= eps:
                break
            room, held = upper[i] - values[i], values[j]
            step = min((high - low) / (2 * gain.item(j) ** 2), room, held)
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


def _newton(matrix: Floats, alpha: Floats, upper: Floats, f: Floats) -> None:
    """Level f over the free rows, pinning those that would leave their box. Kept if it helps."""
    free = np.flatnonzero((alpha > 0) & (alpha < upper))
    count = len(free)
    if not 3 <= count <= _MOST_NEWTON_ROWS:
        return
    rows = matrix[free]
    system = np.ones((count + 1, count + 1))
    system[:count, :count] = rows[:, free]
    system.flat[:: count + 2] *= 1 + 1e-10
    # Damping: where the block is nearly singular, it keeps moves about the size of alpha.
    system.flat[:: count + 2] += 0.3 * f[free].std() / alpha[free].mean()
    system[count, count] = 0.0
    start, top = alpha[free], upper[free]
    slope = np.concatenate([f[free] - f[free].mean(), [0.0]])
    move = np.zeros(count + 1)
    loose = np.arange(count + 1)
    for _ in range(_NEWTON_SOLVES):
        try:
            part = system if len(loose) > count else system[loose][:, loose]
            move[loose] -= np.linalg.solve(part, (slope + system @ move)[loose])
        except np.linalg.LinAlgError:
            return
        wanted = start + move[:count]
        target = wanted.clip(0.0, top)
        move[:count] = target - start
        pinned = (target != wanted)[loose[:-1]]
        if not pinned.any():
            change = move[:count] @ rows
            if move[:count] @ (slope[:count] + change[free] / 2) < 0:
                alpha[free] = target
                f += change
            return
        loose = loose[np.concatenate([~pinned, [True]])]
        if len(loose) < 2:
            return
