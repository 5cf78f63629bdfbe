"""How soon a piped row is answered, and whether memory stays flat."""

import os
import shlex
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import OCSVM, heading, process, row
from benchmarks.tables import made_up, write_csv


def run(_: Path | None) -> None:
    with TemporaryDirectory() as name:
        table, model = (
            write_csv(made_up(1_000_000, 10), Path(name, "t.csv")),
            Path(name, "m.joblib"),
        )
        process([OCSVM, "fit", table, "-m", model, "-q"], runs=1)
        delays = _delays(table, model)
        heading("measure", "result")
        row(
            "a row to a waiting `score`, median and worst of 200",
            f"{np.median(delays):.1f} ms, {max(delays):.1f} ms",
        )
        for copies in (1, 3):  # the header comes again with each copy, as after log rotation
            files = shlex.join([str(table)] * copies)
            usage = process(
                ["sh", "-c", f"cat {files} | {shlex.join([OCSVM, 'score', '-m', str(model)])}"],
                runs=1,
            )
            row(f"{copies} million piped rows", f"{usage.seconds:.1f} s, {usage.megabytes:.0f} MB")


def _delays(table: Path, model: Path) -> list[float]:
    with table.open("rb") as file:
        header, first, *rows = (file.readline() for _ in range(202))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    command, pipe, delays = [OCSVM, "score", "-m", model], subprocess.PIPE, []
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as scorer:
        assert scorer.stdin and scorer.stdout
        os.write(scorer.stdin.fileno(), header + first)
        scorer.stdout.readline()
        scorer.stdout.readline()
        for line in rows:
            time.sleep(0.005)
            began = time.perf_counter()
            os.write(scorer.stdin.fileno(), line)
            scorer.stdout.readline()
            delays.append(1000 * (time.perf_counter() - began))
    return delays
