"""One run of a model over a stream of tables: parse, add context, encode, score."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.detection.model import Cut, Model
from ocsvm_cli.detection.reasons import Explainer, Reasons
from ocsvm_cli.detection.series_reasons import SeriesExplainer
from ocsvm_cli.features.batch import Batch, Counts
from ocsvm_cli.pipeline.flood import SAMPLE_ROWS, Flood, find_flood, is_flood
from ocsvm_cli.pipeline.new_groups import reporting_new_groups
from ocsvm_cli.pipeline.precision import in_doubt, true_digits
from ocsvm_cli.pipeline.result import Result
from ocsvm_cli.table.table import Table

if TYPE_CHECKING:
    from ocsvm_cli.pipeline.state import State

# Fewer rows than this are scored exactly in no time.
_FEWEST_FOR_QUICK = 4000


class Request(NamedTuple):
    """What is asked of one run. Both ways to move the cut are None for the model's own."""

    alarm_rate: float | None = None
    threshold: float | None = None
    predict: bool = False
    explain: bool = False
    only_anomalies: bool = False
    incidents: bool = False
    state: str | None = None  # the path of its file


class Run(NamedTuple):
    model: Model
    cut: Cut
    request: Request
    on_bad_row: str

    def new_state(self) -> State:
        """What a run with time remembers."""
        from ocsvm_cli.pipeline.state import State

        return State(self.model, self.cut.alarm, self.request.state)

    def batches(self, tables: Iterable[Table], state: State | None = None) -> Iterator[Batch]:
        """If a bad row ends the run, the rows above it come first, wherever the tables were cut."""
        batches: Iterator[Batch] = map(self.model.parse, tables)
        if self.model.series:
            batches = (state or self.new_state()).timeline.batches(tables)
        elif self.model.context.groups:
            batches = reporting_new_groups(self.model, batches)
        for batch in batches:
            if batch.causes and self.on_bad_row == "fail":
                if good := min(batch.causes):
                    yield batch.take(np.arange(good))
                raise batch.first_error()
            yield batch

    def results(self, tables: Iterable[Table], state: State | None = None) -> Iterator[Result]:
        """Every row that is asked for, with its scores, as soon as it has been read."""
        for batch in self.batches(tables, state):
            levels, rough = self._levels_to_show(batch)
            flagged = self.flagged(batch, levels)
            rows = np.flatnonzero(self.shown(batch, flagged))
            shown, added = batch.keep(rows), self.scores(levels[rows])
            if rough is not None:
                added = true_digits(added, rough[rows], model=self.model, levels=levels[rows])
            if self.request.predict:
                added["prediction"] = np.where(flagged[rows], -1, 1)
            if self.request.explain:
                added["reasons"] = self.reasons(shown, flagged[rows])
            counts = self.counts(batch, flagged)
            yield Result(shown, rows=rows, added=added | self.errors(shown), counts=counts)
            if state and state.paused():
                state.checkpoint()

    def levels(self, batch: Batch, bar: float = np.inf) -> Floats:
        """NaN for a bad row, and infinity for a row that is proved to lie above `bar`."""
        levels = np.full(batch.height, np.nan)
        good = ~batch.bad & self._unseen(batch)
        levels[good] = self.model.levels(batch.values if good.all() else batch.values[:, good], bar)
        return levels

    def kept(self, batch: Batch) -> Mask:
        """All rows but the bad ones that are skipped, and those that an earlier run has had."""
        return (~batch.bad | (self.on_bad_row == "flag")) & self._unseen(batch)

    def flagged(self, batch: Batch, levels: Floats) -> Mask:
        return self.kept(batch) & (batch.bad | (levels < self.cut.alarm))

    def shown(self, batch: Batch, flagged: Mask) -> Mask:
        return flagged if self.request.only_anomalies else self.kept(batch)

    def scores(self, levels: Floats) -> dict[str, Any]:
        scores = self.model.scores(levels, self.cut)
        return {"score": scores.score, "log_ratio": scores.log_ratio, "p_value": scores.p_value}

    def reasons(self, batch: Batch, flagged: Mask) -> list[str]:
        return self.explained(batch, flagged).texts

    def explained(self, batch: Batch, flagged: Mask) -> Reasons:
        explainer = SeriesExplainer(self.model) if self.model.series else Explainer(self.model)
        return explainer.reasons(batch, flagged)

    def counts(self, batch: Batch, flagged: Mask) -> Counts:
        counts = Counts.of(batch, int(flagged.sum()))
        counts = counts._replace(seen=int(np.count_nonzero(~self._unseen(batch))))
        if self.request.incidents or not is_flood(counts, *self._promise()):
            return counts
        rows = np.flatnonzero(flagged & ~batch.bad)
        some = rows[:: 1 + len(rows) // SAMPLE_ROWS]
        first = self.explained(batch.take(some), flagged[some]).blamed[:, 0]
        led = np.bincount(first[first >= 0]) * len(rows) / len(some)
        names = (column.name for column in self.model.schema.used)
        return counts._replace(moved=tuple(zip(names, led.tolist(), strict=False)))

    def flood(self, counts: Counts) -> Flood | None:
        """If these counts of a whole run are far beyond what the model promised."""
        return None if self.request.incidents else find_flood(counts, *self._promise())

    def errors(self, batch: Batch) -> dict[str, Any]:
        if self.on_bad_row != "flag":
            return {}
        return {"error": [batch.causes.get(row, "") for row in range(batch.height)]}

    def _promise(self) -> tuple[float, bool]:
        """The share of normal rows that is flagged, and whether bad rows are flagged too."""
        return self.model.calibration.alarm_rate(self.cut.alarm), self.on_bad_row == "flag"

    def _levels_to_show(self, batch: Batch) -> tuple[Floats, Mask | None]:
        """Also which of them are quick ones, if any are. Every verdict is exact."""
        model, cut = self.model, self.cut
        if self.request.only_anomalies:
            return self.levels(batch, cut.alarm), None
        # A series gives the same scores whole, through a pipe or in pieces.
        if batch.height < _FEWEST_FOR_QUICK or model.series or not model.machine.kernel.gaussian:
            return self.levels(batch), None
        levels = np.full(batch.height, np.nan)
        levels[~batch.bad] = model.levels(batch.good_values, quick=True)
        close = in_doubt(levels, model, cut)
        levels[close] = model.levels(batch.values[:, close])
        return levels, ~close & ~batch.bad

    def _unseen(self, batch: Batch) -> Mask:
        series = self.model.series
        return (
            series.past.context(batch.values).turn >= 0 if series else np.ones(batch.height, bool)
        )
