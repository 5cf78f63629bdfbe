"""The block that says how surprising a row's cells are, each given the rest of the row."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.block import Rows
from ocsvm_cli.features.marginals import Key, Marginals
from ocsvm_cli.features.relations.choices import ChoiceRelation
from ocsvm_cli.features.relations.digits import Digits
from ocsvm_cli.features.relations.numbers import NumberRelation

# Surprise is −log of a chance. Only what exceeds this enters the kernel, in a table of eight
# columns; a wider table has more chances to surprise, and its threshold is higher to match.
_THRESHOLD = 4.5
# A table with categories holds records of several kinds, whose sizes alone say less,
# so its surprise counts this many times as much.
_WEIGHT_WITH_CATEGORIES = 3.0
# What a category's surprise in its context, and its rarity, count beside a number's surprise.
_CHOICE_WEIGHT, _NUMBER_CHOICE_WEIGHT, _RARE_WEIGHT, _NEW_WEIGHT = 1.8, 1.0, 0.5, 1.3
_DIGITS_WEIGHT = 1.2
# A column where one direction counts has only its surprise, so it enters from a lower threshold.
_ONE_SIDED_THRESHOLD, _ONE_SIDED_WEIGHT = 1.5, 1.0
# A miss that is less surprising than this is not looked up.
_LEAST_LOOKED_UP = 2.0


class Parts(NamedTuple):
    """The surprise of each cell (columns × rows), by its cause."""

    peers: Floats  # a number is far from those of the rows that share its categories
    miss: Floats  # it is farther still from what all the rest of its row predicts
    context: Floats  # a choice or a recurring number is unlikely in its context
    rarity: Floats  # a choice or a blank is rare or new
    digits: Floats


class Surprise:
    """One feature holds the distance of all cells together; each one-sided column adds its own."""

    def __init__(
        self,
        marginals: Marginals,
        *,
        numbers: list[NumberRelation],
        by_peers: list[NumberRelation],
        choices: list[ChoiceRelation],
        digits: list[Digits],
        unit: float,
    ) -> None:
        self.marginals, self.numbers, self.choices, self.digits = (
            marginals,
            numbers,
            choices,
            digits,
        )
        # A wrong price may come with a total to match, so a number is also judged without the
        # other numbers, where its categories say much about it.
        self.by_peers = {relation.place: relation for relation in by_peers}
        self.unit = unit  # the length of the feature for each unit of surprise
        self._one_sided = [number.place for number in marginals.numbers if number.direction]
        columns = len(marginals.numbers) + len(marginals.choices)
        self.threshold = _THRESHOLD + float(np.log(max(columns, 2) / 8))

    @property
    def width(self) -> int:
        return 1 + len(self._one_sided)

    def encode(self, rows: Rows) -> Floats:
        surprises = self.of(rows)
        excess = np.maximum(surprises - self.threshold, 0.0)
        weight = _WEIGHT_WITH_CATEGORIES if self._has_categories else 1.0
        together = weight * np.sqrt(np.einsum("ij,ij->j", excess, excess))
        alone = _ONE_SIDED_WEIGHT * np.maximum(surprises[self._one_sided] - _ONE_SIDED_THRESHOLD, 0)
        features: Floats = self.unit * np.vstack([together, alone]).T
        return features

    def blame(self, rows: Rows, squares: Floats, blame: Floats) -> None:
        shares = np.maximum(self.of(rows) - self.threshold, 0.0).T ** 2
        blame += squares[:, :1] * shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        blame[:, self._one_sided] += squares[:, 1:]

    def of(self, rows: Rows) -> Floats:
        """The surprise of each cell, as columns × rows."""
        total = np.zeros(rows.values.shape)
        self._add(rows, Parts._make([total] * len(Parts._fields)))
        return total

    def parts(self, rows: Rows) -> Parts:
        self._add(rows, parts := Parts._make(np.zeros((len(Parts._fields), *rows.values.shape))))
        return parts

    def save(self) -> dict[str, Any]:
        return {
            "kind": "surprise",
            "numbers": [relation.save() for relation in self.numbers],
            "by_peers": [relation.save() for relation in self.by_peers.values()],
            "choices": [relation.save() for relation in self.choices],
            "digits": [digits.save() for digits in self.digits],
            "unit": self.unit,
        }

    @classmethod
    def load(cls, saved: dict[str, Any], marginals: Marginals) -> Surprise:
        return cls(
            marginals,
            numbers=[NumberRelation.load(relation) for relation in saved["numbers"]],
            by_peers=[NumberRelation.load(relation) for relation in saved["by_peers"]],
            choices=[ChoiceRelation.load(relation) for relation in saved["choices"]],
            digits=[Digits.load(digits) for digits in saved["digits"]],
            unit=saved["unit"],
        )

    def _add(self, rows: Rows, parts: Parts) -> None:
        view = rows.view
        for number in self.numbers:
            least = _ONE_SIDED_THRESHOLD if number.place in self._one_sided else _LEAST_LOOKED_UP
            miss = number.surprises(view, least)
            if number.place in self.by_peers:
                peers = self.by_peers[number.place].surprises(view, least)
                parts.peers[number.place] += peers
                miss = np.maximum(miss - peers, 0.0)
            parts.miss[number.place] += miss
        for choice in self.choices:
            category = choice.place in self.marginals.choices
            if choice.contexts:
                weight = _CHOICE_WEIGHT if category else _NUMBER_CHOICE_WEIGHT
                surprises = weight * choice.surprises(view)
                if category:  # a choice that no other row has is new, and not out of place
                    counts = self.marginals.choices[choice.place]
                    surprises *= counts[view.codes(Key(choice.place, ranged=False))] > view.trained
                parts.context[choice.place] += surprises
            if category:
                codes = view.codes(Key(choice.place, ranged=False))
                parts.rarity[choice.place] += self._rarities[choice.place][codes, view.trained]
        for at in np.flatnonzero(view.any_blank).tolist():
            marginal = self.marginals.numbers[at]
            counts = np.array([marginal.blanks, marginal.histogram.sum()])
            if marginal.blanks < counts[1]:
                parts.rarity[marginal.place] += view.blank[at] * _rarities(counts)[0, view.trained]
        for digits in self.digits:
            surprise = -_DIGITS_WEIGHT * np.log(digits.share)
            parts.digits[digits.place] += surprise * digits.exceeded(rows.values)

    @cached_property
    def _has_categories(self) -> bool:
        return any(np.count_nonzero(counts) > 1 for counts in self.marginals.choices.values())

    @cached_property
    def _rarities(self) -> dict[int, Floats]:
        return {place: _rarities(counts) for place, counts in self.marginals.choices.items()}


def _rarities(counts: Indices) -> Floats:
    """Codes × (new row, training row): from the share of rows whose choice is at least as rare."""
    others, ordered = np.maximum(counts[:, None] - [0, 1], 0), np.sort(counts)
    as_rare = np.cumsum(ordered)[np.searchsorted(ordered, others + 1, "right") - 1]
    surprise = -np.log(np.maximum(as_rare + np.array([1, 0]), 1) / (counts.sum() + 1))
    rarities: Floats = surprise * np.where(others, _RARE_WEIGHT, _NEW_WEIGHT)
    return rarities
