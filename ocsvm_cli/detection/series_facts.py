"""What a fit found out about time, as plain data."""

from __future__ import annotations

from typing import TypedDict

import numpy as np

from ocsvm_cli.detection.series_reasons import duration
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.features.series.cycles import DAILY
from ocsvm_cli.features.series.series import Series


class SeriesFacts(TypedDict):
    """A column is listed if the finding holds for it in at least one group in ten."""

    clock: str
    date_order: str
    groups: int
    pace: float  # in seconds, or in the units of a counter
    pace_words: str
    daily: list[str]
    weekly: list[str]
    periods: dict[str, str]
    counters: list[str]
    creeping: list[str]
    short_groups: int  # too short to learn from, and so judged like new ones


def series_facts(series: Series, schema: Schema) -> SeriesFacts:
    names = [schema.used[place].name for place in series.past.numbers]
    habits, kind = series.habits, series.clock.kind
    known = habits.known.reshape(-1, len(names))

    def columns(holds: np.ndarray) -> list[str]:
        counts = (holds.reshape(known.shape) & known).sum(axis=0)
        return [names[at] for at in np.flatnonzero(counts > 0.099 * known.sum(axis=0))]

    periods = np.full(known.size, np.nan)
    for track, shape in series.shapes.items():
        periods[track] = shape.period * habits.pace[track]
    pace = float(np.median(habits.pace[habits.known]))
    return {
        "clock": kind,
        "date_order": series.clock.order,
        "groups": len(series.groups.names),
        "pace": pace,
        "pace_words": duration(pace, kind),
        "daily": columns(series.cycles.slots > 1),
        "weekly": columns(series.cycles.kind > DAILY),
        "periods": {
            name: duration(float(np.nanmedian(periods[names.index(name) :: len(names)])), kind)
            for name in columns(~np.isnan(periods))
        },
        "counters": columns(habits.counter),
        "creeping": columns(habits.creeping),
        "short_groups": int(np.count_nonzero(~known[:-1].any(axis=1))),
    }
