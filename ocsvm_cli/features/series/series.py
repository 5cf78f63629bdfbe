"""All that a model knows about time. It never changes; a run's `History` does."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.groups import Groups
from ocsvm_cli.features.schema import TIME, Schema
from ocsvm_cli.features.series.block import Past
from ocsvm_cli.features.series.cycles import Cycles
from ocsvm_cli.features.series.habits import REMEMBERED, Habits, Memory
from ocsvm_cli.features.series.shapes import Shape
from ocsvm_cli.table.cells import Cells
from ocsvm_cli.table.clocks import Clock, Times, read_times
from ocsvm_cli.table.table import Table


class Ending(NamedTuple):
    """The end of each track, from which its next cells go on."""

    memory: Memory
    windows: dict[int, Floats]  # the latest departures of each track that has a shape

    def save(self) -> dict[str, Any]:
        windows = [{"track": track, "values": values} for track, values in self.windows.items()]
        return {"memory": self.memory, "windows": windows}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Ending:
        memory = {name: saved["memory"][name] for name in REMEMBERED}
        return cls(memory, {window["track"]: window["values"] for window in saved["windows"]})


class Attendance(NamedTuple):
    """When each group sent its rows. As in `Habits`, one more group stands for the new ones."""

    pace: Floats
    patience: Floats  # a longer wait for a row is a silence
    alive: Mask  # it was still sending when training ended
    interleaved: bool  # the file went by time, and not group after group


class Series(NamedTuple):
    clock: Clock
    groups: Groups
    past: Past
    habits: Habits
    cycles: Cycles
    shapes: dict[int, Shape]  # by track
    ending: Ending
    attendance: Attendance

    def tracks(self, group: Indices, column: Indices | int) -> Indices:
        """Places in `habits`, for any groups of a run and places in `past.numbers`."""
        own = np.minimum(group, len(self.groups.names))
        return np.asarray(own * len(self.past.numbers) + column)

    def usual(self, tracks: Indices, wall: Floats) -> Floats:
        usual: Floats = self.habits.centre[tracks] + self.cycles.at(tracks, wall)
        return usual

    def save(self) -> dict[str, Any]:
        attendance = self.attendance
        return {
            "clock": self.clock.save(),
            "groups": self.groups.save(),
            "past": self.past.save(),
            "habits": self.habits.save(),
            "cycles": self.cycles.save(),
            "shapes": [{"track": track, **shape.save()} for track, shape in self.shapes.items()],
            "ending": self.ending.save(),
            "attendance": {
                "pace": attendance.pace,
                "patience": attendance.patience,
                "alive": attendance.alive,
                "interleaved": attendance.interleaved,
            },
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Series:
        attendance = saved["attendance"]
        return cls(
            clock=Clock.load(saved["clock"]),
            groups=Groups.load(saved["groups"]),
            past=Past.load(saved["past"]),
            habits=Habits.load(saved["habits"]),
            cycles=Cycles.load(saved["cycles"]),
            shapes={shape["track"]: Shape.load(shape) for shape in saved["shapes"]},
            ending=Ending.load(saved["ending"]),
            attendance=Attendance(
                pace=attendance["pace"],
                patience=attendance["patience"],
                alive=attendance["alive"],
                interleaved=attendance["interleaved"],
            ),
        )


def time_place(schema: Schema, table: Table) -> int:
    place = schema.place_of(table, next(c for c in schema.columns if c.role == TIME))
    assert place is not None  # the table has been read by this schema, which requires the column
    return place


def time_cells(schema: Schema, table: Table) -> Cells:
    return table.columns[time_place(schema, table)]


def with_times(batch: Batch, schema: Schema, clock: Clock) -> tuple[Batch, Times]:
    """A row that has no time is a bad row."""
    table, place = batch.table, time_place(schema, batch.table)
    times = read_times(table.columns[place], clock)
    causes = dict(batch.causes)
    for row in np.flatnonzero(np.isnan(times.seconds) & ~batch.bad).tolist():
        cause = (
            f"{table.cell(row, place)[:60]!r} is not a time" if times.bad[row] else "it is blank"
        )
        causes[row] = f"column {table.names[place]!r}: {cause}"
    return batch._replace(bad=batch.bad | np.isnan(times.seconds), causes=causes), times
