"""Work out from its first lines how a table is written: delimiter, title, header."""

from __future__ import annotations

import csv
import re
from collections import Counter
from typing import NamedTuple

from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.io.header import HeaderFinder, Row, is_number
from ocsvm_cli.io.records import MAX_RECORD_BYTES, Record, decode, split_records
from ocsvm_cli.table.numbers import is_missing
from ocsvm_cli.table.table import MAX_COLUMNS

_DELIMITERS = "\t;|,"  # a tie goes to the one least likely to occur inside a cell
_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}
# The line that databases draw under a header. One or two dashes are a missing value.
_RULE = re.compile(rb"(?=.*---)[-+|,;: \t]*\s*")
HEAD_RECORDS = 60
_HEAD_CELLS = 4000


class ReadOptions(NamedTuple):
    """What the user said about the files; None leaves it to be worked out."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: int = 0
    sheet: str | int | None = None

    def checked(self) -> ReadOptions:
        mark = self.delimiter and _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n' or mark.isalnum()):
            raise InputError(f"--delimiter must be one ASCII mark, 'tab' or 'space', not {mark!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}")
        if self.skip_lines < 0:
            raise InputError(f"--skip-lines must be 0 or more, not {self.skip_lines}")
        return self._replace(delimiter=mark)


class Dialect(NamedTuple):
    delimiter: str
    width: int
    header: list[str] | None
    preamble: list[Record]  # everything above the first row, the header included


def sniff(
    text: bytes, line: int, name: str, options: ReadOptions, schema: Schema | None, final: bool
) -> Dialect | None:
    """The dialect of whole lines from the top of a file, or None if more lines are needed.

    With a model's `schema` one line is enough, so that a live pipe is answered at once.
    """
    csv.field_size_limit(MAX_RECORD_BYTES)

    def under(mark: str) -> _Head:
        return _Head(
            mark, split_records(text, line, mark, final, HEAD_RECORDS).records, name, schema
        )

    marks = options.delimiter or [m for m in _DELIMITERS if m == "," or m.encode() in text]
    head = max(map(under, marks), key=_Head.merit)
    if not head.rows:
        return None
    if head.width > MAX_COLUMNS:
        raise InputError(f"{name} has {head.width:,} columns; the limit is {MAX_COLUMNS:,}")
    lone_comma = schema and schema.decimal_comma and len(schema.columns) == 1
    if not options.delimiter and head.splits_numbers(options.decimal == "," or bool(lone_comma)):
        head = under("\t")
    spaced = (len(row.cells) == 1 and re.fullmatch(r"\d+ \d+", row.cells[0]) for row in head.rows)
    if not options.delimiter and all(spaced):
        raise InputError(
            f"{name}: {head.rows[0].cells[0]!r} may be two numbers or one; say which with "
            "-d space or -d comma"
        )
    return head.dialect(options.header, final or len(head.records) == HEAD_RECORDS)


class _Head:
    """The first records, split at one delimiter."""

    def __init__(self, mark: str, records: list[Record], name: str, schema: Schema | None) -> None:
        self.mark, self.records, self.name = mark, records, name
        self.columns = schema.columns if schema else ()
        self.rows: list[Row] = []
        for place, record in enumerate(records):
            text = decode(record.text, record.line, name).rstrip("\r\n")
            cells = next(csv.reader([text], delimiter=mark), [])
            if filled := sum(bool(cell.strip()) for cell in cells):
                self.rows.append(Row(place, cells, filled))
            if len(self.rows) * len(cells) > _HEAD_CELLS and len(self.rows) > 20:
                break
        # Titles come first, so the later lines say how wide the table is.
        widths = Counter(len(row.cells) for row in reversed(self.rows[len(self.rows) // 2 :]))
        self.width = widths.most_common(1)[0][0] if widths else 0
        self.finder = HeaderFinder(self.rows, self.width, schema)
        self.full = self.finder.full

    def merit(self) -> tuple[float, ...]:
        """Larger for a likelier delimiter."""
        if not self.rows:
            return ()
        cells = self.full[-1].cells[:50]
        return (
            self.width > 1 and any(map(self.finder.names_the_model, self.rows[:10])),
            self.width > 1,
            len(self.full) > 0.9 * len(self.rows) - 3,
            sum(map(is_number, cells)) / len(cells) - 0.5 * (self.mark == ","),
            len(self.full),
        )

    def splits_numbers(self, decimal_comma: bool) -> bool:
        """Whether the commas are inside the numbers of a single column."""
        if self.mark != "," or max(len(row.cells) for row in self.rows) > 2:
            return False
        texts = [self.records[row.place].text.decode().strip() for row in self.rows[1:]]
        if not all('"' not in text and (is_number(text) or is_missing(text)) for text in texts):
            return False
        counted = all(row.cells[:-1] == [str(n)] for n, row in enumerate(self.rows[1:], 1))
        split = len(self.rows[0].cells) < max(len(row.cells) for row in self.rows)
        return decimal_comma or (split and not counted)

    def dialect(self, has_header: bool | None, settled: bool) -> Dialect | None:
        if has_header is False:
            return Dialect(self.mark, self.width, None, [])
        if not (found := self.finder.top(settled)):
            return None
        top, is_header = found
        if not (is_header or has_header):
            return Dialect(self.mark, self.width, None, self.records[: top.place])
        if (record := self.records[top.place]).unclosed:
            raise InputError(f"{self.name}, line {record.line}: a quote opens and never closes")
        end = top.place + 1
        if end < len(self.records) and _RULE.fullmatch(self.records[end].text):
            end += 1
        below = [row.cells for row in self.rows if row.place >= end]
        if not (below or settled or len(top.cells) == len(self.columns)):
            return None  # the first row may show that the header is a cell short
        header = _fit_header(top.cells, below) if below else top.cells
        return Dialect(self.mark, len(header), header, self.records[:end])


def _fit_header(header: list[str], rows: list[list[str]]) -> list[str]:
    """The header with one cell for each field of the first rows, where the reason is plain."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    if width == len(header) + 1:
        if not any(row[-1].strip() for row in rows):  # each row ends in a delimiter
            return [*header, ""]
        # R writes each row's name or number under no header cell.
        first = [row[0].strip() for row in rows]
        if len(set(first)) == len(first) and all(c.isdecimal() or not is_number(c) for c in first):
            return ["", *header]
    return header if any(cell.strip() for cell in header[width:]) else header[:width]
