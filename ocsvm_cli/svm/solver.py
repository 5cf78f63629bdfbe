"""The one-class SVM's dual problem, solved exactly.

    minimise ½ αᵀKα   subject to   0 ≤ αᵢ ≤ weightᵢ,   Σα = nu·Σweight

This is the paper's problem times nu·n, as in LIBSVM, so that `tol` means the same: with f = Kα,
the largest f whose α can fall exceeds the smallest f whose α can rise by at most `tol`.

1. Sketch: solve a sample of the rows loosely (by the same steps) and score all rows with it. The
   smallest sample is not solved, but taken as a Parzen window.
2. Start with α on the lowest-scoring rows.
3. Descend. Gaussian sums are in single precision, and leave out rows that the sketch proves to be
   far inside.
4. Certify: redo in double precision every row that the error bounds leave in doubt.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.svm.blocks import Blocks
from ocsvm_cli.svm.descent import descend
from ocsvm_cli.svm.duplicates import Distinct
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.products import KernelSum, single_error, work_per_value
from ocsvm_cli.svm.selection import Rows, Violations
from ocsvm_cli.svm.start import Sketch, first_alpha
from ocsvm_cli.threads import serial_blas

_SKETCH_RATIO = 8
# Up to this much work (rows × rows at the bound × columns) and this many rows, solving a sample
# first saves less than it costs, and a Parzen window on a few rows is the sketch.
_DIRECT_WORK, _DIRECT_ROWS, _PARZEN_ROWS = 2e7, 4000, 48
# With fewer support vectors a sketch is too noisy to prove anything.
_SCREEN_FROM = 1500
_ROUNDING = 1e-13
# The rough descent aims at this share of the goal, so that the exact pass seldom has to move.
_SPARE = 0.8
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
    direct = min(math.sqrt(_DIRECT_WORK / (nu * work_per_value(lifted))), _DIRECT_ROWS)
    while sizes[-1] > max(direct, _SKETCH_RATIO * _PARZEN_ROWS):
        sizes.append(sizes[-1] // _SKETCH_RATIO)
    blocks = Blocks(kernel, max_iter)
    coarse = None
    with serial_blas:
        for size in reversed(sizes[1:]):
            began = time.perf_counter()
            # Priority sampling: heavy rows keep their weight, light ones stand for those left out.
            weights = np.maximum(distinct.weights[:size], distinct.priority[size])
            weights *= distinct.weights.mean() / weights.mean()
            level = _Level(blocks, lifted[:size], weights, nu, coarse)
            level.descend(0.1 * level.noise())
            coarse = level.alpha
            if (
                forecast is not None
                and (seconds := time.perf_counter() - began) > _FORECAST_AFTER_SECONDS
            ):
                forecast(seconds * (len(lifted) / size) ** 2)
                forecast = None
        return _Level(blocks, lifted, distinct.weights, nu, coarse).certify(tol)


class _Level:
    """The problem on one sample. Only `awake` rows have an `f`; a bound speaks for the rest."""

    def __init__(
        self, blocks: Blocks, lifted: Floats, upper: Floats, nu: float, coarse: Floats | None
    ) -> None:
        self.blocks, self.kernel = blocks, blocks.kernel
        self.lifted, self.upper = lifted, upper
        self.total = nu * float(upper.sum())
        with np.errstate(over="ignore"):
            self.diagonal = np.abs(self.kernel.diagonal(lifted))
        if not self.diagonal.max() < 1e150:
            raise InputError(
                f"the {self.kernel.name} kernel overflows on these values; scale the columns, "
                "or lower gamma or the degree"
            )
        self.sketch = self._sketch(upper[:_PARZEN_ROWS] if coarse is None else coarse)
        self.alpha, ease = first_alpha(blocks, lifted, upper, nu, self.sketch)
        self.f = np.full(len(upper), np.inf)
        self.rows = Rows(lifted, upper, ease, self.alpha, self.f)
        self.awake = np.zeros(len(upper), dtype=bool)
        # The error in each f is at most its `roughness` times what has been `summed` into it.
        self.summed = np.zeros(len(upper))
        self.roughness = self._roughness()
        if self.kernel.gaussian and np.count_nonzero(support := self.alpha > 0) > _SCREEN_FROM:
            self.awake = support
            self.f[support] = self.summed[support] = self._sum(self.alpha, True).at_own_rows()
            self._wake(self._unproven())
        else:
            self._wake(~self.awake)

    def descend(self, eps: float, share: float = np.inf) -> None:
        """`descend` on all rows, as far as rough sums can tell."""
        while not self.awake.all():
            awake = self.awake.nonzero()[0]
            rows = self.rows.take(awake)
            self.summed[awake] += descend(self.blocks, rows, eps, True, share)
            self.alpha[awake], self.f[awake] = rows.alpha, rows.f
            if not self._wake(self._unproven()):
                return
        self.summed += descend(self.blocks, self.rows, eps, True, share)

    def certify(self, tol: float) -> Solution:
        """Reach `tol` in double precision, and prove it for every row."""
        if self.kernel.gaussian:
            # At the same gap, quick steps leave a higher objective than LIBSVM's pair updates.
            # The excess goes as (gap / f)², so where f is small the last block is solved further.
            self.blocks.polish = tol * max(0.1, self._mean_sum() / 25)
            self.descend(_SPARE * self._eps(tol), _SPARE * max(tol, _ROUNDING))
        else:
            eps = np.inf
            while (goal := self._eps(tol)) < 0.9 * eps:  # the goal tightens as f settles
                self.descend(_SPARE * (eps := goal))
        # Rounding's crumbs would make a row count as free, and so decide rho.
        crumb, room = 10 * _ROUNDING * self.total, self.upper - self.alpha
        inside = np.minimum(self.alpha, room)
        crumbs = ((inside > 0) & (inside < crumb)).nonzero()[0]
        self._set(crumbs, np.where(room[crumbs] < crumb, self.upper[crumbs], 0.0))
        exact = np.zeros(len(self.f), dtype=bool)
        while True:
            violations, error, eps = Violations(self.rows), self._error(), self._eps(tol)
            clearance = violations.clearance()
            if not ((clearance <= error) & ~exact).any():
                break
            exact |= clearance <= 2 * error
            self._refine(exact, eps)
            self._wake(self._unproven())
        # Rows within `tol` of the boundary are normal, so rho lies under all that are not at the
        # bound, by enough that rounding in a later sum cannot put them outside.
        rho, rounding = violations.low + min(violations.gap, 0.0) / 2, 10 * self._rounding()
        rho -= 1e-10 * abs(rho) + rounding
        support = (self.alpha > 0).nonzero()[0]
        return Solution(
            support,
            self.alpha[support] / self.total,
            self.f[support] / self.total,
            rho / self.total,
            max(violations.gap, 0.0),
            violations.gap <= max(min(tol, 2 * eps), rounding),
            self.blocks.steps,
            float(np.sqrt(self.diagonal.max())),
        )

    def noise(self) -> float:
        """About how much f would differ on another sample of this size."""
        level = abs(self._mean_sum()) + 1e-4 * self._magnitude()
        return min(level, float(np.sqrt(level * self._magnitude() / self.total)))

    def _sketch(self, coarse: Floats) -> Sketch:
        alpha = np.zeros(len(self.upper))
        alpha[: len(coarse)] = coarse * (self.total / coarse.sum())
        return Sketch(alpha, self._sum(alpha, single=True)(self.lifted))

    def _wake(self, rows: Mask) -> bool:
        if not rows.any():
            return False
        lifted = self.lifted if rows.all() else self.lifted.compress(rows, axis=0)
        self.f[rows] = sums = self._sum(self.alpha, single=True)(lifted)
        self.summed[rows] = sums if self.kernel.gaussian else self.total
        self.awake |= rows
        return True

    def _unproven(self) -> Mask:
        """Sleeping rows that |f(x) − f₀(x)| ≤ ‖w − w₀‖ does not place inside the boundary."""
        if self.awake.all():
            return ~self.awake
        support, (alpha, sums) = (self.alpha > 0).nonzero()[0], self.sketch
        error, violations = self.roughness * sums, Violations(self.rows)
        own = self.alpha[support] @ (self.f + self._error())[support]
        distance = np.sqrt(max(own - 2 * self.alpha @ (sums - error) + alpha @ (sums + error), 0))
        boundary = max(violations.low, violations.high)
        unproven: Mask = ~self.awake & (sums - error - distance <= boundary)
        return unproven

    def _refine(self, doubtful: Mask, eps: float) -> None:
        sums, support = self._sum(self.alpha, single=False), self.alpha > 0
        # By symmetry, all the support vectors' sums cost as much as half of them do one by one.
        count = np.count_nonzero(support)
        if self.kernel.gaussian and np.count_nonzero(doubtful & support) > 0.6 * count + 400:
            chosen = (doubtful | support).nonzero()[0]
            rows, own = self.rows.take(chosen), support[chosen]
            rows.f[own], rows.f[~own] = sums.at_own_rows(), sums(rows.lifted[~own])
        else:
            chosen = doubtful.nonzero()[0]
            rows = self.rows.take(chosen)
            rows.f[:] = sums(rows.lifted)
        descend(self.blocks, rows, eps, single=False)
        self._set(chosen, rows.alpha)
        self.f[chosen], self.summed[chosen] = rows.f, 0.0

    def _set(self, chosen: Indices, alpha: Floats) -> None:
        """Give these rows a new α, and bring every f up to date."""
        if (moved := alpha - self.alpha[chosen]).any():
            change = np.zeros(len(self.alpha))
            change[chosen], self.alpha[chosen] = moved, alpha
            self.f[self.awake] += self._sum(change, single=True)(self.lifted[self.awake])
            self.summed += np.abs(moved).sum()

    def _sum(self, weights: Floats, single: bool) -> KernelSum:
        rows = (weights != 0).nonzero()[0]
        return KernelSum(self.kernel, self.lifted.take(rows, axis=0), weights[rows], single)

    def _roughness(self) -> Floats:
        if self.kernel.gaussian:
            return single_error(self.lifted)
        if self.kernel.name == "sigmoid":
            return np.full(len(self.upper), 1e-15)
        # A far row that held α for a while leaves the rounding of its huge terms behind.
        roughness: Floats = 1e-15 * np.sqrt(self.diagonal * self.diagonal.max())
        return roughness

    def _error(self) -> Floats:
        floor = 0.0 if self.kernel.gaussian else 10 * self._rounding()
        return self.roughness * self.summed + floor

    def _eps(self, tol: float) -> float:
        # Where f itself is small (nu·n tiny, or a narrow kernel) `tol` has to be relative.
        least = 0.0 if self.kernel.gaussian else 1e-4 * self._magnitude()
        return max(tol * min(1.0, max(abs(self._mean_sum()), least)), self._rounding())

    def _mean_sum(self) -> float:
        support = (self.alpha > 0).nonzero()[0]
        return float(self.alpha[support].dot(self.f[support])) / self.total

    def _magnitude(self) -> float:
        """The size of the terms that add up to a typical f."""
        if self.kernel.name == "sigmoid":
            return self.total
        return float(self.alpha @ np.sqrt(self.diagonal)) ** 2 / self.total

    def _rounding(self) -> float:
        return _ROUNDING * (self._mean_sum() if self.kernel.gaussian else self._magnitude())
