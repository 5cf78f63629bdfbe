"""Numbers that stand for no number."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.features.schema import NUMBER, Schema

# Nines, as in 9999 or −999.25, and the ends of the ranges of 16-bit and 32-bit integers.
_WELL_KNOWN = re.compile(
    r"-99+(\.9+|\.25)?|9999*(\.9+)?|-?3276[78]|65535|-?214748364[78]|4294967295"
)
_SMALLEST_CODE = 99
# A code occurs this many times, and in this share of the rows.
_FEWEST, _LEAST_SHARE = 5, 0.005


def missing_codes(schema: Schema, matrix: Floats) -> list[float]:
    """Numbers such as −200 or 9999 that a logger writes for "no reading".

    A code recurs, and lies more than twice as far from 0 as its column's other values on that
    side. It is a well-known code, or it is negative and several columns share it. No column may
    have it among its real values.
    """
    votes: Counter[float] = Counter()
    least, most = 0.0, 0.0  # of the real values
    for column, values in zip(schema.used, matrix, strict=False):
        if column.role == NUMBER:
            low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
            if _stands_apart(-values, -low):
                votes[low] += 1
            else:
                least = min(least, low)
            if _stands_apart(values, high):
                votes[high] += 1
            else:
                most = max(most, high)
    return [
        code
        for code, count in votes.items()
        if not least <= code <= most
        and (
            _WELL_KNOWN.fullmatch(code_text(code)) or (count > 1 and code < 0 and code.is_integer())
        )
    ]


def code_text(code: float) -> str:
    return f"{code:.15g}"


def _stands_apart(values: Floats, greatest: float) -> bool:
    if not greatest >= _SMALLEST_CODE:
        return False
    if np.count_nonzero(values == greatest) < max(_FEWEST, _LEAST_SHARE * len(values)):
        return False
    others = values[values < greatest]
    return bool(len(others) and others.min() < others.max() < greatest / 2)
