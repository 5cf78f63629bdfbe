"""The paths that only many rows, or many batches, take."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector
from ocsvm_cli.io import streams
from tests.conftest import DAY, normal


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 700)


def test_one_outlier_among_many_rows_is_the_one_flagged():
    detector, rows = Detector().fit(normal(300, 2)), normal(70_000, 2, 1).clip(-1, 1)
    rows[1234] = 50
    assert list(detector.predict(rows, only_anomalies=True).index) == [1234]
    assert list(np.flatnonzero(detector.decision_function(rows) < 0)) == [1234]


@pytest.mark.parametrize("top", [0, 1, 12])
def test_a_ranking_does_not_depend_on_the_batches(top, ocsvm, model, request):
    line = ["rank", DAY, "-m", model, "-n", top, "--summary", "s.json"]
    whole = ocsvm(*line).column("row")
    request.getfixturevalue("small_batches")
    assert ocsvm(*line).column("row") == whole
    flagged = ocsvm("predict", DAY, "-m", model).column("prediction").count("-1")
    assert json.loads(Path("s.json").read_text())["rows_flagged"] == flagged


@pytest.mark.usefixtures("small_batches")
def test_a_file_read_in_batches_gives_one_frame(model):
    detector = Detector.load(model)
    from_file, from_frame = (
        detector.predict(data, explain=True, only_anomalies=True)
        for data in (DAY, pd.read_csv(DAY))
    )
    assert list(from_file.index) == list(from_frame.index)
    assert list(from_file["timestamp"]) == list(from_frame["timestamp"])
    assert list(from_file["p_value"]) == list(from_frame["p_value"])


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("command", [["rank"], ["evaluate", "--truth", "fault"]])
def test_a_late_bad_row_stops_the_run(command, ocsvm, model, write, day):
    path = write("".join([*day[:200], "cut,off\n", *day[200:]]))
    ocsvm(*command, path, "-m", model).refuses("line 201")
