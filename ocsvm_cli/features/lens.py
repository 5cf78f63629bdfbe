"""The one look at a row's values that all the default blocks share."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.group_scales import GroupScale
from ocsvm_cli.features.marginals import Marginals, View
from ocsvm_cli.svm.duplicates import row_keys


class Lens(NamedTuple):
    """A training row is known by its hash, and is then judged by the other rows alone."""

    marginals: Marginals
    keys: Indices  # of the rows that the features were learnt from, ascending
    identity: int  # how many of a row's values make its hash: the used columns, and any group
    group_scales: list[GroupScale]

    def view(self, values: Floats) -> View:
        keys = keys_of(values[: self.identity])
        found = self.keys.take(np.searchsorted(self.keys, keys), mode="clip")
        trained = (found == keys).astype(np.intp)
        groups = self.group_codes(values) if self.group_scales else 0
        return View(
            self.marginals,
            self.within_groups(values, trained),
            exact=values,
            groups=groups,
            trained=trained,
        )

    def within_groups(self, values: Floats, trained: Indices) -> Floats:
        """The values with each number in terms of its group, if there are groups."""
        if not self.group_scales:
            return values
        scaled, codes = values.copy(), self.group_codes(values)
        scaled[self.identity - 1] = codes - 1
        for scale in self.group_scales:
            scaled[scale.place] = scale.apply(values[scale.place], codes, trained)
        return scaled

    def group_codes(self, values: Floats) -> Indices:
        """0 for a row of a new or a very small group."""
        codes: Indices = np.maximum(values[self.identity - 1], -1).astype(np.intp) + 1
        return codes

    def save(self) -> dict[str, Any]:
        return {
            "marginals": self.marginals.save(),
            "keys": self.keys,
            "identity": self.identity,
            "group_scales": [scale.save() for scale in self.group_scales],
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Lens:
        return cls(
            marginals=Marginals.load(saved["marginals"]),
            keys=saved["keys"],
            identity=saved["identity"],
            group_scales=[GroupScale.load(scale) for scale in saved["group_scales"]],
        )


def comparable(values: Floats) -> Floats:
    """Values as rows in which blanks are equal to each other."""
    blank = np.isnan(values)
    return (np.where(blank, np.inf, values) if blank.any() else values).T


def keys_of(values: Floats) -> Indices:
    return row_keys(comparable(values))
