"""K·v in blocks that fit the cache, over all cores. Every kernel sum goes through here."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.kernels import ROUNDOFF, Kernel, as_partners, product_error, reach
from ocsvm_cli.threads import serial_blas, spread

# Each thread holds one block of kernel values, of this many bytes.
BLOCK_BYTES = 1280 << 10
# The most support vectors in a block. They come in whole vector registers of this many values.
_BLOCK_COLUMNS, _REGISTER = 512, 16
# Tasks that each return a sum for every row are run this many at a time, to bound the memory.
_TASKS_AT_ONCE = 32
# `exp` and the sum cost about as much as this many multiplications.
_EXP_WORK = 20
# The bytes in a cache line.
_CACHE_LINE = 64
# The least kernel value kept in single precision: about e⁻⁶⁰, as in `LOWEST_EXPONENT`.
_LEAST_SINGLE = 1e-26
# Multiplications below which threads cost more than they save.
_THREADED_WORK = 1.5e7
# Rows with gamma·‖x − centre‖² above this are too far out for single precision.
_SINGLE_REACH = 500.0
# And above this they would overflow it, even as the partners of other rows.
_LARGEST_SINGLE = 1e30


class KernelSum:
    """f(x) = Σ weightⱼ·k(xⱼ, x) over fixed lifted rows xⱼ.

    A Gaussian sum in `single` precision is about three times as fast, and within `single_error`.
    """

    def __init__(self, kernel: Kernel, lifted: Floats, weights: Floats, *, single: bool = False):
        self._kernel, self._lifted, self._weights = kernel, lifted, weights
        if kernel.name == "linear":
            lifted, weights = (weights @ lifted)[None, :], np.ones(1)
        self._single = single and kernel.gaussian and reach(lifted) < _LARGEST_SINGLE
        self._dtype = np.dtype(np.float32 if self._single else np.float64)
        self._count = len(lifted)
        even = -(-self._count // max(1, -(-self._count // _BLOCK_COLUMNS)))
        self._width = _REGISTER * max(1, -(-even // _REGISTER))
        self._blocks = [
            (
                as_partners(part.astype(self._dtype, copy=False)),
                weights[start : start + self._width].astype(self._dtype),
                reach(part),
            )
            for start in range(0, self._count, self._width)
            for part in [lifted[start : start + self._width]]
        ]

    def __call__(self, lifted: Floats) -> Floats:
        """f at each lifted row."""
        sums = np.zeros(len(lifted))
        work = len(lifted) * self._count * _work_per_value(lifted)
        height = _block_height(len(lifted), self._dtype.itemsize * self._width, work)

        def add_up(start: int) -> None:
            total = sums[start : start + height]
            with np.errstate(over="ignore", invalid="ignore"):
                for values, weights in self._kernel_blocks(lifted[start : start + height], 0):
                    total += np.dot(values, weights)

        with serial_blas if work > _THREADED_WORK else nullcontext():
            spread(add_up, range(0, len(lifted), height), work > _THREADED_WORK)
        return self._with_far_rows_exact(sums, lifted)

    def at_own_rows(self) -> Floats:
        """f at the xⱼ themselves, for the Gaussian kernel. By symmetry each block serves twice."""
        width, sums = self._width, np.zeros(self._count)

        def add_up(start: int) -> Floats:
            """What half a block of rows gets from later rows, and gives to them."""
            rows, first = slice(start, min(start + width // 2, self._count)), start // width
            own = self._weights[rows].astype(self._dtype)
            got, given = np.zeros(len(own)), np.zeros(self._count)
            with np.errstate(over="ignore", invalid="ignore"):
                for at, (values, weights) in enumerate(
                    self._kernel_blocks(self._lifted[rows], first), first
                ):
                    got += np.dot(values, weights)
                    if at > first:
                        given[at * width : (at + 1) * width] = np.dot(own, values)
            given[rows] = got
            return given

        starts = range(0, self._count, width // 2)
        with serial_blas:
            for wave in range(0, len(starts), _TASKS_AT_ONCE):
                sums += sum(spread(add_up, starts[wave : wave + _TASKS_AT_ONCE]))
        return self._with_far_rows_exact(sums, self._lifted)

    def _kernel_blocks(self, rows: Floats, first: int) -> Iterator[tuple[Floats, Floats]]:
        """Kernel values of the rows against each block from `first` on, with its weights."""
        extent, rows = reach(rows), rows.astype(self._dtype, copy=False)
        buffer = _aligned(len(rows) * self._width, self._dtype)
        for partners, weights, partner_extent in self._blocks[first:]:
            out = buffer[: len(rows) * len(weights)].reshape(len(rows), -1)
            yield self._kernel.block(rows, partners, (extent, partner_extent), out=out), weights

    def _with_far_rows_exact(self, sums: Floats, lifted: Floats) -> Floats:
        if self._single and reach(lifted) > _SINGLE_REACH:
            far = lifted[:, -2] < -_SINGLE_REACH
            sums[far] = KernelSum(self._kernel, self._lifted, self._weights)(lifted[far])
        return sums


def _work_per_value(lifted: Floats) -> int:
    """About what one kernel value costs, in multiplications."""
    return int(lifted.shape[1]) + _EXP_WORK


def _block_height(rows: int, row_bytes: int, work: int) -> int:
    # Independent of the number of threads, so that rounding is too.
    pieces = -(-rows // (BLOCK_BYTES // row_bytes))
    if work > _THREADED_WORK:
        pieces += pieces % 2
    return -(-rows // pieces) if rows else 1


def _aligned(size: int, dtype: np.dtype[Any]) -> Floats:
    """An empty array that starts on a cache line, which is worth a tenth of the time."""
    spare = np.empty(size + _CACHE_LINE, dtype)
    return spare[-spare.__array_interface__["data"][0] % _CACHE_LINE // dtype.itemsize :]


def kernel_matrix(kernel: Kernel, lifted: Floats, single: bool = False) -> Floats:
    """The whole kernel matrix of a working set."""
    extent = reach(lifted)
    matrix = np.empty((len(lifted), len(lifted)), np.float32 if single else np.float64)
    if single and extent > _LARGEST_SINGLE:
        return kernel_matrix(kernel, lifted).clip(_LEAST_SINGLE, 1.0, out=matrix)
    cast = lifted.astype(matrix.dtype, copy=False)
    partners = as_partners(cast)
    exact = as_partners(lifted) if single and extent > _SINGLE_REACH else None
    work = matrix.size * _work_per_value(lifted)
    height = _block_height(len(lifted), matrix.itemsize * len(lifted), work)

    def fill(start: int) -> None:
        rows, out = slice(start, start + height), matrix[start : start + height]
        kernel.block(cast[rows], partners, (extent, extent), out=out)
        if exact is not None and (far := lifted[rows, -2] < -_SINGLE_REACH).any():
            out[far] = kernel.block(lifted[rows][far], exact, (extent, extent)).clip(
                _LEAST_SINGLE, 1.0
            )

    spread(fill, range(0, len(lifted), height), work > _THREADED_WORK)
    return matrix


def single_error(lifted: Floats) -> Floats:
    """A bound on a single-precision sum's error at each row, as a share of Σ|weightⱼ|·k(xⱼ, x).

    An exponent errs by at most `product_error` times |h| + |h'|. Only partners whose terms are
    above about e⁻²⁰ count, and for those |h'| ≤ 3|h| + 30. The rest is for `exp` and for the sum
    over one block.
    """
    extent = np.minimum(-lifted[:, -2], _SINGLE_REACH)
    error: Floats = product_error(lifted) * (4 * extent + 30) + ROUNDOFF * (_BLOCK_COLUMNS + 8)
    return error
