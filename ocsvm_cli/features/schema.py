"""The columns of a model, frozen at `fit`, and how any later table is read by them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.decimals import FirstCell, mark_of_file
from ocsvm_cli.io.dialect import ColumnHint, Hints
from ocsvm_cli.table.cells import as_text, distinct_texts, take
from ocsvm_cli.table.names import fold
from ocsvm_cli.table.numbers import Parsed, parse_numbers
from ocsvm_cli.table.spelling import is_missing, spelling
from ocsvm_cli.table.table import Table
from ocsvm_cli.table.units import conversion, same_currency
from ocsvm_cli.threads import spread

NUMBER, CATEGORY, LABEL, SKIPPED = "number", "category", "label", "skipped"
GROUP, TIME = "group", "time"  # they give a row its context, and are not themselves measured
TIMESTAMP = "timestamp"  # why a column of dates or times is skipped
BAD_ROW_RULES = ("fail", "skip", "flag")
THREADED_ROWS = 5000  # with more, the columns are read on several threads
_COLUMNS_ASKED = 50  # about a later file's decimal mark
_FEW_BAD_ROWS = 10
_NO_NUMBER = "number"  # how the cause of a bad row ends if a cell is a word


class Column(NamedTuple):
    name: str
    role: str
    why: str = ""  # it is skipped
    unit: str = ""  # that may follow a number
    choices: tuple[str, ...] = ()  # of a category or label as first typed, commonest first
    currency: str = ""
    decimal: str = "."  # the mark that parts decimals in 1.234 or 1,234
    size: float | None = None  # of a typical number, which tells how another dialect is written

    def hint(self) -> ColumnHint:
        return ColumnHint(
            self.name,
            required=self.role != SKIPPED,
            number=self.role == NUMBER,
            unit=self.unit,
            time=self.role == TIME or self.why == TIMESTAMP,
            choices=self.choices,
        )


class Values(NamedTuple):
    """A table's modelled columns: numbers, NaN if blank; or places among choices, -1 if new."""

    matrix: Floats  # columns × rows
    bad: Mask
    causes: dict[int, str]  # why each bad row is bad


class Schema(NamedTuple):
    columns: tuple[Column, ...]  # all of the training file's, in its order
    named: bool
    na: tuple[str, ...]  # words for missing besides the usual, in lower case
    delimiter: str | None = ""  # of the training file; None if that is not known
    sheet: str = ""  # of the training workbook

    @property
    def used(self) -> list[Column]:
        """The columns of `Values.matrix`."""
        return [column for column in self.columns if column.role in (NUMBER, CATEGORY, LABEL)]

    def hints(self) -> Hints:
        """What a reader may know of the training file."""
        columns = tuple(column.hint() for column in self.columns)
        return Hints(columns, self.named, delimiter=self.delimiter or "", sheet=self.sheet)

    def with_na(self, words: Sequence[str]) -> Schema:
        more = (str(word).strip().lower() for word in words)
        return self._replace(na=tuple(dict.fromkeys([*self.na, *more])))

    def name_columns(self, table: Table) -> Table:
        """A table without a header takes its names from the training file."""
        return self.hints().name_columns(table)

    def places(self, table: Table) -> list[int]:
        """Where the used columns are in `table`, which must have the groups and the time too."""
        found = self.hints().find(table)
        return [found[column.name] for column in self.used]

    def place_of(self, table: Table, column: Column) -> int | None:
        """Where any column of the training file is in `table`; None if it is not there."""
        return self.hints().find(table).get(column.name)

    def read(self, table: Table, known: dict[int, Parsed] | None = None) -> Values:
        """`known` holds columns of the table that are parsed already; it is emptied."""
        used, places = self.used, self.places(table)
        marks = self._marks(table, places)
        matrix = np.empty((len(used), table.height))

        def read_column(j: int) -> Indices:
            column, place = used[j], places[j]
            if column.role != NUMBER:
                matrix[j] = self._choice_numbers(table, place, column)
                return np.zeros(0, dtype=np.intp)
            if known and place in known:
                matrix[j], bad = known.pop(place)
            else:
                commas = np.array([(mark or column.decimal) == "," for mark in marks])
                matrix[j], bad = parse_numbers(
                    table.columns[place],
                    commas[table.source] if commas.any() else None,
                    unit=column.unit,
                    na=self.na,
                    currency=column.currency,
                )
            return np.flatnonzero(bad)

        causes = dict(table.faults)
        found = spread(read_column, range(len(used)), table.height > THREADED_ROWS)
        for column, place, rows in zip(used, places, found, strict=True):
            cells = as_text(take(table.columns[place], rows)).to_pylist() if len(rows) else []
            for row, cell in zip(rows.tolist(), cells, strict=True):
                causes.setdefault(row, f"column {table.names[place]!r}: {_fault(cell, column)}")
        bad = np.zeros(table.height, dtype=bool)
        bad[list(causes)] = True
        return Values(matrix, bad, causes)

    def _marks(self, table: Table, places: list[int]) -> list[str]:
        """For each of the table's files, its own decimal mark, or "" for the model's."""
        pairs = zip(self.used, places, strict=True)
        numbers = [(c, place) for c, place in pairs if c.role == NUMBER][:_COLUMNS_ASKED]
        marks = []
        for source in table.sources:
            row = source.first_row
            cells = [FirstCell(row[place], c.decimal, c.size) for c, place in numbers if row]
            marks.append(mark_of_file(source, cells, self.delimiter))
        return marks

    def _choice_numbers(self, table: Table, place: int, column: Column) -> Indices:
        numbers = {category_key(choice): number for number, choice in enumerate(column.choices)}
        # One spelling of missing stands for another, but "NA" may also be a choice of its own.
        blank = next((n for key, n in numbers.items() if is_missing(key, self.na)), -1)
        texts, codes = distinct_texts(table.columns[place])
        found = [
            numbers.get(category_key(t), blank if is_missing(t, self.na) else -1) for t in texts
        ]
        return np.array(found, dtype=np.intp)[codes]


def category_key(text: str) -> str:
    """A category as it is compared: whatever its case and spacing, 7.0 as 7 and true as 1."""
    key = fold(text)
    key = {"true": "1", "false": "0"}.get(key, key)
    return key.rstrip("0")[:-1] if re.fullmatch(r"-?\d+[.,]0+", key) else key


def _fault(cell: str, column: Column) -> str:
    """Why a cell is not one of its column's numbers."""
    shown = repr(cell if len(cell) < 60 else cell[:57] + "...")
    if number := spelling(cell):
        if not same_currency(number.currency, column.currency):
            return f"{shown} is in {number.currency}, but the column is in {column.currency}"
        if column.unit and not conversion(number.unit, column.unit):
            return f"{shown} is in {number.unit}, but the column is in {column.unit}"
    return f"{shown} is not a {'finite ' * ('inf' in cell.lower())}{_NO_NUMBER}"


def bad_row_error(table: Table, values: Values) -> InputError:
    """The error for a table's first bad row, with only such advice as would mend it."""
    row = min(values.causes)
    cause, source, advice = values.causes[row], table.sources[table.source[row]], []
    if row not in table.faults and cause.endswith(_NO_NUMBER):
        advice.append("--na names a word for missing")
        if source.delimiter and table.lines[row] == source.preamble + 1 == 1:
            advice.append("--header takes this line as the header")
    if len(values.causes) > max(table.height / 2, _FEW_BAD_ROWS):  # leaving them out mends nothing
        advice.append("most other rows are bad too")
    else:
        advice.append("--on-bad-row skip or flag goes on")
    joint = ":" if row in table.faults else ","
    return InputError(f"{table.where(row)}{joint} {cause} ({'; '.join(advice)})")
