import csv
import io
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from ocsvm_cli import Detector
from ocsvm_cli.cli.main import main

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
WEEK, DAY = SAMPLES / "metrics_week.csv", SAMPLES / "metrics_day.csv"
PROGRAM = [sys.executable, "-m", "ocsvm_cli"]
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONUNBUFFERED", "NO_COLOR", "FORCE_COLOR", "COLUMNS")
}


def normal(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def start(*arguments, **options):
    """The real program, with pipes on all three streams unless told otherwise."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [*PROGRAM, *map(str, arguments)], **{"env": ENVIRONMENT} | pipes | options
    )


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    def column(self, name, kind=str):
        return [kind(row[name]) for row in self.rows]

    def refuses(self, *words):
        """Exit 2 with one line that holds all the words."""
        assert (self.status, self.err.count("\n")) == (2, 1), self.err
        assert "unexpected" not in self.err
        assert all(word in self.err for word in words), self.err


@pytest.fixture
def ocsvm(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return Run(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Fitted on the clean week of server metrics."""
    path = tmp_path_factory.mktemp("model") / "web.joblib"
    Detector().fit(WEEK).save(path)
    return path


@pytest.fixture
def day():
    """The lines of the faulty day, header first."""
    return DAY.read_text().splitlines(keepends=True)
