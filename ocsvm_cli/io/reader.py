"""The one way in: any supported file, folder or pipe, as a run of tables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

import pyarrow as pa

from ocsvm_cli.io.dialect import Hints, ReadOptions
from ocsvm_cli.io.formats import read_stream
from ocsvm_cli.io.streams import STDIN, open_stream
from ocsvm_cli.table.table import Table, concatenate


def read_tables(
    paths: Sequence[str],
    options: ReadOptions,
    hints: Hints | None = None,
    layout: Table | None = None,
) -> Iterator[Table]:
    """The rows of all files in order, in the columns of `layout` or else of the first file.

    Each file gives at least one table, which has no rows if the file has only a header.
    """
    options = options.checked()
    for path in paths:
        for table in with_first_row(_read_path(path, options, hints), options.decimal):
            if hints:
                table = hints.name_columns(table)
                hints.find(table)
            layout = layout or table._replace(columns=[])
            yield table.arranged_like(layout)


def read_all(paths: Sequence[str], options: ReadOptions, hints: Hints | None = None) -> Table:
    return concatenate(list(read_tables(paths, options, hints)))


def _read_path(path: str, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    if path != STDIN and os.path.isdir(path):
        from ocsvm_cli.io.columnar import read_folder

        yield from read_folder(path)
    else:
        with open_stream(path) as stream:
            yield from read_stream(stream, options, hints)


def with_first_row(tables: Iterator[Table], decimal: str | None = None) -> Iterator[Table]:
    """The tables of one file, each with what says how that file writes its numbers."""
    first: tuple[str, ...] = ()
    for table in tables:
        if not first and table.height:
            first = tuple(
                cells[0].as_py() or "" if cells.type == pa.string() else ""
                for cells in table.columns
            )
        source = table.sources[0]._replace(decimal=decimal or "", first_row=first)
        yield table._replace(sources=[source])
