"""Hold a training file's rows: all of them, or if they are too many, a sample taken in one pass."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.features.groups import GroupName, find_groups
from ocsvm_cli.features.roles import MAX_CHOICES, Choice, assign_roles
from ocsvm_cli.features.schema import NUMBER, Schema
from ocsvm_cli.svm.duplicates import row_keys
from ocsvm_cli.table.cells import distinct_texts
from ocsvm_cli.table.table import Table, concatenate

Name = TypeVar("Name")

# A file with more cells or bytes than these is not held whole.
MOST_CELLS, _MOST_BYTES = 12_000_000, 160 << 20
# Its sample has between this many rows and twice as many, or fewer if they are wide.
SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 2_000_000
# The sample is made of runs of consecutive rows, so that a row counter still shows as one.
_RUN_ROWS = 16
_HEAD_ROWS = 50_000
_MOST_BAD_ROWS = 100  # that are kept, to be named


class Held(NamedTuple):
    table: Table  # in the file's order
    head: Table | None = None  # the file's first rows, if `table` is a sample
    rows: int = 0  # in the whole file, likewise
    bad_rows: int = 0


def hold(tables: Iterable[Table], choice: Choice, training_rows: int) -> Held:
    """`training_rows` is how many will be trained on; with 0, all are held."""
    rest, first, cells, size = iter(tables), deque[Table](), 0, 0
    for table in rest:
        first.append(table)
        cells += table.height * len(table.columns)
        size += sum(column.get_total_buffer_size() for column in table.columns)
        if training_rows and len(first) > 1 and (cells > MOST_CELLS or size > _MOST_BYTES):
            break
    else:
        return Held(concatenate(first))
    rows = sum(table.height for table in first)
    most = max(min(SAMPLE_ROWS, _SAMPLE_CELLS // len(table.columns), rows // 4), training_rows)
    head = concatenate(first).take(np.arange(min(_HEAD_ROWS, most, rows)))
    novelties, sampler = _Novelties(assign_roles(head, choice)[0]), _Sampler(most)
    for table in chain((first.popleft() for _ in range(len(first))), rest):
        sampler.feed(table, novelties.feed(table))
    return Held(sampler.finish(), head, rows=sampler.rows, bad_rows=novelties.bad_rows)


class _Sampler:
    """Keeps the runs whose hash is under a bar, which is halved whenever there are too many."""

    def __init__(self, least: int) -> None:
        self.rows, self._least, self._bar = 0, least, 1.0
        self._kept: list[tuple[Table, Floats]] = []

    def feed(self, table: Table, needed: Mask) -> None:
        runs = np.arange(self.rows, self.rows + table.height) // _RUN_ROWS
        draws = np.where(needed, -1.0, row_keys(runs[:, None].astype(float)) / 2.0**64)
        self.rows += table.height
        self._kept.append(self._under_bar(table, draws))
        while self.rows * self._bar > 2 * self._least:
            self._bar /= 2
            self._kept = [self._under_bar(*part) for part in self._kept]

    def finish(self) -> Table:
        return concatenate([table for table, _ in self._kept])

    def _under_bar(self, table: Table, draws: Floats) -> tuple[Table, Floats]:
        rows = np.flatnonzero(draws < self._bar)
        return table.keep(rows), draws[rows]


class _Novelties:
    """Finds the rows that a sample must have, for the model to know what the file never holds.

    Those are the first with each choice, group, blank or bad cell, and a constant's first move.
    """

    def __init__(self, schema: Schema) -> None:
        self._schema, self.bad_rows = schema, 0
        self._numbers = [at for at, column in enumerate(schema.used) if column.role == NUMBER]
        self._texts: dict[int, set[str]] = {
            place: set()
            for place, column in enumerate(schema.columns)
            if column.choices or column.why == "empty"
        }
        self._groups: set[GroupName] = set()
        self._first = np.full(len(self._numbers), np.nan)
        self._blanked, self._moved = np.zeros((2, len(self._numbers)), dtype=bool)

    def feed(self, table: Table) -> Mask:
        needed, values = np.zeros(table.height, dtype=bool), self._schema.read(table)
        needed[sorted(values.causes)[: max(_MOST_BAD_ROWS - self.bad_rows, 0)]] = True
        self.bad_rows += len(values.causes)
        good = np.flatnonzero(~values.bad)
        if not len(good):
            return needed
        for at, place in enumerate(self._numbers):
            column = values.matrix[place, good]
            blank = np.isnan(column)
            if np.isnan(self._first[at]):
                self._first[at], needed[good[blank.argmin()]] = column[blank.argmin()], True
            for seen, found in (
                (self._blanked, blank),
                (self._moved, ~blank & (column != self._first[at])),
            ):
                if not seen[at] and found.any():
                    seen[at] = needed[good[found.argmax()]] = True
        for place, known in self._texts.items():
            if len(known) <= MAX_CHOICES:
                texts, codes = distinct_texts(table.columns[place])
                needed[good[_firsts(texts, codes[good], known)]] = True
        groups = find_groups(self._schema, table)
        needed[good[_firsts(groups.names, groups.rows[good], self._groups)]] = True
        return needed


def _firsts(names: list[Name], codes: Indices, known: set[Name]) -> Indices:
    """The first row with each name that is not yet `known`, and is from now on."""
    if known.issuperset(names):
        return np.zeros(0, dtype=np.intp)
    present, rows = np.unique(codes, return_index=True)
    new = [at for at, code in enumerate(present.tolist()) if names[code] not in known]
    known.update(names[code] for code in present[new].tolist())
    return rows[new]
