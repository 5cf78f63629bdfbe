"""What is learnt about each track in training, and what is remembered of its latest cells."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask

PREDICTORS, HALF_HOURS = 8, 48


class Habits(NamedTuple):
    """By track. One more group follows those of training, and stands for every new one."""

    known: Mask  # False if it had too few cells, so that it must learn its noise as it goes
    pace: Floats  # the usual time from one cell to the next
    counter: Mask  # it is judged by its rate
    creeping: Mask  # it does not stay put, so it is judged against its recent values
    direction: Floats  # 1 if only high values count, -1 if only low ones, or else 0
    centre: Floats
    weights: Floats  # of the forecast: PREDICTORS × tracks
    error: Floats  # the forecast's mean miss, which is the unit of the next five
    noise_usual: Floats
    noise_span: Floats  # from the usual noise to a rare one
    shift_usual: Floats
    shift_span: Floats
    error_band: Floats
    band: Floats  # how far values rarely are from what is expected
    growth: Floats  # how much the misses grow for each unit that the cycle rises
    stuck_after: Floats  # a suspicious number of equal values in a row
    routine: Floats  # how much more is allowed at each time of day: HALF_HOURS × tracks

    @classmethod
    def untrained(cls, count: int) -> Habits:
        """The forecast is the recent mean. The spans are 1.5 times those of Gaussian noise."""
        return cls(
            known=np.zeros(count, dtype=bool),
            pace=np.full(count, np.inf),
            counter=np.zeros(count, dtype=bool),
            creeping=np.ones(count, dtype=bool),
            direction=np.zeros(count),
            centre=np.zeros(count),
            weights=np.zeros((PREDICTORS, count)),
            error=np.zeros(count),
            noise_usual=np.ones(count),
            noise_span=np.full(count, 1.2),
            shift_usual=np.zeros(count),
            shift_span=np.full(count, 2.4),
            error_band=np.full(count, 4.8),
            band=np.zeros(count),
            growth=np.zeros(count),
            stuck_after=np.full(count, np.inf),
            routine=np.ones((HALF_HOURS, count)),
        )

    def take(self, tracks: Indices) -> Habits:
        return Habits._make(field[..., tracks] for field in self)

    def put(self, tracks: Indices, some: Habits) -> None:
        for field, values in zip(self, some, strict=True):
            field[..., tracks] = values

    def save(self) -> dict[str, Any]:
        return dict(zip(_SAVED_HABITS, self, strict=True))

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Habits:
        return cls._make(saved[name] for name in _SAVED_HABITS)


# The names in a model file, in the order of the fields. They outlive any renaming of those.
_SAVED_HABITS = (
    *("known", "pace", "counter", "creeping", "direction", "centre", "weights", "error"),
    *("noise_usual", "noise_span", "shift_usual", "shift_span", "error_band", "band", "growth"),
    *("stuck_after", "routine"),
)

# A track's memory, in its column's own units. These are departures from what was usual:
DEPARTURES = ("lag_1", "lag_2", "lag_3", "fast", "recent", "slow")
REMEMBERED = (
    *DEPARTURES,
    *("reading", "read_at"),  # of a counter
    *("time", "wall", "value", "usual"),  # of the last value or rate
    *("age", "repeats", "noise", "misses", "swings"),
)
Memory = dict[str, Floats]


def empty_memory(tracks: int) -> Memory:
    return {name: np.full(tracks, np.nan) for name in REMEMBERED}
