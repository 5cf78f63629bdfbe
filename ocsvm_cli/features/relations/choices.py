"""How likely a choice is among the rows that share a context with it.

A context is the code of one key, or of two. The chance in a context backs off to the chance
without its last key, the more so the fewer rows and the more different choices it has had
(Witten and Bell, 1991). A number that recurs counts as a choice too.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.marginals import Key, View
from ocsvm_cli.features.tallies import Slots

_MOST_KEYS = 2
# The second key is sought among this many of the runners-up for the first.
_RUNNERS_UP = 6
# A key has to add this to the mean log-likelihood, and more than chance gives to a few rows.
_LEAST_GAIN, _CHANCE_ROWS = 0.01, 2
# The rows that back-off is worth, for each different choice in a context: one of these.
_BACK_OFFS = (0.03, 0.25, 1.0, 4.0)
# A range ends at an arbitrary value, so it is never as sure as the first two of those allow.
_FIRST_FOR_RANGES = 2


class Context(NamedTuple):
    """Counts by context and by pair of context and choice. Each array ends with a 0."""

    key: Key  # the one that it adds to those of the contexts before it
    back_off: float
    contexts: Slots
    totals: Indices
    kinds: Indices  # of different choices
    pairs: Slots
    counts: Indices
    shares: Floats  # of each pair in its context, counting every copy of a row

    def commonest(self, size: int) -> tuple[Indices, Floats]:
        """By context, the choice that most of its rows have, out of `size`, and its share."""
        owners, order = self.pairs.codes // size, np.argsort(self.shares[:-1], kind="stable")
        best = np.full(len(self.totals), -1)
        best[owners[order]] = order  # the last, and so the commonest, stays
        return self.pairs.codes[best] % size, self.shares[best]

    def save(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "back_off": self.back_off,
            "contexts": self.contexts.codes,
            "totals": self.totals,
            "kinds": self.kinds,
            "pairs": self.pairs.codes,
            "counts": self.counts,
            "shares": self.shares,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Context:
        return cls(
            key=Key(*saved["key"]),
            back_off=saved["back_off"],
            contexts=Slots(saved["contexts"]),
            totals=saved["totals"],
            kinds=saved["kinds"],
            pairs=Slots(saved["pairs"]),
            counts=saved["counts"],
            shares=saved["shares"],
        )


class Odds(NamedTuple):
    """Of some rows' choices, part-way through the contexts."""

    choices: Indices
    size: int  # how many different ones there can be
    slots: Indices  # of the last context
    chances: Floats

    @classmethod
    def start(cls, view: View, place: int) -> Odds:
        counts, choices = view.marginals.counts(place), view.codes(Key(place, ranged=False))
        others = np.maximum(counts[choices] - view.trained, 0)
        chances = (others + 0.5) / (counts.sum() + len(counts) / 2)
        return cls(choices, len(counts), slots=np.zeros(len(choices), np.intp), chances=chances)

    def contexts(self, view: View, key: Key) -> Indices:
        return self.slots.astype(np.intp) * view.marginals.size(key) + view.codes(key)

    def after(self, context: Context, view: View) -> Odds:
        slots = context.contexts.find(self.contexts(view, context.key))
        pairs = context.pairs.find(slots.astype(np.intp) * self.size + self.choices)
        count = np.maximum(context.counts[pairs] - view.trained, 0)
        total = np.maximum(context.totals[slots] - view.trained, 0)
        kinds = context.kinds[slots] - view.trained * (count == 0)
        room = context.back_off * np.maximum(kinds, 1)
        return self._replace(slots=slots, chances=(count + room * self.chances) / (total + room))


class ChoiceRelation(NamedTuple):
    place: int
    contexts: tuple[Context, ...]

    def surprises(self, view: View) -> Floats:
        """The log of how much less likely each choice is in its context than among all rows."""
        start = odds = Odds.start(view, self.place)
        for context in self.contexts:
            odds = odds.after(context, view)
        surprises: Floats = np.log(np.maximum(start.chances / odds.chances, 1.0))
        return surprises

    def telling_depths(self, view: View) -> Indices:
        """By row, the number of keys in the narrowest context that halves its choice's chance."""
        odds, depths = Odds.start(view, self.place), np.ones(len(view.trained), dtype=np.intp)
        for depth, context in enumerate(self.contexts, 1):
            before, odds = odds, odds.after(context, view)
            depths[odds.chances < before.chances / 2] = depth
        return depths

    def save(self) -> dict[str, Any]:
        return {"place": self.place, "contexts": [context.save() for context in self.contexts]}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> ChoiceRelation:
        return cls(saved["place"], tuple(map(Context.load, saved["contexts"])))


def fit_choice_relation(
    place: int, view: View, *, head: View, keys: list[Key], copies: Floats
) -> ChoiceRelation:
    """Keys are chosen on the `head` of the rows, each of which stands for some `copies`."""
    odds, rows = Odds.start(view, place), len(head.trained)
    contexts: list[Context] = []
    while keys and len(contexts) < _MOST_KEYS:
        first = Odds(odds.choices[:rows], odds.size, odds.slots[:rows], odds.chances[:rows])
        before = float(np.log(first.chances).mean())
        fits = [_best_back_off(first, first.contexts(head, key), key.ranged) for key in keys]
        order = np.argsort([-fit for fit, _ in fits], kind="stable")
        fit, back_off = fits[order[0]]
        # A column that is nearly certain already has less to gain.
        if fit - before < max(_LEAST_GAIN * min(1.0, -3 * before), _CHANCE_ROWS / rows):
            break
        contexts.append(_count(odds, view, keys[order[0]], back_off=back_off, copies=copies))
        odds = odds.after(contexts[-1], view)
        keys = [keys[at] for at in order[1 : 1 + _RUNNERS_UP]]
    return ChoiceRelation(place, tuple(contexts))


def _best_back_off(odds: Odds, contexts: Indices, ranged: bool) -> tuple[float, float]:
    """The best mean log chance of each row's choice given the other rows, and its back-off."""
    contexts = _renumbered(contexts)
    pairs = _renumbered(contexts * odds.size + odds.choices)
    count, total = np.bincount(pairs)[pairs] - 1, np.bincount(contexts)[contexts] - 1
    kinds = np.bincount(contexts, 1 / (count + 1))[contexts] - (count == 0)
    back_offs = _BACK_OFFS[_FIRST_FOR_RANGES * ranged :]
    room = np.array(back_offs, np.float32)[:, None] * np.maximum(kinds, 1).astype(np.float32)
    chances = room * odds.chances.astype(np.float32) + count.astype(np.float32)
    fits = np.log(chances / (room + total.astype(np.float32))).mean(axis=1, dtype=float).round(5)
    return float(fits.max()), back_offs[fits.argmax()]


def _renumbered(codes: Indices) -> Indices:
    """Codes that are small enough to count in an array."""
    return codes if codes.max() < 16 * len(codes) else np.unique(codes, return_inverse=True)[1]


def _count(odds: Odds, view: View, key: Key, *, back_off: float, copies: Floats) -> Context:
    contexts, slots = np.unique(odds.contexts(view, key), return_inverse=True)
    pairs, places = np.unique(slots * odds.size + odds.choices, return_inverse=True)
    owners = pairs // odds.size

    def counted(codes: Indices) -> Indices:
        return np.bincount(codes, minlength=codes.max() + 2).astype(np.int32)

    shares = np.bincount(places, copies) / np.bincount(slots, copies)[owners]
    return Context(
        key=key,
        back_off=back_off,
        contexts=Slots(contexts),
        totals=counted(slots),
        kinds=counted(owners),
        pairs=Slots(pairs),
        counts=counted(places),
        shares=np.concatenate([shares, [0.0]]).astype(np.float32),
    )
