"""Scores that come from quick levels are given to no more digits than are true."""

from __future__ import annotations

from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.detection.model import Model
from ocsvm_cli.svm.machine import QUICK_ERROR

_LEVEL_DECIMALS, _P_VALUE_DIGITS = 4, 3


def true_digits(
    scores: dict[str, Any], quick: Mask, *, model: Model, levels: Floats
) -> dict[str, Any]:
    """`scores` with those of the `quick` rows rounded."""
    score, log_ratio, p_value = (scores[name] for name in ("score", "log_ratio", "p_value"))
    # Rows that tie with calibration rows count as no odder than those, whatever their error.
    chance = model.calibration.p_values(levels + 2 * QUICK_ERROR)
    if model.relative_scores:
        rounded_score = score.round(_LEVEL_DECIMALS)
    else:  # the error is a share of the kernel sum
        rounded_score = _rounded(score, np.maximum(np.exp(levels), np.abs(score)), _LEVEL_DECIMALS)
    return {
        "score": np.where(quick & (rounded_score != 0), rounded_score, score),
        "log_ratio": np.where(quick, log_ratio.round(_LEVEL_DECIMALS), log_ratio),
        "p_value": np.where(quick, _rounded(chance, chance, _P_VALUE_DIGITS), p_value),
    }


def _rounded(values: Floats, sizes: Floats, digits: int) -> Floats:
    """To the place of that many digits of `sizes`."""
    factor = 10.0 ** (digits - 1 - np.floor(np.log10(np.maximum(sizes, 1e-290))))
    rounded: Floats = np.rint(values * factor) / factor
    return rounded
