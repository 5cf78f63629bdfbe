"""A Gaussian kernel sum that leaves out the cells of support vectors far from each row.

Distances along the first principal axes are cheap in single precision, and never longer than the
true ones. So they put a ceiling on each cell's terms. The cells whose ceilings matter are summed
with exponents in double precision.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.svm.cells import cells_of
from ocsvm_cli.svm.kernels import (
    LOWEST_EXPONENT,
    NATS,
    ROUNDOFF,
    as_partners,
    power,
    product_error,
)

# The relative error that `power` and the addition of terms leave in single precision.
SUMMING_ERROR = 16 * ROUNDOFF
# The usual and the largest number of support vectors in a cell. Smaller cells leave out more
# terms, but cost more calls.
_CELL_SIZE, _LARGEST_CELL = 48, 128
# The principal axes that are kept hold this share of the support vectors' variance.
_KEPT_VARIANCE = 0.9
# Terms are scaled so that a row's highest ceiling is 1. The floor on exponents adds less than this.
_FLOOR = 1e-18


class _Cell(NamedTuple):
    """Support vectors as partners, with log α added to their exponents."""

    partners: Floats
    projected: Floats  # transposed, since a maximum over rows is the quick one


class NearCells:
    """Estimates of log f that leave out at most the share `negligible` of f."""

    def __init__(self, lifted: Floats, alpha: Floats, negligible: float) -> None:
        points, self._negligible = lifted[:, :-2], negligible
        variances, axes = np.linalg.eigh(points.T @ points)  # the smallest first
        self._axes = axes[:, variances.cumsum() >= (1 - _KEPT_VARIANCE) * variances.sum()]
        log_alpha = np.log(alpha) / NATS
        projected, weighted = self._project(lifted, log_alpha), lifted.copy()
        weighted[:, -2] += log_alpha
        cell = cells_of(points, 1 + len(points) // _CELL_SIZE)
        self._cells = [
            _Cell(as_partners(weighted[part]), as_partners(projected[part]).T.copy())
            for members in np.split(cell.argsort(kind="stable"), np.bincount(cell).cumsum()[:-1])
            for part in np.array_split(members, -(-len(members) // _LARGEST_CELL))
        ]
        self._sizes = np.array([[len(cell.projected)] for cell in self._cells], np.float32)

    def __call__(self, lifted: Floats) -> tuple[Floats, Floats]:
        """Each lifted row's level, and the relative error of its f. Overwrites `lifted`."""
        columns = self._project(lifted, 0.0).T.copy()
        peaks = np.empty((len(self._cells), len(lifted)), np.float32)
        for cell, peak in zip(self._cells, peaks, strict=True):
            (cell.projected @ columns).max(axis=0, out=peak)
        top = peaks.max(axis=0)
        lifted[:, -2] -= top
        peaks -= top
        best = peaks == 0
        ceilings = _powers(peaks)
        ceilings *= self._sizes * ~best
        # The best cell's sum is a floor under f, and so tells how much may be left out.
        sums = self._sums(lifted, best)
        needed = _all_but(ceilings, (self._negligible * sums).astype(np.float32))
        sums += self._sums(lifted, needed)
        errors = ((ceilings * ~needed).sum(axis=0) + _FLOOR) / sums
        # Exponents are rounded to single precision too, which costs more the lower they are.
        errors += SUMMING_ERROR + ROUNDOFF * np.log(self._sizes.sum() / sums)
        return np.log(sums) + NATS * top.astype(np.float64), errors

    def _project(self, lifted: Floats, shift: Floats | float) -> Floats:
        """Rows lifted along the kept axes, with h raised by more than rounding can take away."""
        along = lifted[:, :-2] @ self._axes
        projected = np.ones((len(lifted), along.shape[1] + 2), np.float32)
        halves = shift - 0.5 * np.einsum("ij,ij->i", along, along)
        projected[:, :-2] = along
        projected[:, -2] = halves + product_error(projected) * np.abs(halves)
        return projected

    def _sums(self, lifted: Floats, chosen: Mask) -> Floats:
        """Each row's sum over the cells that are `chosen` for it."""
        sums, ones = np.zeros(len(lifted)), np.ones(_LARGEST_CELL, np.float32)
        for cell, mask in zip(self._cells, chosen, strict=True):
            rows = mask.nonzero()[0]
            terms = (lifted.take(rows, axis=0) @ cell.partners).astype(np.float32)
            sums[rows] += _powers(terms) @ ones[: terms.shape[1]]
        return sums


def _powers(exponents: Floats) -> Floats:
    """In place. Only rounding can put an exponent above 0."""
    powers: Floats = power(exponents.clip(LOWEST_EXPONENT[4], 1.0, out=exponents), out=exponents)
    return powers


def _all_but(values: Floats, allowed: Floats) -> Mask:
    """In each column, all the values but some small ones that add up to at most `allowed`."""
    cut = allowed / len(values)  # safe even if every value is just under it
    for share in (1 / 16, 1 / 6, 1 / 2):
        higher = share * allowed
        cut = np.where((values * (values <= higher)).sum(axis=0) <= allowed, higher, cut)
    kept: Mask = values > cut
    return kept
