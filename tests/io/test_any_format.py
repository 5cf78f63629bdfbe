"""Random tables give the same rows and verdicts in every format, wherever the bytes are cut."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector
from ocsvm_cli.features.roles import Choice, assign_roles
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.reader import read_all, read_tables
from ocsvm_cli.io.streams import Stream
from ocsvm_cli.table.cells import as_text
from tests.io.saving import WAYS, as_csv

SEEDS = range(2)
WORDS = ["web", "db 2", "Zürich", "a,b", 'a 5" disk', "x;y", "東京", "p|q", "{k}, {l}"]


def random_frame(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(20, 80)
    columns = {"site": random.choice(random.choice(WORDS, 3, replace=False), rows)}
    for j in range(random.integers(2, 5)):
        values = random.normal(1, 0.3, rows) * 10.0 ** random.integers(4)
        values[random.integers(rows)] *= 20
        values[random.random(rows) < random.choice([0, 0.1])] = np.nan
        columns[f"m{j}"] = values.round(random.integers(4))
    if random.random() < 0.7:
        columns["when"] = pd.date_range("2026-03-01 08:00", periods=rows, freq="h").astype(str)
    return pd.DataFrame({name: columns[name] for name in random.permutation(list(columns))})


@cache
def expected(seed, folder):
    frame, path = random_frame(seed), folder / f"random-{seed}.csv"
    path.write_bytes(as_csv(frame))
    schema, _ = assign_roles(read_all([str(path)], ReadOptions()), Choice())
    detector = Detector().fit(path)
    return frame, schema, detector, detector.predict(path)["prediction"].tolist()


def cut_at_random(monkeypatch, seed):
    """As a pipe would: each read gives a few bytes, and none are gathered into larger pieces."""
    random, fetch = np.random.default_rng(seed), Stream._fetch
    sizes = iter(lambda: int(random.choice([1, 2, 7, 90, 400, 900])), 0)
    monkeypatch.setattr(Stream, "_fetch", lambda self, size: fetch(self, min(size, next(sizes))))
    monkeypatch.setattr(Stream, "_ready", lambda *_: False)


def assert_holds(frame, schema, tables):
    matrix = np.hstack([schema.read(table).matrix for table in tables])
    assert sorted(column.name for column in schema.used) == sorted(set(frame) - {"when"})
    for column, values in zip(schema.used, matrix, strict=True):
        if column.name == "site":
            assert [column.choices[int(value)] for value in values] == frame["site"].tolist()
        else:
            np.testing.assert_array_equal(values, frame[column.name])
    if "when" in frame:
        cells = (as_text(t.columns[t.names.index("when")]).to_pylist() for t in tables)
        assert [cell for part in cells for cell in part] == frame["when"].tolist()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("way", WAYS)
def test_same_rows_and_verdicts(way, seed, write, monkeypatch, tmp_path_factory):
    frame, schema, detector, verdicts = expected(seed, tmp_path_factory.getbasetemp())
    paths = [str(write(WAYS[way](frame)))]
    lines = read_all(paths, ReadOptions()).lines.tolist()
    cut_at_random(monkeypatch, [seed, *way.encode()])

    alone = read_all(paths, ReadOptions())
    assert_holds(frame, assign_roles(alone, Choice())[0], [alone])
    later = list(read_tables(paths, ReadOptions(), schema.hints()))
    assert_holds(frame, schema, later)
    assert alone.lines.tolist() == [line for table in later for line in table.lines] == lines
    assert detector.predict(paths[0])["prediction"].tolist() == verdicts
