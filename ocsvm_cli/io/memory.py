"""Tables from data that a Python program holds: frames, arrays and lists."""

from __future__ import annotations

from typing import Any

import numpy as np

from ocsvm_cli.errors import InputError
from ocsvm_cli.io.arrays import table_from_array, table_from_frame, table_from_stream
from ocsvm_cli.table.table import Table


def table_from_data(data: Any) -> Table:
    if hasattr(data, "iloc"):
        return table_from_frame(data.to_frame() if data.ndim == 1 else data)
    if hasattr(data, "__arrow_c_stream__"):
        return table_from_stream(data)
    if (array := _as_array(data)).dtype.kind in "OUS" and array.ndim in (1, 2):
        import pandas as pd

        return table_from_frame(pd.DataFrame(data))
    return table_from_array(array, "the array")


def _as_array(data: Any) -> Any:
    try:
        return data.astype(float).filled(np.nan) if hasattr(data, "filled") else np.asarray(data)
    except ValueError as error:
        raise InputError(f"the data is not a table: {error}") from None
