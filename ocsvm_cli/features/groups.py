"""The groups that `--by` makes: one for each combination of its columns' values."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Indices
from ocsvm_cli.features.schema import GROUP, Schema, category_key
from ocsvm_cli.table.cells import distinct_texts
from ocsvm_cli.table.spelling import is_missing
from ocsvm_cli.table.table import Table

GroupName = tuple[str, ...]  # a cell of each column of --by


class FoundGroups(NamedTuple):
    """The groups in one table."""

    names: list[GroupName]  # as typed; two of them may have the same `group_key`
    rows: Indices  # each row's place in `names`


def find_groups(schema: Schema, table: Table) -> FoundGroups:
    """Without --by, all rows are in the one group that is named ()."""
    names: list[GroupName] = [()]
    rows = np.zeros(table.height, dtype=np.intp)
    for column in schema.columns:
        if column.role == GROUP and (place := schema.place_of(table, column)) is not None:
            texts, codes = distinct_texts(table.columns[place])
            texts = [
                "" if is_missing(text) and not text.isalpha() else text.strip() for text in texts
            ]
            if len(names) == 1:
                pairs, rows = np.arange(len(texts)), codes
            else:
                pairs, rows = np.unique(rows * len(texts) + codes, return_inverse=True)
            names = [(*names[p // len(texts)], texts[p % len(texts)]) for p in pairs.tolist()]
    return FoundGroups(names, rows)


def group_key(name: GroupName) -> GroupName:
    """A group's name as it is compared."""
    return tuple(map(category_key, name))


def group_words(schema: Schema, name: GroupName) -> str:
    """Such as "host web-1, metric cpu"."""
    columns = (column.name for column in schema.columns if column.role == GROUP)
    return ", ".join(
        f"{column} {cell or 'blank'}" for column, cell in zip(columns, name, strict=True)
    )


class Groups:
    """The groups of the training file, numbered from 0."""

    def __init__(self, names: Sequence[GroupName]) -> None:
        self.names = list(names)

    @classmethod
    def of(cls, names: Sequence[GroupName]) -> Groups:
        """One for each key among `names`, in the order of the keys."""
        first = {group_key(name): name for name in reversed(names)}
        return cls([first[key] for key in sorted(first)])

    def numbers(self, names: Sequence[GroupName]) -> Indices:
        """-1 for a new group."""
        return np.array([self._numbers.get(group_key(name), -1) for name in names], dtype=np.intp)

    def save(self) -> list[Any]:
        return [list(name) for name in self.names]

    @classmethod
    def load(cls, saved: list[Any]) -> Groups:
        return cls([tuple(name) for name in saved])

    @cached_property
    def _numbers(self) -> dict[GroupName, int]:
        return {group_key(name): number for number, name in enumerate(self.names)}
