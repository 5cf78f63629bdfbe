"""The feasible set: 0 ≤ α ≤ upper, with Σα fixed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats

# A projection is only a starting point. It stops once the sum is within both this share and this
# amount of its target, or after this many steps.
_CLOSE_SHARE, _CLOSE_AMOUNT, _PROJECTION_STEPS = 0.01, 0.5, 60


class Move(NamedTuple):
    """The change x of α that is sought: least ½ xᵀKx + slope·x, with Σx = 0, between bounds.

    In units of the present gap, this suits single precision whatever the scale of α and f.
    """

    slope: Floats
    least: Floats
    most: Floats


def project(point: Floats, upper: Floats, total: float) -> Floats:
    """The feasible α nearest to `point`, or close to it: clip(point + t, 0, upper) for some t.

    Newton's method from t = 0, with bisection when it leaves the bracket.
    """
    below, above, shift = -np.inf, np.inf, 0.0
    for attempt in range(_PROJECTION_STEPS):
        shifted = point + shift
        alpha = shifted.clip(0.0, upper)
        short = total - float(alpha.sum())
        if abs(short) < min(_CLOSE_SHARE * total, _CLOSE_AMOUNT):
            break
        below, above = (shift, above) if short > 0 else (below, shift)
        # With no free row there is no slope, so the steps lengthen until one becomes free.
        shift += short / (int(np.count_nonzero(alpha == shifted)) or len(point) / 4**attempt)
        if not below < shift < above:
            shift = (below + above) / 2
    return restore_sum(alpha, upper, total=total, f=-point)


def fill(room: Floats, amount: float, cost: Floats) -> Floats:
    """Share out `amount`: the rows of least `cost` take all that they have `room` for."""
    order = cost.argsort()
    filled, shares = room[order].cumsum(), np.empty(len(room))
    shares[order[0]], shares[order[1:]] = amount, amount - filled[:-1]
    return shares.clip(0.0, room)


def restore_sum(alpha: Floats, upper: Floats, *, total: float, f: Floats) -> Floats:
    """Make `alpha`, which is inside its bounds, sum to `total`; by its free rows if they can."""
    short = total - float(alpha.sum())
    room = np.minimum(alpha, upper - alpha)
    if (spare := float(room.sum())) > abs(short):
        change = room * (short / spare)
    else:
        change = fill(upper - alpha, short, f) if short > 0 else -fill(alpha, -short, -f)
    restored: Floats = np.minimum(alpha + change, upper)
    return restored
