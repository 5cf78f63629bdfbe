"""The default block for categories: where each choice lies among the others, and its rarity."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.block import Rows
from ocsvm_cli.features.marginals import Key, Marginals

# Each choice is a unit vector of up to this many features, and all categories share about as
# many as the second number. With more choices than features, the vectors are random.
_MOST_FEATURES, _FEATURES_IN_ALL = 8, 96
_LENGTH, _RARITY = 0.55, 0.4
# The categories together have at most this share of the numbers' variance, or they would drown a
# spike. Surprise still judges each of them in full.
_SHARE_OF_VARIANCE = 0.3


class Kinds(NamedTuple):
    """One category. Its last feature is the rarity."""

    place: int
    vectors: Floats  # by code
    rarities: Floats  # by code: for a new row, and for a training row

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1]) + 1

    def encode(self, rows: Rows) -> Floats:
        codes = rows.view.codes(Key(self.place, ranged=False))
        return np.column_stack([self.vectors[codes], self.rarities[codes, rows.view.trained]])

    def blame(self, rows: Rows, squares: Floats, blame: Floats) -> None:
        blame[:, self.place] += squares.sum(axis=1)

    def save(self) -> dict[str, Any]:
        return {
            "kind": "kinds",
            "place": self.place,
            "vectors": self.vectors,
            "rarities": self.rarities,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Kinds:
        return cls(saved["place"], saved["vectors"], saved["rarities"])


def fit_kinds(marginals: Marginals, places: list[int]) -> list[Kinds]:
    most = int(np.clip(_FEATURES_IN_ALL // max(len(places), 1), 2, _MOST_FEATURES))
    blocks, variance = [], 0.0
    for place in places:
        counts = marginals.choices[place]
        others = np.maximum(counts[:, None] - [0, 1], 0)
        block = Kinds(place, _LENGTH * _vectors(counts, most), -_RARITY * np.log(others + 0.5))
        features, shares = (
            np.column_stack([block.vectors, block.rarities[:, 1]]),
            counts / counts.sum(),
        )
        variance += float(shares @ np.square(features - shares @ features).sum(axis=1))
        blocks.append(block)
    room = _SHARE_OF_VARIANCE * len(marginals.numbers)
    factor = np.sqrt(room / variance) if 0 < room < variance else 1.0
    return [Kinds(b.place, factor * b.vectors, factor * b.rarities) for b in blocks]


def _vectors(counts: Indices, most: int) -> Floats:
    """A choice seen once is, without its own row, a new one. Those lie at the origin."""
    recurring = np.flatnonzero(counts > 1)
    vectors = np.zeros((len(counts), min(len(recurring), most)))
    random = np.random.default_rng(0).normal(size=(len(recurring), vectors.shape[1]))
    vectors[recurring] = random / np.linalg.norm(random, axis=1, keepdims=True)
    vectors[recurring[:most]] = np.eye(vectors.shape[1])
    return vectors
