import json
from pathlib import Path

import numpy as np
import pytest

from ocsvm_cli.cli.app import COMMANDS
from tests.conftest import DAY, WEEK, normal


def test_fit_says_what_it_used_and_skipped(ocsvm):
    run = ocsvm("fit", WEEK, "-m", "m", "-x", "ERROR_PCT,2")
    assert run.out == ""
    assert "Skipped  host (ignored), error_pct (ignored)" in run.err
    assert "Dates    timestamp (checked" in run.err
    facts = json.loads(ocsvm("fit", WEEK, "-m", "m", "--json", "-c", 4, "-c", "cpu_pct").out)
    assert facts == json.loads(ocsvm("inspect", "-m", "m", "--json").out)
    assert (facts["rows"], facts["converged"], facts["columns_used"]) == (
        2016,
        True,
        ["requests", "cpu_pct"],
    )
    assert {
        "support_vectors",
        "outliers",
        "nu",
        "gamma",
        "rho",
        "margin",
        "expected_alarm_rate",
    } < set(facts)


def test_the_columns_written(ocsvm, model, day):
    own, scores = day[0].strip().split(","), ["score", "log_ratio", "p_value"]
    for command, names in (
        (["score"], own + scores),
        (["predict", "--explain"], [*own, *scores, "prediction", "reasons"]),
        (["rank"], ["rank", "row", *scores, "reasons", *own]),
    ):
        run = ocsvm(*command, DAY, "-m", model)
        assert (list(run.rows[0]), run.err) == (names, "")


def test_an_alert_is_status_1_only_when_asked_for(ocsvm, model, day, write):
    clean = write("".join(day[:5]))
    for command in ("score", "predict", "rank"):
        line = [command, "-m", model, "--only-anomalies"]
        assert 7 <= len(ocsvm(*line, DAY).rows) < 20
        assert ocsvm(*line, DAY, "--fail-on-anomaly").status == 1
        assert ocsvm(*line, clean, "--fail-on-anomaly").rows == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("rank DAY --nu 2", ["nu must be", "2"]),
        ("rank DAY --nu much", ["--nu"]),
        ("rank DAY --gamma wide", ["gamma must be"]),
        ("rank DAY --gamma 1 --width 1", ["not both"]),
        ("rank DAY --kernel cubic", ["--kernel", "rbf"]),
        ("rank DAY --alarm-rate 5", ["between 0 and 1"]),
        ("rank DAY -n -1", ["whole number"]),
        ("rank DAY -j 0", ["--jobs"]),
        ("rank DAY -c latency", ["did you mean 'latency_ms'"]),
        ("rank DAY -x 99", ["1 to 9"]),
        ("rank DAY -d ab", ["--delimiter"]),
        ("rank DAY --encoding klingon", ["--encoding"]),
        ("rank DAY --wdith 3", ["--wdith"]),
        ("rank DAY -m MODEL --nu 0.1", ["--nu", "-m"]),
        ("rank DAY --image 3x3", ["needs 9 columns"]),
        ("rank DAY --plot a.gif", [".png"]),
        ("rank absent.csv", ["absent.csv", "No such file"]),
        ("rank .", ["folder"]),
        ("fit DAY", ["--model"]),
        ("fit DAY -m nowhere/m", ["folder does not exist"]),
        ("score DAY -m absent", ["absent", "No such file"]),
        ("score DAY -m DAY", ["not an ocsvm model"]),
        ("score DAY -m MODEL --alarm-rate .1 --threshold 0", ["not both"]),
        ("score DAY -m MODEL --format table", ["rank and sweep"]),
        ("sweep DAY --nu 0.1,x", ["nu must be"]),
        ("inspect -m MODEL --margin 0", ["margin must be"]),
        ("frobnicate", ["frobnicate"]),
    ],
)
def test_a_mistake_gets_one_line(line, words, ocsvm, model):
    ocsvm(*({"DAY": DAY, "MODEL": model}.get(word, word) for word in line.split())).refuses(*words)


@pytest.mark.parametrize(
    ("line", "verb"), [("sweep --nu 0.1", "skipped"), ("fit -m m", "skipped"), ("rank", "flagged")]
)
def test_a_run_says_what_became_of_bad_rows(line, verb, ocsvm, write):
    run = ocsvm(*line.split(), write(DAY.read_text() + "cut\n"), "--on-bad-row", "flag")
    assert f"{verb} 1 of" in run.err


def test_wrong_columns_are_named(ocsvm, model, write):
    renamed = write(DAY.read_text().replace("cpu_pct", "cpu"))
    ocsvm("score", renamed, "-m", model).refuses("'cpu_pct'", "did you mean 'cpu'")
    ocsvm("score", write("1,2,3\n4,5,6\n"), "-m", model).refuses("3 columns", "fitted on 8")


def test_no_input_is_ever_written_over(ocsvm, write, model):
    path = write(DAY.read_text())
    ocsvm("fit", path, "-m", "./data.csv").refuses("would replace")
    ocsvm("score", path, "-m", model, "-o", path).refuses("would replace")
    ocsvm("score", path, "-m", model, "--summary", model).refuses("would replace")
    assert path.read_text() == DAY.read_text()


@pytest.fixture
def spoilt(write, day):
    """Data rows 2 and 4 are bad; a blank line makes lines and rows differ."""
    return write(
        "".join([*day[:2], "\n", day[2].replace("eu-1,", "eu-1,x"), day[3], "cut,off\n", day[5]])
    )


def test_a_bad_row_fails_the_run_after_the_rows_above_it(ocsvm, spoilt, model, write):
    run = ocsvm("score", spoilt, "-m", model)
    run.refuses("data.csv, line 4, column 'requests': 'x")
    assert run.out.count("\n") == 2
    old = write("old", "out.csv")
    assert ocsvm("score", spoilt, "-m", model, "-o", old, "--summary", "s.json").status == 2
    assert old.read_text() == "old"
    assert json.loads(Path("s.json").read_text())["ok"] is False


def test_bad_rows_can_be_skipped_or_flagged_but_are_never_normal(ocsvm, spoilt, model):
    skipped = ocsvm("predict", spoilt, "-m", model, "--on-bad-row", "skip", "--summary", "s.json")
    assert skipped.column("prediction") == ["1"] * 3 and "skipped 2 of 5 rows" in skipped.err
    summary = json.loads(Path("s.json").read_text())
    assert [summary[f"rows_{what}"] for what in ("read", "rejected", "flagged")] == [5, 2, 0]
    assert 0 < summary["model_age_seconds"] < 3600
    flagged = ocsvm("predict", spoilt, "-m", model, "--on-bad-row", "flag", "--explain")
    assert flagged.column("prediction", int) == [1, -1, 1, -1, 1]
    assert [flagged.rows[3][name] for name in ("host", "score", "p_value")] == ["off", "", ""]
    assert "2 fields" in flagged.rows[3]["error"]
    ranked = ocsvm("rank", spoilt, "-m", model, "--on-bad-row", "flag", "--format", "csv")
    assert ranked.column("row", int)[:2] == [2, 4]
    assert sorted(ocsvm("rank", spoilt, "--on-bad-row", "skip").column("row", int)) == [1, 3, 5]


def test_an_empty_feed_can_be_told_from_a_clean_one(ocsvm, write, day, model):
    for command in ("predict", "rank"):
        assert ocsvm(command, write(day[0]), "-m", model, "--summary", "s.json").rows == []
        assert json.loads(Path("s.json").read_text())["rows_read"] == 0


def test_stopping_short_is_said_even_when_quiet(ocsvm):
    run = ocsvm("fit", WEEK, "-m", "m", "--nu", 0.1, "--max-iter", 3, "-q")
    assert run.status == 0 and "warning: the solver stopped" in run.err
    assert "NOT converged" in ocsvm("inspect", "-m", "m").out


def test_a_long_fit_is_announced_with_the_quicker_way(ocsvm, monkeypatch):
    monkeypatch.setattr("ocsvm_cli.svm.solver._FORECAST_AFTER_SECONDS", 0)
    monkeypatch.setattr("ocsvm_cli.detection.fitting._LONG_FIT_SECONDS", 0)
    np.save("big.npy", normal(20_000, 2))
    assert "--max-train-rows" in ocsvm("fit", "big.npy", "-m", "m", "--nu", 0.1, "-q").err


def test_inspect_gives_the_safer_threshold_and_says_when_the_bound_is_empty(ocsvm):
    ocsvm("fit", WEEK, "-m", "m", "--nu", 0.1)
    facts = json.loads(ocsvm("inspect", "-m", "m", "--margin", 0.01, "--json").out)
    scores = ocsvm("score", WEEK, "-m", "m").column("score", float)
    assert facts["total_slack"] == pytest.approx(-sum(s for s in scores if s < 0), rel=1e-4)
    assert facts["margin"] == facts["rho"] / facts["w_norm"]
    assert facts["threshold"] == -0.02 and facts["bound"] > 1
    assert "promises nothing" in ocsvm("inspect", "-m", "m", "--margin", 0.01).out


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_has_examples(command, ocsvm):
    run = ocsvm(*command, "-h")
    assert run.status == 0 and "Examples:" in run.out


def test_nu_with_an_alarm_rate_is_calibrated(ocsvm):
    line = [WEEK, "--nu", 0.3, "--alarm-rate", 0.05]
    facts = json.loads(ocsvm("fit", *line, "-m", "m", "--json").out)
    assert (facts["nu"], facts["alarm_rate"]) == (0.3, 0.05)
    assert facts["outliers"] <= 0.3 * facts["training_rows"] <= facts["support_vectors"]
    assert 90 <= len(ocsvm("rank", *line, "-n", 0, "--only-anomalies").rows) <= 110


def test_scoring_takes_more_words_for_missing(ocsvm, model, write, day):
    path = write(day[0] + day[200].replace(",,", ",offline,"))
    ocsvm("score", path, "-m", model).refuses("offline")
    expected = ocsvm("score", DAY, "-m", model).column("p_value")[199:200]
    assert ocsvm("score", path, "-m", model, "--na", "OFFLINE").column("p_value") == expected


def test_evaluate_prints_each_measure_under_its_own_name(ocsvm, model):
    line = ["evaluate", DAY, "-m", model, "--truth", "fault", "--alarm-rate", 0.2]
    facts, text = json.loads(ocsvm(*line, "--json").out), " ".join(ocsvm(*line).out.split())
    assert facts["precision"] == 7 / facts["flagged"] and facts["recall"] == 1
    assert facts["false_alarm_rate"] == (facts["flagged"] - 7) / 281
    assert f"Precision {facts['precision']:.3f} Recall 1.000" in text
