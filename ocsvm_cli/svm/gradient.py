"""Conjugate gradient steps, which move every row of a block at once.

Pair updates would have to visit each free row several times. A step here is one product with the
block's matrix, and tens of them are enough unless rows lie close together.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.box import Move
from ocsvm_cli.threads import spread

# From this many rows, a product with the matrix is shared between two threads.
_THREADED_ROWS = 1500
# The preconditioner is each row's kernel sum to this power, so that rows with many neighbours take
# shorter steps. 0 would be none, and −1 would suit only the largest eigenvalues.
_PRECONDITIONER_POWER = -0.6
# A step makes up this share of the error in Σα, if it is as long as the step before.
_SUM_CORRECTION = 0.8
# Gathering a row of the matrix costs about this many times as much as multiplying by it.
_GATHER_COST = 4


@np.errstate(over="ignore", invalid="ignore")
def gradient_steps(matrix: Floats, problem: Move, *, eps: float, budget: int) -> tuple[Floats, int]:
    """The move found and the steps made.

    Directions are Polak and Ribière's, over the rows that no bound holds. A step is clipped to the
    bounds, and the next ones make up what that did to the sum.
    """
    slope, least, most = problem
    times = matrix.dot if len(matrix) < _THREADED_ROWS else partial(_by_halves, matrix)
    ones = np.ones_like(slope)
    scale = times(ones) ** _PRECONDITIONER_POWER
    slope, move, direction, last_scaled = slope.copy(), 0 * ones, 0 * ones, 0 * ones
    last_size, length = np.inf, 1.0
    for made in range(budget):
        movable = (np.minimum(np.maximum(move - slope, least), most) != move).astype(np.float32)
        weights = movable * scale
        if not (weight := float(weights.dot(ones))):
            return move, made
        mean, excess = float(weights.dot(slope)) / weight, float(move.dot(ones))
        slope -= mean
        residual = movable * slope
        gap = residual.item(residual.argmax()) - residual.item(residual.argmin())
        if gap + abs(mean) + abs(excess) / weight <= eps:
            return move, made
        scaled = residual * scale
        size = float(scaled.dot(slope))
        direction *= movable
        direction *= max(size - float(last_scaled.dot(slope)), 0.0) / last_size
        direction -= scaled
        direction -= weights * (
            (float(direction.dot(ones)) + _SUM_CORRECTION * excess / length) / weight
        )
        effect = times(direction)
        descent, curvature = -float(direction.dot(slope)), float(direction.dot(effect))
        if not 0 < curvature < np.inf:
            return move, made
        if not descent > 0:  # start again from the steepest direction
            last_size, length = np.inf, 1.0
            continue
        last_scaled, last_size, length = scaled, size or np.inf, descent / curvature
        wanted = move + direction * length
        move = np.minimum(np.maximum(wanted, least), most)
        slope += effect * length
        if len(clipped := (move != wanted).nonzero()[0]):
            wanted -= move
            few = _GATHER_COST * len(clipped) < len(move)
            slope -= wanted[clipped].dot(matrix.take(clipped, axis=0)) if few else times(wanted)
    return move, budget


def _by_halves(matrix: Floats, vector: Floats) -> Floats:
    half = len(matrix) // 2
    return np.concatenate(spread(lambda part: np.dot(part, vector), (matrix[:half], matrix[half:])))
