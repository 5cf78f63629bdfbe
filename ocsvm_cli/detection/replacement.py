"""Keep a broken export from replacing a good model."""

from __future__ import annotations

import os

from ocsvm_cli.detection.model import Model
from ocsvm_cli.detection.saved import load_model
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import NUMBER
from ocsvm_cli.table.names import fold, listing
from ocsvm_cli.table.spelling import is_missing

_LEAST_SHARE = 0.1  # of the old model's rows, and of a column's filled cells


def check_replacement(model: Model, path: str | os.PathLike[str]) -> None:
    """Refuse if `path` holds a model of the same columns that was trained on far more."""
    try:
        old = load_model(path) if os.path.isfile(path) else None
    except InputError:  # there is nothing to protect
        return
    if old is None or _names(old) != _names(model):
        return
    rows, had, filled = model.facts.data.rows, old.facts.data.rows, _filled(model)
    lost = [
        repr(column.name)
        for column in old.schema.used
        if filled.get(fold(column.name), 1.0) < _LEAST_SHARE * _filled(old)[fold(column.name)]
    ]
    if rows < _LEAST_SHARE * had:
        cause = f"was trained on {had:,} rows, and this data has only {rows:,}"
    elif lost:
        cause = f"has values in {listing(lost)}, where this data is blank"
    else:
        return
    raise InputError(f"{path} is left as it was: it {cause}; --force replaces it")


def _names(model: Model) -> set[str]:
    return {fold(column.name) for column in model.schema.columns}


def _filled(model: Model) -> dict[str, float]:
    """The share of filled cells in each column that is used, or is skipped as empty."""
    schema, profile = model.schema, model.profile
    filled = {fold(column.name): 0.0 for column in schema.columns if column.why == "empty"}
    blank = dict(zip(profile.numbers.tolist(), profile.blank_share.tolist(), strict=True))
    for place, column in enumerate(schema.used):
        if column.role != NUMBER:
            shares = zip(column.choices, profile.shares[place], strict=False)
            blank[place] = sum(share for choice, share in shares if is_missing(choice, schema.na))
        filled[fold(column.name)] = 1 - blank[place]
    return filled
