"""Tables from NPY files and NumPy arrays."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.dialect import Hints, ReadOptions
from ocsvm_cli.io.streams import Stream
from ocsvm_cli.io.typed import rows_at_a_time, typed_table
from ocsvm_cli.table.cells import Cells, from_numpy
from ocsvm_cli.table.table import Source, Table, check_width


def read_npy(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    """Piece by piece, so that a file of any size, or a pipe, takes little memory.

    Several arrays in a row, as `cat` or repeated calls of `np.save` leave them, are all read.
    """
    start = 0
    while not stream.at_end():
        for rows in _pieces(stream):
            yield table_from_array(rows, stream.name, start)
            start += len(rows)


def _pieces(stream: Stream) -> Iterator[Any]:
    shape, by_column, dtype = _header(stream)
    _check_array(shape, dtype, stream.name)
    row_bytes = dtype.itemsize * math.prod(shape[1:])
    step = rows_at_a_time(row_bytes)
    cut_short = InputError(f"{stream.name} is cut short: it should hold {shape[0]:,} rows")

    def read_rows(count: int, order: Any) -> Any:
        if len(data := stream.read_up_to(count * row_bytes)) < count * row_bytes:
            raise cut_short
        return np.frombuffer(data, dtype).reshape((count, *shape[1:]), order=order)

    whole = None
    if by_column and stream.on_disk and shape[0] > step:  # each row is spread over the whole file
        if os.path.getsize(stream.name) < stream.position + shape[0] * row_bytes:
            raise cut_short
        whole = np.memmap(stream.name, dtype, "r", stream.position, shape, order="F")
        stream.skip(whole.nbytes)
    elif by_column:
        whole = read_rows(shape[0], "F")
    for start in range(0, shape[0] or 1, step):
        count = min(step, shape[0] - start)
        yield read_rows(count, "C") if whole is None else whole[start : start + count]


def _header(stream: Stream) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    from numpy.lib import format as npy

    try:
        version = npy.read_magic(stream)
        read = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        shape, by_column, dtype = read(stream)
        if version == (3, 0) and dtype.names:  # it is version 2 with the names in UTF-8
            dtype.names = tuple(name.encode("latin-1").decode() for name in dtype.names)
    except Exception as error:  # the header is parsed as a Python literal, which fails in many ways
        raise InputError(f"{stream.name} is a damaged NPY file: {error}") from None
    return shape, by_column, dtype


def table_from_array(array: Any, name: str, start: int = 0) -> Table:
    """One column if 1-D; images are flattened; the fields of a record array are named columns."""
    _check_array(array.shape, array.dtype, name)
    if not array.dtype.names:
        return typed_table(None, _number_columns(array), Source(name), start)
    header, columns = [], []
    for field in array.dtype.names:
        parts = _field_columns(array[field], f"{name}, field {field!r}")
        header += [field] if len(parts) == 1 else [f"{field}.{j}" for j in range(len(parts))]
        columns += parts
    return typed_table(header, columns, Source(name), start)


def _number_columns(array: Any) -> list[Cells]:
    rows = array.reshape(len(array), math.prod(array.shape[1:]))
    kind = rows.dtype.newbyteorder("=")
    if kind.kind == "b" or (kind.kind == "f" and kind.itemsize not in (4, 8)):
        kind = np.dtype(np.uint8 if kind.kind == "b" else np.float64)
    return [from_numpy(column) for column in rows.T.astype(kind, "C", copy=False)]


def _field_columns(values: Any, name: str) -> list[Cells]:
    if values.dtype.kind in "iuf" or (values.dtype.kind == "b" and values.ndim > 1):
        return _number_columns(values)
    try:
        return [pa.array(values.astype(values.dtype.newbyteorder("=")))]
    except (pa.ArrowException, UnicodeError):
        raise InputError(f"{name} holds values of type {values.dtype}, which is not read") from None


def _check_array(shape: tuple[int, ...], dtype: np.dtype[Any], name: str) -> None:
    if dtype.hasobject:
        raise InputError(f"{name} holds pickled objects, which are never loaded; save numbers")
    if not shape or min(shape) < 0:
        raise InputError(f"{name} has shape {shape}, which is no table")
    if dtype.kind not in "biuf" and not (dtype.names and len(shape) == 1):
        raise InputError(f"{name} holds values of type {dtype}, not real numbers")
    fields = [dtype[field] for field in dtype.names or ()]
    check_width(sum(math.prod(field.shape) for field in fields) or math.prod(shape[1:]), name)
