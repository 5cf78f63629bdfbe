"""Read a training file: settle its columns' roles, and hold the rows to learn from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection.model import DataFacts
from ocsvm_cli.detection.series_hints import notice_series
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.batch import Batch, Counts
from ocsvm_cli.features.context import Context, fit_context
from ocsvm_cli.features.roles import Choice, assign_roles
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.features.sentinels import code_text, missing_codes
from ocsvm_cli.table.table import Table, concatenate

_FEWEST_CALIBRATION_ROWS = 3


class Sample(NamedTuple):
    schema: Schema
    batch: Batch  # in the file's order, bad rows included
    values: Floats  # of its good rows
    counts: Counts
    facts: DataFacts
    context: Context


def read_sample(
    tables: Callable[[], Iterable[Table]], settings: Settings, for_later: bool = False
) -> Sample:
    """`tables` reads the file from its start each time that it is called.

    `for_later` says that the model is to judge later rows, and not these.
    """
    table = concatenate(list(tables()))
    name = table.sources[0].name
    if not table.height:
        raise InputError(f"{name} has no rows")
    if len(table.faults) == table.height:
        raise InputError(f"{table.where(0)}: {table.faults[0]}")
    choice = Choice(
        columns=settings.columns,
        ignore=settings.ignore,
        label=settings.label,
        na=settings.na,
        by=settings.by,
        time=settings.time,
    )
    schema, parsed = assign_roles(table, choice)
    batch = Batch(table, *parsed)
    guessing = settings.scaling == "auto" and not settings.na
    if codes := missing_codes(schema, batch.values) if guessing else []:
        schema = schema.with_na([code_text(code) for code in codes])
        batch.values[np.isin(batch.values, codes)] = np.nan
    if batch.causes and settings.on_bad_row == "fail":
        raise batch.first_error()
    series_options = ""
    if for_later and settings.calibrated and settings.time is None:
        named = bool(settings.columns or settings.only_high or settings.only_low)
        schema, batch, series_options = notice_series(schema, batch, keep_counters=named)
    context = (
        fit_context(batch, schema) if settings.contextual and settings.time is None else Context()
    )
    batch = context.add_to(batch, schema)
    values = batch.good_values
    rows, fewest = values.shape[1], _FEWEST_CALIBRATION_ROWS if settings.calibrated else 1
    if rows < fewest:
        raise InputError(f"{name} has too few good rows to fit: {rows}, of {fewest} needed")
    facts = DataFacts(
        rows=rows,
        rows_rejected=len(batch.causes),
        title_lines=max(table.sources[0].preamble - table.named, 0),
        missing_codes=tuple(codes),
        series_options=series_options,
    )
    return Sample(
        schema, batch, values=values, counts=Counts.of(batch), facts=facts, context=context
    )
