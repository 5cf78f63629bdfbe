"""Score tables as they come: what `score` and `predict` do to each piece of a stream."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.detection.model import Cut, Model
from ocsvm_cli.detection.reasons import Explainer
from ocsvm_cli.features.schema import Values, bad_row_error
from ocsvm_cli.table.names import fold
from ocsvm_cli.table.table import Table

PREFIX = "ocsvm_"


class Counts(NamedTuple):
    read: int = 0
    rejected: int = 0
    flagged: int = 0
    first_rejection: str = ""

    def plus(self, other: Counts) -> Counts:
        return Counts(
            self.read + other.read,
            self.rejected + other.rejected,
            self.flagged + other.flagged,
            self.first_rejection or other.first_rejection,
        )

    @classmethod
    def of(cls, table: Table, values: Values, flagged: int) -> Counts:
        row = min(values.causes, default=None)
        first = "" if row is None else f"{table.where(row)}: {values.causes[row]}"
        return cls(table.height, len(values.causes), flagged, first)


class Result(NamedTuple):
    """Rows to be shown, and the columns added to them: arrays of numbers, or lists of text."""

    table: Table
    rows: Indices  # their places in the table that was given
    added: dict[str, Any]
    counts: Counts

    @property
    def added_names(self) -> list[str]:
        """All take a prefix if one of them would clash with the input's."""
        names, taken = list(self.added), set(map(fold, self.table.names))
        while taken.intersection(names):
            names = [PREFIX + name for name in names]
        return names


class Scoring(NamedTuple):
    model: Model
    cut: Cut
    predict: bool = False
    explain: bool = False
    only_anomalies: bool = False
    on_bad_row: str = "fail"

    def read(self, table: Table) -> Values:
        values = self.model.schema.read(table)
        if values.causes and self.on_bad_row == "fail":
            raise bad_row_error(table, values)
        return values

    def until_failure(self, table: Table) -> Iterator[Result]:
        """The rows above a bad one are answered, however the stream was cut into tables."""
        values = self.model.schema.read(table)
        if values.causes and self.on_bad_row == "fail":
            if good := min(values.causes):
                yield self.score(table.take(np.arange(good)))
            raise bad_row_error(table, values)
        yield self.score(table, values)

    def score(self, table: Table, values: Values | None = None) -> Result:
        values = values or self.read(table)
        levels = levels_of(self.model, values)
        flagged = self.flagged(values, levels)
        rows = np.flatnonzero(self.shown(values, flagged))
        added = self.figures(levels[rows])
        if self.predict:
            added["prediction"] = np.where(flagged[rows], -1, 1)
        if self.explain:
            added["reasons"] = self.reasons(table, values, rows, flagged[rows])
        added |= self.errors(values, rows)
        counts = Counts.of(table, values, int(flagged.sum()))
        return Result(table.keep(rows), rows, added, counts)

    def kept(self, values: Values) -> Mask:
        """All rows but the bad ones that are skipped."""
        return ~values.bad | (self.on_bad_row == "flag")

    def flagged(self, values: Values, levels: Floats) -> Mask:
        return self.kept(values) & (values.bad | (levels < self.cut.alarm))

    def shown(self, values: Values, flagged: Mask) -> Mask:
        return flagged if self.only_anomalies else self.kept(values)

    def figures(self, levels: Floats) -> dict[str, Any]:
        """The three columns of scores; NaN for a bad row, whose level is NaN."""
        scores = self.model.scores(levels, self.cut)
        p_value = np.where(np.isnan(levels), np.nan, scores.p_value)
        return {"score": scores.score, "log_ratio": scores.log_ratio, "p_value": p_value}

    def errors(self, values: Values, rows: Indices) -> dict[str, Sequence[str]]:
        if self.on_bad_row != "flag":
            return {}
        return {"error": [values.causes.get(row, "") for row in rows.tolist()]}

    def reasons(self, table: Table, values: Values, rows: Indices, always: Any) -> list[str]:
        """Empty for a row with nothing unusual in it, unless `always` says otherwise."""
        explain, texts = Explainer(self.model), np.full(len(rows), "", dtype=object)
        wanted = always | explain.odd_alone(values.matrix[:, rows]).any(axis=0)
        places = np.flatnonzero(wanted & ~values.bad[rows])
        texts[places] = explain.reasons(table, rows[places], values.matrix[:, rows[places]])
        return list(texts.tolist())


def levels_of(model: Model, values: Values) -> Floats:
    """NaN for a bad row."""
    if not values.causes:
        return model.levels(values.matrix)
    levels = np.full(len(values.bad), np.nan)
    levels[~values.bad] = model.levels(values.matrix[:, ~values.bad])
    return levels
