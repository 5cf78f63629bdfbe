"""What is gathered for a report does not depend on the batches, and stays small."""

import numpy as np
import pandas as pd
import pytest

from ocsvm_cli import Detector
from ocsvm_cli.io.memory import table_from_data
from ocsvm_cli.pipeline.state import State
from ocsvm_cli.pipeline.survey import Survey


def parts(frame, size):
    table = table_from_data(frame)
    return [table.part(start, start + size) for start in range(0, table.height, size)]


def surveyed(model, batches):
    survey = Survey(model, repeats=True, evidence=True)
    for batch in batches:
        survey.feed(batch)
    return survey


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "note": random.choice(["", "ab", "ba", "a", "é" * 300, "é" * 299 + "e"], 20_000),
            "x": random.integers(0, 9000, 20_000) / 4,
        }
    )
    frame.loc[::50, "x"] = np.nan
    return frame, Detector(ignore="note", max_train_rows=200).fit(frame[:500]).model


def test_copies_are_counted_across_batches_and_workers_and_in_unmodelled_columns(rows):
    frame, model = rows
    batches = [model.parse(table) for table in parts(frame, 3000)]
    here = surveyed(model, batches[:3])
    here.merge(surveyed(model, batches[3:]))
    assert here.finish().repeats == (frame.duplicated().sum(), True)


def test_too_many_rows_give_an_estimate_of_the_copies(rows, monkeypatch):
    monkeypatch.setattr("ocsvm_cli.pipeline.repeats._MOST_KEYS", 3000)
    frame, model = rows
    frame = frame.dropna()
    repeats = surveyed(model, map(model.parse, parts(frame, 1000))).finish().repeats
    assert repeats == (pytest.approx(frame.duplicated().sum(), rel=0.15), False)


def test_the_sample_is_even_and_the_same_for_any_batches(rows, monkeypatch):
    monkeypatch.setattr("ocsvm_cli.pipeline.survey._SAMPLE_ROWS", 1000)
    frame, model = rows[0].assign(x=np.arange(20_000.0)), rows[1]
    whole, cut = (
        surveyed(model, map(model.parse, parts(frame, size))).finish().sample
        for size in (20_000, 700)
    )
    assert np.array_equal(whole, cut) and whole.shape == (1, 1000)
    assert np.histogram(whole, 4, (0, 20_000))[0].min() > 200


def test_a_long_series_is_thinned_but_keeps_each_group_s_extremes(monkeypatch):
    monkeypatch.setattr("ocsvm_cli.pipeline.traces._MOST_CELLS", 400)
    values = np.random.default_rng(0).normal(size=6000)
    frame = pd.DataFrame({"t": np.arange(6000) // 2, "host": ["a", "b"] * 3000, "v": values})
    frame.loc[[3001, 4000], "v"] = 50, -60
    model = Detector(time="t", by="host").fit(frame[:600]).model
    batches = State(model, 0.0).timeline.batches(parts(frame[600:], 500))
    traces = surveyed(model, batches).finish().traces
    assert 100 < len(traces.seconds) <= 400
    high, low = traces.most[0, 0].argmax(), traces.least[0, 0].argmin()
    assert (traces.most[0, 0, high], traces.group[high]) == (50, 1)
    assert (traces.least[0, 0, low], traces.group[low]) == (-60, 0)
    assert 1500 - 64 < traces.seconds[high] <= 1500
