"""Spread independent pieces of array work over the cores."""

from __future__ import annotations

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from ocsvm_cli.arrays import Floats

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Task = TypeVar("Task")
Result = TypeVar("Result")

# A slice has at most this many rows, and about as many values as fit a core's own cache.
_MOST_ROWS, _CACHED_VALUES = 8000, 1 << 16
# A slice that is one thread's task is larger, since kernel sums make many calls for each.
_FEWEST_TASK_ROWS, _TASK_VALUES = 640, 1 << 19

# One pass over an array is worth spreading over threads from this many values.
THREADED_VALUES = 300_000
_ROOT = Path("/")

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)


class Cached(Generic[Result]):
    """`functools.cached_property` without Python 3.11's lock, which all instances share."""

    def __init__(self, method: Callable[[Any], Result]) -> None:
        self._method = method

    def __get__(self, instance: object, _: type) -> Result:
        value = vars(instance)[self._method.__name__] = self._method(instance)
        return value


def thread_count() -> int:
    """The threads that work may use: the limit in force, or every core open to this process."""
    if jobs := _jobs.get():
        return jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cpu_quota(_ROOT)))


@cache
def cpu_quota(root: Path) -> float:
    """How many cores' time Linux's control groups allow this process, or infinity.

    The least quota of its group and the groups above it counts. In a container, the group's path
    may not exist, and the top folder then stands for it.
    """
    quotas = [math.inf]
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # version 2
            top, files = "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            top, files = "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            words = " ".join(_read(root / top / folder / name) for name in files).split()
            if len(words) == 2 and words[0].isdigit():  # no quota is "max" or -1
                quotas.append(int(words[0]) / int(words[1]))
    return min(quotas)


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


@contextmanager
def limit_threads(jobs: int | None) -> Iterator[None]:
    """Use at most `jobs` threads inside the block; None keeps the limit in force."""
    token = _jobs.set(jobs or _jobs.get())
    try:
        yield
    finally:
        _jobs.reset(token)


class _SerialBlas:
    """Holds BLAS to one thread: its own threads would fight ours and change the rounding.

    The limit belongs to the process, so the last caller to leave restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit = _blas().limit(limits=1)
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(helpers: int) -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(helpers, thread_name_prefix="ocsvm")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def spread(
    work: Callable[[Task], Result], tasks: Iterable[Task], worthwhile: bool = True
) -> list[Result]:
    """`[work(task) for task in tasks]`, on several threads where that is `worthwhile`.

    The caller works too, and an exception such as Ctrl-C drops the tasks not yet begun.
    """
    queue = deque(enumerate(tasks))
    results: list[Any] = [None] * len(queue)

    def drain() -> None:
        try:
            while True:
                try:
                    place, task = queue.popleft()
                except IndexError:
                    return
                results[place] = work(task)
        finally:
            queue.clear()

    def help_out() -> None:
        with limit_threads(1):
            drain()

    helpers = thread_count() - 1 if worthwhile else 0
    started = [_pool(helpers).submit(help_out) for _ in range(min(helpers, len(queue) - 1))]
    drain()
    for helper in started:
        if not helper.cancel():
            helper.result()
    return results


def slices(rows: int, width: int, fewest: int = 64) -> list[slice]:
    """Runs of at least `fewest` rows that are small enough to stay in the cache."""
    step = max(fewest, min(_MOST_ROWS, _CACHED_VALUES // width))
    return [slice(start, start + step) for start in range(0, rows, step)]


def by_slices(work: Callable[[slice], Floats], rows: int, width: int) -> Floats:
    """One number a row, worked out slice by slice.

    The slices do not depend on the number of threads, so that rounding does not either. Fewer
    slices than threads are taken in turn, which leaves the threads to the work inside them.
    """
    count = -(-rows // max(_FEWEST_TASK_ROWS, min(_MOST_ROWS, _TASK_VALUES // width)))
    if count <= 1:
        return work(slice(0, rows)) if rows else np.zeros(0)
    step = -(-rows // (count + count % 2))  # an even number keeps two cores equally busy
    parts = [slice(start, start + step) for start in range(0, rows, step)]
    with serial_blas:
        return np.concatenate(spread(work, parts, len(parts) >= thread_count()))
