"""Douglas–Rachford splitting, which solves a block in tens of steps even if its rows lie close.

Each step is one solve with the damped matrix, factored once, and one clip to the bounds.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.svm.box import Move

_RELAXATION = 1.7
_STEPS_PER_CHECK = 6
# The damped matrix's condition number stays under about this, which single precision can factor.
_CONDITION = 300
_LAPACK_ROWS, _PANEL_ROWS, _INVERTED_ROWS = 56, 112, 224


def splitting_steps(
    matrix: Floats, problem: Move, eps: float, budget: int, apart: float
) -> tuple[Floats, int]:
    """The move found and the steps made. `apart` is 1 − k between neighbouring rows."""
    slope, least, most = problem
    ones = np.ones_like(slope)
    # The best damping lies between the largest eigenvalues, near the row sums, and the smallest.
    sums = matrix.dot(ones)
    damping = np.maximum(0.25 * max(apart, 0.003) ** 0.5 * sums**0.4, sums / _CONDITION)
    damped = matrix.copy()
    damped.ravel()[:: len(slope) + 1] += damping
    try:
        solve = _factor(damped)
    except np.linalg.LinAlgError:  # rounding in the kernel values outweighs the damping
        return 0 * ones, 0  # a move that does not help hands the block to pair updates
    spill = solve(ones.copy())  # taking this off a solution brings its sum to 0
    spill /= spill.dot(ones)
    point, move, relaxation = 0 * ones, 0 * ones, ones * _RELAXATION
    for made in range(1, budget + 1):
        step = solve((move + move - point) * damping - slope)
        step -= spill * step.dot(ones)
        step -= move
        point += step * relaxation
        move = np.minimum(np.maximum(point, least), most)
        if made % _STEPS_PER_CHECK == 0:
            left = damped.dot(step)  # its range bounds the gap
            if left[left.argmax()] - left[left.argmin()] <= eps:
                break
    return move, made


def _factor(matrix: Floats) -> Callable[[Floats], Floats]:
    """A solver for a positive definite matrix, which NumPy lacks: Cholesky by panels of rows."""
    count = len(matrix)
    if count <= _INVERTED_ROWS:
        root = _inverse_root(matrix)
        return (root.T @ root).dot
    factor, panels = np.empty_like(matrix), []
    for start in range(0, count, _PANEL_ROWS):
        own, later = slice(start, start + _PANEL_ROWS), slice(start + _PANEL_ROWS, None)
        panel = matrix[own, start:] - factor[:start, own].T @ factor[:start, start:]
        root = _inverse_root(panel[:, :_PANEL_ROWS])
        factor[own, later] = link = root @ panel[:, _PANEL_ROWS:]
        panels.append((own, later, root, link))

    def solve(vector: Floats) -> Floats:
        """Overwrites `vector`."""
        for own, later, root, link in panels:
            vector[own] = part = root.dot(vector[own])
            vector[later] -= part.dot(link)
        for own, later, root, link in reversed(panels):
            vector[own] = (vector[own] - link.dot(vector[later])).dot(root)
        return vector

    return solve


def _inverse_root(matrix: Floats) -> Floats:
    """The inverse of the Cholesky factor. By halves it is several times quicker than LAPACK."""
    if len(matrix) <= _LAPACK_ROWS:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    half, root = len(matrix) // 2, np.zeros_like(matrix)
    root[:half, :half] = first = _inverse_root(matrix[:half, :half])
    link = matrix[half:, :half] @ first.T
    root[half:, half:] = second = _inverse_root(matrix[half:, half:] - link @ link.T)
    root[half:, :half] = -second @ link @ first
    return root
