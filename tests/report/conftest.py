import numpy as np
import pandas as pd
import pytest


def ledger():
    """Row 41 has a wrong total, row 91 a wrong currency, and the last two rows are copies."""
    random = np.random.default_rng(0)
    vendor, net = random.integers(0, 8, 400), random.uniform(10, 200, 400).round(2)
    table = pd.DataFrame(
        {
            "invoice": [f"INV-{1000 + row}" for row in range(400)],
            "vendor": [f"Shop {'ABCDEFGH'[number]}" for number in vendor],
            "net": net,
            "total": (1.2 * net * random.lognormal(0, 0.01, 400)).round(2),
            "currency": np.where(vendor < 4, "EUR", "USD"),
        }
    )
    table.loc[40, ["net", "total"]] = 100.0, 9000.0
    table.loc[90, ["vendor", "currency"]] = "Shop A", "USD"
    return pd.concat([table, table.iloc[[5, 6]]], ignore_index=True)


@pytest.fixture
def invoices(write):
    return write(ledger().to_csv(index=False), "ledger.csv")


def metrics(start, steps):
    """Two hosts every five minutes."""
    times = pd.date_range(start, periods=steps, freq="5min").repeat(2)
    load = np.random.default_rng(steps).normal(50, 2, (2, 2 * steps)).round(1)
    return pd.DataFrame({"time": times, "host": ["a", "b"] * steps, "cpu": load[0], "mem": load[1]})


@pytest.fixture
def fleet(ocsvm, write):
    """A model, and later rows in which host b's mem is 90 at 20:20 on 3 January."""
    past = write(metrics("2026-01-01", 576).to_csv(index=False), "past.csv")
    assert ocsvm("fit", past, "-m", "fleet", "--time", "time", "--by", "host").status == 0
    now = metrics("2026-01-03", 400)
    now.loc[489, "mem"] = 90.0
    return [write(now.to_csv(index=False), "now.csv"), "-m", "fleet"]
