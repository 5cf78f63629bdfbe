"""The step of a run that gives each row its time, its group and its past."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.detection.model import Model
from ocsvm_cli.errors import warn
from ocsvm_cli.features.batch import Batch, join_batches
from ocsvm_cli.features.groups import find_groups, group_words
from ocsvm_cli.features.series.history import History
from ocsvm_cli.features.series.series import with_times
from ocsvm_cli.pipeline.seen import Seen
from ocsvm_cli.table.table import Table

# An input is out of order if this share of its steps go back in time: of all steps, as when the
# newest row is first, or by more than a few paces, as when the rows are shuffled.
_MOSTLY_BACK, _OFTEN_FAR_BACK, _FEW_PACES = 0.75, 0.3, 10
_FEWEST_STEPS_BACK, _FEWEST_FAR_BACK = 2, 10


class Timeline:
    """Rows are taken as they come, unless the first of them show that they must be sorted."""

    def __init__(self, model: Model) -> None:
        assert model.series is not None
        self._model, self._series = model, model.series
        names = [model.schema.used[place].name for place in model.series.past.numbers]
        self.history = History(model.series, names)
        self.seen: Seen | None = None  # only a run with a state passes over rows
        self._latest = -np.inf  # the time of the last row that had one
        self._told = False

    def batches(self, tables: Iterable[Table]) -> Iterator[Batch]:
        stamped, first = map(self._stamp, tables), True
        for batch in stamped:
            rows = np.arange(batch.height)
            if first and self._out_of_order(batch):
                batch = join_batches([batch, *stamped])
                rows = np.argsort(self._series.past.context(batch.values).seconds, kind="stable")
            first = first and not batch.height
            yield self._add_past(batch, rows)

    def _stamp(self, table: Table) -> Batch:
        schema, past = self._model.schema, self._series.past
        batch, times = with_times(Batch(table, *schema.read(table)), schema, self._series.clock)
        values, found = past.with_room(batch.values), find_groups(schema, table)
        context = past.context(values)
        known = len(self.history.names)
        context.group[:] = self.history.numbers(found.names)[found.rows]
        self._tell_of_new(np.unique(context.group[~batch.bad & (context.group >= known)]))
        context.seconds[:], context.wall[:] = self._filled(times.seconds), times.wall
        return batch._replace(values=values)

    def _tell_of_new(self, groups: Floats) -> None:
        """Once in a run; and with a state, in the first run that has them."""
        if len(groups) and not self._told:
            self._told = True
            name = group_words(self._model.schema, self.history.names[int(groups[0])])
            more = f", as are {len(groups) - 1:,} more" * (len(groups) > 1)
            warn(
                f"{name} is new{more}; until a refit, a new group is judged by its own recent rows"
            )

    def _filled(self, seconds: Floats) -> Floats:
        """A row with no time is bad, but takes that of the row before so that it is known again."""
        seconds = np.concatenate([[self._latest], seconds])
        seconds = seconds[np.maximum.accumulate(np.arange(len(seconds)) * ~np.isnan(seconds))]
        self._latest = seconds[-1]
        return seconds[1:]

    def _out_of_order(self, batch: Batch) -> bool:
        context = self._series.past.context(batch.values)
        rows = np.flatnonzero(~batch.bad)
        rows = rows[np.argsort(context.group[rows], kind="stable")]
        steps = np.diff(context.seconds[rows])[np.diff(context.group[rows]) == 0]
        moves, back = np.count_nonzero(steps), np.count_nonzero(steps < 0)
        far = np.count_nonzero(steps < -_FEW_PACES * self._series.attendance.pace[-1])
        return bool(
            back >= max(_MOSTLY_BACK * moves, _FEWEST_STEPS_BACK)
            or far >= max(_OFTEN_FAR_BACK * moves, _FEWEST_FAR_BACK)
        )

    def _add_past(self, batch: Batch, rows: Indices) -> Batch:
        past = self._series.past
        context = past.context(batch.values)
        context.turn[rows] = np.arange(len(rows))
        if self.seen is not None:
            group = context.group.astype(np.intp)
            seen = self.seen.feed(group, context.seconds, batch.values[past.numbers])
            context.turn[seen] = -1
            causes = {row: cause for row, cause in batch.causes.items() if not seen[row]}
            batch = batch._replace(bad=batch.bad & ~seen, causes=causes)
        self.history.feed(batch.values, rows[~batch.bad[rows] & (context.turn[rows] >= 0)])
        return batch
