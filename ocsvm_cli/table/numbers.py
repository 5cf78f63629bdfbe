"""Read a column of cells as numbers. A cell's value never depends on the cells around it."""

from __future__ import annotations

import re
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
    empty_as_null,
    from_texts,
    holds_bytes,
    holds_numbers,
    literal,
    take,
    to_floats,
    to_mask,
    translated,
)
from ocsvm_cli.table.spelling import GROUPING, MISSING, PADDING, PLAIN, Spelling, spelling
from ocsvm_cli.table.times import CLOCK, seconds_of
from ocsvm_cli.table.units import conversion, same_currency

# Some programs write the largest float as a mark. Held to this, differences stay finite.
LARGEST = 1e300

TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second, by Arrow's unit of time
_ALL_ONES = bytes.maketrans(b"0123456789", b"1" * 10)
_TRIAL_CELLS = 256  # a cast that fails is slow, so it is tried on this many cells first


class Parsed(NamedTuple):
    values: Floats  # NaN where missing or bad
    bad: Mask  # neither a finite number nor missing


def parse_numbers(
    cells: Cells,
    comma: Mask | None = None,
    unit: str = "",
    na: tuple[str, ...] = (),
    currency: str = "",
) -> Parsed:
    """Values in the column's `unit` and `currency`.

    `comma` marks the rows where 1,234 is a little over 1; `na` is more words for missing.
    """
    values = None
    if holds_numbers(cells) or pa.types.is_boolean(cells.type):
        values = to_floats(cells)
    elif pa.types.is_duration(cells.type):
        values = to_floats(pc.cast(cells, pa.int64())) / TICKS[cells.type.unit]
    elif unit == CLOCK:
        texts, places = distinct_texts(cells)
        values = np.array([seconds_of(text) for text in texts], dtype=float)[places]
    else:
        values = plain_numbers(cells := as_text(cells), comma)
    if values is None:
        text = as_text(cells)
        text = pc.if_else(_missing(text, na), literal("nan"), pc.utf8_trim(text, PADDING))
        values = _parse_trimmed(text, comma, unit=unit, currency=currency)
    bad = np.abs(values) > LARGEST
    if bad.any():
        bad = np.isinf(values)
        values.clip(-LARGEST, LARGEST, out=values)
        values[bad] = np.nan
        bad &= ~to_mask(_missing(as_text(cells), na))
    if codes := _numeric_codes(na):
        values[np.isin(values, codes)] = np.nan
    return Parsed(values, bad)


def plain_numbers(text: Cells, comma: Mask | None) -> Floats | None:
    """The values if every cell is written as a program writes numbers; otherwise None."""
    if comma is not None:
        if not comma.all() or holds_bytes(text, b"."):
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        if len(text) > 4 * _TRIAL_CELLS:
            text = empty_as_null(text)
            pc.cast(text.slice(0, _TRIAL_CELLS), pa.float64())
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
    return [float(text) for text in texts if re.fullmatch(PLAIN, text)]


def _parse_trimmed(text: Cells, comma: Mask | None, *, unit: str, currency: str) -> Floats:
    """Infinity stands for a cell that is no number.

    Cells that differ only in their digits have one layout, so just one of them is studied.
    """
    if (values := plain_numbers(text, comma)) is not None:
        return values
    layouts = distinct_texts(translated(text, _ALL_ONES))[1]
    # A leading zero rules out thousands, and a unit such as m3 has a digit of its own.
    traits = [pc.match_substring_regex(text, "^[^0-9]*0"), pc.ends_with(text, unit or " ")]
    for trait in [*map(to_mask, traits), False if comma is None else comma]:
        layouts = 2 * layouts + trait
    order = np.argsort(layouts, kind="stable")
    starts = np.flatnonzero(np.diff(layouts[order], prepend=-1))
    examples = take(text, order[starts]).to_pylist()
    values = np.full(len(text), np.inf)
    for example, rows in zip(examples, np.split(order, starts[1:]), strict=True):
        number = spelling(example)
        if example == "nan":
            values[rows] = np.nan
        elif number and same_currency(number.currency, currency):
            prefers_comma = comma is not None and comma[rows[0]]
            if factor := conversion(number.unit, unit):
                sizes = _sizes(take(text, rows), example, number, prefers_comma=prefers_comma)
                with np.errstate(over="ignore"):
                    values[rows] = number.sign * factor * sizes
    return values


def _sizes(text: Cells, example: str, number: Spelling, *, prefers_comma: bool) -> Floats:
    """The digits of cells that are all laid out like `example`, which spells `number`."""
    start = example.index(number.digits)
    digits = pc.utf8_slice_codeunits(text, start, start + len(number.digits))
    decimal = "," if number.comma and (prefers_comma or not number.point) else "."
    for mark in set(number.digits).intersection(".," + GROUPING) - {decimal}:
        digits = pc.replace_substring(digits, mark, "")
    return to_floats(pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()))
