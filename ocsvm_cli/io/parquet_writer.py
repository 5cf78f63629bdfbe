"""Write tables as one Parquet file, in bounded memory.

A Parquet file has one type for each column, but a column of JSON or of a workbook may hold whole
numbers at first and text later. So the tables wait in a temporary file until all types are known.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.table.cells import Cells, take, to_mask
from ocsvm_cli.table.table import common_type, converted

_ROW_GROUP_BYTES = 32 << 20


class ParquetRows:
    def __init__(self, file: IO[bytes], spool: IO[bytes]) -> None:
        """`spool` is an empty temporary file."""
        self._file, self._spool, self._tables = file, spool, 0
        self._examples: dict[str, dict[Any, Cells]] = {}  # for each column, a cell of each type

    def feed(self, names: Sequence[str], table: pa.Table) -> None:
        for name, cells in zip(names, table.columns, strict=True):
            examples = self._examples.setdefault(name, {})
            if not len(examples.get(cells.type, ())):
                examples[cells.type] = take(cells, np.flatnonzero(to_mask(pc.is_valid(cells)))[:1])
        if table.num_rows:
            with pa.ipc.new_stream(self._spool, table.schema) as stream:
                stream.write_table(table)
            self._tables += 1

    def finish(self) -> None:
        from pyarrow.parquet import ParquetWriter

        types = {name: common_type(list(some.values())) for name, some in self._examples.items()}
        schema = pa.schema(types)
        with ParquetWriter(self._file, schema) as writer:
            for tables in self._row_groups(schema):
                writer.write_table(pa.concat_tables(tables))

    def _row_groups(self, schema: pa.Schema) -> Iterator[list[pa.Table]]:
        self._spool.seek(0)
        tables, size = [], 0
        for left in reversed(range(self._tables)):
            table = pa.ipc.open_stream(self._spool).read_all()
            columns = list(map(converted, table.columns, schema.types))
            tables.append(pa.Table.from_arrays(columns, schema=schema))
            size += table.nbytes
            if size > _ROW_GROUP_BYTES or not left:
                yield tables
                tables, size = [], 0
