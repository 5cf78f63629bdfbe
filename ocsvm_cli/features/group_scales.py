"""Put each number in terms of its own group, so that the groups of --by can share one machine."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.scales import bend, unbend
from ocsvm_cli.features.tallies import Means, Medians

# A group's spread is the mean distance from its median. Distances count up to this many times
# that of its typical row that is off the median, so that a wild cell cannot stretch it.
_LARGEST_DISTANCE = 8.0
# The spread of a group whose rows are all equal, on its logarithmic scale.
_LEAST_SPREAD = 1e-4
# The least and the most rows that the other groups' spread is worth to a group.
_LEAST_PRIOR_ROWS, _MOST_PRIOR_ROWS = 0.5, 30.0
# A group's scale turns from linear to logarithmic at this many times its typical size.
_KNEE = 1.0


class GroupScale(NamedTuple):
    """One column of numbers. Arrays are by code: 0 for all rows, and then each group."""

    place: int
    knees: Floats  # as in a `Scale`
    centres: Medians
    caps: Floats  # on the distances that count
    distances: Means
    usual_spread: float  # the log of the spread that a small group's is drawn towards
    prior: float  # the rows that it is worth

    def apply(self, values: Floats, codes: Indices, trained: Indices) -> Floats:
        bent = bend(values, self.knees[codes])
        centre, spread = self._locate(bent, codes, trained)
        scaled: Floats = (bent - centre) / spread
        return scaled

    def undo(self, scaled: Floats, codes: Indices) -> Floats:
        centre, spread = self._locate(scaled, codes, np.zeros(len(codes), dtype=np.intp))
        return unbend(centre + spread * scaled, self.knees[codes])

    def _locate(self, bent: Floats, codes: Indices, trained: Indices) -> tuple[Floats, Floats]:
        trained = trained * ~np.isnan(bent)
        centre, others = self.centres.find(codes, bent, trained)
        own = np.flatnonzero(trained)
        mine = np.minimum(
            np.abs(bent[own] - self.centres.medians[codes[own], 0]), self.caps[codes[own]]
        )
        spread = np.maximum(self.distances.find(codes, mine, own), _LEAST_SPREAD)
        # The spread of all rows owes nothing to that of a group.
        trust = np.where(codes, others / (others + self.prior), 1.0)
        spread = np.exp(trust * np.log(spread) + (1 - trust) * self.usual_spread)
        # Few rows leave the centre in doubt and understate the spread.
        return centre, spread * (1 + 1.5 / np.maximum(others, 1))

    def save(self) -> dict[str, Any]:
        return {
            "place": self.place,
            "knees": self.knees,
            "centres": self.centres.save(),
            "caps": self.caps,
            "distances": self.distances.save(),
            "usual_spread": self.usual_spread,
            "prior": self.prior,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> GroupScale:
        return cls(
            place=saved["place"],
            knees=saved["knees"],
            centres=Medians.load(saved["centres"]),
            caps=saved["caps"],
            distances=Means.load(saved["distances"]),
            usual_spread=saved["usual_spread"],
            prior=saved["prior"],
        )


def fit_group_scale(place: int, values: Floats, codes: Indices, *, size: int) -> GroupScale:
    """`codes` is 0 for a row whose group is too small to stand alone."""
    present = ~np.isnan(values)
    values, codes = values[present], codes[present]
    values = np.concatenate([values, values[codes > 0]])
    codes = np.concatenate([0 * codes, codes[codes > 0]])
    knees = _knees(values, codes, size)
    bent = bend(values, knees[codes])
    centres = Medians.of(codes, bent, size)
    apart = np.abs(bent - centres.medians[codes, 0])
    moved = apart > 0
    caps = _LARGEST_DISTANCE * Medians.of(codes[moved], apart[moved], size).medians[:, 0]
    distances = Means.of(codes, np.minimum(apart, caps[codes]), size, prior=1e-9)
    # Where groups differ little in spread, beyond what their few rows explain, they share it.
    rows = distances.counts[1:][distances.counts[1:] > 0]
    logs = np.log(np.maximum(distances.sums[1:][distances.counts[1:] > 0] / rows, _LEAST_SPREAD))
    between = float(logs.var() - np.mean(1 / rows)) if len(rows) > 1 else np.inf
    return GroupScale(
        place=place,
        knees=knees,
        centres=centres,
        caps=caps,
        distances=distances,
        usual_spread=float(np.median(logs)) if len(rows) else 0.0,
        prior=max(1 / max(between, 1 / _MOST_PRIOR_ROWS), _LEAST_PRIOR_ROWS),
    )


def _knees(values: Floats, codes: Indices, size: int) -> Floats:
    nonzero = values != 0
    typical = Medians.of(codes[nonzero], np.abs(values[nonzero]), size).medians[:, 0]
    return np.where(typical > 0, _KNEE * typical, 1.0)
