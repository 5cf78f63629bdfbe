"""The block of --scale and of the paper's method: one feature for each column of numbers."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.block import Rows
from ocsvm_cli.features.profile import Profile
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.table.numbers import LARGEST

SCALES = ("auto", "standard", "robust", "minmax", "none")
# Past this many spreads, a compressed distance grows only like its logarithm.
KNEE = 3.0


class Scaled(NamedTuple):
    """The arrays have an entry for each column of numbers."""

    places: Indices  # among the used columns
    centre: Floats
    spread: Floats
    fill: Floats  # stands in for a blank
    muted: Mask  # constants, whose moves `Firsts` measures instead
    # Default models of format 1 have these two. With `limits`, long tails are compressed, and what
    # lies outside its two lines counts twice. `mixing` decorrelates the features.
    limits: Floats | None = None
    mixing: Floats | None = None

    @property
    def width(self) -> int:
        return len(self.places)

    def encode(self, rows: Rows) -> Floats:
        raw = (rows.values if len(rows.values) == self.width else rows.values[self.places]).T
        if (blank := np.isnan(raw)).any():
            raw = np.where(blank, self.fill, raw)
        with np.errstate(over="ignore"):
            scaled: Floats = raw - self.centre
            scaled /= self.spread
            scaled.clip(-LARGEST, LARGEST, out=scaled)
            if self.limits is not None:
                excess = scaled - scaled.clip(*self.limits)
                scaled = KNEE * np.arcsinh(scaled / KNEE) + np.arcsinh(excess)
        scaled[:, self.muted] = 0.0
        return scaled if self.mixing is None else scaled @ self.mixing

    def blame(self, rows: Rows, squares: Floats, blame: Floats) -> None:
        blame[:, self.places] += squares

    def save(self) -> dict[str, Any]:
        return {
            "kind": "scaled",
            "places": self.places,
            "centre": self.centre,
            "spread": self.spread,
            "fill": self.fill,
            "muted": self.muted,
            "limits": self.limits,
            "mixing": self.mixing,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Scaled:
        return cls(
            places=saved["places"],
            centre=saved["centre"],
            spread=saved["spread"],
            fill=saved["fill"],
            muted=saved["muted"],
            limits=saved["limits"],
            mixing=saved["mixing"],
        )


def fit_scaled(
    schema: Schema, profile: Profile, values: Floats, *, scale: str, centred: bool
) -> Scaled:
    """Kernels that separate the rows from the origin are not `centred`."""
    centre, spread = np.zeros(len(profile.numbers)), np.ones(len(profile.numbers))
    for at, place in enumerate(profile.numbers.tolist() if scale != "none" else []):
        if profile.blank_share[at] < 1:
            with np.errstate(over="ignore", invalid="ignore"):
                centre[at], found = _centre_and_spread(values[place], profile.median[at], scale)
            spread[at] = 1.0 if profile.constant[at] else found or 1.0
        if not np.isfinite([centre[at], spread[at]]).all():
            name = schema.used[place].name
            raise InputError(
                f"column {name!r} is too large for --scale {scale}; use auto or robust"
            )
    return Scaled(
        places=profile.numbers,
        centre=centre if centred or scale == "minmax" else np.zeros(len(centre)),
        spread=spread,
        fill=profile.median,
        muted=profile.constant & (centred and scale != "none"),
    )


def _centre_and_spread(values: Floats, fill: float, scale: str) -> tuple[float, float]:
    present = values[~np.isnan(values)]
    least, most = present.min(), present.max()
    if scale == "minmax" or least == most:
        return least, most - least
    if scale == "standard":
        filled = np.where(np.isnan(values), fill, values)
        # Dividing by the span keeps the squares in range.
        return filled.mean(), (most - least) * ((filled - filled.mean()) / (most - least)).std()
    p25, median, p75 = np.percentile(present, (25, 50, 75))
    if p25 < p75:
        return median, p75 - p25
    # Mostly one value: what the standard deviation would be without wild cells.
    moves = np.sort(np.abs(present[present != median] - median))
    return median, np.sqrt(len(moves) / len(present)) * moves[len(moves) // 2]
