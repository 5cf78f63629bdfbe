"""What a run gives: rows of the input, and the columns added to them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from ocsvm_cli.arrays import Indices
from ocsvm_cli.features.batch import Batch, Counts, join_batches
from ocsvm_cli.table.names import fold

if TYPE_CHECKING:
    import pandas as pd

PREFIX = "ocsvm_"


class Result(NamedTuple):
    batch: Batch
    rows: Indices  # their places among the rows that `counts` covers
    added: dict[str, Any]  # arrays of numbers, or lists of text
    counts: Counts

    @property
    def added_names(self) -> list[str]:
        """All take a prefix if one of them would clash with the input's."""
        names, taken = list(self.added), set(map(fold, self.batch.table.names))
        while taken.intersection(names):
            names = [PREFIX + name for name in names]
        return names

    def as_frame(self, data: Any, leading: bool = False) -> pd.DataFrame:
        """The added columns come first if `leading`. A pandas frame keeps its index and types."""
        import pandas as pd

        if hasattr(data, "iloc"):
            rows = data if not leading and len(self.rows) == len(data) else data.iloc[self.rows]
        else:
            table = self.batch.table
            rows = pa.table(table.columns, names=table.names).to_pandas()
            rows.index = self.rows
        added = dict(zip(self.added_names, self.added.values(), strict=True))
        parts = [rows, pd.DataFrame(added, index=rows.index)]
        frame: pd.DataFrame = pd.concat(parts[::-1] if leading else parts, axis=1)
        return frame


def join_results(results: Sequence[Result]) -> Result:
    """One result for consecutive stretches of the input."""
    counts, rows = Counts(), []
    for result in results:
        rows.append(result.rows + counts.read)
        counts = counts.plus(result.counts)
    added: dict[str, Any] = {}
    for name, first in results[0].added.items():
        parts = [result.added[name] for result in results]
        added[name] = list(chain(*parts)) if isinstance(first, list) else np.concatenate(parts)
    batch = join_batches([result.batch for result in results])
    return Result(batch, rows=np.concatenate(rows), added=added, counts=counts)
