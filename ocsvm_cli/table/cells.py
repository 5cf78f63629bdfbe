"""Move cells between Arrow, NumPy and Python.

`pyarrow.array`, `pyarrow.scalar` and `to_numpy` import pandas, which takes longer than the whole
of a small command, so everything here goes through buffers.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.arrays import Floats, Indices, Mask

Cells: TypeAlias = Any  # a pyarrow Array or ChunkedArray

# One array of strings holds under 2 GiB. Half of that leaves room for what is done to it.
MAX_CHUNK_BYTES = 1 << 30


def from_numpy(values: np.ndarray[Any, Any], blank: Mask | None = None) -> Cells:
    """A 1-D array of numbers or booleans, null where `blank`."""
    valid = None if blank is None else pa.py_buffer(np.packbits(~blank, bitorder="little"))
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_texts(texts: Sequence[str]) -> Cells:
    data = "".join(texts).encode(errors="replace")
    if len(data) > MAX_CHUNK_BYTES and (half := len(texts) // 2):
        return joined([from_texts(texts[:half]), from_texts(texts[half:])])
    pieces = texts if data.isascii() else [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, pieces)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def joined(parts: Sequence[Cells]) -> Cells:
    return pa.chunked_array([chunk for part in parts for chunk in chunks_of(part)], parts[0].type)


@cache
def literal(text: str) -> Any:
    """A string as an argument for Arrow's functions."""
    return from_texts([text])[0]


def chunks_of(cells: Cells) -> list[Cells]:
    return list(cells.chunks) if isinstance(cells, pa.ChunkedArray) else [cells]


def to_floats(cells: Cells) -> Floats:
    """Numeric or boolean cells as a new array, with NaN for null."""
    values, start = np.empty(len(cells)), 0
    for chunk in chunks_of(cells):
        if not len(chunk):
            continue
        if chunk.type != pa.float64():
            chunk = pc.cast(chunk, pa.float64(), safe=False)
        part = values[start : start + len(chunk)]
        part[:] = np.frombuffer(chunk.buffers()[1], np.float64, len(chunk), 8 * chunk.offset)
        if chunk.null_count:
            part[to_mask(pc.is_null(chunk))] = np.nan
        start += len(chunk)
    return values


def to_mask(cells: Cells) -> Mask:
    """Boolean cells, with False for null."""
    parts = [np.zeros(0, dtype=bool)]
    for chunk in filter(len, chunks_of(cells)):
        valid, data = chunk.buffers()
        bits = np.frombuffer(data, np.uint8)
        flags = np.unpackbits(bits, count=chunk.offset + len(chunk), bitorder="little")
        if valid is not None:
            flags &= np.unpackbits(np.frombuffer(valid, np.uint8), None, len(flags), "little")
        parts.append(flags[chunk.offset :].view(bool))
    return np.concatenate(parts)


def holds_numbers(cells: Cells) -> bool:
    kind = cells.type
    return bool(
        pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    )


def as_text(cells: Cells) -> Cells:
    """Cells of any type as strings, with "" for null."""
    cells = as_nullable_text(cells)
    return pc.coalesce(cells, literal("")) if cells.null_count else cells


def as_nullable_text(cells: Cells) -> Cells:
    if cells.type == pa.string():
        return cells
    if pa.types.is_large_string(cells.type) and cells.get_total_buffer_size() > MAX_CHUNK_BYTES:
        return joined([_narrowed(chunk) for chunk in chunks_of(cells)])
    try:
        return pc.cast(cells, pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records, raw bytes
        return from_texts(["" if cell is None else str(cell) for cell in cells.to_pylist()])


def _narrowed(text: Cells) -> Cells:
    """An array of large strings as chunks of ordinary ones."""
    if text.nbytes > MAX_CHUNK_BYTES and (half := len(text) // 2):
        return joined([_narrowed(text.slice(0, half)), _narrowed(text.slice(half))])
    return pc.cast(pa.concat_arrays([text]), pa.string())  # the copy's offsets start from 0


def take(cells: Cells, rows: Indices) -> Cells:
    if cells.type != pa.string() or cells.get_total_buffer_size() <= MAX_CHUNK_BYTES:
        return pc.take(cells, from_numpy(rows))
    # Arrow would first join all the chunks into one, which cannot hold this much text.
    order = np.argsort(rows, kind="stable")
    ascending, parts, start = rows[order], [], 0
    for chunk in chunks_of(cells):
        first, last = np.searchsorted(ascending, [start, start + len(chunk)])
        parts.append(pc.take(chunk, from_numpy(ascending[first:last] - start)))
        start += len(chunk)
    if (ascending == rows).all():
        return joined(parts)
    taken = pc.cast(joined(parts), pa.large_string())
    return as_nullable_text(pc.take(taken, from_numpy(np.argsort(order))))


def spaced_rows(count: int, most: int) -> Indices:
    """Up to `most` rows from all over. Steps of the golden ratio match no cycle in the data."""
    if count <= most:
        return np.arange(count)
    return (np.arange(most) * 0.6180339887 % 1 * count).astype(np.intp)


def text_bytes(cells: Cells) -> list[memoryview]:
    """The bytes of string cells, end to end."""
    parts = []
    for chunk in filter(len, chunks_of(cells)):
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        parts.append(memoryview(data or b"")[ends[0] : ends[-1]])
    return parts


def holds_bytes(text: Cells, *wanted: bytes) -> bool:
    """Whether any of these occurs in the string cells, which is quicker than to ask each cell."""
    return any(one in data for data in map(bytes, text_bytes(text)) for one in wanted)


def translated(text: Cells, table: bytes) -> Cells:
    """Strings without nulls, with each byte replaced as by `bytes.translate`."""
    chunks = [text[:0]]
    for chunk in filter(len, chunks_of(text)):
        _, offsets, data = chunk.buffers()
        buffers = [None, offsets, pa.py_buffer(bytes(data or b"").translate(table))]
        chunks.append(pa.Array.from_buffers(pa.string(), len(chunk), buffers, 0, chunk.offset))
    return joined(chunks)


def empty_as_null(text: Cells) -> Cells:
    """Strings without nulls, with null in place of "". The text is not copied."""
    chunks = [text[:0]]
    for chunk in filter(len, chunks_of(text)):
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        if not (filled := ends[1:] > ends[:-1]).all():
            valid = pa.py_buffer(np.packbits(filled, bitorder="little"))
            buffers = [valid, offsets.slice(4 * chunk.offset), data]
            chunk = pa.Array.from_buffers(pa.string(), len(chunk), buffers)
        chunks.append(chunk)
    return chunks[1] if len(chunks) == 2 else joined(chunks)


def distinct_texts(cells: Cells) -> tuple[list[str], Indices]:
    """The distinct cells as text, and each cell's place among them."""
    text = as_text(cells)
    if text.get_total_buffer_size() > MAX_CHUNK_BYTES:
        text = pc.cast(text, pa.large_string())
    distinct = pc.unique(text)
    return distinct.to_pylist(), to_floats(pc.index_in(text, value_set=distinct)).astype(np.intp)
