"""Columns of numbers that measure nothing: ids, row counters and times."""

from __future__ import annotations

import re

import numpy as np

from ocsvm_cli.arrays import Floats

DURATION_WORDS = frozenset(
    {"duration", "elapsed", "runtime", "latency", "cpu", "wait", "response", "run", "total", "lap"}
)
_TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "epoch", "at", "created", "updated"}
_COUNTER_WORDS = {"index", "idx", "row", "rownum", "seq", "sequence", "no", "nr", "number", "key"}
_ID = (
    r"(?:u|uu|gu|p|user|order|customer|client|account|session|item|product|device|host|request)?id"
    r"|zip|zipcode|postcode|phone"
)


def words_of(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_an_id(words: list[str]) -> bool:
    return bool(words and re.fullmatch(_ID, words[-1])) or words[:-1] == ["id"]


def not_a_measurement(values: Floats, words: list[str], header: str, place: int) -> str:
    """Why the column at `place`, whose name has these words, is not to be modelled; or ""."""
    if _is_time(values, words, place):
        return "timestamp"
    if any((part != np.round(part)).any() for part in (values[:64], values)):
        return ""
    count, least, most = len(values), float(values.min()), float(values.max())
    counter = bool(_COUNTER_WORDS.intersection(words[-1:]))
    if names_an_id(words) or (counter and least >= 10_000):
        return "id"
    steps = np.diff(values)
    counts_up = count >= 10 and max(np.mean(steps == 1), np.mean(steps == -1)) >= 0.9
    fills_range = count >= 20 and count <= most - least + 1 <= 1.05 * count
    index = (place == 0 and not header.strip()) or words in (
        ["unnamed", "0"],
        ["index", "level", "0"],
    )
    if counts_up or fills_range or index or counter:
        distinct = len(np.unique(values))
        if distinct == count or (counts_up and distinct >= count / 4):
            return "row counter"
    return ""


def _is_time(values: Floats, words: list[str], place: int) -> bool:
    named = bool(_TIME_WORDS.intersection(words)) and DURATION_WORDS.isdisjoint(words)
    if not (named or place == 0 or words in ([], ["t"])):
        return False
    least, most, steps = float(values.min()), float(values.max()), np.diff(values)
    ordered = len(values) >= 10 and least < most and bool((steps >= 0).all() or (steps <= 0).all())
    unix = any(0.9e9 * scale < least and most < 4e9 * scale for scale in (1, 1e3, 1e6, 1e9))
    # A spreadsheet's day numbers, or 20260309.
    days = (least > 25_000 and most < 75_000) or (least > 19e6 and most < 21e6)
    alone = len(words) == 1 and named
    dated = bool({"date", "datetime", "timestamp"}.intersection(words[-1:])) and "to" not in words
    return (unix and (named or ordered)) or (alone and ordered) or (dated and (days or alone))
