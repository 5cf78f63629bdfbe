"""Solve one block of rows by the method that suits it, and count the steps."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.box import Move, settle
from ocsvm_cli.svm.gradient import gradient_steps
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.products import kernel_matrix
from ocsvm_cli.svm.selection import Rows
from ocsvm_cli.svm.smo import solve_block
from ocsvm_cli.svm.splitting import splitting_steps

# Rows are crowded, and their matrix nearly singular, if their `spacing` is under this.
CROWDED = 0.16
# Under this, a move of all rows smears α over near-copies, which counts as a miss.
_PACKED = 0.02
# Pair updates are quickest while they need few steps, as with few free rows.
_FEW_FREE, _FEW_STEPS = 30, 110
# Among crowded rows splitting repays its factorisation, up to this many.
_SPLIT_ROWS = 1700
_SPLIT_STEPS, _GRADIENT_STEPS = 48, 100
# With more free rows than this, pair updates leave the objective as high as quick steps do.
_POLISHED_FREE = 900
# After this many quick solves that fall short, the rest are sure ones.
_MOST_MISSES = 2
# Single precision can cut the gap to about this share in one solve.
_SINGLE_GAIN = 3e-5
# A problem too ill-conditioned for double precision shows as blocks that use up all their steps.
_SURE_STEPS, _MOST_STALLS = 50_000, 8


class Blocks:
    """The block solves of one fit, which share `max_iter` and what they learn of the rows."""

    def __init__(self, kernel: Kernel, max_iter: int) -> None:
        self.kernel = kernel
        self.steps = self._misses = self._stalls = 0
        self.crowded = False
        self.polish = np.inf
        self._max_iter = max_iter if max_iter > 0 else 1 << 62
        self._pairs_are_quick = True

    @property
    def spent(self) -> bool:
        return self.steps >= self._max_iter or self._stalls >= _MOST_STALLS

    @property
    def quick(self) -> bool:
        """Whether `solve_quickly` is worth trying."""
        return self.kernel.gaussian and self._misses < _MOST_MISSES

    def solve_surely(self, block: Rows, eps: float) -> None:
        """Pair updates in double precision, which suit any kernel and any `eps`."""
        matrix = kernel_matrix(self.kernel, block.lifted)
        self._stalls += not self._pairs(matrix, block, eps, _SURE_STEPS)

    def solve_quickly(self, block: Rows, eps: float, gap: float, free: int, last: bool) -> None:
        """Improve the block from `gap`, as far as `eps` if a bounded effort gets there.

        One that may be the `last` aims further, at `polish`.
        """
        lifted, upper, _, alpha, f = block
        if last and free < _POLISHED_FREE:
            eps = min(eps, self.polish)
        by_pairs = free < _FEW_FREE and self._pairs_are_quick
        matrix, stride = kernel_matrix(self.kernel, lifted, single=not by_pairs), 1 + len(f) // 16
        apart = spacing(matrix[::stride].copy(), stride)
        self.crowded |= apart < CROWDED
        if by_pairs:
            self._pairs_are_quick = self._pairs(matrix, block, eps, _FEW_STEPS)
            return
        eps = max(eps, _SINGLE_GAIN * gap)
        scaled = np.array((f - f.sum() / len(f), -alpha, upper - alpha)) / gap
        problem = Move._make(scaled.clip(-1e15, 1e15).astype(np.float32))
        move, reached = self._move(matrix, problem, 0.8 * eps / gap, apart)
        target = alpha + gap * move.astype(np.float64)
        target[move <= problem.least], target[move >= problem.most] = 0.0, np.inf
        target = settle(target.clip(0.0, upper), upper, float(alpha.sum()), f)
        move = ((target - alpha) / gap).astype(np.float32)
        slope, effect = problem.slope, matrix.dot(move)
        if helped := move.dot(slope + effect / 2) < 0:
            alpha[:], slope = target, slope + effect
        if not (helped and reached):
            # What is left lies with a few close rows, which is where pair updates do best.
            rest = block._replace(f=slope * gap)
            self._misses += not self._pairs(matrix, rest, eps, 3 * len(f) // 2)

    def _move(self, matrix: Floats, problem: Move, eps: float, apart: float) -> tuple[Floats, bool]:
        """A move of all rows at once, and whether it was found within its budget of steps."""
        split = self.crowded and len(matrix) <= _SPLIT_ROWS
        budget = self._allowed(_SPLIT_STEPS + len(matrix) // 4 if split else _GRADIENT_STEPS)
        if split:
            move, made = splitting_steps(matrix, problem, eps, budget, apart)
        else:
            move, made = gradient_steps(matrix, problem, eps, budget)
        self.steps += made
        self._misses += apart < _PACKED
        return move, made < budget

    def _pairs(self, matrix: Floats, block: Rows, eps: float, most: int) -> bool:
        """Whether fewer than `most` pair updates were made."""
        _, upper, _, alpha, f = block
        made = solve_block(matrix, alpha, upper, f, 0.9 * eps, self._allowed(most))
        self.steps += made
        return made < most

    def _allowed(self, steps: int) -> int:
        return min(steps, self._max_iter - self.steps)


def spacing(values: Floats, stride: int) -> float:
    """The mean of 1 − k from some rows to their nearest neighbours.

    `values`, which it overwrites, are every `stride`-th row of a Gaussian kernel matrix.
    """
    values.ravel()[:: values.shape[1] + stride] = 0.0
    return 1.0 - float(values.max(axis=1).sum()) / len(values)
