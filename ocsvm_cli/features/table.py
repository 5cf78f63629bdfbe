"""Rows as they were read, with what is needed to say where each came from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from ocsvm_cli.arrays import Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.cells import Cells, as_text, chunks_of, take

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


def column_names(header: Sequence[str]) -> list[str]:
    """Usable names for the cells of a header."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = " ".join(cell.strip().strip('"').split()) or f"column_{place}"
        while name in names:
            name = f"{name}_{place}"
        names[name] = None
    return list(names)


def fold(name: str) -> str:
    """A name or a category, as it is compared."""
    plain = name if name.isascii() else normalize("NFC", name)
    return " ".join(plain.strip().strip('"\0').split()).casefold()


def find_names(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Each wanted name's place in `names`: spelt exactly so, or else in any letter case."""
    exact = {name: place for place, name in enumerate(names)}
    taken = set(wanted)
    loose: dict[str, int] = {}
    if not taken <= exact.keys():
        loose = {fold(name): place for name, place in reversed(exact.items()) if name not in taken}
    return [exact[name] if name in exact else loose.get(fold(name)) for name in wanted]


def select(choices: Sequence[str | int], names: Sequence[str], option: str) -> list[int]:
    """The places of columns given by name or 1-based position, singly or comma-separated."""
    places = []
    for choice in map(str, choices):
        whole = find_names([choice], names)[0] is not None
        for part in [choice] if whole else filter(None, map(str.strip, choice.split(","))):
            place = find_names([part], names)[0]
            if place is None and part.isdecimal():
                place = int(part) - 1
                if not 0 <= place < len(names):
                    raise InputError(f"{option}: no column {part}; positions are 1 to {len(names)}")
            if place is None:
                raise InputError(f"{option}: no column {part!r}{suggestion(part, names)}")
            places.append(place)
    return list(dict.fromkeys(places))


def suggestion(name: str, names: Sequence[str], called: str = "the columns") -> str:
    from difflib import get_close_matches

    folded = {fold(known): known for known in names}
    if close := get_close_matches(fold(name), folded, 1, 0.5):
        return f"; did you mean {folded[close[0]]!r}?"
    return f"; {called} are {listing(names)}"


def listing(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most + 1 else ""
    return ", ".join(names[:most] if more else names) + more
