"""The course of every measure of a series, thinned as far as is needed to hold it in memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.series.block import Past

_MOST_CELLS = 1_500_000  # points × columns of numbers; each takes 32 bytes


class Traces(NamedTuple):
    """Points in time. Each is one row, or stands for neighbouring rows of one group."""

    group: Floats
    seconds: Floats
    wall: Floats
    # Each is 2 × columns of numbers × points: the value, and then the expected band.
    least: Floats
    most: Floats

    def take(self, points: Indices | Mask) -> Traces:
        return Traces._make(part[..., points] for part in self)

    def of_column(self, at: int) -> Traces:
        return self._replace(least=self.least[:, at], most=self.most[:, at])

    def thinned(self, width: float) -> Traces:
        """One point for each group and each stretch of `width` seconds, with its extremes."""
        order = np.lexsort((self.seconds, self.group))
        stretch, group = np.floor(self.seconds[order] / width), self.group[order]
        new = (np.diff(stretch, prepend=-np.inf) != 0) | (np.diff(group, prepend=-1) != 0)
        starts = np.flatnonzero(new)
        return self.take(order[starts])._replace(
            least=np.fmin.reduceat(self.least[..., order], starts, axis=-1),
            most=np.fmax.reduceat(self.most[..., order], starts, axis=-1),
        )


class Tracer:
    def __init__(self, past: Past) -> None:
        self._past, self._most = past, _MOST_CELLS // max(len(past.numbers), 1)
        self._parts: list[Traces] = []
        self._width = 0.0  # of a point in seconds, once rows have had to be merged

    def feed(self, batch: Batch) -> None:
        for start in range(0, max(batch.height, 1), self._most):
            rows = slice(start, start + self._most)
            context = self._past.context(batch.values[:, rows])
            found = context.findings
            least = np.array([found.measured, found.expected - found.band])
            most = np.array([found.measured, found.expected + found.band])
            every = Traces(context.group, context.seconds, context.wall, least=least, most=most)
            self._add([every.take(~batch.bad[rows] & (context.turn >= 0))])

    def merge(self, other: Tracer) -> None:
        self._add(other._parts)

    def finish(self) -> Traces:
        traces = _joined(self._parts)
        return traces.thinned(self._width) if self._width else traces

    def _add(self, parts: list[Traces]) -> None:
        self._parts += parts
        if sum(len(part.group) for part in self._parts) <= self._most:
            return
        traces = _joined(self._parts)
        steps = np.diff(np.unique(traces.seconds))
        # Widths are powers of two, so that the points of one merge whole into those of the next.
        width = self._width or 2.0 ** np.ceil(np.log2(np.median(steps) if len(steps) else 1.0))
        while len((traces := traces.thinned(width)).group) > self._most / 2 and width < steps.sum():
            width *= 2
        self._parts, self._width = [traces], width


def _joined(parts: Sequence[Traces]) -> Traces:
    return Traces._make(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True))
