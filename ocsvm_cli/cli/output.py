"""Where a command's data and remarks go."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ocsvm_cli.errors import InputError
from ocsvm_cli.features.batch import Counts
from ocsvm_cli.io.atomic import replacing
from ocsvm_cli.io.parquet_writer import ParquetRows
from ocsvm_cli.io.writer import Style, TextRows, cells_of
from ocsvm_cli.pipeline.result import Result

if TYPE_CHECKING:
    from rich.console import Console

    from ocsvm_cli.cli.options import Options

_EXTENSIONS = {".ndjson": "jsonl", ".htm": "html"} | {
    f".{name}": name for name in ("tsv", "jsonl", "json", "parquet", "html")
}
# Under such a name, text would pass for a file of another format.
_NOT_WRITTEN = re.compile(
    r"\.(xls[xmb]?|ods|numbers|np[yz]|joblib|pkl|pickle|feather|arrow|orc|avro|h5|hdf5|mat|rds|sav"
    r"|dta|db|sqlite3?|duckdb|zip|bz2|xz|zst|lz4|7z|rar|tar|tgz|pdf|png|svg|jpe?g|gif|docx?|pptx?)"
)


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
    """Whether the data goes to one, as standard output or under a name such as /dev/tty."""
    if options.output is None or options.output == "-":
        return bool(sys.stdout and sys.stdout.isatty())
    with suppress(OSError):
        if stat.S_ISCHR(os.stat(options.output).st_mode):
            with open(options.output, "ab", buffering=0) as device:
                return device.isatty()
    return False


def style_of(options: Options, *, tables: bool = False, pages: bool = False) -> Style:
    """By --format, or else by the name of the output file. The keywords allow more formats."""
    extension = os.path.splitext((options.output or "").lower().removesuffix(".gz"))[1]
    terminal, named = to_terminal(options), _EXTENSIONS.get(extension)
    usual = "table" if tables and terminal and options.output in (None, "-") else "csv"
    chosen = options.format or named or usual
    if _NOT_WRITTEN.fullmatch(extension):
        raise InputError(
            f"--output does not write {extension}; use .csv, which spreadsheets open, .tsv, .json, "
            f".jsonl{', .html' * pages} or .parquet"
        )
    if named == "parquet" != chosen:
        raise InputError(f"--format {chosen} does not go into a file named .parquet")
    if chosen == "table" and not tables:
        raise InputError("--format table is for rank and sweep; use csv, tsv, json or jsonl")
    if chosen == "html" and not pages:
        raise InputError("a page of HTML is written by rank, and by predict with --incidents")
    if chosen == "parquet" and terminal:
        raise InputError("Parquet is not for a terminal; name a file with -o")
    return Style(chosen, terminal)


@contextmanager
def writing(options: Options) -> Iterator[Callable[[bytes], None]]:
    """A function that writes and flushes, to --output or else to standard output."""
    with _opened(options) as file:

        def write(data: bytes) -> None:
            rest = memoryview(data)
            while rest:  # unbuffered output may take only a part
                rest = rest[file.write(rest) or 0 :]
            file.flush()

        yield write


@contextmanager
def writing_rows(options: Options, style: Style) -> Iterator[Callable[[Written], None]]:
    """A function that takes the pieces of one file of rows."""
    rows: TextRows | ParquetRows
    with ExitStack() as stack:
        if style.format == "parquet":
            from tempfile import TemporaryFile

            file = stack.enter_context(_opened(options))
            # Beside the output there is room for it, which a folder in memory may not have.
            path = os.path.realpath(options.output or "-")
            ordinary = options.output not in (None, "-") and not path.startswith(
                ("/dev/", "/proc/")
            )
            beside = os.path.dirname(path) if ordinary else None
            rows = ParquetRows(file, stack.enter_context(TemporaryFile(dir=beside)))
        else:
            rows = TextRows(style, stack.enter_context(writing(options)))
        yield lambda piece: rows.feed(piece.names, piece.rows)
        rows.finish()


@contextmanager
def _opened(options: Options) -> Iterator[Any]:
    if options.output is None or options.output == "-":
        if sys.stdout is None:
            raise InputError("standard output is closed")
        yield sys.stdout.buffer
    elif options.output.lower().endswith(".gz"):
        from gzip import GzipFile

        with replacing(options.output) as file, GzipFile("", "wb", 4, file, mtime=0) as packed:
            yield packed
    else:
        with replacing(options.output) as file:
            yield file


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
    """A result that is ready to be written, which is how a cluster's workers send it."""

    names: list[str]
    rows: Any  # see `Style.rows`
    counts: Counts


def render(result: Result, style: Style, leading: bool = False) -> Written:
    """The added columns come first if `leading`."""
    table = result.batch.table
    added = [cells_of(values) for values in result.added.values()]
    own = table.header if style.delimited else table.names
    names, columns = [*own, *result.added_names], [*table.columns, *added]
    if leading:
        names, columns = [*result.added_names, *own], [*added, *table.columns]
    return Written(names, style.rows(names, columns), result.counts)
