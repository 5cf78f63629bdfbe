"""Where a command's data and remarks go."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from ocsvm_cli.errors import InputError
from ocsvm_cli.features.batch import Counts
from ocsvm_cli.io.atomic import replacing
from ocsvm_cli.io.writer import Figures, Style, composed
from ocsvm_cli.pipeline.result import Result
from ocsvm_cli.table.cells import from_numpy

if TYPE_CHECKING:
    from rich.console import Console

    from ocsvm_cli.cli.options import Options

_EXTENSIONS = {".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_NOT_TEXT = (".parquet", ".npy", ".npz", ".xlsx", ".xls", ".joblib")


def say(text: str) -> None:
    if sys.stderr:
        print(text, file=sys.stderr, flush=True)


def as_json(facts: object) -> str:
    import json

    return json.dumps(facts, indent=2, allow_nan=False)


def show(lines: Sequence[tuple[str, str]], stream: Any) -> None:
    """Labelled lines, wrapped if a person is looking."""
    from shutil import get_terminal_size

    from ocsvm_cli.report.summaries import aligned

    if stream:
        width = get_terminal_size().columns if stream.isatty() else sys.maxsize
        print(aligned(lines, width), file=stream, flush=True)


def to_terminal(options: Options) -> bool:
    return options.output in (None, "-") and bool(sys.stdout and sys.stdout.isatty())


def style_of(options: Options, tables: bool = False) -> Style:
    """By --format, or else by the name of the output file; `tables` allows a table."""
    extension = os.path.splitext((options.output or "").lower().removesuffix(".gz"))[1]
    if extension in _NOT_TEXT:
        raise InputError(f"--output writes CSV, TSV or JSON lines, not {extension}")
    if options.format == "table" and not tables:
        raise InputError("--format table is for rank and sweep; use csv, tsv or jsonl")
    usual = "table" if tables and to_terminal(options) else "csv"
    return Style(options.format or _EXTENSIONS.get(extension, usual), to_terminal(options))


@contextmanager
def writing(options: Options) -> Iterator[Callable[[bytes], None]]:
    """A function that writes and flushes, to --output or else to standard output."""
    with ExitStack() as stack:
        file: Any
        if options.output is not None and options.output != "-":
            file = stack.enter_context(replacing(options.output))
            if options.output.lower().endswith(".gz"):
                import gzip

                file = stack.enter_context(gzip.GzipFile("", "wb", 4, file, mtime=0))
        elif sys.stdout is None:
            raise InputError("standard output is closed")
        else:
            file = sys.stdout.buffer

        def write(data: bytes) -> None:
            rest = memoryview(data)
            while rest:  # unbuffered output may take only a part
                rest = rest[file.write(rest) or 0 :]
            file.flush()

        yield write


def print_rich(options: Options, draw: Callable[[Console], Any]) -> None:
    from rich.console import Console

    terminal = to_terminal(options)
    width = None if terminal or "COLUMNS" in os.environ else 120
    plain = bool(os.environ.get("NO_COLOR")) or not terminal
    console = Console(width=width, color_system=None if plain else "auto")
    with console.capture() as captured:
        console.print(draw(console))
    with writing(options) as write:
        write(captured.get().encode(console.encoding if terminal else "utf-8", "replace"))


class Written(NamedTuple):
    """A result as bytes, which is how a cluster's workers send it."""

    names: list[str]
    rows: bytes
    counts: Counts


def render(result: Result, style: Style, leading: bool = False) -> Written:
    """The added columns come first if `leading`."""
    table = result.batch.table
    added = [
        composed(values)
        if isinstance(values, list)
        else (Figures(values) if values.dtype.kind == "f" else from_numpy(values))
        for values in result.added.values()
    ]
    own = table.names if style.format == "jsonl" else table.header
    names, columns = [*own, *result.added_names], [*table.columns, *added]
    if leading:
        names, columns = [*result.added_names, *own], [*added, *table.columns]
    return Written(names, style.rows(names, columns), result.counts)
