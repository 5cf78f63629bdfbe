import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.svm import OneClassSVM

from ocsvm_cli import ConvergenceWarning, OcsvmWarning, OneClassSVMDetector
from ocsvm_cli.svm import blocks, descent, problem, solver
from ocsvm_cli.svm.box import fill
from ocsvm_cli.svm.parameters import Parameters
from ocsvm_cli.svm.training import TrainingSet
from ocsvm_cli.threads import limit_threads
from tests.conftest import normal
from tests.svm.reference import assert_optimal, kernel_of


def objective(model, alpha, vectors):
    return alpha @ kernel_of(model, vectors, vectors) @ alpha


@pytest.mark.parametrize("nu", [0.01, 0.1, 0.5, 0.9])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_agrees_with_libsvm(kernel, nu):
    rows = np.random.default_rng(1).standard_t(5, (1203, 6))
    rows = rows if kernel == "rbf" else rows - rows.min(axis=0) + 1
    ours = OneClassSVMDetector(kernel, nu).fit(rows)
    theirs = OneClassSVM(kernel=kernel, nu=nu, gamma="auto").fit(rows)
    total = nu * len(rows)
    libsvm = objective(ours, theirs.dual_coef_[0] / total, theirs.support_vectors_)
    assert objective(ours, ours.dual_coef_, ours.support_vectors_) <= libsvm * (1 + 1e-6)
    # Two solutions that meet `tol` can differ by more than that, so scores need a smaller one.
    ours.set_params(tol=1e-6).fit(rows)
    theirs.set_params(tol=1e-6).fit(rows)
    # LIBSVM keeps its kernel values in single precision.
    slack = 2e-3 + 1e-6 * theirs.offset_[0]
    exact = np.concatenate([ours.decision_function(part) for part in np.array_split(rows, 10)])
    assert np.abs(exact * total - theirs.decision_function(rows)).max() < slack


@pytest.mark.parametrize("seed", range(6))
def test_the_objective_matches_libsvm_with_a_small_nu_and_near_copies(seed):
    rows = normal(400, 30, seed).repeat(3, axis=0) + 0.05 * normal(1200, 30, seed + 9)
    ours, theirs = (
        OneClassSVMDetector(nu=0.02).fit(rows),
        OneClassSVM(nu=0.02, gamma="auto").fit(rows),
    )
    libsvm = objective(ours, theirs.dual_coef_[0] / 24, theirs.support_vectors_)
    assert objective(ours, ours.dual_coef_, ours.support_vectors_) <= libsvm * (1 + 1e-6)


@pytest.mark.filterwarnings("ignore:rho is about 0")
@pytest.mark.parametrize("seed", range(80))
def test_random_problems_meet_the_optimality_conditions(seed):
    random = np.random.default_rng(seed)
    count, columns = int(random.choice([1, 2, 7, 60, 300, 900])), int(random.choice([1, 2, 5, 20]))
    rows = random.standard_t(4, (count, columns)) + random.choice([0, 3])
    rows = rows.round() if seed % 3 == 0 else rows
    weights = random.choice([0.01, 1.0, 7.0], count) if seed % 5 == 0 else None
    model = OneClassSVMDetector(
        kernel=["rbf", "linear", "poly", "sigmoid"][seed % 4 * (seed % 8 < 4)],
        nu=random.choice([1e-4, 0.03, 0.25, 0.5, 0.97, 1.0]),
        gamma=random.choice([0.05, 1, 8]) / columns,
        degree=int(random.integers(1, 5)),
        coef0=random.choice([0.0, 1.0]),
        tol=random.choice([1e-3, 1e-6]),
    )
    assert_optimal(model.fit(rows, sample_weight=weights), rows, weights)


def watch(monkeypatch, name, sizes):
    """Record the size of each block that `blocks` hands to one of its methods."""
    method = getattr(blocks, name)
    monkeypatch.setattr(blocks, name, lambda m, *a, **k: sizes.append(len(m)) or method(m, *a, **k))


@pytest.mark.parametrize(
    ("shape", "nu", "gamma", "method", "largest"),
    [
        pytest.param((14_000, 2), 0.13, 0.1, "pair_updates", 3, id="inactive rows"),
        pytest.param((2000, 5), 0.01, 0.8, "gradient_steps", 500, id="many free rows"),
        pytest.param((3500, 6), 0.2, 3.0, "gradient_steps", 1000, id="more than fit a block"),
        pytest.param((2000, 2), 0.1, 4.0, "gradient_steps", 300, id="ill-conditioned"),
        pytest.param((1800, 1), 0.5, 400.0, "pair_updates", 20, id="near-copies"),
    ],
)
def test_every_path_is_exact_and_holds_no_large_matrix(
    shape, nu, gamma, method, largest, monkeypatch
):
    sizes = {name: [] for name in ("pair_updates", "gradient_steps")}
    for name, seen in sizes.items():
        watch(monkeypatch, name, seen)
    rows = normal(*shape)
    assert_optimal(OneClassSVMDetector(nu=nu, gamma=gamma).fit(rows), rows)
    assert max(sizes[method]) >= largest
    assert max(max(seen, default=0) for seen in sizes.values()) <= descent.LARGEST_BLOCK


def test_pair_updates_take_over_from_gradient_steps_that_fail(monkeypatch):
    def uphill(_, move, **limits):
        return move.slope.clip(move.least, move.most), 1

    monkeypatch.setattr(blocks, "gradient_steps", uphill)
    rows = normal(900, 3)
    assert_optimal(OneClassSVMDetector(nu=0.05, gamma=1).fit(rows), rows)


@pytest.mark.parametrize("tol", [1e-3, 1e-8])
@pytest.mark.parametrize("jitter", [1e-9, 1e-5, 1e-2])
def test_near_copies_with_uneven_weights(jitter, tol):
    random = np.random.default_rng(0)
    rows = normal(60, 4).repeat(12, axis=0) + jitter * normal(720, 4, seed=1)
    weights = random.choice([0.01, 1.0, 300.0], 720)
    model = OneClassSVMDetector(gamma=1, tol=tol).fit(rows, sample_weight=weights)
    assert_optimal(model, rows, weights)


def test_the_answer_does_not_depend_on_threads():
    rows, answers = normal(6000, 5), []
    for jobs in (1, 2, 5):
        with limit_threads(jobs):
            answers.append(OneClassSVMDetector(nu=0.3).fit(rows).decision_function(rows))
    assert (answers[0] == answers[1]).all() and (answers[0] == answers[2]).all()


@pytest.mark.parametrize("gamma", [0.05, 0.5, 2.0])
@pytest.mark.parametrize("steps", [1, 5, 30])
def test_a_cap_on_steps_warns_and_leaves_a_feasible_model(steps, gamma):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = OneClassSVMDetector(gamma=gamma, max_iter=steps).fit(normal(3000, 4))
    assert model.n_iter_ == steps and not model.converged_
    assert model.dual_coef_.sum() == pytest.approx(1, abs=1e-9)
    assert model.dual_coef_.max() <= (1 + 1e-9) / 300


def test_a_tiny_nu_is_the_hard_margin():
    rows = np.random.default_rng(0).random((2000, 4))
    tiny, hard = (OneClassSVMDetector(nu=nu, tol=1e-6).fit(rows) for nu in (1e-6, 1 / 2000))
    assert (tiny.predict(rows) == 1).all()
    assert tiny.offset_ == pytest.approx(hard.offset_, rel=1e-3)


def test_rows_on_the_boundary_are_normal_in_either_order():
    rows = normal(200, 20)
    forward, backward = (
        OneClassSVMDetector(nu=0.01).fit(r).predict(rows) for r in (rows, rows[::-1])
    )
    assert (forward < 0).mean() <= 0.01
    assert (forward == backward).all()


def test_equal_rows_are_not_outliers():
    assert (OneClassSVMDetector(nu=0.05).fit_predict(np.ones((50, 3))) == 1).all()
    bits = np.random.default_rng(0).integers(2, size=(500, 3))
    assert (OneClassSVMDetector(nu=0.05).fit_predict(bits) < 0).mean() <= 0.05


def test_an_offset_changes_nothing():
    rows = normal(200, 2) + 1.7e9 - 1.7e9  # rounded, so that the offset loses no digit
    plain, shifted = (
        OneClassSVMDetector(tol=1e-7).fit(r).decision_function(r) for r in (rows, rows + 1.7e9)
    )
    assert ((plain < 0) == (shifted < 0)).all()
    assert np.abs(plain - shifted).max() < 1e-4


@pytest.mark.parametrize("far", [1e3, 1e9, 1e100])
def test_a_cluster_far_from_the_centre_keeps_its_digits(far):
    rows = np.vstack([normal(300, 3), normal(100, 3, seed=1) + far])
    assert_optimal(OneClassSVMDetector(nu=0.2, tol=1e-3).fit(rows), rows)


@pytest.mark.filterwarnings("ignore:rho is about 0")
@pytest.mark.parametrize("seed", range(50, 56))
def test_a_far_row_leaves_no_rounding_behind_in_a_polynomial_fit(seed):
    rows = normal(400, 5, seed)
    rows[:2] *= 300
    assert_optimal(OneClassSVMDetector("poly", nu=0.01).fit(rows), rows)


@pytest.mark.filterwarnings("error")
def test_tiny_weights_on_rows_far_inside():
    rows, weights = normal(4000, 2), np.r_[np.full(30, 1e-9), np.ones(3970)]
    model = OneClassSVMDetector(nu=0.5, gamma=0.1).fit(rows, sample_weight=weights)
    assert_optimal(model, rows, weights)


def test_rows_of_weight_zero_are_absent():
    rows = normal(200, 2)
    padded, weights = np.vstack([rows, np.full((5, 2), 50.0)]), np.r_[np.ones(200), np.zeros(5)]
    plain = OneClassSVMDetector(gamma="scale").fit(rows)
    weighted = OneClassSVMDetector(gamma="scale").fit(padded[::-1], sample_weight=weights[::-1])
    assert weighted.gamma_ == plain.gamma_
    assert sorted(204 - weighted.support_) == list(plain.support_)
    assert (weighted.decision_function(rows) == plain.decision_function(rows)).all()


def test_a_weight_counts_a_row_that_many_times():
    rows, counts = normal(150, 3), np.random.default_rng(1).integers(1, 4, 150)
    weighted = OneClassSVMDetector().fit(rows, sample_weight=counts)
    repeated = OneClassSVMDetector().fit(rows.repeat(counts, axis=0))
    assert (weighted.decision_function(rows) == repeated.decision_function(rows)).all()


def test_the_linear_kernel_on_centred_data_says_so():
    with pytest.warns(OcsvmWarning, match="rho is about 0"):
        OneClassSVMDetector("linear", nu=0.5).fit(normal(200, 2))


@pytest.mark.parametrize(("nu", "weight"), [(1e-300, 1.0), (0.1, 1e40), (0.1, 1e-300)])
def test_extreme_scales_are_ordinary_problems(nu, weight):
    rows = normal(600, 3)
    model = OneClassSVMDetector(nu=nu, tol=1e-6).fit(rows, sample_weight=np.full(600, weight))
    assert model.offset_ == pytest.approx(
        OneClassSVMDetector(nu=max(nu, 1e-3), tol=1e-6).fit(rows).offset_, rel=1e-3
    )


def test_a_stalled_solver_stops_and_says_so(monkeypatch):
    monkeypatch.setattr(blocks, "_PAIR_STEPS", 3)
    with pytest.warns(ConvergenceWarning, match="scale the columns"):
        OneClassSVMDetector("sigmoid").fit(normal(600, 5))


@pytest.mark.parametrize("shift", [0, 1])
def test_one_far_row_does_not_slow_a_polynomial_fit(shift, recwarn):
    rows = normal(700, 8) + shift
    rows[0] *= 1e4
    model = OneClassSVMDetector("poly", gamma=0.0005, max_iter=20_000).fit(rows)
    assert model.n_iter_ < 20_000
    assert_optimal(model, rows)
    assert any("rho is about 0" in str(warning.message) for warning in recwarn) == (shift == 0)


def test_rho_lies_midway_when_no_row_is_free():
    model = OneClassSVMDetector("linear", nu=0.5, tol=1e-9).fit([[1.0], [2.0], [4.0], [9.0]])
    assert model.offset_ == pytest.approx(1.5 * 3)


def test_rows_that_the_sketch_puts_inside_come_back_when_the_boundary_moves(monkeypatch):
    """A start on the wrong rows stands for a misleading sketch."""
    monkeypatch.setattr(problem, "_SCREEN_FROM", 0)
    monkeypatch.setattr(problem.Problem, "_start", lambda p: fill(p.upper, p.total, -p.sketch_f))
    rows = normal(1000, 2)
    assert_optimal(OneClassSVMDetector(nu=0.2, gamma=0.2).fit(rows), rows)


def test_a_slow_sample_forecasts_the_whole_fit_once(monkeypatch):
    clock, heard = itertools.count(), []
    monkeypatch.setattr(solver, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    TrainingSet(normal(3200, 2)).train(Parameters(), heard.append)
    assert heard == [64**2]


def test_one_training_set_serves_many_settings():
    rows = normal(200, 2)
    shared = TrainingSet(rows)
    for settings in (Parameters(gamma=1), Parameters(gamma=1, nu=0.5), Parameters(gamma=3)):
        assert shared.train(settings).machine.rho == TrainingSet(rows).train(settings).machine.rho


def test_degree_0_and_one_weight_for_all_make_every_row_alike():
    model = OneClassSVMDetector("poly", degree=0).fit(normal(30, 2), sample_weight=2)
    assert model.decision_function(normal(5, 2, seed=1)) == pytest.approx(0, abs=1e-9)


def test_a_far_row_does_not_shorten_the_step_between_two_others():
    model = OneClassSVMDetector("linear", nu=0.3).fit([[1, 0], [0, 1], [1e9, 1e9]])
    assert model.dual_coef_ == pytest.approx([0.5, 0.5]) and model.n_iter_ == 1
