"""Anomalies in the training rows do not hide others, and a natural tail is not taken for them."""

import numpy as np
import pytest

from ocsvm_cli import Detector
from tests.conftest import normal
from tests.detection.test_context import by_kind, flagged, servers


def test_wild_cells_blind_no_column():
    rows = servers(1000).to_numpy(copy=True)
    rows[:20, 1] *= np.geomspace(2, 50, 20)
    new = [[50, 100, 20], [50, 500, 20], [100, 100, 20], [50, 100, 0]]
    assert list(flagged(Detector().fit(rows), new)) == [False, True, True, True]


def test_a_repeated_outage_is_set_aside_and_counted(ocsvm):
    frame = servers(1000).round(1)
    frame.iloc[::67] = 0, 900, 0
    frame.to_csv("train.csv", index=False)
    assert "1.5% of the rows" in ocsvm("fit", "train.csv", "-m", "m").err
    detector = Detector.load("m")
    found = flagged(detector, frame)
    assert found[::67].all() and flagged(detector, [[0.1, 890, 0]]).all()
    assert detector.inspect()["expected_alarm_rate"] == pytest.approx(found.mean(), abs=0.002)


def test_a_fifth_of_a_small_file_may_be_outliers():
    rows = np.random.default_rng(0).uniform(0, 3.4, (75, 4)).round(1)
    rows[:14] += [10, 20, 30, 9]
    assert sorted(Detector().rank(rows, 0, only_anomalies=True).index) == list(range(14))


def test_swapped_rows_do_not_set_the_cut():
    frame = by_kind({"A": 300, "B": 200, "C": 100}, 90, noise=0.015)
    frame.loc[40], frame.loc[70] = ("B", 300), ("C", 200)
    assert {40, 70} <= set(np.flatnonzero(flagged(Detector().fit(frame), frame)))


@pytest.mark.parametrize("code", [9999, 65535, -32768, -999.25, 7777])
def test_a_logger_s_code_does_not_erase_its_column(code):
    frame = servers(1000)
    frame.loc[::8, "load"] = code
    detector = Detector().fit(frame)
    assert list(flagged(detector, [[50, 100, 20], [50, 100, code], [50, 100, 400]])) == [0, 0, 1]
    assert detector.inspect()["missing_codes"] == [code] * (code != 7777)


def test_two_wild_cells_in_a_constant_hide_no_later_move():
    rows = normal(500, 4) * [1, 1, 1, 0]
    rows[[7, 90], 3] = 1e6, -3e4
    assert list(flagged(Detector().fit(rows), [[0, 0, 0, 0], [0, 0, 0, 0.5]])) == [False, True]


@pytest.mark.parametrize("shape", ["lognormal", "zeros", "sparse"])
def test_what_is_natural_stays(shape):
    rows = np.exp(2 * normal(2000, 3))
    if shape == "zeros":
        rows = 1000 + 10 * normal(2000, 3)
        rows[:15, 0] = 0
    elif shape == "sparse":
        rows *= normal(2000, 3, 1) > 2
    assert Detector().fit(rows).inspect()["gross_share"] <= 0.003
