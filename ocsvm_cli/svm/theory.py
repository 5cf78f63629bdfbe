"""The paper's quantities for a trained machine, and its generalisation bound."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.errors import InputError
from ocsvm_cli.svm.duplicates import ALPHA_ROUNDING
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.parameters import is_positive

if TYPE_CHECKING:
    from ocsvm_cli.svm.training import Trained


class Geometry(NamedTuple):
    """Counts are of training rows, copies included."""

    rows: int
    support_vectors: int
    outliers: int
    w_norm: float
    margin: float | None  # rho / ‖w‖; None where w has no length
    total_slack: float  # Σ max(0, rho − f)
    radius: float  # the largest ‖Φ(x)‖ of a training row


def geometry(trained: Trained, nu: float, counts: Floats) -> Geometry:
    """`counts` is how many training rows each row given to the solver stands for."""
    solution, weights = trained.solution, trained.distinct.weights
    copies = np.bincount(trained.distinct.group, counts)[solution.support]
    filled = solution.alpha * nu * weights.sum() / weights[solution.support]
    needed, rows = np.ceil(filled * copies - ALPHA_ROUNDING).clip(1, copies), float(counts.sum())
    slack = np.maximum(solution.rho - solution.sums, 0.0)
    w_norm = math.sqrt(max(float(solution.alpha @ solution.sums), 0.0))
    return Geometry(
        rows=round(rows),
        support_vectors=round(needed.sum()),
        outliers=round(copies[slack > 0].sum()),
        w_norm=w_norm,
        margin=solution.rho / w_norm if w_norm else None,
        total_slack=float(copies @ slack),
        radius=solution.radius,
    )


def generalisation_bound(shape: Geometry, kernel: Kernel, margin: float, delta: float) -> float:
    """With probability 1 − delta, at most this share of new rows has f < rho − 2·margin.

    f lies within ±radius·‖w‖, and above 0 for the Gaussian kernel. The paper gives only the order
    of the covering number; the explicit form is the one attributed to Zhang (2002).
    docs/method.md gives both formulas. The caps of 1e100 and 1e300 only keep them finite.
    """
    if not is_positive(margin):
        raise InputError(f"margin must be a positive number, not {margin!r}")
    if not 0 < delta < 1:
        raise InputError(f"delta must be between 0 and 1, not {delta!r}")
    if kernel.name == "sigmoid":
        raise InputError("the bound needs a feature space, which the sigmoid kernel does not have")
    n, slack, top = shape.rows, shape.total_slack, shape.radius * shape.w_norm
    ratio = min(top / (margin / 2), 1e100)
    k = 36 * ratio**2 * math.log2(2 * math.ceil(4 * ratio + 2) * 2 * n + 1)
    if slack > 0 and ratio > 0:
        spans = ratio / 2 if kernel.gaussian else ratio  # (b − a) / margin
        # Each logarithm stands for a count of bits; below 1 the formula has left its range.
        k += (
            (64 * spans * slack / margin)
            * max(1.0, math.log2(math.e * n * margin / (8 * slack)))
            * max(1.0, math.log2(max(32 * n * spans**2, 1.0)))
        )
    return 2 / n * (math.ceil(min(k, 1e300)) + math.log2(1 / delta))
