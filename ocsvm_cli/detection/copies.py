"""Know a training row when it comes again, so that its own term cannot vouch for it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.features.lens import keys_of
from ocsvm_cli.svm.duplicates import Distinct
from ocsvm_cli.svm.machine import Own

# With fewer distinct rows than this, equal rows are the data's nature and not a logger's stutter.
_FEW_PATTERNS = 20
# This many copies of a row, or this share of the file, may always be a stutter.
_MOST_STUTTER, _STUTTER_SHARE = 10.0, 0.01


class Copies(NamedTuple):
    """The support vectors by the hash of their values, in the order of the hash."""

    keys: Indices
    vector: Indices
    share: Floats

    def own(self, values: Floats) -> Own:
        keys = keys_of(values)
        place = np.searchsorted(self.keys, keys).clip(0, len(self.keys) - 1)
        return Own(np.where(self.keys[place] == keys, self.vector[place], -1), self.share[place])


def usual_repeats(counts: Floats) -> float:
    """How many times the file typically repeats a row."""
    return float(np.sort(counts)[len(counts) // 2]) if len(counts) >= _FEW_PATTERNS else 1.0


def copies_left_out(values: Floats, counts: Floats) -> float:
    """How many copies of a row are left out with it, for these distinct rows and their counts.

    Copies are left out together, or a file that repeats its rows would look better than new data.
    A row that occurs far more often than the rest keeps the support of its other copies. So does
    a row that can recur by chance.
    """
    if len(counts) < _FEW_PATTERNS:
        return 1.0
    if not _continuous(values):
        return float(counts.min())
    return max(_MOST_STUTTER, 3 * usual_repeats(counts), _STUTTER_SHARE * float(counts.sum()))


def find_copies(
    distinct: Distinct,
    *,
    support: Indices,
    alpha: Floats,
    values: Floats,
    counts: Floats,
    left_out: float,
) -> Copies:
    """For a machine trained on the distinct rows `values`, which occurred `counts` times.

    The `alpha` of its `support` is on the scale of the weights that `distinct` gives.
    """
    vector = np.full(len(distinct.first), -1)
    vector[support] = np.arange(len(support))
    copies = np.bincount(distinct.group, counts)[support]
    room = distinct.weights[support] * (1 - left_out / copies).clip(0.0, 1.0)
    share = (1 - room / alpha).clip(0.0, 1.0)
    rows = np.flatnonzero(vector[distinct.group] >= 0)
    keys = keys_of(values[:, rows])
    order = np.argsort(keys)
    vectors = vector[distinct.group[rows[order]]]
    return Copies(keys[order], vectors, share[vectors])


def _continuous(values: Floats) -> bool:
    """Whether some column of these distinct rows is too varied for rows to recur by chance."""
    some = np.sort(values[:, :1000], axis=1)
    return len(values) > 1 and bool((some[:, 1:] > some[:, :-1]).mean(axis=1).max() > 0.5)
