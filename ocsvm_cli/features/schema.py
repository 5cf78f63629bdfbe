"""The columns of a model, frozen at `fit`, and how any later table is read by them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.table.cells import distinct_texts
from ocsvm_cli.table.names import find_names, fold, listing, suggestion
from ocsvm_cli.table.numbers import is_missing, parse_numbers
from ocsvm_cli.table.table import Table
from ocsvm_cli.threads import spread

NUMBER, CATEGORY, LABEL, SKIPPED = "number", "category", "label", "skipped"
GROUP, TIME = "group", "time"  # they give a row its context, and are not themselves measured
BAD_ROW_RULES = ("fail", "skip", "flag")


class Column(NamedTuple):
    name: str
    role: str
    why: str = ""  # it is skipped
    unit: str = ""  # that may follow a number
    choices: tuple[str, ...] = ()  # of a category or label as first typed, commonest first


class Values(NamedTuple):
    """A table's modelled columns: numbers with NaN for blank, or level numbers with -1 for new."""

    matrix: Floats  # columns × rows
    bad: Mask
    causes: dict[int, str]  # why each bad row is bad


class Schema(NamedTuple):
    columns: tuple[Column, ...]  # all of the training file's, in its order
    named: bool
    na: tuple[str, ...]  # words for missing besides the usual, in lower case
    decimal_comma: bool = False  # in the training file

    @property
    def used(self) -> list[Column]:
        """The columns of `Values.matrix`."""
        return [column for column in self.columns if column.role in (NUMBER, CATEGORY, LABEL)]

    @property
    def required(self) -> list[Column]:
        """The columns that a later file must have: those used, the groups and the time."""
        return [column for column in self.columns if column.role != SKIPPED]

    def hints(self) -> Schema:
        """What a reader may know of the training file."""
        return self

    def with_na(self, words: Sequence[str]) -> Schema:
        more = (str(word).strip().lower() for word in words)
        return self._replace(na=tuple(dict.fromkeys([*self.na, *more])))

    def name_columns(self, table: Table) -> Table:
        """A table without a header takes the training file's, or that of the columns used."""
        for columns in (self.columns, self.required):
            if not table.named and self.named and len(columns) == len(table.names):
                names = [column.name for column in columns]
                return table._replace(header=names, names=names, named=True)
        return table

    def places(self, table: Table) -> list[int]:
        """Where the used columns are in `table`, which must have all that are required."""
        found = self._find(table)
        if lacking := [column.name for column in self.required if column.name not in found]:
            taken = {found.get(column.name) for column in self.required}
            spare = [name for at, name in enumerate(table.names) if at not in taken]
            hint = suggestion(lacking[0], spare, "its other columns") if spare else ""
            raise InputError(
                f"{table.sources[0].name} lacks the model's column{'s' * (len(lacking) > 1)} "
                f"{listing([repr(name) for name in lacking])}" + hint
            )
        return [found[column.name] for column in self.used]

    def place_of(self, table: Table, column: Column) -> int | None:
        """Where any column of the training file is in `table`; None if it is not there."""
        return self._find(table).get(column.name)

    def _find(self, table: Table) -> dict[str, int]:
        """The places in `table` of the training file's columns, by their names."""
        required = [column.name for column in self.required]
        every = [column.name for column in self.columns]
        if table.named and self.named:
            # A required column has the first claim on a name that differs only in letter case.
            pairs = (
                pair
                for names in (every, required)
                for pair in zip(names, find_names(names, table.names), strict=True)
            )
            return {name: place for name, place in pairs if place is not None}
        for names in (every, required):
            if len(names) == len(table.names):
                return {name: place for place, name in enumerate(names)}
        raise InputError(
            f"{table.sources[0].name} has {len(table.names)} columns, but the model was fitted on "
            f"{len(self.columns)}, and without names on both they are matched by position"
        )

    def read(self, table: Table, known: dict[int, tuple[Floats, Mask]] | None = None) -> Values:
        """`known` holds columns of the table that are parsed already; it is emptied."""
        used, places = self.used, self.places(table)
        matrix = np.empty((len(used), table.height))

        def read_column(j: int) -> Indices:
            column, place = used[j], places[j]
            if column.role != NUMBER:
                matrix[j] = self._choice_numbers(table, place, column)
                return np.zeros(0, dtype=np.intp)
            if known and place in known:
                matrix[j], bad = known.pop(place)
            else:
                comma = table.decimal_comma(place)
                matrix[j], bad = parse_numbers(table.columns[place], comma, column.unit, self.na)
            return np.flatnonzero(bad)

        causes = dict(table.faults)
        for j, rows in enumerate(spread(read_column, range(len(used)), table.height > 5000)):
            for row in rows.tolist():
                if row not in causes:
                    cell = table.cell(row, places[j])
                    shown = cell if len(cell) < 60 else cell[:57] + "..."
                    kind = "finite number" if "inf" in cell.lower() else "number"
                    causes[row] = f"column {table.names[places[j]]!r}: {shown!r} is not a {kind}"
        bad = np.zeros(table.height, dtype=bool)
        bad[list(causes)] = True
        return Values(matrix, bad, causes)

    def _choice_numbers(self, table: Table, place: int, column: Column) -> Indices:
        numbers = {category_key(level): number for number, level in enumerate(column.choices)}
        # One spelling of missing stands for another, but "NA" may also be a level of its own.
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


def bad_row_error(table: Table, values: Values) -> InputError:
    """The error for a table's first bad row."""
    row = min(values.causes)
    fix = "" if row in table.faults else "--na names a word for missing; "
    if row == 0 and table.sources[0].unit == "line" and row not in table.faults:
        fix += "if this line is a header, --skip-lines or --header says so; "
    return InputError(
        f"{table.where(row)}{':' if row in table.faults else ','} {values.causes[row]} "
        f"({fix}--on-bad-row skip or flag goes on)"
    )
