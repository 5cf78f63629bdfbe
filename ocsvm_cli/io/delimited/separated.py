"""Split CSV and its kin into columns of text."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from ocsvm_cli.arrays import Indices
from ocsvm_cli.io.delimited.records import cells_of, split_records
from ocsvm_cli.io.text import count_lines, decode
from ocsvm_cli.table.cells import Cells, from_texts
from ocsvm_cli.threads import thread_count

_FEWEST_THREADED_BYTES = 1 << 18
_QUOTE = ord('"')


class Piece(NamedTuple):
    """The records in some lines of text."""

    columns: list[Cells]
    lines: Indices  # by row
    faults: dict[int, str]
    rest: bytes  # a record that may yet be completed
    line: int  # where `rest` begins


def miscounted(cells: list[str], width: int, typed: str) -> str:
    return f"{len(cells)} field{'s' * (len(cells) != 1)}, not {width}: {typed.strip()[:60]!r}"


def squeezed(cells: list[str], width: int, delimiter: str) -> list[str]:
    """A faulty row keeps all its text, with any surplus in the last column."""
    return [*[*cells, *[""] * width][: width - 1], delimiter.join(cells[width - 1 :])]


class Separated:
    def __init__(self, delimiter: str, width: int, name: str) -> None:
        self._delimiter, self._width, self._name = delimiter, width, name
        self._fields = [str(j) for j in range(width)]
        self._as_text = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(self._fields, pa.string())
        )

    def split(self, text: bytes, line: int, final: bool) -> Piece:
        return self._one_record_a_line(text, line) or self._record_by_record(text, line, final)

    def _one_record_a_line(self, text: bytes, line: int) -> Piece | None:
        """The common case, at Arrow's speed; None if anything is out of the ordinary."""
        quoted = b'"' in text
        if quoted and not self._quotes_are_regular(text):
            return None
        try:
            cells = self._parse(text, quoted)
        except pa.ArrowInvalid:
            return None
        if quoted and len(cells) != count_lines(text):
            return None
        end = line + len(cells)
        return Piece(cells.columns, np.arange(line, end), faults={}, rest=b"", line=end)

    def _quotes_are_regular(self, text: bytes) -> bool:
        """Whether quotes come in pairs, each round a whole cell or doubled inside one."""
        data = np.frombuffer(text, np.uint8)  # it ends in a line end, which is thus also data[-1]
        quotes = np.flatnonzero(data == _QUOTE)
        beside = np.zeros(256, dtype=bool)
        beside[list(b'"\r\n' + self._delimiter.encode())] = True
        opening, closing = data[quotes[::2] - 1], data[quotes[1::2] + 1]
        return bool(len(opening) == len(closing) and beside[opening].all() & beside[closing].all())

    def _record_by_record(self, text: bytes, line: int, final: bool) -> Piece:
        """Each record is put in a form that Arrow reads as we do."""
        decode(text, line, self._name)
        mark, width = self._delimiter, self._width
        records, rest, line = split_records(text, mark, line=line, final=final)
        texts, faults, separator = [], {}, mark.encode()
        for row, (record, _, unclosed) in enumerate(records):
            if b'"' in record or record.count(separator) != width - 1:
                typed = record.decode()
                cells = cells_of(typed, mark)
                if unclosed:
                    faults[row] = "a quote opens and never closes"
                elif len(cells) != width:
                    faults[row] = miscounted(cells, width, typed)
                if row in faults:
                    cells = squeezed(cells, width, mark)
                record = mark.join('"' + cell.replace('"', '""') + '"' for cell in cells).encode()
            texts.append(record if record.endswith(b"\n") else record + b"\n")
        lines = np.array([record.line for record in records], dtype=np.intp)
        columns = self._parse(b"".join(texts), quoted=True).columns
        return Piece(columns, lines, faults=faults, rest=rest, line=line)

    def _parse(self, text: bytes, quoted: bool) -> Any:
        if not text:
            return pa.Table.from_arrays([from_texts([])] * self._width, self._fields)
        # Arrow's threads cut at any line end, so quoted text is left in one block.
        threaded = len(text) > _FEWEST_THREADED_BYTES and thread_count() > 1 and not quoted
        block = len(text) // (2 if threaded else 1) + (1 << 16)
        return arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                use_threads=threaded, block_size=block, column_names=self._fields
            ),
            arrow_csv.ParseOptions(
                delimiter=self._delimiter, newlines_in_values=not threaded, ignore_empty_lines=False
            ),
            self._as_text,
        )
