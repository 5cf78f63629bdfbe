"""A series gives the same results whole, in pieces and through a pipe."""

import io
import json
import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector
from ocsvm_cli.errors import InputError
from ocsvm_cli.io import state_file
from ocsvm_cli.pipeline import silence, state
from tests.conftest import start
from tests.series.conftest import NOW, PAST, host, hosts, split

LINES = NOW.read_text().splitlines(keepends=True)
CUTS = [0, 1, 2, 50, 705, 707, 900, 1001, 1300, 1700, 1950, len(LINES) - 1]


def keys(incidents):
    return sorted(zip(incidents["start"], incidents["host"], strict=True))


@pytest.mark.parametrize("growing", [False, True])
def test_pieces_give_the_scores_and_the_incidents_of_the_whole(fleet, tmp_path, growing):
    detector, table = Detector.load(fleet), pd.read_csv(NOW)
    # Late and repeated times, on both sides of a cut.
    table = table.iloc[np.r_[:47, 50:56, 47:50, 56 : len(table)]].reset_index(drop=True)
    table.loc[900, "timestamp"] = table["timestamp"][897]
    pieces = [table[0 if growing else a : b] for a, b in pairwise(CUTS)]
    scored = pd.concat([detector.score(piece, state=tmp_path / "a") for piece in pieces])
    assert scored.index.tolist() == table.index.tolist()
    whole = detector.score(table)["log_ratio"].to_numpy()
    assert scored["log_ratio"].to_numpy() == pytest.approx(whole, abs=1e-4)
    found = [detector.predict(piece, incidents=True, state=tmp_path / "b") for piece in pieces]
    assert keys(pd.concat(found)) == keys(detector.predict(table, incidents=True))
    assert detector.predict(table, incidents=True, state=tmp_path / "b").empty


def test_the_order_of_a_file_does_not_matter(fleet):
    detector, table = Detector.load(fleet), pd.read_csv(NOW)
    whole, found = detector.score(table)["log_ratio"], detector.predict(table, incidents=True)
    by_host = table.sort_values("host", kind="stable")
    for other in (table[::-1], by_host, table.sample(frac=1, random_state=0)):
        scored = detector.score(other)["log_ratio"]
        assert scored.sort_index().to_numpy() == pytest.approx(whole.to_numpy(), abs=1e-4)
        assert keys(detector.predict(other, incidents=True)) == keys(found)


def test_tomorrow_goes_on_from_the_end_of_training():
    table = host().assign(mem=lambda t: t["mem"] + t.index)
    past, new = split(table)
    new["mem"] += 40
    found = Detector(time="time").fit(past).predict(new, incidents=True)
    assert found["start"].tolist() == [new["time"][0]]


def test_a_live_pipe_gets_an_incident_at_once_and_a_kill_loses_none(ocsvm, fleet, tmp_path):
    options = ["-m", fleet, "--incidents", "--state", tmp_path / "s"]
    spike = next(at for at, line in enumerate(LINES) if line.startswith("2026-03-25 10:30,web-1"))
    with start("predict", *options, text=True) as process:
        process.stdin.write("".join(LINES[: spike + 1]))
        process.stdin.flush()
        written = process.stdout.readline() + process.stdout.readline()
        process.kill()
    (first,) = keys(pd.read_csv(io.StringIO(written)))
    rest = keys(pd.read_csv(io.StringIO(ocsvm("predict", NOW, *options).out)))
    assert sorted({first, *rest}) == keys(Detector.load(fleet).predict(NOW, incidents=True))


@pytest.mark.parametrize("fatal", [1, 2])
def test_the_state_is_replaced_only_after_the_output(ocsvm, fleet, monkeypatch, fatal):
    replaced, replace = [], os.replace

    def failing(source, target):
        replaced.append(os.path.basename(target))
        if len(replaced) == fatal:
            raise OSError("no room")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    command = ["predict", NOW, "-m", fleet, "--incidents", "--state", "s"]
    ocsvm(*command, "-o", "out").refuses("no room")
    assert replaced == ["out", "s"][:fatal]
    assert ocsvm(*command, "--fail-on-anomaly", "--summary", "run").status == 1
    assert json.loads(Path("run").read_text())["incidents"] == 9
    assert ocsvm(*command, "--fail-on-anomaly").rows == []


@pytest.mark.parametrize("ignore", [None, "latency_ms"])
def test_the_state_survives_a_refit(fleet, tmp_path, ignore):
    table, path = pd.read_csv(NOW), tmp_path / "s"
    early = table[table["timestamp"] < "2026-03-29"]  # in the middle of a lasting shift
    Detector.load(fleet).predict(early, incidents=True, state=path)
    refitted = Detector(time="timestamp", by="host", ignore=ignore).fit(pd.read_csv(PAST)[2016:])
    found = refitted.predict(table, incidents=True, state=path)
    assert [text.split()[0] for text in found["reasons"]] == ["disk_pct", "silent"]


def test_a_damaged_foreign_or_busy_state_is_refused(ocsvm, fleet, lone, tmp_path, monkeypatch):
    command, path = ["score", NOW, "-m", fleet, "--state", "s"], tmp_path / "s"
    assert ocsvm(*command).status == 0
    good = path.read_bytes()
    with pytest.raises(InputError, match="of another series"):
        lone.score(host(1), state=path)
    monkeypatch.setattr(state_file, "LOCK_SECONDS", 0.0)
    with state_file.locked(str(path)):
        ocsvm(*command).refuses("in use by another run")
    for data, words in (
        (good[: len(good) // 2], "damaged"),
        (good.replace(b"web-2", b"web-7"), "damaged"),
        (b"\x80\x03cos\nmkdir\n(Vran\ntR.", "not an ocsvm state"),
    ):
        path.write_bytes(data)
        ocsvm(*command).refuses(words)
        assert path.read_bytes() == data and not (tmp_path / "ran").exists()
    ocsvm("score", NOW, "-m", fleet, "--state", fleet).refuses("would replace a file")


def test_the_state_does_not_grow_with_the_rows(lone, tmp_path):
    table, sizes = split(host(days=40))[1], []
    for end in (500, len(table)):
        lone.score(table[:end], state=tmp_path / "s")
        sizes.append((tmp_path / "s").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]


def test_a_bad_row_in_a_growing_log_is_reported_once(ocsvm, fleet, write):
    log = write("".join([*LINES[:20], "never,web-1,1,1,1,1,1\n", *LINES[20:40]]))
    command = ["predict", log, "-m", fleet, "--incidents", "--state", "s", "--on-bad-row", "flag"]
    assert ocsvm(*command).column("reasons") == ["column 'timestamp': 'never' is not a time"]
    again = ocsvm(*command)
    assert (again.rows, again.err) == ([], "")


def test_silences():
    past, new = split(hosts("abc"))
    detector = Detector(time="time", by="host").fit(past)
    gap = (new["host"] == "a") & new.index.isin(range(300, 330))
    found = detector.predict(new[~gap & (new["host"] != "c")], incidents=True)
    assert found["host"].tolist() == ["a", "c"]
    assert found["reasons"][0] == "silent for 2.75 h (usually a row every 15 min)"
    assert detector.predict(new[new["host"] == "b"], incidents=True).empty
    assert detector.predict(new[600:], incidents=True).empty


def test_a_log_that_stops_growing_is_one_incident(lone, later, tmp_path, monkeypatch):
    now, counts = [1e9], []
    monkeypatch.setattr(silence.time, "time", lambda: now[0])
    for minutes, rows in ((0, 10), (15, 11), (15, 11), (120, 11), (120, 11), (15, 12)):
        now[0] += 60 * minutes
        counts.append(len(lone.predict(later[:rows], incidents=True, state=tmp_path / "s")))
    assert counts == [0, 0, 0, 1, 0, 0]


def test_a_stream_saves_its_state_while_it_waits(ocsvm, fleet, tmp_path, monkeypatch):
    monkeypatch.setattr(state, "_CHECKPOINT_SECONDS", -1.0)
    monkeypatch.setattr("ocsvm_cli.pipeline.source.Source.paused", lambda self: True)
    assert ocsvm("score", NOW, "missing.csv", "-m", fleet, "--state", "s", "-o", "out").status == 2
    assert not (tmp_path / "s").exists()  # the output was lost, so the rows must come again
    assert ocsvm("score", NOW, "missing.csv", "-m", fleet, "--state", "s").status == 2
    assert ocsvm("score", NOW, "-m", fleet, "--state", "s").rows == []
