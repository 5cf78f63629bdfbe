"""Turn JSON objects into columns. Nested objects become `a.b`, and a list is its JSON text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.json as arrow_json

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.typed import EXACT_WHOLE, cells_from_values, flattened, whole_as_integers
from ocsvm_cli.table.cells import Cells, to_floats
from ocsvm_cli.table.table import check_width

MAX_DEPTH = 32  # of objects and lists inside one another
_KEYS_SAMPLE_BYTES = 1 << 16
_MOST_SPARSE_KEYS = 200  # in that sample, beyond those of its first line


class Rows(NamedTuple):
    columns: dict[str, Cells]
    lines: Any  # the number of each row
    faults: dict[int, str]


def too_deep(name: str) -> InputError:
    return InputError(f"{name} has JSON nested deeper than the limit of {MAX_DEPTH}")


def leaves(row: dict[str, Any], name: str, path: str = "", depth: int = 1) -> dict[str, Any]:
    """An object's plain values, by their dotted keys."""
    if depth > MAX_DEPTH:
        raise too_deep(name)
    found: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            found |= leaves(value, name, path=f"{path}{key}.", depth=depth + 1)
        else:
            text = isinstance(value, list) and json.dumps(value, ensure_ascii=False)
            found[path + key] = text or value
    return found


def columns_of(objects: list[dict[str, Any]], name: str) -> dict[str, Cells]:
    rows = [leaves(row, name) for row in objects]
    keys = dict.fromkeys(key for row in rows for key in row)
    check_width(len(keys) or 1, name)
    return {key: cells_from_values([row.get(key) for row in rows]) for key in keys}


class QuickLines:
    """Arrow's parser, for the common case of one object a line and one type for each key."""

    def __init__(self) -> None:
        self._texts = pa.schema([])  # keys whose strings Arrow would take for times

    def columns(self, text: bytes) -> dict[str, Cells] | None:
        """What `columns_of` would give for these whole lines, or None."""
        data = np.frombuffer(text, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        # The parser has no limit on nesting. Setting this bit makes "[" and "{" the same.
        opened = np.searchsorted(np.flatnonzero(data | 0x20 == ord("{")), ends)
        counts = np.diff(opened, prepend=0)
        if not (len(ends) and counts.all()) or counts.max() > MAX_DEPTH or _too_many_keys(text):
            return None
        try:
            rows = self._parse(text)
            if (texts := pa.schema(_as_texts(rows.schema, self._texts))) != self._texts:
                self._texts = texts
                rows = self._parse(text)
        except pa.ArrowException:
            return None
        pairs = zip(rows.column_names, rows.columns, strict=True)
        plain = [pair for key, cells in pairs for pair in flattened(key, cells)]
        columns = dict(plain)
        if len(rows) != len(ends) or len(columns) != len(plain):
            return None
        for key, cells in plain:
            if pa.types.is_list(cells.type):
                return None
            if pa.types.is_floating(cells.type):
                if (abs(to_floats(cells)) >= EXACT_WHOLE).any():  # it may have been an integer
                    return None
                columns[key] = whole_as_integers(cells)
        return columns

    def _parse(self, text: bytes) -> Any:
        return arrow_json.read_json(
            pa.BufferReader(text),
            arrow_json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            arrow_json.ParseOptions(explicit_schema=self._texts),
        )


def _too_many_keys(text: bytes) -> bool:
    """Arrow keeps a cell for each key in each row, which rows with keys of their own overfill."""
    keys = re.findall(rb'"([^"]*)"\s*:', text[:_KEYS_SAMPLE_BYTES])
    return len(set(keys)) > _MOST_SPARSE_KEYS + text.count(b":", 0, text.index(b"\n"))


def _as_texts(fields: Any, known: Any) -> Iterator[Any]:
    """The fields that hold times, or are `known` to hold text, as fields of text."""
    before = {field.name: field.type for field in known}
    for field in fields:
        if pa.types.is_struct(field.type):
            if inner := list(_as_texts(field.type, before.get(field.name, ()))):
                yield pa.field(field.name, pa.struct(inner))
        elif pa.types.is_timestamp(field.type) or field.name in before:
            yield pa.field(field.name, pa.string())
