"""A number with more decimals than the rest of its column may have a misplaced point."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Mask

_MOST_DECIMALS = 6
# A column has a usual number of decimals if no more than this share of its cells have more.
_EXCEPTIONS = 0.02


class Digits(NamedTuple):
    place: int
    decimals: int
    share: float  # of the cells that have more

    def exceeded(self, values: Floats) -> Mask:
        return _has_more(values[self.place], self.decimals)

    def save(self) -> dict[str, Any]:
        return {"place": self.place, "decimals": self.decimals, "share": self.share}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Digits:
        return cls(saved["place"], saved["decimals"], saved["share"])


def fit_digits(place: int, values: Floats) -> Digits | None:
    """None unless a few of the cells, but not none, are exceptions."""
    for decimals in range(_MOST_DECIMALS + 1):
        if (share := float(_has_more(values, decimals).mean())) <= _EXCEPTIONS:
            return Digits(place, decimals, share) if share else None
    return None


def _has_more(values: Floats, decimals: int) -> Mask:
    shifted = values * 10.0**decimals
    more: Mask = np.abs(shifted - np.rint(shifted)) > 1e-9 * np.abs(shifted)
    return more
