import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector, InputError
from tests.conftest import normal

N = 200
RANDOM = np.random.default_rng(0)
WHOLE = RANDOM.integers(1000, 9000, N)


def role_of(name, cells, tmp_path, **settings):
    path = tmp_path / "t.csv"
    pd.DataFrame({"x": normal(len(cells), 1)[:, 0], name: cells}).to_csv(path, index=False)
    facts = Detector(**settings).fit(path).inspect()
    return (facts["column_roles"] | facts["columns_skipped"])[name]


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("bytes", WHOLE, "number"),
        ("sorted", np.sort(WHOLE), "number"),
        ("response_time", WHOLE, "number"),
        ("number_of_calls", WHOLE, "number"),
        ("paid", WHOLE, "number"),
        ("hour", np.arange(N) % 24, "number"),
        ("offset", normal(N, 1)[:, 0] + 1.7e9, "number"),
        ("price", [f"${n:,}.50" for n in WHOLE], "number"),
        ("wait", [f"{n} ms" for n in WHOLE], "number"),
        ("sparse", [""] * (N - 3) + ["1.5", "2", "7"], "number"),
        ("sales_to_date", WHOLE / 4, "number"),
        ("disk_used", np.sort(WHOLE) + 2 * 10**9, "number"),
        ("cpu_time", WHOLE + 2 * 10**9, "number"),
        ("duration", [f"0:{n % 60:02}:{n % 59:02}" for n in WHOLE], "number"),
        ("cost", [f"USD {n}" for n in WHOLE], "number"),
        ("dust", [f"{n} µg/m3" for n in WHOLE], "number"),
        ("version", RANDOM.choice(["1.2.10", "1.3.11"], N), "category"),
        ("ORDERID", WHOLE, "id"),
        ("invoice_no", WHOLE + 10**6, "id"),
        ("n", np.arange(N), "row counter"),
        ("n", RANDOM.permutation(N), "row counter"),
        ("customerId", WHOLE, "id"),
        ("token", [f"k{n:x}z{i}" for i, n in enumerate(WHOLE)], "id"),
        ("store_id", WHOLE % 4, "category"),
        ("net", RANDOM.choice(["3G", "4G", "5G"], N), "category"),
        ("up", RANDOM.choice([True, False], N), "category"),
        ("t", 1_700_000_000 + 60 * np.arange(N), "timestamp"),
        ("t", pd.date_range("2026-01-01", periods=N, freq="h", tz="UTC"), "timestamp"),
        ("t", ["Mon, 2 Mar 2026 10:00"] * N, "timestamp"),
        ("t", ["18.00.00", "19.00.00"] * (N // 2), "timestamp"),
        ("text", [f"it was {n} when the pump was last seen" for n in WHOLE], "free text"),
        ("orders_phone", RANDOM.normal(400, 30, N).round(), "number"),
        ("orders_phone", WHOLE, "number"),
        ("price_index", RANDOM.choice(5000, N, replace=False), "number"),
        ("lines_of_code", WHOLE, "number"),
        ("id", RANDOM.normal(85, 5, N).round().clip(0, 100), "number"),
        ("id", np.arange(N) % 20 + 1, "category"),
        ("id", WHOLE, "id"),
        ("vendor_id", np.arange(N) % 60 + 500, "category"),
        ("order_id", np.arange(N) // 3 + 500, "id"),
        ("zip_code", WHOLE + 10_000, "id"),
        ("place", [f"{n * 9:05}" for n in WHOLE], "id"),
        ("phone_number", WHOLE + 2_120_000_000, "id"),
        ("Reference", WHOLE + 733_400_000, "id"),
        ("account_code", RANDOM.choice([4010, 4020, 5100], N), "category"),
        ("seat", [f"{n}{'ABC'[n % 3]}" for n in WHOLE], "codes of digits and letters"),
        ("amount", [f"{n} seconds" for n in WHOLE], "number"),
        ("took", [f"0:{n % 60:02}:{n % 59:02}" for n in WHOLE], "number"),
        ("y", [f"{n % 90}:{n % 60:02}:00" for n in WHOLE], "number"),
        ("age", [f"{n % 9}h{n % 60}m" for n in WHOLE], "number"),
        ("clock", [f"{n // 60}:{n % 60:02}:00" for n in range(N)], "timestamp"),
        ("clock", [f"{8 + n % 10}:{n % 60:02}" for n in WHOLE], "timestamp"),
        ("description", RANDOM.choice(["Meals", "Software", "Travel"], N), "category"),
        ("notes", ["fine"] * 120 + [f"seen {n}" for n in range(80)], "free text"),
        ("what", [""] * (N - 1) + ["DISK_FULL"], "category"),
        ("what", [""] * 950 + [f"job {n} died" for n in range(50)], "category"),
        ("what", ["none"] * N, "category"),
        ("error", [""] * N, "category"),
        ("hours", [*range(10)] * 20 + ["10+"], "category"),
        ("nothing", [""] * N, "empty"),
    ],
)
def test_roles(name, cells, role, tmp_path):
    assert role_of(name, cells, tmp_path) == role


def test_a_chosen_column_is_used_whatever_it_looks_like(tmp_path):
    assert role_of("n", np.arange(N), tmp_path, columns="x,n") == "number"


@pytest.mark.parametrize("row", [0, 150, 4000])
def test_one_word_among_numbers_is_an_error_and_never_drops_the_column(row, tmp_path):
    cells = [str(value) for value in normal(4001, 1)[:, 0]]
    cells[row] = "oops"
    with pytest.raises(InputError, match=f"line {row + 2}, column 'v': 'oops' is not a number"):
        role_of("v", cells, tmp_path)


def test_spreadsheet_errors_do_not_turn_numbers_into_text(tmp_path):
    with pytest.raises(InputError, match="'#DIV/0!' is not a number"):
        role_of("v", ["#DIV/0!", "#REF!", "#NUM!", "#VALUE!"] * 10 + list(WHOLE), tmp_path)


def test_durations_are_seconds_however_they_are_stored():
    frame = pd.DataFrame({"elapsed": pd.to_timedelta(WHOLE, unit="s")})
    typed, text = (Detector().fit(f).score(f)["score"] for f in (frame, frame.astype(str)))
    assert list(typed) == list(text) == list(Detector().fit(WHOLE).score(WHOLE)["score"])


def test_text_that_begins_late_is_still_a_category(tmp_path):
    assert role_of("state", [""] * 3500 + ["on", "off"] * 50, tmp_path) == "category"


def test_a_logger_s_code_for_missing_is_no_measurement():
    rows = normal(400, 3) + 20
    rows[::10, :2] = -200
    assert Detector().fit(rows).inspect()["missing_codes"] == [-200]
    assert Detector(na="").fit(rows).inspect()["missing_codes"] == []
    assert Detector().fit(np.maximum(-200, 150 * normal(400, 3))).inspect()["missing_codes"] == []


def test_too_many_levels_are_refused(tmp_path):
    with pytest.raises(InputError, match="limit is 10,000"):
        role_of("k", [f"k{i}" for i in range(10_001)], tmp_path, columns="k")


@pytest.mark.parametrize(
    "choices",
    [["<5", "6", "7", "8", "9", "10+"], [*map(str, range(120, 160)), "136A"], [*"0123", "other"]],
)
def test_bands_and_codes_are_a_category(choices, tmp_path):
    assert role_of("v", choices * 20, tmp_path) == "category"


def test_one_word_among_small_counts_is_an_error(tmp_path):
    with pytest.raises(InputError, match="'oops' is not a number"):
        role_of("v", [*WHOLE % 5, "oops"], tmp_path)


@pytest.mark.parametrize(
    ("name", "usual", "odd"),
    [
        ("orders_phone", lambda n: 400 + n, 760),
        ("amount", lambda n: f"{1500 + 9 * n} seconds", "30000 seconds"),
        ("time_taken", lambda n: f"0:{25 + n // 6}:{n % 60:02}", "8:20:00"),
        ("latency", lambda n: f"{80 + n} ms", "1.2 s"),
        ("status", lambda n: "Backup of all volumes completed without errors", "FAILED"),
        ("description", lambda n: ["Meals", "Travel"][n % 2], "Casino"),
        ("error", lambda n: "", "DISK_FULL"),
    ],
)
def test_the_odd_cell_ranks_first(name, usual, odd):
    cells = [str(usual(n)) for n in WHOLE % 40]
    cells[9] = str(odd)
    frame = pd.DataFrame({"cpu": 50 + WHOLE % 7, name: cells})
    assert Detector().rank(frame, n=1)["row"].tolist() == [10]


def test_a_first_error_is_flagged():
    frame = pd.DataFrame({"cpu": normal(N, 1)[:, 0], "error": "none"})
    later = pd.DataFrame({"cpu": 0.0, "error": ["none", "", "DISK_FULL"]})
    assert Detector().fit(frame).predict(later)["prediction"].tolist() == [1, 1, -1]


@pytest.mark.parametrize(
    ("usual", "odd", "words"),
    [
        ("¥{}", "$800", r"'\$800' is in \$, but .* in ¥ \(--on"),
        ("{} kg", "9 lb", "in lb, but .* kg"),
    ],
)
def test_another_unit_is_a_bad_row_that_names_both(usual, odd, words, tmp_path):
    with pytest.raises(InputError, match=words):
        role_of("v", [*map(usual.format, WHOLE), odd], tmp_path)


def test_a_lone_counter_is_measured_and_a_lone_id_is_refused():
    assert Detector().fit(pd.DataFrame({"n": range(N)})).inspect()["columns_used"] == ["n"]
    with pytest.raises(InputError, match=r"no column to model: user_id \(id\)$"):
        Detector().fit(pd.DataFrame({"user_id": WHOLE}))


def test_a_counter_in_a_sample_of_runs_is_still_a_counter(tmp_path):
    runs = np.arange(4000).reshape(-1, 50)[::7].ravel()
    assert role_of("n", runs, tmp_path) == "row counter"


def test_text_with_more_values_than_a_category_may_have_is_an_id(tmp_path, monkeypatch):
    monkeypatch.setattr("ocsvm_cli.features.roles.MAX_CHOICES", 30)
    assert role_of("k", [f"k-{n % 31}" for n in range(N)], tmp_path) == "id"
