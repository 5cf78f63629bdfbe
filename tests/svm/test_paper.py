"""The paper's results."""

import math

import numpy as np
import pytest

from ocsvm_cli import InputError, OneClassSVMDetector
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.parameters import Parameters
from ocsvm_cli.svm.theory import Geometry, generalisation_bound, geometry
from ocsvm_cli.svm.training import TrainingSet
from tests.conftest import SAMPLES, normal
from tests.svm.reference import kernel_of


@pytest.mark.parametrize("nu", [0.02, 0.2, 0.7])
def test_nu_bounds_outliers_and_support_vectors_and_both_tend_to_it(nu):
    gaps = []
    for count in (100, 8000):
        rows = normal(count, 2)
        model = OneClassSVMDetector(nu=nu).fit(rows)
        outliers, vectors = (model.predict(rows) < 0).mean(), model.n_support_ / count
        assert outliers <= nu <= vectors
        gaps.append(vectors - outliers)
    assert gaps[1] < min(gaps[0], 0.01)


def test_nu_1_is_the_parzen_window():
    rows = normal(200, 2)
    model = OneClassSVMDetector(nu=1).fit(rows)
    density = kernel_of(model, rows, rows).mean(axis=1)
    assert model.dual_coef_ == pytest.approx(np.full(200, 1 / 200))
    assert model.decision_function(rows) == pytest.approx(density - density.max(), abs=1e-9)


@pytest.mark.parametrize("gamma", [1e-4, 1, 1e4])
def test_the_gaussian_kernel_separates_any_data_from_the_origin(gamma):
    rows = normal(100, 3)
    model = OneClassSVMDetector(nu=1 / 200, gamma=gamma).fit(np.vstack([rows, -rows]))
    assert model.offset_ > 0
    assert (model.predict(rows) == 1).all()


def test_moving_an_outlier_along_w_leaves_the_hyperplane():
    def plane(rows):
        model = OneClassSVMDetector("linear", nu=0.2, tol=1e-9).fit(rows)
        w = model.dual_coef_ @ model.support_vectors_
        return np.r_[w, model.offset_] / np.linalg.norm(w), model.decision_function(rows)

    rows = normal(103, 2) + 5
    before, scores = plane(rows)
    rows[scores.argmin()] -= 0.05 * before[:2]
    assert plane(rows)[0] == pytest.approx(before, abs=1e-6)


def test_the_far_cluster_is_ignored_enclosed_and_given_an_island():
    rows = np.loadtxt(SAMPLES / "toy.csv", delimiter=",", skiprows=1)
    main, far = rows[:100].mean(axis=0), rows[100:].mean(axis=0)
    path = np.linspace(main, far, 30)

    def inside(nu, width):
        return OneClassSVMDetector(nu=nu, gamma=1 / width).fit(rows).predict(path) > 0

    ignored, enclosed, island = inside(0.5, 0.5), inside(0.1, 0.5), inside(0.5, 0.1)
    assert ignored[0] and not ignored[-1]
    assert enclosed.all()
    assert island[0] and island[-1] and not island.all()


def test_the_generalisation_bound_follows_its_formula():
    n, slack, g, norm = 10**6, 20.0, 0.05, 0.5
    shape = Geometry(n, 0, 0, norm, None, slack, radius=1.0)
    cover = (
        36 * (norm / (g / 2)) ** 2 * math.log2(2 * math.ceil(4 * norm / (g / 2) + 2) * 2 * n + 1)
    )
    spread = math.log2(math.e * n * g / (8 * slack)) * math.log2(32 * n * norm**2 / g**2)
    k = math.ceil(cover + 64 * norm * slack / g**2 * spread)
    expected = 2 / n * (k + math.log2(1 / 0.05))
    assert generalisation_bound(shape, Kernel("rbf", 1.0), g, 0.05) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kernel", "margin", "delta", "word"),
    [("rbf", 0, 0.05, "margin"), ("rbf", 0.1, 1, "delta"), ("sigmoid", 0.1, 0.05, "sigmoid")],
)
def test_the_bound_refuses_what_it_does_not_cover(kernel, margin, delta, word):
    with pytest.raises(InputError, match=word):
        generalisation_bound(Geometry(9, 0, 0, 0.5, None, 0, 1), Kernel(kernel, 1), margin, delta)


def test_the_geometry_counts_copies_as_rows():
    rows = np.array([[1.0], [1.0], [3.0], [3.0], [3.0], [5.0], [5.0], [7.0]])
    trained = TrainingSet(rows).train(Parameters("linear", nu=3.5 / 8, tol=1e-9))
    w = (2 * 1 + 1.5 * 3) / 3.5
    assert geometry(trained, 3.5 / 8, np.ones(8)) == pytest.approx((8, 4, 2, w, 3, 2 * 2 * w, 7))
