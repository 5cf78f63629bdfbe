import csv
import gzip
import io
import json
from pathlib import Path

import numpy as np
import pytest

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


def test_figures_keep_eight_digits_and_their_sign_at_any_size():
    values = np.array([0.0, 1 / 3, -123456789.0, 2.5e-7, -1e-300 / 3, 1e290, -2.3e-308])
    texts = Figures(np.array([*values, np.nan])).text().to_pylist()
    assert texts[:4] == ["0", "0.33333333", "-1.2345679e8", "2.5e-7"] and texts[-1] == ""
    assert [float(text) for text in texts[:-1]] == pytest.approx(values, rel=1e-7, abs=0)
