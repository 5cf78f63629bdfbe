"""The block of scaled numbers: one feature for each column of numbers."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.block import Rows
from ocsvm_cli.features.percentiles import percentiles
from ocsvm_cli.features.profile import Profile, sorted_sample
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.table.numbers import LARGEST

SCALES = ("auto", "standard", "robust", "minmax", "none")
# Under `auto`, distances past this many spreads grow only like their logarithm, so that one long
# tail cannot drown the other columns.
KNEE = 3.0
# In standard deviations of a normal column: its 99th percentile, and its 10th to 90th.
_NORMAL_TAIL, _NORMAL_MIDDLE = 2.33, 2.563


class Scaled(NamedTuple):
    """The arrays have an entry for each column of numbers."""

    places: Indices  # among the used columns
    centre: Floats
    spread: Floats
    fill: Floats  # stands in for a blank
    floor: Floats  # in spreads: going past these is well beyond the column's own tails
    ceiling: Floats
    muted: Mask  # constants, whose moves `Firsts` measures instead
    compressed: bool  # long tails are drawn in, and what lies past floor or ceiling counts twice
    mixing: Floats | None = None  # decorrelates the features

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
            if self.compressed:
                excess = scaled - scaled.clip(self.floor, self.ceiling)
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
            "floor": self.floor,
            "ceiling": self.ceiling,
            "muted": self.muted,
            "compressed": self.compressed,
            "mixing": self.mixing,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Scaled:
        return cls(
            places=saved["places"],
            centre=saved["centre"],
            spread=saved["spread"],
            fill=saved["fill"],
            floor=saved["floor"],
            ceiling=saved["ceiling"],
            muted=saved["muted"],
            compressed=saved["compressed"],
            mixing=saved["mixing"],
        )


def fit_scaled(
    schema: Schema, profile: Profile, values: Floats, *, scale: str, sample: Indices, centred: bool
) -> Scaled:
    """Kernels that separate the rows from the origin are not `centred`."""
    values = values[profile.numbers] if len(profile.numbers) < len(values) else values
    with np.errstate(over="ignore", invalid="ignore"):
        centre, spread = _centre_and_spread(values, profile.median, scale, sample)
    empty = profile.blank_share == 1
    centre = np.where(empty, 0.0, centre)
    spread = np.where(empty | profile.constant | (spread == 0), 1.0, spread)
    if not (finite := np.isfinite(centre) & np.isfinite(spread)).all():
        name = schema.used[profile.numbers[finite.argmin()]].name
        raise InputError(f"column {name!r} is too large for --scale {scale}; use auto or robust")
    if not centred and scale != "minmax":
        centre = np.zeros(len(centre))
    with np.errstate(over="ignore"):
        floor = np.minimum((profile.low - centre) / spread, -_NORMAL_TAIL) - 1
        ceiling = np.maximum((profile.high - centre) / spread, _NORMAL_TAIL) + 1
    return Scaled(
        places=profile.numbers,
        centre=centre,
        spread=spread,
        fill=profile.median,
        floor=floor,
        ceiling=ceiling,
        muted=profile.constant & (centred and scale != "none"),
        compressed=scale == "auto",
    )


def _centre_and_spread(
    values: Floats, median: Floats, scale: str, sample: Indices
) -> tuple[Floats, Floats]:
    if scale == "none":
        return np.zeros(len(values)), np.ones(len(values))
    least, most = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    if scale == "minmax":
        return least, most - least
    if scale == "standard":
        centre, spread = np.empty((2, len(values)))
        for j, span in enumerate(np.where(least < most, most - least, 1.0)):
            filled = np.where(np.isnan(values[j]), median[j], values[j])
            centre[j] = filled.mean()
            # Dividing by the span keeps the squares in range.
            spread[j] = span * np.sqrt(np.square((filled - centre[j]) / span).mean())
        return centre, spread
    if scale == "robust":
        p25, median, p75 = percentiles(np.sort(values, axis=1), (25, 50, 75))
        spread = p75 - p25
    else:
        p10, p90 = percentiles(sorted_sample(values, sample), (10, 90), inward=True)
        spread = (p90 - p10) / _NORMAL_MIDDLE
    for j in np.flatnonzero((spread == 0) & (least < most)).tolist():
        # Mostly one value: what the standard deviation would be without wild cells.
        apart = np.abs(values[j, ~np.isnan(values[j])] - median[j])
        moves = np.sort(apart[apart > 0])
        spread[j] = np.sqrt(len(moves) / len(apart)) * moves[len(moves) // 2]
    return median, spread
