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


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    tables = {
        "digits": digits(),
        "toy": toy(),
        "metrics_week": metrics("2026-03-02", 7, seed=1),
        "metrics_day": faulty_day(),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
