"""A ranking in a person's terms: which row each finding is, its cause, and how rare it is."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ocsvm_cli.features.identifiers import COUNTER, ID
from ocsvm_cli.features.schema import CATEGORY, GROUP, LABEL, NUMBER, TIME, TIMESTAMP, Column
from ocsvm_cli.io.streams import STDIN
from ocsvm_cli.pipeline.ranking import Ranking
from ocsvm_cli.table.cells import as_text
from ocsvm_cli.table.names import listing, select
from ocsvm_cli.text import printable

_MOST_CAUSES = 5  # in the line that sums them up
# A category with this many choices, such as a vendor, helps to tell which row is meant.
_TELLING_CHOICES = 8


class Cause(NamedTuple):
    name: str
    place: int | None  # of the column to blame, among a batch's values
    findings: list[int]  # their places in the ranking


class Digest:
    """Columns are places in the result's table. Every text that it gives is printable."""

    def __init__(self, ranking: Ranking, *, files: Sequence[str], show: Sequence[str] = ()) -> None:
        names = (os.path.basename(os.path.normpath(path)) for path in files)
        self.source = printable(listing(["standard input" if n == STDIN else n for n in names], 2))
        self.ranking, self.model = ranking, ranking.run.model
        self.table, self.added = ranking.result.batch.table, ranking.result.added
        self.incidents = ranking.run.request.incidents
        self.chosen = select(show, self.table.names, "--show")
        self.cells = cache(self._cells)
        schema = self.model.schema
        self.columns = dict(enumerate(schema.used)) | self.model.context.date_columns(schema)
        self._places = {} if self.incidents else schema.hints().find(self.table)
        self._kinds = {self._places[c.name]: c for c in schema.columns if c.name in self._places}

    @property
    def height(self) -> int:
        return self.table.height

    def heading(self, column: int) -> str:
        return printable(self.table.names[column])

    def numeric(self, column: int) -> bool:
        kind = self._kinds.get(column)
        return kind.role == NUMBER if kind else False

    def column_of(self, place: int) -> int | None:
        """Where the column at this place among a batch's values is."""
        return self._places.get(self.columns[place].name) if place in self.columns else None

    def blamed(self, finding: int) -> list[int | None]:
        return [self.column_of(place) for place in self.ranking.blamed[finding].tolist()]

    @cached_property
    def identifying(self) -> list[int]:
        """The columns that say which row this is, the most needed first."""
        if self.chosen or self.incidents:
            return self.chosen or list(range(len(self.table.names)))
        kinds = {j: kind for j, kind in self._kinds.items() if any(self.cells(j))}
        given = [j for j, kind in kinds.items() if kind.role in (TIME, GROUP, LABEL)]
        dates = [j for j, kind in kinds.items() if kind.why == TIMESTAMP and not self.model.series]
        telling = [j for j in self._by_interest if j in kinds and _telling(kinds[j])]
        return [*given, *self._ids[:1], *telling[:1], *dates[:1]]

    @cached_property
    def others(self) -> list[int]:
        """The other columns that are worth their room, the most interesting first."""
        if self.chosen:
            return []
        return [j for j in self._by_interest if j not in self.identifying and any(self.cells(j))]

    @cached_property
    def names(self) -> list[str]:
        """A short name for each finding: its id if it has one."""
        if self.incidents:
            return [f"#{rank}" for rank in range(1, self.height + 1)]
        ids = self.cells(self._ids[0]) if self._ids else [""] * self.height
        return [
            cell if 0 < len(cell) <= 14 and not cell.isdigit() else f"row {row}"
            for cell, row in zip(ids, self.added["row"].tolist(), strict=True)
        ]

    @cached_property
    def reasons(self) -> list[str]:
        errors = self.added.get("error") or [""] * self.height
        return [printable(e or r) for r, e in zip(self.added["reasons"], errors, strict=True)]

    @cached_property
    def rarities(self) -> list[str]:
        """Such as "1 in 2,000": how many normal rows there are to one that is as odd."""
        p_values = self.added["p_value"]
        if self.incidents:  # a silence has no values that could be rare
            p_values = np.where(self.ranking.blamed[:, 0] < 0, np.nan, p_values)
        return [f"1 in {float(f'{1 / p:.2g}'):,.10g}" if p > 0 else "" for p in p_values.tolist()]

    @cached_property
    def scores(self) -> list[str] | None:
        """Only under the paper's cut, whose ranking shows them."""
        if self.incidents or self.model.alarm_rate is not None:
            return None
        return ["" if math.isnan(score) else f"{score:.3g}" for score in self.added["score"]]

    @cached_property
    def causes(self) -> list[Cause]:
        """By the column that is named first; the cause of the worst finding leads."""
        causes: dict[tuple[str, int | None], list[int]] = {}
        for finding, place in enumerate(self.ranking.blamed[:, 0].tolist()):
            key: tuple[str, int | None]
            if place in self.columns:
                key = printable(self.columns[place].name), place
            elif self.incidents:
                key = "bad rows" if self.added["rows"][finding] else "silence", None
            else:
                bad = self.ranking.result.batch.bad[finding]
                key = "unreadable cells" if bad else "no one column", None
            causes.setdefault(key, []).append(finding)
        return [Cause(*key, findings) for key, findings in causes.items()]

    @property
    def title(self) -> str:
        read, more = counted(self.ranking.result.counts.read, "row"), self.ranking.left_out
        if not self.incidents:
            return f"The {self.height:,} oddest of {read} in {self.source}"
        worst = f"The worst {self.height:,} of " * bool(more)
        return f"{worst}{counted(self.height + more, 'incident')} in {read} of {self.source}"

    def summary(self) -> list[str]:
        """Sentences on the findings as a whole."""
        if not self.height:
            return ["No incidents." if self.incidents else "No rows to show."]
        causes = sorted(self.causes, key=lambda cause: -len(cause.findings))
        parts = [f"{len(cause.findings):,} for {cause.name}" for cause in causes]
        if len(parts) > _MOST_CAUSES + 1:
            rest = sum(len(cause.findings) for cause in causes[_MOST_CAUSES:])
            parts[_MOST_CAUSES:] = [f"{rest:,} for other causes"]
        sentences = [f"{', '.join(parts)}."]
        if (flagged := int(self.ranking.flagged.sum())) < self.height:
            which = {0: "None is", 1: "Only the first is"}.get(flagged)
            sentences.append(f"{which or f'Only the first {flagged:,} are'} odd enough to flag.")
        if (repeats := self.ranking.overview.repeats) and repeats.rows:
            rows = f"{'About ' * (not repeats.exact)}{repeats.rows:,}"
            copies = "is an exact copy" if repeats.rows == 1 else "are exact copies"
            read = self.ranking.result.counts.read
            sentences.append(f"{rows} of the {read:,} rows {copies} of another.")
        return sentences

    @cached_property
    def _ids(self) -> list[int]:
        return [j for j, kind in self._kinds.items() if kind.why in (ID, COUNTER, "index")]

    @cached_property
    def _by_interest(self) -> list[int]:
        """Categories with many choices, then the blamed columns, then the rest in their order."""
        blamed = {self.column_of(place) for place in np.unique(self.ranking.blamed).tolist()}

        def order(column: int) -> tuple[int, int]:
            kind = self._kinds.get(column)
            if kind and _telling(kind):
                return 0, -len(kind.choices)
            return (1 if column in blamed else 2), kind is not None and kind.role == NUMBER

        return sorted(range(len(self.table.names)), key=order)

    def _cells(self, column: int) -> list[str]:
        cells = self.table.columns[column]
        texts = [printable(cell.strip()) for cell in as_text(cells).to_pylist()]
        if pa.types.is_timestamp(cells.type):  # Arrow spells out zeros that nobody typed
            for zeros in (r"\.0+(?=$|[Z+-])", r"(?<=:\d\d):00(?=$|[Z+-])", r" 00:00$"):
                if all(re.search(zeros, text) for text in texts if text):
                    texts = [re.sub(zeros, "", text) for text in texts]
        return texts


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _telling(column: Column) -> bool:
    many = column.role == CATEGORY and len(column.choices) >= _TELLING_CHOICES
    return many or column.why == "free text"
