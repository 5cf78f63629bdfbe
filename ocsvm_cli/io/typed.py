"""Tables from values that have types of their own, as Arrow's and Python's do."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.io import streams
from ocsvm_cli.table.cells import (
    Cells,
    as_nullable_text,
    chunks_of,
    from_numpy,
    from_texts,
    holds_numbers,
    to_floats,
    to_mask,
)
from ocsvm_cli.table.table import Source, Table, check_width

# Every table costs time for each column, so wide ones are cut no finer than this many rows,
# unless that many take more than the second figure.
_FEWEST_ROWS, _MOST_BYTES = 1500, 256 << 20
EXACT_WHOLE = 2.0**53  # floats hold every whole number below this


def rows_at_a_time(row_bytes: int) -> int:
    row_bytes = max(row_bytes, 1)
    return max(1, streams.CHUNK_BYTES // row_bytes, min(_FEWEST_ROWS, _MOST_BYTES // row_bytes))


def typed_table(
    header: list[str] | None, columns: list[Cells], source: Source, start: int = 0
) -> Table:
    """Its rows are numbered from `start` + 1."""
    check_width(len(columns), source.name)
    return Table.of(header, columns, source, np.arange(start + 1, start + len(columns[0]) + 1))


def flattened(name: str, cells: Cells) -> list[tuple[str, Cells]]:
    """A column as plain ones: the fields of a record become `a.b`."""
    kind = cells.type
    if pa.types.is_struct(kind):
        fields = zip(kind, cells.flatten(), strict=True)
        return [pair for field, part in fields for pair in flattened(f"{name}.{field.name}", part)]
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        cells = cells.cast(pa.dictionary(pa.int32(), pa.string()))
    elif pa.types.is_string_view(kind) or pa.types.is_large_string(kind):
        cells = as_nullable_text(cells.cast(pa.large_string()))
    elif pa.types.is_binary_view(kind):  # few of Arrow's functions take views
        cells = cells.cast(pa.large_binary())
    elif pa.types.is_float16(kind):
        cells = cells.cast(pa.float32())
    return [(name, cells)]


def is_list_of_numbers(kind: Any) -> bool:
    lists = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(test(kind) for test in lists) and holds_numbers(pa.nulls(0, kind.value_type))


def list_lengths(cells: Cells) -> np.ndarray[Any, Any]:
    """NaN where a list is missing."""
    return to_floats(pc.list_value_length(cells))


def spread_lists(cells: Cells, length: int) -> list[Cells]:
    """A column for each place in lists of numbers. Lists of another length give blanks."""
    cells = pa.concat_arrays(chunks_of(cells)) if isinstance(cells, pa.ChunkedArray) else cells
    fits = list_lengths(cells) == length
    values = pc.list_flatten(cells if fits.all() else pc.filter(cells, from_numpy(fits)))
    if pa.types.is_float16(values.type):
        values = values.cast(pa.float32())
    firsts, blank = (np.cumsum(fits) - 1) * length, None if fits.all() else ~fits
    return [pc.take(values, from_numpy(firsts + j, blank)) for j in range(length)]


def cells_from_values(values: Sequence[Any]) -> Cells:
    """Python's values, with None for blank: numbers or booleans if they all are, or else text."""
    kinds = set(map(type, values))
    blank = np.array([value is None for value in values]) if type(None) in kinds else None
    kinds.discard(type(None))
    if not kinds:
        return pa.nulls(len(values))
    if kinds == {bool}:
        return from_numpy(np.array(values, dtype=bool), blank)
    if kinds <= {int, float} and (numbers := _numbers(values, blank)) is not None:
        return numbers
    text = from_texts(values if kinds == {str} and blank is None else list(map(text_of, values)))
    return text if blank is None else pc.if_else(from_numpy(blank), pa.nulls(len(text)), text)


def _numbers(values: Sequence[Any], blank: Any) -> Cells | None:
    """None if a float would lose some of an integer's digits."""
    try:
        numbers = np.array(values, dtype=float)
    except OverflowError:
        return None
    large = np.flatnonzero(abs(numbers) >= EXACT_WHOLE).tolist()
    if any(type(values[j]) is int for j in large):
        return None
    return whole_as_integers(from_numpy(numbers, blank))


def whole_as_integers(floats: Cells) -> Cells:
    """So that a long id is written back with all its digits, and no exponent."""
    values = to_floats(floats)
    values = values[~to_mask(pc.is_null(floats))] if floats.null_count else values
    whole = (abs(values) < EXACT_WHOLE).all() and (values == np.rint(values)).all()
    return floats.cast(pa.int64()) if whole else floats


def text_of(value: Any) -> str:
    """A value as a CSV file would have it."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT_WHOLE:
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" * (value.days < 0) + clock
    return str(value)
