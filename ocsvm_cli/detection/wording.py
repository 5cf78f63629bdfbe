"""Shares, numbers and lists as a reason spells them."""

from __future__ import annotations

import math
from collections.abc import Sequence

_MOST_NAMED = 3


def percent_of(share: float) -> str:
    """Two digits, or as many more as keep a share under 1 from reading 100%."""
    texts = (
        f"{float(f'{100 * share:.{digits}g}'):.10f}".rstrip("0").rstrip(".")
        for digits in range(2, 9)
    )
    return next((text for text in texts if text != "100"), "100") + "%"


def how_often(share: float) -> str:
    return f"in {percent_of(share)} of rows" if share else "never seen"


def number_text(number: float) -> str:
    return f"{number + 0.0:.15g}"


def range_text(low: float, high: float) -> str:
    if low == high:
        return number_text(low)
    return f"{number_text(low)}{' to ' if low < 0 else '–'}{number_text(high)}"


def rounded(number: float, unlike: float, digits: int = 3) -> str:
    """To that many digits, or to enough more that it is plainly on its side of `unlike`."""
    if not math.isfinite(number - unlike) or number == unlike:
        return number_text(number)
    close = (float(f"{number:.{more}g}") for more in range(digits, 18))
    return number_text(next(c for c in close if abs(c - number) <= abs(number - unlike) / 10))


def names_text(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    """Such as "a, b and c"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} other columns"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
