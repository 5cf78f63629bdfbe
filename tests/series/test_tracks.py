import numpy as np
import pandas as pd
import pytest

from ocsvm_cli.features.series import tracks as module
from ocsvm_cli.features.series.cycles import medians_over_days
from ocsvm_cli.features.series.tracks import Tracks, parts


@pytest.mark.parametrize("span", [3, 1000])
def test_averages_match_pandas_whatever_the_batches_and_the_other_tracks(span):
    random = np.random.default_rng(0)
    track = random.choice(4, 3000, p=[0.8, 0.15, 0.049, 0.001])
    values = random.normal(size=3000) * 10.0 ** (20 * (track == 0))
    memory, found = np.zeros(4), np.empty(3000)
    for rows in np.split(np.arange(3000), [1, 2, 40, 2500]):
        rows = rows[np.argsort(track[rows], kind="stable")]
        found[rows] = Tracks(track[rows]).average(values[rows], span, memory=memory)[1]
    for one in range(4):
        mine = pd.Series([0.0, *values[track == one]]).ewm(alpha=1 / span, adjust=False).mean()
        assert found[track == one] == pytest.approx(mine[1:].to_numpy(), rel=1e-7)


def test_a_break_forgets_and_a_count_goes_on_from_memory():
    tracks = Tracks(np.array([0, 0, 0, 0, 1, 1]), breaks=np.arange(6) == 2)
    memory = np.array([9.0, 8.0])
    assert tracks.previous(np.arange(6.0), memory, -1.0).tolist() == [9, 0, -1, 2, 8, 4]
    assert memory.tolist() == [3, 5]
    assert tracks.count(np.arange(6) == 5, memory).tolist() == [4, 5, 0, 1, 6, 0]


def test_parts_hold_each_filled_cell_once_with_tracks_whole_and_in_order(monkeypatch):
    monkeypatch.setattr(module, "_PART_CELLS", 50)
    random = np.random.default_rng(0)
    group, numbers = random.geometric(0.2, 500), random.choice([1.0, np.nan], (3, 500))
    found = list(parts(numbers, group, np.arange(500)))
    cells = np.concatenate([part.column * 500 + part.row for part in found])
    assert sorted(cells) == np.flatnonzero(numbers == 1).tolist()
    ids = np.concatenate([Tracks(part.track).ids for part in found])
    assert len(ids) == len(set(ids))
    assert not any((Tracks(part.track).steps(1.0 * part.row) < 0).any() for part in found)


def test_each_day_is_predicted_by_the_median_of_the_others():
    random = np.random.default_rng(0)
    means = random.integers(0, 5, (2, 7, 30)).astype(float)
    means[:, 2:][random.random((2, 5, 30)) < 0.3] = np.nan
    median, others = medians_over_days(means)
    assert (median[:, 0] == np.nanmedian(means, axis=1)).all()
    for day in range(7):
        assert (others[:, day] == np.nanmedian(np.delete(means, day, 1), axis=1)).all()
