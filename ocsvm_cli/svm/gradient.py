"""Projected gradient steps, which move every row of a block at once.

With a narrow Gaussian kernel most support vectors are free. Pair updates would have to visit each
several times, while the kernel matrix is close enough to diagonal for whole-vector steps to work.
"""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.smo import extremes
from ocsvm_cli.threads import spread


def project(
    point: Floats, slope: Floats, upper: Floats, total: float, level: float
) -> tuple[Floats, float]:
    """clip(point + t·slope, 0, upper), and t, for the t at which that sums to `total`.

    Newton's method from t = `level`, with bisection when it leaves the bracket.
    """
    below, above, stride = -np.inf, np.inf, 1.0 / float(slope.sum())
    for _ in range(200):
        wanted = point + level * slope
        alpha = wanted.clip(0.0, upper)
        short = total - float(alpha.sum())
        if abs(short) <= 1e-13 * total:
            break
        below, above = (level, above) if short > 0 else (below, level)
        rate = float(slope @ (alpha == wanted))
        stride *= 2
        level += short / rate if rate else short * stride
        if not below < level < above:
            level = (below + above) / 2
            if not below < level < above:
                break
    return alpha, level


def accelerate(
    matrix: Floats, alpha: Floats, upper: Floats, f: Floats, eps: float, budget: int
) -> int:
    """Improve `alpha` and `f` in place by FISTA with restarts; returns the steps made.

    Steps scaled by 1 / row sums are always safe. They grow while the curvature met allows.
    """
    safe = 1.0 / _times(matrix, np.ones(len(f)))
    total, level = float(alpha.sum()), float(alpha @ f / alpha.sum())
    move, change = np.zeros_like(f), np.zeros_like(f)
    boost, run = 1.0, 0
    for made in range(budget):
        if made % 2 == 0:
            low, high = extremes(alpha, upper, f)
            if high - low <= eps:
                return made
        momentum = run / (run + 3)
        ahead, drift, size = alpha + momentum * move, momentum * change, boost * safe
        moved, level = project(ahead - size * (f + drift), size, upper, total, level)
        tried = moved - alpha
        effect = _times(matrix, tried)
        step = moved - ahead
        scaled = step / size
        if step @ (effect - drift) > step @ scaled and boost > 1:
            boost = max(1.0, boost / 2)
            continue
        boost *= 1.15
        run = 0 if scaled @ tried < 0 else run + 1
        alpha[:], move, change = moved, tried, effect
        f += effect
    return budget


def _times(matrix: Floats, vector: Floats) -> Floats:
    vector = vector.astype(matrix.dtype)
    rows = len(matrix) // 2 + 1 if len(matrix) > 1800 else len(matrix)
    parts = spread(lambda at: np.dot(matrix[at : at + rows], vector), range(0, len(matrix), rows))
    return np.concatenate(parts, dtype=np.float64)
