"""From the levels of normal rows to p-values, cuts and the alarm rate to expect."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats

_MOST_GROSS = 0.05
_NEAREST_GROSS = 1.7


class Calibration(NamedTuple):
    """Levels that training rows have without their own terms, lowest first.

    Such a row is placed as a new row would be, so a new normal row is equally likely to fall in
    any gap between them.
    """

    levels: Floats
    repeats: float  # how many of them one independent row stands for

    def p_values(self, levels: Floats) -> Floats:
        found: Floats = (1 + np.searchsorted(self.levels, levels, "right")) / (1 + len(self.levels))
        return found

    def cut(self, alarm_rate: float) -> float:
        """The level under which p ≤ `alarm_rate`; with too few rows for that, the lowest."""
        rank = int(alarm_rate * (len(self.levels) + 1) + 1e-9)
        return float(self.levels[np.clip(rank - 1, 0, len(self.levels) - 1)])

    def alarm_rate(self, cut: float) -> float:
        below = int(np.searchsorted(self.levels, cut))
        return (below + self.repeats) / (len(self.levels) + self.repeats)


def calibrate(levels: Floats, repeats: float, logarithmic: bool) -> Calibration:
    """Each level is lowered by a hair, so that a row that ties with it is never the odder."""
    hair = 1e-9 * (np.abs(levels) + (1.0 if logarithmic else np.median(np.abs(levels))))
    return Calibration(np.sort(levels - hair), repeats)


def at_least_a_few(share: float, rows: float) -> float:
    """That share of the rows; but a small file can hold several wild rows too."""
    return max(share * rows, min(10.0, rows / 8), float(rows >= 5))


def count_gross(levels: Floats, sharpness: float) -> int:
    """How many of the lowest log-levels, sorted, are cut off from the rest by a wide gap.

    Left in, such rows would drag the cut out to themselves and hide every lesser anomaly.
    `sharpness` is gamma times the total variance.
    """
    distance = np.sqrt((levels[-1] - levels) / sharpness)  # in the data's whole spread
    most = int(at_least_a_few(_MOST_GROSS, len(levels)))
    outer, inner = distance[:most], distance[1 : most + 1]
    gap = np.maximum(inner - distance[len(levels) // 2], 0.25 * inner)
    gap[max(12, len(levels) // 200) :] *= 2  # a mistake about many rows would cost the alarm rate
    apart = (outer - inner > gap) & (outer > _NEAREST_GROSS)
    return int(np.flatnonzero(apart)[-1]) + 1 if apart.any() else 0
