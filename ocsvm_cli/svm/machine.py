"""A trained one-class SVM as a function: f(x) = Σ αᵢ k(xᵢ, x)."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.svm.bounds import LowerBounds
from ocsvm_cli.svm.kernels import (
    LOWEST_EXPONENT,
    NATS,
    Kernel,
    as_partners,
    centre_of,
    exponents,
    power,
    reach,
)
from ocsvm_cli.svm.products import BLOCK_BYTES, KernelSum
from ocsvm_cli.svm.quick import DOUBT as DOUBT
from ocsvm_cli.svm.quick import QUICK_ERROR as QUICK_ERROR
from ocsvm_cli.svm.quick import QuickSums, dither
from ocsvm_cli.threads import by_slices, serial_blas, spread

# A Gaussian sum below this has run into the floor on exponents.
_UNDERFLOW = 1e-240
# A sum that is under this share of the own term taken from it has lost too many digits.
_CANCELLATION = 1e-5
# A support vector's weight is slight under this share of the median weight.
_SLIGHT = 0.01
# Terms are held for at least this many rows at once; threads pay beyond this many such blocks.
_FEWEST_BLOCK_ROWS, _THREADED_BLOCKS = 16, 4
# Fewer rows than this are summed exactly sooner than a shortcut is set up.
_FEWEST_FOR_SHORTCUTS = 256


class Own(NamedTuple):
    """Training rows' own terms, to be left out of their sums."""

    vector: Indices  # each row's support vector, or -1
    share: Floats  # how much of that vector's alpha to leave out, from 0 to 1

    def take(self, rows: Indices | slice) -> Own:
        return Own(self.vector[rows], self.share[rows])


class Machine:
    """Distinct support vectors with their weights, which sum to 1, and rho."""

    def __init__(self, kernel: Kernel, vectors: Floats, alpha: Floats, rho: float) -> None:
        self.kernel, self.vectors, self.alpha, self.rho = kernel, vectors, alpha, rho
        self._centre = centre_of(vectors) + dither(kernel, vectors.shape[1])

    def __reduce__(self) -> tuple[type[Machine], tuple[Kernel, Floats, Floats, float]]:
        return Machine, (self.kernel, self.vectors, self.alpha, self.rho)

    def sums(self, rows: Floats) -> Floats:
        """f at each row."""
        return by_slices(lambda part: self._sum(self._lift(rows[part])), *rows.shape)

    def scores(self, rows: Floats) -> Floats:
        """f − rho, with f as from `quick_levels`, but exact where its sign could be in doubt."""
        if not self.kernel.gaussian:
            return self.sums(rows) - self.rho
        cut = math.log(self.rho) if self.rho > 0 else -math.inf
        scores: Floats = np.exp(self._quick_levels(rows, None, cut)) - self.rho
        return scores

    def levels(self, rows: Floats, own: Own | None = None) -> Floats:
        """What orders rows: log f for the Gaussian kernel, exact at any distance; else f."""
        sums = self.sums(rows)
        removed = np.zeros(len(rows))
        if own is not None:
            removed = self._own_weights(own)
            if not self.kernel.gaussian:
                mine = removed > 0
                removed[mine] *= self.kernel.diagonal(self._lift(rows[mine]))
            sums -= removed
        if not self.kernel.gaussian:
            return sums
        lost = np.flatnonzero(sums < _UNDERFLOW + _CANCELLATION * removed)
        sums[lost] = 1.0
        levels = np.log(sums)
        if len(lost):
            levels[lost] = self._by_terms(
                rows[lost],
                None if own is None else own.take(lost),
                alpha=self.alpha,
                reduce=lambda peak, terms: peak + np.log(terms.sum(axis=1)),
            )
        return levels

    def quick_levels(self, rows: Floats, own: Own | None = None) -> Floats:
        """`levels`, but a Gaussian f may be off by the share `QUICK_ERROR`."""
        return self._quick_levels(rows, own, -math.inf)

    def levels_below(self, rows: Floats, own: Own | None, bar: float) -> Floats:
        """`levels`, but +inf for most rows whose level is at or above `bar`, and for no others."""

        def prove(lifted: Floats, left_out: Floats) -> Floats:
            # The bounds include a row's own term, so its bar is raised by that.
            bars = np.full(len(lifted), float(bar))
            np.logaddexp(bars, left_out, out=bars, where=left_out > -np.inf)
            levels = np.full(len(lifted), np.inf)
            levels[self._bounds.unproven(lifted, bars)] = np.nan
            return levels

        return self._with_shortcut(rows, own, prove)

    def local_means(self, rows: Floats, values: Floats, own: Own | None = None) -> Floats:
        """For each row, the mean of `values` over the support vectors by their shares of f.

        Vectors of very slight weight are passed over: a row is odd for being near only those.
        """
        slight = self.alpha < _SLIGHT * np.sort(self.alpha)[len(self.alpha) // 2]
        alpha = self.alpha if np.count_nonzero(~slight) < 2 else np.where(slight, 0.0, self.alpha)
        return self._by_terms(
            rows,
            own,
            alpha=alpha,
            reduce=lambda _, terms: terms @ values / terms.sum(axis=1, keepdims=True),
        )

    @cached_property
    def _lifted(self) -> Floats:
        return self._lift(self.vectors)

    @cached_property
    def _sum(self) -> KernelSum:
        return KernelSum(self.kernel, self._lifted, self.alpha)

    @cached_property
    def _partners(self) -> Floats:
        return as_partners(self._lifted)

    @cached_property
    def _bounds(self) -> LowerBounds:
        return LowerBounds(self._lifted[self.alpha > 0], self.alpha[self.alpha > 0])

    @cached_property
    def _quick(self) -> QuickSums:
        return QuickSums(self.kernel, self._lifted[self.alpha > 0], self.alpha[self.alpha > 0])

    def _quick_levels(self, rows: Floats, own: Own | None, cut: float) -> Floats:
        def estimate(lifted: Floats, left_out: Floats) -> Floats:
            levels, errors = self._quick(lifted, cut)
            with np.errstate(all="ignore"):  # a sum that is all own term gives NaN
                kept = 1 - np.exp(left_out - levels)
                return np.where(errors <= QUICK_ERROR * kept, levels + np.log(kept), np.nan)

        return self._with_shortcut(rows, own, estimate)

    def _with_shortcut(
        self, rows: Floats, own: Own | None, shortcut: Callable[[Floats, Floats], Floats]
    ) -> Floats:
        """`shortcut(lifted rows, logs of their own terms)`, and exact levels where it gives NaN."""
        if not self.kernel.gaussian or len(rows) < _FEWEST_FOR_SHORTCUTS:
            return self.levels(rows, own)
        left_out = np.full(len(rows), -np.inf)
        if own is not None:
            weights = self._own_weights(own)
            np.log(weights, out=left_out, where=weights > 0)

        def of(part: slice) -> Floats:
            return shortcut(self._lift(rows[part]), left_out[part])

        with serial_blas:
            levels = by_slices(of, *rows.shape)
        if len(left := np.flatnonzero(np.isnan(levels))):
            levels[left] = self.levels(rows[left], None if own is None else own.take(left))
        return levels

    def _own_weights(self, own: Own) -> Floats:
        return np.where(own.vector >= 0, self.alpha[own.vector] * own.share, 0.0)

    def _lift(self, rows: Floats) -> Floats:
        return self.kernel.lift(rows, self._centre)

    def _by_terms(
        self,
        rows: Floats,
        own: Own | None,
        *,
        alpha: Floats,
        reduce: Callable[[Floats, Floats], Floats],
    ) -> Floats:
        """`reduce(log of each row's largest term, its terms divided by that one)`, in blocks."""
        partners, extent = self._partners, reach(self._lifted)
        with np.errstate(divide="ignore"):
            log_alpha = np.log(alpha) / NATS
        height = max(_FEWEST_BLOCK_ROWS, BLOCK_BYTES // (8 * len(self.alpha)))

        def block(start: int) -> Floats:
            lifted = self._lift(rows[start : start + height])
            terms = exponents(lifted, partners, (reach(lifted), extent))
            terms += log_alpha
            if own is not None and len(self.alpha) > 1:
                vector, share = own.take(slice(start, start + height))
                mine = np.flatnonzero(vector >= 0)
                with np.errstate(divide="ignore"):
                    terms[mine, vector[mine]] += np.log1p(-share[mine]) / NATS
            peak = terms.max(axis=1)
            terms -= peak[:, None]
            terms.clip(LOWEST_EXPONENT[8], 0.0, out=terms)
            return reduce(peak * NATS, power(terms, out=terms))

        large = len(rows) > _THREADED_BLOCKS * height
        with serial_blas if large else nullcontext():
            return np.concatenate(spread(block, range(0, len(rows), height), large))
