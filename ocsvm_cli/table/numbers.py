"""Read numbers as people write them: 1.5, 1,5, 1,234.5, 1 234, −3, (3), $4, 12%, 80 ms."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.table.cells import (
    Cells,
    as_text,
    distinct_texts,
    from_numpy,
    from_texts,
    holds_numbers,
    literal,
    take,
    to_floats,
    to_mask,
)
from ocsvm_cli.table.times import CLOCK, seconds_of

MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan"}
    | {"nat", "null", "(null)", "none", "nil", "missing", "undefined", "\\n"}
)
PADDING = ' \t\0"\u00a0\u202f'

# Some programs write the largest float as a mark. Held to this, differences stay finite.
LARGEST = 1e300

_TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SPACES = " \u00a0\u202f'’"  # between thousands
_CURRENCY = "(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
_PLAIN = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_WITH_POINT = (
    rf"(?:\d+|[1-9]\d{{0,2}}(?:[,{_SPACES}]\d{{2,3}})*[,{_SPACES}]\d{{3}})(?:\.\d*)?|\.\d+"
)
_WITH_COMMA = rf"(?:\d+|[1-9]\d{{0,2}}(?:[.{_SPACES}]\d{{3}})+)(?:,\d+)?|,\d+"
_DRESSED = re.compile(
    rf"[-+−(']?\s*{_CURRENCY}?\s*[-−]?(?P<digits>[.,]?\d[\d.,{_SPACES}]*?{_EXPONENT})"
    rf"\s*{_CURRENCY}?(?P<unit>%|°[CF]?|[^\W\d_]{{1,4}}(?:/[^\W\d_]{{1,3}}\d?)?)?[-)]?"
)


class Spelling(NamedTuple):
    """How one cell writes a number."""

    point: bool  # can be read with a decimal point
    comma: bool  # can be read with a decimal comma
    digits: str
    unit: str


def spelling(cell: str) -> Spelling | None:
    """None if the cell is no number at all."""
    if not (match := _DRESSED.fullmatch(cell.strip(PADDING))):
        return None
    point, comma = (bool(form.fullmatch(match["digits"])) for form in _forms())
    return Spelling(point, comma, match["digits"], match["unit"] or "") if point or comma else None


@cache
def _forms() -> list[re.Pattern[str]]:
    return [re.compile(f"(?:{form}){_EXPONENT}") for form in (_WITH_POINT, _WITH_COMMA)]


def is_missing(cell: str, na: Sequence[str] = ()) -> bool:
    text = cell.strip(PADDING).lower()
    return text in MISSING or text in na


class Parsed(NamedTuple):
    values: Floats  # NaN where missing or bad
    bad: Mask  # neither a finite number nor missing


def parse_numbers(
    cells: Cells, comma: Mask | None = None, unit: str = "", na: tuple[str, ...] = ()
) -> Parsed:
    """`comma` marks the rows where 1,234 is a little over 1; `na` is more missing words."""
    values = None
    if holds_numbers(cells) or pa.types.is_boolean(cells.type):
        values = to_floats(cells)
    elif pa.types.is_duration(cells.type):
        values = to_floats(pc.cast(cells, pa.int64())) / _TICKS[cells.type.unit]
    elif unit == CLOCK:
        texts, places = distinct_texts(cells)
        values = np.array([seconds_of(text) for text in texts])[places]
    elif comma is None:
        values = _cast(cells := as_text(cells))
    if values is None:
        values = _parse_slowly(as_text(cells), comma, unit, na)
    bad = np.abs(values) > LARGEST
    if bad.any():
        bad = np.isinf(values)
        values.clip(-LARGEST, LARGEST, out=values)
        values[bad] = np.nan
        bad &= ~to_mask(_missing(as_text(cells), na))
    if codes := _numeric_codes(na):
        values[np.isin(values, codes)] = np.nan
    return Parsed(values, bad)


def _cast(text: Cells) -> Floats | None:
    try:
        if len(text) > 4096:  # a cast that fails is slow, so find out on a few
            pc.cast(text.slice(0, 256), pa.float64())
        return to_floats(pc.cast(text, pa.float64()))
    except pa.ArrowInvalid:
        return None


def _missing(text: Cells, na: tuple[str, ...]) -> Cells:
    return pc.is_in(pc.utf8_lower(pc.utf8_trim(text, PADDING)), value_set=_missing_words(na))


@cache
def _missing_words(na: tuple[str, ...]) -> Cells:
    return from_texts([*MISSING, *na])


@cache
def _numeric_codes(na: tuple[str, ...]) -> list[float]:
    texts = (word.replace(",", ".") for word in na)
    return [float(text) for text in texts if re.match(_PLAIN, text)]


def _parse_slowly(text: Cells, comma: Mask | None, unit: str, na: tuple[str, ...]) -> Floats:
    """Infinity stands for a cell that is no number."""
    text = pc.if_else(_missing(text, na), literal("nan"), pc.utf8_trim(text, PADDING))
    dotted = comma is not None and to_mask(pc.match_substring(text, ".")).any()
    if comma is None or (comma.all() and not dotted):
        values = _cast(text if comma is None else pc.replace_substring(text, ",", "."))
        if values is not None:
            return values
    simple = to_mask(pc.match_substring_regex(text, _PLAIN + "|^nan$"))
    if comma is not None:
        simple &= ~(comma & to_mask(pc.match_substring(text, ".")))
    values = to_floats(pc.cast(pc.if_else(from_numpy(simple), text, literal("0")), pa.float64()))
    rest = np.flatnonzero(~simple)
    prefers_comma = np.zeros(len(rest), dtype=bool) if comma is None else comma[rest]
    values[rest] = _undress(take(text, rest), prefers_comma, unit)
    return values


def _undress(text: Cells, prefers_comma: Mask, unit: str) -> Floats:
    suffix = f"(?:{re.escape(unit)})?" if unit else ""
    for pattern, replacement in (
        (r"^\((.*)\)$|^−(.*)$|^(.*\d)-$", r"-\1\2\3"),
        (
            rf"^'?([-+]?) ?{_CURRENCY}? ?(.*?)[ \x{{a0}}\x{{202f}}]*{_CURRENCY}?{suffix}$",
            r"\1\2",
        ),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement, max_replacements=1)
    point, comma = (
        to_mask(pc.match_substring_regex(text, f"^[+-]?(?:{form}){_EXPONENT}$"))
        for form in (_WITH_POINT, _WITH_COMMA)
    )
    digits = pc.if_else(
        from_numpy(comma & (prefers_comma | ~point)),
        pc.replace_substring(pc.replace_substring_regex(text, f"[.{_SPACES}]", ""), ",", "."),
        pc.replace_substring_regex(text, f"[,{_SPACES}]", ""),
    )
    digits = pc.if_else(from_numpy(point | comma), digits, literal("inf"))
    return to_floats(pc.cast(digits, pa.float64()))
