"""The default block for numbers: each one's size, its normal score and its rarity."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.block import Rows
from ocsvm_cli.features.marginals import CELLS, CELLS_IN_A_SPREAD, Key, Marginal, Marginals, View

# The standard deviation of each kind of feature. Together they give a column a variance near 1.
_SIZE, _SCORE = 0.65, 0.5
# Per unit of −log(the share of rows near a value), and of −log(the share equal to it).
_RARITY = 0.4
# Per unit of asinh(spreads beyond the training range), added to the normal score.
_BEYOND = 2.0
# "Near" is within a tenth of a spread.
_NEAR_CELLS = CELLS_IN_A_SPREAD // 10
# With more numbers than this, such as pixels or embeddings, sizes alone are used.
MOST_IN_FULL = 256
_MOST_DECORRELATED = 500
# Decorrelation stretches no direction by more than about 1 / √ this.
_RIDGE = 0.01


class Shapes:
    """The features are all the sizes, all the normal scores and all the rarities of the values'
    neighbourhoods; and last, for each column whose values recur, the rarity of the value itself.
    """

    def __init__(self, marginals: Marginals, mixings: list[Floats]) -> None:
        self.marginals = marginals
        self.mixings = mixings  # for the sizes and the scores: a matrix, or a factor
        numbers = marginals.numbers
        self._two_sided = np.flatnonzero([not number.direction for number in numbers])
        self._kinds = 3 if len(self._two_sided) <= MOST_IN_FULL else 1
        self._recurring = [
            numbers[at] for at in self._two_sided if self._kinds > 1 and len(numbers[at].repeated)
        ]

    @property
    def width(self) -> int:
        return self._kinds * len(self._two_sided) + len(self._recurring)

    def encode(self, rows: Rows) -> Floats:
        view = rows.view
        parts = [view.sizes]
        if self._kinds > 1 and self.width:
            cells = view.cells + CELLS * np.arange(len(view.cells))[:, None]
            parts += [self._normal_scores(view, cells), self._near_rarities(view, cells)]
        if len(self._two_sided) < len(view.raw):
            parts = [part[self._two_sided] for part in parts]
        mixed = [np.dot(mixing, part) for mixing, part in zip(self.mixings, parts, strict=False)]
        exact = (_exact_rarities(view, number) for number in self._recurring)
        return np.vstack([*mixed, *parts[len(mixed) :], *exact]).T

    def blame(self, rows: Rows, squares: Floats, blame: Floats) -> None:
        count = len(self._two_sided)
        by_kind = squares[:, : self._kinds * count].reshape(len(squares), self._kinds, count)
        blame[:, self.marginals.places[self._two_sided]] += by_kind.sum(axis=1)
        blame[:, [number.place for number in self._recurring]] += squares[:, self._kinds * count :]

    def decorrelated(self, features: Floats, core: Indices) -> Shapes:
        """With the correlations among the `core` rows of its own features partly removed.

        The features are changed to match.
        """
        count, mixings = len(self._two_sided), []
        for kind, before in enumerate(self.mixings[: self._kinds] if count else []):
            part = features[:, kind * count : (kind + 1) * count]
            mixing = decorrelation(part[core])
            if variance := float(np.dot(part[core], mixing).var(axis=0).mean()):
                mixing = mixing * (before / np.sqrt(variance))
            part[:] = part @ mixing if np.ndim(mixing) else part * mixing
            mixings.append(mixing * before)
        return Shapes(self.marginals, mixings or self.mixings)

    def near_shares(self, view: View) -> Floats:
        """For each number, the share of the other training rows that lie near it."""
        shares: Floats = np.take_along_axis(self._near, view.cells, axis=1) - view.trained
        shares /= self.marginals.histograms.sum(axis=1, keepdims=True)
        return shares

    def save(self) -> dict[str, Any]:
        return {"kind": "shapes", "mixings": [np.atleast_1d(mixing) for mixing in self.mixings]}

    @classmethod
    def load(cls, saved: dict[str, Any], marginals: Marginals) -> Shapes:
        return cls(marginals, [m if m.ndim == 2 else m[0] for m in saved["mixings"]])

    def _normal_scores(self, view: View, cells: Indices) -> Floats:
        scores: Floats = self._scores.take(cells)
        ends = self._ends
        at, row = np.nonzero((view.raw < ends[:, 1, None]) | (view.raw > ends[:, 2, None]))
        raw, own = view.raw[at, row], view.trained[row]  # a training row is not its own limit
        with np.errstate(over="ignore"):
            beyond = (raw - raw.clip(ends[at, own], ends[at, 3 - own])) / ends[at, 4]
        scores[at, row] += _BEYOND * np.arcsinh(np.nan_to_num(beyond))
        scores[view.blank] = 0.0
        return scores

    def _near_rarities(self, view: View, cells: Indices) -> Floats:
        """A training row does not count itself."""
        rarities: Floats = self._near_rarity.take(cells)
        rarities[:, view.own] = _rarity(self._near.take(cells[:, view.own]) - 1)
        return rarities

    @cached_property
    def _scores(self) -> Floats:
        """Tukey's lambda distribution stands in for the normal one, whose inverse NumPy lacks."""
        ranks = self.marginals.ranks
        scores: Floats = 4.91 * (ranks**0.14 - (1 - ranks) ** 0.14)
        return scores

    @cached_property
    def _ends(self) -> Floats:
        return np.array([(*n.ends, n.linear.spread) for n in self.marginals.numbers])

    @cached_property
    def _near(self) -> Floats:
        padding = [(0, 0), (_NEAR_CELLS + 1, _NEAR_CELLS)]
        below = np.pad(self.marginals.histograms, padding).cumsum(axis=1)
        near: Floats = below[:, -CELLS:] - below[:, :CELLS]
        return near

    @cached_property
    def _near_rarity(self) -> Floats:
        return _rarity(self._near)


def fit_shapes(marginals: Marginals) -> Shapes:
    return Shapes(marginals, [np.array(_SIZE), np.array(_SCORE)])


def _exact_rarities(view: View, number: Marginal) -> Floats:
    codes = view.codes(Key(number.place, ranged=False))
    rarities: Floats = _rarity(number.repeats)[codes]
    rarities[view.own] = _rarity(number.repeats[codes[view.own]] - 1)
    return rarities


def _rarity(counts: Floats) -> Floats:
    rarity: Floats = -_RARITY * np.log(np.maximum(counts, 0) + 0.5)
    return rarity


def decorrelation(features: Floats) -> Floats:
    """A symmetric matrix that partly whitens the features, so that broken correlations show.

    Being symmetric, it keeps each feature close to its own column. The fewer rows there are to a
    column, the less it does.
    """
    rows, columns = features.shape
    if not 1 < columns <= _MOST_DECORRELATED or rows < 2:
        return np.array(1.0)
    variances, axes = np.linalg.eigh(np.cov(features.T))
    if not variances.mean() > 1e-12:
        return np.array(1.0)
    ridge = _RIDGE + 10 * columns / rows
    variances = variances.clip(0.0) / variances.mean()
    # This much of their unevenness is chance, and undoing that would flatter the training rows.
    chance = min(columns / rows / max(variances.var(), 1e-12), 1.0)
    stretch = np.sqrt((1 + ridge) / ((1 - chance) * variances + chance + ridge))
    mixing: Floats = (axes * stretch) @ axes.T
    return mixing
