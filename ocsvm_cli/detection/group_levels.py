"""Bring each group's levels to one scale, so that one cut holds the alarm rate in every group."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats, Indices

# The groups' levels are made to agree where these shares of their rows lie lower.
_SHARES = np.array([0.5, 0.15, 0.05, 0.01, 0.002])
# A group's own knot counts only with more than this many of its rows under it. With fewer, it
# would follow the very rows that the cut is then placed by.
_PRIOR_ROWS = 4.0
_LEAST_GAP = 0.05


class GroupLevels(NamedTuple):
    """A piecewise linear map for each group, from its own knots to the common ones."""

    knots: Floats  # by group code, descending; code 0 is a new or a very small group
    common: Floats

    def apply(self, levels: Floats, codes: Indices) -> Floats:
        return _mapped(
            levels, self.knots[codes], np.broadcast_to(self.common, (len(codes), len(self.common)))
        )

    def highest_bar(self, bar: float) -> float:
        """A level above which no row of any group is mapped under `bar`."""
        common = np.broadcast_to(self.common, self.knots.shape)
        return float(_mapped(np.full(len(common), bar), common, self.knots).max()) + 1e-9

    def save(self) -> dict[str, Any]:
        return {"knots": self.knots, "common": self.common}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> GroupLevels:
        return cls(saved["knots"], saved["common"])


def fit_group_levels(
    levels: Floats, codes: Indices, *, strangers: Floats, size: int
) -> GroupLevels:
    """`strangers` are the levels that rows get when their group is taken for a new one."""
    common = np.quantile(levels, _SHARES)
    gaps = np.maximum(-np.diff(common), _LEAST_GAP)
    common[1:] = common[0] - gaps.cumsum()
    levels = np.concatenate([strangers, levels])
    codes = np.concatenate([np.zeros(len(strangers), dtype=np.intp), codes])
    ordered, counts = levels[np.lexsort((levels, codes))], np.bincount(codes, minlength=size)
    under = counts[:, None] * _SHARES
    own = ordered.take((counts.cumsum() - counts)[:, None] + under.astype(np.intp), mode="clip")
    trust = np.maximum(under - _PRIOR_ROWS, 0.0) / np.maximum(under, 1.0)
    knots, stretch = np.empty(own.shape), np.ones(size)
    knots[:, 0] = common[0] + trust[:, 0] * (own[:, 0] - common[0])
    for at, gap in enumerate(gaps, 1):
        # With few rows under this knot, a group is stretched as it was above it.
        measured = np.maximum(knots[:, at - 1] - own[:, at], _LEAST_GAP) / gap
        stretch = stretch ** (1 - trust[:, at]) * measured ** trust[:, at]
        knots[:, at] = knots[:, at - 1] - stretch * gap
    return GroupLevels(knots, common)


def _mapped(levels: Floats, knots: Floats, images: Floats) -> Floats:
    """Each level through its own knots. Outside them it keeps its distance from the nearest."""
    inside = levels.clip(knots[:, -1], knots[:, 0])
    parts = ((knots[:, :-1] - inside[:, None]) / (knots[:, :-1] - knots[:, 1:])).clip(0.0, 1.0)
    mapped: Floats = images[:, 0] + (parts * np.diff(images, axis=1)).sum(axis=1)
    mapped += levels - inside
    return mapped
