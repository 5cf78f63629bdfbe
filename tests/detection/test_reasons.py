import runpy

import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector
from tests.conftest import DAY, SAMPLES, normal


def test_every_planted_fault_is_flagged_and_its_column_named(ocsvm, model):
    rows = ocsvm("predict", DAY, "-m", model, "--explain").rows
    for row, column, _ in runpy.run_path(str(SAMPLES / "make.py"))["FAULTS"]:
        assert rows[row - 1]["prediction"] == "-1"
        assert rows[row - 1]["reasons"].startswith(column + " ")
    assert rows[39]["reasons"] == "latency_ms 912 (about 91 from requests)"
    assert rows[8]["reasons"] == "cpu_pct 66.0 (about 30 from requests)"
    assert sum(row["prediction"] == "-1" for row in rows) < 7 + 10


def test_a_column_pushed_far_out_is_the_first_reason():
    def make(count, seed):
        rows = normal(count, 12, seed) @ (np.eye(12) + normal(12, 12, 5) / 3)
        return np.hstack([rows[:, :8], np.exp(rows[:, 8:] / 2)]) * 10.0 ** np.arange(-6, 6)

    train, pushed, columns = make(1500, 0), make(360, 1), np.arange(360) % 12
    pushed[np.arange(360), columns] += 8 * train.std(axis=0)[columns]
    reasons = Detector().fit(train).score(pushed, explain=True)["reasons"]
    assert (
        np.mean([r.split()[0] == f"column_{j + 1}" for r, j in zip(reasons, columns, strict=True)])
        >= 0.95
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"fixed": 5.001}, "fixed 5.001 (always 5)"),
        ({"zone": "mars"}, "zone mars (never seen)"),
        ({"zone": None}, "zone blank (never seen)"),
        ({"a": np.nan}, "a blank (never seen)"),
        ({"a": 900.0, "zone": "mars"}, "a 900 (usual -1.5 to 1.5); zone mars (never seen)"),
    ],
)
def test_things_never_seen_count_against_a_row(change, reason):
    frame = pd.DataFrame(normal(300, 6), columns=list("abcdef")).assign(
        fixed=5.0, zone=["eu", "us"] * 150
    )
    frame["a"] = frame["a"].clip(-1.5, 1.5)
    usual = pd.DataFrame([dict.fromkeys("abcdef", 0.0) | {"fixed": 5.0, "zone": "eu"}])
    found = Detector().fit(frame).predict(pd.concat([usual, usual.assign(**change)]), explain=True)
    assert list(found["prediction"]) == [1, -1]
    assert list(found["reasons"]) == ["", reason]


def test_other_kernels_blame_the_column_that_pulls_against_w():
    detector = Detector(nu=0.1, kernel="linear").fit(normal(300, 3) + 10)
    found = detector.rank(np.array([[14.0, 1, 10]]))
    assert found["reasons"].iloc[0].startswith("column_2 1 ") and found["log_ratio"].isna().all()


@pytest.mark.parametrize(("count", "wild"), [(30, 1), (200, 5)])
def test_outliers_do_not_widen_the_usual_range(count, wild):
    rows = normal(count, 3).clip(-1, 1)
    rows[:wild, 0] = 1e6
    assert set(Detector().rank(rows, wild)["reasons"]) == {"column_1 1000000 (usual -1 to 1)"}
