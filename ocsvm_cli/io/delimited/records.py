"""Find where records and their cells begin and end, quoted line breaks included."""

from __future__ import annotations

import re
from functools import cache
from itertools import islice
from typing import NamedTuple

from ocsvm_cli.io.text import LINE, MAX_RECORD_BYTES, count_lines
from ocsvm_cli.table.spelling import is_missing, is_number

MAX_RECORD_LINES = 10_000


class Record(NamedTuple):
    text: bytes  # with its line end
    line: int
    unclosed: bool  # its quote never closes; `text` is its first line only


class Split(NamedTuple):
    records: list[Record]
    rest: bytes  # a record that may yet be completed
    line: int  # where `rest` begins


class _Patterns(NamedTuple):
    record: re.Pattern[bytes]
    open_record: re.Pattern[bytes]  # one that ends inside a quoted cell
    cell: re.Pattern[str]  # its groups are the inside of a quoted cell, and any other cell


@cache
def _patterns(delimiter: str) -> _Patterns:
    d, pad = re.escape(delimiter), "" if delimiter == " " else " *+"
    inside = '(?:[^"]++|"")*+'
    # Text may trail a closing quote on its own line, as in "Weird Al" Yankovic. After a line break
    # that is the sign of a quote left open, and closed only by the next quoted cell.
    trailed = rf'{pad}"(?:[^"\r\n]++|"")*+"[^{d}\r\n]*+'
    cell = rf'(?>(?!{pad}")[^{d}\r\n]*+|{trailed}|{pad}"{inside}"{pad}(?=[{d}\r\n]))'
    return _Patterns(
        re.compile(rf"{cell}(?:{d}{cell})*+(?:\r\n|\r|\n)".encode()),
        re.compile(rf'(?:{cell}{d})*+{pad}"{inside}\Z'.encode()),
        re.compile(rf'(?:{pad}"({inside})"{pad}|({trailed}|[^{d}]*+)){d}'),
    )


def cells_of(record: str, delimiter: str) -> list[str]:
    """Quotes round a whole cell are taken off. Any others are part of the cell."""
    record = record.rstrip("\r\n")
    if '"' not in record:
        return record.split(delimiter)
    found = _patterns(delimiter).cell.findall(record + delimiter)
    return [quoted.replace('""', '"') or plain for quoted, plain in found]


def split_records(
    text: bytes, delimiter: str, *, line: int, final: bool, most: int | None = None
) -> Split:
    """Split whole lines, the first being `line`. Unless `final`, an open quote may still close."""
    records: list[Record] = []
    at = 0
    while len(records) != most and (first := LINE.match(text, at)):
        piece, span, unclosed = first[0], 1, False
        if b'"' in piece:
            patterns = _patterns(delimiter)
            whole = patterns.record.match(text, at)
            end = whole.end() if whole else len(text)
            if end > first.end() and _holds_rows(text, slice(at, end), delimiter):
                unclosed = True
            elif whole:
                piece, span = whole[0], count_lines(whole[0])
            elif not final and patterns.open_record.match(text, at) and _may_grow(text[at:]):
                break
            else:
                unclosed = True
        records.append(Record(piece, line, unclosed))
        at += len(piece)
        line += span
    return Split(records, text[at:], line)


def _holds_rows(text: bytes, record: slice, delimiter: str) -> bool:
    """Whether a quoted cell goes on with two lines that have numbers just where its own has."""
    lines = islice(LINE.finditer(text, record.start, record.stop), 3)
    first, *rest = (cells_of(line[0].decode(errors="replace"), delimiter) for line in lines)
    if len(rest) < 2 or any(len(cells) != len(first) for cells in rest):
        return False
    below = [cells[j] for j, cell in enumerate(first) if is_number(cell) for cells in rest]
    return any(map(is_number, below)) and all(is_number(c) or is_missing(c) for c in below)


def _may_grow(text: bytes) -> bool:
    return len(text) <= MAX_RECORD_BYTES and count_lines(text) <= MAX_RECORD_LINES
