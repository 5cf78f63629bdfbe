"""Percentiles of many columns at once."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats


def percentiles(ordered: Floats, percents: tuple[float, ...], inward: bool = False) -> Floats:
    """Of each sorted row, passing over the NaNs at its end; the result is percents × rows.

    `inward` takes the next value towards the middle, where interpolation would let in a wild one.
    """
    last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    place = np.array(percents)[:, None] / 100 * last
    if inward:
        place = np.where(
            2 * place < last,
            np.minimum(np.ceil(place), last // 2),
            np.maximum(np.floor(place), (last + 1) // 2),
        )
    rows, below = np.arange(len(ordered)), place.astype(np.intp)
    lower, upper = ordered[rows, below], ordered[rows, np.minimum(below + 1, last)]
    found: Floats = lower + (upper - lower) * (place - below)
    return found
