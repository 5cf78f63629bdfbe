"""The feasible set: 0 ≤ α ≤ upper, with Σα fixed."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats


class Move(NamedTuple):
    """The change x of α that is sought: least ½ xᵀKx + slope·x, with Σx = 0, between bounds.

    In units of the present gap, this suits single precision whatever the scale of α and f.
    """

    slope: Floats
    least: Floats
    most: Floats


def project(
    point: Floats,
    stride: Floats,
    least: Floats,
    most: Floats,
    total: float,
    close: Callable[[Floats, float], bool],
) -> tuple[Floats, Floats | None]:
    """clip(point + t·stride, least, most), for a t at which its shortfall on `total` is `close`.

    Newton's method from t = 0, with bisection when it leaves the bracket. If t had to move, also
    returns each row's share in its last move.
    """
    below, above, shift, shares = -np.inf, np.inf, 0.0, None
    for attempt in range(60):
        inside = np.minimum(np.maximum(point, least), most)
        short = total - float(np.add.reduce(inside))
        if close(inside, short):
            break
        loose = stride * (inside == point)
        if rate := float(np.add.reduce(loose)):
            shares = loose / rate
        below, above = (shift, above) if short > 0 else (below, shift)
        further = shift + short / (rate or float(stride.sum()) / 4**attempt)
        if not below < further < above:
            further = (below + above) / 2
            if not below < further < above:
                break
        point, shift = point + stride * (further - shift), further
    return inside, shares


def fill(room: Floats, amount: float, cost: Floats) -> Floats:
    """Share out `amount`: the rows of least `cost` take all that they have `room` for."""
    order = cost.argsort()
    filled, shares = room[order].cumsum(), np.empty(len(room))
    shares[order[0]], shares[order[1:]] = amount, amount - filled[:-1]
    return shares.clip(0.0, room)


def settle(alpha: Floats, upper: Floats, total: float, f: Floats) -> Floats:
    """Make `alpha`, which is inside its bounds, sum to `total`; by its free rows if they can."""
    short = total - float(alpha.sum())
    room = np.minimum(alpha, upper - alpha)
    if (spare := float(room.sum())) > abs(short):
        change = room * (short / spare)
    else:
        change = fill(upper - alpha, short, f) if short > 0 else -fill(alpha, -short, -f)
    settled: Floats = np.minimum(alpha + change, upper)
    return settled
