"""What every block of features has in common, and the encoder that sets them side by side."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.features.lens import Lens
from ocsvm_cli.features.marginals import View
from ocsvm_cli.threads import slices

Kind = TypeVar("Kind")
_ROWS, _ROWS_FOR_A_LENS = 256, 8000
_MOST_CELLS = 1_200_000


class Rows(NamedTuple):
    """What a block encodes."""

    values: Floats  # columns × rows, as in a `Batch`
    seen: View | None = None  # the same through the encoder's lens, if it has one

    @property
    def view(self) -> View:
        assert self.seen is not None
        return self.seen


class Block(Protocol):
    """One kind of feature. Its module has a `fit_…` function, and its class a `load` method."""

    @property
    def width(self) -> int:
        """The number of its features."""

    def encode(self, rows: Rows) -> Floats:
        """Its features, as rows × width."""

    def blame(self, rows: Rows, squares: Floats, blame: Floats) -> None:
        """Add the squared distance along each of its features to the column that caused it.

        `squares` is rows × width, and `blame` is rows × columns.
        """

    def save(self) -> dict[str, Any]:
        """Its fields as builtins and numeric arrays, with its name under "kind"."""


class Encoder(NamedTuple):
    """Turns values into the rows that the kernel sees."""

    blocks: tuple[Block, ...]
    lens: Lens | None = None  # for the default blocks

    def rows(self, values: Floats) -> Rows:
        return Rows(values, self.lens and self.lens.view(values))

    def find(self, kind: type[Kind]) -> Kind | None:
        return next((block for block in self.blocks if isinstance(block, kind)), None)

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @property
    def least_rows(self) -> int:
        """For one call. The default blocks work column by column, which needs many rows to pay."""
        return max(_ROWS, min(_ROWS_FOR_A_LENS, _MOST_CELLS // self.width)) if self.lens else _ROWS

    def encode(self, values: Floats) -> Floats:
        """Values (columns × rows) as features (rows × features)."""
        features, spans = np.empty((values.shape[1], self.width)), self._spans()
        for part in slices(len(features), self.width, fewest=self.least_rows):
            rows = self.rows(values[:, part])
            for block, span in spans:
                features[part, span] = block.encode(rows)
        return features

    def blame(self, values: Floats, squares: Floats) -> Floats:
        """Squared distances by feature (rows × features), added up by column (rows × columns)."""
        blame, rows = np.zeros(values.shape[::-1]), self.rows(values)
        for block, span in self._spans():
            block.blame(rows, squares[:, span], blame)
        return blame

    def _spans(self) -> list[tuple[Block, slice]]:
        ends = np.cumsum([block.width for block in self.blocks]).tolist()
        return [
            (block, slice(end - block.width, end))
            for block, end in zip(self.blocks, ends, strict=True)
            if block.width
        ]
