"""Spread independent pieces of array work over the cores."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ocsvm_cli.arrays import Floats

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Task = TypeVar("Task")
Result = TypeVar("Result")

_SLICE_VALUES = 1 << 16

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)


def thread_count() -> int:
    """The threads that work may use: the limit in force, or every core open to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _jobs.get() or cores or 1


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
    step = max(fewest, min(8000, _SLICE_VALUES // width))
    return [slice(start, start + step) for start in range(0, rows, step)]


def by_slices(work: Callable[[slice], Floats], rows: int, width: int) -> Floats:
    """One number a row, worked out slice by slice.

    A few slices are taken in turn, which leaves the threads to the work inside them.
    """
    parts = slices(rows, width, fewest=640)
    if len(parts) < 8:
        return np.concatenate([np.zeros(0), *map(work, parts)])
    with serial_blas:
        return np.concatenate(spread(work, parts))
