"""The terminal's table, and what `fit` and `inspect` say."""

import json
import re

import pytest
from rich.cells import cell_len

from tests.conftest import SAMPLES


@pytest.fixture
def table(ocsvm, monkeypatch):
    def lines(*arguments, width=80):
        monkeypatch.setenv("COLUMNS", str(width))
        run = ocsvm("rank", *arguments, "--format", "table")
        assert run.status == 0 and max(map(cell_len, run.out.splitlines())) <= width
        return run.out.splitlines()

    return lines


def test_the_table_leads_with_what_identifies_a_row_and_sums_up_the_causes(table, invoices):
    lines = table(invoices, "-n", 2)
    assert lines[0].split() == ["rank", "row", "invoice", "vendor", "reasons", "rarity"]
    assert re.match(r" +1 +41 +INV-1040 +Shop \w +total 9000.* 1 in \d+$", lines[2])
    words = " ".join(" ".join(lines).split())
    assert "1 for total, 1 for " in words and "2 of the 402 rows are exact copies" in words
    assert {"net", "total", "currency"} < set(table(invoices, "-n", 2, width=200)[0].split())


def test_the_table_says_where_the_flagged_rows_end(table, ocsvm, invoices):
    flagged = len(ocsvm("rank", invoices, "--only-anomalies").rows)
    assert f"Only the first {flagged} are odd enough" in " ".join(table(invoices, width=300))


def test_the_score_is_shown_under_the_paper_s_cut(table, invoices):
    assert "score" in table(invoices, "--nu", 0.1)[0].split()


def test_show_chooses_the_columns_of_the_table_and_not_of_csv(table, ocsvm, invoices):
    heading = table(invoices, "--show", "currency,NET", width=200)[0].split()
    assert heading == ["rank", "row", "currency", "net", "reasons", "rarity"]
    crowded = table(invoices, "--show", "1,2,3,4,5", "-n", 1, width=70)
    assert "INV-1040" in crowded[2] and crowded[3].strip().startswith("total 9000")
    assert ocsvm("rank", invoices, "--show", "net").out == ocsvm("rank", invoices).out
    ocsvm("rank", invoices, "--show", "vendr").refuses("--show", "did you mean 'vendor'")


def test_incidents_have_a_table_too(table, fleet):
    lines = table(*fleet, "--incidents", width=120)
    assert re.match(r" +1 +2026-01-03 20:20.* b +mem 90", lines[2]) and "1 for mem" in lines[-1]


def test_inspect_says_what_was_learnt_and_calls_no_healthy_row_an_outlier(ocsvm):
    line = ["fit", SAMPLES / "expenses.csv", "-m", "m", "--by", "department", "--only-low", "total"]
    fitted, text = (
        " ".join(t.split()) for t in (ocsvm(*line).err, ocsvm("inspect", "-m", "m").out)
    )
    for said in ("Groups 4 by department", "Only low total", "Dates date (checked"):
        assert said in fitted and said in text
    assert "Skipped invoice (id) " in text and "Outliers" not in text
    assert re.search(r"Predicts .*total from (price|quantity)", text)
    facts = json.loads(ocsvm("inspect", "-m", "m", "--json").out)
    assert {"price", "quantity"} <= set(facts["predicted_from"]["total"])
    assert facts["dates_checked"] == ["date"] and "date" in facts["columns_skipped"]
