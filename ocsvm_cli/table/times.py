"""Dates, times and durations written as text."""

from __future__ import annotations

import math
import re

CLOCK = "h:mm:ss"  # the unit of a column of durations

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_STARTS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?[-/]\d\d?[-/]\d\d",
    r"\d\d\.\d\d\.\d\d",  # but 1.2.10 is a version
    r"\d{4}-(?:w?\d\d|q\d)",
    r"\d{8}t\d+z?",
    r"\d\d?:\d\d",
    rf"\d\d?[-/ .]+{_MONTH}[-/ ,]+\d+",
    rf"{_MONTH}[-/ ]+\d+",
)
_TIMESTAMP = (
    rf"(?i)\[?(?:[a-z]{{3,9}},? )?(?:{'|'.join(_STARTS)})(?:$|[-t ,:+]|\.\d+$)[\w :.,+\-\]]{{0,32}}"
)


def is_timestamp(text: str) -> bool:
    return any(map(str.isdigit, text)) and re.fullmatch(_TIMESTAMP, text) is not None


def seconds_of(text: str) -> float:
    """A duration such as 1:02:03.5 or 02:03; infinity for anything else."""
    match = re.fullmatch(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)", text.strip())
    if not match:
        return math.inf
    parts = zip(match.groups("0"), (86400, 3600, 60, 1), strict=True)
    return sum(float(part) * seconds for part, seconds in parts)
