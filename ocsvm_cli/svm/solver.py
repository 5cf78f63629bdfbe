"""The one-class SVM's dual problem, solved exactly.

    minimise ½ αᵀKα   subject to   0 ≤ αᵢ ≤ weightᵢ,   Σα = nu·Σweight

This is the paper's problem times nu·n, as in LIBSVM, so that `tol` means the same: with f = Kα,
the largest f whose α can fall exceeds the smallest f whose α can rise by at most `tol`.

1. Sketch: solve a sample of the rows loosely (by the same steps) and score all rows with it.
2. Start the lowest-scoring rows at their bound.
3. Descend in single precision, leaving out rows that the sketch proves to be far inside.
4. Certify: redo in double precision every row that the error bounds leave in doubt.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.svm.descent import Descent
from ocsvm_cli.svm.duplicates import Distinct
from ocsvm_cli.svm.gradient import project
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.products import KernelSum, rough_error
from ocsvm_cli.svm.smo import extremes
from ocsvm_cli.threads import serial_blas

_SKETCH_RATIO = 8
_SMALLEST_SKETCH = 256
# With fewer support vectors a sketch is too noisy to prove anything.
_SCREEN_FROM = 1500
_ROUNDING = 1e-13
# A quicker sketch is mostly overhead, and says little about the whole.
_FORECAST_AFTER_SECONDS = 0.25

Forecast = Callable[[float], None]


class Solution(NamedTuple):
    """A solution on the paper's scale, where Σα = 1."""

    support: Indices  # among the distinct rows
    alpha: Floats
    sums: Floats  # f at the support vectors
    rho: float
    violation: float  # on the scale of `tol`
    converged: bool
    steps: int
    radius: float  # the largest ‖Φ(x)‖


class _Sketch(NamedTuple):
    alpha: Floats  # zero outside the sample
    sums: Floats  # its f at every row


def solve(
    kernel: Kernel,
    lifted: Floats,
    distinct: Distinct,
    nu: float,
    tol: float,
    max_iter: int = 0,
    forecast: Forecast | None = None,
) -> Solution:
    """Solve for the distinct rows `lifted`; `forecast` hears how many seconds that should take."""
    sizes = [len(lifted)]
    while sizes[-1] > _SMALLEST_SKETCH:
        sizes.append(max(sizes[-1] // _SKETCH_RATIO, _SMALLEST_SKETCH // 2))
    descent = Descent(kernel, max_iter)
    coarse = None
    with serial_blas:
        for size in reversed(sizes[1:]):
            began = time.perf_counter()
            # Priority sampling: heavy rows keep their weight, light ones stand for those left out.
            weights = np.maximum(distinct.weights[:size], distinct.priority[size])
            weights *= distinct.weights.mean() / weights.mean()
            level = _Level(descent, lifted[:size], weights, nu, coarse)
            level.descend(0.1 * level.noise())
            coarse = level.alpha
            if (
                forecast is not None
                and (seconds := time.perf_counter() - began) > _FORECAST_AFTER_SECONDS
            ):
                forecast(seconds * (len(lifted) / size) ** 2)
                forecast = None
        return _Level(descent, lifted, distinct.weights, nu, coarse).certify(tol)


class _Level:
    """The problem on one sample. Only `awake` rows have an `f`; a bound speaks for the rest."""

    def __init__(
        self, descent: Descent, lifted: Floats, upper: Floats, nu: float, coarse: Floats | None
    ) -> None:
        self.descent, self.kernel = descent, descent.kernel
        self.lifted, self.upper = lifted, upper
        self.total = nu * float(upper.sum())
        with np.errstate(over="ignore"):
            self.diagonal = np.abs(self.kernel.diagonal(lifted))
        if not self.diagonal.max() < 1e150:
            raise InputError(
                f"the {self.kernel.name} kernel overflows on these values; scale the columns, "
                "or lower gamma or the degree"
            )
        self.sketch = self._sketch(upper if coarse is None else coarse)
        self.alpha = upper.copy() if nu == 1 else self._start()
        self.f = np.full(len(upper), np.inf)
        self.awake = np.zeros(len(upper), dtype=bool)
        self.summed = np.zeros(len(upper))  # a bound on Σ|Δα|·k over the rough sums in each f
        if self.kernel.gaussian and np.count_nonzero(self.alpha) > _SCREEN_FROM:
            self.awake = self.alpha > 0
            self.f[self.awake] = self.summed[self.awake] = self._sum(
                self.alpha, rough=True
            ).at_own_rows()
        else:
            self._wake(~self.awake)
        self._wake(self._unproven())

    def descend(self, eps: float) -> None:
        """Reach `eps` on all rows, as far as single precision can tell."""
        while True:
            rows = slice(None) if self.awake.all() else np.flatnonzero(self.awake)
            alpha, f = self.alpha[rows], self.f[rows]
            moved = self.descent.run(self.lifted[rows], alpha, self.upper[rows], f, eps, rough=True)
            self.alpha[rows], self.f[rows] = alpha, f
            self.summed[rows] += moved
            if not self._wake(self._unproven()):
                return

    def certify(self, tol: float) -> Solution:
        """Reach `tol` in double precision, and prove it for every row."""
        eps = np.inf
        while self._eps(tol) < 0.9 * eps:  # the goal tightens as f settles
            eps = self._eps(tol)
            self.descend(0.8 * eps)  # with room to spare, the exact pass seldom has to move
        # Rounding's crumbs would make a row count as free, and so decide rho.
        crumb = 10 * _ROUNDING * self.total
        self.alpha = np.where(self.alpha > self.upper - crumb, self.upper, self.alpha)
        self.alpha[(self.alpha < crumb) & (self.alpha < self.upper)] = 0.0
        exact = np.zeros_like(self.awake)
        while (self._doubtful(1.0) & ~exact).any():
            exact |= self._doubtful(2.0)
            self._refine(np.flatnonzero(exact), self._eps(tol))
            self._wake(self._unproven())
        low, high = self._extremes()
        # Rows within `tol` of the boundary are normal, so rho lies under all that are not at the
        # bound, by enough that rounding in a later sum cannot put them outside.
        rho = min(low, (low + high) / 2)
        rho -= 1e-10 * abs(rho) + 10 * self._rounding()
        support = np.flatnonzero(self.alpha)
        return Solution(
            support,
            self.alpha[support] / self.total,
            self.f[support] / self.total,
            rho / self.total,
            max(high - low, 0.0),
            high - low <= max(min(tol, 2 * self._eps(tol)), 10 * self._rounding()),
            self.descent.steps,
            float(np.sqrt(self.diagonal.max())),
        )

    def noise(self) -> float:
        """About how much f would differ on another sample of this size."""
        level = abs(self._mean_sum()) + 1e-4 * self._magnitude()
        return min(level, float(np.sqrt(level * self._magnitude() / self.total)))

    def _sketch(self, coarse: Floats) -> _Sketch:
        alpha = np.zeros(len(self.upper))
        alpha[: len(coarse)] = coarse * (self.total / coarse.sum())
        return _Sketch(alpha, self._sum(alpha, rough=True)(self.lifted))

    def _start(self) -> Floats:
        """The lowest rows by the sketch take all of α."""
        gaussian = self.kernel.gaussian
        guess = self.sketch.sums - self.sketch.alpha * gaussian  # a row's own term flatters it
        order = np.argsort(guess)
        filled = np.cumsum(self.upper[order])
        if gaussian:
            # A row's α lifts its own f by as much, so narrow kernels spread α over many rows.
            edge = guess[order[np.searchsorted(filled[:-1], self.total)]]
            return project(edge - guess, np.ones(len(guess)), self.upper, self.total, 0.0)[0]
        alpha = np.empty(len(guess))
        alpha[order] = self.total - np.append(0.0, filled[:-1])
        return alpha.clip(0.0, self.upper)

    def _wake(self, rows: Mask) -> bool:
        if not rows.any():
            return False
        lifted = self.lifted if rows.all() else self.lifted.compress(rows, axis=0)
        self.f[rows] = self.summed[rows] = self._sum(self.alpha, rough=True)(lifted)
        self.awake |= rows
        return True

    def _unproven(self) -> Mask:
        """Sleeping rows that |f(x) − f₀(x)| ≤ ‖w − w₀‖ does not place inside the boundary."""
        if self.awake.all():
            return ~self.awake
        support, (alpha, sums) = np.flatnonzero(self.alpha), self.sketch
        error = rough_error(self.lifted) * sums
        own = self.alpha[support] @ (self.f + self._error())[support]
        distance = np.sqrt(max(own - 2 * self.alpha @ (sums - error) + alpha @ (sums + error), 0))
        unproven: Mask = ~self.awake & (sums - error - distance <= max(self._extremes()))
        return unproven

    def _doubtful(self, caution: float) -> Mask:
        """Rows that may, within the error of their f, touch the boundary."""
        low, high = sorted(self._extremes())
        error = caution * self._error()
        may_rise = (self.alpha < self.upper) & (self.f - error <= high)
        doubtful: Mask = may_rise | (self.alpha > 0) & (self.f + error >= low)
        return doubtful

    def _refine(self, rows: Indices, eps: float) -> None:
        lifted, alpha = self.lifted[rows], self.alpha[rows]
        f = self._sum(self.alpha, rough=False)(lifted)
        self.descent.run(lifted, alpha, self.upper[rows], f, eps, rough=False)
        change = np.zeros(len(self.alpha))
        change[rows] = alpha - self.alpha[rows]
        if change.any():
            self.f[self.awake] += self._sum(change, rough=True)(self.lifted[self.awake])
            self.summed += np.abs(change).sum()
        self.alpha[rows], self.f[rows], self.summed[rows] = alpha, f, 0.0

    def _sum(self, weights: Floats, rough: bool) -> KernelSum:
        rows = np.flatnonzero(weights)
        return KernelSum(self.kernel, self.lifted[rows], weights[rows], rough)

    def _extremes(self) -> tuple[float, float]:
        low, high = extremes(self.alpha, self.upper, self.f)
        return (high if low == np.inf else low), high

    def _error(self) -> Floats:
        if self.kernel.gaussian:
            return rough_error(self.lifted) * self.summed
        return np.full(len(self.f), 10 * self._rounding())

    def _eps(self, tol: float) -> float:
        # Where f itself is small (nu·n tiny, or a narrow kernel) `tol` has to be relative.
        level = max(
            abs(self._mean_sum()), 0.0 if self.kernel.gaussian else 1e-4 * self._magnitude()
        )
        return max(tol * min(1.0, level), self._rounding())

    def _mean_sum(self) -> float:
        support = np.flatnonzero(self.alpha)
        return float(self.alpha[support] @ self.f[support]) / self.total

    def _magnitude(self) -> float:
        """The size of the terms that add up to a typical f."""
        if self.kernel.name == "sigmoid":
            return self.total
        return float(self.alpha @ np.sqrt(self.diagonal)) ** 2 / self.total

    def _rounding(self) -> float:
        return _ROUNDING * (self._mean_sum() if self.kernel.gaussian else self._magnitude())
