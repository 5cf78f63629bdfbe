"""From the levels of normal rows to p-values, cuts and the alarm rate to expect."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices

# Levels that differ by less than this share differ only by rounding.
_ROUNDING = 1e-9


class Calibration(NamedTuple):
    """Levels that training rows have without their own terms, lowest first.

    Such a row is placed as a new row would be, so a new normal row is equally likely to fall in
    any gap between them.
    """

    levels: Floats
    repeats: float  # how many of them one independent row stands for
    gross: int = 0  # more rows, which were set aside as far odder than all of these

    def p_values(self, levels: Floats) -> Floats:
        return self._p_values(np.searchsorted(self.levels, levels, "right"))

    def cut(self, alarm_rate: float) -> float:
        """The level under which p ≤ `alarm_rate`; with too few rows for that, the lowest."""
        flagged = self._p_values(np.arange(len(self.levels))) <= alarm_rate * (1 + _ROUNDING)
        return float(self.levels[max(int(flagged.sum()) - 1, 0)])

    def alarm_rate(self, cut: float) -> float:
        """Of new rows like the training rows, those that were set aside included."""
        below = int(np.searchsorted(self.levels, cut)) + self.gross
        return (below + self.repeats) / (len(self.levels) + self.gross + self.repeats)

    def _p_values(self, below: Indices) -> Floats:
        """Gross rows use up no more than half of a rate, or they would hide all lesser ones."""
        found: Floats = (1 + below + np.minimum(below, self.gross)) / (
            1 + len(self.levels) + self.gross
        )
        return found


def calibrate(levels: Floats, repeats: float, logarithmic: bool, gross: int = 0) -> Calibration:
    """Each level is lowered slightly, so that a row that ties with it is never the odder."""
    slack = _ROUNDING * (np.abs(levels) + (1.0 if logarithmic else np.median(np.abs(levels))))
    return Calibration(np.sort(levels - slack), repeats, gross)
