import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_outlier_detector
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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
    assert model.score_samples(rows) == pytest.approx(
        sums_of(model, rows) - model.offset_, abs=1e-12
    )
    assert model.decision_function(rows[:7]) == pytest.approx(
        model.decision_function(rows)[:7], abs=1e-12
    )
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
