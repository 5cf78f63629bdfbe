"""Remake the sample files: python sample_data/make.py [FOLDER]. The digits need scikit-learn."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

HOSTS = {"web-1": ("eu-1", 1.0), "web-2": ("eu-1", 0.85), "web-3": ("us-1", 1.2)}

# The row of the day, the column to blame, and the cells to write.
FAULTS = [
    (40, "latency_ms", {"latency_ms": 912}),
    (85, "region", {"region": "eu-9"}),
    (130, "error_pct", {"error_pct": 14.2}),
    (171, "memory_pct", {"memory_pct": 97.5}),
    (200, "cpu_pct", {"cpu_pct": None}),
    (236, "requests", {"requests": 0}),
    # Midday's processor load on the small hours' traffic: neither is odd by itself.
    (9, "cpu_pct", {"cpu_pct": 66.0}),
]

FLEET_START, COOLER_HOURS = "2026-03-02", 9.5
# The kind of fault, the host, the column, and the first and last time.
FLEET_FAULTS = [
    ("spike", "web-1", "latency_ms", "2026-03-25 10:30", "2026-03-25 10:30"),
    ("wrong hour", "web-2", "cpu_pct", "2026-03-26 02:00", "2026-03-26 03:30"),
    ("stuck", "web-3", "temp_c", "2026-03-26 09:00", "2026-03-26 15:00"),
    ("noise", "web-1", "latency_ms", "2026-03-26 16:00", "2026-03-26 23:00"),
    ("shape", "web-2", "temp_c", "2026-03-27 05:15", "2026-03-27 14:45"),
    ("stall", "web-3", "requests", "2026-03-27 13:00", "2026-03-27 14:00"),
    ("shift", "web-1", "cpu_pct", "2026-03-28 08:00", "2026-03-30"),
    ("spike", "web-1", "disk_pct", "2026-03-29 12:00", "2026-03-29 12:00"),
    ("silence", "web-3", "cpu_pct", "2026-03-29 18:00", "2026-03-30"),
]

# The department, the currency, the usual price and the most that is bought at once.
VENDORS = {
    "Corner Cafe": ("Office", "EUR", 4.5, 12),
    "Paper & Co": ("Office", "EUR", 7.0, 20),
    "City Cabs": ("Sales", "EUR", 24.0, 3),
    "Rail Europa": ("Sales", "EUR", 85.0, 4),
    "Hotel Astoria": ("Sales", "GBP", 140.0, 5),
    "CloudNine": ("IT", "USD", 45.0, 15),
    "ByteWorks": ("IT", "USD", 620.0, 4),
    "Swift Couriers": ("Logistics", "GBP", 15.0, 10),
}


def _expense(vendor: str, quantity: int, price: float, **wrong: object) -> dict[str, object]:
    cells = {"vendor": vendor, "department": VENDORS[vendor][0], "currency": VENDORS[vendor][1]}
    total = round(quantity * price, 2)
    return cells | {"quantity": quantity, "price": price, "total": total} | wrong


# By row. Only the date is outside the range of its column.
EXPENSE_ERRORS = {
    58: _expense("Corner Cafe", 2, 450.0),  # a lost decimal point
    131: _expense("CloudNine", 4, 46.5, total=816.0),  # 186, with two digits swapped
    207: _expense("City Cabs", 2, 23.4, currency="USD"),
    266: {"date": "2062-04-28"},
    342: _expense("Hotel Astoria", 3, 138.0, total=41.4),
}
COPIED_EXPENSE = 301  # this row is entered twice


def digits() -> pd.DataFrame:
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    table = pd.DataFrame(pixels.astype(int), columns=[f"p{j}" for j in range(64)])
    table.insert(0, "label", labels)
    return table


def toy() -> pd.DataFrame:
    """A main cluster of 100 points and a small far one of 20, in [-1, 1]²."""
    random = np.random.default_rng(0)
    main = random.normal([-0.3, -0.25], [0.2, 0.17], (100, 2))
    far = random.normal([0.45, 0.45], 0.05, (20, 2))
    return pd.DataFrame(np.vstack([main, far]).clip(-1, 1).round(4), columns=["x", "y"])


def metrics(start: str, days: int, seed: int) -> pd.DataFrame:
    """Three hosts every 15 minutes. Load follows the clock, and the rest follows the load."""
    random = np.random.default_rng(seed)
    times = pd.date_range(start, periods=96 * days, freq="15min").repeat(len(HOSTS))
    count = len(times)
    regions, shares = zip(*HOSTS.values(), strict=True)
    hour = (times.hour + times.minute / 60).to_numpy()
    load = np.resize(shares, count) * (1 - 0.55 * np.cos((hour - 2) / 24 * 2 * np.pi))
    load *= random.lognormal(0, 0.06, count)
    return pd.DataFrame(
        {
            "timestamp": times.strftime("%Y-%m-%d %H:%M"),
            "host": np.resize(list(HOSTS), count),
            "region": np.resize(regions, count),
            "requests": (600 * load).round().astype(int),
            "cpu_pct": (8 + 36 * load + random.normal(0, 2, count)).round(1),
            "memory_pct": (52 + 6 * load + random.normal(0, 1.5, count)).round(1),
            "latency_ms": ((78 + 28 * load) * random.lognormal(0, 0.05, count)).round().astype(int),
            "error_pct": random.gamma(4, 0.08, count).round(2),
        }
    )


def faulty_day() -> pd.DataFrame:
    day = metrics("2026-03-09", 1, seed=2).assign(fault=0)
    for row, _, cells in FAULTS:
        for column, value in (cells | {"fault": 1}).items():
            day.loc[row - 1, column] = value
    return day


def fleet(start: str, days: int, seed: int) -> pd.DataFrame:
    """Three hosts every 15 minutes: daily and weekly load, a counter, a disk and a cooler."""
    random = np.random.default_rng(seed)
    times = pd.date_range(start, periods=96 * days, freq="15min")
    hours = ((times - pd.Timestamp(FLEET_START)) / pd.Timedelta("1h")).to_numpy()
    count, tables = len(times), []
    for number, (host, (_, share)) in enumerate(HOSTS.items()):
        load = share * (1 - 0.55 * np.cos((hours - 2) / 24 * 2 * np.pi))
        load *= np.where(times.day_of_week >= 5, 0.7, 1.0)
        cooling = (hours + 2 * number) % COOLER_HOURS / COOLER_HOURS  # a slow rise, a quick fall
        warmth = np.interp(cooling, [0, 0.75, 1], [0, 1, 0])
        columns = {
            "timestamp": times.strftime("%Y-%m-%d %H:%M"),
            "host": host,
            "cpu_pct": 8 + 36 * load + random.normal(0, 1.5, count),
            "latency_ms": 78 + 28 * load + random.normal(0, 3, count),
            "disk_pct": 40 + 5 * number + hours / 40 + random.normal(0, 0.1, count),
            "temp_c": 38 + 8 * warmth + random.normal(0, 0.2, count),
            "requests": random.poisson(900 * load),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def fleet_files() -> dict[str, pd.DataFrame]:
    """Three clean weeks, and then two clean days and five with faults."""
    table, random = fleet(FLEET_START, 28, seed=3), np.random.default_rng(4)
    changes = {
        "spike": lambda values: values * 1.6,
        "wrong hour": lambda values: values + 30,
        "stuck": lambda values: np.full(len(values), values[0]),
        "noise": lambda values: values + random.normal(0, np.linspace(10, 30, len(values))),
        "shape": lambda values: values[::-1],
        "stall": lambda values: 0 * values,
        "shift": lambda values: values + 25,
        "silence": lambda values: np.nan * values,
    }
    for kind, host, column, first, last in FLEET_FAULTS:
        rows = (table["host"] == host) & table["timestamp"].between(first, last)
        table.loc[rows, column] = changes[kind](table.loc[rows, column].to_numpy())
    # The counter starts again when its host does: once in training, and once on a clean day.
    boots = table["timestamp"].isin(["2026-03-11 04:00", "2026-03-24 04:00"]).groupby(table["host"])
    runs = [table["host"], boots.cumsum() * (table["host"] == "web-2")]
    table["requests_total"] = table.pop("requests").groupby(runs).cumsum()
    table = table.dropna().round(1).astype({"latency_ms": int})
    past = table["timestamp"] < "2026-03-23"
    return {"fleet_past": table[past], "fleet_now": table[~past]}


def expenses() -> pd.DataFrame:
    """Half a year of invoices. Each vendor has its own prices, department and currency."""
    random, count = np.random.default_rng(5), 400
    vendors = random.choice(list(VENDORS), count)
    department, currency, price, most = map(np.array, zip(*map(VENDORS.get, vendors), strict=True))
    days = pd.Timestamp("2026-01-05") + pd.to_timedelta(
        np.sort(random.integers(0, 175, count)), "D"
    )
    table = pd.DataFrame(
        {
            "invoice": [f"INV-{1001 + number}" for number in range(count)],
            "date": days.strftime("%Y-%m-%d"),
            "vendor": vendors,
            "department": department,
            "quantity": random.integers(1, most + 1),
            "price": (price * random.lognormal(0, 0.12, count)).round(2),
            "total": 0.0,
            "currency": currency,
        }
    )
    table["total"] = (table["quantity"] * table["price"]).round(2)
    for row, cells in EXPENSE_ERRORS.items():
        table.loc[row - 1, list(cells)] = list(cells.values())
    table.loc[COPIED_EXPENSE] = table.loc[COPIED_EXPENSE - 1]
    return table


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    tables = {
        "digits": digits(),
        "toy": toy(),
        "expenses": expenses(),
        "metrics_week": metrics("2026-03-02", 7, seed=1),
        "metrics_day": faulty_day(),
        **fleet_files(),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
