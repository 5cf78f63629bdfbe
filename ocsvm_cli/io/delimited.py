"""Read CSV and its kin into tables of text, piece by piece, as it arrives."""

from __future__ import annotations

import codecs
import csv
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from ocsvm_cli.arrays import Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.io.decimals import Decimals
from ocsvm_cli.io.dialect import HEAD_RECORDS, Dialect, ReadOptions, sniff
from ocsvm_cli.io.records import (
    LINE,
    MAX_RECORD_BYTES,
    count_lines,
    decode,
    is_whole,
    not_utf8,
    split_records,
)
from ocsvm_cli.io.streams import Stream, as_utf8
from ocsvm_cli.table.cells import from_texts, literal, to_mask
from ocsvm_cli.table.names import column_names, fold
from ocsvm_cli.table.numbers import spelling
from ocsvm_cli.table.table import Source, Table
from ocsvm_cli.threads import thread_count

_BOM = "\ufeff"
_TOTALS = {"total", "totals", "total:", "grand total"}


def read_delimited(stream: Stream, options: ReadOptions, schema: Schema | None) -> Iterator[Table]:
    """At least one table, which has no rows if the file has only a header."""
    name = stream.name
    pieces = _whole_lines(as_utf8(stream.chunks(), options.encoding, name), name)
    text, line, dialect = b"", 1, None
    for piece in chain(pieces, [None]):
        text = (text + (piece or b"")).removeprefix(codecs.BOM_UTF8)
        while line <= options.skip_lines and (skipped := LINE.match(text)):
            text, line = text[skipped.end() :], line + 1
        if text[:40].count(b"\0") > len(text[:40]) / 4:  # UTF-16 without its mark
            raise not_utf8(name, line)
        if text.lstrip(b"[ \r\n").startswith(b'{"'):
            raise InputError(f"{name} is JSON; ocsvm reads CSV, TSV, NPY and Parquet")
        # With no model to go by, nothing is gained by deciding on few lines.
        enough = len(text) > MAX_RECORD_BYTES or count_lines(text) > HEAD_RECORDS
        if schema or piece is None or enough:
            dialect = sniff(text, line, name, options, schema, final=piece is None)
        if dialect:
            break
        if len(text) > 4 * MAX_RECORD_BYTES or (not text.strip() and len(text) > 1 << 16):
            raise InputError(f"{name} does not begin with a table")
    if dialect is None:
        raise InputError(f"{name} is empty")
    above = b"".join(record.text for record in dialect.preamble)
    parser = _Parser(dialect, line + count_lines(above), name, options, schema)
    yield parser.feed(text[len(above) :], final=False)
    for piece in pieces:
        yield parser.feed(piece, final=False)
    if parser.rest:
        yield parser.feed(b"", final=True)


def _whole_lines(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Pieces that end at a line end; half a line waits for its other half."""
    rest, after_return = b"", False
    for chunk in filter(None, chunks):
        if after_return:
            chunk = chunk.removeprefix(b"\n")
        after_return = chunk.endswith(b"\r")
        feed = chunk.rfind(b"\n")
        end = max(feed, chunk.rfind(b"\r", feed + 1)) + 1
        if (
            len(rest) + (first.end() if (first := LINE.match(chunk)) else len(chunk))
            > MAX_RECORD_BYTES
        ):
            raise InputError(
                f"{name} has a line longer than the limit of {MAX_RECORD_BYTES >> 20} MiB"
            )
        if end:
            yield rest + chunk[:end]
            rest = b""
        rest += chunk[end:]
    if rest:
        yield rest + b"\n"


class _Parser:
    def __init__(
        self, dialect: Dialect, line: int, name: str, options: ReadOptions, schema: Schema | None
    ) -> None:
        self.dialect, self.line, self.name = dialect, line, name
        self.rest = b""
        header = dialect.header
        names = column_names(header or [""] * dialect.width)
        self._decimals = Decimals(names, dialect.delimiter, options.decimal, name, schema)
        if header is None and schema and schema.named and len(schema.columns) == dialect.width:
            header = [column.name for column in schema.columns]
        # A header of numbers cannot be told from a row, so it is never passed over.
        self._header = [cell for cell in header or [] if cell.strip()]
        if all(map(spelling, self._header)):
            self._header = []
        self._header_cells = from_texts([*self._header, *(names if self._header else [])])
        self._probe = max((j for j, cell in enumerate(header or []) if cell.strip()), default=0)
        levels = (
            level for column in (schema.columns if schema else ()) for level in column.choices
        )
        self._totals = _TOTALS - {level.casefold() for level in levels}
        self._fields = [str(j) for j in range(dialect.width)]
        self._as_text = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(self._fields, pa.string())
        )

    def feed(self, piece: bytes, final: bool) -> Table:
        text, first_line = self.rest + piece, self.line
        cells, lines, faults = self._one_record_a_line(text) or self._record_by_record(text, final)
        any_comma = b"," in text if self.dialect.delimiter != "," else b'"' in text
        commas = self._decimals.commas(cells.columns, any_comma)
        source = Source(self.name, "line", commas, len(self.dialect.preamble))
        table = Table.of(self.dialect.header, cells.columns, source, lines, faults)
        dropped = self._empty_rows(table)
        if self.dialect.width == 1 and b'""' in text:  # how a lone missing value is written
            dropped &= np.array([not line.strip() for line in text.splitlines()])[
                lines - first_line
            ]
        if self._header:
            suspects = pc.is_in(table.columns[self._probe], value_set=self._header_cells)
            for row in {*np.flatnonzero(to_mask(suspects)).tolist(), *faults}:
                dropped[row] |= self._repeats_header(table, row)
        table = table.keep(np.flatnonzero(~dropped))
        if self._ends_in_totals(table):
            table.faults[table.height - 1] = "this is a row of totals, not of data"
        return table

    def _one_record_a_line(self, text: bytes) -> tuple[Any, Indices, dict[int, str]] | None:
        """The common case, at Arrow's speed; None if anything is out of the ordinary."""
        try:
            cells = self._parse(text, multiline=False)
        except pa.ArrowInvalid:
            return None
        if b'"' in text:
            body = text.rstrip(b"\r\n")
            last = text[max(body.rfind(b"\n"), body.rfind(b"\r")) + 1 : len(body)] + b"\n"
            if len(cells) != count_lines(text) or not is_whole(last, self.dialect.delimiter):
                return None
        self.line += len(cells)
        self.rest = b""
        return cells, np.arange(self.line - len(cells), self.line), {}

    def _record_by_record(self, text: bytes, final: bool) -> tuple[Any, Indices, dict[int, str]]:
        decode(text, self.line, self.name)
        mark, width = self.dialect.delimiter, self.dialect.width
        records, self.rest, self.line = split_records(text, self.line, mark, final, width=width)
        texts, faults, separator = [], {}, mark.encode()
        for row, (record, _, unclosed) in enumerate(records):
            if b'"' in record or record.count(separator) != width - 1:
                typed = record.decode().rstrip("\r\n")
                quoting = csv.QUOTE_NONE if unclosed else csv.QUOTE_MINIMAL
                fields = next(csv.reader([typed], delimiter=mark, quoting=quoting), [])  # type: ignore[arg-type]
                if unclosed:
                    faults[row] = "a quote opens and never closes"
                elif len(fields) != width:
                    found = f"{len(fields)} field{'s' * (len(fields) != 1)}"
                    faults[row] = f"{found}, not {width}: {typed[:60]!r}"
                if row in faults:
                    # The row keeps all its text, with any surplus in the last column.
                    padded = [*fields, *[""] * width][: width - 1]
                    fields = [*padded, mark.join(fields[width - 1 :])]
                    quoted = ('"' + field.replace('"', '""') + '"' for field in fields)
                    record = mark.join(quoted).encode() + b"\n"
            texts.append(record if record.endswith(b"\n") else record + b"\n")
        lines = np.array([record.line for record in records], dtype=np.intp)
        return self._parse(b"".join(texts), multiline=True), lines, faults

    def _parse(self, text: bytes, multiline: bool) -> Any:
        if not text:
            return pa.Table.from_arrays([from_texts([])] * len(self._fields), self._fields)
        # Arrow's threads cut at any line end, so quoted text is left in one block.
        threaded = len(text) > 1 << 18 and thread_count() > 1 and not multiline and b'"' not in text
        block = len(text) // (2 if threaded else 1) + (1 << 16)
        return arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                use_threads=threaded, block_size=block, column_names=self._fields
            ),
            arrow_csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                newlines_in_values=not threaded,
                ignore_empty_lines=False,
            ),
            self._as_text,
        )

    def _empty_rows(self, table: Table) -> Mask:
        empty = np.ones(table.height, dtype=bool)
        for cells in table.columns:
            empty &= to_mask(pc.or_(pc.equal(cells, literal("")), pc.ascii_is_space(cells)))
            if not empty.any():
                break
        return empty

    def _ends_in_totals(self, table: Table) -> bool:
        """A spreadsheet's last row would be the oddest of all. A category called so recurs."""
        if not table.height or fold(last := table.cell(table.height - 1, 0)) not in self._totals:
            return False
        return bool(to_mask(pc.equal(table.columns[0], literal(last))).sum() == 1)

    def _repeats_header(self, table: Table, row: int) -> bool:
        cells = (table.cell(row, j).lstrip(_BOM) for j in range(len(table.columns)))
        found, header = [fold(c) for c in cells if c.strip()], [fold(c) for c in self._header]
        if found != header and 2 * len(set(found) & set(header)) > max(len(header), 2):
            raise InputError(
                f"{table.where(row)}: a new header has other columns, or another order"
            )
        return found == header
