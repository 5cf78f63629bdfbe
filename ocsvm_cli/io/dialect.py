"""Work out from its first lines how a table is written: delimiter, title, header."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ocsvm_cli.errors import InputError
from ocsvm_cli.features.numbers import is_missing, spelling
from ocsvm_cli.features.schema import NUMBER, Schema
from ocsvm_cli.features.table import MAX_COLUMNS, fold
from ocsvm_cli.io.records import MAX_RECORD_BYTES, Record, decode, split_records

_DELIMITERS = "\t;|,"  # a tie goes to the one least likely to occur inside a cell
_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}
_HEAD_RECORDS = 60
_HEAD_CELLS = 4000


class ReadOptions(NamedTuple):
    """What the user said about the files; None leaves it to be worked out."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: int = 0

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


class _Row(NamedTuple):
    place: int  # among the records
    cells: list[str]
    filled: int


def sniff(
    text: bytes, line: int, name: str, options: ReadOptions, schema: Schema | None, final: bool
) -> Dialect | None:
    """The dialect of whole lines from the top of a file, or None if more lines are needed.

    With a model's `schema` one line is enough, so that a live pipe is answered at once.
    """
    csv.field_size_limit(MAX_RECORD_BYTES)

    def under(mark: str) -> _Head:
        return _Head(
            mark, split_records(text, line, mark, final, _HEAD_RECORDS).records, name, schema
        )

    marks = options.delimiter or [m for m in _DELIMITERS if m == "," or m.encode() in text]
    head = max(map(under, marks), key=_Head.merit)
    if not head.rows:
        return None
    if head.width > MAX_COLUMNS:
        raise InputError(f"{name} has {head.width:,} columns; the limit is {MAX_COLUMNS:,}")
    if not options.delimiter and head.splits_numbers(options.decimal):
        head = under("\t")
    return head.dialect(options.header, final or len(head.records) == _HEAD_RECORDS)


class _Head:
    """The first records, split at one delimiter."""

    def __init__(self, mark: str, records: list[Record], name: str, schema: Schema | None) -> None:
        self.mark, self.records, self.name = mark, records, name
        self.columns = schema.columns if schema else ()
        self.known = {fold(column.name) for column in self.columns if schema and schema.named}
        self.rows: list[_Row] = []
        for place, record in enumerate(records):
            text = decode(record.text, record.line, name).rstrip("\r\n")
            cells = next(csv.reader([text], delimiter=mark), [])
            if filled := sum(bool(cell.strip()) for cell in cells):
                self.rows.append(_Row(place, cells, filled))
            if len(self.rows) * len(cells) > _HEAD_CELLS and len(self.rows) > 20:
                break
        # Titles come first, so the later lines say how wide the table is.
        widths = Counter(len(row.cells) for row in reversed(self.rows[len(self.rows) // 2 :]))
        self.width = widths.most_common(1)[0][0] if widths else 0
        self.full = [row for row in self.rows if len(row.cells) == self.width]

    def merit(self) -> tuple[float, ...]:
        """Larger for a likelier delimiter."""
        if not self.rows:
            return ()
        cells = self.full[-1].cells[:50]
        return (
            self.width > 1 and any(map(self._names_the_model, self.rows[:10])),
            self.width > 1,
            len(self.full) > 0.9 * len(self.rows) - 3,
            sum(map(_is_number, cells)) / len(cells) - 0.5 * (self.mark == ","),
            len(self.full),
        )

    def splits_numbers(self, decimal: str | None) -> bool:
        """Whether the commas are inside the numbers of a single column."""
        if self.mark != "," or max(len(row.cells) for row in self.rows) != 2:
            return False
        texts = [self.records[row.place].text.decode().strip() for row in self.rows[1:]]
        if not all('"' not in text and (_is_number(text) or is_missing(text)) for text in texts):
            return False
        counted = all(row.cells[:-1] == [str(n)] for n, row in enumerate(self.rows[1:], 1))
        return decimal == "," or (len(self.rows[0].cells) == 1 and not counted)

    def dialect(self, has_header: bool | None, settled: bool) -> Dialect | None:
        if has_header is False:
            return Dialect(self.mark, self.width, None, [])
        if not (found := self._top(settled)):
            return None
        top, is_header = found
        if not (is_header or has_header):
            return Dialect(self.mark, self.width, None, self.records[: top.place])
        if (record := self.records[top.place]).unclosed:
            raise InputError(f"{self.name}, line {record.line}: a quote opens and never closes")
        below = [row.cells for row in self.rows if row.place > top.place]
        if not (below or settled or len(top.cells) == len(self.columns)):
            return None  # the first row may show that the header is a cell short
        header = _fit_header(top.cells, below) if below else top.cells
        return Dialect(self.mark, len(header), header, self.records[: top.place + 1])

    def _top(self, settled: bool) -> tuple[_Row, bool] | None:
        """The table's first row, and whether it is a header."""
        units = self._numeric_columns()
        above: list[_Row] = []
        for row in self.rows:
            if self._names_the_model(row) or (not above and _counts_columns(row.cells)):
                return row, True
            if self._is_data(
                row, units, last=row is self.rows[-1] and (settled or len(self.full) > 5)
            ):
                break
            above.append(row)
        else:
            if not settled and len(self.full) <= 5:
                return None
            return self._top_of_text()
        titles = [r for r in above if r.filled == 1 and self.width > 1 and r.cells[0].strip()]
        rest = [r for r in above if r not in titles]
        if headers := [r for r in rest if len(r.cells) != self.width or _words_in(r, units)]:
            # The fullest line of the last paragraph; on a tie, units come under the names.
            while len(headers) > 1 and self._parted(headers[0], headers[-1]):
                headers.pop(0)
            return max(
                headers, key=lambda r: (r.filled * (len(r.cells) <= self.width), -r.place)
            ), True
        return [*rest, row][0], _counts_columns(row.cells) and not rest

    def _top_of_text(self) -> tuple[_Row, bool]:
        """Without numbers to go by, a header is a row whose cells do not recur below it."""
        wide = (r for r in self.rows if r.filled > 1 and abs(len(r.cells) - self.width) <= 1)
        top = next(wide, self.full[0])
        later = (zip(top.cells, r.cells, strict=False) for r in self.full if r.place > top.place)
        return top, not any(a == b != "" for pairs in later for a, b in pairs)

    def _parted(self, upper: _Row, lower: _Row) -> bool:
        between = sum(upper.place < row.place < lower.place for row in self.rows)
        return between < lower.place - upper.place - 1

    def _names_the_model(self, row: _Row) -> bool:
        hits = self.known.intersection(map(fold, row.cells)) if self.known else set()
        if all(map(_is_number, hits)):
            return bool(hits) and hits == self.known
        return 2 * len(hits) > min(len(self.known), max(row.filled, self.width))

    def _numeric_columns(self) -> dict[int, str]:
        """The columns that hold numbers, with the unit that follows them."""
        if len(self.full) < 3 and len(self.columns) == self.width:
            return {j: c.unit for j, c in enumerate(self.columns) if c.role == NUMBER}
        units, rows = {}, self.full[len(self.full) // 2 :]
        for j in range(min(self.width, 40)):
            found = [spelling(row.cells[j]) for row in rows if not is_missing(row.cells[j])]
            if (numbers := [number for number in found if number]) and 2 * len(numbers) >= len(
                found
            ):
                units[j] = numbers[-1].unit
        return units

    def _is_data(self, row: _Row, units: dict[int, str], last: bool) -> bool:
        if len(row.cells) != self.width:  # a cut or overlong row must not pass for a title
            return row.filled > 2 and 2 * sum(map(_is_number, row.cells)) > row.filled
        if not units:
            return any(cell in c.levels for cell, c in zip(row.cells, self.columns, strict=False))
        present = [row.cells[j] for j in units if not is_missing(row.cells[j])]
        if not present:
            return bool(self.columns) and row.filled > 1 and row is self.rows[-1]
        # "Rows exported,120,,," is part of a title.
        note = row.filled == 2 < self.width - 1 and row.cells[0][:1].isalpha()
        return 2 * _words_in(row, units) < len(present) and (last or not note)


def _is_number(cell: str) -> bool:
    return spelling(cell) is not None


def _words_in(row: _Row, units: dict[int, str]) -> int:
    """How many of the numeric columns hold something else in this row."""
    cells = ((row.cells[j], unit) for j, unit in units.items() if not is_missing(row.cells[j]))
    return sum(not (found := spelling(c)) or found.unit not in ("", unit) for c, unit in cells)


def _counts_columns(cells: Sequence[str]) -> bool:
    """A header of 0, 1, 2, … as pandas writes for an array, or of years."""
    tail = [cell.strip() for cell in (cells if cells[0].strip().isdecimal() else cells[1:])]
    if len(tail) < 2 or not all(cell.isdecimal() and len(cell) < 6 for cell in tail):
        return False
    first = int(tail[0])
    in_step = tail == [str(first + j) for j in range(len(tail))]
    return in_step and (first == 0 or (1900 <= first <= 2100 and len(tail) > 2))


def _fit_header(header: list[str], rows: list[list[str]]) -> list[str]:
    """The header with one cell for each field of the first rows, where the reason is plain."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    if width == len(header) + 1:
        if not any(row[-1].strip() for row in rows):  # each row ends in a delimiter
            return [*header, ""]
        # R writes each row's name or number under no header cell.
        first = [row[0].strip() for row in rows]
        if len(set(first)) == len(first) and all(c.isdecimal() or not _is_number(c) for c in first):
            return ["", *header]
    return header if any(cell.strip() for cell in header[width:]) else header[:width]
