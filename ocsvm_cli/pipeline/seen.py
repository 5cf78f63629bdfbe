"""Know the rows that earlier runs have had, so that a growing log can be read from its top."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats, Indices, Mask
from ocsvm_cli.features.lens import comparable
from ocsvm_cli.svm.duplicates import row_keys

# Each group's latest rows are known one by one, so a row may be late by this many and still count.
LATEST_ROWS = 128
_NO_KEY = -1.0


class Seen:
    """A row was seen if it is one of its group's latest rows, or if it is older than all of them.

    Only the rows of earlier runs are passed over: a run takes all that is new to it, in any order.
    """

    def __init__(self) -> None:
        self._rows = np.zeros((3, 0))  # the latest rows' groups, times and keys
        self._horizon = np.zeros(0)  # by group: rows before this time are no longer known singly
        self._earlier = np.zeros(0, dtype=np.int64)  # the marks of earlier runs' latest rows
        self._earlier_horizon = np.zeros(0)

    def feed(self, group: Indices, seconds: Floats, numbers: Floats) -> Mask:
        """Which of these rows were seen before; the others are from now on."""
        rows = np.array([group, seconds, row_keys(comparable(numbers)) % 2**52], dtype=float)
        # NumPy 2.0's other method overflows on large unsigned numbers.
        earlier = partial(np.isin, test_elements=self._earlier, kind="sort")
        seen = earlier(_marks(rows)) | earlier(_marks(rows[:2]))
        seen |= seconds < _grown(self._earlier_horizon, group)[group]
        if not seen.all():
            self._keep_latest(np.concatenate([self._rows, rows[:, ~seen]], axis=1))
        return seen

    def save(self) -> dict[str, Any]:
        return {"rows": self._rows, "horizon": self._horizon}

    def restore(self, saved: dict[str, Any], groups: Indices, same_columns: bool) -> None:
        """`groups` are the saved groups' numbers now. With other columns, only times can match."""
        self._rows = saved["rows"].copy()
        self._rows[0] = groups[self._rows[0].astype(np.intp)]
        self._horizon = _grown(self._horizon, groups)
        self._horizon[groups[: len(saved["horizon"])]] = saved["horizon"]
        if not same_columns:
            self._rows[2] = _NO_KEY
        self._earlier = np.where(
            self._rows[2] == _NO_KEY, _marks(self._rows[:2]), _marks(self._rows)
        )
        self._earlier_horizon = self._horizon.copy()

    def _keep_latest(self, rows: Floats) -> None:
        rows = rows[:, np.lexsort((-rows[1], rows[0]))]
        group = rows[0].astype(np.intp)
        edge = np.arange(len(group)) - np.searchsorted(group, group) == LATEST_ROWS - 1
        self._horizon = _grown(self._horizon, group)
        self._horizon[group[edge]] = rows[1, edge]
        self._rows = rows[:, rows[1] >= self._horizon[group]]


def _grown(horizon: Floats, groups: Indices) -> Floats:
    lacking = max(int(groups.max(initial=-1)) + 1 - len(horizon), 0)
    return np.concatenate([horizon, np.full(lacking, -np.inf)])


def _marks(rows: Floats) -> Indices:
    return row_keys(np.ascontiguousarray(rows.T))
