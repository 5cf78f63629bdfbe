"""Bring a saved model of any released format up to the present one, a version at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from ocsvm_cli.detection.saved_schema import schema_from_format_1

Saved = dict[str, Any]


def migrate(saved: Saved) -> Saved:
    while step := _STEPS.get(saved["format_version"]):
        saved = step(saved)
    return saved


def _from_format_1(old: Saved) -> Saved:
    """Format 1 had one encoder. Its features are those of four kinds of block, in this order."""
    encoder = old["encoder"]
    numbers, categories = encoder["numbers"], encoder["categories"]
    places, marked = numbers["place"], numbers["blank_share"] > 0
    muted = numbers["constant"] & encoder["unitless"]
    blocks = [
        {
            "kind": "scaled",
            "places": places,
            **{name: numbers[name] for name in ("centre", "spread", "fill")},
            "muted": muted,
            "limits": np.array([numbers["floor"], numbers["ceiling"]])
            if encoder["squash"]
            else None,
            "mixing": encoder["mixing"],
        },
        {"kind": "blanks", "places": places[marked], "lengths": numbers["blank_size"][marked]},
        *(
            {"kind": "choices", "place": c["place"], "lengths": c["size"], "distinct": c["own"]}
            for c in categories
        ),
        {
            "kind": "firsts",
            "never_blank": places[~marked],
            "constants": places[muted],
            "centres": numbers["centre"][muted],
            "directions": np.zeros(np.count_nonzero(muted)),
            "length": encoder["new_size"],
        },
    ]
    # Its usual ranges were rounded to three digits only when they were shown.
    ranges = [
        (low, high, 2 - int(np.floor(np.log10(high - low))) if high > low else 300)
        for low, high in zip(numbers["low"].tolist(), numbers["high"].tolist(), strict=True)
    ]
    return old | {
        "format_version": 2,
        "settings": old["facts"]["settings"],
        "schema": schema_from_format_1(old["schema"]),
        "profile": {
            "numbers": places,
            "median": numbers["fill"],
            "low": np.array([round(low, digits) + 0.0 for low, _, digits in ranges]),
            "high": np.array([round(high, digits) + 0.0 for _, high, digits in ranges]),
            "constant": numbers["constant"],
            "blank_share": numbers["blank_share"],
            "categories": [{"place": c["place"], "shares": c["share"]} for c in categories],
        },
        "blocks": blocks,
        "calibration": old["calibration"] | {"gross": 0},
        "lens": None,
        "context": {"groups": None, "standing": 0, "dates": []},
        "group_levels": None,
        "relative_scores": False,
        "kernel": old["machine"]["kernel"],
    }


_STEPS = {1: _from_format_1}
