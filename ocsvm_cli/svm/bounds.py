"""Prove cheaply that a Gaussian kernel sum is at least some value.

Support vectors are grouped into cells of weight W, mean μ and variance v. By Jensen's inequality

    f(x) ≥ Σ W·exp(−gamma·(‖x − μ‖² + v)).

A few coarse cells settle most rows, and ever finer ones are tried on the rows that remain.
"""

from __future__ import annotations

import math
import threading

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.svm.cells import cells_of, means_by_cell
from ocsvm_cli.svm.kernels import LOWEST_EXPONENT, NATS, ROUNDOFF, as_partners, power, product_error
from ocsvm_cli.threads import slices

# The number of cells in each round. A last round takes every support vector by itself.
_CELL_COUNTS = (32, 256, 1024)
# A round needs this many support vectors a cell to be much cheaper than the last one.
_FEWEST_IN_CELL = 3


class LowerBounds:
    """Bounds on f for lifted support vectors. Cells are made when a row first needs them."""

    def __init__(self, lifted: Floats, alpha: Floats) -> None:
        self._points, self._alpha = lifted[:, :-2], alpha
        total = len(self._alpha)
        self._counts = [count for count in _CELL_COUNTS if count * _FEWEST_IN_CELL <= total]
        self._counts.append(total)
        self._partners: dict[int, Floats] = {}
        self._lock = threading.Lock()
        self._allowance = product_error(lifted)

    def unproven(self, lifted: Floats, bars: Floats) -> Indices:
        """The lifted rows whose log f is not proved to reach their bar."""
        left = np.arange(len(lifted))
        with np.errstate(over="ignore", invalid="ignore"):  # such rows stay unproven
            rows = lifted.astype(np.float32)
            rows[:, -2] = self._lowered(lifted[:, -2], -bars / NATS)
            for count in self._counts:
                if len(left):
                    short = ~_reaches_one(rows, self._cells(count))
                    left, rows = left[short], rows[short]
        return left

    def _cells(self, count: int) -> Floats:
        """Cells as partners, whose product with a lifted row is the exponent of their term."""
        with self._lock:
            if count not in self._partners:
                points, alpha = self._points, self._alpha
                cell = cells_of(points, count) if count < len(alpha) else np.arange(count)
                weights = np.bincount(cell, alpha)
                # ‖μ‖² + v is the cell's mean of ‖z‖², so the mean of lifted rows is what we need.
                halves = -0.5 * np.einsum("ij,ij->i", points, points)
                lifted = np.column_stack([points, halves, np.ones(len(points))])
                means = means_by_cell(lifted, cell, alpha)
                means[:, -2] = self._lowered(means[:, -2], np.log(weights) / NATS)
                self._partners[count] = as_partners(means.astype(np.float32))
            return self._partners[count]

    def _lowered(self, halves: Floats, shift: Floats) -> Floats:
        """h plus a shift, less enough to outweigh all rounding in an exponent."""
        lowered: Floats = halves + shift - self._allowance * (np.abs(halves) + np.abs(shift))
        return lowered


def _reaches_one(rows: Floats, partners: Floats) -> Mask:
    """Whether each row's terms surely add up to 1 or more."""
    count = partners.shape[1]
    reached, ones = np.empty(len(rows), dtype=bool), np.ones(count, np.float32)
    enough = 1 + 2 * (count + 8) * ROUNDOFF  # allows for rounding in `power` and in the sum
    for part in slices(len(rows), 1 + count // 4, fewest=32):
        terms = rows[part] @ partners
        # The largest term settles most rows either way, and spares them `power`.
        peaks = np.take_along_axis(terms, terms.argmax(axis=1)[:, None], axis=1)[:, 0]
        close = np.flatnonzero((peaks < 0) & (peaks > -math.log(count) / NATS))
        terms = terms.take(close, axis=0)
        terms.clip(LOWEST_EXPONENT[4], 0.0, out=terms)
        reached[part] = (peaks >= 0) & (peaks < np.inf)
        reached[part.start + close] = power(terms, out=terms) @ ones > enough
    return reached
