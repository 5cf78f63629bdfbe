"""The one-class SVM's dual problem, solved exactly.

    minimise ½ αᵀKα   subject to   0 ≤ αᵢ ≤ weightᵢ,   Σα = nu·Σweight

This is the paper's problem times nu·n, as in LIBSVM, so that `tol` means the same: with f = Kα,
the gradient, the largest f whose α can fall exceeds the smallest f whose α can rise by at most
`tol`. That excess is the *gap*.

Ever larger samples of the rows are solved loosely, and each solution is the *sketch* from which
the next starts. The last is the whole problem, which is solved to `tol`.
"""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.blocks import BlockSolver
from ocsvm_cli.svm.descent import Goal
from ocsvm_cli.svm.duplicates import Distinct
from ocsvm_cli.svm.problem import Problem, Solution
from ocsvm_cli.threads import serial_blas

# Each sample has this many times the rows of the one before.
_GROWTH = 8
# The first sketch is not solved: it is a Parzen window on this many rows.
_PARZEN_ROWS = 48
# A sample is solved to this share of its sampling noise, since more would tell nothing.
_SHARE_OF_NOISE = 0.1
# A sample that is solved sooner is mostly overhead, and says little about the whole.
_FORECAST_AFTER_SECONDS = 0.25

Forecast = Callable[[float], None]


def solve(
    solver: BlockSolver,
    lifted: Floats,
    distinct: Distinct,
    *,
    nu: float,
    tol: float,
    forecast: Forecast | None = None,
) -> Solution:
    """Solve for the distinct rows `lifted`; `forecast` hears how many seconds that should take."""
    sizes = [len(lifted)]
    while sizes[-1] > _GROWTH * _PARZEN_ROWS:
        sizes.append(sizes[-1] // _GROWTH)
    sketch = distinct.weights[:_PARZEN_ROWS]
    with serial_blas:
        for size in reversed(sizes[1:]):
            began = time.perf_counter()
            # Priority sampling: heavy rows keep their weight, light ones stand for those left out.
            weights = np.maximum(distinct.weights[:size], distinct.priority[size])
            weights *= distinct.weights.mean() / weights.mean()
            sample = Problem(solver, lifted[:size], weights, nu=nu, sketch=sketch)
            sample.descend(Goal(_SHARE_OF_NOISE * sample.tolerances.noise()))
            sketch = sample.alpha
            seconds = time.perf_counter() - began
            if forecast is not None and seconds > _FORECAST_AFTER_SECONDS:
                forecast(seconds * (len(lifted) / size) ** 2)
                forecast = None
        return Problem(solver, lifted, distinct.weights, nu=nu, sketch=sketch).solve(tol)
