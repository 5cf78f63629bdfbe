"""Blocks that mark what a row has: a blank, a choice of a category, a thing never seen."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.features.block import Rows
from ocsvm_cli.features.profile import Profile
from ocsvm_cli.features.scaled import KNEE

# The commonest choices of a category have an indicator each, and the rest share one.
_OWN_INDICATORS = 100
# A move by less than this share of a constant's size is rounding.
_LEAST_MOVE = 1e-12


class Blanks(NamedTuple):
    """An indicator for each column of numbers that had blanks in training."""

    places: Indices
    lengths: Floats

    @property
    def width(self) -> int:
        return len(self.places)

    def encode(self, rows: Rows) -> Floats:
        features: Floats = np.isnan(rows.values[self.places]).T * self.lengths
        return features

    def blame(self, rows: Rows, squares: Floats, blame: Floats) -> None:
        blame[:, self.places] += squares

    def save(self) -> dict[str, Any]:
        return {"kind": "blanks", "places": self.places, "lengths": self.lengths}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Blanks:
        return cls(saved["places"], saved["lengths"])


class Choices(NamedTuple):
    """The indicators of one category or label. Rare and new choices share the last."""

    place: int
    lengths: Floats  # for each choice, and then for a new one
    distinct: int  # how many of the first choices have an indicator to themselves

    @property
    def width(self) -> int:
        return self.distinct + 1

    def encode(self, rows: Rows) -> Floats:
        choice = rows.values[self.place].astype(np.intp)
        feature = np.where(choice < 0, self.distinct, np.minimum(choice, self.distinct))
        features = np.zeros((len(choice), self.width))
        features[np.arange(len(choice)), feature] = self.lengths[choice]
        return features

    def blame(self, rows: Rows, squares: Floats, blame: Floats) -> None:
        blame[:, self.place] += squares.sum(axis=1)

    def save(self) -> dict[str, Any]:
        return {
            "kind": "choices",
            "place": self.place,
            "lengths": self.lengths,
            "distinct": self.distinct,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Choices:
        return cls(saved["place"], saved["lengths"], saved["distinct"])


class Firsts(NamedTuple):
    """A column's first blank, or a constant's first move.

    Each is at right angles to all training rows, so one feature holds the distance of them all.
    """

    never_blank: Indices
    constants: Indices
    centres: Floats  # the value of each constant
    length: float
    directions: Floats  # of each constant: 1 if only rises count, -1 if only falls, else 0

    @property
    def width(self) -> int:
        return 1

    def encode(self, rows: Rows) -> Floats:
        lengths: Floats = np.sqrt(self.squares(rows.values).sum(axis=0))
        return lengths[:, None]

    def blame(self, rows: Rows, squares: Floats, blame: Floats) -> None:
        blame += self.squares(rows.values).T

    def squares(self, values: Floats) -> Floats:
        """The squared distance that each value (columns × rows) adds."""
        squares = np.zeros(values.shape)
        if (blank := np.isnan(values[self.never_blank])).any():
            squares[self.never_blank] = blank * self.length**2
        if len(self.constants):
            # A constant has no spread to measure a move by; only its own size orders the moves.
            found, centres = values[self.constants], self.centres[:, None]
            move = np.nan_to_num(np.abs(found - centres))
            share = move / (move + np.abs(centres) + 1e-300)
            with np.errstate(over="ignore"):  # a trip through single precision is no move
                rounded = (found == centres.astype("f4")) | (found.astype("f4") == centres)
            moved = (share > _LEAST_MOVE) & ~rounded
            moved &= (found - centres) * self.directions[:, None] >= 0
            squares[self.constants] += moved * (self.length + share) ** 2
        return squares

    def save(self) -> dict[str, Any]:
        return {
            "kind": "firsts",
            "never_blank": self.never_blank,
            "constants": self.constants,
            "centres": self.centres,
            "length": self.length,
            "directions": self.directions,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Firsts:
        return cls(
            never_blank=saved["never_blank"],
            constants=saved["constants"],
            centres=saved["centres"],
            length=saved["length"],
            directions=saved["directions"],
        )


def fit_blanks(profile: Profile, rows: int, by_rarity: bool) -> Blanks:
    marked = profile.blank_share > 0
    share, lengths = profile.blank_share[marked], np.ones(np.count_nonzero(marked))
    if by_rarity:  # a blank seen once is, without its own row, a blank never seen
        lengths = np.where(share * rows > 1.5, _rare_length(share, 1.0), new_length(1 / (rows + 1)))
    return Blanks(profile.numbers[marked], lengths)


def fit_choices(place: int, shares: Floats, rows: int, *, by_rarity: bool, label: bool) -> Choices:
    counts, lengths = np.floor(shares[:-1] * rows + 0.25), np.ones(len(shares))
    distinct = len(counts) if label else min(len(counts), _OWN_INDICATORS)
    if label or not by_rarity:
        lengths[-1] = new_length((np.count_nonzero(counts == 1) + 1) / (rows + 1))
        return Choices(place, lengths, distinct)
    # A choice seen once is, without its own row, a new one. Treating the two alike keeps the
    # alarm rate where new choices are common, and a new choice odd where they are not.
    distinct = min(distinct, int(np.count_nonzero(counts > 1)))
    lengths[:distinct] = _rare_length(shares[:distinct], float(shares @ shares))
    lengths[distinct:] = new_length((counts[distinct:].sum() + 1) / (rows + 1))
    return Choices(place, lengths, distinct)


def fit_firsts(
    profile: Profile, rows: int, *, constant: Mask, centres: Floats, directions: Floats
) -> Firsts:
    """`constant` and `centres` are by column of numbers, and `directions` by used column."""
    return Firsts(
        never_blank=profile.numbers[profile.blank_share == 0],
        constants=profile.numbers[constant],
        centres=centres[constant],
        length=new_length(1 / (rows + 1)),
        directions=directions[profile.numbers[constant]],
    )


def _rare_length(share: Floats, typical: float) -> Floats:
    """1 for a typical share. A rarer one gets about the z-score of a normal tail as rare."""
    length: Floats = np.sqrt(1 + 2 * np.log(np.maximum(typical / share, 1.0)))
    return length


def new_length(chance: float) -> float:
    """The scaled size of a 1 in a column of 0s and 1s, where a 1 has this chance."""
    return float(KNEE * np.arcsinh(chance**-0.5 / KNEE))
