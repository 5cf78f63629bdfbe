"""Below the header: pass over empty rows and repeats of the header, and mark a row of totals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.arrays import Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.io.dialect import Hints
from ocsvm_cli.io.grid.head import Head
from ocsvm_cli.table.cells import Cells, as_text, from_texts, holds_bytes, literal, to_mask
from ocsvm_cli.table.names import column_names, fold
from ocsvm_cli.table.spelling import is_number
from ocsvm_cli.table.table import Table, concatenate
from ocsvm_cli.table.times import is_timestamp

_TOTALS = {"total", "totals", "total:", "grand total"}
_LABEL_COLUMNS = 3  # "Total" is looked for in this many of the first columns
_MOST_FOOTNOTES = 10  # lines with a single cell under a row of totals


def rows_of(tables: Iterable[Table], head: Head, hints: Hints | None) -> Iterator[Table]:
    """The tables of one grid with only their rows."""
    repeats = _Repeats(head, hints)
    return _marking_totals((repeats.removed(table) for table in tables), hints)


def empty_rows(columns: Sequence[Cells]) -> Mask:
    empty = np.ones(len(columns[0]), dtype=bool)
    for cells in columns:
        if cells.type == pa.string():
            text = as_text(cells)
            empty &= to_mask(pc.or_(pc.equal(text, literal("")), pc.ascii_is_space(text)))
        else:
            empty &= to_mask(pc.is_null(cells))
        if not empty.any():
            break
    return empty


def _filled(cells: Iterable[str]) -> list[str]:
    return [text for cell in cells if (text := fold(cell.lstrip("\ufeff")))]


def _row(table: Table, row: int) -> list[str]:
    return _filled(table.cell(row, j) for j in range(len(table.columns)))


def _among(cells: Cells, texts: Cells) -> Mask:
    if cells.type != pa.string():
        return np.zeros(len(cells), dtype=bool)
    return to_mask(pc.is_in(cells, value_set=texts))


class _Repeats:
    """The lines above the first row come again when files are joined or a log is rotated."""

    def __init__(self, head: Head, hints: Hints | None) -> None:
        header = head.header
        if header is None and hints and hints.named:
            header = [column.name for column in hints.by_position(head.width)]
        # A line of numbers cannot be told from a row, so it is never passed over.
        if header is None or all(map(is_number, _filled(header))):
            header = []
        lines = [header] + [
            cells
            for cells in head.preamble
            if not any(is_number(cell) or is_timestamp(cell.strip()) for cell in cells)
        ]
        self._names = set(_filled(header))
        self._lines = {" ".join(_filled(cells)) for cells in lines}
        # A repeat is suspected from one cell: the last of its line.
        probes: dict[int, list[str]] = defaultdict(list)
        for cells in lines:
            if filled := [j for j, cell in enumerate(cells[: head.width]) if cell.strip()]:
                probes[filled[-1]] += [*cells, *column_names(cells)]
        self._probes = {j: from_texts([c for c in probes[j] if c.strip()]) for j in probes}

    def removed(self, table: Table) -> Table:
        if not self._probes:
            return table
        suspects = set(table.faults)
        for j, texts in self._probes.items():
            suspects.update(np.flatnonzero(_among(table.columns[j], texts)).tolist())
        repeats = [row for row in sorted(suspects) if self._is_repeat(table, row)]
        return table.keep(np.delete(np.arange(table.height), repeats)) if repeats else table

    def _is_repeat(self, table: Table, row: int) -> bool:
        cells = _row(table, row)
        if " ".join(cells) in self._lines:
            return True
        if 2 * len(self._names.intersection(cells)) > max(len(self._names), 2):
            raise InputError(
                f"{table.where(row)}: a new header has other columns, or another order"
            )
        return False


def _marking_totals(tables: Iterator[Table], hints: Hints | None) -> Iterator[Table]:
    """A spreadsheet's closing row would be the oddest of all. A category called so recurs.

    A row that begins "Total" is held back until the next row, or the end, shows what it is.
    """
    choices = (choice for column in (hints.columns if hints else ()) for choice in column.choices)
    words = _TOTALS.difference(map(str.lower, choices))
    labels = from_texts([case(w) for w in words for case in (str.lower, str.upper, str.title)])
    held, seen = None, 0
    for table in tables:
        for cells in table.columns[:_LABEL_COLUMNS]:
            if cells.type == pa.string() and holds_bytes(cells, b"l", b"L"):  # as each label does
                seen += _among(cells, labels).sum()
        table, held = concatenate([held, table]) if held else table, None
        if seen < 2 and (row := _closing_total(table, words)) is not None:
            table, held = table.part(0, row), table.part(row, table.height)
        yield table
    if held:
        yield held._replace(faults=held.faults | {0: "this is a row of totals, not of data"})


def _closing_total(table: Table, words: set[str]) -> int | None:
    """The last row but for footnotes, if it begins with one of the words."""
    first_columns = table._replace(columns=table.columns[: 4 * _LABEL_COLUMNS])
    for row in range(table.height)[: -_MOST_FOOTNOTES - 2 : -1]:
        cells = _row(first_columns, row)
        if cells and cells[0] in words:
            return row
        if len(cells) > 1 or any(map(is_number, cells)):
            break
    return None
