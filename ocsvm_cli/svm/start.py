"""Where the descent starts, given a sketch of the solution."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.blocks import CROWDED, Blocks, spacing
from ocsvm_cli.svm.box import fill, project
from ocsvm_cli.svm.descent import WIDE_BLOCK
from ocsvm_cli.svm.kernels import Kernel, as_partners, reach

# Most rows end up free if a row's kernel values add up to less than this.
_THIN_MASS = 36.0


class Sketch(NamedTuple):
    alpha: Floats  # zero outside the sample
    sums: Floats  # its f at every row


def first_alpha(
    blocks: Blocks, lifted: Floats, upper: Floats, nu: float, sketch: Sketch
) -> tuple[Floats, Floats]:
    """α on the rows that the sketch scores lowest, and the `ease` of every row."""
    total, ones = nu * float(upper.sum()), np.ones(len(upper))
    if nu == 1:
        return upper.copy(), ones
    if not blocks.kernel.gaussian:
        return fill(upper, total, sketch.sums), ones
    guess = np.maximum(sketch.sums - sketch.alpha, 0.0)  # a row's own term flatters it
    ease = total / (guess + 10 * total / len(upper))
    if _suits_an_even_start(blocks.kernel, lifted, float(guess.sum()) / total):
        return nu * upper, ease
    alpha = fill(upper, total, guess)
    if not blocks.crowded:
        # A row's α lifts its own f by as much, so narrow kernels spread α over many rows.
        alpha = project(2 * (guess[alpha > 0].max() - guess), upper, total)
    return alpha, ease


def _suits_an_even_start(kernel: Kernel, lifted: Floats, mass: float) -> bool:
    """Among many crowded free rows, gradient steps are slow to undo an uneven start.

    The sketch's `mass` is a low guess, which spares most problems a closer look.
    """
    if not (WIDE_BLOCK / 2 < len(lifted) <= WIDE_BLOCK and 1 < mass < _THIN_MASS):
        return False
    extent = reach(lifted)
    some = kernel.block(lifted[:16], as_partners(lifted), (extent, extent))
    return float(some.sum()) / len(some) < _THIN_MASS and spacing(some, 1) < CROWDED
