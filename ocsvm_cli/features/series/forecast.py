"""Learn each track's linear forecast, and how large its misses are."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.features.series.habits import PREDICTORS, Habits
from ocsvm_cli.features.series.signals import Signals
from ocsvm_cli.features.series.spans import RARE
from ocsvm_cli.features.series.tracks import Tracks, row_quantiles

_MOST_CELLS = 4000  # of each track
_ROUNDS = 3
_RIDGE = 10.0  # in squared misses: a prior of about 0.3 on each weight
_NINE_IN_TEN = 1.64  # standard deviations
# Misses often grow with the level. Half of the growth that is measured is believed.
_GROWTH_SHARE = 0.5


def learn_forecast(tracks: Tracks, signals: Signals, *, habits: Habits, least: Floats) -> None:
    """Least squares, reweighted so that the faults in training count for little.

    It works in units of `least`, the finest difference that matters in each track.
    """
    count = min(_MOST_CELLS, int(tracks.lengths.max()))
    cells = tracks.starts[:, None] + np.arange(count) * tracks.lengths[:, None] // count
    scale = least[:, None]
    target = (signals.departure - signals.base)[cells] / scale
    inputs = np.stack([predictor[cells] for predictor in signals.predictors], axis=1)
    inputs[:, :-1] /= scale[:, None]  # the last is the constant
    # A wild value must neither be fitted nor, as a predictor of the next, flatten the weights.
    misses, sizes = np.abs(target), np.abs(inputs[:, :3]).max(axis=1)
    tame = 2 * (row_quantiles(sizes, 0.95).T + 1)
    trust = np.square(tame / np.maximum(sizes, tame))
    for _ in range(_ROUNDS):
        bar = row_quantiles(misses, 0.9).T + 0.01
        weighted = inputs * (trust / np.maximum(misses / bar, 1.0) ** 2)[:, None]
        normal = weighted @ inputs.transpose(0, 2, 1)
        ridge = _RIDGE * (bar[:, 0] / _NINE_IN_TEN) ** 2 + 1e-9 * np.trace(normal, axis1=1, axis2=2)
        normal += ridge[:, None, None] * np.diag([1.0] * (PREDICTORS - 1) + [1e-9])
        weights = np.linalg.solve(normal, weighted @ target[:, :, None])
        misses = np.abs(target - (weights.transpose(0, 2, 1) @ inputs)[:, 0])
    habits.weights[:] = weights[:, :, 0].T
    habits.weights[-1] *= least
    misses = np.minimum(misses, row_quantiles(misses, RARE).T)
    habits.error[:] = (misses.mean(axis=1) + 0.1) * least
    rise = (signals.usual[cells] - habits.centre[:, None]) / scale
    rise -= rise.mean(axis=1, keepdims=True)
    slope = (rise * misses).sum(axis=1) / (np.square(rise).sum(axis=1) + count)
    habits.growth[:] = _GROWTH_SHARE * slope / habits.error
