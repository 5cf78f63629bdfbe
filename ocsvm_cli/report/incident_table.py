"""Incidents as a table for the terminal. Cells are text, never markup."""

from __future__ import annotations

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from ocsvm_cli.pipeline.result import Result
from ocsvm_cli.table.cells import as_text
from ocsvm_cli.text import printable


def incident_table(result: Result) -> RichTable:
    own = result.batch.table
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for name in own.names:
        table.add_column(Text(printable(name)), overflow="fold")
    table.add_column("rows", justify="right")
    table.add_column("reasons", overflow="fold")
    columns = [as_text(cells).to_pylist() for cells in own.columns]
    for row in zip(*columns, map(str, result.added["rows"]), result.added["reasons"], strict=True):
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table
