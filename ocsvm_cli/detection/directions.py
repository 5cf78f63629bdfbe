"""The columns in which only one direction counts against a row."""

from __future__ import annotations

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import NUMBER, Schema
from ocsvm_cli.table.names import select


def find_directions(schema: Schema, settings: Settings) -> Floats:
    """By used column: 1 for --only-high, -1 for --only-low, else 0."""
    names = [column.name for column in schema.columns]
    ways: dict[str, float] = {}
    options = (("--only-high", settings.only_high, 1.0), ("--only-low", settings.only_low, -1.0))
    for option, given, way in options:
        for column in (schema.columns[place] for place in select(given, names, option)):
            if column.role != NUMBER:
                raise InputError(f"{option}: column {column.name!r} is not modelled as a number")
            if ways.setdefault(column.name, way) != way:
                raise InputError(
                    f"column {column.name!r} is named by both --only-high and --only-low"
                )
    return np.array([ways.get(column.name, 0.0) for column in schema.used])
