"""Numbers that stand for no number."""

from __future__ import annotations

from collections import Counter

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.features.schema import NUMBER, Schema


def missing_codes(schema: Schema, matrix: Floats) -> list[float]:
    """Numbers such as −200 or −999 that a logger writes for "no reading".

    A code recurs, lies far under its column's other values, and is all nines or is shared.
    """
    found: Counter[float] = Counter()
    genuine = []
    for column, values in zip(schema.used, matrix, strict=True):
        least = float(np.fmin.reduce(values)) if column.role == NUMBER else 0.0
        if least <= -99 and least.is_integer():
            above = values[values > least]
            apart = len(above) and above.min() > least / 2 and above.min() < above.max()
            if apart and np.count_nonzero(values == least) >= max(5, len(values) / 200):
                found[least] += 1 + (set(f"{-least:.0f}") == {"9"})
                continue
        if least <= -99:
            genuine.append(least)
    return [code for code, votes in found.items() if votes > 1 and min(genuine, default=0) > code]
