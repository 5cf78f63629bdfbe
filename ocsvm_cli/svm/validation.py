"""Check the arrays and frames that `OneClassSVMDetector` is given."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.errors import InputError, NotFittedError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# Weights whose largest lies outside this range are divided by it. Only their ratios matter, apart
# from the scale of `tol`.
_ORDINARY_WEIGHTS = 1e-6, 1e12


class _WrongType(InputError, TypeError):
    """scikit-learn expects a TypeError for a value that is neither a number nor text."""


def not_fitted(message: str) -> NotFittedError:
    """Our error, which is scikit-learn's too if the caller has imported that and may catch it."""
    theirs = sys.modules.get("sklearn.exceptions")
    if theirs is None:
        return NotFittedError(message)
    pickled = {"__reduce__": lambda _: (not_fitted, (message,))}
    both = type("NotFittedError", (NotFittedError, theirs.NotFittedError), pickled)
    error: NotFittedError = both(message)
    return error


def feature_names(values: object) -> list[str] | None:
    """The column names of a pandas, polars or Arrow table; None for an array or unnamed columns."""
    # On the type, since a pandas frame also offers its columns as attributes.
    names = getattr(
        values, "column_names" if hasattr(type(values), "column_names") else "columns", ()
    )
    return list(map(str, names)) if any(isinstance(name, str) for name in names) else None


def check_names(given: list[str], fitted: list[str]) -> None:
    for place, (name, wanted) in enumerate(zip(given, fitted, strict=True)):
        if name != wanted:
            fault = "in another order than" if sorted(given) == sorted(fitted) else "not those"
            raise InputError(
                f"X's feature names are {fault} in fit: column {place} is {name!r}, "
                f"not {wanted!r}; select the columns by feature_names_in_"
            )


def _as_numbers(values: ArrayLike, name: str) -> Floats:
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is sparse; pass {name}.toarray()")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            kind = "Complex" if array.dtype.kind == "c" else array.dtype
            raise ValueError(f"{kind} data not supported")
        numbers = np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        refusal = _WrongType if isinstance(error, TypeError) else InputError
        raise refusal(f"{name} must hold real numbers: {error}") from None
    if not np.isfinite(numbers).all():
        place = ", ".join(map(str, np.argwhere(~np.isfinite(np.atleast_1d(numbers)))[0]))
        raise InputError(f"{name}[{place}] is NaN or infinite")
    return numbers


def as_rows(values: ArrayLike) -> Floats:
    rows = _as_numbers(values, "X")
    if rows.ndim != 2:
        raise InputError(
            f"X must be 2-D (rows × features), not {rows.ndim}-D. Reshape your data: "
            "X.reshape(-1, 1) for one feature, X.reshape(1, -1) for one row"
        )
    return rows


def as_weights(values: ArrayLike | None, count: int) -> Floats:
    weights = np.ones(count) if values is None else _as_numbers(values, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {count} rows")
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("sample_weight must not be negative, nor all zero")
    least, most = _ORDINARY_WEIGHTS
    return weights if least < weights.max() < most else weights / weights.max()
