"""Rows as they were read, with what is needed to say where each came from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ocsvm_cli.arrays import Indices
from ocsvm_cli.errors import InputError
from ocsvm_cli.table.cells import (
    Cells,
    as_nullable_text,
    as_text,
    holds_numbers,
    joined,
    take,
)
from ocsvm_cli.table.names import column_names, find_names

MAX_COLUMNS = 20_000


class Source(NamedTuple):
    """One file, pipe or array."""

    name: str
    unit: str = "row"  # what `Table.lines` counts
    preamble: int = 0  # records above the first row: titles, the header and units
    delimiter: str = ""  # of text that is split into columns
    sheet: str = ""  # of a workbook
    decimal: str = ""  # the mark that the user gave
    first_row: tuple[str, ...] = ()  # its cells of text, which show how numbers are written
    pandas_index: tuple[str, ...] = ()  # the columns that were a DataFrame's index


class Table(NamedTuple):
    header: list[str]  # as typed
    names: list[str]  # trimmed, never empty, all different
    named: bool  # False where the names were made up
    columns: list[Cells]
    sources: list[Source]
    source: Indices  # by row
    lines: Indices  # by row
    faults: dict[int, str]  # rows that could not be split into these columns

    @classmethod
    def of(
        cls,
        header: Sequence[str] | None,
        columns: list[Cells],
        source: Source,
        lines: Indices,
        faults: dict[int, str] | None = None,
    ) -> Table:
        check_width(len(columns), source.name)
        names = column_names([""] * len(columns) if header is None else header)
        typed = names if header is None else list(header)
        origin = np.zeros(len(lines), dtype=np.intp)
        return cls(typed, names, header is not None, columns, [source], origin, lines, faults or {})

    @property
    def height(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        source = self.sources[self.source[row]]
        return f"{source.name}, {source.unit} {self.lines[row]}"

    def cell(self, row: int, column: int) -> str:
        return str(as_text(self.columns[column].slice(row, 1))[0].as_py())

    def take(self, rows: Indices) -> Table:
        faults = {}
        if self.faults:
            places = np.flatnonzero(np.isin(rows, list(self.faults))).tolist()
            faults = {place: self.faults[int(rows[place])] for place in places}
        return self._replace(
            columns=[take(column, rows) for column in self.columns],
            source=self.source[rows],
            lines=self.lines[rows],
            faults=faults,
        )

    def part(self, start: int, stop: int) -> Table:
        """Consecutive rows, without a copy."""
        return self._replace(
            columns=[column[start:stop] for column in self.columns],
            source=self.source[start:stop],
            lines=self.lines[start:stop],
            faults={row - start: why for row, why in self.faults.items() if start <= row < stop},
        )

    def keep(self, rows: Indices) -> Table:
        """`take` for ascending rows, which copies nothing if they are all of them."""
        return self if len(rows) == self.height else self.take(rows)

    def arranged_like(self, first: Table) -> Table:
        """This table with the columns of `first`, in its order."""
        if self.names == first.names:
            return self._replace(header=first.header, named=first.named)
        order = list(range(len(self.names)))
        here, there = self.sources[0].name, first.sources[0].name
        if self.named and first.named:
            found = find_names(first.names, self.names)
            order = [place for place in found if place is not None]
            lacking = [name for name, at in zip(first.names, found, strict=True) if at is None]
            extra = [name for place, name in enumerate(self.names) if place not in order]
            if lacking or extra:
                has, lacks = (there, here) if lacking else (here, there)
                raise InputError(f"{has} has a column {(lacking + extra)[0]!r} that {lacks} lacks")
        elif len(self.names) != len(first.names):
            raise InputError(
                f"{here} has {len(self.names)} columns, but {there} has {len(first.names)}"
            )
        sources = [
            s._replace(first_row=s.first_row and tuple(s.first_row[j] for j in order))
            for s in self.sources
        ]
        return first._replace(
            columns=[self.columns[j] for j in order],
            sources=sources,
            source=self.source,
            lines=self.lines,
            faults=self.faults,
        )


def check_width(width: int, name: str) -> None:
    if not width:
        raise InputError(f"{name} has no columns")
    if width > MAX_COLUMNS:
        raise InputError(f"{name} has {width:,} columns; the limit is {MAX_COLUMNS:,}")


def common_type(parts: Sequence[Cells]) -> pa.DataType:
    """For parts of one column. Where their types differ, they are all numbers or else all text."""
    typed = [part for part in parts if part.null_count < len(part)] or parts[:1]
    kinds = {part.type for part in typed}
    if len(kinds) > 1:
        kinds = {pa.float64() if all(map(holds_numbers, typed)) else pa.string()}
    return kinds.pop()


def converted(part: Cells, kind: pa.DataType) -> Cells:
    """`kind` is the `common_type` of this part and others."""
    if part.type == kind:
        return part
    if part.null_count == len(part):
        return pa.nulls(len(part), kind)
    return as_nullable_text(part) if kind == pa.string() else part.cast(kind, safe=False)


def _stacked(parts: Sequence[Cells]) -> Cells:
    kind = common_type(parts)
    return joined([converted(part, kind) for part in parts])


def concatenate(tables: Sequence[Table]) -> Table:
    """Tables with the same columns, one under another."""
    if len(tables) == 1:
        return tables[0]
    columns = [_stacked(parts) for parts in zip(*(t.columns for t in tables), strict=True)]
    sources: dict[Source, int] = {}
    faults: dict[int, str] = {}
    origins, start = [], 0
    for table in tables:
        places = np.array([sources.setdefault(source, len(sources)) for source in table.sources])
        origins.append(places[table.source])
        faults |= {start + row: fault for row, fault in table.faults.items()}
        start += table.height
    return tables[0]._replace(
        columns=columns,
        sources=list(sources),
        source=np.concatenate(origins),
        lines=np.concatenate([table.lines for table in tables]),
        faults=faults,
    )
