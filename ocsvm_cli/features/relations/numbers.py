"""What the rest of its row predicts for a number, and how surprising a miss is.

The prediction is built in steps, each of which takes up what the earlier ones left: a linear
formula of other numbers, or the median among the rows that share a key with this one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.features.marginals import Key, Marginals, View
from ocsvm_cli.features.relations.tails import Tail
from ocsvm_cli.features.scales import Scale
from ocsvm_cli.features.tallies import Means, Medians

# No miss is taken for smaller than this share of the column's spread, or half its usual step.
_LEAST_MISS = 0.001
# Besides a key, the size of the misses may follow the prediction, or how many rows it rests on.
BY_PREDICTION, BY_SUPPORT = Key(-1, ranged=True), Key(-2, ranged=True)
FULL_SUPPORT = 4
# Keeps the logarithm of a tiny miss from dominating a mean.
_MISS_OFFSET = 0.1
_STRONG_GAIN = 0.4


class Formula(NamedTuple):
    terms: Indices  # lines of `View.bounded`
    weights: Floats
    offset: float

    def predict(self, view: View) -> Floats:
        prediction: Floats = self.weights @ view.bounded[self.terms]
        return prediction + self.offset

    def save(self) -> dict[str, Any]:
        return {"terms": self.terms, "weights": self.weights, "offset": self.offset}


class Peers(NamedTuple):
    """The median among the rows that share a key."""

    key: Key
    medians: Medians
    prior: float  # the median of a few rows is drawn towards 0, as if this many more had it

    def save(self) -> dict[str, Any]:
        return {"key": self.key, "medians": self.medians.save(), "prior": self.prior}


class Widening(NamedTuple):
    """How much larger the misses are in each code of a key, as a logarithm."""

    key: Key
    means: Means


class Forecast(NamedTuple):
    """A column of some rows, part-way through the steps."""

    target: Floats
    prediction: Floats
    least_miss: Floats | float
    support: Indices  # the fewest rows behind a median, up to FULL_SUPPORT; 0 for no prediction

    @classmethod
    def start(cls, view: View, place: int, natural: bool) -> Forecast:
        at, number = view.marginals.order[place], view.marginals.at(place)
        target = view.bounded[at + natural * len(view.raw)]
        least: Floats | float = _LEAST_MISS
        if number.step:
            slope = (number.natural if natural else number.linear).slope(view.raw[at])
            least = np.nan_to_num(_LEAST_MISS + number.step / 2 * slope, nan=1.0, posinf=1.0)
        support = FULL_SUPPORT * ~view.blank[at]
        return cls(target, np.zeros(len(target)), least_miss=least, support=support)

    @property
    def misses(self) -> Floats:
        return self.target - self.prediction

    @property
    def known(self) -> Mask:
        return self.support > 0

    def after(self, step: Formula | Peers, view: View) -> Forecast:
        support = self.support
        if isinstance(step, Formula):
            change, inputs = step.predict(view), step.terms % len(view.raw)
            if view.any_blank[inputs].any():
                support = support * ~view.blank[inputs].any(axis=0)
        else:
            change, others = step.medians.find(view.codes(step.key), self.misses, view.trained)
            if step.prior:
                change *= others / (others + step.prior)
            support = np.minimum(support, others)
        return self._replace(prediction=self.prediction + change, support=support)

    def head(self, rows: int) -> Forecast:
        return Forecast._make(part if np.isscalar(part) else part[:rows] for part in self)  # type: ignore[index]

    def codes(self, key: Key, view: View, edges: Floats) -> Indices:
        if key == BY_PREDICTION:
            return np.searchsorted(edges, self.prediction)
        return self.support if key == BY_SUPPORT else view.codes(key)


def relative_sizes(sizes: Floats, spread: Floats) -> Floats:
    """What a `Widening` takes the means of."""
    logs: Floats = np.log(sizes / spread + _MISS_OFFSET)
    return logs


class NumberRelation(NamedTuple):
    place: int
    natural: bool  # which of the column's two scales it is predicted on
    steps: tuple[Formula | Peers, ...]
    spread: float  # the size of a typical miss
    centre: float  # the mean of `relative_sizes`
    edges: Floats  # between the codes of BY_PREDICTION
    widenings: tuple[Widening, ...]
    tails: tuple[Tail, Tail]  # of the misses under and over the prediction
    gain: float  # log(the column's own spread / that of the misses)

    @property
    def strong(self) -> bool:
        """Whether the prediction says more than the usual range, even of a number outside it."""
        return self.gain > _STRONG_GAIN

    def scale(self, marginals: Marginals) -> Scale:
        number = marginals.at(self.place)
        return number.natural if self.natural else number.linear

    def forecast(self, view: View) -> Forecast:
        forecast = Forecast.start(view, self.place, self.natural)
        for step in self.steps:
            forecast = forecast.after(step, view)
        return forecast

    def deviations(self, view: View, forecast: Forecast) -> Floats:
        """Each miss in units of the misses of rows like it; 0 where there is no prediction."""
        misses, own = forecast.misses * forecast.known, view.own[forecast.known[view.own]]
        spread = np.full(len(misses), self.spread)
        if self.widenings:
            sizes = (np.abs(misses) + forecast.least_miss)[own]
            for key, means in self.widenings:
                mine = relative_sizes(sizes, spread[own]) - self.centre
                spread *= np.exp(means.find(forecast.codes(key, view, self.edges), mine, own))
        deviations: Floats = misses / spread
        return deviations

    def surprises(self, view: View, least: float) -> Floats:
        """−log of the chance of so large a miss; 0 in place of anything under `least`."""
        deviations = self.deviations(view, self.forecast(view))
        surprises, direction = np.zeros(len(deviations)), view.marginals.at(self.place).direction
        for sign, tail in zip((-1, 1), self.tails, strict=True):
            if direction != -sign:
                rows = np.flatnonzero(sign * deviations > tail.start(least))
                surprises[rows] = tail.surprises(sign * deviations[rows])
        return surprises

    def inputs(self, marginals: Marginals) -> tuple[list[Key], list[int]]:
        """The keys of its medians, and the places of the numbers in its formulas."""
        keys = [step.key for step in self.steps if isinstance(step, Peers)]
        terms = (term for step in self.steps if isinstance(step, Formula) for term in step.terms)
        places = (marginals.numbers[term % len(marginals.numbers)].place for term in terms)
        return list(dict.fromkeys(keys)), list(dict.fromkeys(places))

    def save(self) -> dict[str, Any]:
        return {
            "place": self.place,
            "natural": self.natural,
            "steps": [step.save() for step in self.steps],
            "spread": self.spread,
            "centre": self.centre,
            "edges": self.edges,
            "widenings": [{"key": key, "means": means.save()} for key, means in self.widenings],
            "tails": [tail.save() for tail in self.tails],
            "gain": self.gain,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> NumberRelation:
        under, over = map(Tail.load, saved["tails"])
        return cls(
            place=saved["place"],
            natural=saved["natural"],
            steps=tuple(map(_load_step, saved["steps"])),
            spread=saved["spread"],
            centre=saved["centre"],
            edges=saved["edges"],
            widenings=tuple(
                Widening(Key(*part["key"]), Means.load(part["means"]))
                for part in saved["widenings"]
            ),
            tails=(under, over),
            gain=saved["gain"],
        )


def _load_step(saved: dict[str, Any]) -> Formula | Peers:
    if "terms" in saved:
        return Formula(saved["terms"], saved["weights"], saved["offset"])
    return Peers(Key(*saved["key"]), Medians.load(saved["medians"]), saved["prior"])
