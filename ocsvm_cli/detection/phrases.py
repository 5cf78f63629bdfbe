"""The words for one odd cell: its column, its value, and what was expected instead."""

from __future__ import annotations

import math
import time
from functools import cache

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.detection.evidence import TELLING, Evidence
from ocsvm_cli.detection.wording import (
    how_often,
    names_text,
    number_text,
    percent_of,
    range_text,
    rounded,
)
from ocsvm_cli.features.dates import Dates
from ocsvm_cli.features.groups import group_words
from ocsvm_cli.features.marginals import RANGES, Key
from ocsvm_cli.features.relations.choices import ChoiceRelation, Odds
from ocsvm_cli.features.relations.numbers import NumberRelation
from ocsvm_cli.table.cells import as_text
from ocsvm_cli.table.table import Table

_LONGEST_CELL, _LONGEST_NUMBER = 60, 10
# A choice that this share of a context's rows have is what was expected there.
_EXPECTED_SHARE = 0.5


class Phrases:
    def __init__(self, evidence: Evidence, table: Table) -> None:
        self._evidence, self._table, self._model = evidence, table, evidence.model
        model, block = evidence.model, evidence.block
        self._columns = dict(enumerate(model.schema.used)) | model.context.date_columns(
            model.schema
        )
        self._group = len(model.schema.used) if model.context.groups else None
        self._numbers = {relation.place: relation for relation in block.numbers} if block else {}
        self._by_peers = block.by_peers if block else {}
        self._choices = {relation.place: relation for relation in block.choices} if block else {}
        self._cells = cache(self._cells_of)

    def of(self, place: int, rows: Indices) -> list[str]:
        """For these rows' cells in one column."""
        profile, values = self._model.profile, self._evidence.values[place]
        cells = [self._cells(place)[row] for row in rows.tolist()]
        if place in profile.shares:
            notes = self._choice_notes(place, rows)
        elif place >= len(self._model.schema.used):
            notes = [self._date_note(place, date) for date in values[rows].tolist()]
        else:
            at = int(np.searchsorted(profile.numbers, place))
            notes = self._number_notes(place, rows, at)
            for slot, value in enumerate(values[rows].tolist()):
                if math.isnan(value):
                    cells[slot], notes[slot] = "blank", how_often(profile.blank_share[at])
                elif (
                    len(cells[slot]) > _LONGEST_NUMBER
                    and not self._evidence.parts.digits[place, rows[slot]]
                ):
                    nearest = min(
                        profile.low[at], profile.high[at], key=lambda end: abs(end - value)
                    )
                    cells[slot] = rounded(value, nearest, digits=4)
        name = self._columns[place].name
        return [f"{name} {cell} ({note})" for cell, note in zip(cells, notes, strict=True)]

    def _cells_of(self, place: int) -> list[str]:
        at = self._model.schema.place_of(self._table, self._columns[place])
        texts = as_text(self._table.columns[at]).to_pylist() if at is not None else []
        return [text.strip()[:_LONGEST_CELL] or "blank" for text in texts]

    def _number_notes(self, place: int, rows: Indices, at: int) -> list[str]:
        evidence, profile = self._evidence, self._model.profile
        usual = "always " if profile.constant[at] else "usual "
        usual += range_text(profile.low[at], profile.high[at])
        if not (relation := self._numbers.get(place)):
            return [usual] * len(rows)
        peers, miss, context, _, digits = (part[place, rows] for part in evidence.parts)
        miss = miss + peers
        outside, gap = evidence.beyond[place, rows] > 0, evidence.in_gap[place, rows]
        notes = np.full(len(rows), usual, dtype=object)
        notes[gap & ~outside] = f"{usual}, but few values lie near it"
        by_context = (context > np.maximum(miss, TELLING)) & ~outside
        told = miss > TELLING if self._group is None else np.ones(len(rows), dtype=bool)
        by_peers = evidence.told_by_peers[place, rows]
        for source, chosen in ((relation, ~by_peers), (self._by_peers.get(place), by_peers)):
            if source and len(slots := np.flatnonzero(chosen & told & ~by_context)):
                notes[slots] = self._predictions(source, rows[slots], otherwise=notes[slots])
        if by_context.any():
            notes[by_context] = self._context_notes(self._choices[place], rows[by_context])
        for found in evidence.block.digits if evidence.block else ():
            if found.place == place:
                form = (
                    f"at most {found.decimals} decimal{'s' * (found.decimals > 1)}"
                    if found.decimals
                    else "whole"
                )
                rough = (digits > np.maximum(miss, context)) & ~outside
                notes[rough] = f"{form} {how_often(1 - found.share)}"
        return list(notes)

    def _predictions(self, relation: NumberRelation, rows: Indices, otherwise: Floats) -> Floats:
        """Such as "about 16 for vendor Cafe", where that says more than the usual range."""
        evidence, profile, place = self._evidence, self._model.profile, relation.place
        expected, known = evidence.expected(relation, rows)
        if self._group is None:
            at = np.searchsorted(profile.numbers, place)
            ordinary = (profile.low[at] <= expected) & (expected <= profile.high[at])
            inside = evidence.beyond[place, rows] == 0
            told = known & bool(relation.steps) & (inside | (ordinary & relation.strong))
        else:
            told = evidence.values[self._group, rows] >= 0
        inputs = relation.inputs(evidence.rows.view.marginals)
        for slot, row in zip(np.flatnonzero(told).tolist(), rows[told].tolist(), strict=True):
            about = rounded(expected[slot], evidence.values[place, row], digits=2)
            otherwise[slot] = (
                f"about {about} {self._grounds(row, *(inputs if known[slot] else ([], [])))}"
            )
        return otherwise

    def _grounds(self, row: int, keys: list[Key], places: list[int]) -> str:
        """Such as "for vendor Cafe" or "from price and quantity"."""
        kinds = self._evidence.rows.view.marginals.choices
        exact = [key.place for key in keys if key.place in kinds or not (key.ranged or places)]
        exact = exact if self._group is None else list(dict.fromkeys([self._group, *exact]))
        inputs = dict.fromkeys([*places, *(key.place for key in keys)])
        names = [self._columns[place].name for place in inputs if place not in exact]
        grounds = [f"for {', '.join(self._holding(place, row) for place in exact)}"] * bool(exact)
        return ", ".join([*grounds, f"from {names_text(names)}"] if names else grounds)

    def _choice_notes(self, place: int, rows: Indices) -> list[str]:
        evidence, shares = self._evidence, self._model.profile.shares[place]
        share = shares[evidence.values[place, rows].astype(np.intp)]
        notes = np.array([how_often(one) for one in share.tolist()], dtype=object)
        context, rarity = evidence.parts.context[place, rows], evidence.parts.rarity[place, rows]
        if (told := (context > np.maximum(rarity, TELLING)) & (share > 0)).any():
            notes[told] = self._context_notes(self._choices[place], rows[told])
        return list(notes)

    def _context_notes(self, relation: ChoiceRelation, rows: Indices) -> list[str]:
        """By the narrowest context in which the choice is less likely than without it."""
        view, place = self._evidence.rows.view, relation.place
        odds, notes = Odds.start(view, place), np.full(len(rows), "", dtype=object)
        depths = relation.telling_depths(view)[rows]
        for depth, context in enumerate(relation.contexts, 1):
            odds = odds.after(context, view)
            slots, choices = odds.slots[rows].astype(np.intp), odds.choices[rows]
            shares = context.shares[context.pairs.find(slots * odds.size + choices)]
            commonest, most = context.commonest(odds.size)
            for at in np.flatnonzero(depths == depth).tolist():
                keys = (earlier.key for earlier in relation.contexts[:depth])
                among = "rows with " + " and ".join(
                    self._sharing(key, int(rows[at])) for key in keys
                )
                rival, share = int(commonest[slots[at]]), float(most[slots[at]])
                if share >= _EXPECTED_SHARE and rival != choices[at]:
                    notes[at] = f"{self._choice(place, rival)} in {percent_of(share)} of {among}"
                elif shares[at]:
                    notes[at] = f"in {percent_of(float(shares[at]))} of {among}"
                else:
                    # Perhaps never, but in a large file only a sample was counted.
                    notes[at] = f"rare in {among}"
        return list(notes)

    def _choice(self, place: int, code: int) -> str:
        """The text of a code."""
        if place in self._model.profile.shares:
            return self._columns[place].choices[code - 1][:_LONGEST_CELL] or "blank"
        value = self._evidence.rows.view.marginals.at(place).value_of(code)
        return "blank" if math.isnan(value) else number_text(value)

    def _holding(self, place: int, row: int) -> str:
        """Such as "country JP"."""
        if place != self._group:
            return f"{self._columns[place].name} {self._cells(place)[row]}"
        groups, number = self._model.context.groups, int(self._evidence.values[place, row])
        return (
            group_words(self._model.schema, groups.names[number])
            if groups and number >= 0
            else "a small or new group"
        )

    def _sharing(self, key: Key, row: int) -> str:
        if not key.ranged:
            return self._holding(key.place, row)
        name, code = self._columns[key.place].name, int(self._evidence.rows.view.codes(key)[row])
        ends = {0: f"a low {name}", RANGES - 1: f"a high {name}", RANGES: f"{name} blank"}
        return ends.get(code, f"a similar {name}")

    def _date_note(self, place: int, date: float) -> str:
        dates = self._model.encoder.find(Dates)
        if math.isinf(date) or not dates:
            return "not a possible date"
        ends = dates.usual[:, int(np.searchsorted(dates.places, place))]
        return "usual " + " to ".join(time.strftime("%Y-%m-%d", time.gmtime(end)) for end in ends)
