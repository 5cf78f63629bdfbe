"""Read delimited or aligned text into tables of text, piece by piece, as it arrives."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.delimited.separated import Separated
from ocsvm_cli.io.delimited.sniff import Attempt, Sniffer
from ocsvm_cli.io.dialect import Hints, ReadOptions
from ocsvm_cli.io.grid.body import empty_rows, rows_of
from ocsvm_cli.io.grid.head import HEAD_RECORDS, find_head, reaches_a_row
from ocsvm_cli.io.text import JSON_START, LINE, MAX_RECORD_BYTES, Text, count_lines, not_utf8
from ocsvm_cli.table.table import Source, Table

_HEAD_BYTES = 1 << 18  # past this, a few long lines are enough to decide on
_FEWEST_LONG_LINES = 8
_TAR_MARK_AT = 257  # bytes; its first ones are a file's name


def read_delimited(text: Text, options: ReadOptions, hints: Hints | None) -> Iterator[Table]:
    pieces = text.whole_lines()
    start, attempt = _sniff(pieces, Sniffer(text, options, hints))
    _refuse_json(start, attempt, text)
    head = find_head(attempt.cells, options.header, hints)
    if head.header_place is not None and (record := attempt.records[head.header_place]).unclosed:
        raise InputError(f"{text.name}, line {record.line}: a quote opens and never closes")
    above = b"".join(record.text for record in attempt.records[: len(head.preamble)])
    splitter = attempt.aligned or Separated(attempt.delimiter, head.width, text.name)
    source = Source(text.name, "line", preamble=len(head.preamble), delimiter=attempt.delimiter)
    if attempt.aligned and len(attempt.aligned.spans) != head.width:
        raise InputError(f"{text.name}: the names in the header do not stand over the columns")

    def tables() -> Iterator[Table]:
        rest, line, previous = b"", text.line + count_lines(above), above
        for piece in chain([start[len(above) :]], pieces, [None]):
            if piece is None and not rest:
                return
            whole = rest + (piece or b"")
            if not rest and previous.endswith(b"\r"):  # "\r\n" may have come in two pieces
                whole = whole.removeprefix(b"\n")
            previous, first_line = piece or previous, line
            columns, lines, faults, rest, line = splitter.split(whole, line, final=piece is None)
            empty = empty_rows(columns)
            if head.width == 1 and b'""' in whole:  # how a lone missing value is written
                blank = np.array([not typed.strip() for typed in whole.splitlines()])
                empty &= blank[lines - first_line]
            table = Table.of(head.header, columns, source, lines=lines, faults=faults)
            yield table.keep(np.flatnonzero(~empty))

    return rows_of(tables(), head, hints)


def _sniff(pieces: Iterator[bytes], sniffer: Sniffer) -> tuple[bytes, Attempt]:
    """The text read so far, and how it is split. Where the pieces end makes no difference.

    With a model, the first line that is one of its rows settles it, so that a live pipe is
    answered at once. Otherwise a fixed number of lines do.
    """
    name, hints = sniffer.text.name, sniffer.hints
    start, end, count = b"", 0, 0
    for piece in pieces:
        start += piece
        if start.startswith(b"ustar", _TAR_MARK_AT) and b"\0" in start[:_TAR_MARK_AT]:
            raise InputError(f"{name} is a tar archive; unpack it, or pipe it through tar -xO")
        if start[:40].count(b"\0") > len(start[:40]) / 4:  # UTF-16 without its mark
            raise not_utf8(name, sniffer.text.line)
        end += start[max(end - 1, 0) : end + 1] == b"\r\n" and end > 0
        for line in islice(LINE.finditer(start, end), HEAD_RECORDS - count):
            end, count = line.end(), count + 1
            enough = count == HEAD_RECORDS or (end > _HEAD_BYTES and count >= _FEWEST_LONG_LINES)
            if not (hints or enough):
                continue
            attempt = sniffer.best(start[:end], final=False)
            if attempt and (enough or (hints and reaches_a_row(attempt.cells, hints))):
                return start, attempt
        if count == HEAD_RECORDS or len(start) > 4 * MAX_RECORD_BYTES:
            raise InputError(f"{name} does not begin with a table")
    if not (attempt := sniffer.best(start, final=True)):
        raise InputError(f"{name} is empty")
    return start, attempt


def _refuse_json(start: bytes, attempt: Attempt, text: Text) -> None:
    """JSON under a comment or a banner would otherwise be split into fragments."""
    at = 0
    for record in attempt.records:
        whole = record.text.rstrip().endswith((b"{", b"[", b"}", b"]", b"},"))
        if whole and record.text.strip() and JSON_START.match(start, at):
            raise InputError(
                f"{text.name}: JSON begins on line {record.line}, under other text; "
                f"--skip-lines {record.line - 1} passes over that"
            )
        at += len(record.text)
