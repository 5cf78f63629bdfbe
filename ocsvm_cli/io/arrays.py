"""Tables from NPY and Parquet files, NumPy arrays and pandas frames."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.streams import CHUNK_BYTES, Stream
from ocsvm_cli.table.cells import from_numpy
from ocsvm_cli.table.table import MAX_COLUMNS, Source, Table

# Every table costs time for each column, so wide ones are not cut finer than this.
_FEWEST_ROWS = 1500


def read_npy(stream: Stream) -> Iterator[Table]:
    """Piece by piece, so that a file of any size, or a pipe, takes little memory."""
    from numpy.lib import format as npy

    name = stream.name
    try:
        early = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if early else npy.read_array_header_2_0
        shape, by_column, dtype = read_header(stream)
    except Exception as error:  # the header is parsed as a Python literal, which fails in many ways
        raise InputError(f"{name} is a damaged NPY file: {error}") from None
    _check_array(shape, dtype, name)
    row_bytes = dtype.itemsize * math.prod(shape[1:])
    step = max(_FEWEST_ROWS, CHUNK_BYTES // row_bytes)

    def rows_from_stream(count: int, order: Any = "C") -> Any:
        data = bytearray()
        while len(data) < count * row_bytes:
            if not (more := stream.read(min(CHUNK_BYTES, count * row_bytes - len(data)))):
                raise InputError(f"{name} is cut short: it should hold {shape[0]:,} rows")
            data += more
        return np.frombuffer(data, dtype).reshape((count, *shape[1:]), order=order)

    whole = None
    if by_column and not stream.on_disk:
        whole = rows_from_stream(shape[0], "F")
    elif stream.on_disk and (by_column or shape[0] > step):
        try:
            whole = np.load(name, mmap_mode="r", allow_pickle=False)
        except ValueError:
            raise InputError(f"{name} is cut short: it should hold {shape[0]:,} rows") from None
    for start in range(0, shape[0] or 1, step):
        count = min(step, shape[0] - start)
        rows = rows_from_stream(count) if whole is None else whole[start : start + count]
        yield table_from_array(rows, name, start)


def read_parquet(stream: Stream) -> Iterator[Table]:
    from pyarrow import parquet

    source = pa.OSFile(stream.name) if stream.on_disk else pa.BufferReader(stream.read())
    try:
        with parquet.ParquetFile(source) as file:
            names, start = file.schema_arrow.names, 0
            _check_width(len(names), stream.name)
            step = max(_FEWEST_ROWS, CHUNK_BYTES // (8 * len(names)))
            for batch in file.iter_batches(step):
                yield _table(names, batch.columns, stream.name, start)
                start += len(batch)
            if not start:
                yield _table(names, [pa.nulls(0)] * len(names), stream.name, 0)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{stream.name} is a damaged Parquet file: {error}") from None


def table_from_array(array: Any, name: str, start: int = 0) -> Table:
    """One column if 1-D; images are flattened; the fields of a record array are named columns."""
    _check_array(array.shape, array.dtype, name)
    if fields := array.dtype.names:
        return _table(list(fields), [pa.array(array[field]) for field in fields], name, start)
    rows = array.reshape(len(array), math.prod(array.shape[1:]))
    kind = rows.dtype.newbyteorder("=")
    if kind.kind == "b" or (kind.kind == "f" and kind.itemsize not in (4, 8)):
        kind = np.dtype(np.uint8 if kind.kind == "b" else np.float64)
    return _table(None, [from_numpy(column) for column in rows.T.astype(kind, "C")], name, start)


def table_from_frame(frame: Any) -> Table:
    """A frame whose columns are just 0, 1, 2, … counts as having no names."""
    _check_width(frame.shape[1], "the table")
    columns = []
    if not (named := set(frame.columns) != set(range(frame.shape[1]))):
        frame = frame.sort_index(axis=1)
    for _, series in frame.items():
        if series.dtype.name.startswith(("period", "interval")):
            series = series.astype("string")
        elif series.dtype.name == "category":
            series = series.astype("string").astype("category")
        try:
            columns.append(pa.array(series, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # objects of several types
            columns.append(pa.array(series.astype("string"), from_pandas=True))
    return _table([str(name) for name in frame.columns] if named else None, columns, "the table", 0)


def table_from_stream(frame: Any) -> Table:
    """A frame or a single column with Arrow's stream interface, such as polars has."""
    rows = pa.chunked_array(frame)
    if not pa.types.is_struct(rows.type):
        return _table(None, [_plain(rows)], "the table", 0)
    _check_width(rows.type.num_fields, "the table")
    columns = [_plain(cells) for cells in rows.flatten()]
    return _table([field.name for field in rows.type], columns, "the table", 0)


def _plain(cells: Any) -> Any:
    """Cells in a type that Arrow's functions take; most have no code for string views."""
    if pa.types.is_dictionary(cells.type) and pa.types.is_string_view(cells.type.value_type):
        return cells.cast(pa.dictionary(pa.int32(), pa.string()))
    return cells.cast(pa.string()) if pa.types.is_string_view(cells.type) else cells


def _table(header: list[str] | None, columns: list[Any], name: str, start: int) -> Table:
    return Table.of(
        header, columns, Source(name), np.arange(start + 1, start + len(columns[0]) + 1)
    )


def _check_array(shape: tuple[int, ...], dtype: np.dtype[Any], name: str) -> None:
    if dtype.hasobject:
        raise InputError(f"{name} holds pickled objects, which are never loaded; save numbers")
    if not shape or min(shape) < 0:
        raise InputError(f"{name} has shape {shape}, which is no table")
    if dtype.kind not in "biuf" and not (dtype.names and len(shape) == 1):
        raise InputError(f"{name} holds values of type {dtype}, not real numbers")
    _check_width(math.prod(shape[1:]), name)


def _check_width(width: int, name: str) -> None:
    if not 0 < width <= MAX_COLUMNS:
        raise InputError(f"{name} has {width:,} columns; it must have 1 to {MAX_COLUMNS:,}")
