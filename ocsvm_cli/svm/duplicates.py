"""Merge equal rows into weights, in an order that does not depend on the input's."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.threads import THREADED_VALUES, slices, spread

# Less than this share of a row's weight is rounding, and does not make it a support vector.
ALPHA_ROUNDING = 1e-9


class Distinct(NamedTuple):
    """The distinct rows, ordered so that every prefix is a weighted random sample of them."""

    first: Indices  # one input row for each distinct row
    weights: Floats
    priority: Floats  # descending; weight / a uniform number drawn from the row's contents
    group: Indices  # the distinct row of each input row


def merge_duplicates(rows: Floats, weights: Floats) -> Distinct:
    keys = row_keys(rows)
    order = np.argsort(keys)
    keys = keys[order]
    new = np.ones(len(rows), dtype=bool)
    same = np.flatnonzero(keys[1:] == keys[:-1])
    new[same + 1] = (rows[order[same]] != rows[order[same + 1]]).any(axis=1)
    group = np.empty(len(rows), dtype=np.intp)
    group[order] = np.cumsum(new) - 1
    first, merged = order[new], np.bincount(group, weights)
    priority = merged * (2.0**64 / (keys[new] + 1.0))
    if merged.min() == merged.max():
        return Distinct(first, merged, priority, group)
    ranking = np.argsort(-priority)
    place = np.empty_like(ranking)
    place[ranking] = np.arange(len(ranking))
    return Distinct(first[ranking], merged[ranking], priority[ranking], place[group])


def share_out(alpha: Floats, group: Indices, weights: Floats) -> Floats:
    """Hand each distinct row's alpha to its copies in turn, each up to its own weight."""
    shares = np.zeros(len(group))
    rows = np.flatnonzero(alpha[group] > 0)
    rows = rows[np.argsort(group[rows], kind="stable")]
    owner, room = group[rows], weights[rows]
    before = np.cumsum(room) - room
    before -= before[np.searchsorted(owner, owner)]
    left = alpha[owner] - before
    shares[rows] = np.where(
        (left > ALPHA_ROUNDING * room) | (before == 0), np.minimum(left, room), 0.0
    )
    return shares


def row_keys(rows: Floats) -> Indices:
    """A 64-bit hash of each row. Model files hold these, so it is part of their format."""
    keys, multipliers = np.empty(len(rows), dtype=np.uint64), _multipliers(rows.shape[1])

    def fill(part: slice) -> None:
        bits = (rows[part] + 0.0).view(np.uint64)  # adding 0 turns −0 into 0
        bits ^= bits >> np.uint64(32)  # round numbers differ only in their high bits
        keys[part] = np.einsum("ij,j->i", bits, multipliers)

    spread(fill, slices(*rows.shape), rows.size > THREADED_VALUES)
    return _mix(keys)


@lru_cache(maxsize=8)
def _multipliers(columns: int) -> Indices:
    return _mix(np.arange(1, columns + 1, dtype=np.uint64)) | np.uint64(1)


def _mix(keys: Indices) -> Indices:
    """Scramble the bits, with constants from the SplitMix64 generator."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        keys = (keys ^ (keys >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return keys
