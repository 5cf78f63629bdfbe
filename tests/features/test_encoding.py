import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing

from ocsvm_cli import Detector, OneClassSVMDetector
from tests.conftest import normal


@pytest.mark.parametrize(
    ("scale", "scaler"),
    [
        ("auto", preprocessing.StandardScaler()),
        ("robust", preprocessing.RobustScaler()),
        ("minmax", preprocessing.MinMaxScaler()),
        ("none", preprocessing.FunctionTransformer()),
    ],
)
def test_nu_alone_is_the_bare_method_on_scaled_columns(scale, scaler):
    rows, new = (normal(300, 3, seed) * [1, 10, 0] + 4 for seed in (0, 1))
    bare = OneClassSVMDetector(gamma="scale", tol=1e-7).fit(scaler.fit_transform(rows))
    scores = Detector(nu=0.1, scale=scale, tol=1e-7).fit(rows).score(new)["score"]
    assert scores.to_numpy() == pytest.approx(
        bare.decision_function(scaler.transform(new)), abs=1e-6
    )


def test_a_label_is_appended_as_unscaled_indicators():
    rows, labels = normal(200, 2), np.arange(200) % 3
    frame = pd.DataFrame(rows, columns=["a", "b"]).assign(kind=labels)
    joined = np.hstack([rows, np.eye(3)[labels]])
    expected = OneClassSVMDetector(tol=1e-7).fit(joined).decision_function(joined)
    detector = Detector(nu=0.1, gamma="auto", label="kind", scale="none", tol=1e-7).fit(frame)
    assert detector.score(frame)["score"].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_the_linear_kernel_is_not_centred():
    detector = Detector(nu=0.1, kernel="linear").fit(normal(200, 2) + 10)
    assert detector.inspect()["rho"] > 50
    assert list(detector.predict([[10, 10], [1, 1]])["prediction"]) == [1, -1]


def test_a_wild_cell_in_training_does_not_blind_its_column():
    rows = normal(500, 2)
    rows[:3, 0] = 1e12, -1.79e308, 1.79e308
    assert list(Detector().fit(rows).predict([[0, 0], [8, 0]])["prediction"]) == [1, -1]


def test_categories_match_whatever_their_case_and_spelling_of_missing():
    frame = pd.DataFrame({"x": normal(300, 1)[:, 0], "c": ["EU", "us", "n/a"] * 100})
    new = pd.DataFrame({"x": 0.0, "c": ["EU", " eu ", "n/a", None, "mars"]})
    levels = Detector().fit(frame).score(new)["log_ratio"].to_numpy()
    assert levels[[0, 2]] == pytest.approx(levels[[1, 3]])
    assert levels[4] < 0 < levels[:4].min()


@pytest.mark.parametrize("settings", [{}, {"nu": 0.1}])
def test_a_constant_s_move_counts_in_any_unit_but_rounding_does_not(settings):
    detector = Detector(**settings).fit(normal(300, 2) * [1, 0] + [0, 0.001])
    new = [[0.8, 0.001], [0.8, float(np.float32(0.001))], [0.8, 0.002]]
    assert list(detector.predict(new)["prediction"]) == [1, 1, -1]


@pytest.mark.parametrize("wild", [1.0, 1e9, -1e300])
def test_one_wild_cell_in_a_constant_hides_no_later_move(wild):
    rows = normal(500, 4) * [1, 1, 1, 0]
    rows[7, 3] = wild
    detector = Detector().fit(rows)
    new = detector.predict([[0, 0, 0, 0], [0, 0, 0, 0.01], [0, 0, 0, wild]], explain=True)
    assert list(new["prediction"]) == [1, -1, -1]
    assert new["reasons"].iloc[1].startswith("column_4 0.01")
    assert Detector().rank(rows)["row"].iloc[0] == 8


def test_pandas_own_kinds_of_column():
    x = normal(300, 1)[:, 0]
    frame = pd.DataFrame(
        {
            "band": pd.cut(x, 3),
            "code": pd.Categorical([10, 20, 300] * 100),
            "month": pd.period_range("2000-01", periods=300, freq="M"),
            "up": x > 0,
            "count": pd.array([1, None, 5] * 100, dtype="Int64"),
        }
    )
    detector = Detector().fit(frame)
    roles = {"band": "category", "code": "category", "up": "category", "count": "number"}
    assert detector.inspect()["column_roles"] == roles
    assert detector.score(frame.astype({"up": int}))["score"].equals(detector.score(frame)["score"])
