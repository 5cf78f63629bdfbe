"""Whatever a table holds, a row's result is finite, and its own whichever way it is scored."""

import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector

pytestmark = pytest.mark.filterwarnings("ignore::ocsvm_cli.errors.OcsvmWarning")


def random_column(random, rows, earlier):
    noise, coin = random.normal(size=rows), random.random(rows)
    makers = [
        lambda: noise * 10.0 ** random.integers(-200, 200),
        lambda: np.exp(3 * noise).round(2),
        lambda: noise.round(),
        lambda: 1.7e15 + noise.round(),
        lambda: np.where(coin < 0.03, noise, 0.0),
        lambda: np.full(rows, 4.5),
        lambda: np.where(coin < 0.5, noise, np.nan),
        lambda: np.where(coin < 0.02, 1e300 * np.sign(noise), noise),
        lambda: 3 * earlier + 1,
        lambda: np.array([f"k{n}" for n in random.zipf(2, rows).clip(1, 9)]),
        lambda: np.array([f"m{n}" for n in (earlier > 0).astype(int)]),
    ]
    return makers[random.integers(len(makers))]()


def random_table(random, rows):
    first = random.normal(size=rows).round(random.integers(4))
    table = pd.DataFrame({"x": first, "g": [f"g{n}" for n in random.integers(4, size=rows)]})
    for place in range(random.integers(6)):
        table[f"c{place}"] = random_column(random, rows, first)
    return table.loc[table.index.repeat(random.choice([1, 1, 3]))].reset_index(drop=True)


@pytest.mark.parametrize("seed", range(24))
def test_any_table(seed, tmp_path):
    random = np.random.default_rng(seed)
    table = random_table(random, int(random.choice([6, 14, 60, 400])))
    settings = [{}, {"by": "g"}, {"only_high": "x"}, {"nu": 0.3, "alarm_rate": 0.1}][seed % 4]
    assert np.isfinite(Detector(**settings).rank(table, 0)["score"]).all()
    detector = Detector(**settings).fit(table[: len(table) * 2 // 3])
    table.loc[0, "x"], table.loc[1, "x"], table.loc[2, "g"] = 1e300, np.nan, "new"
    whole = detector.predict(table, explain=True)
    assert np.isfinite(whole["score"]).all() and whole.loc[0, "prediction"] == -1
    assert not whole["reasons"].str.contains(r"\b(?:nan|inf)\b|\(\)").any()
    detector.save(tmp_path / "m")
    some = Detector.load(tmp_path / "m").predict(table[::-3], explain=True)
    assert list(some["prediction"]) == list(whole["prediction"][::-3])
    assert some["log_ratio"].to_numpy() == pytest.approx(
        whole["log_ratio"][::-3], rel=1e-6, abs=1e-6
    )
