"""Find a short linear formula that most rows obey, whatever the rest do."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.marginals import View
from ocsvm_cli.features.relations.numbers import Forecast, Formula

_MOST_TERMS = 6
# A term has to remove this share of the squared misses, and more than chance would in few rows.
_LEAST_GAIN, _CHANCE_ROWS = 0.01, 10
# Terms are chosen in the first rounds of reweighting, and the later ones sharpen the fit.
_CHOOSING_ROUNDS, _ROUNDS = 2, 4
# A row's weight falls off from twice the miss that this share of the rows stay within.
_OBEYING_SHARE = 0.7


def tameness(view: View) -> Floats:
    """A weight for each row, which is small if some number lies far outside its column's bulk."""
    edge = len(view.trained) // 100
    ordered = np.sort(view.bounded, axis=1)
    low, high = ordered[:, edge, None], ordered[:, -1 - edge, None]
    outside = np.maximum(low - view.bounded, view.bounded - high) / (high - low + 1.0)
    weights: Floats = 1 / (1 + (2 * outside.max(axis=0, initial=0.0)) ** 4)
    return weights


def find_formula(view: View, forecast: Forecast, *, terms: Indices, tame: Floats) -> Formula | None:
    """For what `forecast` still misses, from some of `terms`, by reweighted least squares."""
    known, target = forecast.known, forecast.misses
    if not len(terms) or not known.any():
        return None
    inputs = np.vstack([np.ones(len(target)), view.bounded[terms]])
    floor, tame = float(np.min(forecast.least_miss)), tame * known
    misses = target - quantile(target[known], 0.5)
    weights = tame / (1 + (misses / (2 * quantile(np.abs(misses[known]), 0.9) + floor)) ** 4)
    for turn in range(_ROUNDS):
        if turn < _CHOOSING_ROUNDS:
            if len(chosen := _choose_terms(inputs, target, weights)) < 2:
                return None
            used = inputs[chosen]
        weighted = used * weights
        gram = weighted @ used.T
        gram.flat[:: len(gram) + 1] *= 1 + 1e-10
        factors = np.linalg.lstsq(gram, weighted @ target)[0]
        misses = target - factors @ used
        typical = 2 * quantile(np.abs(misses[known]), _OBEYING_SHARE) + floor / 5
        weights = tame / (1 + (misses / typical) ** 2) ** min(turn + 1, 2)
    return Formula(terms[np.array(chosen[1:]) - 1], factors[1:], float(factors[0]))


def quantile(values: Floats, share: float) -> float:
    """One of the values, which is far quicker than `np.quantile` on a few thousand."""
    place = int(share * len(values))
    return float(np.partition(values, place)[place])


def _choose_terms(inputs: Floats, target: Floats, weights: Floats) -> list[int]:
    """Forward selection, from the constant in the first line on, by a growing Cholesky factor."""
    weighted = inputs * weights
    gram, pull, total = weighted @ inputs.T, weighted @ target, float(weights.sum())
    if total < 1:
        return []
    left, fresh = float((weights * target) @ target), gram.diagonal().copy()
    chosen, factor = [0], np.zeros((0, len(gram)))
    while len(chosen) <= _MOST_TERMS:
        last = chosen[-1]
        line = (gram[last] - factor[:, last] @ factor) / np.sqrt(fresh[last])
        explained = pull[last] / np.sqrt(fresh[last])
        factor = np.vstack([factor, line])
        pull, fresh, left = pull - line * explained, fresh - line**2, left - explained**2
        useful = fresh > 1e-6 * gram.diagonal() + 1e-12
        gains = np.where(useful, pull**2 / np.maximum(fresh, 1e-12), 0.0)
        if left < 1e-12 * total or gains.max() < left * max(_CHANCE_ROWS / total, _LEAST_GAIN):
            break
        # Of terms that differ only by rounding, the first is taken on any processor.
        chosen.append(int(np.argmax(gains > (1 - 1e-9) * gains.max())))
    return chosen
