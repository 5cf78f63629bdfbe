"""The four kernels, each as one matrix product and one elementwise function.

A row x is lifted to [z, h, 1] and its partner to [z', 1, h'], so that their product is
z·z' + h + h'. For the Gaussian kernel z = √(2·gamma)·(x − centre) and h = −‖z‖²/2, which makes
the product the exponent. For the others z = √gamma·x and h = coef0/2.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.introspect import opt_func_info

from ocsvm_cli.arrays import Floats

KERNELS = ("rbf", "linear", "poly", "sigmoid")

# Coordinates are held below this, so that their squares stay finite.
_LARGEST = 1e140
# Past this gamma·‖x − centre‖², cancellation in the product costs more than 1e-11.
FAR = 1e4
# The relative rounding error of one operation in single precision.
ROUNDOFF = 2.0**-24
# Where NumPy has vector code for `exp2` it beats `exp`, and exponents are kept in bits.
_EXP2_CODE = opt_func_info("^exp2$", "float32").get("exp2", {}).get("ff", {})
_IN_BITS = not _EXP2_CODE.get("current", "baseline").startswith("baseline")
power, NATS = (np.exp2, math.log(2)) if _IN_BITS else (np.exp, 1.0)
# `power` is ten times slower where it underflows, so exponents stop here (by bytes per value).
LOWEST_EXPONENT = {4: -60.0 / NATS, 8: -600.0 / NATS}
# Pairs that are both past `FAR` are subtracted directly, unless their exponent is surely under
# this: the product's relative error is far less than the second figure.
_NEGLIGIBLE_EXPONENT, _DOUBLE_ERROR = -60.0, 1e-12
# Those differences are taken about this many values at a time.
_DIFFERENCES = 1 << 20
# BLAS is quicker with rows transposed in memory; from this many columns that is not worth it.
_WIDE = 40
# The centre is the median of at most this many rows.
CENTRE_ROWS = 32


class Kernel(NamedTuple):
    """A kernel function with its parameters."""

    name: str
    gamma: float
    degree: int = 3
    coef0: float = 0.0

    @property
    def gaussian(self) -> bool:
        return self.name == "rbf"

    def lift(self, rows: Floats, centre: Floats, out: Floats | None = None) -> Floats:
        """Rows in the form that the other methods take; only the Gaussian kernel is centred."""
        lifted = np.empty((len(rows), rows.shape[1] + 2)) if out is None else out
        if self.gaussian:
            # Whole-array passes are faster than passes over all but two columns.
            lifted[:, :-2], lifted[:, -2:] = rows, 0.0
            with np.errstate(over="ignore"):
                lifted -= np.concatenate([centre, (0.0, 0.0)])
                lifted *= math.sqrt(2.0 * self.gamma / NATS)
                squares = np.einsum("ij,ij->i", lifted, lifted)
            if squares.max(initial=0.0) > _LARGEST**2:
                lifted.clip(-_LARGEST, _LARGEST, out=lifted)
                squares = np.einsum("ij,ij->i", lifted, lifted)
            lifted[:, -2] = -0.5 * squares
        else:
            linear = self.name == "linear"
            np.multiply(rows, 1.0 if linear else np.sqrt(self.gamma), out=lifted[:, :-2])
            lifted[:, -2] = 0.0 if linear else self.coef0 / 2
        lifted[:, -1] = 1.0
        return lifted

    def diagonal(self, lifted: Floats) -> Floats:
        """k(x, x) for each row."""
        if self.gaussian:
            return np.ones(len(lifted))
        z = lifted[:, :-2]
        return self._finish(np.einsum("ij,ij->i", z, z) + 2 * lifted[:, -2])

    def block(
        self,
        lifted: Floats,
        partners: Floats,
        reaches: tuple[float, float],
        *,
        out: Floats | None = None,
    ) -> Floats:
        """Kernel values of lifted rows against `as_partners` rows; `reaches` bounds each side."""
        if not self.gaussian:
            return self._finish(np.matmul(lifted, partners, out=out))
        values = exponents(lifted, partners, reaches, out=out)
        lowest = LOWEST_EXPONENT[values.itemsize]
        slow_underflow = values.itemsize == 4 or not _IN_BITS
        if slow_underflow and (reaches[0] ** 0.5 + reaches[1] ** 0.5) ** 2 > -lowest:
            values.clip(lowest, 0.0, out=values)
        return power(values, out=values)

    def _finish(self, products: Floats) -> Floats:
        if self.name == "sigmoid":
            return np.tanh(products, out=products)
        if self.name == "poly" and self.degree != 1:
            # Square and multiply: `np.power` is far slower, above all on negative numbers.
            base = products.copy() if self.degree & (self.degree - 1) else products
            for bit in f"{self.degree:b}"[1:]:
                products *= products
                if bit == "1":
                    products *= base
            if self.degree == 0:
                products.fill(1.0)
        return products


def as_partners(lifted: Floats) -> Floats:
    """Lifted rows as the right-hand side of the product."""
    partners = lifted.T.copy("C" if lifted.shape[1] < _WIDE else "F")
    partners[-2], partners[-1] = lifted[:, -1], lifted[:, -2]
    return partners


def reach(lifted: Floats) -> float:
    """The largest gamma·‖x − centre‖² among rows lifted for the Gaussian kernel."""
    return -float(lifted[:, -2].min(initial=0.0))


def product_error(lifted: Floats) -> float:
    """The most that single precision can move a Gaussian exponent, as a share of |h| + |h'|.

    A product of m terms errs by at most m·roundoff·Σ|term|, and |z·z'| ≤ |h| + |h'|. The four more
    are for rounding the factors.
    """
    return 2 * (int(lifted.shape[1]) + 4) * ROUNDOFF


def exponents(
    lifted: Floats, partners: Floats, reaches: tuple[float, float], *, out: Floats | None = None
) -> Floats:
    """−gamma·‖x − y‖² for every pair, in units of `NATS`."""
    values: Floats = np.matmul(lifted, partners, out=out)
    if values.itemsize == 8 and min(reaches) > FAR:
        # Neighbours that are both far from the centre lose their digits; subtract them directly.
        far = np.flatnonzero(lifted[:, -2] < -FAR)
        i, j = np.nonzero(values[far] > _DOUBLE_ERROR * lifted[far, -2:-1] + _NEGLIGIBLE_EXPONENT)
        i = far[i]
        step = 1 + _DIFFERENCES // len(partners)
        for start in range(0, len(i), step):
            row, column = i[start : start + step], j[start : start + step]
            apart = lifted[row, :-2] - partners[:-2, column].T
            values[row, column] = -0.5 * np.einsum("ij,ij->i", apart, apart)
    return values


def centre_of(rows: Floats) -> Floats:
    """A point amid the rows that outliers cannot drag away: the median of a few."""
    few = np.sort(rows[:: 1 + len(rows) // (CENTRE_ROWS + 1)], axis=0)
    centre: Floats = few[len(few) // 2]
    return centre
