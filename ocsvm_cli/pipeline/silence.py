"""Notice a group that has stopped sending rows."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.detection.series_reasons import duration
from ocsvm_cli.features.series.history import History
from ocsvm_cli.features.series.learning import FEWEST_CELLS
from ocsvm_cli.features.series.tracks import Tracks
from ocsvm_cli.pipeline.incident import Incident, Moment
from ocsvm_cli.table.cells import Cells, as_text, take
from ocsvm_cli.table.clocks import DATE

# When no group sends anything, only this computer's clock shows it. It is believed after this
# many seconds, and after twice the time between the last two deliveries.
_LEAST_IDLE = 900.0
# The rows of `Silences._marks`.
_LAST, _BEFORE, _HEARD, _REPORTED = range(4)


class Silences:
    """A silence is found when its group comes back, or when the others have gone on without it."""

    def __init__(self, history: History) -> None:
        self._history, self._attendance = history, history.series.attendance
        # By group: the times of its last two rows, how many it has sent, and whether its present
        # silence has been reported.
        self._marks = np.zeros((4, 0))
        self._cells: list[str] = []  # the time of its last row, as typed
        self._opening: Moment | None = None  # the first row of all
        self._by_time = self._attendance.interleaved
        self._delivered, self._wait, self._fed = time.time(), 0.0, False

    def feed(self, group: Indices, seconds: Floats, cells: Cells) -> list[Incident]:
        """The silences that these rows end."""
        if not len(group):
            return []
        if not self._fed:
            self._wait = time.time() - self._delivered
        self._delivered, self._fed = time.time(), True
        self._opening = self._opening or Moment(float(seconds[0]), _texts(cells, np.array([0]))[0])
        self._make_room()
        marks, patience = self._marks, self._patience()
        latest = np.maximum.accumulate(np.concatenate([[self._now()], seconds]))
        self._by_time &= bool((latest[1:] - seconds <= self._attendance.patience[-1]).all())
        order = np.argsort(group, kind="stable")
        tracks, times = Tracks(group[order]), seconds[order]
        last = tracks.previous(times, marks[_LAST])
        since = np.fmax(last, tracks.previous(last, marks[_BEFORE]))  # one late row opens no gap
        gaps = times - since > tracks.each(patience[tracks.ids])
        gaps[tracks.starts] &= marks[_REPORTED, tracks.ids] == 0
        found = []
        for at in np.flatnonzero(gaps).tolist():
            before, after = _texts(cells, order[[at - 1, at]])
            number = int(tracks.track[at])
            start = Moment(float(last[at]), before if tracks.position[at] else self._cells[number])
            found.append(self._incident(number, start, Moment(float(times[at]), after)))
        marks[_HEARD, tracks.ids] += tracks.lengths
        marks[_REPORTED, tracks.ids] = 0
        ends = _texts(cells, order[tracks.starts + tracks.lengths - 1])
        for number, cell in zip(tracks.ids.tolist(), ends, strict=True):
            self._cells[number] = cell
        return found

    def overdue(self, ended: bool) -> list[Incident]:
        """The silences that go on. A file of group after group shows them only at its end."""
        marks, alive = self._marks, self._attendance.alive[:-1]
        heard = marks[_HEARD] > 0
        # Groups that came and went in training are no fleet, and one of them ending is no fault.
        if not (heard.any() and (ended or self._by_time) and alive.mean() >= 0.5):
            return []
        newest = int(np.where(heard, marks[_LAST], -np.inf).argmax())
        now, idle = self._now(), time.time() - self._delivered
        if self._history.series.clock.kind == DATE and idle > max(_LEAST_IDLE, 2 * self._wait):
            now += idle * (not self._fed)
        # An input with under half of the fleet in it is not expected to have the rest.
        expected = heard | (2 * heard.sum() >= alive.sum())
        late = expected & (now - marks[_LAST] > self._patience()) & (marks[_REPORTED] == 0)
        marks[_REPORTED, late] = 1
        end = Moment(now, self._cells[newest])
        return [
            self._incident(number, Moment(marks[_LAST, number], self._cells[number]), end)
            for number in np.flatnonzero(late).tolist()
        ]

    def expect_nobody(self) -> None:
        """For the training rows themselves, where a group may begin at any time."""
        self._opening = Moment(np.nan, "")

    def save(self) -> dict[str, Any]:
        marks, cells = self._marks, self._cells
        return {"marks": marks, "cells": cells, "delivered": self._delivered, "wait": self._wait}

    def restore(self, saved: dict[str, Any], groups: Indices) -> None:
        if saved["cells"]:
            self.expect_nobody()
            self._make_room()
            self._marks[:, groups[: len(saved["cells"])]] = saved["marks"]
            for number, cell in zip(groups.tolist(), saved["cells"], strict=False):
                self._cells[number] = cell
            self._delivered, self._wait = float(saved["delivered"]), float(saved["wait"])

    def _now(self) -> float:
        return float(self._marks[_LAST].max(initial=-np.inf, where=self._marks[_HEARD] > 0))

    def _make_room(self) -> None:
        """Groups that were alive at the end of training are awaited from the first row on."""
        assert self._opening is not None
        numbers, alive = (
            np.arange(len(self._cells), len(self._history.names)),
            self._attendance.alive,
        )
        more = np.zeros((4, len(numbers)))
        more[_LAST] = np.where(alive.take(numbers, mode="clip"), self._opening.seconds, np.nan)
        more[_BEFORE] = np.nan
        self._marks = np.concatenate([self._marks, more], axis=1)
        self._cells += [self._opening.cell] * len(numbers)

    def _patience(self) -> Floats:
        """A new group is missed once it has sent enough rows to be taken for a regular one."""
        patience, numbers = self._attendance.patience, np.arange(len(self._cells))
        regular = (numbers < len(patience) - 1) | (self._marks[_HEARD] >= FEWEST_CELLS)
        return np.where(regular, patience.take(numbers, mode="clip"), np.inf)

    def _incident(self, group: int, start: Moment, end: Moment) -> Incident:
        kind, pace = self._history.series.clock.kind, self._attendance.pace.take(group, mode="clip")
        wait, usual = duration(end.seconds - start.seconds, kind), duration(float(pace), kind)
        reasons = f"silent for {wait} (usually a row every {usual})"
        return Incident(self._history.names[group], start, end, 0, level=-np.inf, reasons=reasons)


def _texts(cells: Cells, rows: Indices) -> list[str]:
    return list(as_text(take(cells, rows)).to_pylist())
