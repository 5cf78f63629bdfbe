"""Learn a `Series` from a whole training file, and find the context of each of its rows."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.groups import Groups, find_groups
from ocsvm_cli.features.schema import NUMBER, Schema
from ocsvm_cli.features.series.block import Past, SeriesContext
from ocsvm_cli.features.series.cycles import Cycles, join_cycles
from ocsvm_cli.features.series.habits import Habits, empty_memory
from ocsvm_cli.features.series.history import measure, read_numbers
from ocsvm_cli.features.series.learning import FEWEST_CELLS, find_counters, find_paces, learn
from ocsvm_cli.features.series.series import Attendance, Ending, Series
from ocsvm_cli.features.series.signals import rates
from ocsvm_cli.features.series.tracks import Part, Tracks, parts
from ocsvm_cli.table.clocks import DATE, Clock, Times
from ocsvm_cli.threads import serial_blas, spread

# The windows kept for all shapes together, and the least and the most for one.
_ALL_WINDOWS, _FEWEST_WINDOWS, _MOST_WINDOWS = 100_000, 64, 1500
# A silence lasts over this many paces, and over twice the second longest gap in training.
_SILENT_PACES = 4.5
# A file goes by time if under this share of its rows are well behind the latest before them.
_MOST_BEHIND = 0.1


def fit_series(
    schema: Schema, batch: Batch, *, clock: Clock, times: Times, directions: Floats
) -> tuple[Series, Batch]:
    """`directions` is by used column, as in `Habits`."""
    places = np.flatnonzero([column.role == NUMBER for column in schema.used])
    if not len(places):
        raise InputError(f"--time needs a column of numbers, and {_name(batch)} has none")
    found, good = find_groups(schema, batch.table), np.flatnonzero(~batch.bad)
    groups = Groups.of([found.names[at] for at in np.flatnonzero(np.bincount(found.rows[good]))])
    group = groups.numbers(found.names)[found.rows] % (len(groups.names) + 1)
    past = Past(len(batch.values), places, shaped=np.zeros(0, dtype=np.intp))
    values = past.with_room(batch.values)
    context = past.context(values)
    context.seconds[:], context.wall[:], context.group[:] = times.seconds, times.wall, group

    count = (len(groups.names) + 1) * len(places)
    habits = Habits.untrained(count)
    habits.direction[:] = np.resize(directions[places], count)
    rows = good[np.argsort(times.seconds[good], kind="stable")]
    context.turn[np.argsort(times.seconds, kind="stable")] = np.arange(batch.height)
    attendance = _attendance(group, times.seconds, rows=rows, count=len(groups.names))
    series = Series(
        clock=clock,
        groups=groups,
        past=past,
        habits=habits,
        cycles=Cycles.flat(count),
        shapes={},
        ending=Ending(empty_memory(count - len(places)), {}),
        attendance=attendance,
    )
    numbers = read_numbers(values, past)
    work = _Learner(series, numbers, context)
    with serial_blas:
        learnt = spread(work.learn, parts(numbers, group, rows), len(rows) > 20_000)
    if not habits.known.any():
        where = "in some group" if len(groups.names) > 1 else "with different times"
        raise InputError(
            f"{_name(batch)} is too short for --time: it needs {FEWEST_CELLS} rows {where}"
        )
    series = series._replace(
        past=past._replace(shaped=np.unique(np.array([*series.shapes], np.intp) % len(places))),
        cycles=join_cycles(count, [cycles for cycles in learnt if cycles]),
        shapes=dict(sorted(series.shapes.items())),
    )
    _share_habits(habits, len(places))
    short = np.where(habits.known.reshape(-1, len(places)).T[:, group], np.nan, numbers)
    for part in parts(short, group, rows):
        measure(series, part, numbers=numbers, context=context, ending=series.ending)
    return series, batch._replace(values=values)


class _Learner:
    """Fills in a series and a context, a part at a time. No two parts write to the same place."""

    def __init__(self, series: Series, numbers: Floats, context: SeriesContext) -> None:
        self._series, self._numbers, self._context = series, numbers, context
        share = _ALL_WINDOWS // len(series.habits.known)
        self._most_windows = min(max(share, _FEWEST_WINDOWS), _MOST_WINDOWS)

    def learn(self, part: Part) -> tuple[Indices, Cycles] | None:
        series, context, memory = self._series, self._context, self._series.ending.memory
        tracks, values = Tracks(part.track), self._numbers[part.column, part.row]
        seconds = context.seconds[part.row]
        pace = find_paces(tracks, seconds)
        series.habits.pace[tracks.ids] = np.where(pace > 0, pace, np.inf)
        series.habits.counter[tracks.ids] = find_counters(tracks, values, seconds)
        values = rates(
            tracks, values, seconds=seconds, habits=series.habits.take(tracks.ids), memory=memory
        )
        enough = (tracks.sums(~np.isnan(values)) >= FEWEST_CELLS) & (pace > 0)
        memory["read_at"][tracks.ids[~enough]] = np.nan
        kept = ~np.isnan(values) & tracks.each(enough)
        if not kept.any():
            return None
        if not kept.all():
            part, values = part.keep(kept), values[kept]
            tracks = Tracks(part.track)
        habits, wall = series.habits.take(tracks.ids), context.wall[part.row]
        learnt = learn(
            tracks,
            values,
            seconds=context.seconds[part.row],
            wall=wall if series.clock.kind == DATE else None,
            habits=habits,
            memory=memory,
            most_windows=self._most_windows,
        )
        series.habits.put(tracks.ids, habits)
        context.cells[:, part.column, part.row] = learnt.findings
        ends = tracks.starts + tracks.lengths - 1
        memory["wall"][tracks.ids] = wall[ends]
        for place, shape in learnt.shapes.items():
            track = int(tracks.ids[place])
            series.shapes[track] = shape
            series.ending.windows[track] = learnt.departure[: ends[place] + 1][
                1 - shape.length :
            ].copy()
        return tracks.ids, learnt.cycles


def _share_habits(habits: Habits, columns: int) -> None:
    """Give new and short tracks what the others of their column have in common."""
    for column in range(columns):
        known = habits.known[column::columns]
        pace, counter, error = (
            part[column::columns] for part in (habits.pace, habits.counter, habits.error)
        )
        pace[np.isinf(pace)] = np.median(pace[known] if known.any() else habits.pace[habits.known])
        counter[~known] = counter[known].sum() > known.sum() / 2
        error[~known] = 0.1 * error[known].min() if known.any() else 1e-6


def _attendance(group: Indices, seconds: Floats, *, rows: Indices, count: int) -> Attendance:
    """`rows` are the good ones, in the order of time."""
    pace, patience, last = np.full((3, count + 1), np.inf)
    for part in parts(seconds[None], group, rows):
        tracks, times = Tracks(part.track), seconds[part.row]
        gaps = np.nan_to_num(tracks.padded(tracks.steps(times)))
        second = np.sort(gaps, axis=1)[:, -2:][:, 0]
        found = find_paces(tracks, times)
        pace[tracks.ids] = np.where(found > 0, found, np.inf)
        wait = np.maximum(_SILENT_PACES * pace[tracks.ids], 2 * second)
        patience[tracks.ids] = np.where(tracks.lengths >= FEWEST_CELLS, wait, np.inf)
        last[tracks.ids] = times[tracks.starts + tracks.lengths - 1]
    alive = np.isfinite(patience) & (seconds[rows[-1]] - patience <= last)
    if alive.any():
        pace[-1], patience[-1] = np.median(pace[alive]), patience[alive].max()
    as_filed = seconds[np.sort(rows)]
    behind = np.maximum.accumulate(as_filed) - as_filed > patience[-1] / 2
    return Attendance(pace, patience, alive, interleaved=bool(behind.mean() < _MOST_BEHIND))


def _name(batch: Batch) -> str:
    return batch.table.sources[0].name
