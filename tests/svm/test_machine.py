"""Levels, exact and by their shortcuts, against a naive sum."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from ocsvm_cli import OneClassSVMDetector
from ocsvm_cli.svm import bounds, near_cells
from ocsvm_cli.svm.kernels import Kernel
from ocsvm_cli.svm.machine import QUICK_ERROR, Machine, Own
from ocsvm_cli.threads import limit_threads
from tests.conftest import normal

RANDOM = np.random.default_rng(0)
TABLES = {
    "heavy tails": RANDOM.standard_t(3, (1200, 4)) @ normal(4, 12) + 0.1 * normal(1200, 12),
    "one column": RANDOM.standard_t(2, (1200, 1)),
    "equal columns": normal(1200, 1).repeat(100, axis=1),
    "near-copies": np.r_[RANDOM.integers(3, size=300), RANDOM.normal(1, 1, 900)][:, None]
    + 1e-9 * normal(1200, 30),
    "bits": RANDOM.integers(2, size=(1200, 30)).astype(float),
}


def machine_on(vectors, sharpness):
    """`sharpness` is gamma times the total variance."""
    alpha = np.random.default_rng(1).random(len(vectors)) ** 2
    alpha[7::50] = 0.0
    kernel = Kernel("rbf", sharpness / vectors.var(axis=0).sum())
    return Machine(kernel, vectors, alpha / alpha.sum(), 0.1)


def own_terms(machine, rows):
    """The first rows are the support vectors, and lose all, half or none of their terms."""
    vector = np.arange(len(rows))
    return Own(np.where(vector < len(machine.alpha), vector, -1), 1 - vector % 3 / 2)


def naive_levels(machine, rows, own=None):
    weights = np.tile(machine.alpha, (len(rows), 1))
    if own is not None:
        mine = np.flatnonzero(own.vector >= 0)
        weights[mine, own.vector[mine]] *= 1 - own.share[mine]
    exponents = -machine.kernel.gamma * cdist(rows, machine.vectors, "sqeuclidean")
    return logsumexp(np.where(weights > 0, exponents, -np.inf), axis=1, b=weights)


def count_exact_rows(machine, monkeypatch):
    counts, sums = [], machine.sums
    monkeypatch.setattr(machine, "sums", lambda rows: counts.append(len(rows)) or sums(rows))
    return counts


@pytest.mark.parametrize(("vectors", "sharpness"), [(3, 3), (3, 100), (300, 1), (300, 40)])
@pytest.mark.parametrize("table", TABLES)
def test_all_three_kinds_of_level_keep_their_promise(table, vectors, sharpness):
    rows = TABLES[table]
    machine = machine_on(rows[:vectors], sharpness)
    for own in (None, own_terms(machine, rows)):
        truth = naive_levels(machine, rows, own)
        assert machine.levels(rows, own) == pytest.approx(truth, rel=1e-9, abs=1e-7)
        assert np.abs(machine.quick_levels(rows, own) - truth).max() <= QUICK_ERROR
        bar = np.quantile(truth, 0.2)
        found = machine.levels_below(rows, own, bar)
        summed = np.isfinite(found)
        assert found[summed] == pytest.approx(truth[summed], rel=1e-9, abs=1e-7)
        assert (found[~summed] == np.inf).all() and (truth[~summed] >= bar).all()


@pytest.mark.parametrize("sharpness", [4, 40])
def test_shortcuts_spare_nearly_all_exact_sums(sharpness, monkeypatch):
    rows = normal(4000, 6)
    machine, rows = machine_on(rows[:3100], sharpness), rows[3100:]
    bar, exact = np.quantile(machine.levels(rows), 0.05), count_exact_rows(machine, monkeypatch)
    assert np.count_nonzero(machine.levels_below(rows, None, bar) < bar) == 45
    machine.quick_levels(rows)
    assert sum(exact) < 100


def test_a_narrow_kernel_sums_few_cells(monkeypatch):
    shares, sums = [], near_cells.NearCells._sums
    monkeypatch.setattr(
        near_cells.NearCells, "_sums", lambda *a: shares.append(a[2].mean()) or sums(*a)
    )
    machine_on(normal(2000, 3), 100).quick_levels(normal(600, 3, seed=1))
    assert 0 < sum(shares) < 0.3


@pytest.mark.parametrize("distance", [0.5, 30, 3000])
def test_a_row_just_under_the_bar_is_never_proved_normal(distance):
    """With one support vector the bound is the sum itself, and only rounding separates them."""
    rows = normal(600, 5)
    rows *= distance / np.linalg.norm(rows, axis=1, keepdims=True)
    machine = Machine(Kernel("rbf", 1.0), np.zeros((1, 5)), np.ones(1), 0.1)
    assert np.isfinite(machine.levels_below(rows, None, -(distance**2) * (1 - 1e-9))).all()
    assert np.isinf(machine.levels_below(rows, None, -(distance**2) * 1.001)).all()


@pytest.mark.parametrize("far", [1e3, 1e25, 1e200])
@pytest.mark.parametrize("far_vector", [False, True])
def test_shortcuts_survive_rows_too_far_for_single_precision(far, far_vector):
    rows = normal(600, 3)
    rows[200:205] *= far
    machine = Machine(Kernel("rbf", 9.0), rows[: 200 + far_vector], np.ones(200 + far_vector), 0.1)
    exact = machine.levels(rows)
    assert machine.quick_levels(rows) == pytest.approx(exact, rel=1e-12, abs=QUICK_ERROR)
    found = machine.levels_below(rows, None, -5.0)
    assert found[exact < -5] == pytest.approx(exact[exact < -5])


def test_no_row_is_above_an_infinite_bar_or_under_its_opposite():
    rows = normal(400, 2)
    machine = machine_on(rows[:100], 1)
    assert np.isfinite(machine.levels_below(rows, None, np.inf)).all()
    assert not (machine.levels_below(rows, own_terms(machine, rows), -np.inf) == -np.inf).any()


def test_a_few_rows_need_no_cells(monkeypatch):
    for module in (bounds, near_cells):
        monkeypatch.delattr(module, "cells_of")
    machine, rows = machine_on(normal(2000, 3), 40), normal(10, 3, seed=1)
    assert (machine.quick_levels(rows) == machine.levels(rows)).all()
    assert (machine.levels_below(rows, None, -99.0) == machine.levels(rows)).all()


def test_other_kernels_are_exact_and_lose_their_own_terms():
    rows = normal(400, 3) + 3
    machine = Machine(Kernel("poly", 0.5, 2, 1.0), rows[:50], np.full(50, 0.02), 1.0)
    own, values = own_terms(machine, rows), (0.5 * rows @ rows[:50].T + 1) ** 2
    truth = 0.02 * values.sum(axis=1)
    truth[:50] -= 0.02 * own.share[:50] * values.diagonal()
    assert machine.quick_levels(rows, own) == pytest.approx(truth, rel=1e-12)
    assert machine.levels_below(rows, own, 0.0) == pytest.approx(truth, rel=1e-12)


def test_many_rows_keep_their_order_and_digits_on_any_number_of_threads():
    rows, answers = normal(25_000, 2), []
    for jobs in (1, 3):
        machine = machine_on(rows[:40], 20)
        with limit_threads(jobs):
            own = own_terms(machine, rows)
            answers.append([machine.quick_levels(rows, own), machine.levels_below(rows, own, -9)])
    assert np.array_equal(*answers)
    truth, (quick, below) = naive_levels(machine, rows, own), answers[0]
    assert np.abs(quick - truth).max() <= QUICK_ERROR
    assert ((below < -9) == (truth < -9)).all()


@pytest.mark.parametrize("gamma", [0.8, 4])
def test_the_sign_of_a_score_is_exact_on_the_boundary(gamma):
    rows = normal(1000, 4)
    model = OneClassSVMDetector(nu=0.05, gamma=gamma, tol=1e-8).fit(rows)
    one_by_one = np.concatenate([model.decision_function(part) for part in np.split(rows, 10)])
    assert np.count_nonzero(np.abs(one_by_one) < 1e-7 * model.offset_) > 100
    assert ((model.decision_function(rows) < 0) == (one_by_one < 0)).all()


def test_levels_are_exact_where_the_sum_underflows_or_is_all_own_term():
    vectors = np.array([[0.0], [1.0], [40.0]])
    machine = Machine(Kernel("rbf", 1.0), vectors, np.array([0.25, 0.25, 0.5]), 0.1)
    assert machine.levels(np.array([[1040.0]])) == pytest.approx(np.log(0.5) - 1e6, rel=1e-12)
    own = Own(np.array([2]), np.array([1.0]))
    assert machine.levels(vectors[2:], own) == pytest.approx(np.log(0.25) - 39**2, rel=1e-12)


def test_local_means_weigh_support_vectors_by_their_terms():
    vectors, rows = normal(2000, 2), normal(400, 2, seed=1)
    machine = Machine(Kernel("rbf", 2.0), vectors, np.full(2000, 1 / 2000), 0.1)
    terms = np.exp(-2 * cdist(rows, vectors, "sqeuclidean"))
    expected = terms @ vectors / terms.sum(axis=1, keepdims=True)
    assert machine.local_means(rows, vectors) == pytest.approx(expected, abs=1e-9)
