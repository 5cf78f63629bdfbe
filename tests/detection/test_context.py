"""Values that are odd only for their vendor, their host or the rest of their row."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector, InputError, OcsvmWarning
from tests.conftest import normal

VENDORS = {"Cafe": 16, "Taxi": 30, "Builder": 8000, "Landlord": 21000}
SHOPS = {"big": 50_000, "mid": 4000, "small": 300, "tiny": 40}


def by_kind(usual, rows, seed=0, noise=0.2, names=("vendor", "amount")):
    random = np.random.default_rng(seed)
    kinds = random.choice(list(usual), rows)
    amounts = np.array([usual[kind] for kind in kinds]) * random.lognormal(0, noise, rows)
    return pd.DataFrame(dict(zip(names, (kinds, amounts.round(2)), strict=True)))


def worst(frame, count=1, **settings):
    ranked = Detector(**settings).rank(frame, count)
    return list(ranked.index), list(ranked["reasons"])


def flagged(detector, rows):
    return (detector.predict(rows)["prediction"] < 0).to_numpy()


def figure_after(word, reason):
    return float(re.search(rf"{word} (-?[\d.]+)", reason)[1])


@pytest.mark.parametrize("settings", [{}, {"by": "vendor"}])
def test_a_bill_is_judged_by_its_vendor(settings):
    ledger = by_kind(VENDORS, 400)
    ledger.loc[81] = "Cafe", 2364
    (row,), (reason,) = worst(ledger, **settings)
    assert row == 81 and re.fullmatch(r"amount 2364 \(about \d+ for vendor Cafe\)", reason)
    assert figure_after("about", reason) == pytest.approx(16, abs=1.5)


@pytest.mark.parametrize("settings", [{}, {"by": "shop"}])
@pytest.mark.parametrize("usual", [SHOPS, {"big": 8e9, "mid": 2e9, "small": 55, "tiny": 3}])
def test_each_group_has_its_own_scale(usual, settings):
    train = by_kind(usual, 240, noise=0.05, names=("shop", "orders"))
    new = pd.DataFrame({"shop": ["small", "tiny", "tiny"], "orders": [0, 10, 1]})
    new["orders"] *= usual["tiny"]
    assert list(flagged(Detector(**settings).fit(train), new)) == [True, True, False]


def test_a_lost_unit_shows_in_a_skewed_column():
    salaries = np.random.default_rng(0).lognormal(10.9, 0.5, 500).round()
    salaries[99] = 58
    (row,), (reason,) = worst(pd.DataFrame({"salary": salaries}))
    low, high = map(float, re.fullmatch(r"salary 58 \(usual (\d+)–(\d+)\)", reason).groups())
    assert row == 99 and 0.97 <= np.mean((salaries >= low) & (salaries <= high)) <= 0.99


def test_a_pair_of_categories_that_never_go_together():
    random = np.random.default_rng(0)
    country = random.choice(["US", "JP", "FR"], 300)
    currency = [{"US": "USD", "JP": "JPY", "FR": "EUR"}[one] for one in country]
    frame = pd.DataFrame({"country": country, "currency": currency})
    frame["channel"] = random.choice(["web", "shop"], 300)
    frame.loc[100] = "JP", "EUR", "web"
    (row,), (reason,) = worst(frame)
    claim = re.fullmatch(r"(\w+) \w+ \((\w+) in (\d+)% of rows with (\w+) (\w+)\)", reason)
    column, expected, percent, other, shared = claim.groups()
    share = (frame.loc[frame[other] == shared, column] == expected).mean()
    assert row == 100 and round(100 * share) == int(percent)


@pytest.fixture
def invoices():
    frame = by_kind({"Cafe": 4, "Paper": 12, "Cloud": 45}, 400, names=("vendor", "price"))
    frame["quantity"] = np.random.default_rng(1).integers(1, 13, 400)
    return frame.assign(total=(frame["price"] * frame["quantity"]).round(2))


def test_a_total_that_is_not_price_times_quantity(invoices):
    invoices.loc[7] = "Paper", 12.5, 8, 150
    assert worst(invoices)[0] == [7]
    invoices.loc[7] = "Paper", 12.5, 8, 400
    assert worst(invoices) == ([7], ["total 400 (about 100 from price and quantity)"])


def test_a_wrong_price_with_a_total_to_match(invoices):
    invoices.loc[7] = "Cafe", 40.0, 2, 80
    (row,), (reason,) = worst(invoices)
    assert row == 7 and re.fullmatch(r"price 40 \(about (4|3.9|4.1) for vendor Cafe\)", reason)


def test_a_misplaced_point_in_whole_numbers():
    frame = pd.DataFrame(
        np.random.default_rng(0).integers(1, 500, (600, 3)) * 1.0, columns=list("abc")
    )
    frame.loc[5, "b"] = 34.7
    assert worst(frame) == ([5], ["b 34.7 (whole in 99.8% of rows)"])


def test_the_measure_is_blamed_and_not_its_host():
    random = np.random.default_rng(0)
    host = random.integers(10, size=1500)
    frame = pd.DataFrame({"host": [f"h{n}" for n in host]})
    frame["cpu"] = np.where(host < 5, 12, 82) + 2 * random.normal(size=1500)
    frame["memory"] = np.where(host < 5, 30, 60) + 3 * random.normal(size=1500)
    new = pd.DataFrame({"host": ["h1"], "cpu": [82.0], "memory": [30.0]})
    found = Detector().fit(frame).predict(new, explain=True).iloc[0]
    assert found["prediction"] == -1 and found["reasons"].startswith("cpu 82 (about 12")


def test_an_ordinary_row_has_no_reason():
    values = np.concatenate(
        [np.full(11, 0.5), np.random.default_rng(0).uniform(0.5, 0.6, 30), [72, 88]]
    )
    ranked = Detector().rank(pd.DataFrame({"x": values}), 0)
    assert set(ranked.loc[ranked["x"] == 0.5, "reasons"]) == {""}


def test_a_usual_range_never_reaches_past_what_was_seen():
    orders = by_kind(SHOPS, 240, noise=0.05)[["amount"]]
    reason = (
        Detector().fit(orders).score(pd.DataFrame({"amount": [1e7]}), explain=True)["reasons"][0]
    )
    low, high = map(float, re.search(r"usual ([\d.]+)–([\d.]+)", reason).groups())
    assert orders["amount"].min() <= low < high <= orders["amount"].max()


def servers(rows, seed=0):
    return pd.DataFrame(
        normal(rows, 3, seed) * [5, 10, 2] + [50, 100, 20], columns=["cpu", "latency", "load"]
    )


def test_many_categories_do_not_drown_a_spike():
    random = np.random.default_rng(0)
    frame = servers(1500).assign(
        **{f"c{j}": [f"v{n}" for n in random.zipf(1.5, 1500).clip(1, 60)] for j in range(10)}
    )
    new = frame.iloc[[0, 0]].assign(
        cpu=50, latency=[100, 200], load=20, **{f"c{j}": "v1" for j in range(10)}
    )
    assert list(flagged(Detector().fit(frame), new)) == [False, True]


def test_a_new_value_shows_among_hundreds():
    frame = servers(2100).assign(host=[f"web-{n % 105}" for n in range(2100)])
    new = pd.DataFrame({"cpu": 50, "latency": 100, "load": 20, "host": ["web-104", "intruder"]})
    assert list(flagged(Detector().fit(frame), new)) == [False, True]


def test_dates_are_checked_where_a_file_has_them(tmp_path):
    frame = servers(200).assign(date=pd.date_range("2024-01-01", periods=200).strftime("%Y-%m-%d"))
    Detector().fit(frame).save(tmp_path / "m")
    frame.loc[[10, 20, 30], "date"] = "1900-01-01", "2204-01-21", "2024-02-31"
    rows, reasons = worst(frame, 3)
    assert dict(zip(rows, reasons, strict=True))[30] == "date 2024-02-31 (not a possible date)"
    assert sorted(rows) == [10, 20, 30]
    detector = Detector.load(tmp_path / "m")
    new = pd.DataFrame({"cpu": [50], "latency": [100], "load": [20]})
    dates = ["2029-06-01", "03/25/2025", "", "1970-01-01", "2025-13-45"]
    assert list(flagged(detector, new.loc[[0] * 5].assign(date=dates))) == [0, 0, 0, 1, 1]
    assert not flagged(detector, new).any()


@pytest.mark.parametrize(
    ("option", "harmless", "harmful"), [("only_high", 0.5, 2), ("only_low", 2, 0.5)]
)
def test_only_one_direction_counts(option, harmless, harmful):
    def load(seed):
        frame = servers(1000, seed)
        return frame.assign(latency=frame["latency"] / 4 + 2 * frame["cpu"], errors=0.0)

    detector, new = Detector(**{option: ["latency", "errors"]}).fit(load(0)), load(1)
    assert (
        flagged(detector, new.assign(latency=new["latency"] * harmless, errors=harmless - 1)).mean()
        < 0.025
    )
    assert flagged(detector, new.assign(latency=new["latency"] * harmful)).mean() > 0.99
    assert flagged(detector, new.assign(errors=harmful - 1)).all()


def fleet(rows, hosts, seed):
    """The hosts differ in size, and in how heavy their tails are."""
    random = np.random.default_rng(seed)
    host = random.integers(hosts, size=rows)
    size = np.random.default_rng(99).uniform(0, 6, hosts)[host]
    noise = np.where(host % 2, random.standard_t(3, rows), random.normal(size=rows))
    sent, skew = 10**size * np.exp(noise / 10), size + random.normal(size=rows) * (1 + host % 4)
    return pd.DataFrame({"host": [f"h{n}" for n in host], "sent": sent, "skew": skew})


def test_each_group_holds_the_alarm_rate():
    detector, new = Detector(by="host", alarm_rate=0.05).fit(fleet(4000, 4, 0)), fleet(8000, 4, 1)
    rates = pd.Series(flagged(detector, new)).groupby(new["host"]).mean()
    assert rates.between(0.03, 0.07).all()


def test_a_thousand_small_groups_hold_it_together():
    detector = Detector(by="host", alarm_rate=0.05).fit(fleet(8000, 1000, 0))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OcsvmWarning)  # of the groups that training missed
        assert 0.035 < flagged(detector, fleet(4000, 1000, 1)).mean() < 0.065


def test_a_new_group_is_judged_by_the_others_and_reported_once(ocsvm):
    fleet(2000, 20, 0).to_csv("past.csv", index=False)
    new = fleet(500, 20, 1).assign(host="fresh")
    new.loc[9, "sent"] = 1e30
    new.to_csv("now.csv", index=False)
    ocsvm("fit", "past.csv", "-m", "m", "--by", "host")
    run = ocsvm("predict", "now.csv", "-m", "m")
    verdicts = run.column("prediction", int)
    assert verdicts[9] == -1 and verdicts.count(-1) < 20
    assert run.err.count("\n") == 1 and "host fresh is new" in run.err


def test_bounds_miss_no_anomaly_of_any_group():
    detector, new = Detector(by="host").fit(fleet(2000, 4, 0)), fleet(3000, 4, 1)
    every = detector.predict(new)
    assert list(detector.predict(new, only_anomalies=True).index) == list(
        every.index[every["score"] < 0]
    )


def test_scores_stay_usable_with_hosts_pooled():
    detector = Detector().fit(by_kind({"a": 1, "b": 1e3, "c": 1e9}, 600, noise=0.01))
    new = pd.DataFrame({"vendor": "a", "amount": [1.0, 1.2, 2, 50]})
    scores = detector.decision_function(new)
    assert scores[0] > 0 > -0.01 > scores[1] > scores[2] > scores[3] > -1000
    threshold = scores[1:3].mean()
    assert list(detector.predict(new, threshold=threshold)["prediction"]) == [1, 1, -1, -1]


@pytest.mark.parametrize("other", [{"nu": 0.1}, {"scale": "robust"}, {"kernel": "poly"}])
def test_groups_need_the_default_features(other):
    with pytest.raises(InputError, match="default features"):
        Detector(by="host", **other)
