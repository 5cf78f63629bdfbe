"""Rows that have been parsed. Their values stay with them however they are sorted or cut."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import Values, bad_row_error
from ocsvm_cli.table.table import Table, concatenate


class Batch(NamedTuple):
    table: Table
    # Columns × rows. First come the schema's used columns, and then the context of each row.
    values: Floats
    bad: Mask
    causes: dict[int, str]  # why each bad row is bad

    @property
    def height(self) -> int:
        return len(self.bad)

    @property
    def good_values(self) -> Floats:
        return self.values[:, ~self.bad] if self.causes else self.values

    def first_error(self) -> InputError:
        return bad_row_error(self.table, Values(self.values, self.bad, self.causes))

    def take(self, rows: Indices) -> Batch:
        bad = self.bad[rows]
        causes = {place: self.causes[int(rows[place])] for place in np.flatnonzero(bad).tolist()}
        return Batch(self.table.take(rows), values=self.values[:, rows], bad=bad, causes=causes)

    def keep(self, rows: Indices) -> Batch:
        """`take` for ascending rows, which copies nothing if they are all of them."""
        return self if len(rows) == self.height else self.take(rows)


def join_batches(batches: Sequence[Batch]) -> Batch:
    """Batches with the same columns, one under another."""
    if len(batches) == 1:
        return batches[0]
    causes: dict[int, str] = {}
    start = 0
    for batch in batches:
        causes |= {start + row: cause for row, cause in batch.causes.items()}
        start += batch.height
    return Batch(
        concatenate([batch.table for batch in batches]),
        values=np.concatenate([batch.values for batch in batches], axis=1),
        bad=np.concatenate([batch.bad for batch in batches]),
        causes=causes,
    )


class Counts(NamedTuple):
    """What became of the rows of a run."""

    read: int = 0
    rejected: int = 0
    flagged: int = 0
    first_rejection: str = ""
    incidents: int = 0
    seen: int = 0  # by an earlier run, and so passed over
    moved: tuple[tuple[str, float], ...] = ()  # in a flood: the rows that each column leads

    def plus(self, other: Counts) -> Counts:
        return Counts(
            read=self.read + other.read,
            rejected=self.rejected + other.rejected,
            flagged=self.flagged + other.flagged,
            first_rejection=self.first_rejection or other.first_rejection,
            incidents=self.incidents + other.incidents,
            seen=self.seen + other.seen,
            moved=tuple((Counter(dict(self.moved)) + Counter(dict(other.moved))).items()),
        )

    @classmethod
    def of(cls, batch: Batch, flagged: int = 0) -> Counts:
        row = min(batch.causes, default=None)
        first = "" if row is None else f"{batch.table.where(row)}: {batch.causes[row]}"
        return cls(batch.height, len(batch.causes), flagged, first_rejection=first)
