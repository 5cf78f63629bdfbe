"""Solve one block of rows, by pair updates or by gradient steps, and count the steps."""

from __future__ import annotations

import sys

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.box import Move, restore_sum
from ocsvm_cli.svm.gradient import gradient_steps
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.products import kernel_matrix
from ocsvm_cli.svm.selection import Rows
from ocsvm_cli.svm.smo import pair_updates

# A block's spacing is the mean of 1 − k from a row to its nearest neighbour. Under the first
# figure its matrix is ill-conditioned. Under the second its rows are near-copies, over which
# gradient steps spread α thinly, so the solve counts as a failure.
_ILL_CONDITIONED, _NEAR_COPIES = 0.16, 0.02
# The spacing is measured on about this many rows.
_SPACING_ROWS = 16
# The most steps for one block. Gradient steps need tens, unless the matrix is ill-conditioned.
_GRADIENT_STEPS, _PAIR_STEPS = 100, 50_000
# After this many blocks on which gradient steps fall short, pair updates solve the rest.
_MOST_FAILURES = 2
# After this many blocks that use up all their pair updates, double precision is taken to be too
# little for the problem.
_MOST_STALLS = 8
# Single precision can cut the gap to about this share in one solve.
_SINGLE_GAIN = 3e-5
# Scaled values are held under this, so that their squares fit single precision.
_LARGEST_SCALED = 1e15
# Each method aims at this share of its goal, so that rounding does not leave it just short.
_GRADIENT_AIM, _PAIR_AIM = 0.8, 0.9


class BlockSolver:
    """The block solves of one fit, which share `max_iter` and what they learn of the rows."""

    def __init__(self, kernel: Kernel, max_iter: int) -> None:
        self.kernel = kernel
        self.steps = self._failures = self._stalls = 0
        self.ill_conditioned = False
        self._max_iter = max_iter if max_iter > 0 else sys.maxsize

    @property
    def exhausted(self) -> bool:
        return self.steps >= self._max_iter or self._stalls >= _MOST_STALLS

    @property
    def gradient_suits(self) -> bool:
        return self.kernel.gaussian and self._failures < _MOST_FAILURES

    def by_pairs(self, block: Rows, eps: float) -> None:
        """Pair updates in double precision, which suit any kernel and any `eps`."""
        matrix = kernel_matrix(self.kernel, block.lifted)
        made = pair_updates(matrix, block, eps=_PAIR_AIM * eps, budget=self._allowed(_PAIR_STEPS))
        self.steps += made
        self._stalls += made >= _PAIR_STEPS

    def by_gradient(self, block: Rows, eps: float, gap: float) -> None:
        """Improve the block from `gap` towards `eps`, in single precision, with bounded effort."""
        lifted, upper, alpha, f = block
        matrix = kernel_matrix(self.kernel, lifted, single=True)
        spacing = _spacing(matrix)
        self.ill_conditioned |= spacing < _ILL_CONDITIONED

        scaled = np.array((f - f.mean(), -alpha, upper - alpha)) / gap
        problem = Move._make(scaled.clip(-_LARGEST_SCALED, _LARGEST_SCALED).astype(np.float32))
        goal, budget = _GRADIENT_AIM * max(eps / gap, _SINGLE_GAIN), self._allowed(_GRADIENT_STEPS)
        move, made = gradient_steps(matrix, problem, eps=goal, budget=budget)
        self.steps += made

        # Back in double precision, the bounds and the sum have to hold exactly.
        target = alpha + gap * move.astype(np.float64)
        target[move <= problem.least], target[move >= problem.most] = 0.0, np.inf
        target = restore_sum(target.clip(0.0, upper), upper, total=float(alpha.sum()), f=f)
        move = ((target - alpha) / gap).astype(np.float32)
        if lowers_objective := move.dot(problem.slope + matrix.dot(move) / 2) < 0:
            alpha[:] = target
        self._failures += not lowers_objective or made == budget or spacing < _NEAR_COPIES

    def _allowed(self, steps: int) -> int:
        return min(steps, self._max_iter - self.steps)


def _spacing(matrix: Floats) -> float:
    rows = np.arange(0, len(matrix), 1 + len(matrix) // _SPACING_ROWS)
    values = matrix[rows]
    values[np.arange(len(rows)), rows] = 0.0
    return 1.0 - float(values.max(axis=1).mean())
