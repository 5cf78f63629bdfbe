"""What is known of a file before it is read: the user's options, and hints from a model."""

from __future__ import annotations

from typing import NamedTuple

from ocsvm_cli.errors import InputError
from ocsvm_cli.table.names import find_names, listing, suggestion
from ocsvm_cli.table.table import Table

_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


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


class ColumnHint(NamedTuple):
    """What one column holds."""

    name: str = ""
    required: bool = False  # in every later file
    number: bool = False
    unit: str = ""  # of a number
    time: bool = False
    choices: tuple[str, ...] = ()  # of a category


class Hints(NamedTuple):
    """What a reader may know of a model's training file."""

    columns: tuple[ColumnHint, ...]
    named: bool
    delimiter: str = ""
    sheet: str = ""

    def by_position(self, width: int) -> tuple[ColumnHint, ...]:
        """The columns of a table without names: all, or the required ones, or else none."""
        required = tuple(column for column in self.columns if column.required)
        return next((some for some in (self.columns, required) if len(some) == width), ())

    def name_columns(self, table: Table) -> Table:
        """A table without a header takes its names from the training file."""
        if table.named or not self.named or not (columns := self.by_position(len(table.names))):
            return table
        names = [column.name for column in columns]
        return table._replace(header=names, names=names, named=True)

    def find(self, table: Table) -> dict[str, int]:
        """The places in `table` of the training file's columns. All required ones must be there."""
        source = table.sources[0].name
        if not (table.named and self.named):
            if columns := self.by_position(len(table.names)):
                return {column.name: place for place, column in enumerate(columns)}
            raise InputError(
                f"{source} has {len(table.names)} columns, but the model was fitted on "
                f"{len(self.columns)}, and without names on both they are matched by position"
            )
        required = [column.name for column in self.columns if column.required]
        found: dict[str, int] = {}
        # A required column has the first claim on a name that differs only in letter case.
        for names in ([column.name for column in self.columns], required):
            places = zip(names, find_names(names, table.names), strict=True)
            found |= {name: place for name, place in places if place is not None}
        if lacking := [name for name in required if name not in found]:
            taken = {found.get(name) for name in required}
            spare = [name for place, name in enumerate(table.names) if place not in taken]
            raise InputError(
                f"{source} lacks the model's column{'s' * (len(lacking) > 1)} "
                + listing([repr(name) for name in lacking])
                + (suggestion(lacking[0], spare, "its other columns") if spare else "")
            )
        return found
