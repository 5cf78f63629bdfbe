"""Where a run's rows come from: files, here or on a cluster, or data that a program holds."""

from __future__ import annotations

import os
import select
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from ocsvm_cli.features.schema import Schema
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.memory import table_from_data
from ocsvm_cli.io.reader import read_tables
from ocsvm_cli.io.streams import STDIN
from ocsvm_cli.table.table import Table

Piece = TypeVar("Piece")
_PAUSE_SECONDS = 0.02


class Files(NamedTuple):
    """Files that are read one after another; "-" is standard input."""

    paths: Sequence[str]
    scheduler: str | None = None  # the address of a Dask cluster that is to score them
    jobs: int | None = None  # the threads of each of its workers


class Source:
    def __init__(self, data: Any, reading: ReadOptions) -> None:
        self._data = Files([os.fspath(data)]) if isinstance(data, str | os.PathLike) else data
        self._reading = reading

    @property
    def scheduler(self) -> str | None:
        return self._data.scheduler if isinstance(self._data, Files) else None

    @property
    def can_be_read_again(self) -> bool:
        paths = self._data.paths if isinstance(self._data, Files) else ()
        return all(
            path != STDIN and (os.path.isfile(path) or os.path.isdir(path)) for path in paths
        )

    def paused(self) -> bool:
        """Whether the next rows will have to be waited for.

        Only standard input can be asked. Any other pipe is taken to pause after each table.
        """
        paths = self._data.paths if isinstance(self._data, Files) else ()
        if any(path != STDIN and not os.path.isfile(path) for path in paths):
            return True
        if STDIN not in paths:
            return False
        return os.name != "posix" or not select.select([sys.stdin], [], [], _PAUSE_SECONDS)[0]

    def tables(self, schema: Schema | None = None) -> Iterator[Table]:
        """The rows from their start. A model's `schema` helps to read them."""
        if isinstance(self._data, Files):
            yield from read_tables(self._data.paths, self._reading, schema and schema.hints())
        else:
            table = table_from_data(self._data)
            yield schema.name_columns(table) if schema else table

    def map(
        self, work: Callable[[Iterable[Table]], Iterable[Piece]], schema: Schema
    ) -> Generator[Piece, None, None]:
        """What `work` gives for all the tables; on a cluster, for each file's in turn."""
        if self.scheduler is None:
            yield from work(self.tables(schema))
            return
        from ocsvm_cli.pipeline.cluster import Job, on_cluster

        job = Job(work, self._reading, schema=schema, threads=self._data.jobs)
        yield from on_cluster(self.scheduler, job, self._data.paths)
