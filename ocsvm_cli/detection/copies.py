"""Know a training row when it comes again, so that its own term cannot vouch for it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.svm.duplicates import Distinct, row_keys
from ocsvm_cli.svm.machine import Own

# With fewer distinct rows than this, equal rows are the data's nature and not a logger's stutter.
_FEW_PATTERNS = 20


class Copies(NamedTuple):
    """The support vectors by the hash of their values, in the order of the hash."""

    keys: Indices
    vector: Indices
    share: Floats

    def own(self, values: Floats) -> Own:
        keys = row_keys(comparable(values))
        place = np.searchsorted(self.keys, keys).clip(0, len(self.keys) - 1)
        return Own(np.where(self.keys[place] == keys, self.vector[place], -1), self.share[place])


def comparable(values: Floats) -> Floats:
    """Values as rows in which blanks are equal to each other."""
    blank = np.isnan(values)
    return (np.where(blank, np.inf, values) if blank.any() else values).T


def usual_repeats(counts: Floats) -> float:
    """How many times the file typically repeats a row."""
    return float(np.sort(counts)[len(counts) // 2]) if len(counts) >= _FEW_PATTERNS else 1.0


def find_copies(
    distinct: Distinct,
    *,
    support: Indices,
    alpha: Floats,
    values: Floats,
    counts: Floats,
    at_scoring: bool = True,
) -> Copies:
    """For a machine trained on the distinct rows `values`, which occurred `counts` times.

    The `alpha` of its `support` is on the scale of the weights that `distinct` gives.

    Copies are left out together, or a file that repeats its rows would look better than new data.
    A row that occurs far more often than the rest keeps the support of its other copies. So
    does one that recurs by chance, unless later rows will lose those copies too (`at_scoring`).
    """
    vector = np.full(len(distinct.first), -1)
    vector[support] = np.arange(len(support))
    copies = np.bincount(distinct.group, counts)[support]
    left_out = max(10.0, 3 * usual_repeats(counts), counts.sum() / 100)
    if len(counts) < _FEW_PATTERNS or not (at_scoring or counts.max() == 1 or _continuous(values)):
        left_out = 1.0
    room = distinct.weights[support] * (1 - left_out / copies).clip(0.0, 1.0)
    share = (1 - room / alpha).clip(0.0, 1.0)
    rows = np.flatnonzero(vector[distinct.group] >= 0)
    keys = row_keys(comparable(values[:, rows]))
    order = np.argsort(keys)
    vectors = vector[distinct.group[rows[order]]]
    return Copies(keys[order], vectors, share[vectors])


def _continuous(values: Floats) -> bool:
    """Whether some column of these distinct rows is too varied for rows to recur by chance."""
    some = np.sort(values[:, :1000], axis=1)
    return len(values) > 1 and bool((some[:, 1:] > some[:, :-1]).mean(axis=1).max() > 0.5)
