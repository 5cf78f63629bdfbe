"""Cuts for a series that lie beyond what its training rows can show."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats

# A row's *oddness* is how far its level is under the median. Divided by gamma, it is a squared
# distance. The incident cut is the cube root of the product of the oddness that one row in ten
# has, and that one in a hundred has, times this factor. The root keeps the faults in training
# from raising it much. All of this was chosen on public series; see benchmarks/series.py.
_INCIDENT_FACTOR = 6.3
# The cut is further out after fewer rows than this, by the sixth root of the shortfall.
_AMPLE_ROWS, _SHORTFALL_POWER = 5000, 1 / 6
# The least oddness of those two kinds, as squared distances, for a series that hardly varies.
_LEAST_TENTH, _LEAST_HUNDREDTH = 1.0, 3.0
# Gaussian noise has the second under three times the first. A tail that light holds no faults to
# discount, and the cut goes further out; from four times on, it does not.
_LIGHT_TAIL, _LIGHT_CAUTION = (3.0, 4.0), 1.35
# Among rows that may hold many faults, the second is taken to be at most this many times the first.
_DIRTY_RATIO = 3.0
# Such rows also train a tighter model, under which the normal ones lie further out.
_DIRTY_CAUTION = 1.3
# Odd rows come in runs, so a rate that leaves fewer than this many rows beyond the cut rests on
# about one event. The tail is then taken to be exponential.
_FEWEST_BEYOND = 4.0


class Tail(NamedTuple):
    """Levels of normal rows."""

    best: float
    usual: float  # the median
    rare: float  # one row in a hundred is lower
    incident: float  # the cut at which quiet days are quiet

    def cut(self, alarm_rate: float, rows: int) -> float:
        """Infinity if `rows` are enough to show where this rate lies."""
        if alarm_rate * rows >= _FEWEST_BEYOND or alarm_rate >= 0.01:
            return math.inf
        return self.usual - (self.usual - self.rare) * math.log(2 * alarm_rate) / math.log(0.02)

    def save(self) -> dict[str, float]:
        return dict(zip(_SAVED, self, strict=True))

    @classmethod
    def load(cls, saved: dict[str, float]) -> Tail:
        return cls._make(saved[name] for name in _SAVED)


_SAVED = ("best", "usual", "rare", "incident")


def fit_tail(levels: Floats, gamma: float, dirty: bool) -> Tail:
    best, usual, *lower = np.quantile(levels, [1.0, 0.5, 0.1, 0.01]).tolist()
    tenth = max((usual - lower[0]) / gamma, _LEAST_TENTH)
    hundredth = max((usual - lower[1]) / gamma, _LEAST_HUNDREDTH)
    believed = min(hundredth, _DIRTY_RATIO * tenth) if dirty else hundredth
    caution = max(_AMPLE_ROWS / len(levels), 1.0) ** _SHORTFALL_POWER
    caution *= _DIRTY_CAUTION if dirty else 1.0
    caution *= float(np.interp(hundredth / tenth, _LIGHT_TAIL, (_LIGHT_CAUTION, 1.0)))
    incident = _INCIDENT_FACTOR * (tenth * believed) ** (1 / 3) * caution
    return Tail(best, usual, rare=usual - gamma * hundredth, incident=usual - gamma * incident)
