"""The step of a run that gathers flagged rows and silences into incidents, each written once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.detection.model import Model
from ocsvm_cli.detection.series_reasons import OUTSIDE, STUCK, SeriesExplainer, symptoms
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.series.history import History
from ocsvm_cli.features.series.series import time_cells
from ocsvm_cli.features.series.tracks import Tracks
from ocsvm_cli.pipeline.episodes import LASTING_SHARE, Episode, OddRow, follow
from ocsvm_cli.pipeline.incident import Incident, Moment
from ocsvm_cli.pipeline.silence import Silences
from ocsvm_cli.table.cells import as_text, take
from ocsvm_cli.table.clocks import COUNTER

# An incident ends after this many seconds of calm, within these bounds on the number of rows.
_CALM_SECONDS, _FEWEST_CALM_ROWS, _MOST_CALM_ROWS = 7200.0, 6, 30
_ROWS_AT_ONCE = 10_000  # that are turned into Python's own numbers


class Incidents:
    def __init__(self, model: Model, history: History, alarm: float) -> None:
        """A row is flagged if its level is under `alarm`."""
        assert model.tail is not None
        self._model, self._history, self._series = model, history, history.series
        self._explainer = SeriesExplainer(model)
        self._tail, self._cut = model.tail, model.tail.usual - alarm
        # After the used columns comes one that is to blame for bad rows.
        self._columns = [*(column.name for column in model.schema.used), ""]
        self._open: dict[int, list[Episode]] = {}  # by group
        self._counts = np.zeros(0)  # of each group's rows
        self.silences = Silences(history)
        calm = _CALM_SECONDS / self._series.attendance.pace
        if self._series.clock.kind == COUNTER:
            calm[:] = _MOST_CALM_ROWS
        self._gaps = calm.clip(_FEWEST_CALM_ROWS, _MOST_CALM_ROWS).astype(int).tolist()

    @property
    def bar(self) -> float:
        """Rows whose levels are above this play no part, and need no exact level."""
        return self._tail.usual - min(LASTING_SHARE * self._cut, self._cut)

    def feed(self, batch: Batch, levels: Floats, rows: Indices) -> list[Incident]:
        """The incidents that end in these rows of the batch. A bad row's level is NaN."""
        context = self._series.past.context(batch.values)
        rows = rows[np.argsort(context.turn[rows], kind="stable")]
        group = context.group[rows].astype(np.intp)
        timed = ~np.isnan(context.wall[rows])
        cells = take(time_cells(self._model.schema, batch.table), rows[timed])
        found = self.silences.feed(group[timed], context.seconds[rows[timed]], cells)
        numbers, odd = self._number(group), np.flatnonzero(~(levels[rows] >= self.bar))
        ended: list[tuple[int, Episode]] = []
        for start in range(0, len(odd), _ROWS_AT_ONCE):
            some = odd[start : start + _ROWS_AT_ONCE]
            odd_rows = self._odd_rows(batch, levels, rows=rows[some], numbers=numbers[some])
            for number, row in zip(group[some].tolist(), odd_rows, strict=True):
                episodes = self._open.setdefault(number, [])
                done = follow(episodes, row, cut=self._cut, gap=self._gap(number))
                ended += [(number, episode) for episode in done]
        self._word(batch, [episode for _, episode in (*ended, *self._episodes())])
        for number, episodes in list(self._open.items()):
            over = self._counts[number] - self._gap(number)
            ended += [(number, episode) for episode in episodes if episode.last <= over]
            episodes[:] = [episode for episode in episodes if episode.last > over]
            if not episodes:
                del self._open[number]
        return _by_start(found + self._write(ended))

    def finish(self, ended: bool = True) -> list[Incident]:
        """The incidents that are still going on, when the input ends or else pauses."""
        return _by_start(self._write(self._episodes()) + self.silences.overdue(ended))

    def save(self) -> dict[str, Any]:
        episodes = [{"group": n, **episode.save(self._columns)} for n, episode in self._episodes()]
        return {"counts": self._counts, "episodes": episodes, "silences": self.silences.save()}

    def restore(self, saved: dict[str, Any], groups: Indices) -> None:
        """`groups` are the saved groups' numbers now."""
        self._counts = np.zeros(len(self._history.names))
        self._counts[groups[: len(saved["counts"])]] = saved["counts"]
        for fields in saved["episodes"]:
            if (episode := Episode.load(fields, self._columns)).columns:
                self._open.setdefault(int(groups[fields["group"]]), []).append(episode)
        self.silences.restore(saved["silences"], groups)

    def _gap(self, group: int) -> int:
        return int(self._gaps[min(group, len(self._gaps) - 1)])

    def _episodes(self) -> list[tuple[int, Episode]]:
        return [(group, episode) for group, some in self._open.items() for episode in some]

    def _number(self, group: Indices) -> Indices:
        """Each row's number among all the rows of its group, from 1."""
        more = np.zeros(len(self._history.names) - len(self._counts))
        self._counts = np.concatenate([self._counts, more])
        order, numbers = np.argsort(group, kind="stable"), np.empty(len(group), dtype=np.intp)
        numbers[order] = Tracks(group[order]).count(np.zeros(len(group), dtype=bool), self._counts)
        return numbers

    def _odd_rows(
        self, batch: Batch, levels: Floats, *, rows: Indices, numbers: Indices
    ) -> Iterator[OddRow]:
        past, values, bad = self._series.past, batch.values[:, rows], batch.bad[rows]
        context, levels = past.context(values), np.where(bad, -np.inf, levels[rows])
        blame = np.zeros((len(rows), len(self._columns)))
        blame[~bad, :-1] = self._explainer.blame(values[:, ~bad])
        blame[bad, -1] = 1.0
        oddness = np.where(bad, 2 * abs(self._cut), self._tail.usual - levels)
        whole = oddness + (self._tail.best - self._tail.usual)
        blame *= (whole / (blame.sum(axis=1) + 1e-300))[:, None]
        kinds = np.full(blame.shape, OUTSIDE)
        kinds[:, past.numbers] = symptoms(context.findings).T
        kinds[:, -1] = STUCK + 1
        found, unrest = context.findings, np.zeros(blame.shape)
        unrest[:, past.numbers] = np.max([found.noise, found.stuck, found.shape], axis=0).T
        cells = as_text(take(time_cells(self._model.schema, batch.table), rows)).to_pylist()
        moments = map(Moment, context.seconds.tolist(), cells)
        figures = (part.tolist() for part in (levels, oddness, blame, unrest, kinds))
        return map(OddRow, rows.tolist(), numbers.tolist(), moments, *figures)

    def _word(self, batch: Batch, episodes: list[Episode]) -> None:
        """Put reasons into words while their rows are at hand."""
        waiting = [(e, e.witness) for e in episodes if e.witness and not e.written]
        for episode in episodes:
            episode.witness = None
        for episode, row in waiting:
            episode.reasons = batch.causes.get(row.place, "")
        if waiting := [(episode, row) for episode, row in waiting if not episode.reasons]:
            blame = np.zeros((len(waiting), len(self._columns)))
            for shares, (episode, row) in zip(blame, waiting, strict=True):
                shares[episode.columns] = [row.blame[column] for column in episode.columns]
            rows = batch.take(np.array([row.place for _, row in waiting]))
            texts, blamed = self._explainer.texts(rows, blame[:, :-1])
            for (episode, _), text, places in zip(waiting, texts, blamed.tolist(), strict=True):
                episode.reasons, episode.blamed = text, tuple(places)

    def _write(self, episodes: list[tuple[int, Episode]]) -> list[Incident]:
        found = [
            Incident(
                self._history.names[n],
                e.start,
                e.end,
                e.rows,
                level=e.level,
                reasons=e.reasons,
                blamed=e.blamed,
            )
            for n, e in episodes
            if not e.written
        ]
        for _, episode in episodes:
            episode.written = True
        return found


def _by_start(incidents: list[Incident]) -> list[Incident]:
    return sorted(incidents, key=lambda incident: (incident.start.seconds, incident.group))
