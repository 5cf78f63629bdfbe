import json
import pickle
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone, is_outlier_detector
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from ocsvm_cli import InputError, NotFittedError, OneClassSVMDetector
from tests.conftest import normal
from tests.svm.reference import sums_of


def test_fitted_attributes_reproduce_the_scores():
    rows = normal(300, 4)
    model = OneClassSVMDetector().fit(rows)
    assert (model.support_vectors_ == rows[model.support_]).all()
    assert (model.gamma_, model.n_features_in_, model.n_support_) == (
        0.25,
        4,
        len(model.dual_coef_),
    )
    sums = sums_of(model, rows)
    assert model.score_samples(rows) + model.offset_ == pytest.approx(sums, rel=1e-5)
    assert model.decision_function(rows[:7]) + model.offset_ == pytest.approx(sums[:7], rel=1e-12)
    assert (pickle.loads(pickle.dumps(model)).predict(rows) == model.predict(rows)).all()


def test_works_with_scikit_learn():
    model = OneClassSVMDetector(nu=0.2).set_params(gamma="scale")
    assert clone(model).get_params() == model.get_params()
    assert repr(model) == "OneClassSVMDetector(nu=0.2, gamma='scale')"
    assert is_outlier_detector(model)
    pipeline = make_pipeline(StandardScaler(), model).fit(normal(200, 2) * 50)
    assert list(pipeline.predict([[30, 30], [900, 0]])) == [1, -1]


def test_describes_itself_in_plain_data():
    kind = OneClassSVMDetector
    schema = json.loads(json.dumps(kind.get_parameter_schema()))
    assert {name: entry["default"] for name, entry in schema.items()} == kind().get_params()
    assert "sigmoid" in kind.get_capabilities()["kernels"]
    assert "fit" in kind.get_complexity() and "Schölkopf" in kind.get_references()[0]


@pytest.mark.parametrize(
    ("name", "value"),
    [("nu", 0), ("nu", 1.5), ("nu", "a"), ("gamma", -1), ("gamma", "wide"), ("kernel", "cubic"),
     ("degree", 2.5), ("coef0", np.nan), ("tol", 0), ("max_iter", None)],
)  # fmt: skip
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        OneClassSVMDetector(**{name: value}).fit(normal(9, 2))


@pytest.mark.parametrize(
    ("rows", "weights", "message"),
    [
        ([[1, np.nan]], None, r"X\[0, 1\] is NaN"),
        ([1, 2, 3], None, "2-D"),
        (np.zeros((0, 2)), None, "empty"),
        ([["a"]], None, "real numbers"),
        ([[{}]], None, "real numbers"),
        (np.zeros((2, 1), "M8[s]"), None, "datetime64"),
        ([[1], [2]], [1], "sample_weight has shape"),
        ([[1], [2]], [0, 0], "all zero"),
    ],
)
def test_bad_input_is_named(rows, weights, message):
    with pytest.raises(InputError, match=message):
        OneClassSVMDetector().fit(rows, sample_weight=weights)


def test_scoring_needs_a_fit_on_as_many_features():
    with pytest.raises(NotFittedError):
        OneClassSVMDetector().predict([[1.0]])
    with pytest.raises(InputError, match=r"3 features.*expecting 2"):
        OneClassSVMDetector().fit(normal(9, 2)).predict(normal(9, 3))


@pytest.mark.parametrize("imported", [False, True])
def test_the_error_before_a_fit_can_cross_between_processes(imported, monkeypatch):
    if not imported:
        monkeypatch.delitem(sys.modules, "sklearn.exceptions")
    with pytest.raises(NotFittedError) as caught:
        OneClassSVMDetector().predict([[1.0]])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, NotFittedError) and "call fit first" in str(copy)


@pytest.mark.filterwarnings("ignore:Estimator OneClassSVMDetector does not inherit")
def test_passes_scikit_learn_s_checks_but_for_its_score_samples():
    """That check wants score_samples = decision_function + offset_. Ours is documented as equal."""
    results = check_estimator(OneClassSVMDetector(), on_fail=None, on_skip=None)
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    if sklearn.__version__ == "1.6.0":  # it tries this even on estimators of dense data
        failed.discard("check_sample_weight_equivalence_on_sparse_data")
    assert failed == {"check_outliers_train"} and len(results) > 40


def polars_frame(columns):
    return pytest.importorskip("polars").DataFrame(columns)


@pytest.mark.parametrize("frame", [pd.DataFrame, pa.table, polars_frame])
def test_feature_names_are_remembered_and_enforced(frame):
    rows = normal(100, 2) * [1, 9]
    a, b = rows.T.copy()
    model = OneClassSVMDetector().fit(frame({"a": a, "column_names": b}))
    assert list(model.feature_names_in_) == ["a", "column_names"]
    assert (model.predict(pd.DataFrame({"a": a, "column_names": b})) == model.predict(rows)).all()
    with pytest.raises(InputError, match=r"another order.*column 0 is 'column_names', not 'a'"):
        model.predict(frame({"column_names": b, "a": a}))
    with pytest.raises(InputError, match=r"not those.*column 1 is 'c'"):
        model.predict(frame({"a": a, "c": b}))
    assert not hasattr(model.fit(pd.DataFrame(rows)), "feature_names_in_")


def test_overflow_is_named_in_fitting_and_in_scoring():
    rows = normal(20, 2) + 5
    with pytest.raises(InputError, match="poly kernel overflows"):
        OneClassSVMDetector("poly").fit(rows * 1e80)
    with pytest.raises(InputError, match="poly kernel overflows"):
        OneClassSVMDetector("poly", nu=1).fit([[9, 1], [1, 9]]).predict([[1e200, -1e200]])
    with pytest.raises(InputError, match="too large for their variance"):
        OneClassSVMDetector(gamma="scale").fit(rows * 1e200)
