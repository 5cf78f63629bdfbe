"""What each column held in training. Blocks are fitted from it, and reasons quote it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.features.percentiles import percentiles
from ocsvm_cli.features.schema import NUMBER, Schema


class Profile(NamedTuple):
    """The arrays have an entry for each column of numbers."""

    numbers: Indices  # their places among the used columns
    median: Floats
    low: Floats  # the usual range, from about the 1st to the 99th percentile
    high: Floats
    constant: Mask
    blank_share: Floats
    # For each category or label, by its place: the share of each choice, then 0 for a new one.
    shares: dict[int, Floats]

    def save(self) -> dict[str, Any]:
        return {
            "numbers": self.numbers,
            "median": self.median,
            "low": self.low,
            "high": self.high,
            "constant": self.constant,
            "blank_share": self.blank_share,
            "categories": [{"place": at, "shares": shares} for at, shares in self.shares.items()],
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Profile:
        return cls(
            numbers=saved["numbers"],
            median=saved["median"],
            low=saved["low"],
            high=saved["high"],
            constant=saved["constant"],
            blank_share=saved["blank_share"],
            shares={category["place"]: category["shares"] for category in saved["categories"]},
        )


def fit_profile(schema: Schema, values: Floats, sample: Indices) -> Profile:
    """Medians and ranges come from the `sample` of the rows, and all else from all of them."""
    used, rows = schema.used, values.shape[1]
    numbers = np.array([j for j, c in enumerate(used) if c.role == NUMBER], dtype=np.intp)
    median, low, high, blank_share = np.zeros((4, len(numbers)))
    constant = np.ones(len(numbers), dtype=bool)
    for at, column in enumerate(values[j] for j in numbers):
        blank = np.isnan(column)
        blank_share[at] = np.count_nonzero(blank) / rows
        if blank_share[at] < 1:
            some = column[sample[~blank[sample]]]
            ordered = np.sort(some if len(some) else column[~blank])
            median[at] = percentiles(ordered[None], (50,)).item()
            low[at], high[at] = usual_range(ordered)
            constant[at] = not varies(column)
    shares = {}
    for j, category in enumerate(used):
        if category.role != NUMBER:
            counts = np.bincount(values[j].astype(np.intp), minlength=len(category.choices))
            shares[j] = np.concatenate([np.maximum(counts, 0.5), [0.0]]) / rows
    return Profile(
        numbers=numbers,
        median=median,
        low=low,
        high=high,
        constant=constant,
        blank_share=blank_share,
        shares=shares,
    )


def varies(values: Floats) -> bool:
    """By more than rounding."""
    least, most = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
    return bool(most - least > 1e-14 * abs(most))


def usual_range(ordered: Floats) -> tuple[float, float]:
    """Round numbers that take in about 98% of these ascending values, and reach past none."""
    last = len(ordered) - 1
    inner, outer = round(0.011 * last), round(0.008 * last)
    low, high = float(ordered[inner]), float(ordered[last - inner])
    slack = (high - low) / 100  # how far an end may move outwards to be rounder
    lows = max(float(ordered[max(outer - 1, 0)]), low - slack), low
    highs = high, min(float(ordered[last - max(outer - 1, 0)]), high + slack)
    return _roundest(*lows), _roundest(*highs)


def _roundest(least: float, most: float) -> float:
    """The number with the fewest digits between two others."""
    middle = least / 2 + most / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((number for number in rounded if least <= number <= most), most) + 0.0
