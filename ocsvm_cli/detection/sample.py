"""Read a training file: settle its columns' roles, and hold the rows to learn from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection.model import DataFacts
from ocsvm_cli.detection.settings import Settings
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.batch import Batch, Counts
from ocsvm_cli.features.context import Context, fit_context
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.features.sentinels import code_text, missing_codes
from ocsvm_cli.table.table import Table

_FEWEST_CALIBRATION_ROWS = 3


class Sample(NamedTuple):
    schema: Schema
    batch: Batch  # in the file's order, bad rows included
    values: Floats  # of its good rows
    counts: Counts
    facts: DataFacts
    context: Context

    @property
    def whole(self) -> bool:
        """False if the file was too large to hold, so that `batch` is a random part of it."""
        return self.batch.height == self.counts.read


def read_sample(tables: Iterable[Table], settings: Settings, for_later: bool = False) -> Sample:
    """`for_later` says that the model is to judge later rows, and not these."""
    # Scoring needs none of these, and should start quickly.
    from ocsvm_cli.detection.series_hints import notice_series
    from ocsvm_cli.detection.thinning import hold
    from ocsvm_cli.features.roles import Choice, assign_roles

    choice = Choice(
        columns=settings.columns,
        ignore=settings.ignore,
        label=settings.label,
        na=settings.na,
        by=settings.by,
        time=settings.time,
    )
    held = hold(tables, choice, settings.training_rows if settings.time is None else 0)
    table, name = held.table, held.table.sources[0].name
    if not table.height:
        raise InputError(f"{name} has no rows")
    if len(table.faults) == table.height:
        raise InputError(f"{table.where(0)}: {table.faults[0]}")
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
        head = batch if held.head is None else Batch(held.head, *schema.read(held.head))
        kept, series_options = notice_series(schema, head, keep_counters=named)
        if kept != schema:  # it has counters
            schema, batch = kept, Batch(table, *kept.read(table))
    context = (
        fit_context(batch, schema) if settings.contextual and settings.time is None else Context()
    )
    batch = context.add_to(batch, schema)
    values = batch.good_values
    rows, fewest = values.shape[1], _FEWEST_CALIBRATION_ROWS if settings.calibrated else 1
    if rows < fewest:
        raise InputError(f"{name} has too few good rows to fit: {rows}, of {fewest} needed")
    counts = Counts.of(batch)
    if held.head is not None:
        counts = counts._replace(read=held.rows, rejected=max(held.bad_rows, counts.rejected))
    facts = DataFacts(
        rows=counts.read - counts.rejected,
        rows_rejected=counts.rejected,
        title_lines=max(table.sources[0].preamble - table.named, 0),
        missing_codes=tuple(codes),
        series_options=series_options,
    )
    return Sample(schema, batch, values=values, counts=counts, facts=facts, context=context)
