"""Numbers that measure nothing, such as ids, row counters and times; and times that do."""

from __future__ import annotations

import re

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.features.schema import TIMESTAMP
from ocsvm_cli.table.times import seconds_of

ID, COUNTER = "id", "row counter"
FIRST_CELLS = 200  # that are looked at as they were typed

_DURATION_WORDS = frozenset(
    {"duration", "elapsed", "runtime", "latency", "cpu", "wait", "response", "run", "total", "lap"}
    | {"taken", "spent", "length", "delay", "uptime", "downtime"}
)
_TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "epoch", "at", "created", "updated"}
_COUNTER_WORDS = {"index", "idx", "row", "rownum", "seq", "sequence", "no", "nr", "number", "key"}
_OWNERS = "u|uu|gu|pp?|user|order|customer|client|account|session|item|product|device|host|request"
# Words that may name a measurement or a code, and the fewest digits that such a code has.
_CODE_DIGITS = {
    "code": 1,
    **dict.fromkeys(("zip", "zipcode", "postcode", "postal", "plz", "sku", "fips"), 4),
    **dict.fromkeys(("no", "nr", "num", "number", "key", "ref", "reference", "account"), 5),
    **dict.fromkeys(("phone", "telephone", "tel", "mobile", "fax", "barcode", "ean", "isbn"), 7),
}
_NEARLY_ALL = 0.9
_FEWEST_IN_ORDER = 10  # values, for their order to be no accident
_FEW_IDS = 50
_SMALL_HOURS = 5  # few things happen mostly before this time of day


def words_of(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_an_id(words: list[str]) -> bool:
    return bool(words and re.fullmatch(f"(?:{_OWNERS})?id", words[-1])) or words[:-1] == ["id"]


def are_whole(values: Floats) -> bool:
    return all((part == np.round(part)).all() for part in (values[:FIRST_CELLS], values))


def not_a_measurement(
    values: Floats, words: list[str], *, first: list[str], leading: bool, unnamed: bool
) -> str:
    """Why a column of numbers is not to be modelled, or "".

    `words` are those of its name and `first` its first cells. A `leading` column is the table's
    first, and an `unnamed` one has a blank over it, as an index has.
    """
    if _is_time(values, words, leading):
        return TIMESTAMP
    if not are_whole(values):
        return ""
    if _is_id(values, words) or _is_zero_padded(first):
        return ID
    index = unnamed or words in (["unnamed", "0"], ["index", "level", "0"])
    return COUNTER if _counts_rows(values, words, index) else ""


def recur(ids: Floats, most: int) -> bool:
    """Whether the ids are few, or the later rows mostly have ids that the earlier rows had."""
    distinct = len(np.unique(ids))
    earlier, later = np.array_split(ids, 2)
    returning = distinct <= most and np.isin(later, earlier).sum() > len(later) / 2
    return bool(distinct <= min(_FEW_IDS, len(ids) / 10) or returning)


def _is_id(values: Floats, words: list[str]) -> bool:
    """Whole numbers under the name of an id or a code, if they could be such."""
    if words == ["id"] and values.min() >= 0 and values.max() <= 100:
        # Ids this small are numbered through, and used about equally. Idle per cents are not.
        distinct, counts = np.unique(values, return_counts=True)
        through = distinct[0] <= 1 and len(distinct) > _NEARLY_ALL * distinct[-1]
        return bool(through and counts.max() <= 3 * np.median(counts))
    if names_an_id(words):
        return True
    if not words or words[-1] not in _CODE_DIGITS or "of" in words:
        return False
    if (fewest := _CODE_DIGITS[words[-1]]) == 1:
        return True
    return bool(np.mean(values >= 10 ** (fewest - 1)) >= _NEARLY_ALL)


def _is_zero_padded(cells: list[str]) -> bool:
    """Such as the postcode 02134, among others of its length. Loggers pad to fewer digits."""
    digits = [cell for cell in map(str.strip, cells) if cell.isdecimal()]
    padded = sum(cell[0] == "0" and cell[1:2] != "0" for cell in digits)
    plain = sum(cell[0] != "0" for cell in digits)
    return 0 < padded <= plain and len({len(cell) for cell in digits}) == 1 and len(digits[0]) > 4


def _counts_rows(values: Floats, words: list[str], index: bool) -> bool:
    count, steps = len(values), np.diff(values)
    in_steps = count >= _FEWEST_IN_ORDER and any(
        np.mean(steps == step) >= _NEARLY_ALL for step in (1, -1)
    )
    fills_range = count >= 2 * _FEWEST_IN_ORDER and count <= np.ptp(values) + 1 <= 1.05 * count
    named = words == ["id"] or bool(_COUNTER_WORDS.intersection(words[-1:]))
    # "index" alone is a row's; "price_index" is one only if it rises as a counter does.
    hinted = named and (words in (["index"], ["idx"], ["row"]) or bool((steps == 1).all()))
    if not (in_steps or fills_range or index or hinted):
        return False
    distinct = len(np.unique(values))
    return distinct == count or (in_steps and distinct >= count / 4)


def _is_time(values: Floats, words: list[str], leading: bool) -> bool:
    named = bool(_TIME_WORDS.intersection(words)) and _DURATION_WORDS.isdisjoint(words)
    if not (named or leading or words in ([], ["t"])):
        return False
    least, most, steps = float(values.min()), float(values.max()), np.diff(values)
    ordered = len(values) >= _FEWEST_IN_ORDER and least < most
    ordered = ordered and bool((steps >= 0).all() or (steps <= 0).all())
    unix = any(0.9e9 * scale < least and most < 4e9 * scale for scale in (1, 1e3, 1e6, 1e9))
    # A spreadsheet's day numbers, or 20260309.
    days = (least > 25_000 and most < 75_000) or (least > 19e6 and most < 21e6)
    alone = len(words) == 1 and named
    dated = bool({"date", "datetime", "timestamp"}.intersection(words[-1:])) and "to" not in words
    return (unix and (named or ordered)) or (alone and ordered) or (dated and (days or alone))


def are_durations(texts: list[str], words: list[str], first: list[str]) -> bool:
    """Whether cells such as 0:27:48 or 1h30m are lengths of time, and not times of day.

    `texts` are from all over the column, and `first` are its first cells in their order.
    """
    timed = [text for text in texts if seconds_of(text) < np.inf]
    if len(timed) < _NEARLY_ALL * len(texts) or not timed:
        return False
    clocks = [match for text in timed if (match := re.fullmatch(r"(\d+):[\d:.]+", text))]
    if len(clocks) < len(timed):  # days, or units: but with one unit each they are plain numbers
        return any(len(re.findall(r"\d+(?:\.\d+)?", text)) > 1 for text in timed)
    hours = [int(clock[1]) for clock in clocks]
    if max(hours) > 24 or _DURATION_WORDS.intersection(words):
        return True
    seconds = np.array([seconds_of(text) for text in first])
    steps = np.sign(np.diff(seconds[np.isfinite(seconds)]))
    ordered = abs(steps.sum()) >= 0.6 * np.count_nonzero(steps)
    return bool(np.median(hours) < _SMALL_HOURS and not ordered)
