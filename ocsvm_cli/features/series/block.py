"""The context that a series adds to each row, and the block of features that reads it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.block import Rows
from ocsvm_cli.features.series.signals import Findings

# A finding of 1 is as rare as this many standard deviations, the unit of the other blocks.
_RARE_LENGTH = 2.6
# Findings beyond this are compressed, so that one wild column does not drown the rest.
_KNEE = 3.0
# A mean over a window has a short tail, so the same finding is stronger evidence.
_SHAPE_WEIGHT = 1.5


class SeriesContext(NamedTuple):
    """Views of a batch's values. The first four have an entry for each row."""

    seconds: Floats
    wall: Floats
    group: Floats  # its number in the run's `History`
    turn: Floats  # in which it was taken from its batch; -1 if an earlier run has had it
    cells: Floats  # the fields of `Findings` × columns of numbers × rows

    @property
    def findings(self) -> Findings:
        """Each as columns of numbers × rows. A cell with no value has NaN for `measured`."""
        return Findings(*self.cells)


_BY_ROW = len(SeriesContext._fields) - 1


class Past(NamedTuple):
    """Noise and shift for each column of numbers, shape for some, and one feature for "stuck".

    Next to no training row is stuck, so that one feature can hold the distance of all columns.
    """

    used: int  # the number of used columns, after which the context begins
    numbers: Indices  # their places among those
    shaped: Indices  # places in `numbers`
    mixing: Floats | None = None  # of noise and shift: columns that move together count less

    @property
    def width(self) -> int:
        return 2 * len(self.numbers) + len(self.shaped) + 1

    def with_room(self, values: Floats) -> Floats:
        """The used columns' values, followed by a context in which nothing is found yet."""
        height = self.used + _BY_ROW + len(Findings._fields) * len(self.numbers)
        wider = np.zeros((height, values.shape[1]))
        wider[: self.used] = values[: self.used]
        found = self.context(wider).findings
        found.measured[:] = found.expected[:] = found.forecast[:] = np.nan
        return wider

    def context(self, values: Floats) -> SeriesContext:
        seconds, wall, group, turn = values[self.used : self.used + _BY_ROW]
        shape = (len(Findings._fields), len(self.numbers), values.shape[1])
        return SeriesContext(
            seconds, wall, group, turn, values[self.used + _BY_ROW :].reshape(shape)
        )

    def encode(self, rows: Rows) -> Floats:
        features = self._lengths(self.context(rows.values).findings)
        if self.mixing is not None:
            features[:, : len(self.mixing)] = features[:, : len(self.mixing)] @ self.mixing
        return features

    def blame(self, rows: Rows, squares: Floats, blame: Floats) -> None:
        """Mixing would spread the blame over innocent columns, so it goes by the findings."""
        count, found = len(self.numbers), self.context(rows.values).findings
        squares, stuck = np.square(self._lengths(found)), np.square(found.stuck.T)
        shares = stuck / (stuck.sum(axis=1, keepdims=True) + 1e-300)
        blame[:, self.numbers] += (
            squares[:, :count] + squares[:, count : 2 * count] + shares * squares[:, -1:]
        )
        blame[:, self.numbers[self.shaped]] += squares[:, 2 * count : -1]

    def _lengths(self, found: Findings) -> Floats:
        stuck = np.sqrt(np.square(found.stuck).sum(axis=0, keepdims=True))
        shape = _SHAPE_WEIGHT * found.shape[self.shaped]
        features = np.concatenate([found.noise, found.shift, shape, stuck])
        lengths: Floats = _RARE_LENGTH * _KNEE * np.arcsinh(features.T / _KNEE)
        return lengths

    def save(self) -> dict[str, Any]:
        return {
            "kind": "past",
            "used": self.used,
            "numbers": self.numbers,
            "shaped": self.shaped,
            "mixing": self.mixing,
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Past:
        return cls(saved["used"], saved["numbers"], saved["shaped"], mixing=saved["mixing"])
