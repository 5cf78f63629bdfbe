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
    r"\d{4}(?:-w?\d\d|-?q[1-4])",
    r"\d{8}t\d+z?",
    r"\d\d?:\d\d",
    rf"\d\d?[-/ .]+{_MONTH}[-/ ,]+\d+",
    rf"{_MONTH}[-/ ]+\d+",
)
_WEEKDAY = r"\[?(?:[a-z]{3,9},? )?"
_REST = r"(?:$|[-t ,:+/]|\.\d+$)[\w :.,+/\-\]]{0,32}"
_TIMESTAMP = f"(?i){_WEEKDAY}(?:{'|'.join(_STARTS)}){_REST}"
# Each has four groups: days, hours, minutes and seconds.
_DURATIONS = (
    r"(?:(\d+)(?: days?,? |-))?(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)",
    r"(?:(\d+)d ?)?(?:(\d+)h ?)?(?:(\d+)m(?:in)? ?)?(?:(\d+(?:\.\d+)?)s)?",
)


def is_timestamp(text: str) -> bool:
    return any(map(str.isdigit, text)) and re.fullmatch(_TIMESTAMP, text) is not None


def seconds_of(text: str) -> float:
    """A duration such as 1:02:03.5, 02:03 or 1h30m; infinity for anything else."""
    for pattern in _DURATIONS:
        if (match := re.fullmatch(pattern, text.strip())) and match[0]:
            parts = zip(match.groups("0"), (86400, 3600, 60, 1), strict=True)
            return sum(float(part) * seconds for part, seconds in parts)
    return math.inf
