"""Run the same per-file work on a Dask cluster, one task a file, and give the results in order."""

from __future__ import annotations

import logging
import operator
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from ocsvm_cli import __version__
from ocsvm_cli.errors import InputError
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.reader import read_tables
from ocsvm_cli.io.streams import STDIN
from ocsvm_cli.table.table import Table
from ocsvm_cli.threads import limit_threads

try:
    from distributed import Client, KilledWorker, WorkerPlugin, get_worker
except ImportError:
    raise InputError('--scheduler needs Dask: in the clone, run pip install ".[dask]"') from None

CONNECT_SECONDS = 4
WORKER_SECONDS = 60


class Job(NamedTuple):
    """What each worker does to a file."""

    work: Callable[[Iterable[Table]], Iterable[Any]]
    reading: ReadOptions
    schema: Schema
    threads: int | None

    def tables(self, path: str, layout: Table | None = None) -> Iterator[Table]:
        return read_tables([path], self.reading, self.schema.hints(), layout=layout)


def on_cluster(address: str, job: Job, paths: Sequence[str]) -> Iterator[Any]:
    """The pieces that the job's work gives for each file, one piece in memory at a time."""
    if STDIN in paths:
        raise InputError("--scheduler needs files that the workers can open, not standard input")
    with _connect(address) as client, _installed(client, job) as name:
        files = deque(os.path.abspath(path) for path in paths)
        layout = client.submit(_layout, name, files[0], pure=False)
        running: deque[Any] = deque()
        while files or running:
            while files and len(running) < 2 * max(1, sum(client.nthreads().values())):
                running.append(client.submit(_run, name, layout, files.popleft(), pure=False))
            pieces = running.popleft()
            for place in range(_result(client, client.submit(len, pieces))):
                piece = _result(client, client.submit(operator.getitem, pieces, place))
                if isinstance(piece, InputError):
                    raise piece
                yield piece


class _Plugin(WorkerPlugin):  # type: ignore[misc]
    """The work and its model, sent once to each worker, those that join later included.

    As a task's result it would be dropped and fetched again whenever Dask trims its replicas.
    """

    def __init__(self, job: Job) -> None:
        self.version, self.packed = __version__, pickle.dumps(job)

    def setup(self, worker: object) -> None:
        self.job = pickle.loads(self.packed) if self.version == __version__ else None


@contextmanager
def _installed(client: Any, job: Job) -> Iterator[str]:
    name = f"ocsvm-{os.urandom(8).hex()}"
    try:
        try:
            client.register_plugin(_Plugin(job), name=name)
        except (ImportError, AttributeError) as error:
            raise InputError(f"the cluster needs ocsvm {__version__} installed: {error}") from None
        yield name
    finally:
        with suppress(Exception):  # the scheduler may be gone
            client.unregister_worker_plugin(name)


def _job(name: str) -> Job:
    plugin = get_worker().plugins[name]
    if plugin.job is None:
        raise InputError(f"a worker has ocsvm {__version__}, but the driver has {plugin.version}")
    job: Job = plugin.job
    return job


def _connect(address: str) -> Any:
    logging.disable()  # Dask reports each hitch that it recovers from; a healthy run is silent
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def _result(client: Any, future: Any) -> Any:
    """Wait for as long as there are workers to wait for."""
    idle = 0
    while idle < WORKER_SECONDS:
        try:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                idle = 0 if client.nthreads() else idle + 1
        except (KilledWorker, CancelledError, OSError, ImportError) as error:
            raise InputError(f"the cluster could not finish: {error}") from None
    raise InputError(
        f"the scheduler has had no workers for {WORKER_SECONDS} s; start `dask worker`"
    )


def _layout(name: str, path: str) -> Table:
    return next(_job(name).tables(path))._replace(columns=[])


def _run(name: str, layout: Table, path: str) -> list[Any]:
    """A file's pieces, and after them the error that ended it, as in a local run."""
    job = _job(name)
    pieces: list[Any] = []
    # A worker with several threads already runs that many files at once.
    with limit_threads(job.threads or (1 if get_worker().state.nthreads > 1 else None)):
        try:
            pieces.extend(job.work(job.tables(path, layout)))
        except InputError as error:
            pieces.append(error)
    return pieces
