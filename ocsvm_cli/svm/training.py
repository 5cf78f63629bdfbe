"""From rows and parameters to a trained machine."""

from __future__ import annotations

import math
import warnings
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.errors import ConvergenceWarning, InputError, OcsvmWarning
from ocsvm_cli.svm.blocks import BlockSolver
from ocsvm_cli.svm.duplicates import Distinct, merge_duplicates
from ocsvm_cli.svm.kernels import CENTRE_ROWS, Kernel, centre_of
from ocsvm_cli.svm.machine import Machine
from ocsvm_cli.svm.parameters import Parameters
from ocsvm_cli.svm.problem import Solution
from ocsvm_cli.svm.solver import Forecast, solve
from ocsvm_cli.threads import THREADED_VALUES, slices, spread

# Every nu under one row's share is the same problem, the hard margin. A nu that is also under this
# is raised, so that α stays well clear of underflow.
_TINY_NU = 1e-9
# A smaller variance counts as none, since gamma would overflow.
_LEAST_VARIANCE = 1e-300


class Trained(NamedTuple):
    machine: Machine
    solution: Solution
    distinct: Distinct


class TrainingSet:
    """Rows with duplicates merged, ready to be trained on under any number of settings."""

    def __init__(self, rows: Floats, weights: Floats | None = None) -> None:
        self.distinct = merge_duplicates(rows, np.ones(len(rows)) if weights is None else weights)
        self._rows = rows
        self._lifted: dict[Kernel, Floats] = {}

    def train(self, parameters: Parameters, forecast: Forecast | None = None) -> Trained:
        name, nu, gamma, degree, coef0, tol, max_iter = parameters
        rows, first = self._rows, self.distinct.first
        if isinstance(gamma, str):
            gamma = 1 / (rows.shape[1] if gamma == "auto" else self._variance or 1.0)
        kernel = Kernel(name, float(gamma), int(degree), float(coef0))
        if kernel not in self._lifted:
            self._lifted = {kernel: self._lift(kernel)}
        lifted = self._lifted[kernel]
        weights = self.distinct.weights
        nu = max(float(nu), min(float(weights.min() / weights.sum()), _TINY_NU))
        solution = solve(
            BlockSolver(kernel, int(max_iter)),
            lifted,
            self.distinct,
            nu=nu,
            tol=tol,
            forecast=forecast,
        )
        if not solution.converged:
            capped = 0 < max_iter <= solution.steps
            warnings.warn(
                f"the solver stopped {solution.violation:.2g} from optimal, short of tol {tol:g}; "
                + (
                    "raise max_iter, or set it to 0" if capped else "scale the columns or raise tol"
                ),
                ConvergenceWarning,
                stacklevel=3,
            )
        if solution.at_origin:
            warnings.warn(
                f"rho is about 0: the rows surround the origin, so the {name} kernel cannot "
                "separate them from it; use the rbf kernel, or move the data off the origin",
                OcsvmWarning,
                stacklevel=3,
            )
        machine = Machine(kernel, rows[first[solution.support]], solution.alpha, solution.rho)
        return Trained(machine, solution, self.distinct)

    @cached_property
    def _variance(self) -> float:
        return total_variance(self._rows[self.distinct.first], self.distinct.weights)

    def _lift(self, kernel: Kernel) -> Floats:
        """The distinct rows in their order, a piece at a time to spare a copy of them all."""
        rows, first = self._rows, self.distinct.first
        centre, lifted = (
            centre_of(rows[first[:CENTRE_ROWS]]),
            np.empty((len(first), rows.shape[1] + 2)),
        )

        def fill(part: slice) -> None:
            kernel.lift(rows.take(first[part], axis=0), centre, out=lifted[part])

        spread(fill, slices(*lifted.shape), lifted.size > THREADED_VALUES)
        return lifted


def total_variance(rows: Floats, weights: Floats) -> float:
    """The sum of the columns' variances."""
    shares = weights / weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        apart = rows - rows[0]
        apart -= np.einsum("i,ij->j", shares, apart)
        variance = float(np.einsum("i,i->", shares, np.einsum("ij,ij->i", apart, apart)))
    if not math.isfinite(variance):
        raise InputError("the values are too large for their variance to be found; scale them")
    return variance if variance > _LEAST_VARIANCE else 0.0
