"""What a report needs to know about all the rows, gathered batch by batch in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ocsvm_cli.arrays import Floats
from ocsvm_cli.detection.model import Model
from ocsvm_cli.features.batch import Batch
from ocsvm_cli.pipeline.repeats import RepeatCounter, Repeats
from ocsvm_cli.pipeline.traces import Tracer, Traces
from ocsvm_cli.svm.duplicates import row_keys

# The sample has this many rows, or fewer if that would be too many values.
_SAMPLE_ROWS, _SAMPLE_VALUES = 20_000, 1_000_000


class Overview(NamedTuple):
    """Each part is None unless it was asked for."""

    repeats: Repeats | None = None
    sample: Floats | None = None  # of the good rows' values, as columns × rows; without time
    traces: Traces | None = None  # with time


class Sampler:
    """Gives each row a fixed pseudo-random key, and keeps the rows with the least."""

    def __init__(self) -> None:
        self._keys, self._values, self._read = np.zeros(0, np.uint64), np.zeros((0, 0)), 0

    def feed(self, batch: Batch) -> None:
        rows = np.flatnonzero(~batch.bad)
        keys = row_keys((self._read + rows)[:, None].astype(float))
        least = np.argsort(keys)[:_SAMPLE_ROWS]
        self._add(keys[least], batch.values[:, rows[least]])
        self._read += batch.height

    def merge(self, other: Sampler) -> None:
        self._add(other._keys, other._values)

    def finish(self) -> Floats:
        return self._values

    def _add(self, keys: np.ndarray, values: Floats) -> None:
        if len(self._keys):
            keys, values = np.concatenate([self._keys, keys]), np.hstack([self._values, values])
        kept = np.argsort(keys, kind="stable")[: min(_SAMPLE_ROWS, _SAMPLE_VALUES // len(values))]
        self._keys, self._values = keys[kept], values[:, kept]


class Survey:
    """`repeats` counts the exact copies, and `evidence` keeps what plots are drawn from."""

    def __init__(self, model: Model, *, repeats: bool, evidence: bool) -> None:
        self._counter = RepeatCounter(model.schema) if repeats else None
        self._sampler = Sampler() if evidence and not model.series else None
        self._tracer = Tracer(model.series.past) if evidence and model.series else None

    def feed(self, batch: Batch) -> None:
        for step in (self._counter, self._sampler, self._tracer):
            if step:
                step.feed(batch)

    def passing(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self.feed(batch)
            yield batch

    def merge(self, other: Survey) -> None:
        """Take in the rows that were surveyed elsewhere."""
        if self._counter and other._counter:
            self._counter.merge(other._counter)
        if self._sampler and other._sampler:
            self._sampler.merge(other._sampler)
        if self._tracer and other._tracer:
            self._tracer.merge(other._tracer)

    def finish(self) -> Overview:
        return Overview(
            repeats=self._counter.finish() if self._counter else None,
            sample=self._sampler.finish() if self._sampler else None,
            traces=self._tracer.finish() if self._tracer else None,
        )
