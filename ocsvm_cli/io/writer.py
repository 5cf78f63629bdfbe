"""Turn columns into CSV, JSON or a table for Parquet. Input cells pass through as typed."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.table.cells import (
    Cells,
    as_text,
    empty_as_null,
    from_numpy,
    from_texts,
    holds_numbers,
    literal,
    take,
    text_bytes,
    to_floats,
    to_mask,
)
from ocsvm_cli.text import CONTROL, printable
from ocsvm_cli.threads import spread

SIGNIFICANT_DIGITS = 8


def composed(texts: Sequence[str]) -> Cells:
    """Cells for text of our own making, which no spreadsheet will take for a formula."""
    safe = map(printable, texts)
    return from_texts(["'" + t if t.lstrip()[:1] in ("=", "+", "-", "@") else t for t in safe])


class Figures(NamedTuple):
    """Numbers that we computed; NaN is written as nothing."""

    values: Floats

    def text(self) -> Cells:
        """Rounded, so that the last bits, which depend on how rows were batched, do not show."""
        values = self.values
        blank = ~np.isfinite(values)
        size = np.where(blank | (values == 0), 1.0, np.abs(values)).clip(1e-307, None)
        power = np.floor(np.log10(size))
        shift = np.where((power < -4) | (power > 7), power, 0.0)  # written as an exponent
        factor = 10.0 ** (SIGNIFICANT_DIGITS - 1 - power + shift)
        digits = np.rint(values / 10.0**shift * factor) / factor
        digits = np.where((digits == 0) & (values < 0), -1.0, digits)
        text = as_text(from_numpy(digits, blank))
        if shift.any():
            exponent = as_text(from_numpy(shift.astype(np.int64)))
            scientific = pc.binary_join_element_wise(text, exponent, literal("e"))
            text = pc.if_else(from_numpy(shift != 0), scientific, text)
        return text

    def numbers(self) -> Cells:
        """Those that `text` spells."""
        return pc.cast(empty_as_null(self.text()), pa.float64())


def cells_of(values: list[str] | np.ndarray[Any, Any]) -> Cells | Figures:
    """For a column that we add."""
    if isinstance(values, list):
        return composed(values)
    return from_numpy(values) if values.dtype.kind == "i" else Figures(values.astype(float))


class Style(NamedTuple):
    format: str = "csv"  # or "tsv", "jsonl", "json", "parquet"
    terminal: bool = False

    @property
    def delimited(self) -> bool:
        return self.format in ("csv", "tsv")

    def rows(self, names: Sequence[str], columns: Sequence[Cells | Figures]) -> bytes | pa.Table:
        """Lines of text, or for Parquet a table."""
        if self.format != "parquet":
            return self.lines(names, columns)
        arrays = [cells.numbers() if isinstance(cells, Figures) else cells for cells in columns]
        return pa.Table.from_arrays(arrays, names=list(names))

    def lines(self, names: Sequence[str], columns: Sequence[Cells | Figures]) -> bytes:
        first = columns[0]
        large = len(first.values if isinstance(first, Figures) else first) > 2000
        if self.delimited:
            mark = "\t" if self.format == "tsv" else ","
            parts = spread(lambda cells: self._csv(cells, mark), columns[::-1], large)[::-1]
            parts[-1] = pc.binary_join_element_wise(parts[-1], literal(""), literal("\n"))
            return b"".join(text_bytes(pc.binary_join_element_wise(*parts, literal(mark))))
        parts = []
        for name, values in zip(names, spread(_json, columns, large), strict=True):
            parts += [literal(("," if parts else "{") + _json_string(name) + ":"), values]
        return b"".join(
            text_bytes(pc.binary_join_element_wise(*parts, literal("}\n"), literal("")))
        )

    def _csv(self, cells: Cells | Figures, mark: str) -> Cells:
        if isinstance(cells, Figures):
            return cells.text()
        if holds_numbers(cells):
            return as_text(cells)
        text = as_text(cells)
        if self.terminal:
            text = _rewrite(
                text, to_mask(pc.match_substring_regex(text, f"[{CONTROL}]")), printable
            )
        data = b"".join(text_bytes(text))
        if any(special in data for special in (mark.encode(), b'"', b"\n", b"\r")):
            special = pc.match_substring_regex(text, f'[{mark}"\r\n]')
            text = pc.if_else(special, _quoted(pc.replace_substring(text, '"', '""')), text)
        return text


class TextRows:
    """Puts what `Style.lines` gives under a header, or into one JSON array."""

    def __init__(self, style: Style, write: Callable[[bytes], None]) -> None:
        self._style, self._write, self._begun = style, write, False

    def feed(self, names: Sequence[str], lines: bytes) -> None:
        if self._style.format == "json":
            if not lines:
                return
            lines = (b",\n" if self._begun else b"[\n") + lines[:-1].replace(b"\n", b",\n")
        elif self._style.delimited and not self._begun:
            lines = self._style.lines(names, [from_texts([name]) for name in names]) + lines
        self._begun = True
        self._write(lines)

    def finish(self) -> None:
        if self._style.format == "json":
            self._write(b"\n]\n" if self._begun else b"[]\n")


def _json(cells: Cells | Figures) -> Cells:
    if isinstance(cells, Figures):
        return pc.if_else(from_numpy(np.isfinite(cells.values)), cells.text(), literal("null"))
    text = as_text(cells)
    if holds_numbers(cells) or pa.types.is_boolean(cells.type):
        return pc.if_else(from_numpy(np.isfinite(to_floats(cells))), text, literal("null"))
    strings = _quoted(text)
    data = np.frombuffer(b"".join(text_bytes(text)), np.uint8)
    if ((data < 32) | (data > 126) | (data == ord('"')) | (data == ord("\\"))).any():
        special = to_mask(pc.match_substring_regex(text, f'["\\\\{CONTROL}]'))
        strings = _rewrite(strings, special, lambda quoted: _json_string(quoted[1:-1]))
    return pc.if_else(pc.is_null(cells), literal("null"), strings) if cells.null_count else strings


def _json_string(text: str) -> str:
    import json

    dumped = json.dumps(text, ensure_ascii=False)
    return re.sub(f"[{CONTROL}]", lambda match: f"\\u{ord(match[0]):04x}", dumped)


def _quoted(text: Cells) -> Cells:
    return pc.binary_join_element_wise(literal('"'), text, literal('"'), literal(""))


def _rewrite(text: Cells, rows: Mask, change: Callable[[str], str]) -> Cells:
    if not rows.any():
        return text
    changed = from_texts([change(cell) for cell in take(text, np.flatnonzero(rows)).to_pylist()])
    return pc.replace_with_mask(text, from_numpy(rows), changed)
