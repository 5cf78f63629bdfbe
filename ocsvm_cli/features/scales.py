"""Linear and logarithmic scales for one column, fitted so that wild cells cannot stretch them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats

# Past this many spreads, a size grows only like its logarithm.
_TAILS_FROM = 3.0
# No scaled value is larger, so that its square is finite.
_FARTHEST = 1e100
# The spread ignores values that lie outside the middle 80% by this many times its width.
_FENCE = 4.0
# A column may have a logarithmic scale if no more than this share of it is negative.
_NEGATIVE_SHARE = 0.005
# Amounts of money have refunds among them. So this share may be negative if the positive values
# range widely, with a tenth of them over this many times their median.
_REFUND_SHARE, _WIDE = 0.2, 4.0


class Scale(NamedTuple):
    centre: float
    spread: float
    knee: float = 0.0  # the scale is log(1 + x / knee), mirrored below 0; with 0 it is linear

    def apply(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled: Floats = (bend(values, self.knee) if self.knee else values) - self.centre
            scaled /= self.spread
        return scaled.clip(-_FARTHEST, _FARTHEST, out=scaled)

    def undo(self, scaled: Floats) -> Floats:
        with np.errstate(over="ignore"):
            values: Floats = scaled * self.spread + self.centre
        return unbend(values, self.knee) if self.knee else values

    def slope(self, values: Floats) -> Floats | float:
        """How fast the scale rises at these values."""
        with np.errstate(over="ignore"):
            return 1 / self.spread / (np.abs(values) + self.knee if self.knee else 1.0)

    def save(self) -> dict[str, Any]:
        return {"centre": self.centre, "spread": self.spread, "knee": self.knee}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Scale:
        return cls(saved["centre"], saved["spread"], saved["knee"])


def bend(values: Floats, knee: Floats | float) -> Floats:
    bent: Floats = np.log(np.abs(values) + knee)
    bent -= np.log(knee)
    return np.copysign(bent, values, out=bent)


def unbend(bent: Floats, knee: Floats | float) -> Floats:
    with np.errstate(over="ignore"):
        values: Floats = np.copysign(knee * np.expm1(np.abs(bent)), bent)
    return values


def draw_in_tails(scaled: Floats) -> Floats:
    """So that one long tail cannot drown the other columns."""
    sizes = scaled.copy()
    far = np.flatnonzero(np.abs(scaled) > _TAILS_FROM)
    tails = sizes.ravel()[far]
    sizes.ravel()[far] = np.copysign(_TAILS_FROM * (1 + np.log(np.abs(tails) / _TAILS_FROM)), tails)
    return sizes


def fit_scales(ordered: Floats) -> tuple[Scale, Scale]:
    """For ascending values that vary: a linear scale, and a logarithmic one if they suit it."""
    linear = _fit_scale(ordered, 0.0)
    knee = _knee(ordered)
    return linear, _fit_scale(ordered, knee) if knee else linear


def _knee(ordered: Floats) -> float:
    positive = ordered[np.searchsorted(ordered, 0.0, "right") :]
    if not len(positive) or positive[0] == positive[-1]:
        return 0.0
    wide = positive[9 * len(positive) // 10] > _WIDE * positive[len(positive) // 2]
    if np.searchsorted(ordered, 0.0) > (_REFUND_SHARE if wide else _NEGATIVE_SHARE) * len(ordered):
        return 0.0
    zeros = len(positive) < (1 - _NEGATIVE_SHARE) * len(ordered)
    small = float(positive[len(positive) // 100])
    # Zeros lie about one step under the small values, and not infinitely far.
    return small if zeros else small / 1000


def _fit_scale(ordered: Floats, knee: float) -> Scale:
    """The median, and the standard deviation of the values that are not wild."""
    bent = bend(ordered, knee) if knee else ordered
    centre = float(bent[len(bent) // 2])
    apart = bent - centre
    low, high = apart[len(apart) // 10], apart[-1 - len(apart) // 10]
    if low == high:  # mostly one value, so the typical move says what is wild
        moves = np.sort(np.abs(apart[apart != 0]))
        high = moves[(len(moves) - 1) // 2] if len(moves) else 1.0
        low = -high
    width = float(high - low)
    inside = apart[(apart >= low - _FENCE * width) & (apart <= high + _FENCE * width)]
    return Scale(centre, width * float((inside / width).std()) or width, knee)
