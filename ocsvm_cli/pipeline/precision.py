"""Scores that come from quick levels are given to no more digits than are true."""

from __future__ import annotations

from typing import Any

import numpy as np

from ocsvm_cli.arrays import Floats, Mask
from ocsvm_cli.detection.model import Cut, Model
from ocsvm_cli.svm.machine import QUICK_ERROR

_LEVEL_DECIMALS, _P_VALUE_DIGITS = 4, 3
_ERROR = 2 * QUICK_ERROR  # a group's levels may be stretched
# Farther than this from a cut, neither a level's error nor the rounding of its scores can make
# them disagree with the verdict.
_CLOSE_TO_CUT = 0.02


def in_doubt(levels: Floats, model: Model, cut: Cut) -> Mask:
    """The quick levels whose verdict, or whose p-value as it is given, their error could change."""
    ends = (model.calibration.p_values(levels + error) for error in (-_ERROR, _ERROR))
    low, high = (_rounded(end, end, _P_VALUE_DIGITS) for end in ends)
    close = np.minimum(np.abs(levels - cut.zero), np.abs(levels - cut.alarm)) < _CLOSE_TO_CUT
    doubtful: Mask = close | (low != high)
    return doubtful


def true_digits(
    scores: dict[str, Any], quick: Mask, *, model: Model, levels: Floats
) -> dict[str, Any]:
    """`scores` with those of the `quick` rows rounded."""
    score, log_ratio, p_value = (scores[name] for name in ("score", "log_ratio", "p_value"))
    if model.relative_scores:
        rounded_score = score.round(_LEVEL_DECIMALS)
    else:  # the error is a share of the kernel sum
        rounded_score = _rounded(score, np.maximum(np.exp(levels), np.abs(score)), _LEVEL_DECIMALS)
    return {
        "score": np.where(quick & (rounded_score != 0), rounded_score, score),
        "log_ratio": np.where(quick, log_ratio.round(_LEVEL_DECIMALS), log_ratio),
        "p_value": np.where(quick, _rounded(p_value, p_value, _P_VALUE_DIGITS), p_value),
    }


def _rounded(values: Floats, sizes: Floats, digits: int) -> Floats:
    """To the place of that many digits of `sizes`."""
    factor = 10.0 ** (digits - 1 - np.floor(np.log10(np.maximum(sizes, 1e-290))))
    rounded: Floats = np.rint(values * factor) / factor
    return rounded
