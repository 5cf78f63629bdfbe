"""The table of formats. A file is known by its first bytes, never by its name.

A reader is imported only when it is needed, so that a small CSV file is answered quickly.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import NamedTuple

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.dialect import Hints, ReadOptions
from ocsvm_cli.io.streams import Stream
from ocsvm_cli.table.table import Table

Reader = Callable[[Stream, ReadOptions, Hints | None], Iterator[Table]]


class Format(NamedTuple):
    name: str
    starts: tuple[bytes, ...]
    reader: str = ""  # "module.function" in this package; a format without one is refused


FORMATS = (
    Format("NPY", (b"\x93NUMPY",), "npy.read_npy"),
    Format("Parquet", (b"PAR1\x15",), "columnar.read_parquet"),
    Format("Feather", (b"ARROW1\0\0",), "columnar.read_feather"),
    Format("an Arrow stream", (b"\xff\xff\xff\xff",), "columnar.read_arrow_stream"),
    Format("an XLS workbook", (b"\xd0\xcf\x11\xe0",), "workbook.read_workbook"),
    Format("zip, XLSX or ODS", (b"PK\x03\x04", b"PK\x05\x06"), "packed.read_zip"),
    Format("gzip", (b"\x1f\x8b",), "packed.read_gzip"),
    Format("bzip2", tuple(b"BZh%d1AY" % level for level in range(1, 10)), "packed.read_bzip2"),
    Format("xz", (b"\xfd7zXZ",), "packed.read_xz"),
    Format("zstd", (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), "packed.read_zstd"),
    Format("an SQLite database", (b"SQLite format 3\0",)),
    Format("a model or another pickle", (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")),
    Format("an HDF5 file", (b"\x89HDF",)),
    Format("a Feather file of version 1", (b"FEA1\0",)),
    Format("a PDF document", (b"%PDF-",)),
    Format("a picture", (b"\x89PNG", b"\xff\xd8\xff")),
    Format("a 7z or RAR archive", (b"7z\xbc\xaf", b"Rar!\x1a")),
    Format("XML or HTML", (b"<?xml", b"<!DOCTYPE", b"<!doctype", b"<html", b"<table")),
    Format("CSV, aligned text or JSON", (b"",), "text.read_text"),
)


def read_stream(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    found = next(entry for entry in FORMATS if any(map(stream.begins_with, entry.starts)))
    if not found.reader:
        raise InputError(
            f"{stream.name} is {found.name}, which ocsvm does not read; "
            "save the table as CSV, JSON, a workbook or Parquet"
        )
    module, function = found.reader.split(".")
    reader: Reader = getattr(import_module(f"{__package__}.{module}"), function)
    return reader(stream, options, hints)
