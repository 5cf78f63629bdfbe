"""Rankings and sweeps as tables that fit the terminal. Cells are text, never markup."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from ocsvm_cli.report.digest import Digest, counted

_GAP = 2
_WIDEST_CELL, _NARROWEST_CELL = 24, 5
# Reasons wrap to make room for what identifies a row, but keep this share of the width.
_REASONS_SHARE = 0.4
# For any other column, they wrap only if they are longer than this.
_WIDEST_REASONS = 72
_NARROWEST_REASONS = 24


class _Column(NamedTuple):
    heading: str
    cells: list[str]
    numeric: bool = True
    place: int | None = None  # in the input
    widest: int = _WIDEST_CELL

    @property
    def width(self) -> int:
        """Long cells are cut short, and a long heading wraps between its words."""
        cells = min(max(map(cell_len, self.cells), default=0), self.widest)
        return max(cells, min(max(map(cell_len, self.heading.split())), self.widest))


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

    if digest.chosen or digest.incidents:  # all are shown, and get what room there is
        widest = max(_WIDEST_CELL, room // len(identifying) - _GAP)
        identifying = [column._replace(widest=widest) for column in identifying]
        before += identifying
        room -= sum(column.width + _GAP for column in identifying)
    else:
        before += fitting(identifying, _REASONS_SHARE * width)
    after += fitting([_input(digest, place) for place in digest.others[:width]], _WIDEST_REASONS)

    if room < min(longest, _NARROWEST_REASONS):
        table = _stacked(digest, before=before, after=after, width=width)
    else:
        table = _side_by_side(digest, before=before, after=after, room=room)
    remarks = [Text(" ".join(digest.summary()))]
    shown = sum(column.place is not None for column in before + after)
    if (hidden := len(digest.table.names) - shown) and not digest.chosen:
        remarks.append(Text(f"{counted(hidden, 'more column')} with --show or -o", "dim"))
    if more := digest.ranking.left_out:
        remarks.append(Text(f"{counted(more, 'more incident')} with -n 0", "dim"))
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


def _side_by_side(
    digest: Digest, *, before: list[_Column], after: list[_Column], room: int
) -> RenderableType:
    table = _table()
    _add_columns(table, before)
    table.add_column("reasons", overflow="fold")
    _add_columns(table, after)
    for row, text in enumerate(digest.reasons):
        lines = text if cell_len(text) <= room else text.replace("; ", ";\n")
        cells = _cells(digest, before + after, row)
        table.add_row(*cells[: len(before)], Text(lines), *cells[len(before) :])
    return table


def _stacked(
    digest: Digest, *, before: list[_Column], after: list[_Column], width: int
) -> RenderableType:
    """Where the columns `before` leave too little room, all else goes on a line under each row."""
    for widest in range(max(column.widest for column in before), _NARROWEST_CELL, -1):
        before = [c if c.numeric else c._replace(widest=widest) for c in before]
        if sum(column.width + _GAP for column in before) - _GAP <= width:
            break
    parts: list[RenderableType] = []
    for row, text in enumerate(digest.reasons):
        table = _table()
        table.show_header = not row
        _add_columns(table, before)
        table.add_row(*_cells(digest, before, row))
        figures = (f"{column.heading} {column.cells[row]}" for column in after if column.cells[row])
        line = Text("; ".join(filter(None, (text, *figures))))
        parts += [table, Padding.indent(line, before[0].width + _GAP)]
    return Group(*parts)


def _add_columns(table: RichTable, columns: list[_Column]) -> None:
    for column in columns:
        justify: Any = "right" if column.numeric else "left"
        heading = Text(column.heading, no_wrap=False)
        table.add_column(heading, justify=justify, no_wrap=True, width=column.width)


def _cells(digest: Digest, columns: list[_Column], row: int) -> list[Text]:
    """The first is the rank."""
    blamed = set(digest.blamed(row)) - {None}
    cells = [Text(column.cells[row], "bold" * (column.place in blamed)) for column in columns]
    cells[0].stylize("red" if digest.ranking.flagged[row] else "dim")
    return cells


def _table() -> RichTable:
    return RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)


def _figure(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    return format(value, "," if isinstance(value, int) else ".4g")
