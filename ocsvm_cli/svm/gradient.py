"""Projected gradient steps, which move every row of a block at once.

Pair updates would have to visit each free row several times. A step here is one product with the
block's matrix, and tens of them are enough unless rows lie close together.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.box import Move, project
from ocsvm_cli.threads import spread

_THREADED_ROWS = 1500
_STEPS_PER_CHECK = 4


def gradient_steps(matrix: Floats, problem: Move, eps: float, budget: int) -> tuple[Floats, int]:
    """The move that FISTA with restarts finds, and the steps made.

    Steps scaled down by the row sums are always safe. They grow while the curvature met allows.
    """
    slope, least, most = problem
    times = matrix.dot if len(matrix) < _THREADED_ROWS else partial(_by_halves, matrix)
    sums = times(np.ones_like(slope))
    safe = 1 / (sums**0.6 * sums.max() ** 0.4)
    now, last = np.zeros((2, 2, len(slope)), slope.dtype)  # a move and its slope; their last change
    now[1] = slope
    (move, slope), shares = now, safe / safe.sum()

    def close(moved: Floats, short: float) -> bool:
        """Each step aims at Σx = 0 afresh, so it may miss by a part of its own length."""
        tried = moved - move
        return bool(short * short <= 0.3 * tried.dot(tried) + 1e-11)

    boost, run = 1.0, 0
    for made in range(1, budget + 1):
        momentum = last * (run / (run + 3))
        ahead, stride = now + momentum, safe * boost
        start, pull = ahead[0], ahead[1]
        pull -= pull.dot(shares)
        moved, moving = project(start - stride * pull, stride, least, most, 0.0, close)
        shares = shares if moving is None else moving
        tried, step = moved - move, moved - start
        effect, scaled = times(tried), step / stride
        if boost > 1 and step.dot(effect - momentum[1]) > step.dot(scaled):
            boost = max(1.0, boost / 2)
            continue
        boost *= 1.15
        run = 0 if scaled.dot(tried) < 0 else run + 1
        last[0], last[1], move[:] = tried, effect, moved
        slope += effect
        if made % _STEPS_PER_CHECK == 0:
            high, low = slope[move > least], slope[move < most]
            if not len(high) or not len(low) or high[high.argmax()] - low[low.argmin()] <= eps:
                break
    return move, made


def _by_halves(matrix: Floats, vector: Floats) -> Floats:
    half = len(matrix) // 2
    return np.concatenate(spread(lambda part: np.dot(part, vector), (matrix[:half], matrix[half:])))
