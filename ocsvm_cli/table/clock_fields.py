"""Split written times into years, months, days, seconds of the day and zone offsets.

Cells are grouped by layout, which is their text with every digit replaced by 0. A column has few
layouts, so each is matched once in Python, and its digits are then read for all its cells at once.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.table.cells import Cells, chunks_of, to_floats

Digits: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]

DAY = 86_400.0
_LONGEST_CELL = 80
_TWO_DIGIT_PIVOT = 69  # as in POSIX: 69 is 1969, and 68 is 2068

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
# Hours east of Greenwich. A name that is not here, such as the ambiguous IST, gives no offset.
_ZONES = {
    **{"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2},
    **{"eet": 2, "eest": 3, "msk": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12},
    **{"nzdt": 13, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8},
    **{"pdt": -7, "akst": -9, "akdt": -8, "hst": -10},
}

_NAME = rf"(?P<name>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>00?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>0000|00)"
_TIME = (
    r"(?P<hour>00?)(?:(?P<colon>[:.-]?)(?P<minute>00)"
    r"(?:(?P=colon)(?P<second>00)(?:[.,:](?P<fraction>0+))?)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = (
    r" ?(?P<zone>[a-z]{1,5})? ?(?:(?P<sign>[-+−])(?P<hours>00?)(?::?(?P<minutes>00))?)?"
    r"(?: [a-z]{3,5}| ?\[[\w/+-]+\]| \([a-z ]+\))?"
)
_THEN_TIME = rf"(?:(?:[t_:-]|,? +(?:at |- )?){_TIME})?{_ZONE}"
_FORMS = (
    rf"(?P<year>0000)[-/.](?P<month>00?)[-/.](?P<day>00?){_THEN_TIME}",
    rf"(?P<year>0000)(?P<month>00)(?P<day>00)[t_ -]{_TIME}{_ZONE}",
    rf"(?P<day>00?)(?P<mark>[-/.]) ?(?P<month>00?)(?P=mark) ?{_YEAR}{_THEN_TIME}",
    rf"{_NAME} +{_DAY},? +(?=00?:){_TIME}{_ZONE}(?: (?P<year>0000))?",  # syslog, and `date`
    rf"{_DAY}[-/ ]*{_NAME}[-/, ]*{_YEAR}{_THEN_TIME}",
    rf"{_NAME}[-/ ]+{_DAY}[-/, ]+{_YEAR}{_THEN_TIME}",
    rf"(?P<year>0000)[-/ ]{_NAME}[-/ ]{_DAY}{_THEN_TIME}",
    r"(?P<year>0000)[-/](?P<month>00)",
    rf"{_NAME}[-, ]+(?P<year>0000)",
    rf"(?=00?:){_TIME}{_ZONE}",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"


class Fields(NamedTuple):
    """By cell, NaN where the cell does not say."""

    year: Floats
    month: Floats
    day: Floats
    of_day: Floats  # seconds since midnight; infinite for 25:61, and NaN if the cell is no time
    offset: Floats  # seconds east of Greenwich
    either_order: Mask  # as in 03/04/2024, where `day` is the first number and `month` the second
    dotted: Mask  # as in 03.04.2024, which is always written day first


def split_times(text: Cells) -> Fields:
    """The fields of string cells with no nulls."""
    numbers = np.full((5, len(text)), np.nan)
    flags = np.zeros((2, len(text)), dtype=bool)
    done = 0
    for chunk in filter(len, chunks_of(text)):
        _, offsets, data = chunk.buffers()
        starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        letters = np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]
        starts = starts - starts[0]
        digits = letters - np.uint8(ord("0"))
        zeroed = letters - digits * (digits < 10)
        buffers = [None, pa.py_buffer(starts), pa.py_buffer(zeroed)]
        layouts = pc.dictionary_encode(pa.Array.from_buffers(pa.string(), len(chunk), buffers))
        codes = to_floats(layouts.indices).astype(np.intp)
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for layout, rows in zip(layouts.dictionary.to_pylist(), groups, strict=True):
            if len(layout) <= _LONGEST_CELL and (match := _match(layout)):
                places = done + rows
                numbers[:, places] = _read(layout, match, digits, starts[rows])
                mark = match.groupdict().get("mark")
                flags[0, places], flags[1, places] = mark is not None, mark == "."
        done += len(chunk)
    year, month, day, of_day, offset = numbers
    return Fields(year, month, day, of_day, offset, either_order=flags[0], dotted=flags[1])


@lru_cache(maxsize=4096)
def _match(layout: str) -> re.Match[str] | None:
    plain = re.sub("[\u00a0\u202f]", " ", layout.lower())
    forms = (rf'[\s"\[]*{_WEEKDAY}{form}[\s"\]]*' for form in _FORMS)
    return next(filter(None, (re.fullmatch(form, plain) for form in forms)), None)


def _read(layout: str, match: re.Match[str], digits: Digits, starts: Indices) -> list[Floats]:
    """Year, month, day, seconds of the day and offset, for the cells of one layout."""
    found = {name: text for name, text in match.groupdict().items() if text}

    def number(name: str, otherwise: float = 0.0) -> Floats:
        if name not in found:
            return np.full(len(starts), otherwise)
        first = starts + len(layout[: match.start(name)].encode())
        value = np.zeros(len(starts))
        for place in range(len(found[name])):
            value = 10 * value + digits[first + place]
        return value

    year = number("year", np.nan)
    if found.get("year") == "00":
        year += np.where(year < _TWO_DIGIT_PIVOT, 2000, 1900)
    month = number("month", _MONTHS.get(found.get("name", ""), np.nan))
    hour, minute, second = number("hour"), number("minute"), number("second")
    possible = (minute < 60) & (second <= 60)  # 60 is a leap second
    if "half" in found:
        possible &= hour <= 12
        hour = hour % 12 + 12 * (found["half"] == "p")
    second += number("fraction") / 10 ** len(found.get("fraction", ""))
    of_day = 3600 * hour + 60 * minute + second
    of_day[~possible | (of_day > DAY)] = np.inf
    offset = 3600 * number("hours", _ZONES.get(found.get("zone", ""), np.nan))
    offset = (offset + 60 * number("minutes")) * (1 if found.get("sign", "+") == "+" else -1)
    return [year, month, number("day", 1.0), of_day, offset]
