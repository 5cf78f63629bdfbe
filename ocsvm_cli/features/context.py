"""What a row has besides its measured columns, when there is no time: its group and its dates."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.dates import IMPOSSIBLE
from ocsvm_cli.features.groups import GroupName, Groups, find_groups
from ocsvm_cli.features.schema import GROUP, Column, Schema
from ocsvm_cli.table.cells import Cells, take
from ocsvm_cli.table.clocks import DATE, DAY_FIRST, MONTH_FIRST, Clock, read_times, settle_clock
from ocsvm_cli.table.table import Table

# In place of a group's number: one that is too small to have its own normal, and one never seen.
SMALL_GROUP, NEW_GROUP = -1, -2
_FEWEST_IN_A_GROUP = 4
_CELLS_THAT_SETTLE_A_CLOCK = 5000


class DateColumn(NamedTuple):
    place: int  # among all the schema's columns
    clock: Clock


class Context(NamedTuple):
    """After a batch's used columns come its group, if there are groups, and then its dates."""

    groups: Groups | None = None  # those that have their own normal come first
    standing: int = 0  # how many those are
    dates: tuple[DateColumn, ...] = ()

    def add_to(self, batch: Batch, schema: Schema) -> Batch:
        table, lines = batch.table, []
        if self.groups:
            found = find_groups(schema, table)
            numbers = self.groups.numbers(found.names)
            numbers = np.select(
                [numbers < 0, numbers >= self.standing], [NEW_GROUP, SMALL_GROUP], numbers
            )
            lines.append(numbers[found.rows])
        for column in self.dates:
            place = schema.place_of(table, schema.columns[column.place])
            absent = np.full(table.height, np.nan)
            lines.append(
                absent if place is None else _read_dates(table.columns[place], column.clock)
            )
        return batch._replace(values=np.vstack([batch.values, *lines])) if lines else batch

    def identity(self, schema: Schema) -> int:
        """How many of a row's values tell it from another row. Its dates do not."""
        return len(schema.used) + bool(self.groups)

    def date_columns(self, schema: Schema) -> dict[int, Column]:
        """By their places among a batch's values."""
        columns = (schema.columns[column.place] for column in self.dates)
        return dict(enumerate(columns, self.identity(schema)))

    def new_groups(self, batch: Batch, schema: Schema) -> list[GroupName]:
        if not self.groups:
            return []
        rows = np.flatnonzero((batch.values[len(schema.used)] == NEW_GROUP) & ~batch.bad)
        return find_groups(schema, batch.table.take(rows)).names if len(rows) else []

    def save(self) -> dict[str, Any]:
        return {
            "groups": self.groups and self.groups.save(),
            "standing": self.standing,
            "dates": [{"place": place, "clock": clock.save()} for place, clock in self.dates],
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Context:
        return cls(
            groups=saved["groups"] and Groups.load(saved["groups"]),
            standing=saved["standing"],
            dates=tuple(DateColumn(d["place"], Clock.load(d["clock"])) for d in saved["dates"]),
        )


def fit_context(batch: Batch, schema: Schema) -> Context:
    table, context = batch.table, Context()
    if any(column.role == GROUP for column in schema.columns):
        found = find_groups(schema, table)
        every = Groups.of(found.names)
        rows = np.bincount(every.numbers(found.names)[found.rows], ~batch.bad, len(every.names))
        order = np.argsort(rows < _FEWEST_IN_A_GROUP, kind="stable")
        groups = Groups([every.names[number] for number in order if rows[number]])
        context = Context(groups, int(np.count_nonzero(rows >= _FEWEST_IN_A_GROUP)))
    dated = [place for place, column in enumerate(schema.columns) if column.why == "timestamp"]
    clocks = {place: _clock_of(table, place) for place in dated}
    return context._replace(dates=tuple(DateColumn(at, c) for at, c in clocks.items() if c))


def _clock_of(table: Table, place: int) -> Clock | None:
    """None for a column that has no dates, such as times of day."""
    rows = np.arange(0, table.height, 1 + table.height // _CELLS_THAT_SETTLE_A_CLOCK)
    cells = take(table.columns[place], rows)
    try:
        clock = settle_clock(cells, table.names[place])
    except InputError:  # day and month may be in doubt, which does not matter here
        clock = Clock(order=DAY_FIRST)
        if np.isnan(read_times(cells, clock).seconds).mean() > 0.5:
            return None
    return clock if clock.kind == DATE else None


def _read_dates(cells: Cells, clock: Clock) -> Floats:
    """A date is impossible only if it is so with day and month in either order."""
    times = read_times(cells, clock)
    dates, rows = times.wall.copy(), np.flatnonzero(times.bad)
    for order in (DAY_FIRST, MONTH_FIRST):
        if len(rows) and order != clock.order:
            again = read_times(take(cells, rows), clock._replace(order=order))
            dates[rows], rows = again.wall, rows[again.bad]
    dates[rows] = IMPOSSIBLE
    return dates
