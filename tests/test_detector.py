import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ocsvm_cli import Detector, InputError, NotFittedError
from ocsvm_cli.pipeline.evaluation import average_precision, roc_auc
from tests.conftest import DAY, WEEK, normal


def test_frames_give_what_the_commands_give(ocsvm, model):
    day = pd.read_csv(DAY, parse_dates=["timestamp"]).set_axis(range(1000, 1288))
    detector = Detector().fit(pd.read_csv(WEEK))
    found = detector.predict(day[day.columns[::-1]])
    pd.testing.assert_frame_equal(found[day.columns], day)
    expected = ocsvm("score", DAY, "-m", model).column("log_ratio", float)
    assert list(found["log_ratio"]) == pytest.approx(expected, rel=1e-6)
    ranked = detector.rank(day, 5)
    assert list(ranked["row"]) == ocsvm("rank", DAY, "-m", model, "-n", 5).column("row", int)
    assert list(ranked.index) == list(ranked["row"] + 999)


@pytest.mark.parametrize(
    "settings", [{}, {"nu": 0.1, "label": "host"}, {"kernel": "poly", "coef0": 1}]
)
def test_a_saved_model_scores_the_same(settings, tmp_path):
    detector = Detector(**settings).fit(WEEK)
    detector.save(tmp_path / "m")
    loaded = Detector.load(tmp_path / "m")
    pd.testing.assert_frame_equal(
        loaded.predict(DAY, explain=True), detector.predict(DAY, explain=True)
    )
    assert (loaded.inspect(), loaded.settings) == (detector.inspect(), detector.settings)


def test_the_order_of_rows_does_not_matter():
    rows = normal(800, 3)
    forward, backward = (Detector().fit(r).score(rows)["score"] for r in (rows, rows[::-1]))
    assert (forward == backward).all()


def test_the_top_rows_found_by_bounds_are_those_of_a_full_ranking():
    rows = np.random.default_rng(0).standard_t(5, (30_000, 4))
    rows[500:505] = rows[np.abs(rows).sum(axis=1).argmax()]
    detector = Detector(max_train_rows=2500).fit(rows)
    everything = np.argsort(detector.score(rows)["log_ratio"].round(8).to_numpy(), kind="stable")
    assert list(detector.rank(rows, 100)["row"] - 1) == list(everything[:100])


def test_misuse_is_named():
    with pytest.raises(NotFittedError):
        Detector().score([[1.0]])
    with pytest.raises(TypeError, match="mu"):
        Detector(mu=1)
    with pytest.raises(InputError, match="has 3 columns, but the model was fitted on 2"):
        Detector().fit(normal(20, 2)).score(normal(5, 3))
    with pytest.raises(InputError, match=r"row 2, column 'column_1': 'inf' is not a finite"):
        Detector().fit([[1.0], [np.inf], [2.0]])


def test_the_measures_agree_with_scikit_learn_on_ties():
    levels = normal(500, 1)[:, 0].round(1)
    truth = levels + normal(500, 1, 1)[:, 0] < -1
    assert roc_auc(truth, levels) == pytest.approx(roc_auc_score(truth, -levels))
    assert average_precision(truth, levels) == pytest.approx(
        average_precision_score(truth, -levels)
    )


@pytest.mark.parametrize(
    ("labels", "normal_label"),
    [
        ((0.0, 1.0), None),
        ((1, -1), None),
        ((False, True), None),
        (("Normal", "smurf"), None),
        (("a", "b"), "a"),
    ],
)
def test_evaluate_reads_the_usual_labels(labels, normal_label, model):
    day = pd.read_csv(DAY)
    day["fault"] = np.array(labels)[day["fault"]]
    facts = Detector.load(model).evaluate(day, "fault", normal_label)
    assert (facts["anomalies"], facts["recall"], facts["roc_auc"]) == (7, 1, 1)
    assert facts["precision"] == 7 / facts["flagged"]


def test_evaluate_refuses_unclear_labels_and_a_model_that_reads_them(model):
    with pytest.raises(InputError, match="--normal"):
        Detector.load(model).evaluate(pd.read_csv(DAY).assign(fault="x"), "fault")
    with pytest.raises(InputError, match="-x fault"):
        Detector().fit(DAY).evaluate(DAY, "fault")


def test_a_sweep_is_the_fits_one_by_one():
    rows = normal(400, 3)
    swept = Detector().sweep(rows, nu=[0.05, 0.4], width=[1, 8])
    assert list(swept["gamma"]) == [1, 1, 0.125, 0.125]
    for line in swept.to_dict("records"):
        detector = Detector(nu=line["nu"], gamma=line["gamma"], tol=1e-4).fit(rows)
        assert line == {name: detector.inspect()[name] for name in line}
        assert line["outliers"] == (detector.predict(rows)["prediction"] < 0).sum()


def test_it_is_cloned_and_ends_a_pipeline():
    detector = Detector(alarm_rate=0.05, ignore=[3], delimiter=";")
    assert clone(detector).get_params() == detector.get_params()
    assert repr(detector) == "Detector(alarm_rate=0.05, ignore=[3], delimiter=';')"
    pipeline = make_pipeline(StandardScaler(), detector).fit(normal(300, 3) * 50)
    new = [[10, 10, 9000], [900, 0, 0]]
    assert list(pipeline.decision_function(new) < 0) == [False, True]
    assert list(pipeline.predict(new)["prediction"]) == [1, -1]
    with pytest.raises(InputError, match="nu must be"):
        detector.set_params(nu=7).fit(new)


def test_every_keyword_is_documented():
    assert [name for name in Detector().get_params() if name not in Detector.__doc__] == []


def test_a_bad_row_keeps_its_place_in_the_decision_function():
    detector = Detector(on_bad_row="skip").fit(normal(50, 1))
    assert list(np.isnan(detector.decision_function([[0], [np.inf], [1]]))) == [False, True, False]


def test_the_reading_options_are_keywords(write, tmp_path):
    lines = [f"{n % 7}:{n % 5},500" for n in range(60)]
    path = write("\n".join(["1:2", "3:4", *lines, "900:1,500"]).encode("utf-16"))
    reading = {
        "delimiter": ":",
        "decimal": ",",
        "encoding": "utf-16",
        "header": False,
        "skip_lines": 2,
    }
    detector = Detector(**reading).fit(path)
    detector.save(tmp_path / "m")
    ranked = Detector.load(tmp_path / "m", **reading).rank(path, 1)
    assert list(ranked["row"]) == [61] and detector.model.profile.median[1] == 2.5


def test_rank_takes_a_cut(model):
    detector = Detector.load(model)
    scored = detector.score(DAY, alarm_rate=0.2)
    ranked = detector.rank(DAY, 0, alarm_rate=0.2, only_anomalies=True)
    assert sorted(ranked.index) == list(scored.index[scored["score"] < 0])
    threshold = detector.score(DAY)["score"].nsmallest(40)[-2:].mean()
    assert len(detector.rank(DAY, 0, threshold=threshold, only_anomalies=True)) == 39


def test_an_arrow_frame_is_matched_by_name(model):
    day, detector = pd.read_csv(DAY), Detector.load(model)
    reordered = pa.Table.from_pandas(day[day.columns[::-1]])
    assert list(detector.score(reordered)["p_value"]) == list(detector.score(day)["p_value"])
