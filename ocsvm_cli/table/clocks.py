"""Read a column of times: dates in the usual spellings, Unix times, or a counter.

`settle_clock` looks at a whole column once. After that, what `read_times` makes of a cell depends
only on the cell and the `Clock`.
"""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.table.cells import Cells, as_text, holds_numbers, take, to_floats
from ocsvm_cli.table.clock_fields import DAY, Fields, split_times
from ocsvm_cli.table.numbers import TICKS, parse_numbers

DATE, TIME_OF_DAY, COUNTER = "date", "time of day", "counter"
DAY_FIRST, MONTH_FIRST = "day first", "month first"

_HOUR, _YEAR = 3600.0, 365.25 * DAY
_UNIX_SECONDS = (3e8, 4.2e9)  # 1979 to 2103; no two units overlap in this range
_SHEET_DAYS = (20_000, 70_000)  # 1954 to 2091
_SHEET_EPOCH = 25_569  # the day number of 1 January 1970
# One order of day and month is believed if it makes the steps this many times more even.
_MORE_EVEN = 10.0
# Dates with no year may be this much older than the first one that was seen.
_YEARLESS_MARGIN = 30 * DAY


class Clock(NamedTuple):
    """How a column spells its times."""

    kind: str = DATE
    order: str = ""  # of 03/04/2024; if it is not known, such a cell cannot be read
    offsets: tuple[float, ...] = ()  # the zones seen, in seconds east, the commonest first
    year_start: float | None = None  # a date with no year falls in the twelve months from here

    def save(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "order": self.order,
            "offsets": self.offsets,
            "year_start": self.year_start,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Clock:
        return cls(
            kind=saved["kind"],
            order=saved["order"],
            offsets=tuple(saved["offsets"]),
            year_start=saved["year_start"],
        )


class Times(NamedTuple):
    seconds: Floats  # since 1970 in UTC, or a counter's own value; NaN if blank or unreadable
    wall: Floats  # the same on the local clock, which gives the time of day
    bad: Mask  # filled, but no time: 31 February, or a word


def settle_clock(cells: Cells, name: str) -> Clock:
    """Raises InputError if most filled cells are no times, or if day and month are in doubt."""
    if _is_stamped(cells):
        seconds, wall = _read_stamps(cells)
        zoned = getattr(cells.type, "tz", None) is not None
        return Clock(offsets=_by_frequency(wall - seconds) if zoned else ())
    text = as_text(cells) if not holds_numbers(cells) else None
    fields = None if text is None else split_times(text)
    if fields is None or np.isnan(fields.of_day).all():
        clock = Clock(DATE if _numbers_are_dates(parse_numbers(cells).values, name) else COUNTER)
    elif np.isnan(fields.month).all():
        clock = Clock(TIME_OF_DAY)
    else:
        clock = Clock(
            order=_settle_order(fields, text, name),
            offsets=_by_frequency(fields.offset),
            year_start=_settle_year(fields),
        )
    times = read_times(cells, clock)
    if np.count_nonzero(np.isfinite(times.seconds)) <= np.count_nonzero(times.bad):
        if not times.bad.any():
            raise InputError(f"column {name!r} holds no times: it is empty")
        example = as_text(cells)[int(times.bad.argmax())].as_py()
        raise InputError(
            f"column {name!r} holds no times: {example[:40]!r} is not a date or a number"
        )
    return clock


def read_times(cells: Cells, clock: Clock) -> Times:
    home = clock.offsets[0] if clock.offsets else 0.0
    bad = np.zeros(len(cells), dtype=bool)
    if _is_stamped(cells) and clock.kind == DATE:
        seconds, wall = _read_stamps(cells)
        if getattr(cells.type, "tz", None) is None:
            seconds = wall - home
    else:
        seconds, wall = np.full((2, len(cells)), np.nan)
        rest = np.arange(len(cells))
        if clock.kind != COUNTER and not holds_numbers(cells):
            fields = split_times(cells := as_text(cells))
            wall = _wall_of(fields, clock)
            seconds = wall - np.where(np.isnan(fields.offset), home, fields.offset)
            rest = np.flatnonzero(np.isnan(wall))
        if len(rest):
            numbers = parse_numbers(take(cells, rest))
            if clock.kind == COUNTER:
                return Times(numbers.values, numbers.values, numbers.bad)
            if clock.kind == DATE:
                seconds[rest], wall[rest] = _read_numbers(numbers.values, home)
            bad[rest] = numbers.bad | (np.isfinite(numbers.values) & np.isnan(wall[rest]))
    if clock.offsets:  # an hour's difference is summer time; more is the same place in another zone
        known = np.zeros(len(wall), dtype=bool)
        for offset in clock.offsets:
            known |= np.abs(wall - seconds - offset) <= _HOUR + 1
        wall = np.where(known, wall, seconds + home)
    return Times(seconds, wall, bad)


def _is_stamped(cells: Cells) -> bool:
    return bool(pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type))


def _read_stamps(cells: Cells) -> tuple[Floats, Floats]:
    """Arrow's own times, in UTC and on the local clock."""
    if pa.types.is_date(cells.type):
        cells = pc.cast(cells, pa.timestamp("ms"))
    local = pc.local_timestamp(cells) if cells.type.tz else cells
    ticks = TICKS[cells.type.unit]
    seconds, wall = (to_floats(pc.cast(part, pa.int64())) / ticks for part in (cells, local))
    return seconds.round(6), wall.round(6)


def _read_numbers(numbers: Floats, home: float) -> tuple[Floats, Floats]:
    """Unix times in any unit, spreadsheet days, and 20240301 with or without 1230 or 123000."""
    wall = np.full(len(numbers), np.nan)
    for ticks in TICKS.values():
        rows = _within(numbers / ticks, _UNIX_SECONDS)
        wall[rows] = (numbers[rows] / ticks).round(6) + home
    rows = _within(numbers, _SHEET_DAYS)
    wall[rows] = ((numbers[rows] - _SHEET_EPOCH) * DAY).round(2)  # days are often cut to 8 places
    for scale in (1, 1e4, 1e6):
        rows = _within(numbers / scale, (19_000_000, 21_000_000))
        date, clock = np.divmod(numbers[rows], scale)
        hour, minute, second = _digit_pairs(clock * (1e6 / scale))
        possible = (hour < 24) & (minute < 60) & (second < 60)
        of_day = np.where(possible, _HOUR * hour + 60 * minute + second, np.nan)
        wall[rows] = _midnights(*_digit_pairs(date)) + of_day
    return wall - home, wall


def _digit_pairs(numbers: Floats) -> tuple[Floats, Floats, Floats]:
    return numbers // 1e4, numbers // 100 % 100, numbers % 100


def _within(numbers: Floats, span: tuple[float, float]) -> Mask:
    return (numbers >= span[0]) & (numbers < span[1])


def _numbers_are_dates(numbers: Floats, name: str) -> bool:
    numbers = numbers[np.isfinite(numbers)]
    dates = np.isfinite(_read_numbers(numbers, 0.0)[0])
    if not len(numbers) or dates.mean() < 0.95:
        return False
    # Whole numbers near 45,000 could as well be a count, so there the name decides.
    doubtful = _within(numbers[dates], _SHEET_DAYS).all() and not (numbers % 1).any()
    return not doubtful or any(word in name.lower() for word in ("date", "day"))


def _midnights(year: Floats, month: Floats, day: Floats) -> Floats:
    """Seconds since 1970, or NaN where there is no such day."""
    possible = np.isfinite(year) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(possible, 12 * (year - 1970) + month - 1, 0).astype(np.int64)
    if not len(months):
        return np.zeros(0)
    span = np.arange(months.min(), months.max() + 2)
    firsts = span.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    days = firsts[months - span[0]] + day - 1
    return np.where(possible & (days < firsts[months - span[0] + 1]), days * DAY, np.nan)


def _wall_of(fields: Fields, clock: Clock) -> Floats:
    of_day = np.where(np.isfinite(fields.of_day), fields.of_day, np.nan)
    if clock.kind == TIME_OF_DAY:
        return np.where(np.isnan(fields.month), of_day, np.nan)
    year, month, day = fields.year, fields.month, fields.day
    if fields.either_order.any():
        swapped = fields.either_order & (clock.order == MONTH_FIRST if clock.order else month > 12)
        month, day = np.where(swapped, day, month), np.where(swapped, month, day)
        if not clock.order:
            of_day[fields.either_order & ~fields.dotted & (day <= 12) & (day != month)] = np.nan
    if clock.year_start is not None:
        start = time.gmtime(clock.year_start)
        early = 100 * month + day < 100 * start.tm_mon + start.tm_mday
        year = np.where(np.isnan(year), start.tm_year + early, year)
    return _midnights(year, month, day) + of_day


def _settle_order(fields: Fields, text: Cells, name: str) -> str:
    rows = fields.either_order
    if not rows.any():
        return ""
    orders = (DAY_FIRST, MONTH_FIRST)
    walls = [_wall_of(fields, Clock(order=order))[rows] for order in orders]
    only = [np.isfinite(one) & np.isnan(other) for one, other in (walls, walls[::-1])]
    counts = [int(np.count_nonzero(part)) for part in only]

    def example(among: Mask) -> str:
        return repr(text[int(np.flatnonzero(rows)[among.argmax()])].as_py())

    if max(counts) > 10 * min(counts):  # a few of the other order are slips, and will be bad cells
        return orders[int(np.argmax(counts))]
    if max(counts):
        raise InputError(
            f"column {name!r} has dates with the day first, as {example(only[0])}, and with the "
            f"month first, as {example(only[1])}; write them all as year-month-day"
        )
    if fields.dotted[rows].all():
        return DAY_FIRST
    differ = np.abs(walls[0] - walls[1]) > 0
    if not differ.any():
        return ""
    unevenness = [_unevenness(wall) for wall in walls]
    if max(unevenness) > _MORE_EVEN * min(unevenness):
        return orders[int(np.argmin(unevenness))]
    raise InputError(
        f"column {name!r}: nothing shows whether {example(differ)} has the day or the month first; "
        "write the dates as year-month-day, or include one after the 12th"
    )


def _unevenness(wall: Floats) -> float:
    """The longest step between distinct times, over the usual step."""
    steps = np.diff(np.unique(wall[np.isfinite(wall)]))
    return float(steps.max() / np.median(steps)) if len(steps) else 1.0


def _settle_year(fields: Fields) -> float | None:
    """Dates with no year are taken to be the latest such dates that are not in the future."""
    rows = np.isnan(fields.year) & np.isfinite(fields.month)
    month, day = fields.month[rows], fields.day[rows]
    dates = np.unique(_midnights(np.full(len(day), 1972.0), month, day))  # a leap year
    dates = dates[np.isfinite(dates)]
    if not len(dates):
        return None
    gaps = np.diff(dates, prepend=dates[-1] - 366 * DAY)
    first, length = dates[gaps.argmax()], 366 * DAY - gaps.max()
    years = (time.time() + 2 * DAY - first - length) // _YEAR
    if ((month == 2) & (day == 29)).any():
        years -= (years + (first > dates[0] and time.gmtime(first).tm_mon > 2)) % 4
    return float(first + years * _YEAR - min(_YEARLESS_MARGIN, gaps.max() / 2))


def _by_frequency(offsets: Floats) -> tuple[float, ...]:
    distinct, counts = np.unique(offsets[np.isfinite(offsets)].round(), return_counts=True)
    return tuple(distinct[np.argsort(-counts, kind="stable")].tolist())
