"""Rankings and sweeps as tables that fit the terminal. Cells are text, never markup."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Group
from rich.table import Table as RichTable
from rich.text import Text

from ocsvm_cli.report.digest import Digest, counted

_GAP = 2
_WIDEST_CELL = 24
# Reasons wrap to make room for what identifies a row, but keep this share of the width.
_REASONS_SHARE = 0.4
# For any other column, they wrap only if they are longer than this.
_WIDEST_REASONS = 72


class _Column(NamedTuple):
    heading: str
    cells: list[str]
    numeric: bool = True
    place: int | None = None  # in the input

    @property
    def width(self) -> int:
        """Long cells are cut short, and a long heading wraps between its words."""
        cells = min(max(map(cell_len, self.cells), default=0), _WIDEST_CELL)
        return max(cells, min(max(map(cell_len, self.heading.split())), _WIDEST_CELL))


def ranking_table(digest: Digest, width: int) -> Group:
    """The rank, what identifies the row, the reasons and the rarity; then what else fits."""
    before = [_Column("rank", [str(rank) for rank in range(1, digest.height + 1)])]
    after = [_Column("rarity", digest.rarities)]
    identifying = [_input(digest, place) for place in digest.identifying]
    if digest.incidents:
        identifying[1] = identifying[1]._replace(cells=_ends(digest))
        after = [_Column("rows", [f"{rows or ''}" for rows in digest.added["rows"]]), *after]
        after = after if width >= 100 else []
    else:
        before.append(_Column("row", [str(row) for row in digest.added["row"].tolist()]))
    if digest.scores is not None:
        after.insert(0, _Column("score", digest.scores))
    phrases = [phrase for text in digest.reasons for phrase in text.split("; ")]
    longest = max(map(cell_len, ["reasons", *phrases])) + 1
    room = width - sum(column.width + _GAP for column in before + after)

    def fitting(columns: list[_Column], spare: float) -> list[_Column]:
        nonlocal room
        kept = []
        for column in columns:
            if room - column.width - _GAP >= min(spare, longest):
                room -= column.width + _GAP
                kept.append(column)
        return sorted(kept, key=lambda column: column.place or 0)

    if digest.chosen or digest.incidents:
        before += identifying
        room -= sum(column.width + _GAP for column in identifying)
    else:
        before += fitting(identifying, _REASONS_SHARE * width)
    after += fitting([_input(digest, place) for place in digest.others[:width]], _WIDEST_REASONS)

    table = _table()
    for column in before:
        _add_column(table, column, squeezed=room < _REASONS_SHARE * width and bool(digest.chosen))
    table.add_column("reasons", overflow="fold")
    for column in after:
        _add_column(table, column, squeezed=False)
    for row, text in enumerate(digest.reasons):
        lines = text if cell_len(text) <= room else text.replace("; ", ";\n")
        cells = [_cell(digest, column, row) for column in before + after]
        cells[0].stylize("red" if digest.ranking.flagged[row] else "dim")
        table.add_row(*cells[: len(before)], Text(lines), *cells[len(before) :])
    remarks = [Text(" ".join(digest.summary()))]
    shown = sum(column.place is not None for column in before + after)
    if (hidden := len(digest.table.names) - shown) and not digest.chosen:
        remarks.append(Text(f"{counted(hidden, 'more column')} with --show or -o", "dim"))
    return Group(table, Text(), *remarks) if digest.height else Group(remarks[0])


def figures_table(columns: dict[str, list[Any]]) -> RichTable:
    table = _table()
    for name in columns:
        table.add_column(name, justify="right", overflow="fold")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*map(_figure, row))
    return table


def _input(digest: Digest, place: int) -> _Column:
    return _Column(digest.heading(place), digest.cells(place), digest.numeric(place), place=place)


def _ends(digest: Digest) -> list[str]:
    """An incident's end, without the words that its start has too, such as the date."""
    ends = []
    for start, end in zip(digest.cells(0), digest.cells(1), strict=True):
        date = start[: max(start.find(" "), start.find("T")) + 1]
        ends.append("" if end == start else end.removeprefix(date))
    return ends


def _add_column(table: RichTable, column: _Column, squeezed: bool) -> None:
    """A `squeezed` column gives up width, and its cells wrap."""
    justify: Any = "right" if column.numeric else "left"
    if squeezed and column.place is not None:
        table.add_column(Text(column.heading), justify=justify, overflow="fold")
    else:
        heading = Text(column.heading, no_wrap=False)
        table.add_column(heading, justify=justify, no_wrap=True, width=column.width)


def _cell(digest: Digest, column: _Column, row: int) -> Text:
    blamed = column.place is not None and column.place in digest.blamed(row)
    return Text(column.cells[row], "bold" if blamed else "")


def _table() -> RichTable:
    return RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)


def _figure(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    return format(value, "," if isinstance(value, int) else ".4g")
