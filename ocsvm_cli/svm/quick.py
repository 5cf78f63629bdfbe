"""Gaussian kernel sums to five digits, several times as fast as exact ones.

A row near the centre is summed in single precision. Further out that loses too many digits, but
there few terms matter, and `NearCells` sums only those.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.kernels import FAR, NATS, ROUNDOFF, Kernel
from ocsvm_cli.svm.near_cells import SUMMING_ERROR, NearCells
from ocsvm_cli.svm.products import KernelSum

# The relative error allowed in f, which is the absolute error in a level.
QUICK_ERROR = 1e-5
# Only an exact level tells on which side of a cut a row lies, if its quick level is this close.
# That covers even the worst case, in which all rounding errors have the same sign.
DOUBT = 100 * QUICK_ERROR
# The same for a level from `NearCells`, whose exponents are in double precision.
_NEAR_CELLS_DOUBT = 3 * QUICK_ERROR
# Rounding errors in a product of m terms add up like a random walk. They are allowed this many
# roundoffs of its parts times √m, and this many more for rounding the factors.
_WALK_ROUNDOFFS, _FACTOR_ROUNDOFFS = 1.5, 4
# The errors of many terms average out, but like vectors round alike. So a sum is taken to keep at
# least this share of one term's error.
_LEAST_AVERAGED = 0.75
# `NearCells` is slower than exact sums on fewer rows, or on more columns, than these.
_FEWEST_ROWS, _MOST_COLUMNS = 48, 128
# The number of support vectors that are scored to learn what level to expect.
_PROBES = 16


def dither(kernel: Kernel, columns: int) -> Floats:
    """A shift of the centre, by a tenth of the kernel's width, that differs in every column.

    Equal columns would otherwise round the same way, and their errors would not cancel.
    """
    shift: Floats = 0.1 * np.sin(1.0 + np.arange(columns)) / math.sqrt(kernel.gamma * columns)
    return shift


class QuickSums:
    """Estimates of log f, for lifted support vectors with positive weights."""

    def __init__(self, kernel: Kernel, lifted: Floats, alpha: Floats) -> None:
        self._lifted, self._alpha = lifted, alpha
        # With the far vectors together, the other blocks need no guard against underflow.
        order = lifted[:, -2].argsort(kind="stable")
        self._single = KernelSum(kernel, lifted[order], alpha[order], single=True)
        self._usual_level = math.log(self._single(lifted[:: 1 + len(alpha) // _PROBES]).mean())

    def __call__(self, lifted: Floats, cut: float) -> tuple[Floats, Floats]:
        """Each lifted row's level, and the relative error of its f.

        The error is large or NaN if the level failed, or may be on the wrong side of `cut`.
        """
        levels, errors = np.zeros(len(lifted)), np.full(len(lifted), np.inf)
        extents = -NATS * lifted[:, -2]  # gamma·‖x − centre‖²
        with np.errstate(all="ignore"):  # overflow and underflow show in the errors
            near = np.flatnonzero(self._single_error(extents, self._usual_level) <= QUICK_ERROR)
            levels[near] = np.log(self._single(lifted.take(near, axis=0)))
            errors[near] = self._single_error(extents[near], levels[near])
            rest = np.flatnonzero(~(errors <= QUICK_ERROR) & (extents < FAR))
            errors[np.abs(levels - cut) <= DOUBT] = np.inf
            if len(rest) >= _FEWEST_ROWS and lifted.shape[1] <= _MOST_COLUMNS:
                levels[rest], errors[rest] = self._near_cells(lifted.take(rest, axis=0))
                errors[np.abs(levels - cut) <= _NEAR_CELLS_DOUBT] = np.inf
        return levels, errors

    @cached_property
    def _near_cells(self) -> NearCells:
        return NearCells(self._lifted, self._alpha, negligible=0.7 * QUICK_ERROR)

    def _single_error(self, extents: Floats, levels: Floats | float) -> Floats:
        """An exponent's parts are about as large as the row's extent plus the exponent itself.

        Averaged over the terms by their shares of f, that exponent is at most log(Σα / f). No
        share is over max α / f, and the root of that is what averaging leaves of an error.
        """
        parts = extents + np.abs(math.log(self._alpha.sum()) - levels)
        roundoffs = _WALK_ROUNDOFFS * math.sqrt(self._lifted.shape[1]) + _FACTOR_ROUNDOFFS
        averaged = np.sqrt(self._alpha.max() / np.exp(levels)).clip(_LEAST_AVERAGED, 1.0)
        errors: Floats = roundoffs * ROUNDOFF * parts * averaged + SUMMING_ERROR
        return errors
