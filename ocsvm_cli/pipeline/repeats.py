"""Count the rows that are exact copies of an earlier one, in every column."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.schema import NUMBER, Schema
from ocsvm_cli.svm.duplicates import row_keys
from ocsvm_cli.table.cells import Cells, as_text, chunks_of
from ocsvm_cli.threads import spread

_MOST_KEYS = 2_000_000
_ROWS_AT_ONCE = 20_000
# A text's hash is a sum of one random number for each byte and its place, up to this many places.
_PLACES = 251


class Repeats(NamedTuple):
    rows: int
    exact: bool  # or else estimated from a sample


class RepeatCounter:
    """Holds a hash of each row.

    When there are too many, it keeps only those in the lower half of their range. Copies have the
    same hash, so they stay or go together, and from then on each copy that is found counts twice.
    """

    def __init__(self, schema: Schema) -> None:
        self._schema, self._halvings, self._copies = schema, 0, 0
        self._keys = [np.zeros(0, np.uint64)]

    def feed(self, batch: Batch) -> None:
        """Numbers are compared by value, and all other cells by their text."""
        table, used = batch.table, self._schema.used
        numbers = [at for at, column in enumerate(used) if column.role == NUMBER]
        parsed = set(np.array(self._schema.places(table))[numbers].tolist())
        texts = [cells for place, cells in enumerate(table.columns) if place not in parsed]
        random = row_keys(np.arange(256.0 * _PLACES)[:, None]) if texts else np.zeros(0)

        def keys_from(start: int) -> np.ndarray:
            rows = slice(start, start + _ROWS_AT_ONCE)
            lines = [*batch.values[numbers, rows], *(_hashes(t[rows], random) for t in texts)]
            matrix = np.array(lines).T
            return row_keys(np.where(np.isnan(matrix), np.inf, matrix))[~batch.bad[rows]]

        self._add(spread(keys_from, range(0, batch.height, _ROWS_AT_ONCE)))

    def merge(self, other: RepeatCounter) -> None:
        self._copies += other._copies
        while self._halvings < other._halvings:
            self._count()
            self._halvings += 1
        self._add(other._keys)

    def finish(self) -> Repeats:
        self._count()
        return Repeats(self._copies, exact=not self._halvings)

    def _add(self, keys: list[np.ndarray]) -> None:
        self._keys += keys
        if sum(map(len, self._keys)) > 2 * _MOST_KEYS:
            while self._count() > _MOST_KEYS:
                self._halvings += 1

    def _count(self) -> int:
        """Count the copies among the keys, keep one of each, and return how many those are."""
        keys = np.concatenate(self._keys)
        keys = np.sort(keys[keys <= np.uint64((1 << (64 - self._halvings)) - 1)])
        self._keys = [np.delete(keys, np.flatnonzero(keys[1:] == keys[:-1]))]
        self._copies += (len(keys) - len(self._keys[0])) << self._halvings
        return len(self._keys[0])


def _hashes(cells: Cells, random: np.ndarray) -> Floats:
    """A whole number of 53 bits for each cell's text."""
    parts = []
    for chunk in filter(len, chunks_of(as_text(cells))):
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        places = np.arange(ends[0], ends[-1], dtype=np.int32) - np.repeat(ends[:-1], np.diff(ends))
        letters = np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]]
        sums = np.zeros(len(letters) + 1, np.uint64)
        np.cumsum(random[places % _PLACES * 256 + letters], out=sums[1:])
        parts.append(np.diff(sums[ends - ends[0]]) >> np.uint64(11))
    return np.concatenate(parts).astype(float)
