"""Rows as they were read, with what is needed to say where each came from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ocsvm_cli.arrays import Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.table.cells import Cells, as_text, chunks_of, take
from ocsvm_cli.table.names import column_names, find_names

MAX_COLUMNS = 20_000


class Source(NamedTuple):
    """One file, pipe or array."""

    name: str
    unit: str = "row"  # what `Table.lines` counts
    decimal_comma: tuple[bool, ...] = ()  # by column; empty if there is none
    preamble: int = 0  # records above the first row: titles and the header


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

    def decimal_comma(self, column: int) -> Mask | None:
        """The rows in which this column's decimal mark is a comma; None if there are none."""
        flags = [bool(s.decimal_comma) and s.decimal_comma[column] for s in self.sources]
        return np.array(flags)[self.source] if any(flags) else None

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
            s._replace(decimal_comma=s.decimal_comma and tuple(s.decimal_comma[j] for j in order))
            for s in self.sources
        ]
        return first._replace(
            columns=[self.columns[j] for j in order],
            sources=sources,
            source=self.source,
            lines=self.lines,
            faults=self.faults,
        )


def concatenate(tables: Sequence[Table]) -> Table:
    """Tables with the same columns, one under another."""
    if len(tables) == 1:
        return tables[0]
    columns = []
    for parts in zip(*(table.columns for table in tables), strict=True):
        alike = len({part.type for part in parts}) == 1
        chunks = [chunk for part in parts for chunk in chunks_of(part if alike else as_text(part))]
        columns.append(pa.chunked_array(chunks, parts[0].type if alike else pa.string()))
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
