"""Compressed files and zip archives. What is inside is again known by its first bytes."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath

import pyarrow as pa

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.dialect import Hints, ReadOptions
from ocsvm_cli.io.formats import read_stream
from ocsvm_cli.io.streams import Stream
from ocsvm_cli.table.names import listing
from ocsvm_cli.table.table import Table

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_COMPANIONS = ("readme", "license", "licence")  # files that come with a table, and are none


def read_gzip(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    from gzip import GzipFile

    return read_stream(stream.unpacked(GzipFile(fileobj=stream), zlib.error), options, hints)


def read_bzip2(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    from bz2 import BZ2File

    return read_stream(stream.unpacked(BZ2File(stream)), options, hints)


def read_xz(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    import lzma

    raw = lzma.LZMAFile(stream)  # type: ignore[arg-type]  # noqa: SIM115
    return read_stream(stream.unpacked(raw, lzma.LZMAError), options, hints)


def read_zstd(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    return read_stream(stream.unpacked(pa.CompressedInputStream(stream, "zstd")), options, hints)


def read_zip(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    """A workbook, which is a zip archive, or an archive with one table in it."""
    from lzma import LZMAError
    from zipfile import BadZipFile, ZipFile

    name = stream.name
    with stream.whole() as file:
        try:
            archive = ZipFile(file)
        except (BadZipFile, OSError, ValueError, NotImplementedError) as error:
            raise InputError(f"{name} is a damaged zip archive or XLSX workbook: {error}") from None
        members = archive.infolist()
        stream.check_unpacked(sum(member.file_size for member in members))
        if min((member.header_offset for member in members), default=0) > 0:
            raise InputError(f"{name} is several archives joined; name the files one by one")
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            from ocsvm_cli.io.workbook import read_sheet

            yield from read_sheet(file, name, options=options, hints=hints)
            return
        table = _only_table(archive.namelist(), name)
        try:
            raw = archive.open(table)
        except (BadZipFile, OSError, ValueError, RuntimeError) as error:  # the last: a password
            raise InputError(f"cannot read {name}: {error}") from None
        inner = stream.unpacked(raw, BadZipFile, zlib.error, LZMAError)
        yield from read_stream(inner, options, hints)


def _only_table(members: list[str], name: str) -> str:
    files = [
        member
        for member in members
        if not member.endswith("/") and not PurePosixPath(member).name.startswith(".")
    ]
    tables = [f for f in files if not PurePosixPath(f).name.lower().startswith(_COMPANIONS)]
    if len(tables) != 1:
        found = f"{len(tables)} files ({listing(tables)}); unpack it" if tables else "no table"
        raise InputError(f"{name} is a zip archive that should hold one table, but holds {found}")
    return tables[0]
