"""Run the same per-file work on a Dask cluster, one task a file, and give the results in order."""

from __future__ import annotations

import logging
import operator
import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing, suppress
from typing import Any, NamedTuple

from ocsvm_cli import __version__
from ocsvm_cli.errors import InputError, OcsvmWarning, warn, warning_sink
from ocsvm_cli.features.schema import Schema
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.reader import read_tables
from ocsvm_cli.io.streams import STDIN
from ocsvm_cli.table.table import Table
from ocsvm_cli.threads import limit_threads

try:
    from distributed import Client, KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker
except ImportError:
    raise InputError('--scheduler needs Dask: in the clone, run pip install ".[dask]"') from None

CONNECT_SECONDS = 4
ANSWER_SECONDS = 15  # a scheduler that is silent for this long is taken to have gone
WORKER_SECONDS = 60
_LOOK_SECONDS = 1  # between two looks at the cluster, while an answer is awaited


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
    with closing(_Cluster(address)) as cluster:
        ask, client, name = cluster.ask, cluster.client, cluster.install(job)
        files = deque(os.path.abspath(path) for path in paths)
        layout = ask(client.submit, _layout, name, files[0])
        running: deque[Any] = deque()
        warned: set[str] = set()
        while files or running:
            room = 2 * max(1, cluster.threads())
            while files and len(running) < room:
                running.append(ask(client.submit, _run, name, layout, files.popleft(), pure=False))
            pieces = running.popleft()
            for place in range(cluster.compute(len, pieces)):
                piece = cluster.compute(operator.getitem, pieces, place)
                if isinstance(piece, InputError):
                    raise piece
                if not isinstance(piece, OcsvmWarning):
                    yield piece
                elif str(piece) not in warned:
                    warned.add(str(piece))
                    warn(str(piece))


class _Cluster:
    """A client that waits only while the scheduler answers and has workers."""

    def __init__(self, address: str) -> None:
        logging.disable()  # Dask reports each hitch that it recovers from; a healthy run is silent
        try:
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._address = address

    def install(self, job: Job) -> str:
        """Send the job to the workers, and return the name under which they hold it."""
        name = f"ocsvm-{os.urandom(8).hex()}"
        self.ask(self.client.register_plugin, _Tidier(self.client.id, name), name=name)
        self.ask(self.client.register_plugin, _Plugin(job), name=name)
        return name

    def threads(self) -> int:
        """Of all the workers together."""
        try:
            by_worker = self.client.sync(
                self.client.scheduler.ncores, callback_timeout=ANSWER_SECONDS
            )
        except Exception:  # Dask has many ways to say that a connection is lost
            raise InputError(f"the Dask scheduler at {self._address} no longer answers") from None
        return int(sum(by_worker.values()))

    def compute(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.ask(lambda: self.client.submit(function, *arguments).result())

    def ask(self, call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Dask's own calls wait for ever on a frozen scheduler, so another thread makes them."""
        answer: Future[Any] = Future()

        def attempt() -> None:
            try:
                answer.set_result(call(*arguments, **keywords))
            except BaseException as error:
                answer.set_exception(error)

        threading.Thread(target=attempt, daemon=True).start()
        idle = 0
        while not wait([answer], _LOOK_SECONDS).done:
            idle = 0 if self.threads() else idle + _LOOK_SECONDS
            if idle >= WORKER_SECONDS:
                raise InputError(
                    f"the scheduler has had no workers for {WORKER_SECONDS} s; start `dask worker`"
                )
        if (error := answer.exception()) and not isinstance(error, InputError):
            self.threads()  # if the scheduler has gone, that is the cause to name
            if isinstance(error, ImportError | AttributeError):
                raise InputError(f"the cluster needs ocsvm {__version__} installed: {error}")
            if isinstance(error, KilledWorker | CancelledError | OSError):
                raise InputError(f"the cluster could not finish: {error}")
        return answer.result()

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone
            self.client.close(timeout=CONNECT_SECONDS / 2)


class _Tidier(SchedulerPlugin):  # type: ignore[misc]
    """Takes the model off the cluster when its driver has gone, however that came about."""

    def __init__(self, driver: str, name: str) -> None:
        self.driver, self.name = driver, name

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.driver:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


class _Plugin(WorkerPlugin):  # type: ignore[misc]
    """The work and its model, sent once to each worker, those that join later included.

    As a task's result it would be dropped and fetched again whenever Dask trims its replicas.
    """

    def __init__(self, job: Job) -> None:
        self.version, self.packed = __version__, pickle.dumps(job)

    def setup(self, worker: object) -> None:
        self.job = pickle.loads(self.packed) if self.version == __version__ else None


def _job(name: str) -> Job:
    plugin = get_worker().plugins[name]
    if plugin.job is None:
        raise InputError(f"a worker has ocsvm {__version__}, but the driver has {plugin.version}")
    job: Job = plugin.job
    return job


def _layout(name: str, path: str) -> Table:
    return next(_job(name).tables(path))._replace(columns=[])


def _run(name: str, layout: Table, path: str) -> list[Any]:
    """A file's pieces and warnings, and after them the error that ended it, as in a local run."""
    job = _job(name)
    pieces: list[Any] = []
    token = warning_sink.set(pieces.append)
    # A worker with several threads already runs that many files at once.
    with limit_threads(job.threads or (1 if get_worker().state.nthreads > 1 else None)):
        try:
            for piece in job.work(job.tables(path, layout)):
                pieces.append(piece)
        except InputError as error:
            pieces.append(error)
        finally:
            warning_sink.reset(token)
    return pieces
