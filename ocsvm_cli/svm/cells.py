"""Group support vectors that lie close together into cells, by k-means."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.threads import slices

# Any grouping gives correct results, so a few rounds of Lloyd's algorithm are enough.
_ROUNDS = 3


def cells_of(points: Floats, count: int) -> Indices:
    """Each point's cell: at most `count` cells, numbered from 0, with none empty."""
    centres = points[np.linspace(0, len(points) - 1, count).astype(np.intp)]
    for _ in range(_ROUNDS):
        cell = np.unique(_nearest(points, centres), return_inverse=True)[1]
        centres = means_by_cell(points, cell, np.ones(len(points)))
    return cell


def means_by_cell(points: Floats, cell: Indices, weights: Floats) -> Floats:
    """The weighted mean of each cell's points."""
    order = np.argsort(cell, kind="stable")
    starts = np.flatnonzero(np.diff(cell[order], prepend=-1))
    shares = weights / np.bincount(cell, weights)[cell]
    return np.add.reduceat((points * shares[:, None])[order], starts)


def _nearest(points: Floats, centres: Floats) -> Indices:
    half_squares = 0.5 * np.einsum("ij,ij->i", centres, centres)
    parts = slices(len(points), len(centres))
    return np.concatenate([(points[p] @ centres.T - half_squares).argmax(axis=1) for p in parts])
