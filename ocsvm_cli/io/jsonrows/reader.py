"""Read JSON as tables that all have the same columns. A key that a row lacks is a missing value."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from ocsvm_cli.errors import InputError, warn
from ocsvm_cli.io.dialect import Hints
from ocsvm_cli.io.jsonrows.objects import Rows, columns_of, leaves
from ocsvm_cli.io.jsonrows.split import Document, NotJson, rows_by_line, rows_of_document
from ocsvm_cli.io.text import LINE, Text, check_length
from ocsvm_cli.table.cells import to_mask
from ocsvm_cli.table.names import find_names, fold
from ocsvm_cli.table.table import Source, Table, check_width

# Without a model, the columns are all the keys in this many rows.
HEAD_ROWS = 1_000_000


def read_json(text: Text, hints: Hints | None) -> Iterator[Table]:
    first, pieces, unit = _first_row_and_all(text, hints)
    keys = list(leaves(first, text.name))
    head: list[Rows] = []
    if hints:
        keys += _lacking(keys, hints) if first else [c.name for c in hints.columns]
    else:
        count = 0
        while count < HEAD_ROWS and (rows := next(pieces, None)):
            keys += _keys_in(rows, HEAD_ROWS - count, known=set(keys))
            check_width(len(keys) or 1, text.name)
            head.append(rows)
            count += len(rows.lines)
    if not keys:
        if faulty := next((rows for rows in head if 0 in rows.faults), None):
            raise InputError(f"{text.name}, {unit} {faulty.lines[0]}: {faulty.faults[0]}")
        raise InputError(f"{text.name} has no rows")
    source, left_out, any_rows = Source(text.name, unit), set(), False
    for rows in chain(head, pieces):
        any_rows, names = True, list(rows.columns)
        places = find_names(keys, names)
        for key in _keys_in(rows, len(rows.lines), {names[j] for j in places if j is not None}):
            if key not in left_out:
                left_out.add(key)
                message = f"{text.name}: the key {key!r} came too late to be a column"
                warn(message)
        blank = pa.nulls(len(rows.lines))
        columns = [blank if j is None else rows.columns[names[j]] for j in places]
        yield Table.of(keys, columns, source, lines=rows.lines, faults=rows.faults)
    if not any_rows:
        yield Table.of(keys, [pa.nulls(0)] * len(keys), source, np.arange(0))


def _keys_in(rows: Rows, count: int, known: set[str]) -> list[str]:
    """The new keys with a value in the first `count` rows, in the order of their first values."""
    firsts = {}
    for key, cells in rows.columns.items():
        if key not in known and (filled := to_mask(cells[:count].is_valid())).any():
            firsts[key] = (int(filled.argmax()), key)
    return sorted(firsts, key=firsts.__getitem__)


def _lacking(keys: list[str], hints: Hints) -> list[str]:
    """The model's columns that later rows may have; none if these rows are of another kind."""
    names = [column.name for column in hints.columns if column.required or not column.time]
    lacking = [n for n, at in zip(names, find_names(names, keys), strict=True) if at is None]
    return lacking if hints.named and _is_a_row(keys, hints) else []


def _is_a_row(keys: list[str], hints: Hints | None) -> bool:
    known = {fold(column.name) for column in hints.columns} if hints else set()
    return not known.isdisjoint(map(fold, keys))


def _first_row_and_all(
    text: Text, hints: Hints | None
) -> tuple[dict[str, Any], Iterator[Rows], str]:
    """The first object, all the rows, and what their numbers count."""
    seen: list[bytes] = []
    objects = _first_objects(text, seen)
    first, fault = {}, None
    try:
        first = next(objects, {})
        if (rows := _table_inside(first, hints, text.name)) and next(objects, None) is None:
            whole = Rows(columns_of(rows, text.name), np.arange(len(rows)) + 1, {})
            return rows[0], iter([whole]), "row"
    except NotJson as error:  # in JSON lines, that is only a bad row
        fault = error
        while not LINE.match(b"".join(seen).lstrip()) and (more := next(text.chunks, b"")):
            seen.append(more)
            check_length(sum(map(len, seen)), text.name)
    start = b"".join(seen).lstrip()
    again = text._replace(chunks=chain(seen, text.chunks))
    top = LINE.match(start)
    goes_on = top and top[0].rstrip().endswith((b"{", b"[", b",", b":"))
    if start.startswith(b"{") and not goes_on:
        return first, rows_by_line(again), "line"
    if fault:
        raise fault
    return first, rows_of_document(again), "row"


def _first_objects(text: Text, seen: list[bytes]) -> Iterator[dict[str, Any]]:
    """The objects one by one. The chunks that are read for them are added to `seen`."""
    document = Document(text)
    for chunk in chain(text.chunks, [None]):
        seen.append(chunk or b"")
        document.add(seen[-1])
        while found := document.objects(final=chunk is None, most=1):
            yield found[0]


def _table_inside(whole: dict[str, Any], hints: Hints | None, name: str) -> list[dict[str, Any]]:
    """The rows, if this object is a whole table as pandas or a web service writes one."""
    values = list(whole.values())
    lists = [value for value in values if isinstance(value, list) and value]
    nested = [value for value in values if isinstance(value, dict)]
    if values and len(lists) == len(values) and "data" not in whole:
        if len(set(map(len, lists))) == 1 and not isinstance(lists[0][0], dict):  # a list a column
            return [dict(zip(whole, row, strict=True)) for row in zip(*lists, strict=True)]
    elif _is_a_row(list(leaves(whole, name)), hints):
        return []
    if values and len(nested) == len(values) and all(v.keys() == nested[0].keys() for v in nested):
        # There is an object for each row or for each column. Rows have numbers or times as keys.
        if not any(key[:1].isdigit() for key in nested[0]) and len(whole) > len(nested[0]):
            return nested
        return [{key: column[row] for key, column in whole.items()} for row in nested[0]]
    names, data = whole.get("columns"), whole.get("data")
    if isinstance(names, list) and isinstance(data, list):
        fits = all(isinstance(row, list) and len(row) == len(names) for row in data)
        return [dict(zip(map(str, names), row, strict=True)) for row in data] if fits else []
    tables = [value for value in lists if all(isinstance(row, dict) for row in value)]
    if not tables and len(nested) == 1:
        return _table_inside(nested[0], hints, name)
    return tables[0] if len(tables) == 1 else []
