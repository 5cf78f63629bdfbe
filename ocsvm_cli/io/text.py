"""Text as UTF-8 bytes, in pieces as it arrives, and whether it is JSON or a grid."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.dialect import Hints, ReadOptions
from ocsvm_cli.io.streams import Stream
from ocsvm_cli.table.table import Table

MAX_RECORD_BYTES = 16 << 20
LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\r|\n)")

_MOST_BLANK_BYTES = 1 << 16  # before anything else
JSON_START = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[][{])')


class Text(NamedTuple):
    name: str
    chunks: Iterator[bytes]
    line: int  # the number of the first line

    def whole_lines(self) -> Iterator[bytes]:
        """Pieces that end at a line end; half a line waits for its other half."""
        rest = b""
        for chunk in self.chunks:
            first = LINE.match(chunk)
            check_length(len(rest) + (first.end() if first else len(chunk)), self.name)
            feed = chunk.rfind(b"\n")
            if end := max(feed, chunk.rfind(b"\r", feed + 1)) + 1:
                yield rest + chunk[:end]
                rest = b""
            rest += chunk[end:]
        if rest:
            yield rest + b"\n"


def read_text(stream: Stream, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    chunks = _as_utf8(stream.chunks(), options.encoding, stream.name)
    start, line = b"", 1
    for chunk in chunks:
        start = (start + chunk).removeprefix(codecs.BOM_UTF8)
        at = 0
        # A line end at the very end may be the first half of "\r\n".
        while line <= options.skip_lines and (found := LINE.match(start, at)):
            if found.end() == len(start) and start.endswith(b"\r"):
                break
            at, line = found.end(), line + 1
        start = start[at:]
        if line <= options.skip_lines:
            check_length(len(start), stream.name)
        elif start.lstrip(b" \t\r\n[{" + codecs.BOM_UTF8) or len(start) > _MOST_BLANK_BYTES:
            break
    if line <= options.skip_lines:
        raise InputError(f"{stream.name} has nothing after the {options.skip_lines} lines skipped")
    text = Text(stream.name, chain([start], chunks), line)
    if JSON_START.match(start):
        from ocsvm_cli.io.jsonrows.reader import read_json

        return read_json(text, hints)
    from ocsvm_cli.io.delimited.reader import read_delimited

    return read_delimited(text, options, hints)


def _as_utf8(chunks: Iterator[bytes], encoding: str | None, name: str) -> Iterator[bytes]:
    if encoding is None:
        yield from chunks
        return
    try:
        "".encode(encoding)  # unlike `iterdecode`, this refuses codecs such as zip
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except LookupError:
        raise InputError(f"--encoding: {encoding!r} is not a text encoding") from None
    except UnicodeError as error:
        raise InputError(f"{name} is not in the --encoding given: {error}") from None


def check_length(size: int, name: str) -> None:
    if size > MAX_RECORD_BYTES:
        limit = MAX_RECORD_BYTES >> 20
        raise InputError(f"{name} has a record longer than the limit of {limit} MiB")


def count_lines(text: bytes) -> int:
    feeds = text.count(b"\n")
    return feeds + text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else feeds


def decode(text: bytes, line: int, name: str) -> str:
    """UTF-8 text that begins at `line`."""
    try:
        return text.decode()
    except UnicodeDecodeError as error:
        raise not_utf8(name, line + count_lines(text[: error.start])) from None


def not_utf8(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: the text is not UTF-8; name its encoding with --encoding, "
        "such as cp1252 or utf-16"
    )
