"""The step of a run that remembers each track's past, and adds it to the rows as their context."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.groups import GroupName, group_key
from ocsvm_cli.features.series.block import Past, SeriesContext
from ocsvm_cli.features.series.habits import DEPARTURES, HALF_HOURS, empty_memory
from ocsvm_cli.features.series.routine import allowing, half_hour
from ocsvm_cli.features.series.series import Ending, Series
from ocsvm_cli.features.series.signals import LARGEST, Signals, rates
from ocsvm_cli.features.series.tracks import Part, Tracks, parts
from ocsvm_cli.table.clocks import DATE
from ocsvm_cli.threads import serial_blas, spread

_WORTH_THREADS = 100_000  # cells


class History:
    """Begins where training ended. The model's groups keep their numbers; new ones follow."""

    def __init__(self, series: Series, columns: Sequence[str]) -> None:
        """`columns` are the names of `series.past.numbers`."""
        self.series, self.columns = series, list(columns)
        self.names = list(series.groups.names)
        self._by_key = {group_key(name): number for number, name in enumerate(self.names)}
        self._by_name: dict[GroupName, int] = {}
        memory = {name: values.copy() for name, values in series.ending.memory.items()}
        self._ending = Ending(memory, dict(series.ending.windows))

    def numbers(self, names: Sequence[GroupName]) -> Indices:
        """Each group's number. A new group gets one, and an empty memory."""
        for name in names:
            if name not in self._by_name:
                self._by_name[name] = self._by_key.setdefault(group_key(name), len(self.names))
                if len(self._by_key) > len(self.names):
                    self.names.append(name)
        memory = self._ending.memory
        if (lacking := len(self.names) * len(self.columns) - len(memory["time"])) > 0:
            for field, more in empty_memory(lacking).items():
                memory[field] = np.concatenate([memory[field], more])
        return np.array([self._by_name[name] for name in names], dtype=np.intp)

    def feed(self, values: Floats, rows: Indices) -> None:
        """Take in these rows in this order, and write their findings into the context."""
        past = self.series.past
        numbers, context = read_numbers(values, past), past.context(values)
        work = partial(measure, self.series, numbers=numbers, context=context, ending=self._ending)
        pieces = parts(numbers, context.group.astype(np.intp), rows)
        with serial_blas:
            spread(work, pieces, len(rows) * len(numbers) > _WORTH_THREADS)

    def save(self) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "ending": self._ending.save(),
            "manner": self._manner(np.arange(len(self._ending.memory["time"]))),
            "modelled": self._modelled(np.arange(len(self._ending.memory["time"]))),
        }

    def restore(self, saved: dict[str, Any], groups: Indices) -> None:
        """Go on from another run, perhaps of an older model. `groups` are its groups' numbers here.

        Tracks are matched by name. Where the new model expects another level, their departures
        move to match; one that it judges in another manner starts again.
        """
        ending, memory, width = Ending.load(saved["ending"]), self._ending.memory, len(self.columns)
        places = [self.columns.index(c) if c in self.columns else -1 for c in saved["columns"]]
        here = np.add.outer(groups * width, np.array(places, dtype=np.intp)).reshape(-1)
        begun = ~np.isnan(np.fmax(ending.memory["time"], ending.memory["read_at"]))
        there = np.flatnonzero((np.tile(places, len(groups)) >= 0) & begun)
        here = here[there]
        for field, values in memory.items():
            values[here] = ending.memory[field][there]
        moved = np.nan_to_num(self._modelled(here) - saved["modelled"][there])
        for field in DEPARTURES:
            memory[field][here] -= moved
        memory["usual"][here] += moved
        changed = here[self._manner(here) != saved["manner"][there]]
        memory["time"][changed] = np.nan
        for old, new, by in zip(there.tolist(), here.tolist(), moved.tolist(), strict=True):
            if new in self.series.shapes:
                self._ending.windows[new] = ending.windows.get(old, np.zeros(0)) - by

    def _habit_places(self, tracks: Indices) -> Indices:
        return self.series.tracks(*np.divmod(tracks, len(self.columns)))

    def _manner(self, tracks: Indices) -> Indices:
        habits, places = self.series.habits, self._habit_places(tracks)
        return np.asarray(habits.known[places] + 2 * habits.counter[places])

    def _modelled(self, tracks: Indices) -> Floats:
        """What the model takes as usual at the time of each track's last cell."""
        wall = np.nan_to_num(self._ending.memory["wall"][tracks])
        return self.series.usual(self._habit_places(tracks), wall)


def read_numbers(values: Floats, past: Past) -> Floats:
    """The columns of numbers, held to a size whose squares can still be added up."""
    return values[past.numbers].clip(-LARGEST, LARGEST)


def measure(
    series: Series, part: Part, *, numbers: Floats, context: SeriesContext, ending: Ending
) -> None:
    """Write the findings of one part's cells into `context`, and move `ending` past them."""
    tracks, values = Tracks(part.track), numbers[part.column, part.row]
    places = series.tracks(*np.divmod(tracks.ids, len(numbers)))
    habits, memory = series.habits.take(places), ending.memory
    values = rates(tracks, values, seconds=context.seconds[part.row], habits=habits, memory=memory)
    if (blank := np.isnan(values)).any():
        if blank.all():
            return
        part, values = part.keep(~blank), values[~blank]
        tracks = Tracks(part.track)
        places = series.tracks(*np.divmod(tracks.ids, len(numbers)))
        habits = series.habits.take(places)
    wall = context.wall[part.row]
    signals = Signals(
        tracks,
        values,
        usual=series.usual(tracks.each(places), wall),
        seconds=context.seconds[part.row],
        habits=habits,
        memory=memory,
    )
    findings = signals.findings()
    if series.clock.kind == DATE:
        routine = series.habits.routine[half_hour(wall) % HALF_HOURS, tracks.each(places)]
        findings = allowing(findings, routine)
    memory["wall"][tracks.ids] = wall[tracks.starts + tracks.lengths - 1]
    if series.shapes:
        _measure_shapes(
            series,
            Tracks(part.track, signals.breaks),
            signals=signals,
            ending=ending,
            oddness=findings.shape,
        )
    context.cells[:, part.column, part.row] = findings


def _measure_shapes(
    series: Series, stretches: Tracks, *, signals: Signals, ending: Ending, oddness: Floats
) -> None:
    for track, start, length in np.column_stack(
        [stretches.ids, stretches.starts, stretches.lengths]
    ).tolist():
        if shape := series.shapes.get(track):
            earlier = np.zeros(0) if signals.breaks[start] else ending.windows[track]
            known = np.concatenate(
                [earlier[1 - shape.length :], signals.departure[start : start + length]]
            )
            if len(known) >= shape.length:
                found = shape.oddness(known)
                oddness[start + length - len(found) : start + length] = found
            ending.windows[track] = known[1 - shape.length :].copy()
