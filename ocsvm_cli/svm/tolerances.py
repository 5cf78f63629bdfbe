"""How far to solve a problem, and how far its sums can be trusted. Both follow the size of f."""

from __future__ import annotations

import math

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.errors import InputError
from ocsvm_cli.svm.descent import Goal
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.products import single_error
from ocsvm_cli.svm.selection import Rows

# The relative rounding error of one kernel value in double precision.
_VALUE_ERROR = 1e-15
# The least gap that is aimed at, and the rounding that many updates can leave, both as shares of
# the terms of a sum.
_LEAST_GAP, _ROUNDING = 1e-13, 1e-12
# rho is lowered by this share, so that rounding in a later sum cannot put a row outside.
_RHO_MARGIN = 1e-10
# Products of kernel values above this would overflow.
_LARGEST_VALUE = 1e150
# Single precision aims at this share of the goal, so that double precision seldom has to move α.
_SINGLE_AIM = 0.8
# At the same gap, gradient steps leave a higher objective than LIBSVM's pair updates, by a share
# that goes as (gap / f)². So where f is under the first figure, the last block is solved further
# in proportion, down to the second figure times `tol`.
_POLISH_UNDER, _FINEST_POLISH = 25.0, 0.1
# An f under this share of its terms has all but cancelled, and is no scale for a tolerance.
_CANCELLED = 1e-4
# If w is about 0, `tol` is relative to this share of the terms. Every step then gains little, and
# the boundary means nothing however far it is solved.
_AT_ORIGIN_SCALE = 1e-2


class Tolerances:
    """For `rows`, whose α and f change in place, and whose α add up to `total`."""

    def __init__(self, kernel: Kernel, rows: Rows, total: float) -> None:
        self._kernel, self._rows, self._total = kernel, rows, total
        with np.errstate(over="ignore"):
            diagonal = np.abs(kernel.diagonal(rows.lifted))
        if not diagonal.max() < _LARGEST_VALUE:
            raise InputError(
                f"the {kernel.name} kernel overflows on these values; scale the columns, "
                "or lower gamma or the degree"
            )
        self.norms = np.sqrt(diagonal)  # ‖Φ(x)‖
        self.slight_alpha = _ROUNDING * total
        if kernel.gaussian:
            self._relative_errors = single_error(rows.lifted)
        elif kernel.name == "sigmoid":
            self._relative_errors = np.full(len(diagonal), _VALUE_ERROR)
        else:  # a far row that held α for a while leaves the rounding of its huge terms behind
            self._relative_errors = _VALUE_ERROR * self.norms * self.norms.max()

    def eps(self, tol: float) -> float:
        """The gap to reach. Where f is small (nu·n tiny, a narrow kernel) `tol` is relative."""
        terms = self._terms()
        least = (_AT_ORIGIN_SCALE if self.at_origin() else _CANCELLED) * terms
        return max(tol * min(1.0, max(abs(self._mean_f()), least)), _LEAST_GAP * terms)

    def first_goal(self, tol: float) -> Goal:
        """The goal of the descent that comes before any row is checked in double precision."""
        eps = _SINGLE_AIM * self.eps(tol)
        if not self._kernel.gaussian:
            return Goal(eps)
        polish = tol * max(_FINEST_POLISH, self._mean_f() / _POLISH_UNDER)
        return Goal(eps, share=_SINGLE_AIM * max(tol, _LEAST_GAP), polish=polish)

    def noise(self) -> float:
        """About how much f would differ on another sample of this size."""
        norm = self._total if self._kernel.gaussian else self._terms()
        size = abs(self._mean_f()) + _CANCELLED * norm
        return min(size, math.sqrt(size * norm / self._total))

    def errors(self, summed: Floats) -> Floats:
        """A bound on the error of each f, given the size of all that was added into it."""
        errors: Floats = self._relative_errors * summed
        return errors if self._kernel.gaussian else errors + self.rounding()

    def rounding(self) -> float:
        """The error that double precision leaves in a typical f."""
        return _ROUNDING * self._terms()

    def safely_under(self, f: float) -> float:
        return f - _RHO_MARGIN * abs(f) - self.rounding()

    def at_origin(self) -> bool:
        """Whether w is about 0. Only the linear and polynomial kernels can come to that."""
        possible = self._kernel.name in ("linear", "poly")
        return possible and abs(self._mean_f()) <= _CANCELLED * self._terms()

    def _mean_f(self) -> float:
        """The mean of f over the support vectors, by their α."""
        _, _, alpha, f = self._rows
        support = (alpha > 0).nonzero()[0]
        return float(alpha[support].dot(f[support])) / self._total

    def _terms(self) -> float:
        """What a typical f would be if none of its terms cancelled."""
        if self._kernel.gaussian:
            return self._mean_f()
        if self._kernel.name == "sigmoid":
            return self._total
        return float(self._rows.alpha @ self.norms) ** 2 / self._total
