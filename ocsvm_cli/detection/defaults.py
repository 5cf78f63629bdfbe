"""The metric, width and nu that the tool chooses when the user does not. No labels are used.

A first look with a wide kernel finds the oddest training rows. The rest, the core, set the
correlations and the width; the odd ones train with little or no weight.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.detection.calibration import at_least_a_few
from ocsvm_cli.detection.copies import find_copies
from ocsvm_cli.svm.duplicates import merge_duplicates
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.machine import Machine
from ocsvm_cli.svm.training import total_variance

NU = 0.8
TRAIN_ROWS = 5_000
CALIBRATION_ROWS = 20_000
# Fewer rows than this, together and apart from the core, are an accident and not a mode.
_LEAST_MODE = 12.0
_MOST_DECORRELATED = 500


class Purpose(NamedTuple):
    doubted: float  # the share of rows outside the core
    weight: float  # that they train with
    sharpness: float  # gamma × the core's total variance


# Mostly clean rows allow a narrow kernel. The small weight lets a rare but real mode stay normal.
NOVELTY = Purpose(doubted=0.04, weight=1e-4, sharpness=12.0)
# In dirty rows a narrow kernel would let anomalies vouch for each other.
RANKING = Purpose(doubted=0.15, weight=0.0, sharpness=4.0)


def find_core(values: Floats, features: Floats, counts: Floats, purpose: Purpose) -> Mask:
    """All but the oddest of the distinct rows, by a wide Parzen window."""
    some = slice(TRAIN_ROWS)
    gamma = 2 / (total_variance(features, counts) or 1.0)
    distinct = merge_duplicates(features[some], counts[some])
    weights = distinct.weights
    window = Machine(Kernel("rbf", gamma), features[distinct.first], weights / weights.sum(), 0.0)
    copies = find_copies(
        distinct,
        support=np.arange(len(weights)),
        alpha=weights,
        values=values[:, some],
        counts=counts[some],
    )
    levels = window.levels(features, copies.own(values))
    order = np.argsort(levels)
    edge = np.searchsorted(
        np.cumsum(counts[order]), at_least_a_few(purpose.doubted, counts.sum()), "right"
    )
    core: Mask = levels >= levels[order[edge]] - 1e-9
    return core


def decorrelation(numbers: Floats, counts: Floats) -> Floats | None:
    """A symmetric matrix that partly whitens the columns, so that broken correlations show.

    Being symmetric, it keeps each feature close to its own column. The fewer rows there are to a
    column, the less it does.
    """
    rows, columns = numbers.shape
    if not 1 < columns <= _MOST_DECORRELATED or rows < 2:
        return None
    apart = numbers - counts @ numbers / counts.sum()
    variances, axes = np.linalg.eigh((apart.T * counts) @ apart / counts.sum())
    if not variances.mean() > 1e-12:
        return None
    ridge = 0.1 + 10 * columns / rows
    stretch = np.sqrt((1 + ridge) / (variances.clip(0.0) / variances.mean() + ridge))
    mixing: Floats = (axes * stretch) @ axes.T
    return mixing


def core_variance(features: Floats, counts: Floats, core: Mask) -> float:
    return total_variance(features[core], counts[core]) or total_variance(features, counts) or 1.0


def training_weights(
    features: Floats, counts: Floats, core: Mask, variance: float, purpose: Purpose
) -> Floats:
    weights = counts.copy()
    if not core.all():
        rows, copies = features[~core], counts[~core]
        company = Machine(Kernel("rbf", 0.25 / variance), rows, copies, 0.0).sums(rows)
        weights[~core] *= purpose.weight * (company >= _LEAST_MODE)
    return weights
