"""The dual problem on one set of rows, and the proof that its solution meets `tol`.

1. Start with α on the rows that the sketch scores lowest.
2. Descend. Gaussian sums are in single precision, and cover only the *active* rows: those that
   the sketch cannot prove to be inside the boundary.
3. Redo in double precision every row that the error bounds leave in doubt.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.svm.blocks import BlockSolver
from ocsvm_cli.svm.box import fill, project
from ocsvm_cli.svm.descent import Goal, descend
from ocsvm_cli.svm.products import KernelSum
from ocsvm_cli.svm.selection import Rows, Violations
from ocsvm_cli.svm.tolerances import Tolerances

# With fewer support vectors, a sketch is too noisy to prove any row to be inside.
_SCREEN_FROM = 1500
# A row's α raises its own f by as much, so the start gives a row α in proportion to how far its f
# falls short. Its neighbours' α fall as its own rises, which calls for about this many times more.
_START_SLOPE = 2.0
# A goal that has tightened to less than this share is worth another descent.
_TIGHTER = 0.9


class Solution(NamedTuple):
    """A solution on the paper's scale, where Σα = 1."""

    support: Indices  # among the distinct rows
    alpha: Floats
    sums: Floats  # f at the support vectors
    rho: float
    violation: float  # the gap, on the scale of `tol`
    converged: bool
    steps: int
    radius: float  # the largest ‖Φ(x)‖
    at_origin: bool  # whether w is about 0, so that there is no boundary to speak of


class Problem:
    """`sketch` is an α for the first rows. Rows that are not active have an infinite `f`."""

    def __init__(
        self, solver: BlockSolver, lifted: Floats, upper: Floats, *, nu: float, sketch: Floats
    ) -> None:
        self.solver, self.kernel = solver, solver.kernel
        self.lifted, self.upper = lifted, upper
        self.total = nu * float(upper.sum())
        self.alpha, self.f = np.zeros(len(upper)), np.full(len(upper), np.inf)
        self.rows = Rows(lifted, upper, self.alpha, self.f)
        self.tolerances = Tolerances(self.kernel, self.rows, self.total)
        self.sketch_alpha = np.zeros(len(upper))
        self.sketch_alpha[: len(sketch)] = sketch * (self.total / sketch.sum())
        self.sketch_f = self._sum(self.sketch_alpha, single=True)(lifted)
        self.alpha[:] = upper if nu == 1 else self._start()
        self.active = np.zeros(len(upper), dtype=bool)
        # The size of all that has been added into each f, to which its error is proportional.
        self.summed = np.zeros(len(upper))
        if self.kernel.gaussian and np.count_nonzero(support := self.alpha > 0) > _SCREEN_FROM:
            self.active = support
            self.f[support] = self._sum(self.alpha, single=True).at_own_rows()
            self.summed[support] = self.f[support]
        self._activate(self._unproven() if self.active.any() else ~self.active)

    def descend(self, goal: Goal) -> None:
        """Reach the goal on all rows, as far as sums in single precision can tell."""
        while not self.active.all():
            active = self.active.nonzero()[0]
            rows = self.rows.take(active)
            self.summed[active] += descend(self.solver, rows, goal, single=True)
            self.alpha[active], self.f[active] = rows.alpha, rows.f
            if not self._activate(self._unproven()):
                return
        self.summed += descend(self.solver, self.rows, goal, single=True)

    def solve(self, tol: float) -> Solution:
        """Reach `tol` in double precision, and prove it for every row."""
        tolerances, eps = self.tolerances, math.inf
        while (goal := tolerances.first_goal(tol)).eps < _TIGHTER * eps:
            self.descend(goal)
            if self.kernel.gaussian:  # its goal follows f by itself
                break
            eps = goal.eps
        self._snap_to_bounds()
        exact = np.zeros(len(self.f), dtype=bool)
        while True:
            violations, errors = Violations(self.rows), tolerances.errors(self.summed)
            clearance, eps = violations.clearance(), tolerances.eps(tol)
            if not ((clearance <= errors) & ~exact).any():
                break
            exact |= clearance <= 2 * errors  # with room to spare, since the boundary will move
            self._refine(exact, Goal(eps, polish=goal.polish))
            self._activate(self._unproven())
        # Rows within `tol` of the boundary are normal, so rho lies under all that are not at the
        # upper bound. If no row is free, it lies midway between the two sides.
        rho = tolerances.safely_under(violations.low + min(violations.gap, 0.0) / 2)
        support = (self.alpha > 0).nonzero()[0]
        return Solution(
            support=support,
            alpha=self.alpha[support] / self.total,
            sums=self.f[support] / self.total,
            rho=rho / self.total,
            violation=max(violations.gap, 0.0),
            converged=violations.gap <= max(min(tol, 2 * eps), tolerances.rounding()),
            steps=self.solver.steps,
            radius=float(tolerances.norms.max()),
            at_origin=tolerances.at_origin(),
        )

    def _start(self) -> Floats:
        if not self.kernel.gaussian:
            return fill(self.upper, self.total, self.sketch_f)
        guess = np.maximum(self.sketch_f - self.sketch_alpha, 0.0)  # without a row's own term
        rho = guess[fill(self.upper, self.total, guess) > 0].max()
        return project(_START_SLOPE * (rho - guess), self.upper, self.total)

    def _activate(self, rows: Mask) -> bool:
        if not rows.any():
            return False
        lifted = self.lifted if rows.all() else self.lifted.compress(rows, axis=0)
        self.f[rows] = sums = self._sum(self.alpha, single=True)(lifted)
        self.summed[rows] = sums if self.kernel.gaussian else self.total
        self.active |= rows
        return True

    def _unproven(self) -> Mask:
        """Inactive rows that |f(x) − f₀(x)| ≤ ‖w − w₀‖ does not place inside; f₀ is the sketch."""
        if self.active.all():
            return ~self.active
        support, error = (self.alpha > 0).nonzero()[0], self.tolerances.errors(self.sketch_f)
        least, most = self.sketch_f - error, self.sketch_f + error
        norm = self.alpha[support] @ (self.f + self.tolerances.errors(self.summed))[support]
        distance = math.sqrt(max(norm - 2 * self.alpha @ least + self.sketch_alpha @ most, 0))
        violations = Violations(self.rows)
        unproven: Mask = ~self.active & (least - distance <= max(violations.low, violations.high))
        return unproven

    def _snap_to_bounds(self) -> None:
        """An α that is off its bound only by rounding would count as free, and so decide rho."""
        slight, room = self.tolerances.slight_alpha, self.upper - self.alpha
        inside = np.minimum(self.alpha, room)
        rows = ((inside > 0) & (inside < slight)).nonzero()[0]
        self._set(rows, np.where(room[rows] < slight, self.upper[rows], 0.0))

    def _refine(self, doubtful: Mask, goal: Goal) -> None:
        """Sum these rows in double precision, and descend on them."""
        chosen = doubtful.nonzero()[0]
        rows = self.rows.take(chosen)
        rows.f[:] = self._sum(self.alpha, single=False)(rows.lifted)
        descend(self.solver, rows, goal, single=False)
        self._set(chosen, rows.alpha)
        self.f[chosen], self.summed[chosen] = rows.f, 0.0

    def _set(self, chosen: Indices, alpha: Floats) -> None:
        """Give these rows a new α, and bring every f up to date."""
        if (moved := alpha - self.alpha[chosen]).any():
            change = np.zeros(len(self.alpha))
            change[chosen], self.alpha[chosen] = moved, alpha
            self.f[self.active] += self._sum(change, single=True)(self.lifted[self.active])
            self.summed += np.abs(moved).sum()

    def _sum(self, weights: Floats, *, single: bool) -> KernelSum:
        rows = (weights != 0).nonzero()[0]
        return KernelSum(self.kernel, self.lifted.take(rows, axis=0), weights[rows], single=single)
