"""Read a column of cells as numbers. A cell's value never depends on the cells around it."""

from __future__ import annotations

import re
from collections.abc import Callable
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
from ocsvm_cli.table.spelling import (
    GROUPING,
    MISSING,
    PADDING,
    PLAIN,
    WITH_COMMA,
    WITH_POINT,
    WRITTEN,
)
from ocsvm_cli.table.spelling import is_missing as is_missing
from ocsvm_cli.table.times import CLOCK, seconds_of
from ocsvm_cli.table.units import conversion, same_currency

# Some programs write the largest float as a mark. Held to this, differences stay finite.
LARGEST = 1e300

_TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "−": -1.0, "()": -1.0}  # all that stands round the digits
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
        values = to_floats(pc.cast(cells, pa.int64())) / _TICKS[cells.type.unit]
    elif unit == CLOCK:
        values = _by_text(cells, seconds_of)
    elif comma is None:
        values = plain_numbers(cells := as_text(cells))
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


def plain_numbers(text: Cells) -> Floats | None:
    """The values if every cell is written as a program writes numbers; otherwise None."""
    try:
        if len(text) > 4 * _TRIAL_CELLS:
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


def _by_text(cells: Cells, value_of: Callable[[str], float]) -> Floats:
    texts, places = distinct_texts(cells)
    return np.array([value_of(text) for text in texts], dtype=float)[places]


def _matches(text: Cells, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def _floats_where(rows: Mask, text: Cells) -> Floats:
    return to_floats(pc.cast(pc.if_else(from_numpy(rows), text, literal("inf")), pa.float64()))


def _parse_trimmed(text: Cells, comma: Mask | None, *, unit: str, currency: str) -> Floats:
    """Infinity stands for a cell that is no number."""
    doubtful = None if comma is None else comma & to_mask(pc.match_substring(text, "."))
    if comma is None or (comma.all() and doubtful is not None and not doubtful.any()):
        values = plain_numbers(text if comma is None else pc.replace_substring(text, ",", "."))
        if values is not None:
            return values
    plain = _matches(text, PLAIN + "|nan")
    if doubtful is not None:
        plain &= ~doubtful
    values, rest = _floats_where(plain, text), np.flatnonzero(~plain)
    parts = pc.extract_regex(take(text, rest), f"^{WRITTEN}$")

    def part(*names: str) -> Cells:
        found = (as_text(pc.struct_field(parts, name)) for name in names)
        return pc.binary_join_element_wise(*found, literal(""))

    sizes = _parse_digits(part("digits"), False if comma is None else comma[rest])
    sizes *= _by_text(part("open", "minus", "close"), lambda signs: _SIGNS.get(signs, np.nan))
    factors = _by_text(part("unit"), lambda found: conversion(found, unit) or np.nan)
    factors *= _by_text(part("before", "after"), lambda c: same_currency(c, currency) or np.nan)
    with np.errstate(over="ignore"):
        values[rest] = np.nan_to_num(sizes * factors, nan=np.inf, posinf=np.inf, neginf=np.inf)
    return values


def _parse_digits(digits: Cells, prefers_comma: Mask | bool) -> Floats:
    point, comma = _matches(digits, WITH_POINT), _matches(digits, WITH_COMMA)
    plain = pc.if_else(
        from_numpy(comma & (prefers_comma | ~point)),
        pc.replace_substring(pc.replace_substring_regex(digits, f"[.{GROUPING}]", ""), ",", "."),
        pc.replace_substring_regex(digits, f"[,{GROUPING}]", ""),
    )
    return _floats_where(point | comma, plain)
