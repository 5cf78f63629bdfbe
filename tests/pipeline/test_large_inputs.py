"""The paths that only many rows, or many batches, take."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector
from ocsvm_cli.detection import thinning
from ocsvm_cli.io import streams
from ocsvm_cli.pipeline import replay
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


@pytest.mark.parametrize("settings", [{}, {"nu": 0.2}])
def test_quick_scores_have_only_true_digits_and_exact_verdicts(settings):
    detector, rows = Detector(**settings).fit(normal(400, 3)), normal(6000, 3, 1)
    quick = detector.predict(rows)
    exact = pd.concat([detector.predict(part) for part in np.split(rows, 2)], ignore_index=True)
    assert quick["prediction"].equals(exact["prediction"])
    assert ((quick["score"] < 0) == (exact["prediction"] < 0)).all()
    assert quick["log_ratio"].to_numpy() == pytest.approx(exact["log_ratio"], abs=6.5e-5)
    assert quick["score"].to_numpy() == pytest.approx(exact["score"], abs=6.5e-5)
    assert quick["p_value"].to_numpy() == pytest.approx(exact["p_value"], rel=0.0051)
    assert (quick["log_ratio"] == quick["log_ratio"].round(4)).mean() > 0.5


@pytest.fixture
def too_large(monkeypatch, write):
    """A file that is sampled, with a few rows that a sample would miss."""
    monkeypatch.setattr(streams, "CHUNK_BYTES", 20_000)
    monkeypatch.setattr(thinning, "MOST_CELLS", 20_000)
    monkeypatch.setattr(thinning, "SAMPLE_ROWS", 600)
    frame = pd.DataFrame(normal(12_000, 2).clip(-2.5, 2.5).round(3), columns=["a", "b"])
    frame = frame.assign(n=range(12_000), kind=["x", "y"] * 6000, fixed=5)
    frame.loc[9001, "kind"], frame.loc[9500, "b"], frame.loc[11_000, "a"] = "rare", None, 80
    return write(frame.to_csv(index=False))


def test_a_sampled_file_is_known_whole(too_large):
    detector = Detector(max_train_rows=300).fit(too_large)
    facts = detector.inspect()
    assert (facts["rows"], facts["columns_skipped"]) == (12_000, {"n": "row counter"})
    assert facts["calibration_rows"] < 1500
    new = pd.DataFrame({"a": 0, "b": [0, None], "kind": ["rare", "x"], "fixed": 5})
    assert not any("never" in reason for reason in detector.score(new, explain=True)["reasons"])


@pytest.mark.parametrize("piped", [False, True])
def test_a_sampled_file_is_ranked_in_a_second_pass(piped, too_large, ocsvm, monkeypatch):
    monkeypatch.setattr(replay, "_SPOOL_BYTES", 1000)
    with too_large.open() as file:
        monkeypatch.setattr("sys.stdin", file)
        run = ocsvm("rank", "-" if piped else too_large, "-n", 3, "--max-train-rows", 300)
    assert sorted(run.column("row", int)) == [9002, 9501, 11_001]


def test_a_bad_row_outside_the_sample_is_found(too_large, ocsvm):
    too_large.write_text(too_large.read_text().replace(",10007,", ",cut\n0,0,10007,"))
    line = ["fit", too_large, "-m", "m", "--max-train-rows", 300]
    ocsvm(*line).refuses("line 10009")
    assert "skipped 1 of 12,001" in ocsvm(*line, "--on-bad-row", "skip").err


def test_a_wild_first_row_does_not_shorten_a_bounded_ranking():
    rows = normal(70_000, 2)
    rows[0] = 50
    detector = Detector().fit(normal(300, 2, seed=1))
    every = detector.rank(rows, n=0)["row"]
    assert list(detector.rank(rows, n=30)["row"]) == list(every[:30])
