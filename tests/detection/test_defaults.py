import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from ocsvm_cli import Detector
from tests.conftest import normal


def flagged(detector, rows, **options):
    return (detector.predict(rows, **options)["prediction"] < 0).to_numpy()


def mean_rate(make, seeds=12, **settings):
    """Over several training sets, since one set's cut is itself random."""
    rates = [flagged(Detector(**settings).fit(make(s)[0]), make(s)[1]).mean() for s in range(seeds)]
    return np.mean(rates)


@pytest.mark.parametrize(
    ("shape", "rate"), [((200, 2), 0.01), ((1000, 10), 0.05), ((200, 40), 0.05)]
)
def test_clean_rows_are_flagged_at_about_the_alarm_rate(shape, rate):
    found = mean_rate(
        lambda s: (normal(*shape, s), normal(2000, shape[1], 99)), 20, alarm_rate=rate
    )
    assert 0.6 * rate < found < 1.4 * rate


def test_the_training_file_itself_is_flagged_at_the_alarm_rate():
    rows = normal(1000, 3)
    assert 0.005 <= flagged(Detector().fit(rows), rows).mean() <= 0.012


@pytest.mark.parametrize(
    "repeats",
    [
        lambda _: 20,
        lambda n: 1 + 30 * (np.arange(n) % 5 < 2),
        lambda n: np.arange(n) % 5 + 1,
        lambda n: 1 + (np.arange(n) % 3 == 0),
    ],
)
def test_repeated_rows_do_not_inflate_the_rate(repeats):
    found = mean_rate(
        lambda s: (normal(400, 8, s).repeat(repeats(400), axis=0), normal(2000, 8, 99)),
        6,
        alarm_rate=0.05,
    )
    assert 0.03 < found < 0.07


@pytest.mark.parametrize("make", [np.round, np.sign, lambda rows: rows * (rows > 1.9)])
def test_ties_do_not_inflate_the_rate(make):
    assert mean_rate(lambda s: (make(normal(1500, 2, s)), make(normal(4000, 2, 99))), 6) < 0.014


def test_a_rare_mode_stays_normal_and_does_not_blind_the_model():
    def make(seed, count=2000):
        return normal(count, 3, seed) + 30 * (np.arange(count) % 40 == 0)[:, None]

    detector = Detector().fit(make(0))
    assert flagged(detector, make(1, 8000)).mean() < 0.02
    assert flagged(detector, [[7, 0, 0], [15, 15, 15]]).all()


def test_the_paper_s_cut_reports_the_rate_that_new_rows_meet():
    detector = Detector(nu=0.01).fit(normal(200, 20))
    met = flagged(detector, normal(5000, 20, 1)).mean()
    assert met > 0.15
    assert detector.inspect()["expected_alarm_rate"] == pytest.approx(met, abs=0.08)


@pytest.mark.parametrize("units", [[1000, 1000], [1e-9, 3600]])
@pytest.mark.parametrize("settings", [{}, {"nu": 0.1}])
def test_units_change_nothing(units, settings):
    rows, new = normal(200, 2), 2 * normal(300, 2, 1)
    plain = Detector(**settings).fit(rows).score(new)["log_ratio"]
    scaled = Detector(**settings).fit(rows * units).score(new * units)["log_ratio"]
    assert scaled.to_numpy() == pytest.approx(plain.to_numpy(), abs=5e-3)


@pytest.mark.parametrize("jitter", [0, 0.1])
def test_rank_puts_a_small_far_cluster_first(jitter):
    rows = np.vstack([normal(200, 2), 8 + jitter * normal(5, 2)])
    assert set(Detector().rank(rows, 5)["row"]) == set(range(201, 206))


@pytest.mark.parametrize("settings", [{}, {"nu": 0.1}])
def test_far_rows_are_ranked_by_distance(settings):
    far = np.array([[20.0, 0], [1e6, 0], [100, 0], [1e30, 0]])
    assert list(Detector(**settings).fit(normal(200, 2)).rank(far)["row"]) == [4, 2, 3, 1]


@pytest.mark.parametrize("shape", [(30, 2), (120, 10), (1000, 3)])
def test_a_gross_outlier_in_the_training_file_is_flagged_and_hides_no_other(shape):
    rows = normal(*shape)
    rows[7, 0] = 1e4
    detector = Detector().fit(rows)
    assert flagged(detector, rows)[7]
    assert flagged(detector, np.eye(1, shape[1]) * -20)[0]


@pytest.mark.parametrize(("count", "wild"), [(8, 1), (30, 2), (200, 5), (1000, 11)])
@pytest.mark.parametrize("jitter", [0, 1])
def test_a_few_wild_rows_cannot_vouch_for_each_other(count, wild, jitter):
    rows = np.vstack([normal(count, 2), 1000 + jitter * normal(wild, 2)])
    assert flagged(Detector().fit(rows), np.vstack([rows[count:], [[20, 20]]])).all()


def test_new_levels_do_not_inflate_the_rate_where_they_are_common():
    def make(count, seed):
        chances = 1 / np.arange(1, 301)
        levels = np.random.default_rng(seed).choice(300, count, p=chances / chances.sum())
        return pd.DataFrame(normal(count, 2, seed), columns=["a", "b"]).assign(
            c=[f"k{n}" for n in levels]
        )

    assert mean_rate(lambda s: (make(1000, s), make(3000, 99)), 6) < 0.016


def test_the_paper_s_cut_reports_the_rate_on_discrete_rows_too():
    rows, new = (normal(1000, 8, seed) > 0 for seed in (0, 1))
    detector = Detector(nu=0.05).fit(rows)
    assert detector.inspect()["expected_alarm_rate"] == pytest.approx(
        flagged(detector, new).mean(), abs=0.04
    )


def test_thirty_rows_say_what_they_can_promise(ocsvm):
    np.save("few.npy", normal(30, 2))
    assert (
        "expect 3.2% of new normal rows to be flagged; 30 rows"
        in ocsvm("fit", "few.npy", "-m", "m").err
    )
    assert list(flagged(Detector.load("m"), [[0, 0], [9, 9]])) == [False, True]


def test_a_few_percent_of_anomalies_in_training_do_not_hide_their_like():
    def odd(seed, count):
        return np.random.default_rng(seed).uniform(-12, 12, (count, 6))

    train, new = (
        np.vstack([normal(970, 6), odd(0, 30)]),
        np.vstack([normal(500, 6, 1), odd(1, 100)]),
    )
    truth = np.arange(600) >= 500
    ours = roc_auc_score(truth, -Detector().fit(train).score(new)["log_ratio"])
    assert ours >= roc_auc_score(
        truth, -IsolationForest(random_state=0).fit(train).score_samples(new)
    )


def test_a_large_file_trains_on_a_sample_that_keeps_every_category():
    frame = pd.DataFrame({"x": normal(30_000, 1)[:, 0], "kind": "usual"})
    frame.loc[[11, 20_001], "kind"] = "rare"
    detector = Detector(max_train_rows=500).fit(frame)
    facts = detector.inspect()
    assert (facts["rows"], facts["sampled"]) == (30_000, True) and facts["training_rows"] <= 502
    scored = detector.score(frame.iloc[[11, 11]].assign(kind=["rare", "new"]), explain=True)
    assert list(scored["reasons"]) == ["kind rare (in 0.0067% of rows)", "kind new (never seen)"]
    assert scored["log_ratio"].is_monotonic_decreasing


def test_the_cut_moves_without_a_refit():
    detector, new = Detector(nu=0.2).fit(normal(3000, 2)), normal(5000, 2, 1)
    moved = detector.predict(new, alarm_rate=0.05)
    assert (moved["prediction"] < 0).mean() == pytest.approx(0.05, abs=0.015)
    for same in (moved["p_value"] <= 0.05, moved["score"] < 0, moved["log_ratio"] < 0):
        assert (same == (moved["prediction"] < 0)).all()
    scores = detector.score(new)["score"]
    assert (flagged(detector, new, threshold=-0.02) == (scores < -0.02)).all()
