"""What each column held in training. Blocks are fitted from it, and reasons quote it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.features.percentiles import percentiles
from ocsvm_cli.features.schema import NUMBER, Schema

_FEWEST_FOR_A_LONE_MOVE = 20


class Profile(NamedTuple):
    """The arrays have an entry for each column of numbers."""

    numbers: Indices  # their places among the used columns
    median: Floats
    low: Floats  # the usual range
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

    def usual_within(self, values: Floats) -> Profile:
        """With each usual range cut back to these rows' where anomalies have stretched it."""
        least, most = (end.reduce(values, axis=1)[self.numbers] for end in (np.fmin, np.fmax))
        low = np.where(self.low < least - (most - least), least, self.low)
        high = np.where(self.high > most + (most - least), most, self.high)
        return self._replace(low=low, high=high)


def fit_profile(schema: Schema, values: Floats, sample: Indices, lone_moves: bool) -> Profile:
    used = schema.used
    numbers = np.array([j for j, c in enumerate(used) if c.role == NUMBER], dtype=np.intp)
    some = values[numbers] if len(numbers) < len(values) else values
    blank = np.isnan(some)
    least, most = np.fmin.reduce(some, axis=1), np.fmax.reduce(some, axis=1)
    ordered = sorted_sample(some, sample)
    (median,) = np.nan_to_num(percentiles(ordered, (50,)))
    low, p10, p90, high = np.nan_to_num(percentiles(ordered, (1, 10, 90, 99), inward=True))
    constant = ~(most - least > 1e-14 * np.abs(most))
    if lone_moves:
        flat = np.flatnonzero(p10 == p90)
        same = (some[flat] == median[flat, None]).sum(axis=1)
        moves = (~blank[flat]).sum(axis=1) - same
        constant[flat] |= (moves == 1) & (same >= _FEWEST_FOR_A_LONE_MOVE)
    shares = {}
    for j, column in enumerate(used):
        if column.role != NUMBER:
            counts = np.bincount(values[j].astype(np.intp), minlength=len(column.choices))
            shares[j] = np.concatenate([np.maximum(counts, 0.5), [0.0]]) / values.shape[1]
    return Profile(numbers, median, low, high, constant, blank.mean(axis=1), shares)


def sorted_sample(values: Floats, sample: Indices) -> Floats:
    ordered = np.sort(values[:, sample], axis=1)
    for j in np.flatnonzero(np.isnan(ordered[:, 0])):  # only rows outside the sample have a value
        some = np.sort(values[j, ~np.isnan(values[j])][: ordered.shape[1]])
        ordered[j, : len(some)] = some
    return ordered
