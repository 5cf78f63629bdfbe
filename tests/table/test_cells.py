"""Columns with more text than one Arrow array can hold, tried with a small limit."""

import numpy as np
import pyarrow as pa
import pytest

from ocsvm_cli.table import cells

TEXTS = [f"é{n % 40}" * 5 for n in range(100)]


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    monkeypatch.setattr(cells, "MAX_CHUNK_BYTES", 500)


@pytest.mark.parametrize(
    "make", [cells.from_texts, lambda texts: cells.as_text(pa.array(texts, pa.large_string()))]
)
@pytest.mark.parametrize("rows", [[], [0, 50, 99], [99, 3, 3, 60], list(range(100))[::-1]])
def test_long_text_stays_in_chunks(make, rows):
    taken = cells.take(make(TEXTS), np.array(rows, dtype=np.intp))
    assert taken.to_pylist() == [TEXTS[row] for row in rows] and taken.type == pa.string()
    assert all(len(part) <= 500 for part in cells.text_bytes(taken) + cells.text_bytes(make(TEXTS)))


def test_distinct_values_of_long_text():
    texts, places = cells.distinct_texts(cells.from_texts(TEXTS))
    assert len(texts) == 40 and [texts[place] for place in places] == TEXTS
