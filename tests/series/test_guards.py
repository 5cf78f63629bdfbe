"""What keeps an unattended run honest: refusals, hints and warnings."""

import json

import pandas as pd
import pytest

from ocsvm_cli import Detector
from tests.conftest import WEEK
from tests.series.conftest import NOW, PAST, host


def test_a_broken_export_does_not_replace_a_good_model(ocsvm, model, write):
    week, path = pd.read_csv(WEEK), write(model.read_bytes(), "m")
    for table, words in (
        (week[:5], "only 5"),
        (week[:300].assign(cpu_pct=None), "'cpu_pct'"),
        (week[:300].assign(region=None), "'region'"),
    ):
        ocsvm("fit", write(table.to_csv(index=False)), "-m", path).refuses(words, "--force")
        assert path.read_bytes() == model.read_bytes()
    assert ocsvm("fit", "data.csv", "-m", path, "--force").status == 0
    assert ocsvm("fit", write("a,b\n1,2\n2,4\n4,5\n"), "-m", path).status == 0  # other columns


def test_without_time_a_series_is_mentioned_and_its_counter_left_out(ocsvm, write):
    log = write("".join(PAST.read_text().splitlines(keepends=True)[:400]))
    said = ocsvm("fit", log, "-m", "m").err
    assert "--time timestamp --by host would judge" in said
    assert "requests_total (a counter" in said
    facts = Detector(columns=["cpu_pct", "requests_total"]).fit(log).inspect()
    assert "requests_total" in facts["columns_used"]
    events = host(4).sample(100, random_state=0)
    assert Detector().fit(events).inspect()["series_options"] == ""


def test_a_flood_is_told_in_one_line(ocsvm, model, write, tmp_path):
    week = pd.read_csv(WEEK)[:300]
    command = ["predict", "data.csv", "-m", model, "--only-anomalies", "--summary", "run"]
    for shift, columns in ((0, None), (500, ["latency_ms"])):
        write(week.assign(latency_ms=week["latency_ms"] + shift).to_csv(index=False))
        said, flood = ocsvm(*command).err, json.loads((tmp_path / "run").read_text())["flood"]
        assert (flood and flood["columns"]) == columns
        assert (
            said.count("\n") == ("100% of the rows" in said and "latency_ms" in said) == bool(shift)
        )


@pytest.mark.parametrize("option", [["--incidents"], ["--state", "s"]])
def test_options_that_need_time(ocsvm, model, option):
    ocsvm("predict", WEEK, "-m", model, *option).refuses(option[0], "needs time")


def test_options_that_cannot_go_with_time(ocsvm, fleet):
    ocsvm("score", NOW, "-m", fleet, "--scheduler", "unused").refuses("the rows before it")
    ocsvm("fit", PAST, "-m", "m", "--time", "1", "--kernel", "poly").refuses("rbf")
