"""From the size of a miss to its surprise, by how large the misses of training rows got."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats

# The tail is measured between these shares of the rows, with at least this many rows beyond.
_INNER_SHARE, _OUTER_SHARE, _FEWEST_BEYOND = 0.1, 0.01, 8
# Beyond that it falls as a power of the size: the steepest if it is as light as a normal tail.
_SHALLOWEST, _STEEPEST = 2.5, 8.0
# A size that training rows did reach keeps at least this part of their share as its chance.
_CREDIT_FOR_SEEN = 0.02
# The sizes at which the surprise is stored, as multiples of the size at the outer share.
_KNOTS = 2.0 ** np.concatenate([np.arange(-2, 6, 0.25), np.arange(6, 40, 2)])


class Tail(NamedTuple):
    """One side of a column's misses."""

    outer: float  # the size at the outer share
    knots: Floats  # the surprise at each of the stored sizes

    def surprises(self, sizes: Floats) -> Floats:
        found: Floats = np.interp(np.log(sizes / self.outer), np.log(_KNOTS), self.knots)
        return found

    def start(self, surprise: float) -> float:
        """A size under which no miss is this surprising."""
        return self.outer * float(_KNOTS[max(int(np.searchsorted(self.knots, surprise)) - 1, 0)])

    def save(self) -> dict[str, Any]:
        return {"outer": self.outer, "knots": self.knots}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Tail:
        return cls(saved["outer"], saved["knots"])


def fit_tail(ordered: Floats) -> Tail:
    """The upper tail of ascending deviations, whose typical size is 1."""
    from statistics import NormalDist

    rows = len(ordered)
    outer_share = min(max(_OUTER_SHARE, _FEWEST_BEYOND / rows), 0.1)
    inner_share = outer_share + _INNER_SHARE
    inner = max(float(ordered[int((1 - inner_share) * rows)]), 0.5)
    outer = max(float(ordered[int((1 - outer_share) * rows)]), 1.0)
    normal = NormalDist().inv_cdf(outer_share) / NormalDist().inv_cdf(inner_share)
    heaviness = max(np.log(outer / inner / normal) / np.log(inner_share / outer_share), 0.0)
    steepness = max(1 / (heaviness + 1 / _STEEPEST), _SHALLOWEST)
    power_law = outer_share * _KNOTS**-steepness
    beyond = (rows - np.searchsorted(ordered, outer * _KNOTS * (1 - 1e-9))) / rows
    chance = np.where(
        _KNOTS > 1,
        np.maximum(power_law, _CREDIT_FOR_SEEN * (beyond - 1 / rows)),
        np.maximum(beyond, outer_share / _KNOTS**2),
    )
    return Tail(outer, -np.log(np.minimum(2 * chance, 1.0)))
