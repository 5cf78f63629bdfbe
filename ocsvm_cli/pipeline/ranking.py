"""Keep the most atypical rows of any number of tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.detection.model import Model
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import Values
from ocsvm_cli.pipeline.scoring import Counts, Result, Scoring, levels_of
from ocsvm_cli.svm.parameters import is_integer
from ocsvm_cli.table.table import Table, concatenate
from ocsvm_cli.threads import by_slices

_SCREEN_FROM_ROWS = 10_000


class Shortlist(NamedTuple):
    """The worst rows of a stretch of the input, in the input's order."""

    table: Table
    rows: Indices  # within the stretch
    levels: Floats  # NaN for a bad row
    counts: Counts
    every_level: list[Floats]  # of all rows, if they were asked for


class Ranking(NamedTuple):
    scoring: Scoring
    count: int  # type: ignore[assignment]  # 0 for all
    exhaustive: bool = False  # score every row exactly, so that the flagged ones are all counted
    keep_levels: bool = False

    def check(self) -> Ranking:
        if not (is_integer(self.count) and self.count >= 0):
            raise InputError(f"n must be a whole number, or 0 for all rows, not {self.count!r}")
        return self

    def shortlist(self, table: Table, values: Values | None = None) -> Shortlist:
        scoring, model = self.scoring, self.scoring.model
        values = values or scoring.read(table)
        few = 0 < self.count < table.height / 20 and table.height > _SCREEN_FROM_ROWS
        if few and model.machine.kernel.gaussian and not (self.exhaustive or self.keep_levels):
            levels = _lowest_levels(model, values, self.count)
        else:
            levels = levels_of(model, values)
        flagged = scoring.flagged(values, levels)
        rows = np.flatnonzero(scoring.shown(values, flagged) & (levels != np.inf))
        rows = rows[self._worst(levels[rows])]
        counts = Counts.of(table, values, int(flagged.sum()))
        every_level = [levels] if self.keep_levels else []
        return Shortlist(table.keep(rows), rows, levels[rows], counts, every_level)

    def of_tables(self, tables: Iterable[Table]) -> list[Shortlist]:
        return [self.merge(map(self.shortlist, tables))]

    def merge(self, shortlists: Iterable[Shortlist]) -> Shortlist:
        """One for consecutive stretches, holding few rows at any time unless all are wanted."""
        waiting: list[Shortlist] = []
        for shortlist in shortlists:
            waiting.append(shortlist)
            if self.count and len(waiting) > 8:
                waiting = [self._join(waiting)]
        return self._join(waiting)

    def result(self, shortlist: Shortlist) -> Result:
        order = _worst_first(shortlist.levels)
        table, scoring = shortlist.table.take(order), self.scoring
        values, every = scoring.model.schema.read(table), np.arange(len(order))
        added = {
            "rank": every + 1,
            "row": shortlist.rows[order] + 1,
            **scoring.figures(shortlist.levels[order]),
            "reasons": scoring.reasons(table, values, every, always=True),
            **scoring.errors(values, every),
        }
        return Result(table, shortlist.rows[order], added, shortlist.counts)

    def _join(self, parts: Sequence[Shortlist]) -> Shortlist:
        counts, rows = Counts(), []
        for part in parts:
            rows.append(part.rows + counts.read)
            counts = counts.plus(part.counts)
        levels = np.concatenate([part.levels for part in parts])
        kept = self._worst(levels)
        table = concatenate([part.table for part in parts]).keep(kept)
        every_level = [levels for part in parts for levels in part.every_level]
        return Shortlist(table, np.concatenate(rows)[kept], levels[kept], counts, every_level)

    def _worst(self, levels: Floats) -> Indices:
        return np.sort(_worst_first(levels)[: self.count]) if self.count else np.arange(len(levels))


def _worst_first(levels: Floats) -> Indices:
    """Bad rows lead. Levels that differ only in their last bits tie, and keep the input's order."""
    fraction, exponent = np.frexp(np.where(np.isnan(levels), -np.inf, levels))
    return np.argsort(np.ldexp(np.round(fraction, 11), exponent), kind="stable")


def _lowest_levels(model: Model, values: Values, count: int) -> Floats:
    """Exact levels for every row that may be among the `count` lowest, and infinity for the rest.

    A few terms of f are a floor under it, and for most rows that floor is already too high.
    """
    encoder, machine, matrix = model.encoder, model.machine, values.matrix

    def floors(rows: Indices, terms: int) -> Floats:
        def of(part: slice) -> Floats:
            some = matrix[:, part] if len(rows) == len(levels) else matrix[:, rows[part]]
            return machine.lower_bounds(encoder.encode(some), terms, model.own(some))

        return by_slices(of, len(rows), encoder.width)

    levels, rows = np.where(values.bad, np.nan, np.inf), np.flatnonzero(~values.bad)
    terms = 64
    while 4 * terms < len(machine.alpha) and len(rows) > 10 * count + 1000:
        floor = floors(rows, terms)
        likely = rows[np.argpartition(floor, 2 * count + 200)[: 2 * count + 200]]
        bar = np.sort(model.levels(matrix[:, likely]))[count - 1]
        rows = rows[floor <= np.exp(bar) * (1 + 1e-6)]
        terms *= 6
    levels[rows] = model.levels(matrix[:, rows])
    return levels
