import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector
from tests.conftest import SAMPLES

PAST, NOW = SAMPLES / "fleet_past.csv", SAMPLES / "fleet_now.csv"
DAY_ROWS = 96


def host(days=12, seed=0):
    """A row every 15 minutes: cpu is about 20 at 03:00 and 60 at 15:00, and memory is steady."""
    random, times = (
        np.random.default_rng(seed),
        pd.date_range("2026-01-05", periods=DAY_ROWS * days, freq="15min"),
    )
    cycle = -np.cos((np.arange(len(times)) / 4 - 3) / 24 * 2 * np.pi)
    noise = random.normal(size=(2, len(times)))
    return pd.DataFrame(
        {"time": times, "cpu": 40 + 20 * cycle + noise[0], "mem": 50 + noise[1]}
    ).round({"cpu": 2, "mem": 2})


def hosts(names, days=12):
    parts = [host(days, seed).assign(host=name) for seed, name in enumerate(names)]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def split(table, days=8):
    early = table["time"] < table["time"].min() + pd.Timedelta(days=days)
    return table[early], table[~early].reset_index(drop=True)


@pytest.fixture(scope="session")
def lone():
    return Detector(time="time").fit(split(host())[0])


@pytest.fixture
def later():
    """The four days after `lone`'s training."""
    return split(host())[1]


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    path = tmp_path_factory.mktemp("fleet") / "fleet.joblib"
    Detector(time="timestamp", by="host").fit(PAST).save(path)
    return path
