"""Working sets: minimise over many rows by solving small blocks of them in turn."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.svm.gradient import accelerate
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.products import KernelSum, kernel_matrix
from ocsvm_cli.svm.smo import extremes, solve_block

# Rows in a block of pair updates; the larger is used once the free rows would fill the smaller.
_BLOCK, _LARGE_BLOCK = 256, 512
# Rows in a block of gradient steps: the largest kernel matrix that is ever held (26 MB).
WIDE_BLOCK = 2560
# Gradient steps pay with this many free rows, each with at most this much kernel mass around it.
_MANY_FREE, _MOST_CROWDED = 800, 36.0
# A problem too ill-conditioned for double precision shows as blocks that use up all their steps.
_BLOCK_STEPS, _MOST_STALLS = 50_000, 8


class Descent:
    """Counts the steps of one fit against `max_iter`."""

    def __init__(self, kernel: Kernel, max_iter: int) -> None:
        self.kernel = kernel
        self.steps = self._stalls = 0
        self.left = max_iter if max_iter > 0 else 1 << 62

    def run(
        self, lifted: Floats, alpha: Floats, upper: Floats, f: Floats, eps: float, rough: bool
    ) -> float:
        """Improve `alpha` and its gradient `f` in place until optimal to `eps`.

        Returns Σ|Δα| over the updates of `f`, which bounds the error that rough ones add.
        """
        moved, best, fruitless = 0.0, np.inf, 0
        while self.left and self._stalls < _MOST_STALLS:
            low, high = extremes(alpha, upper, f)
            gap = high - low
            best, fruitless = (gap, 0) if gap < best else (best, fruitless + 1)
            if not gap > eps or fruitless > 1000 + len(f) / 10:
                break
            rising = np.where(alpha < upper, f - high, np.inf)
            falling = np.where(alpha > 0, low - f, np.inf)
            # At or below zero a row is one of a violating pair; above, it is this far from it.
            distance = np.minimum(rising, falling)
            violators = int(np.count_nonzero(distance <= 0))
            free = (alpha > 0) & (alpha < upper)
            if rough and not moved and self._nearly_diagonal(lifted, distance < np.inf, len(f)):
                violators, wide = len(f), True  # the start says little here: take all rows at once
            else:
                wide = self._nearly_diagonal(lifted, free, violators)
            size = _LARGE_BLOCK if np.count_nonzero(free) > 0.7 * _BLOCK else _BLOCK
            # Shrinking: while few rows matter, keep only their gradient up to date.
            nested = not wide and size < violators < len(f) / 2
            if wide:
                rows, goal = _smallest(distance, min(int(1.1 * violators), WIDE_BLOCK)), eps
            elif violators <= size or nested:
                rows, goal = _smallest(distance, max(violators, _BLOCK)), eps
            else:
                rows, goal = _worst(rising, falling, free, size), max(eps, 0.1 * gap)
            block, part = lifted[rows], alpha[rows]
            if nested:
                self.run(block, part, upper[rows], f[rows], goal, rough)
            else:
                self._solve(block, part, upper[rows], f[rows], goal, wide)
            change = part - alpha[rows]
            changed = np.flatnonzero(change)
            if not len(changed):
                break  # rounding leaves no step; the caller reports the gap that remains
            alpha[rows] = part
            f += KernelSum(self.kernel, block[changed], change[changed], rough)(lifted)
            moved += float(np.abs(change).sum())
        return moved

    def _nearly_diagonal(self, lifted: Floats, free: Mask, size: int) -> bool:
        """Whether a block of `size` rows, with these free, suits gradient steps."""
        enough = np.count_nonzero(free) >= max(_MANY_FREE, size / 2)
        if not (self.kernel.gaussian and enough and size <= WIDE_BLOCK):
            return False
        rows = np.flatnonzero(free)
        some = kernel_matrix(self.kernel, lifted[rows[:: len(rows) // 96]], rough=True)
        return bool(len(rows) * (some.mean() - 1 / len(some)) < _MOST_CROWDED)

    def _solve(
        self, lifted: Floats, alpha: Floats, upper: Floats, f: Floats, eps: float, wide: bool
    ) -> None:
        matrix = kernel_matrix(self.kernel, lifted, rough=wide)
        if wide:
            made = accelerate(matrix, alpha, upper, f, 0.9 * eps, min(self.left, 400))
        else:
            made = solve_block(matrix, alpha, upper, f, 0.9 * eps, min(self.left, _BLOCK_STEPS))
            self._stalls += made == _BLOCK_STEPS
        self.steps += made
        self.left -= made


def _smallest(values: Floats, count: int) -> Indices:
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(values, count)[:count]


def _worst(rising: Floats, falling: Floats, free: Mask, size: int) -> Indices:
    """The worst violators from both ends, with the free rows if they leave room."""
    chosen = free.copy() if np.count_nonzero(free) < 0.75 * size else np.zeros_like(free)
    each = (size - int(np.count_nonzero(chosen))) // 2
    for side in (rising, falling):
        side[chosen] = np.inf
        chosen[_smallest(side, each)] = True
    return np.flatnonzero(chosen)
