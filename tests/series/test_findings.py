"""What a model with time learns, flags and says."""

import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector
from ocsvm_cli.errors import InputError, OcsvmWarning
from tests.series.conftest import DAY_ROWS, NOW, PAST, host, hosts, split


def reasons(detector, table):
    return detector.predict(table, incidents=True)["reasons"].tolist()


def test_fit_says_what_it_found(ocsvm):
    said = ocsvm("fit", PAST, "-m", "m", "--time", "timestamp", "--by", "host").err
    lines = [" ".join(line.split()) for line in said.splitlines()]
    assert {
        "Pace a row every 15 min in each of 3 groups",
        "Daily cpu_pct, latency_ms, requests_total: judged by the time of day",
        "Weekly cpu_pct, latency_ms, requests_total: judged by the day of the week",
        "Periods temp_c (9.5 h): judged by the shape of each cycle",
        "Counters requests_total: judged by the rate of rise",
        "Creeping disk_pct: judged by recent rows",
    } <= set(lines)


def test_each_fault_of_the_sample_is_one_incident_with_its_reason(ocsvm, fleet):
    expected = [
        ("2026-03-25 10", "web-1", "latency_ms 190 (about 11"),
        ("2026-03-26 02", "web-2", "on a Thursday)"),
        ("2026-03-26 1", "web-3", "temp_c 38.0 (stuck for 25 rows)"),
        ("2026-03-26 1", "web-1", "times as noisy as usual"),
        ("2026-03-27 05", "web-2", "an unusual shape"),
        ("2026-03-27 13", "web-3", "requests_total +0/min (about 1"),
        ("2026-03-28 08", "web-1", "cpu_pct"),
        ("2026-03-29 12", "web-1", "disk_pct 90.1 (about 56"),
        ("2026-03-29 17:45", "web-3", "silent for 6 h"),
    ]
    found = ocsvm("predict", NOW, "-m", fleet, "--incidents").rows
    assert list(found[0]) == ["start", "end", "host", "rows", "p_value", "reasons"]
    found.sort(key=lambda row: row["start"])
    for row, (start, name, words) in zip(found, expected, strict=True):
        assert row["start"].startswith(start) and row["host"] == name and words in row["reasons"]
        assert ";" not in row["reasons"]


def test_a_usual_value_at_the_wrong_hour(lone, later):
    later.loc[12, "cpu"] = 55
    (found,) = lone.predict(later, incidents=True).itertuples()
    assert found.start == found.end == later["time"][12]
    assert found.reasons in {
        f"cpu 55 (about {n} at 03:00)" for n in (19.5, 20, 20.5, 21, *np.arange(195, 210) / 10)
    }
    assert lone.rank(later, 1)["row"].tolist() == [13]


def test_the_alarm_rate_holds_and_quiet_days_are_quiet():
    past, new = split(hosts("abcdef", days=24), 12)
    detector = Detector(time="time", by="host").fit(past)
    assert 0.005 < (detector.predict(new)["prediction"] < 0).mean() < 0.02
    assert reasons(detector, new) == []
    assert len(detector.predict(new, incidents=True, alarm_rate=0.01)) > 5


@pytest.mark.parametrize("column", ["cpu", "mem"])
def test_a_lasting_shift_is_one_incident_and_does_not_hide_the_next(lone, later, column):
    later.loc[50:330, "mem"] += 20
    later.loc[200, column] += 25
    assert (
        lone.predict(later, incidents=True)["start"].sort_values().tolist()
        == later["time"][[50, 200]].tolist()
    )


def test_only_one_direction_counts(later):
    detector = Detector(time="time", only_high="cpu", only_low="mem").fit(split(host())[0])
    later.loc[[50, 150], "cpu"] += [-30, 30]
    later.loc[[100, 200], "mem"] += [30, -30]
    assert (
        detector.predict(later, incidents=True)["start"].tolist()
        == later["time"][[150, 200]].tolist()
    )


def test_a_counter_may_restart_and_may_be_read_late():
    table = host()[["time"]].assign(
        sent=np.random.default_rng(0).poisson(900, 12 * DAY_ROWS).cumsum()
    )
    past, new = split(table)
    new.loc[100:, "sent"] -= new["sent"][100] - 40
    new.iloc[[200, 201]] = new.iloc[[201, 200]]
    detector = Detector(time="time").fit(past)
    assert reasons(detector, new) == []
    new.loc[300:, "sent"] += 900
    (reason,) = reasons(detector, new)
    assert reason.startswith("sent +1") and "/min (about " in reason


def test_a_nightly_job_whose_size_and_minute_vary_is_no_incident():
    table, random = host(days=24), np.random.default_rng(1)
    jobs = np.arange(24) * DAY_ROWS + random.integers(8, 11, 24)
    table.loc[jobs, "mem"] += random.uniform(20, 30, 24)
    past, new = split(table, 14)
    new.loc[50, "mem"] += 25
    assert Detector(time="time").fit(past).predict(new, incidents=True)["start"].tolist() == [
        new["time"][50]
    ]


def test_a_long_file_mixes_per_cents_with_bytes():
    table = host().assign(mem=lambda t: t["mem"] * 1e12).melt("time").sort_values("time")
    past, new = split(table)
    new.loc[new.index[new["variable"] == "cpu"][40], "value"] += 15
    found = Detector(time="time", by="variable").fit(past).predict(new, incidents=True)
    assert found["variable"].tolist() == ["cpu"]


def test_blanks_and_categories_beside_the_measures():
    table = host().assign(mode=np.random.default_rng(0).choice(["on", "off"], 12 * DAY_ROWS))
    table.loc[table.index % 3 > 0, "mem"] = np.nan
    past, new = split(table)
    new.loc[50, "mode"], new.loc[100, "cpu"], new.loc[150, "mem"] = "safe", np.nan, 80
    found = reasons(Detector(time="time").fit(past), new)
    assert found[:2] == ["mode safe (never seen)", "cpu blank (never seen)"]
    assert [text[:13] for text in found[2:]] == ["mem 80 (about"]


def test_a_new_group_learns_as_it_goes():
    past, new = split(hosts("abc"))
    detector = Detector(time="time", by="host").fit(past[past["host"] != "c"])
    new.loc[new["host"] == "c", ["cpu", "mem"]] *= 1000
    new.loc[3 * 200 + 2, "mem"] *= 1.5
    with pytest.warns(OcsvmWarning, match="host c is new"):
        found = detector.predict(new, incidents=True)
    assert found["start"].tolist() == [new["time"][602]]


def test_a_counter_for_a_clock_and_a_wrong_shape():
    steps = np.arange(3000)
    wave = np.sin(steps * 2 * np.pi / 60)
    wave[2490:2520] = np.sin(steps[2490:2520] * 2 * np.pi / 30) / 2
    table = pd.DataFrame(
        {"step": steps, "x": wave + np.random.default_rng(0).normal(0, 0.05, 3000)}
    )
    detector = Detector(time="step").fit(table[:2000])
    (found,) = detector.predict(table[2000:], incidents=True).itertuples()
    assert 2490 <= found.start < 2520 and "unusual shape" in found.reasons


def test_rank_finds_the_faults_of_a_file_by_itself_worst_first():
    table = hosts("ab")
    table.loc[[301, 1500], "mem"] += [15, 40]
    found = Detector(time="time", by="host").rank(table[::-1], incidents=True)
    assert (
        found[["start", "host"]].to_numpy().tolist()
        == table.loc[[1500, 301], ["time", "host"]].to_numpy().tolist()
    )


@pytest.mark.parametrize("wild", [1e300, -1e300, 1e9])
def test_a_wild_value_is_soon_forgotten(lone, later, wild):
    later.loc[50, "mem"], later.loc[200, "mem"] = wild, 70
    assert (
        lone.predict(later, incidents=True)["start"].tolist() == later["time"][[50, 200]].tolist()
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t[:10], "too short for --time"),
        (lambda t: t.assign(time=t["time"][0]), "too short for --time"),
        (lambda t: t.assign(time="soon"), "holds no times"),
        (
            lambda t: t.assign(time=t["time"].mask(t.index == 4)),
            "row 5, column 'time': it is blank",
        ),
        (lambda t: t[["time"]].assign(mode=t["cpu"] > 40), "needs a column of numbers"),
    ],
)
def test_what_is_no_series_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        Detector(time="time").fit(change(host(2)))
