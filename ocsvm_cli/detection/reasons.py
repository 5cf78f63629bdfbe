"""Say why a row is odd, in the user's columns and units."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.detection.model import Model
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.indicators import Firsts
from ocsvm_cli.features.scaled import Scaled
from ocsvm_cli.table.cells import as_text, take
from ocsvm_cli.table.table import Table
from ocsvm_cli.threads import slices

MOST_REASONS = 3
COMBINATION = "odd only as a combination"
# A column with less of the worst one's blame than this is not named.
_LEAST_SHARE = 0.15
# A level or a blank this much rarer than a typical one is odd by itself.
_RARE = 0.1


class Blame:
    """How much each used column adds to a row's oddness.

    For the Gaussian kernel: the squared distance to the support vectors, weighted by their shares
    of f and split by column. For the others: how far the column pulls the row against w.
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    def of(self, values: Floats) -> Floats:
        """For values (columns × rows), the blame as rows × columns."""
        model, machine = self._model, self._model.machine
        features = model.encoder.encode(values)
        apart = features - model.typical
        if machine.kernel.gaussian:
            means = machine.local_means(features, self._moments, model.own(values))
            mean, square = np.hsplit(means, 2)
            squares = (apart.clip(-1e140, 1e140) - mean) ** 2 + (square - mean**2).clip(0.0)
        else:
            squares = (-apart * (machine.alpha @ machine.vectors)).clip(0.0)
        return model.encoder.blame(values, squares)

    @cached_property
    def _moments(self) -> Floats:
        vectors = self._model.machine.vectors - self._model.typical
        return np.hstack([vectors, vectors**2])


class Explainer:
    def __init__(self, model: Model) -> None:
        self._model, self._columns = model, model.schema.used
        self._blame = Blame(model)
        count, numbers = len(self._columns), model.profile
        self._low, self._high = np.full((count, 1), -np.inf), np.full((count, 1), np.inf)
        self._usual, self._blank = [""] * count, [""] * count
        self._rare_blank = np.zeros((count, 1), dtype=bool)
        self._rare_blank[numbers.numbers, 0] = numbers.blank_share < _RARE
        for at, j in enumerate(numbers.numbers.tolist()):
            self._low[j], self._high[j], usual = _usual_range(numbers.low[at], numbers.high[at])
            self._usual[j] = f"always {usual}" if numbers.constant[at] else f"usual {usual}"
            self._blank[j] = _how_often(numbers.blank_share[at])
        self._shares = model.profile.shares

    def odd_alone(self, values: Floats) -> Mask:
        """Which values (columns × rows) are unusual whatever the rest of their row."""
        odd: Mask = (
            (values < self._low) | (values > self._high) | np.isnan(values) & self._rare_blank
        )
        for j, shares in self._shares.items():
            odd[j] = shares[values[j].astype(np.intp)] < _RARE * (shares @ shares)
        return odd

    def reasons(self, batch: Batch, flagged: Mask) -> list[str]:
        """A text for each row; empty for one that is not flagged and has nothing unusual in it."""
        texts = np.full(batch.height, "", dtype=object)
        rows = np.flatnonzero((flagged | self.odd_alone(batch.values).any(axis=0)) & ~batch.bad)
        for part in slices(len(rows), self._model.encoder.width, fewest=1000):
            texts[rows[part]] = self._reasons(batch.table, rows[part], batch.values[:, rows[part]])
        return list(texts.tolist())

    def _reasons(self, table: Table, rows: Indices, values: Floats) -> list[str]:
        shares, odd = self._blame.of(values), self.odd_alone(values).T
        # A heavy-tailed column is often far from its neighbours, so distance alone would blame it
        # too readily; how far a value is outside its own column's range counts as well.
        beyond = self._beyond(values).T
        order = np.sqrt(shares) * (1 + 4 * beyond)
        worst = np.argsort(-order, axis=1, kind="stable")[:, :MOST_REASONS]
        top, alone, far = (np.take_along_axis(part, worst, 1) for part in (shares, odd, beyond))
        named = (top >= _LEAST_SHARE * top[:, :1]) | (far > 0.25)
        # Beside a value that is odd by itself, ordinary ones would only distract.
        named &= alone | ~alone[:, :1]
        combination = ~(alone & named).any(axis=1)
        named[combination, :2] = True
        ordinary = combination & (top[:, 0] < 1e-12)  # the row is the very model of the others
        named[ordinary] = combination[ordinary] = False

        phrases = np.full(worst.shape, "", dtype=object)
        places = self._model.schema.places(table)
        for j in set(worst[named].tolist()):
            at, slot = np.nonzero(named & (worst == j))
            cells = as_text(take(table.columns[places[j]], rows[at])).to_pylist()
            pairs = zip(cells, values[j, at].tolist(), strict=True)
            phrases[at, slot] = [self._phrase(j, cell, value) for cell, value in pairs]
        ending = COMBINATION if len(self._columns) > 1 else "few values lie near it"
        endings = np.where(combination, ending, "").tolist()
        return [
            "; ".join(filter(None, (*parts, last)))
            for parts, last in zip(phrases.tolist(), endings, strict=True)
        ]

    def _beyond(self, values: Floats) -> Floats:
        """How many usual ranges outside its own each value lies; 1 for a thing never seen."""
        encoder = self._model.encoder
        numbers, scaled, firsts = self._model.profile, encoder.blocks[0], encoder.blocks[-1]
        assert isinstance(scaled, Scaled) and isinstance(firsts, Firsts)
        span = np.where(
            numbers.high > numbers.low, numbers.high - numbers.low, 4.65 * scaled.spread
        )
        raw, beyond = values[numbers.numbers].T, np.zeros(values.shape)
        with np.errstate(over="ignore"):
            outside = np.maximum(numbers.low - raw, raw - numbers.high) / span
        beyond[numbers.numbers] = np.nan_to_num(outside).clip(0.0, 1e100).T
        for j in self._shares:
            beyond[j] = values[j] < 0
        return np.where(firsts.squares(values) > 0, 1.0, beyond)

    def _phrase(self, j: int, cell: str, value: float) -> str:
        name, cell = self._columns[j].name, cell.strip()
        if j in self._shares:
            share = self._shares[j][int(value)]
            return f"{name} {cell[:60] or 'blank'} ({_how_often(share)})"
        if math.isnan(value):
            return f"{name} blank ({self._blank[j]})"
        if len(cell) > 10:
            cell = _shorter(value, self._low[j, 0], self._high[j, 0])
        return f"{name} {cell} ({self._usual[j]})"


def _how_often(share: float) -> str:
    return (
        f"in {np.format_float_positional(100 * share, 2, fractional=False, trim='-')}% of rows"
        if share
        else "never seen"
    )


def _decimals(low: float, high: float) -> int:
    """Enough for about three digits of the range."""
    return 2 - math.floor(math.log10(high - low)) if high > low else 300


def _usual_range(low: float, high: float) -> tuple[float, float, str]:
    """The range as it is shown, so that a value named as outside it is visibly so."""
    decimals = _decimals(low, high)
    low, high = (round(float(end), decimals) + 0.0 for end in (low, high))
    if low == high:
        return low, high, f"{low:.15g}"
    return low, high, f"{low:.15g}{' to ' if low < 0 else '–'}{high:.15g}"


def _shorter(value: float, low: float, high: float) -> str:
    """A long number, to one digit more than its column's range."""
    return f"{round(value, max(_decimals(low, high) + 1, 0)):.15g}"
