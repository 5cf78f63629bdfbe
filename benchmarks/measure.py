"""Timing, peak memory and Markdown rows."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

OCSVM = str(Path(sys.executable).with_name("ocsvm"))

# A child's peak memory starts from its parent's, so a small process stands in between.
_WATCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def best_time(work: Callable[[], object], budget: float = 2.0, most: int = 5) -> float:
    """The fastest of up to `most` runs; no run starts once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < most and sum(times) < budget:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def process(command: Sequence[object], runs: int = 3) -> Usage:
    """The fastest of `runs` whole processes."""
    watched = [sys.executable, "-c", _WATCHER, *map(str, command)]
    lines = [subprocess.check_output(watched, text=True).split() for _ in range(runs)]
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return min(Usage(float(seconds), int(peak) / unit) for seconds, peak in lines)


def geometric_mean(values: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


def heading(*names: str) -> None:
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells: object) -> None:
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)
