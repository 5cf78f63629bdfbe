import socket
import subprocess
import sys
import time

import pytest
from distributed import Client

from tests.conftest import DAY, ENVIRONMENT, start


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def models_held(address):
    with Client(address) as client:
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [sum(name.startswith("ocsvm") for name in names) for names in plugins.values()]


@pytest.fixture
def cluster(tmp_path):
    """`dask scheduler` and two `dask worker`s on loopback."""
    address = free_address()
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--host", "127.0.0.1"]
    scheduler = ["scheduler", "--port", address.rsplit(":", 1)[1], *quiet]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", *quiet]
    (elsewhere := tmp_path / "elsewhere").mkdir()
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *words],
            cwd=elsewhere,
            env=ENVIRONMENT,
            stderr=subprocess.DEVNULL,
        )
        for words in (scheduler, worker, worker)
    ]
    try:
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_a_local_run_s_output_even_when_a_worker_dies(
    cluster, ocsvm, write, day, model, monkeypatch
):
    address, workers = cluster
    files = [write(day[0] + "".join(day[1 + n :] * 4), f"{n}.csv").name for n in range(12)]
    for command in (
        ["score", "--format", "jsonl"],
        ["rank", "-n", 30],
        ["predict", "--only-anomalies", "--fail-on-anomaly"],
    ):
        line = [*command, *files, "-m", model]
        assert ocsvm(*line, "--scheduler", address) == ocsvm(*line)
    line = ["score", files[0], write("".join(day[:5]) + "cut,short\n", "bad.csv"), "-m", model]
    assert ocsvm(*line, "--scheduler", address) == ocsvm(*line)

    # A file's output overfills the pipe, so the run waits midway until it is read.
    line = ["predict", *files, "-m", model, "--explain"]
    with start(*line, "--scheduler", address) as driver:
        begun = driver.stdout.read(100_000)
        assert models_held(address) == [1, 1]
        workers[0].kill()
        assert (begun + driver.stdout.read()).decode() == ocsvm(*line).out
        assert (driver.wait(), driver.stderr.read()) == (0, b"")
    assert models_held(address) == [0]

    workers[1].kill()
    with Client(address) as client:
        while client.nthreads():
            time.sleep(0.05)
    monkeypatch.setattr("ocsvm_cli.pipeline.cluster.WORKER_SECONDS", 1)
    ocsvm(*line, "--scheduler", address).refuses("no workers")


def test_an_unreachable_scheduler_is_a_clear_error(ocsvm, model, monkeypatch):
    monkeypatch.setattr("ocsvm_cli.pipeline.cluster.CONNECT_SECONDS", 0.5)
    address = free_address()
    ocsvm("score", DAY, "-m", model, "--scheduler", address).refuses("cannot reach", address)
    ocsvm("rank", DAY, "--scheduler", address).refuses("needs a model")
