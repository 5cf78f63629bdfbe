"""The block that checks dates: one that is impossible, or wildly outside the rest, is odd."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.block import Rows
from ocsvm_cli.features.percentiles import percentiles

# Among a batch's values, an impossible date is infinity and a blank or absent one is NaN.
IMPOSSIBLE = np.inf
YEAR = 365.25 * 86400
# A date is wild if it lies outside the middle 80% by this many times their span.
_SPANS = 4.0
# Where the other features have a variance of 1, a wrong date lies at least this far out.
_LENGTH = 8.0


class Dates(NamedTuple):
    """The arrays have an entry for each column of dates."""

    places: Indices  # among a batch's values
    earliest: Floats  # that is not wild, in seconds
    latest: Floats
    usual: Floats  # 2 × columns: the first and the last of the training dates that are not wild
    unit: float  # the standard deviation of the other features together

    @property
    def width(self) -> int:
        return min(len(self.places), 1)

    def encode(self, rows: Rows) -> Floats:
        lengths: Floats = np.linalg.norm(self.lengths(rows.values), axis=0)
        return lengths[:, None]

    def blame(self, rows: Rows, squares: Floats, blame: Floats) -> None:
        blame[:, self.places] += self.lengths(rows.values).T ** 2

    def lengths(self, values: Floats) -> Floats:
        """How far each date (columns × rows) puts its row from the others; 0 if it is plausible."""
        dates = values[self.places]
        beyond = np.maximum(self.earliest[:, None] - dates, dates - self.latest[:, None])
        years = np.nan_to_num(beyond / YEAR, nan=0.0, posinf=100.0).clip(0.0)
        lengths: Floats = self.unit * (years > 0) * (_LENGTH + np.log1p(years))
        return lengths

    def save(self) -> dict[str, Any]:
        return {
            "kind": "dates",
            "places": self.places,
            "earliest": self.earliest,
            "latest": self.latest,
            "usual": self.usual,
            "unit": self.unit,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Dates:
        return cls(
            places=saved["places"],
            earliest=saved["earliest"],
            latest=saved["latest"],
            usual=saved["usual"],
            unit=saved["unit"],
        )


def fit_dates(values: Floats, places: Indices, leeway_years: float, *, unit: float) -> Dates:
    """No date within `leeway_years` of the middle 80% is wild."""
    dates = np.where(np.isinf(values[places]), np.nan, values[places])
    early, late = percentiles(np.sort(dates, axis=1), (10, 90), inward=True)
    leeway = np.maximum(_SPANS * (late - early), leeway_years * YEAR)
    earliest, latest = early - leeway, late + leeway
    tame = np.where((dates < earliest[:, None]) | (dates > latest[:, None]), np.nan, dates)
    usual = np.array([np.fmin.reduce(tame, axis=1), np.fmax.reduce(tame, axis=1)])
    return Dates(places, earliest=earliest, latest=latest, usual=usual, unit=unit)
