"""Learn a `NumberRelation`: add the step that helps most, for as long as one helps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.marginals import Key, View
from ocsvm_cli.features.relations.formulas import find_formula, quantile
from ocsvm_cli.features.relations.numbers import (
    BY_PREDICTION,
    BY_SUPPORT,
    FULL_SUPPORT,
    Forecast,
    Formula,
    NumberRelation,
    Peers,
    Widening,
    relative_sizes,
)
from ocsvm_cli.features.relations.tails import fit_tail
from ocsvm_cli.features.tallies import Means, Medians

_MOST_STEPS, _MOST_WIDENINGS = 3, 2
# A step has to shrink the misses by this share, and a widening to add this to the mean
# log-likelihood. In few rows, both have to beat what chance gives to about this many of them.
_STEP_GAIN, _WIDENING_GAIN, _CHANCE_ROWS = 0.04, 0.01, 4
# Keys are screened by their means, and only the best few are tried with medians.
_KEYS_TRIED = 2
_PRIORS, _WIDENING_PRIOR = (0.0, 2.0), 6.0
# The largest misses count as no larger than this quantile, since they may be the anomalies.
_TRUSTED_SHARE = 0.97
_PREDICTION_RANGES = 10


class Clues(NamedTuple):
    """What one column may be predicted from."""

    view: View  # all the training rows, in random order
    head: View  # the first of them, on which choices are made
    keys: list[Key]
    terms: Indices  # lines of `View.bounded`
    tame: Floats  # a weight for each row of `head`


def fit_number_relation(place: int, clues: Clues) -> NumberRelation:
    """On the linear scale or the natural one, whichever makes the values likelier."""
    number = clues.view.marginals.at(place)
    scales = (True, False) if number.natural.knee else (False,)
    fits = [_fit_on_scale(place, clues, natural) for natural in scales]
    return min(fits, key=lambda fit: fit[1])[0]


def _fit_on_scale(place: int, clues: Clues, natural: bool) -> tuple[NumberRelation, float]:
    """The relation, and the mean −log density of the values under it."""
    view, rows = clues.view, len(clues.head.trained)
    start = forecast = Forecast.start(view, place, natural)
    steps: list[Formula | Peers] = []
    while len(steps) < _MOST_STEPS and (best := _best_step(clues, forecast.head(rows), steps)):
        if isinstance(best, Peers) and clues.head is not view:
            best = best._replace(medians=_medians(view, forecast, best.key))
        steps.append(best)
        forecast = forecast.after(best, view)
    known = forecast.known
    sizes = (np.abs(forecast.misses) + forecast.least_miss)[known]
    typical = _typical(sizes)
    spread = np.full(len(sizes), typical)
    centre = float(relative_sizes(sizes, spread).mean())
    marks = np.arange(1, _PREDICTION_RANGES) * len(sizes) // _PREDICTION_RANGES
    edges = np.sort(forecast.prediction[known])[marks] + 1e-9
    keys = [*clues.keys, BY_PREDICTION, BY_SUPPORT] if steps else clues.keys
    widenings: list[Widening] = []
    while len(widenings) < _MOST_WIDENINGS and keys:
        logs, first = relative_sizes(sizes, spread) - centre, forecast.head(rows)
        tried = [first.codes(key, clues.head, edges)[first.known] for key in keys]
        if (choice := _best_widening(tried, sizes, spread, logs=logs)) is None:
            break
        key = keys[choice]
        codes, size = forecast.codes(key, view, edges)[known], _size(view, key)
        means = Means.of(codes, logs, size, prior=_WIDENING_PRIOR)
        spread = spread * np.exp(means.find(codes, logs, np.arange(len(codes))))
        widenings.append(Widening(key, means))
    deviations = np.sort(forecast.misses[known] / spread)
    relation = NumberRelation(
        place=place,
        natural=natural,
        steps=tuple(steps),
        spread=typical,
        centre=centre,
        edges=edges,
        widenings=tuple(widenings),
        tails=(fit_tail(-deviations[::-1]), fit_tail(deviations)),
        gain=_loss(start, start) - _loss(forecast, start),
    )
    raw = view.raw[view.marginals.order[place]][known]
    slope = np.maximum(relation.scale(view.marginals).slope(raw), 1e-300)
    return relation, _misfit(sizes, spread) - float(np.mean(np.log(slope)))


def _best_step(
    clues: Clues, forecast: Forecast, steps: list[Formula | Peers]
) -> Formula | Peers | None:
    head, known = clues.head, forecast.known
    if not (rows := np.count_nonzero(known)):
        return None
    tried: list[Formula | Peers] = []
    if not (steps and isinstance(steps[-1], Formula)):
        formula = find_formula(head, forecast, terms=clues.terms, tame=clues.tame)
        tried += [formula] if formula else []
    misses = forecast.misses[known]
    largest = quantile(np.abs(misses), _TRUSTED_SHARE)
    misses = misses.clip(-largest, largest)
    left = [
        np.abs(misses - _others_mean(head.codes(k)[known], misses, 0.5)).sum() for k in clues.keys
    ]
    for at in np.argsort(np.array(left, np.float32), kind="stable")[:_KEYS_TRIED]:
        medians = _medians(head, forecast, clues.keys[at])
        tried += [Peers(clues.keys[at], medians, prior) for prior in _PRIORS]
    best, least = None, _loss(forecast, forecast) - max(_STEP_GAIN, _CHANCE_ROWS / rows)
    for step in tried:
        after = forecast.after(step, head)
        # A step that leaves most rows without a prediction would hide their errors.
        if 2 * np.count_nonzero(after.known) > rows and (loss := _loss(after, forecast)) < least:
            best, least = step, loss - 1e-9
    return best


def _best_widening(
    tried: list[Indices], sizes: Floats, spread: Floats, *, logs: Floats
) -> int | None:
    """Which of these codes of the first rows best tells the size of their misses."""
    if not (rows := len(tried[0])):
        return None
    sizes, spread, logs = sizes[:rows], spread[:rows], logs[:rows]
    changes = [_others_mean(codes, logs, _WIDENING_PRIOR) for codes in tried]
    best = int(
        np.argmin(np.array([np.square(logs - change).sum() for change in changes], np.float32))
    )
    gain = _misfit(sizes, spread) - _misfit(sizes, spread * np.exp(changes[best]))
    return best if gain > max(_WIDENING_GAIN, _CHANCE_ROWS / rows) else None


def _others_mean(codes: Indices, values: Floats, prior: float) -> Floats:
    means: Floats = np.bincount(codes, values)[codes] - values
    means /= (np.bincount(codes) - 1 + prior)[codes]
    return means


def _medians(view: View, forecast: Forecast, key: Key) -> Medians:
    known = forecast.known
    return Medians.of(view.codes(key)[known], forecast.misses[known], _size(view, key))


def _size(view: View, key: Key) -> int:
    if key in (BY_PREDICTION, BY_SUPPORT):
        return max(_PREDICTION_RANGES, FULL_SUPPORT + 1)
    return view.marginals.size(key)


def _loss(forecast: Forecast, before: Forecast) -> float:
    """The log of a typical miss, over the rows that had a prediction `before`."""
    return float(np.log(_typical((np.abs(forecast.misses) + forecast.least_miss)[before.known])))


def _typical(sizes: Floats) -> float:
    return float(np.minimum(sizes, quantile(sizes, _TRUSTED_SHARE)).mean())


def _misfit(sizes: Floats, spread: Floats) -> float:
    """The mean −log density of the misses under a heavy-tailed law, but for a constant."""
    return float(np.mean(3 * np.log(spread + sizes / 2) - 2 * np.log(spread)))
