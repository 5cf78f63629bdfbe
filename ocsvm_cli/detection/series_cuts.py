"""Cuts for a series that lie beyond what its training rows can show."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats

_INCIDENT_FACTOR = 2.5
_FEWEST_BEYOND = 4.0


class Tail(NamedTuple):
    """Three levels of normal rows."""

    best: float
    usual: float  # the median
    rare: float  # one row in a hundred is lower

    @property
    def incident(self) -> float:
        """The cut at which quiet days are quiet."""
        return self.usual - _INCIDENT_FACTOR * (self.usual - self.rare)

    def cut(self, alarm_rate: float, rows: int) -> float:
        """Infinity if `rows` are enough to show where this rate lies."""
        if alarm_rate * rows >= _FEWEST_BEYOND or alarm_rate >= 0.01:
            return math.inf
        return self.usual - (self.usual - self.rare) * math.log(2 * alarm_rate) / math.log(0.02)

    def save(self) -> dict[str, float]:
        return {"best": self.best, "usual": self.usual, "rare": self.rare}

    @classmethod
    def load(cls, saved: dict[str, float]) -> Tail:
        return cls(saved["best"], saved["usual"], saved["rare"])


def fit_tail(levels: Floats, gamma: float, dirty: bool) -> Tail:
    best, usual, rare = np.quantile(levels, [1.0, 0.5, 0.01]).tolist()
    return Tail(best, usual, min(rare, usual - 3 * gamma))
