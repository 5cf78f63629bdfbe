"""Rankings and sweeps as tables that fit the terminal. Cells are text, never markup."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.table import Table as RichTable
from rich.text import Text

from ocsvm_cli.features.schema import LABEL, NUMBER, SKIPPED, Schema
from ocsvm_cli.pipeline.result import Result
from ocsvm_cli.table.cells import as_text
from ocsvm_cli.text import printable

_GAP = 2
_WIDEST_CELL = 24
_FORMATS = {"score": ".3g", "log_ratio": ".2f", "p_value": ".2g"}


def ranking_table(result: Result, schema: Schema, width: int) -> RichTable:
    """As many of the input's columns as fit, those that say which row this is first."""
    added = dict(result.added)
    errors = added.pop("error", None) or [""] * result.batch.table.height
    reasons = [printable(e or r) for r, e in zip(added.pop("reasons"), errors, strict=True)]
    columns = [
        (name, [_number(value, _FORMATS.get(key, "d")) for value in values.tolist()])
        for name, (key, values) in zip(result.added_names, added.items(), strict=False)
    ]
    columns = [column for column in columns if any(column[1]) or not result.batch.table.height]
    room = width - sum(_width(name, cells) + _GAP for name, cells in columns)
    longest = _width("reasons", [part for text in reasons for part in text.split("; ")])

    roles = dict(zip(schema.places(result.batch.table), (c.role for c in schema.used), strict=True))
    order = sorted(
        range(len(result.batch.table.names)),
        key=lambda j: {LABEL: 0, SKIPPED: 1, NUMBER: 3}.get(roles.get(j, SKIPPED), 2),
    )
    shown: dict[int, tuple[str, list[str], bool]] = {}
    for place in order:
        cells = [
            printable(cell.strip())
            for cell in as_text(result.batch.table.columns[place]).to_pylist()
        ]
        name = printable(result.batch.table.names[place])
        if not any(cells):
            continue
        needed = min(_width(name, cells), _WIDEST_CELL) + _GAP
        if room - needed < (
            longest + 1 if shown or roles.get(place) == NUMBER else min(longest, 28)
        ):
            break
        room -= needed
        shown[place] = name, cells, roles.get(place) == NUMBER

    hidden = len(order) - len(shown)
    table = _table(
        f"{hidden:,} more column{'s' * (hidden > 1)} with --format csv" if hidden else ""
    )
    for name, _ in columns:
        table.add_column(Text(name), justify="right", no_wrap=True)
    table.add_column(Text(result.added_names[len(added)]), overflow="fold")
    inputs = [shown[place] for place in sorted(shown)]
    for name, _, numeric in inputs:
        justify: Any = "right" if numeric else "left"
        table.add_column(Text(name), justify=justify, no_wrap=True, max_width=_WIDEST_CELL)
    for row, text in enumerate(reasons):
        flagged = "" if added["score"][row] >= 0 else "red"
        lines = text if cell_len(text) <= room else text.replace("; ", ";\n")
        figures = [Text(cells[row], flagged * (at > 1)) for at, (_, cells) in enumerate(columns)]
        table.add_row(*figures, Text(lines), *(Text(cells[row]) for _, cells, _ in inputs))
    return table


def figures_table(columns: dict[str, list[Any]]) -> RichTable:
    table = _table("")
    for name in columns:
        table.add_column(name, justify="right", overflow="fold")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*(_number(value, "," if isinstance(value, int) else ".4g") for value in row))
    return table


def _table(caption: str) -> RichTable:
    return RichTable(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        caption=Text(caption, "dim") if caption else None,
        caption_justify="left",
    )


def _number(value: float | None, style: str) -> str:
    if value is None or math.isnan(value):
        return ""
    return format(value, ".3g" if style == ".2f" and abs(value) >= 1e5 else style)


def _width(name: str, cells: Sequence[str]) -> int:
    return max(map(cell_len, [name, *cells]))
