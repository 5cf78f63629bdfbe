"""What is odd about each cell of some rows, and which cells explain the others."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.detection.directions import find_directions
from ocsvm_cli.detection.model import Model
from ocsvm_cli.features.dates import Dates
from ocsvm_cli.features.indicators import Firsts
from ocsvm_cli.features.relations.numbers import NumberRelation
from ocsvm_cli.features.shapes import Shapes
from ocsvm_cli.features.surprise import Parts, Surprise

# A choice or a blank this much rarer than a typical one is odd by itself.
_RARE = 0.1
# With --by, a number is outside its group's range in this share of the rows at either end.
_END_SHARE = 0.01
# A number lies in a gap if no more than this share of the rows are near it.
_GAP_SHARE = 0.002
# A thing never seen, or a wrong date, is taken to be this surprising.
_CERTAIN = 30.0
# A cell is a suspect from this far under the surprise that enters the kernel.
_SUSPECT_WITHIN = 1.0
# A wrong cell makes the cells that are predicted from it surprising too. It gets this much of
# their surprise, and loses as much for each of them that is calm.
_CREDIT, _CALM = 0.5, 2.0
# A number outside its column's range is likelier the wrong one. So is a choice that is unlikely in
# its context, since counts can never make it as surprising as a number.
_OUTSIDE_CREDIT, _CONTEXT_CREDIT = 4.0, 0.5
# A number that is just what its categories predict has an alibi, the better the more they tell.
_ALIBI = 2.0
# Beyond about this, more surprise says little more about which cell is the wrong one.
_PLENTY = 8.0
# A cause is worth telling from this much surprise.
TELLING = 2.5
# The categories alone explain a miss if they make it this share as surprising.
_PEERS_SHARE = 0.25


class Evidence:
    """Every array is columns × rows, with a line for each of the batch's values."""

    def __init__(self, model: Model, values: Floats) -> None:
        self.model, self.values = model, values
        self.rows = model.encoder.rows(values)
        self.block = model.encoder.find(Surprise)

    def expected(self, relation: NumberRelation, rows: Indices) -> tuple[Floats, Floats]:
        """The predictions in the column's units, and whether each is one."""
        view, lens = self.rows.view, self.model.encoder.lens
        forecast, number = relation.forecast(view), view.marginals.at(relation.place)
        known = forecast.known[rows]
        expected = relation.scale(view.marginals).undo(forecast.prediction[rows] * known)
        expected = expected.clip(number.ends[0], number.ends[-1])
        for scale in lens.group_scales if lens else ():
            if lens and scale.place == relation.place:
                expected = scale.undo(expected, lens.group_codes(self.values[:, rows]))
        return expected, known

    @cached_property
    def parts(self) -> Parts:
        if self.block is None:
            return Parts._make(np.zeros((len(Parts._fields), *self.values.shape)))
        return self.block.parts(self.rows)

    @cached_property
    def told_by_peers(self) -> Mask:
        """A prediction from wrong numbers would mislead, so the categories speak if they can."""
        peers = self.parts.peers
        told: Mask = (peers > TELLING) & (peers > _PEERS_SHARE * (peers + self.parts.miss))
        return told

    @cached_property
    def certain(self) -> Mask:
        """A first blank, a constant's move or a wrong date."""
        encoder, certain = self.model.encoder, np.zeros(self.values.shape, dtype=bool)
        if firsts := encoder.find(Firsts):
            certain |= firsts.squares(self.values) > 0
        if dates := encoder.find(Dates):
            certain[dates.places] = dates.lengths(self.values) > 0
        return certain

    @cached_property
    def beyond(self) -> Floats:
        """How many usual ranges outside its own a number lies, in a direction that counts."""
        model, profile, beyond = self.model, self.model.profile, np.zeros(self.values.shape)
        places, low, high = profile.numbers, profile.low[:, None], profile.high[:, None]
        numbers = self.values[places]
        if model.context.groups:
            view, cells = self.rows.view, self.rows.view.marginals.ranks
            places, numbers = view.marginals.places, view.cells.astype(float)
            low = np.count_nonzero(cells < _END_SHARE, axis=1, keepdims=True)
            high = np.count_nonzero(cells <= 1 - _END_SHARE, axis=1, keepdims=True) - 1
            numbers[view.blank] = np.nan
        way = find_directions(model.schema, model.settings)[places, None]
        with np.errstate(over="ignore", invalid="ignore"):
            outside = np.maximum((low - numbers) * (way <= 0), (numbers - high) * (way >= 0))
            span = np.where(high > low, high - low, np.maximum(np.abs(high), 1.0))
            beyond[places] = np.nan_to_num(outside / span).clip(0.0, 1e100)
        beyond[profile.numbers[profile.constant]] *= self.certain[
            profile.numbers[profile.constant]
        ] | (model.settings.scaling == "none" or not model.machine.kernel.gaussian)
        return beyond

    @cached_property
    def in_gap(self) -> Mask:
        gaps = np.zeros(self.values.shape, dtype=bool)
        if shapes := self.model.encoder.find(Shapes):
            view = self.rows.view
            gaps[view.marginals.places] = (shapes.near_shares(view) <= _GAP_SHARE) & ~view.blank
            gaps[[number.place for number in view.marginals.numbers if number.direction]] = False
        return gaps

    @cached_property
    def odd_alone(self) -> Mask:
        """Unusual whatever the rest of the row."""
        profile = self.model.profile
        odd: Mask = (self.beyond > 0) | self.certain
        rarely_blank = profile.numbers[profile.blank_share < _RARE]
        odd[rarely_blank] |= np.isnan(self.values[rarely_blank])
        for place, shares in profile.shares.items():
            odd[place] = shares[self.values[place].astype(np.intp)] < _RARE * (shares @ shares)
        return odd

    @cached_property
    def surprises(self) -> Floats:
        surprises: Floats = sum(self.parts) + _CERTAIN * self.certain
        return surprises

    @cached_property
    def suspect(self) -> Mask:
        """Surprising enough to be named. Only the default features have such cells."""
        threshold = self.block.threshold - _SUSPECT_WITHIN if self.block else np.inf
        parts = self.parts
        # A number that has no prediction and lies in its range has nothing to be said against it.
        tellable = (
            self.odd_alone
            | self.in_gap
            | (parts.context + parts.rarity + parts.digits > parts.peers + parts.miss)
        )
        tellable[[one.place for one in self.block.numbers if one.steps] if self.block else []] = (
            True
        )
        suspect: Mask = (self.surprises > threshold) & (tellable | bool(self.model.context.groups))
        return suspect

    @cached_property
    def guilt(self) -> Floats:
        """Orders the suspects of a row, by how much of its surprise each would explain."""
        own = _levelled(self.surprises + _CONTEXT_CREDIT * self.parts.context)
        own += _OUTSIDE_CREDIT * np.log1p(10 * self.beyond)
        for place, relation in self.block.by_peers.items() if self.block else ():
            own[place] -= _ALIBI * relation.gain * (self.parts.peers[place] < _CALM)
        explained = self.feeds @ (
            _levelled(self.surprises) * self.suspect - (self.surprises < _CALM)
        )
        guilt: Floats = np.where(self.suspect, own + _CREDIT * explained, -np.inf)
        return guilt

    @cached_property
    def feeds(self) -> Mask:
        """Columns × columns: whether the first helps to predict the second."""
        feeds = np.zeros((len(self.values),) * 2, dtype=bool)
        for number in self.block.numbers if self.block else ():
            keys, places = number.inputs(self.rows.view.marginals)
            feeds[[*(key.place for key in keys), *places], number.place] = True
        for choice in self.block.choices if self.block else ():
            feeds[[context.key.place for context in choice.contexts], choice.place] = True
        return feeds


def _levelled(surprises: Floats) -> Floats:
    levelled: Floats = _PLENTY * np.log1p(surprises / _PLENTY)
    return levelled
