"""Tell titles and the header from the first rows of data.

A row taken for a title or a header would be lost, while the opposite mistake is an error that
names its line. So a line that resembles the data is data.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ocsvm_cli.features.schema import NUMBER, Schema
from ocsvm_cli.table.names import fold
from ocsvm_cli.table.numbers import is_missing, spelling
from ocsvm_cli.table.times import is_timestamp

_ENOUGH_ROWS = 6
_COLUMNS_LOOKED_AT = 40


class Row(NamedTuple):
    """A record that is not blank."""

    place: int  # among the records
    cells: list[str]
    filled: int


class Top(NamedTuple):
    row: Row
    is_header: bool


class HeaderFinder:
    def __init__(self, rows: list[Row], width: int, schema: Schema | None) -> None:
        self.rows, self.width = rows, width
        self.full = [row for row in rows if len(row.cells) == width]
        self.later = self.full[len(self.full) // 2 :]
        columns = schema.columns if schema else ()
        self.known = {fold(column.name) for column in columns if schema and schema.named}
        self.columns = columns if len(columns) == width else ()

    def top(self, settled: bool) -> Top | None:
        """The table's first row; None if that takes more rows and more may come."""
        units, settled = self._numeric_columns(), settled or len(self.full) >= _ENOUGH_ROWS
        above: list[Row] = []
        for row in self.rows:
            if self.names_the_model(row) or (not above and self._counts_columns(row)):
                return Top(row, True)
            if self._is_data(row, units, last=settled and row is self.rows[-1]):
                break
            above.append(row)
        else:
            return self._top_of_text() if settled else None
        rest = [r for r in above if self._resembles_data(r) or not self._is_title(r)]
        headers = [r for r in rest if len(r.cells) != self.width or _words_in(r, units)]
        if not headers:
            return Top([*rest, row][0], not rest and self._counts_columns(row))
        # The fullest line of the last paragraph; on a tie, units come under the names.
        while self._parted(headers[0], headers[-1]):
            headers.pop(0)
        return Top(
            max(headers, key=lambda r: (r.filled * (len(r.cells) <= self.width), -r.place)), True
        )

    def names_the_model(self, row: Row) -> bool:
        hits = self.known.intersection(map(fold, row.cells)) if self.known else set()
        if all(map(is_number, hits)):
            return bool(hits) and hits == self.known
        return 2 * len(hits) > min(len(self.known), max(row.filled, self.width))

    def _is_data(self, row: Row, units: dict[int, str], last: bool) -> bool:
        if self._resembles_data(row) and (row.filled > 2 or self.columns or self.width < 4):
            return True
        if len(row.cells) != self.width:  # a cut or overlong row must not pass for a title
            return row.filled > 2 and 2 * sum(map(is_number, row.cells)) > row.filled
        present = [row.cells[j] for j in units if not is_missing(row.cells[j])]
        if not present:
            return bool(self.columns and units) and row.filled > 1 and row is self.rows[-1]
        # "Rows exported,120" is part of a title, if a header follows.
        labelled = row.filled == 2 and row.cells[0][:1].isalpha()
        note = labelled and (self.width > 3 or not self.full[-1].cells[0][:1].isalpha())
        return 2 * _words_in(row, units) <= len(present) and (last or not note)

    def _resembles_data(self, row: Row) -> bool:
        """Whether a cell is a time or a category in a column of such."""
        if abs(len(row.cells) - self.width) > self.width / 2:
            return False
        for j, cell in enumerate(row.cells[: min(self.width, _COLUMNS_LOOKED_AT)]):
            text, column = cell.strip(), self.columns[j] if self.columns else None
            others = [other.cells[j].strip() for other in self.later if other.place > row.place]
            timed = (column and column.why == "timestamp") or any(map(is_timestamp, others[-1:]))
            if timed and is_timestamp(text):
                return True
            if (
                text
                and not is_number(text)
                and (others.count(text) > 2 or (column and text in column.choices))
            ):
                return True
        return False

    def _is_title(self, row: Row) -> bool:
        return row.filled == 1 < self.width and bool(row.cells[0].strip())

    def _top_of_text(self) -> Top:
        """Without numbers to go by, a header is a row whose cells do not recur below it."""
        wide = (r for r in self.rows if r.filled > 1 and abs(len(r.cells) - self.width) <= 1)
        top = next(wide, self.full[0])
        later = (zip(top.cells, r.cells, strict=False) for r in self.full if r.place > top.place)
        return Top(top, not any(a == b != "" for pairs in later for a, b in pairs))

    def _parted(self, upper: Row, lower: Row) -> bool:
        between = sum(upper.place < row.place < lower.place for row in self.rows)
        return between < lower.place - upper.place - 1

    def _numeric_columns(self) -> dict[int, str]:
        """The columns that hold numbers, with the unit that follows them."""
        if len(self.full) < 3 and self.columns:
            return {j: c.unit for j, c in enumerate(self.columns) if c.role == NUMBER}
        units = {}
        for j in range(min(self.width, _COLUMNS_LOOKED_AT)):
            found = [spelling(row.cells[j]) for row in self.later if not is_missing(row.cells[j])]
            numbers = [number for number in found if number]
            if numbers and 2 * len(numbers) >= len(found):
                units[j] = numbers[-1].unit
        return units

    def _counts_columns(self, row: Row) -> bool:
        """A header of 0, 1, 2, … as pandas writes for an array, or of years."""
        cells = [cell.strip() for cell in row.cells]
        if cells in (["0", "1"], ["", "0"]):  # short enough to be a row, unless the rest differ
            below = [r.cells[-1] for r in self.full if r.place > row.place]
            return bool(below) and (not cells[0] or all("." in cell for cell in below))
        tail = cells if cells[0].isdecimal() else cells[1:]
        return len(tail) > 1 + bool(cells[0]) and _count_up(tail)


def is_number(cell: str) -> bool:
    return spelling(cell) is not None


def _count_up(cells: Sequence[str]) -> bool:
    first = int(cells[0]) if cells[0].isdecimal() and len(cells[0]) < 5 else -1
    in_step = list(cells) == [str(first + j) for j in range(len(cells))]
    return in_step and (first == 0 or 1900 <= first <= 2100)


def _words_in(row: Row, units: dict[int, str]) -> int:
    """How many of the numeric columns hold something else in this row."""
    cells = ((row.cells[j], unit) for j, unit in units.items() if not is_missing(row.cells[j]))
    return sum(not (found := spelling(c)) or found.unit not in ("", unit) for c, unit in cells)
