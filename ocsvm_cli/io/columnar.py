"""Tables from Parquet files, folders of them, Feather files and other data in Arrow's form."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.dialect import Hints, ReadOptions
from ocsvm_cli.io.streams import CHUNK_BYTES, Stream, open_stream
from ocsvm_cli.io.typed import (
    flattened,
    is_list_of_numbers,
    list_lengths,
    rows_at_a_time,
    spread_lists,
    typed_table,
)
from ocsvm_cli.table.cells import Cells, from_texts, take
from ocsvm_cli.table.table import Source, Table, check_width

_LISTS_LOOKED_AT = 1000  # to see whether a column's lists all have one length
_PAGE_BUFFER_BYTES = 1 << 16  # for each column; without it a whole row group is read at once
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    with stream.whole() as raw, _damage_named(stream.name, "Parquet"):
        source = pa.OSFile(stream.name) if stream.on_disk else raw
        with ParquetFile(source, pre_buffer=False, buffer_size=_PAGE_BUFFER_BYTES) as file:
            facts, schema = file.metadata, file.schema_arrow
            check_width(len(schema), stream.name)
            groups = [facts.row_group(j) for j in range(facts.num_row_groups)]
            chunks = [group.column(j) for group in groups for j in range(group.num_columns)]
            # The index describes only the last of joined files, so the others' bytes are spare.
            described = sum(chunk.total_compressed_size for chunk in chunks) + facts.serialized_size
            _refuse_joined(raw, b"PAR1", raw.seek(0, os.SEEK_END) - described, stream.name)
            size = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
            step = rows_at_a_time(size // max(facts.num_rows, 1))
            yield from tables_from_batches(file.iter_batches(step), schema, stream.name)


def read_feather(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    with stream.whole() as raw, _damage_named(stream.name, "Feather"):
        _refuse_joined(raw, b"ARROW1", raw.seek(0, os.SEEK_END), stream.name)
        file = pa.ipc.open_file(raw)
        batches = map(file.get_batch, range(file.num_record_batches))
        yield from tables_from_batches(_sliced(batches), file.schema, stream.name)


def read_arrow_stream(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    with _damage_named(stream.name, "Arrow"):
        while not stream.at_end():
            batches = pa.ipc.open_stream(_Patient(stream))
            yield from tables_from_batches(_sliced(batches), batches.schema, stream.name)


def read_folder(folder: str) -> Iterator[Table]:
    """Its Parquet files in order of name. A subfolder named `key=value` adds a column."""
    inside = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    paths = sorted(path for path in inside if not any(part[0] in "._" for part in path.parts))
    if not paths:
        raise InputError(f"{folder} is a folder with no Parquet files in it")
    for path in paths:
        keys = dict(unquote(part).split("=", 1) for part in path.parts[:-1] if "=" in part)
        with open_stream(os.path.join(folder, path)) as stream:
            if not stream.begins_with(b"PAR1"):
                raise InputError(
                    f"{folder} is a folder, and {path} in it is not Parquet; "
                    "name the files themselves"
                )
            for table in read_parquet(stream, ReadOptions(), None):
                yield _with_constants(table, keys)


def _with_constants(table: Table, keys: dict[str, str]) -> Table:
    added = {key: value for key, value in keys.items() if key not in table.names}
    values = (from_texts([value.replace(_NO_PARTITION, "")]) for value in added.values())
    columns = [*table.columns, *(take(value, table.source) for value in values)]
    return Table.of([*table.header, *added], columns, table.sources[0], table.lines)


def tables_from_batches(batches: Iterable[Any], schema: Any, name: str) -> Iterator[Table]:
    """At least one table. Lists of numbers become columns if the first ones are of one length."""
    source, start = Source(name, pandas_index=_pandas_index(schema)), 0
    lengths: dict[str, int] = {}
    for batch in _some(batches, schema):
        pairs = zip(schema, batch.columns, strict=True)
        plain = [
            pair
            for field, cells in pairs
            for pair in flattened(field.name, _unwrapped(field, cells))
        ]
        header, columns, faults = [], [], {}
        for title, cells in plain:
            if not start and is_list_of_numbers(cells.type):
                lengths[title] = _common_length(cells)
                check_width(lengths[title] or 1, name)
            if not (length := lengths.get(title)):
                header.append(title)
                columns.append(cells)
                continue
            header += [f"{title}.{j}" for j in range(length)]
            columns += spread_lists(cells, length)
            found = list_lengths(cells)
            for row in np.flatnonzero(abs(found - length) > 0).tolist():
                faults[row] = f"column {title!r} has {found[row]:.0f} numbers, not {length}"
        yield typed_table(header, columns, source, start)._replace(faults=faults)
        start += len(batch)


def _some(batches: Iterable[Any], schema: Any) -> Iterator[Any]:
    found = False
    for batch in filter(len, batches):
        found = True
        yield batch
    if not found:
        yield pa.RecordBatch.from_arrays(
            [pa.nulls(0, field.type) for field in schema], schema.names
        )


def _sliced(batches: Iterable[Any]) -> Iterator[Any]:
    for batch in filter(len, batches):
        batch.validate(full=True)  # nothing else checks that its offsets lie inside its buffers
        step = rows_at_a_time(batch.get_total_buffer_size() // len(batch))
        yield from (batch.slice(start, step) for start in range(0, len(batch), step))


def _common_length(cells: Cells) -> int:
    """The length that nearly all of the first lists have, or 0."""
    if pa.types.is_fixed_size_list(cells.type):
        return int(cells.type.list_size)
    found = list_lengths(cells[:_LISTS_LOOKED_AT])
    lengths, counts = np.unique(found[~np.isnan(found)], return_counts=True)
    return int(lengths[counts.argmax()]) if counts.max(initial=0) > 0.9 * counts.sum() else 0


def _pandas_index(schema: Any) -> tuple[str, ...]:
    try:
        return tuple(c for c in schema.pandas_metadata["index_columns"] if isinstance(c, str))
    except (TypeError, KeyError, ValueError):
        return ()


def _unwrapped(field: Any, cells: Cells) -> Cells:
    """Extension types as what they stand for. pandas stores a period as its serial number."""
    facts = field.metadata or {}
    kind, details = facts.get(b"ARROW:extension:name"), facts.get(b"ARROW:extension:metadata")
    if isinstance(field.type, pa.ExtensionType):  # known to Arrow only once pandas has met one
        kind, details = field.type.extension_name.encode(), field.type.__arrow_ext_serialize__()
    if isinstance(field.type, pa.BaseExtensionType):
        cells = cells.cast(field.type.storage_type)
    if kind not in (b"pandas.period", b"pandas.interval"):
        return cells
    import pandas as pd

    facts = json.loads(details or "")
    if kind == b"pandas.period":
        serials = np.array(cells.fill_null(pd.NaT.value))
        values = pd.PeriodIndex.from_ordinals(serials, freq=facts["freq"])
    else:
        ends = (part.to_pandas() for part in cells.flatten())
        values = pd.IntervalIndex.from_arrays(*ends, closed=facts["closed"])
    return pa.array(pd.Series(values).astype("string"), pa.string(), from_pandas=True)


def _refuse_joined(file: IO[bytes], magic: bytes, within: int, name: str) -> None:
    """These formats begin and end with `magic`, so two of them meet where files were joined."""
    seam = 2 * magic
    for start in range(0, within, CHUNK_BYTES):
        file.seek(start)
        if seam in file.read(min(CHUNK_BYTES, within - start) + len(seam)):
            raise InputError(f"{name} is several files joined; name the files one by one")


@contextmanager
def _damage_named(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{name} is a damaged {kind} file: {cause}") from None


class _Patient:
    """Arrow takes a short read for the end of the file."""

    closed = False

    def __init__(self, stream: Stream) -> None:
        self.read = stream.read_up_to
