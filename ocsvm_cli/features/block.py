"""What every block of features has in common, and the encoder that sets them side by side."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.threads import slices


class Rows(NamedTuple):
    """What a block encodes."""

    values: Floats  # columns × rows, as in a `Batch`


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


def add_by_owner(owners: Indices, squares: Floats, blame: Floats) -> None:
    """`Block.blame` where each feature belongs to the one column that `owners` gives."""
    if len(owners):
        order = np.argsort(owners, kind="stable")
        columns, starts = np.unique(owners[order], return_index=True)
        blame[:, columns] += np.add.reduceat(squares[:, order], starts, axis=1)


class Encoder(NamedTuple):
    """Turns values into the rows that the kernel sees."""

    blocks: tuple[Block, ...]

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    def encode(self, values: Floats) -> Floats:
        """Values (columns × rows) as features (rows × features)."""
        features, spans = np.empty((values.shape[1], self.width)), self._spans()
        for part in slices(len(features), self.width, fewest=256):
            rows = Rows(values[:, part])
            for block, span in spans:
                features[part, span] = block.encode(rows)
        return features

    def blame(self, values: Floats, squares: Floats) -> Floats:
        """Squared distances by feature (rows × features), added up by column (rows × columns)."""
        blame, rows = np.zeros(values.shape[::-1]), Rows(values)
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
