"""Split text whose columns are aligned with spaces, as `ps`, `df` and `vmstat` print it.

Where the cells stand flush under their names, they may be blank or have spaces in them. Any other
line is split at its spaces, and only a last column of text may have several words.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.arrays import Mask
from ocsvm_cli.io.delimited.positions import Span, names_in, placed, words_in
from ocsvm_cli.io.delimited.separated import Piece, miscounted, squeezed
from ocsvm_cli.io.dialect import Hints
from ocsvm_cli.io.text import decode
from ocsvm_cli.table.cells import (
    Cells,
    from_numpy,
    from_texts,
    take,
    to_floats,
    to_mask,
    translated,
)
from ocsvm_cli.table.spelling import is_number

_DATE_AND_TIME = r"(\d[-/.]\d\d(?:\d\d)?) (\d\d?:\d\d)"
_TIE = "\x01"  # stands for the space between a date and its time while a line is split
_UNTIE = bytes.maketrans(_TIE.encode(), b" ")
_MOST_TOPS = 20  # lines that are tried as the header
_LONGEST_FLUSH = 1000  # characters; Arrow's patterns count no further


class Aligned(NamedTuple):
    name: str
    spans: list[Span]  # of the names in the header, or of the cells in the first row
    flush: bool = False  # the cells begin or end where their names do
    ends_in_text: bool = True  # so that the last column takes the rest of the line
    dated: bool = False  # a date and its time are one cell

    @classmethod
    def under(cls, top: str, rows: Sequence[str], *, name: str, hints: Hints | None) -> Aligned:
        """The columns that a header, or a first row, makes with the rows below it."""
        rows = rows or [top]
        if dated := _is_dated(top, rows[0]):
            top, rows = _tied(top), [_tied(row) for row in rows]
        spans = names_in(top, rows, [column.name for column in hints.columns] if hints else [])
        if all(_has_own_name(row, spans) for row in rows):
            spans.insert(0, words_in(rows[0])[0])
        in_place = sum(placed(row, spans) is not None for row in rows)
        flush = spans[-1].end <= _LONGEST_FLUSH and 2 * in_place >= len(rows)
        found = cls(name, spans, flush=flush, dated=dated)
        last = [cells[-1].split() for cells in map(found.cells, rows) if len(cells) == len(spans)]
        texts = sum(not is_number(words[0]) for words in last if words)
        return found._replace(ends_in_text=2 * texts > len(last))

    def cells(self, line: str) -> list[str]:
        """One for each column if the line can be split so, and otherwise its words."""
        line, width = _uncommented(_tied(line) if self.dated else line).rstrip(), len(self.spans)
        if not (cells := placed(line, self.spans) if self.flush else None):
            words = words_in(line)
            if len(words) > width and self.ends_in_text:
                words[width - 1 :] = [Span(words[width - 1].start, len(line))]
            cells = [line[start:end] for start, end in words]
        return [cell.replace(_TIE, " ") for cell in cells] if self.dated else cells

    def split(self, text: bytes, line: int, final: bool) -> Piece:
        """Most lines are split by Arrow, and the others by `cells`."""
        typed = decode(text, line, self.name).replace("\r\n", "\n").replace("\r", "\n").split("\n")
        typed.pop()
        width = len(self.spans)
        columns, regular = self._regular(from_texts(typed))
        others, faults = [], {}
        for row in np.flatnonzero(~regular).tolist():
            if len(cells := self.cells(typed[row])) != width:
                faults[row] = miscounted(cells, width, typed[row])
            others.append(squeezed(cells, width, " "))
        if others:
            order = np.argsort(np.argsort(~regular, kind="stable"))
            columns = [
                take(pa.concat_arrays([column, from_texts(cells)]), order)
                for column, cells in zip(columns, zip(*others, strict=True), strict=True)
            ]
        end = line + len(typed)
        return Piece(columns, np.arange(line, end), faults=faults, rest=b"", line=end)

    def _regular(self, lines: Cells) -> tuple[list[Cells], Mask]:
        """The cells of the lines that can be split at their spaces, and which lines they are."""
        width = len(self.spans)
        if self.dated:
            lines = pc.replace_substring_regex(lines, _DATE_AND_TIME, rf"\1{_TIE}\2")
        lines = pc.ascii_rtrim_whitespace(lines)
        words = pc.ascii_split_whitespace(pc.ascii_ltrim_whitespace(lines), max_splits=width - 1)
        counts = to_floats(pc.list_value_length(words)).astype(np.intp)
        cells, ends = pc.list_flatten(words), np.cumsum(counts)
        last = take(cells, ends - 1)
        lengths = to_floats(pc.utf8_length(lines))
        in_place = lengths - to_floats(pc.utf8_length(last)) >= self.spans[-1].start * self.flush
        regular = ~to_mask(pc.match_substring_regex(last, r"\s")) | (self.ends_in_text & in_place)
        regular &= (counts == width) & (lengths > self.spans[-1].start * self.flush)
        blanks = (f".{{{start}}} {{{end - start}}}" for start, end in self.spans if self.flush)
        regular &= ~to_mask(pc.match_substring_regex(lines, f"^(?:{'|'.join(['# ', *blanks])})"))
        columns = [pc.take(cells, from_numpy(ends[regular] - width + j)) for j in range(width)]
        if self.dated:
            columns = [pa.concat_arrays(translated(column, _UNTIE).chunks) for column in columns]
        return columns, regular


def aligned_by(lines: list[str], name: str, hints: Hints | None) -> Aligned:
    """The columns of the line that best splits the later ones: the header, if there is one."""
    lines = [line for line in map(_uncommented, lines) if line.strip()]
    best, most = Aligned(name, [Span(0, 0)]), (False, False, False, 0, 0)
    for place, top in enumerate(lines[: min(_MOST_TOPS, max(1, len(lines) - 1))]):
        named = not any(map(is_number, top.split()))
        if most[:2] == (True, True) and not named:  # the rows have begun
            break
        rows = lines[max(place + 1, len(lines) // 2) :]
        aligned = Aligned.under(top, rows, name=name, hints=hints)
        width = len(aligned.spans)
        fitting = sum(len(aligned.cells(row)) == width for row in rows)
        if (merit := (width > 1, fitting >= 0.8 * len(rows), named, width, fitting)) > most:
            best, most = aligned, merit
    return best


def _uncommented(line: str) -> str:
    """NumPy and gnuplot put "# " before the names."""
    return " " + line[1:] if line.startswith("# ") else line


def _has_own_name(row: str, names: list[Span]) -> bool:
    """Whether a row begins, left of the header, with a label such as pandas and `free` print."""
    label = re.match(r"\s*(\d+ |\S+  )", row)
    return bool(label and len(label[0].rstrip()) <= names[0].start) and len(row.split()) > len(
        names
    )


def _tied(line: str) -> str:
    return re.sub(_DATE_AND_TIME, rf"\1{_TIE}\2", line)


def _is_dated(top: str, row: str) -> bool:
    """A date and a time are two columns only if there is a name for each."""
    if (gap := _tied(row).find(_TIE)) < 0:
        return False
    names = words_in(top)
    if _tied(top) != top or len(names) != len(words_in(row)):
        return True
    return "  " in row and not any(gap in (name.end, name.start - 1) for name in names)
