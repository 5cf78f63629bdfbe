import csv
import gzip
import io
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ocsvm_cli.io.parquet_writer import ParquetRows
from ocsvm_cli.io.writer import Figures
from tests.conftest import DAY

CELLS = [
    "007",
    "NA",
    "1.10",
    "9007199254740993",
    " a ",
    'q"uo,te',
    "two\nlines",
    "=1+1",
    "\x1b[31m\\é",
    "",
]


@pytest.fixture
def notes(write, day):
    rows = [
        [*line.strip().split(","), cell] for line, cell in zip(day, ["note", *CELLS], strict=False)
    ]
    csv.writer(text := io.StringIO()).writerows(rows)
    return write(text.getvalue())


def test_cells_pass_through_as_typed(ocsvm, notes, model):
    assert ocsvm("score", notes, "-m", model).column("note") == CELLS
    lines = ocsvm("predict", notes, "-m", model, "--format", "jsonl").out.splitlines()
    records = [json.loads(line) for line in lines]
    assert [record["note"] for record in records] == CELLS
    assert (records[8]["cpu_pct"], records[8]["prediction"]) == ("66.0", -1)
    assert records[8]["score"] < 0


def test_text_that_we_compose_is_never_a_formula(ocsvm, write):
    path = write("=cmd(),b\n" + "".join(f"{n % 7},{n % 5}\n" for n in range(60)) + "900,1\n")
    assert ocsvm("rank", path).rows[0]["reasons"].startswith("'=cmd() 900")


def test_added_columns_never_clash(ocsvm, model):
    assert ocsvm("score", DAY, "-m", model, "-o", "once.csv").status == 0
    names = list(ocsvm("predict", "once.csv", "-m", model).rows[0])
    assert names[-5:] == [
        "p_value",
        "ocsvm_score",
        "ocsvm_log_ratio",
        "ocsvm_p_value",
        "ocsvm_prediction",
    ]


def test_the_name_of_the_output_chooses_its_format(ocsvm, model):
    for name in ("a.tsv", "a.jsonl.gz"):
        assert ocsvm("score", DAY, "-m", model, "-o", name).status == 0
    assert Path("a.tsv").read_text().startswith("timestamp\thost")
    assert gzip.decompress(Path("a.jsonl.gz").read_bytes()).startswith(b'{"timestamp":')
    ocsvm("score", DAY, "-m", model, "-o", "a.xlsx").refuses(".xlsx", ".csv")


@pytest.mark.parametrize(
    "line", ["predict DAY DAY -m MODEL --explain", "rank DAY -m MODEL", "sweep DAY --nu 0.1,0.2"]
)
def test_a_json_array_and_parquet_hold_the_rows_of_json_lines(line, ocsvm, model):
    words = [{"DAY": DAY, "MODEL": model}.get(word, word) for word in line.split()]
    rows = [json.loads(row) for row in ocsvm(*words, "--format", "jsonl").out.splitlines()]
    for name in ("a.json", "a.parquet"):
        assert ocsvm(*words, "-o", name).status == 0
    assert json.loads(Path("a.json").read_text()) == rows == pq.read_table("a.parquet").to_pylist()


def test_no_rows_still_make_a_whole_file(ocsvm, model, write, day):
    for name in ("a.json", "a.parquet"):
        assert ocsvm("score", write(day[0]), "-m", model, "-o", name).status == 0
    assert json.loads(Path("a.json").read_text()) == []
    assert pq.read_table("a.parquet").column_names[-1] == "p_value"


def test_a_parquet_column_takes_the_type_that_holds_all_its_cells(monkeypatch):
    monkeypatch.setattr("ocsvm_cli.io.parquet_writer._ROW_GROUP_BYTES", 20)
    rows = ParquetRows(file := io.BytesIO(), io.BytesIO())
    for a, b, c in ((None, 1, None), (2, 2.5, 7), (3, 4, "seven")):
        rows.feed("abc", pa.table({"a": [a], "b": [b], "c": [c]}))
    rows.finish()
    expected = pa.table({"a": [None, 2, 3], "b": [1, 2.5, 4], "c": [None, "7", "seven"]})
    assert pq.read_table(file) == expected and pq.ParquetFile(file).num_row_groups > 1


@pytest.mark.parametrize("name", ["a.json", "a.parquet"])
def test_a_failed_run_leaves_the_old_file(name, ocsvm, model, write, tmp_path):
    old, data = write("old", name), write(DAY.read_text() + "cut\n")
    assert ocsvm("score", data, "-m", model, "-o", name).status == 2
    assert old.read_text() == "old" and set(tmp_path.iterdir()) == {old, data}


def test_a_format_that_cannot_be_written_is_refused_before_the_work(ocsvm):
    for name in ("a.XLSX", "a.feather", "a.csv.zip", "a.npy.gz"):
        ocsvm("rank", "absent.csv", "-o", name).refuses("does not write")
    ocsvm("rank", "absent.csv", "-o", "a.parquet", "--format", "csv").refuses(".parquet")
    ocsvm("score", "absent.csv", "-m", "absent", "-o", "a.html").refuses("--incidents")


def test_figures_keep_eight_digits_and_their_sign_at_any_size():
    values = np.array([0.0, 1 / 3, -123456789.0, 2.5e-7, -1e-300 / 3, 1e290, -2.3e-308])
    texts = Figures(np.array([*values, np.nan])).text().to_pylist()
    assert texts[:4] == ["0", "0.33333333", "-1.2345679e8", "2.5e-7"] and texts[-1] == ""
    assert [float(text) for text in texts[:-1]] == pytest.approx(values, rel=1e-7, abs=0)
