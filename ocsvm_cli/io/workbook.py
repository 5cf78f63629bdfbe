"""Tables from Excel and OpenDocument workbooks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from ocsvm_cli.errors import InputError, warn
from ocsvm_cli.io.dialect import Hints, ReadOptions
from ocsvm_cli.io.grid.body import empty_rows, rows_of
from ocsvm_cli.io.grid.head import HEAD_RECORDS, find_head
from ocsvm_cli.io.streams import Stream
from ocsvm_cli.io.typed import cells_from_values, rows_at_a_time, text_of
from ocsvm_cli.table.cells import Cells
from ocsvm_cli.table.names import find_names, listing
from ocsvm_cli.table.table import Source, Table, check_width

_CELL_BYTES = 32  # of a value in Python
_MINOR_SHEET = 0.1  # one with a smaller share of the largest sheet's cells is a cover or a summary


def read_workbook(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    with stream.whole() as file:
        yield from read_sheet(file, stream.name, options=options, hints=hints)


def read_sheet(
    file: IO[bytes], name: str, *, options: ReadOptions, hints: Hints | None
) -> Iterator[Table]:
    try:
        from python_calamine import CalamineWorkbook
    except ImportError:
        raise InputError(
            f'{name} is a workbook, which needs an extra: in the clone, run pip install ".[xlsx]"'
        ) from None
    file.seek(0)
    with _damage_named(name):
        book = CalamineWorkbook.from_filelike(file)
        sheet = _chosen_sheet(book, name, given=options.sheet, hints=hints)
    check_width(sheet.width or 1, name)
    # The rows begin at the top of the sheet, and the columns at the first that is used.
    rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.height else iter(())
    first = max(options.skip_lines, sheet.start[0] if sheet.height else 0)
    top = list(islice(rows, first, first + HEAD_RECORDS))
    records = [[text_of(_plain(value)) for value in row] for row in top]
    if not any(cell.strip() for cells in records for cell in cells):
        raise InputError(f"{name}: sheet {sheet.name!r} is empty")
    head = find_head(records, options.header, hints)
    above = first + len(head.preamble)
    source = Source(name, preamble=above - options.skip_lines, sheet=sheet.name)

    def tables() -> Iterator[Table]:
        rest, start = chain(top[len(head.preamble) :], rows), above
        step = rows_at_a_time(_CELL_BYTES * head.width)
        while (batch := list(islice(rest, step))) or start == above:
            values = zip(*batch, strict=True) if batch else [()] * head.width
            columns = [_column(column) for column in values]
            table = Table.of(head.header, columns, source, np.arange(len(batch)) + start + 1)
            yield table.keep(np.flatnonzero(~empty_rows(columns)))
            start += step

    return rows_of(tables(), head, hints)


def _plain(value: Any) -> Any:
    """An error such as #DIV/0! as its text."""
    return getattr(value, "value", value)


def _column(values: tuple[Any, ...]) -> Cells:
    if any(kind.__name__ == "CellError" for kind in set(map(type, values))):
        return cells_from_values([_plain(value) for value in values])
    return cells_from_values(values)


def _chosen_sheet(book: Any, name: str, *, given: str | int | None, hints: Hints | None) -> Any:
    """The one asked for, or named as the model's was, or else the first with a table on it."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    def load(title: str) -> Any:
        return book.get_sheet_by_name(title, load_merged_cells=False)

    titles = book.sheet_names
    wanted = str(given) if given is not None else hints.sheet if hints else ""
    place = find_names([wanted], titles)[0] if not isinstance(given, int) else None
    if place is None and given is not None:
        place = int(wanted) - 1 if wanted.isdecimal() else -1
        if not 0 <= place < len(titles):
            raise InputError(f"--sheet: {name} has no sheet {given!r}; it has {listing(titles)}")
    if place is not None:
        return load(titles[place])
    sheets = [
        load(facts.name)
        for facts in book.sheets_metadata
        if facts.typ == SheetTypeEnum.WorkSheet and facts.visible == SheetVisibleEnum.Visible
    ]
    largest = max((sheet.height * sheet.width for sheet in sheets), default=0)
    if not largest:
        raise InputError(f"{name} is empty")
    chosen = next(s for s in sheets if s.height * s.width >= _MINOR_SHEET * largest)
    if others := [s.name for s in sheets if s is not chosen and min(s.height, s.width) > 1]:
        warn(f"{name}: read sheet {chosen.name!r}, and not {listing(others)}; --sheet chooses")
    return chosen


@contextmanager
def _damage_named(name: str) -> Iterator[None]:
    from python_calamine import CalamineError, PasswordError

    try:
        yield
    except PasswordError:
        raise InputError(f"{name} is locked with a password; save a copy without it") from None
    except (CalamineError, OSError) as error:
        raise InputError(f"{name} cannot be read as a workbook: {error}") from None
