"""An incident as it is reported, and a table of them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ocsvm_cli.features.batch import Batch, Counts
from ocsvm_cli.features.groups import GroupName
from ocsvm_cli.features.schema import GROUP, TIME, Schema
from ocsvm_cli.pipeline.result import Result
from ocsvm_cli.table.cells import Cells, from_texts
from ocsvm_cli.table.table import Table


class Moment(NamedTuple):
    seconds: float
    cell: str  # of the time column


class Incident(NamedTuple):
    group: GroupName
    start: Moment
    end: Moment
    rows: int  # that were flagged; 0 for a silence
    level: float  # of its worst row; minus infinity for a silence or a bad row
    reasons: str
    blamed: tuple[int, ...] = ()  # as a line of `Reasons.blamed`; empty if no value is to blame


def incident_result(
    incidents: Sequence[Incident], *, p_values: Any, schema: Schema, like: Table, counts: Counts
) -> Result:
    """The times and the groups have the types that they have in the table `like`."""

    def typed(texts: list[str], place: int | None) -> Cells:
        cells = from_texts(texts)
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # from a run on other files
            cells = pc.cast(cells, like.columns[place or 0].type)
        return cells

    groups = [column for column in schema.columns if column.role == GROUP]
    time = schema.place_of(like, next(column for column in schema.columns if column.role == TIME))
    columns = [
        typed([incident.start.cell for incident in incidents], time),
        typed([incident.end.cell for incident in incidents], time),
        *(
            typed([incident.group[at] for incident in incidents], schema.place_of(like, column))
            for at, column in enumerate(groups)
        ),
    ]
    rows = np.arange(len(incidents))
    table = Table.of(["start", "end", *(c.name for c in groups)], columns, like.sources[0], rows)
    batch = Batch(table, np.zeros((0, len(rows))), bad=np.zeros(len(rows), dtype=bool), causes={})
    added = {
        "rows": np.array([incident.rows for incident in incidents], dtype=np.int64),
        "p_value": p_values,
        "reasons": [incident.reasons for incident in incidents],
    }
    return Result(batch, rows, added=added, counts=counts._replace(incidents=len(rows)))
