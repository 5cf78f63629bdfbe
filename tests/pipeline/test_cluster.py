import signal
import socket
import subprocess
import sys
import time

import pytest
from distributed import Client

from ocsvm_cli import Detector, InputError
from ocsvm_cli.pipeline.run import Request
from ocsvm_cli.pipeline.source import Files
from tests.conftest import DAY, ENVIRONMENT, start


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def models_held(address):
    with Client(address) as client:
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [sum(name.startswith("ocsvm") for name in names) for names in plugins.values()]


def wait_for_models_held(address, most=0):
    for _ in range(300):
        if max(models_held(address)) <= most:
            return
        time.sleep(0.1)
    pytest.fail("the model stayed on the cluster")


def run_that_has_begun(model, files, address):
    pieces = Detector.load(model).stream(Files(files, address), Request(), len)
    next(pieces)
    return pieces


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
        yield address, processes[0], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_a_local_run_s_output_or_a_clear_error_whatever_dies(
    cluster, ocsvm, write, day, model, monkeypatch
):
    address, scheduler, workers = cluster
    files = [write(day[0] + "".join(day[1 + n :] * 4), f"{n}.csv").name for n in range(12)]
    for command in (
        ["score", "--format", "jsonl"],
        ["rank", "-n", 30, "--format", "table"],
        ["predict", "--only-anomalies", "--fail-on-anomaly"],
    ):
        line = [*command, *files, "-m", model]
        assert ocsvm(*line, "--scheduler", address) == ocsvm(*line)
    line = ["score", files[0], write("".join(day[:5]) + "cut,short\n", "bad.csv"), "-m", model]
    assert ocsvm(*line, "--scheduler", address) == ocsvm(*line)

    # Every file has a host that the model lacks, and the driver is told once.
    Detector(by="host").fit(write("".join(r for r in day if "web-3" not in r), "two.csv")).save(
        "by"
    )
    warned = ocsvm("score", *files[:3], "-m", "by", "--scheduler", address)
    assert warned.status == 0 and warned.err.count("host web-3 is new") == 1
    wait_for_models_held(address)

    # A file's output overfills the pipe, so the run waits midway until it is read.
    line = ["predict", *files, "-m", model, "--explain"]
    with start(*line, "--scheduler", address) as driver:
        begun = driver.stdout.read(100_000)
        assert models_held(address) == [1, 1]
        workers[0].kill()
        assert (begun + driver.stdout.read()).decode() == ocsvm(*line).out
        assert (driver.wait(), driver.stderr.read()) == (0, b"")
    wait_for_models_held(address)

    pieces, other = (run_that_has_begun(model, files, address) for _ in range(2))
    with monkeypatch.context() as impatient:
        impatient.setattr("ocsvm_cli.pipeline.cluster.ANSWER_SECONDS", 0.2)
        impatient.setattr("ocsvm_cli.pipeline.cluster.CONNECT_SECONDS", 0.2)
        scheduler.send_signal(signal.SIGSTOP)
        with pytest.raises(InputError, match="no longer answers"):
            list(pieces)
        scheduler.send_signal(signal.SIGCONT)
    wait_for_models_held(address, 1)  # that of the other run

    workers[1].kill()
    with Client(address) as client:
        while client.nthreads():
            time.sleep(0.05)
    monkeypatch.setattr("ocsvm_cli.pipeline.cluster.WORKER_SECONDS", 1)
    ocsvm(*line, "--scheduler", address).refuses("no workers")

    monkeypatch.setattr("ocsvm_cli.pipeline.cluster.ANSWER_SECONDS", 0.2)
    monkeypatch.setattr("ocsvm_cli.pipeline.cluster.CONNECT_SECONDS", 0.2)
    scheduler.kill()
    with pytest.raises(InputError, match="no longer answers"):
        list(other)


def test_an_unreachable_scheduler_is_a_clear_error(ocsvm, model, monkeypatch):
    monkeypatch.setattr("ocsvm_cli.pipeline.cluster.CONNECT_SECONDS", 0.5)
    address = free_address()
    ocsvm("score", DAY, "-m", model, "--scheduler", address).refuses("cannot reach", address)
    ocsvm("rank", DAY, "--scheduler", address).refuses("needs a model")
