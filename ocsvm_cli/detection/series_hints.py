"""Notice that a file fitted without --time is a series, and leave out its counters."""

from __future__ import annotations

import shlex
from contextlib import suppress
from itertools import combinations

import numpy as np

from ocsvm_cli.arrays import Floats, Indices
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.features.groups import find_groups
from ocsvm_cli.features.schema import CATEGORY, GROUP, NUMBER, SKIPPED, TIMESTAMP, Schema
from ocsvm_cli.features.series.learning import FEWEST_CELLS, find_counters, find_paces
from ocsvm_cli.features.series.tracks import Tracks
from ocsvm_cli.table.clocks import read_times, settle_clock

A_COUNTER = "a counter; --time judges its rate"
_MOST_ROWS, _MOST_CATEGORIES = 50_000, 4  # that are looked at
# In a series, this share of the rows have a time of their own within their group.
_OWN_TIME = 0.95
# It is plainly one if this share of its steps are within a fifth of its pace.
_EVEN_STEPS = 0.7


def notice_series(schema: Schema, batch: Batch, keep_counters: bool) -> tuple[Schema, str]:
    """The schema without its counters, which would only ever grow away from training.

    Then come the options that would read the file as a series, or "" if it is not plainly one.
    """
    column = next((column for column in schema.columns if column.why == TIMESTAMP), None)
    if column is None or batch.height < 2 * FEWEST_CELLS:
        return schema, ""
    some = batch.keep(np.flatnonzero(~batch.bad)[:_MOST_ROWS])
    cells = some.table.columns[schema.columns.index(column)]
    with suppress(InputError):  # the column is no clock after all
        seconds = read_times(cells, settle_clock(cells, column.name)).seconds
        if found := _find_series(schema, some, seconds):
            by, tracks, rows = found
            steps, pace = (
                tracks.steps(seconds[rows]),
                tracks.each(find_paces(tracks, seconds[rows])),
            )
            options = ["--time", column.name, *(["--by", ",".join(by)] if by else [])]
            even = np.mean(np.abs(steps - pace) < pace / 5) >= _EVEN_STEPS
            counters = [
                place
                for place, used in enumerate(schema.used)
                if used.role == NUMBER
                and not keep_counters
                and find_counters(tracks, some.values[place, rows], seconds[rows]).mean() >= 0.5
            ]
            return _without(schema, counters), shlex.join(options) if even else ""
    return schema, ""


def _find_series(
    schema: Schema, batch: Batch, seconds: Floats
) -> tuple[list[str], Tracks, Indices] | None:
    """The fewest columns whose groups have one row at a time, and those groups' rows in order."""
    given = [column.name for column in schema.columns if column.role == GROUP]
    base, timed = find_groups(schema, batch.table).rows, np.flatnonzero(~np.isnan(seconds))
    categories = [at for at, column in enumerate(schema.used) if column.role == CATEGORY]
    for count in range(3):
        for places in combinations(categories[:_MOST_CATEGORIES], count):
            group = base
            for place in places:
                group = group * (len(schema.used[place].choices) + 1) + batch.values[place].astype(
                    int
                )
            rows = timed[np.lexsort((seconds[timed], group[timed]))]
            tracks = Tracks(group[rows])
            apart = np.mean(tracks.steps(seconds[rows]) != 0) >= _OWN_TIME
            if apart and np.median(tracks.lengths) >= FEWEST_CELLS:
                return [*given, *(schema.used[place].name for place in places)], tracks, rows
    return None


def _without(schema: Schema, counters: list[int]) -> Schema:
    if not counters or len(counters) == len(schema.used):
        return schema
    names = {schema.used[place].name for place in counters}
    columns = (
        column._replace(role=SKIPPED, why=A_COUNTER) if column.name in names else column
        for column in schema.columns
    )
    return schema._replace(columns=tuple(columns))
