"""The one way in: any supported file or pipe, known by its first bytes, as a run of tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.io.arrays import read_npy, read_parquet
from ocsvm_cli.io.delimited import read_delimited
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.streams import open_stream
from ocsvm_cli.table.table import Table, concatenate

_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive, such as XLSX or NPZ",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x80\x03}": "a model or another pickle",
}


def read_tables(
    paths: Sequence[str],
    options: ReadOptions,
    schema: Schema | None = None,
    layout: Table | None = None,
) -> Iterator[Table]:
    """The rows of all files in order, in the columns of `layout` or else of the first file."""
    options = options.checked()
    for path in paths:
        for table in _read_file(path, options, schema):
            if schema:
                table = schema.name_columns(table)
                schema.places(table)
            layout = layout or table._replace(columns=[])
            yield table.arranged_like(layout)


def read_all(paths: Sequence[str], options: ReadOptions, schema: Schema | None = None) -> Table:
    return concatenate(list(read_tables(paths, options, schema)))


def _read_file(path: str, options: ReadOptions, schema: Schema | None) -> Iterator[Table]:
    with open_stream(path) as stream:
        for magic, kind in _OTHER_FORMATS.items():
            if stream.begins_with(magic):
                raise InputError(f"{stream.name} is {kind}; ocsvm reads CSV, TSV, NPY and Parquet")
        if stream.begins_with(b"\x93NUMPY"):
            yield from read_npy(stream)
        elif stream.begins_with(b"PAR1\x15"):
            yield from read_parquet(stream)
        else:
            yield from read_delimited(stream, options, schema)
