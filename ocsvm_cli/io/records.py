"""Find where the records of delimited text begin and end, quoted line breaks included."""

from __future__ import annotations

import re
from functools import cache
from itertools import islice
from typing import NamedTuple

from ocsvm_cli.errors import InputError

MAX_RECORD_BYTES = 16 << 20
MAX_RECORD_LINES = 10_000
LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\r|\n)")


class Record(NamedTuple):
    text: bytes  # with its line end
    line: int
    unclosed: bool  # its quote never closes; `text` is its first line only


class Split(NamedTuple):
    records: list[Record]
    rest: bytes  # a record that may yet be completed
    line: int  # where `rest` begins


@cache
def _patterns(delimiter: str) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """A whole record, and one that ends inside a quoted cell."""
    d = re.escape(delimiter)
    # Text may trail a closing quote on its own line. After a line break that is the sign of a
    # quote left open, and closed only by the next quoted cell.
    one_line = rf'"(?:[^"\r\n]++|"")*+"[^{d}\r\n]*+'
    opened = r'"(?:[^"]++|"")*+'
    cell = rf'(?>(?!")[^{d}\r\n]*+|{one_line}|{opened}" *(?=[{d}\r\n]))'
    whole, open_ended = rf"{cell}(?:{d}{cell})*+(?:\r\n|\r|\n)", rf"(?:{cell}{d})*+{opened}\Z"
    return re.compile(whole.encode()), re.compile(open_ended.encode())


def is_whole(line: bytes, delimiter: str) -> bool:
    return b'"' not in line or bool(_patterns(delimiter)[0].fullmatch(line))


def count_lines(text: bytes) -> int:
    feeds = text.count(b"\n")
    return feeds + text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else feeds


def split_records(
    text: bytes, line: int, delimiter: str, final: bool, most: int | None = None, width: int = 0
) -> Split:
    """Split whole lines, the first being `line`. Unless `final`, an open quote may still close."""
    whole, open_ended = _patterns(delimiter)
    records: list[Record] = []
    at = 0
    while len(records) != most and (first := LINE.match(text, at)):
        piece, span, unclosed = first[0], 1, False
        if b'"' in piece:
            if match := whole.match(text, at):
                if not (unclosed := _holds_rows(text, first.end(), match.end(), delimiter, width)):
                    piece, span = match[0], count_lines(match[0])
            elif _holds_rows(text, first.end(), len(text), delimiter, width):
                unclosed = True
            elif not final and open_ended.match(text, at) and _may_grow(text[at:]):
                break
            else:
                unclosed = True
        records.append(Record(piece, line, unclosed))
        at += len(piece)
        line += span
    return Split(records, text[at:], line)


def _holds_rows(text: bytes, start: int, end: int, delimiter: str, width: int) -> bool:
    """Whether a quoted cell goes on with two lines that are shaped like rows with numbers."""
    lines = [
        line[0].split(delimiter.encode()) for line in islice(LINE.finditer(text, start, end), 2)
    ]
    numeric = re.compile(rb"\s*-?[\d.,]+\s*").fullmatch
    shaped = [cells for cells in lines if len(cells) == width and any(map(numeric, cells))]
    return width > 1 and len(shaped) == 2


def _may_grow(text: bytes) -> bool:
    return len(text) <= MAX_RECORD_BYTES and count_lines(text) <= MAX_RECORD_LINES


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
