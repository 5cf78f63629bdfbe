import math
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ocsvm_cli import threads
from ocsvm_cli.threads import by_slices, limit_threads, serial_blas, spread, thread_count

V1, V2 = "4:cpu,cpuacct:/docker/a\n3:cpuset:/b\n", "0::/jobs/nightly\n"


def machine(root, groups, files):
    """The files through which Linux shows a process its control groups."""
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | {"proc/self/cgroup": groups}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n" * (not text.endswith("\n")))
    return root


@pytest.mark.parametrize(
    ("groups", "files", "count"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "6400000 100000"}, 16),
        (V2, {"jobs/cpu.max": "300000 100000", "jobs/nightly/cpu.max": "500000 100000"}, 3),
        (V2, {"jobs/cpu.max": "max 100000", "jobs/nightly/cpu.max": "500000 100000"}, 5),
        (V1, {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "50000"}, 4),
        (V1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_threads_keep_to_a_cpu_quota(groups, files, count, tmp_path, monkeypatch):
    monkeypatch.setattr(threads, "_ROOT", machine(tmp_path, groups, files))
    monkeypatch.setattr(threads.os, "sched_getaffinity", lambda _: range(16), raising=False)
    assert thread_count() == count
    with limit_threads(7), limit_threads(None):
        assert thread_count() == 7


def test_there_is_no_quota_without_control_groups(tmp_path):
    assert threads.cpu_quota(tmp_path) == math.inf


@pytest.mark.parametrize("jobs", [1, 3, 64])
@pytest.mark.parametrize(("rows", "width"), [(0, 1), (5, 1), (70_001, 10), (3000, 5000)])
def test_slices_come_back_whole_and_in_order(rows, width, jobs):
    numbers = np.arange(rows)
    with limit_threads(jobs):
        assert np.array_equal(by_slices(lambda part: numbers[part], rows, width), numbers)


def test_tasks_run_side_by_side_and_a_helper_s_error_reaches_the_caller():
    caller, both = threading.current_thread(), threading.Barrier(2, timeout=30)

    def work(_):
        both.wait()
        if threading.current_thread() is not caller:
            raise KeyError(thread_count())

    with limit_threads(2), pytest.raises(KeyError, match="1"):
        spread(work, range(2))


def test_blas_gets_its_threads_back_when_the_last_caller_leaves():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        before = counts()
        with serial_blas:
            with serial_blas:
                pass
            assert 1 in counts()
        assert counts() == before
