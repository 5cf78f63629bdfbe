"""Each column's own distribution, and a view of rows through it that the default blocks share."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.features.scales import Scale, draw_in_tails, fit_scales
from ocsvm_cli.threads import Cached

# A histogram has this many cells to a spread, and reaches this many spreads to either side.
CELLS_IN_A_SPREAD, _REACH = 64, 8
CELLS = 2 * CELLS_IN_A_SPREAD * _REACH + 1
# As the context of another column, a number is cut into this many ranges of equal count.
RANGES = 12
# In a column that is not discrete, a value that occurs this often is a special one, such as 0.
_SPECIAL_COUNT = 8
# Relations see no number as farther out than this many spreads.
FARTHEST = 1e6
_LARGEST_SINGLE = 1e38


class Marginal(NamedTuple):
    """One column of numbers that varies."""

    place: int
    direction: int  # 1 if only high values count against a row, -1 if only low ones, else 0
    linear: Scale
    natural: Scale  # logarithmic, or the linear one again if the column has negative values
    ends: tuple[float, ...]  # its two least and its two greatest values, ascending
    blanks: int
    histogram: Indices  # on the natural scale
    repeated: Indices  # the keys of the values that recur, ascending
    repeats: Indices  # 0, for all other values, and then the count of each
    discrete: bool  # most cells recur, so `repeated` has every value
    step: float  # between neighbouring values of a discrete column, else 0

    def value_of(self, code: int) -> float:
        """The value behind a code of `repeated`; NaN for a blank."""
        single = self.repeated[code - 1].astype(np.uint32).view(np.float32)
        return float(str(single)) if np.isfinite(single) else np.nan

    def save(self) -> dict[str, Any]:
        return {
            "place": self.place,
            "direction": self.direction,
            "linear": self.linear.save(),
            "natural": self.natural.save(),
            "ends": self.ends,
            "blanks": self.blanks,
            "histogram": self.histogram,
            "repeated": self.repeated,
            "repeats": self.repeats,
            "discrete": self.discrete,
            "step": self.step,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Marginal:
        return cls(
            place=saved["place"],
            direction=saved["direction"],
            linear=Scale.load(saved["linear"]),
            natural=Scale.load(saved["natural"]),
            ends=tuple(saved["ends"]),
            blanks=saved["blanks"],
            histogram=saved["histogram"],
            repeated=saved["repeated"],
            repeats=saved["repeats"],
            discrete=saved["discrete"],
            step=saved["step"],
        )


class Key(NamedTuple):
    """A way to sort rows into codes by one column: by its exact value, or by its range."""

    place: int
    ranged: bool


class Marginals:
    def __init__(self, numbers: list[Marginal], choices: dict[int, Indices]) -> None:
        self.numbers = numbers
        # For each category, by its place: 0 for a new choice, and then the count of each.
        self.choices = choices
        self.order = {number.place: at for at, number in enumerate(numbers)}
        self.places = np.array(list(self.order), dtype=np.intp)

    def size(self, key: Key) -> int:
        """How many codes the key has."""
        return RANGES + 1 if key.ranged else len(self.counts(key.place))

    def counts(self, place: int) -> Indices:
        """Of each code of the column's exact values."""
        return self.choices[place] if place in self.choices else self.at(place).repeats

    def at(self, place: int) -> Marginal:
        return self.numbers[self.order[place]]

    @Cached
    def histograms(self) -> Floats:
        return np.array([number.histogram for number in self.numbers], float).reshape(-1, CELLS)

    @Cached
    def ranks(self) -> Floats:
        """Numbers × cells: the share of rows under each cell, with half of those in it."""
        counts = self.histograms
        ranks: Floats = counts.cumsum(axis=1) - counts / 2 + 0.5
        ranks /= counts.sum(axis=1, keepdims=True) + 1
        return ranks

    @Cached
    def ranges(self) -> Indices:
        return (self.ranks * RANGES).astype(np.intp)

    def save(self) -> dict[str, Any]:
        return {
            "numbers": [number.save() for number in self.numbers],
            "choices": [{"place": at, "counts": counts} for at, counts in self.choices.items()],
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Marginals:
        choices = {category["place"]: category["counts"] for category in saved["choices"]}
        return cls([Marginal.load(number) for number in saved["numbers"]], choices)


class View:
    """Rows as the marginals see them. Arrays of numbers have a line for each `Marginal`."""

    def __init__(
        self,
        marginals: Marginals,
        values: Floats,
        *,
        exact: Floats,
        groups: Indices | int,
        trained: Indices,
    ) -> None:
        self.marginals, self.values = marginals, values
        self.exact = exact  # the values as they were read; with --by, `values` are within groups
        self.groups = groups  # their codes, or 0
        self.trained = trained  # 1 for a row that the marginals were fitted on, else 0
        self.own = np.flatnonzero(trained)
        self._codes: dict[Key, Indices] = {}

    @Cached
    def raw(self) -> Floats:
        places = self.marginals.places
        return self.values if len(places) == len(self.values) else self.values[places]

    @Cached
    def blank(self) -> Mask:
        blank: Mask = np.isnan(self.raw)
        return blank

    @Cached
    def any_blank(self) -> Mask:
        return np.asarray(self.blank.any(axis=1))

    @Cached
    def scaled(self) -> Floats:
        """Each number on its linear scale, and then each on its natural one; 0 for a blank."""
        linear, natural = scaled = np.empty((2, *self.raw.shape))
        for at, number in enumerate(self.marginals.numbers):
            linear[at] = number.linear.apply(self.raw[at])
            natural[at] = number.natural.apply(self.raw[at]) if number.natural.knee else linear[at]
        if self.any_blank.any():
            scaled[:, self.blank] = 0.0
        return scaled.reshape(-1, len(self.trained))

    @Cached
    def bounded(self) -> Floats:
        """`scaled`, as the relations see it."""
        return self.scaled.clip(-FARTHEST, FARTHEST)

    def head(self, rows: int) -> View:
        if rows >= len(self.trained):
            return self
        return View(
            self.marginals,
            self.values[:, :rows],
            exact=self.exact[:, :rows],
            groups=self.groups if isinstance(self.groups, int) else self.groups[:rows],
            trained=self.trained[:rows],
        )

    @Cached
    def sizes(self) -> Floats:
        """The natural scale, with its far tails drawn in."""
        return draw_in_tails(self.scaled[len(self.raw) :])

    @Cached
    def cells(self) -> Indices:
        return _cells(self.sizes)

    def codes(self, key: Key) -> Indices:
        if key not in self._codes:
            self._codes[key] = self._find_codes(key)
        return self._codes[key]

    def _find_codes(self, key: Key) -> Indices:
        marginals = self.marginals
        if key.place in marginals.choices:
            codes: Indices = self.values[key.place].astype(np.intp) + 1
            return codes
        at = marginals.order[key.place]
        if key.ranged:
            return np.where(self.blank[at], RANGES, marginals.ranges[at].take(self.cells[at]))
        repeated, found = (
            marginals.numbers[at].repeated,
            _value_keys(self.exact[key.place], self.groups),
        )
        places = np.searchsorted(repeated, found)
        return np.where(repeated.take(places, mode="clip") == found, places + 1, 0)


def fit_marginal(
    place: int, values: Floats, *, exact: Floats, groups: Indices | int, direction: int
) -> Marginal:
    present = np.sort(values[~np.isnan(values)])
    linear, natural = fit_scales(present)
    repeated, repeats = np.unique(_value_keys(exact, groups), return_counts=True)
    discrete = bool(2 * repeats[repeats > 1].sum() > len(values))
    kept = discrete | (repeats >= _SPECIAL_COUNT)
    steps = np.sort(np.diff(np.unique(present)))
    inner = int(len(present) > 3)
    cells = _cells(draw_in_tails(natural.apply(present)))
    return Marginal(
        place=place,
        direction=direction,
        linear=linear,
        natural=natural,
        ends=tuple(present[[0, inner, -1 - inner, -1]].tolist()),
        blanks=len(values) - len(present),
        histogram=np.bincount(cells, minlength=CELLS).astype(np.int32),
        repeated=repeated[kept],
        repeats=np.concatenate([[0], repeats[kept]]).astype(np.int32),
        discrete=discrete,
        step=float(steps[len(steps) // 2]) if discrete and len(steps) else 0.0,
    )


def _cells(sizes: Floats) -> Indices:
    cells = sizes.clip(-_REACH, _REACH)
    cells *= CELLS_IN_A_SPREAD
    cells += CELLS / 2 + 1e-6  # so that no round value falls on the edge of a cell
    return cells.astype(np.intp)


def _value_keys(values: Floats, groups: Indices | int) -> Indices:
    """Equal for equal values of one group, even after a trip through single precision."""
    single = values.clip(-_LARGEST_SINGLE, _LARGEST_SINGLE).astype(np.float32) + np.float32(0)
    single[np.isnan(single)] = np.inf
    keys: Indices = single.view(np.uint32).astype(np.int64) + (groups << 32)
    return keys
