"""Tables from data that a Python program holds: frames, arrays and lists."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.reader import with_first_row
from ocsvm_cli.table.table import Table, check_width

_NAME = "the table"


def table_from_data(data: Any) -> Table:
    """A pandas frame, anything with Arrow's stream interface, an array or a list of rows."""
    from ocsvm_cli.io.npy import table_from_array

    if hasattr(data, "iloc"):
        return _from_frame(data.to_frame() if data.ndim == 1 else data)
    if hasattr(data, "__arrow_c_stream__"):
        return _from_stream(data)
    if (array := _as_array(data)).dtype.kind in "OUS" and array.ndim in (1, 2):
        import pandas as pd

        return _from_frame(pd.DataFrame(data))
    return table_from_array(array, "the array")


def _as_array(data: Any) -> Any:
    try:
        return data.astype(float).filled(np.nan) if hasattr(data, "filled") else np.asarray(data)
    except ValueError as error:
        raise InputError(f"the data is not a table: {error}") from None


def _from_frame(frame: Any) -> Table:
    """A frame whose columns are just 0, 1, 2, … counts as having no names."""
    check_width(frame.shape[1], _NAME)
    if not (named := set(frame.columns) != set(range(frame.shape[1]))):
        frame = frame.sort_index(axis=1)
    columns = []
    for _, series in frame.items():
        if series.dtype.name.startswith(("period", "interval")):
            series = series.astype("string")
        elif series.dtype.name == "category":
            series = series.astype("string").astype("category")
        try:
            columns.append(pa.array(series, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # objects of several types
            columns.append(pa.array(series.astype("string"), from_pandas=True))
    return _from_arrow(pa.table(columns, names=[str(name) for name in frame.columns]), named)


def _from_stream(frame: Any) -> Table:
    rows = pa.chunked_array(frame)
    if not pa.types.is_struct(rows.type):
        return _from_arrow(pa.table([rows], names=["0"]), named=False)
    check_width(rows.type.num_fields, _NAME)
    schema = frame.schema if isinstance(frame, pa.Table) else pa.schema(list(rows.type))
    return _from_arrow(pa.Table.from_arrays(rows.flatten(), schema=schema), named=True)


def _from_arrow(rows: Any, named: bool) -> Table:
    from ocsvm_cli.io.columnar import tables_from_batches

    table = next(with_first_row(tables_from_batches([rows], rows.schema, _NAME)))
    if named:
        return table
    return Table.of(None, table.columns, table.sources[0], lines=table.lines, faults=table.faults)
