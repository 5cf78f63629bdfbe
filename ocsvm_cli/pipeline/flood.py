"""Notice a run that flags far more rows than its model promised."""

from __future__ import annotations

from collections import Counter
from typing import TypedDict

from ocsvm_cli.features.batch import Counts

SAMPLE_ROWS = 50  # of a batch, whose blame shows what moved
# A flood is this many times the promised share, and at least this many rows more.
_FACTOR, _FEWEST_EXTRA = 5.0, 30
_MOST_NAMED, _LEAST_SHARE = 3, 0.15


class Flood(TypedDict):
    flagged_share: float
    expected_share: float
    columns: list[str]  # that were the first reason most often


def is_flood(counts: Counts, expected_share: float, bad_flagged: bool) -> bool:
    flagged, rows = _scored(counts, bad_flagged)
    return flagged >= max(_FACTOR * expected_share * rows, expected_share * rows + _FEWEST_EXTRA)


def find_flood(counts: Counts, expected_share: float, bad_flagged: bool) -> Flood | None:
    if not is_flood(counts, expected_share, bad_flagged):
        return None
    (flagged, rows), moved = _scored(counts, bad_flagged), Counter(dict(counts.moved))
    least = _LEAST_SHARE * moved.total()
    return {
        "flagged_share": flagged / rows,
        "expected_share": expected_share,
        "columns": [name for name, count in moved.most_common(_MOST_NAMED) if count >= least],
    }


def _scored(counts: Counts, bad_flagged: bool) -> tuple[int, int]:
    """The rows that were flagged for their values, and all that were scored."""
    return (
        counts.flagged - counts.rejected * bad_flagged,
        counts.read - counts.rejected - counts.seen,
    )
