"""The evidence in a series: when the findings were, and the worst of them from close by."""

from __future__ import annotations

import time
from functools import cached_property, partial
from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection.series_reasons import SeriesExplainer
from ocsvm_cli.features.groups import find_groups
from ocsvm_cli.features.series.series import time_place
from ocsvm_cli.pipeline.traces import Traces
from ocsvm_cli.report.digest import Digest
from ocsvm_cli.report.figures import (
    BLUE,
    PALE,
    RED,
    Mark,
    Panel,
    clipped,
    date_axis,
    number_axis,
)
from ocsvm_cli.table.clock_fields import DAY
from ocsvm_cli.table.clocks import COUNTER, DATE, TIME_OF_DAY

_MOST_LANES, _MOST_LABELLED = 12, 30
_POINTS_AROUND = 100  # on either side of a finding, in its close-up
_MOST_POINTS = 700
_HEIGHT = 1.9
_LEAST_SHADED = 0.008  # of a close-up's width


class SeriesPlots:
    def __init__(self, digest: Digest) -> None:
        traces, series = digest.ranking.overview.traces, digest.model.series
        assert traces is not None and series is not None
        self._digest, self._series, self._traces = digest, series, traces
        self._spans, self._blamed = digest.ranking.spans, digest.ranking.blamed[:, 0].tolist()
        self._numbers = {place: at for at, place in enumerate(series.past.numbers.tolist())}
        self._timed = [at for at, span in enumerate(self._spans) if np.isfinite(span.start)]

    def timeline(self) -> Panel | None:
        """With a line for each group that has one of the worst findings, or else each cause."""
        every = list(dict.fromkeys(self._lane_of.values()))
        if not (lanes := sorted(every[:_MOST_LANES])):
            return None
        title, kind = "When they happened", "groups" if any(self._group_of) else "causes"
        if self._series.clock.kind == DATE and len(wall := self._traces.wall):
            days = (time.strftime("%Y-%m-%d", time.gmtime(t)) for t in (wall.min(), wall.max()))
            title += ", " + " to ".join(dict.fromkeys(days))
        title += f", in the worst {len(lanes)} of {len(every):,} {kind}" * (len(every) > len(lanes))
        return Panel(title, [], height=0.8 + 0.26 * len(lanes), draw=partial(self._timeline, lanes))

    def start_of(self, finding: int) -> str:
        digest = self._digest
        column = 0 if digest.incidents else time_place(digest.model.schema, digest.table)
        return digest.cells(column)[finding]

    def close_ups(self, findings: list[int], most: int) -> list[Panel]:
        """One for each of the worst of these findings that no earlier one shows."""
        panels: list[Panel] = []
        waiting = sorted(set(findings).intersection(self._timed)) if self._numbers else []
        while waiting and len(panels) < most:
            span, place = self._spans[first := waiting.pop(0)], self._blamed[first]
            at = self._numbers.get(place, 0)  # a silence shows in any column
            track = self._traces.of_column(at).take(self._traces.group == span.group)
            if not len(seconds := np.sort(track.seconds)):
                continue
            start, end = np.searchsorted(seconds, [span.start, span.end])
            around = max(_POINTS_AROUND, end - start)
            start, end = seconds.take([start - around, end + around], mode="clip")
            shown = [first] + [
                other
                for other in waiting
                if (self._spans[other].group, self._blamed[other]) == (span.group, place)
                and start <= self._spans[other].start <= self._spans[other].end <= end
            ]
            waiting = sorted(set(waiting) - set(shown))
            track = track.take((start <= track.seconds) & (track.seconds <= end))
            title, track = self._measure(track, at)
            if place not in self._numbers:
                title = f"{self._cause_of[first]}, seen in {title}"
            title += f" on {self._group_of[first]}" * bool(self._group_of[first])
            panels.append(
                Panel(title, shown, height=_HEIGHT, draw=partial(self._close_up, track, shown))
            )
        return panels

    def _measure(self, track: Traces, at: int) -> tuple[str, Traces]:
        """Its name. A counter is drawn as its rate, in the unit that reasons would use."""
        series = self._series
        name = clipped(self._digest.columns[int(series.past.numbers[at])].name, 30)
        own = int(series.tracks(track.group[:1].astype(np.intp), at)[0])
        if not series.habits.counter[own]:
            return name, track
        usual = float(np.median(np.nan_to_num(track.least[1] + track.most[1]))) / 2
        explainer = SeriesExplainer(self._digest.model)
        unit, factor = explainer.rate_unit(float(series.habits.pace[own]), usual)
        return name + unit, track._replace(least=factor * track.least, most=factor * track.most)

    @cached_property
    def _group_of(self) -> list[str]:
        digest = self._digest
        if digest.incidents:
            cells = [digest.cells(column) for column in range(2, len(digest.table.names))]
            names = [tuple(column[at] for column in cells) for at in range(digest.height)]
        else:
            found = find_groups(digest.model.schema, digest.table)
            names = [found.names[at] for at in found.rows]
        return [clipped(", ".join(cell or "blank" for cell in name), 28) for name in names]

    @cached_property
    def _cause_of(self) -> dict[int, str]:
        return {at: clipped(c.name, 28) for c in self._digest.causes for at in c.findings}

    @cached_property
    def _lane_of(self) -> dict[int, str]:
        return {at: self._group_of[at] or self._cause_of[at] for at in self._timed}

    def _timeline(self, lanes: list[str], axes: Any) -> list[Mark]:
        traces, lines = self._traces, {lane: line for line, lane in enumerate(lanes)}
        shown = [at for at in self._timed if self._lane_of[at] in lines]
        y = [lines[self._lane_of[at]] for at in shown]
        starts, ends = self._along(np.array([self._spans[at][1:] for at in shown]).T)
        if len(traces.seconds):
            whole = self._along(np.array([traces.seconds.min(), traces.seconds.max()]))
            axes.hlines(range(len(lines)), *whole, color=PALE, lw=2)
        axes.hlines(y, starts, ends, color=RED, lw=6, rasterized=len(y) > _MOST_POINTS)
        axes.plot(starts, y, "|", color=RED, ms=11, mew=2, rasterized=len(y) > _MOST_POINTS)
        axes.set_yticks(range(len(lines)), list(lines))
        axes.set(ylim=(len(lines) - 0.4, -0.9), xmargin=0.03)
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
        self._time_axis(axes)
        labels = [f"#{at + 1}" for at in shown[:_MOST_LABELLED]]
        return [Mark(x, line - 0.4, text) for x, line, text in zip(starts, y, labels, strict=False)]

    def _close_up(self, track: Traces, shown: list[int], axes: Any) -> list[Mark]:
        width = (
            float(np.ptp(track.seconds)) / _MOST_POINTS if len(track.seconds) > _MOST_POINTS else 0
        )
        track = track.thinned(width or 1e-9)
        steps = np.diff(track.seconds)
        # A line is not drawn across a gap in the rows.
        gaps = 1 + np.flatnonzero(steps > 5 * np.median(steps) if len(steps) else steps)
        x = np.insert(self._along(track.seconds), gaps, np.nan)
        (least, low), (most, high) = (np.insert(p, gaps, np.nan, 1) for p in track[3:])
        axes.fill_between(x, low, high, color=PALE, lw=0)
        # A point that stands for several rows is drawn through both extremes, the nearer first.
        falling = np.diff(least + most, prepend=np.nan) < 0
        y = np.where(falling, [most, least], [least, most]).T.ravel()
        axes.plot(x.repeat(2), y, color=BLUE, lw=0.9)
        spans = self._along(np.array([self._spans[at][1:] for at in shown]))
        margin = _LEAST_SHADED / 2 * np.ptp([np.nanmin(x), np.nanmax(x), *spans.ravel()])
        number_axis(axes, "y")
        axes.set(xmargin=0.01, ymargin=0.16)
        self._time_axis(axes)
        marks = []
        for at, (start, end) in zip(shown[:_MOST_LABELLED], spans, strict=False):
            axes.axvspan(start - margin, end + margin, color=RED, alpha=0.18, lw=0)
            bottom, top = axes.get_ylim()
            marks.append(Mark(start, top - 0.08 * (top - bottom), f"#{at + 1}"))
        return marks

    @cached_property
    def _zones(self) -> tuple[Floats, Floats]:
        """Times in order, and how far the local clock was ahead at each."""
        order = np.argsort(self._traces.seconds)
        seconds = self._traces.seconds[order]
        return (seconds, self._traces.wall[order] - seconds) if len(order) else (np.zeros(1),) * 2

    def _along(self, seconds: Floats) -> Floats:
        """Places on the time axis: days on the local clock, or a counter's own values."""
        if self._series.clock.kind == COUNTER:
            return seconds
        ahead = np.interp(seconds, *self._zones) * (self._series.clock.kind != TIME_OF_DAY)
        days: Floats = (seconds + ahead) / DAY
        return days

    def _time_axis(self, axes: Any) -> None:
        if self._series.clock.kind == COUNTER:
            number_axis(axes, "x")
        else:
            date_axis(axes, days=self._series.clock.kind != TIME_OF_DAY)
