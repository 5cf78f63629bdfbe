"""Workbooks, JSON, archives and Arrow's formats: what is particular to each."""

import datetime
import gzip
import io
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

from ocsvm_cli import Detector, InputError
from ocsvm_cli.errors import OcsvmWarning
from ocsvm_cli.features.roles import Choice, assign_roles
from ocsvm_cli.io import streams
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.memory import table_from_data
from ocsvm_cli.io.reader import read_all, read_tables
from tests.conftest import DAY, normal
from tests.io.saving import BINARY, WAYS, arrow, as_csv, workbook, zipped
from tests.io.test_grids import cells

FRAME = pd.read_csv(DAY)
SMALL = pd.DataFrame({"a": [1.5, 2.5, 4.0], "b": [3, 1, 2]})


@pytest.fixture
def read(write):
    def read(content, hints=None, **options):
        return read_all([str(write(content))], ReadOptions(**options), hints)

    return read


def npy(array):
    np.save(data := io.BytesIO(), array)
    return data.getvalue()


def roles(table):
    return {column.name: column.why or column.role for column in schema_of(table).columns}


def schema_of(table):
    return assign_roles(table, Choice())[0]


@pytest.mark.parametrize("way", ["titled xlsx", "sparse json lines", "indented json"])
def test_the_sample_scores_as_its_csv_does(way, ocsvm, write, model):
    frame = FRAME.assign(timestamp=pd.to_datetime(FRAME.timestamp)) if "xlsx" in way else FRAME
    saved, plain = (ocsvm("score", path, "-m", model) for path in (write(WAYS[way](frame)), DAY))
    assert saved.column("p_value") == plain.column("p_value")


def test_our_own_json_lines_read_back(ocsvm, write, model):
    european = write(as_csv(FRAME, sep=";", decimal=","))
    first = ocsvm("score", european, "-m", model, "--explain", "--format", "jsonl").out
    again = ocsvm("score", write(first), "-m", model)
    assert again.column("ocsvm_p_value", float) == again.column("p_value", float)
    assert len(again.rows) == len(FRAME)


@pytest.mark.parametrize("way", [way for way in BINARY if way != "arrow stream"])
def test_a_file_that_is_cut_short_is_refused(way, read):
    with pytest.raises(InputError, match=r"damaged|cannot (be )?read"):
        read(BINARY[way](SMALL)[:-9])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"SQLite format 3\0" + bytes(99), "an SQLite database"),
        (b"a.csv".ljust(257, b"\0") + b"ustar", "a tar archive"),
        (zipped({"a.csv": "1", "b.csv": "2"}), r"2 files \(a.csv, b.csv\)"),
        (zipped({}), "no table"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"1")))), "more than 3 times"),
        (SMALL.to_parquet() + SMALL[:2].to_parquet(), "several files joined"),
        (SMALL[:1].to_parquet() + FRAME.to_parquet(), "several files joined"),
        (arrow(SMALL) * 2, "several files joined"),
        (zipped({"a.csv": "1"}) * 2, "several archives joined"),
        (npy(normal(3, 2)) + npy(normal(3, 3)), "3 columns"),
        (npy(normal(3, 2))[:-1], "cut short"),
        (npy(np.array(["a"])), "not real numbers"),
        (workbook({"a": pd.DataFrame()}), "is empty"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "cannot be read as a workbook"),
        (b"[[1, 2], [3, 4]]", "line 1: .* each row should be an object"),
        (b'[{"a": 1},\n{"a": 2}', "line 2: .* cut short"),
        (b'[{"a": 1},\n{"a": oops}]', "line 2: not a table in JSON"),
        (b'// ours\n\n{"a":1,"b":2}\n{"a":3,"b":4}\n', "JSON begins on line 3.* --skip-lines 2"),
        (b'{"data": [{"a": 1}, {"a"', "line 1: not a JSON object"),
        (npy(np.asfortranarray(normal(9, 2)))[:-1], "cut short"),
        (npy(np.zeros(2, [("z", "c8")])), "field 'z' holds values of type complex64"),
        (zipped({"a.csv": "1"}).replace(b"a.csv", b"b.csv", 1), "cannot read"),
        (b"[]", "no rows"),
        (b'{"a":' * 40 + b"1" + b"}" * 40, "deeper than the limit"),
        (b'{"a":1}\n{"a":' + b"[" * 100_000, "deeper than the limit"),
        (b'{"a":1}\n{"a":"\xe9"}\n', "line 2: .* not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(content, words, read):
    with pytest.raises(InputError, match=words):
        read(content)


@pytest.mark.parametrize("way", ["zip", "xlsx", "gzipped parquet"])
def test_the_limit_on_unpacked_size(way, read, monkeypatch):
    monkeypatch.setattr(streams, "MAX_UNPACKED_BYTES", 20)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read(BINARY[way](SMALL))


def test_sheets(read):
    cover = pd.DataFrame({"Made by us": []})
    book = workbook({"Cover": cover, "March": FRAME[:9], "April": FRAME[:8]})
    assert [read(book, sheet=sheet).height for sheet in ("april", "2", 3)] == [8, 9, 8]
    assert read(book, schema_of(read(book, sheet="April")).hints()).height == 8
    with pytest.warns(OcsvmWarning, match="read sheet 'March', and not April"):
        assert read(book).height == 9
    with pytest.raises(InputError, match="no sheet 'May'; it has Cover, March, April"):
        read(book, sheet="May")


def test_the_cells_of_a_workbook(read):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(2, 0, ["code", "n", "ok", "took", "v"])
        sheet.write_row(3, 0, [None, None, None, None, "[kg]"])
        for row in (4, 5):
            sheet.write_row(row, 0, ["007", 12345678901234, True, None, 1.5])
            span = book.add_format({"num_format": "[h]:mm:ss"})
            sheet.write_datetime(row, 3, datetime.timedelta(hours=30, seconds=5), span)
        sheet.write_formula(5, 4, "=1/0", None, "#DIV/0!")
        sheet.write_row(7, 0, ["Total", 1])
    table = read(data.getvalue())
    assert cells(table)[1] == ["007", "12345678901234", "true", "30:00:05", "#DIV/0!"]
    assert (table.lines.tolist(), list(table.faults)) == ([5, 6, 8], [2])


def test_a_workbook_without_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(InputError, match=r"\[xlsx\]"):
        read(workbook({"a": SMALL}))


@pytest.mark.parametrize("odd", ["", '{"id": "x", "m": {"cpu": "ERR"}, "tags": [1, "é"]}\n'])
def test_json_cells(odd, read):
    """An odd line sends the others to Python's parser, which must agree with Arrow's."""
    table = read(
        '{"id": 12345678901, "m": {"cpu": 1.5, "at": "2026-03-01"}, "up": true, "tags": null}\n'
        '{"up": false, "id": 7, "m": null, "late": "007"}\n' + odd
    )
    assert table.names == ["id", "m.cpu", "m.at", "up", "tags", "late"]
    assert cells(table)[:2] == [
        ["12345678901", "1.5", "2026-03-01", "true", "", ""],
        ["7", "", "", "false", "", "007"],
    ]
    assert [row[4] for row in cells(table)[2:]] == ['[1, "é"]'] * bool(odd)


def test_a_long_integer_in_json_keeps_its_digits(read):
    assert cells(read(f'{{"a": {10**30 + 1}}}\n{{"a": 0.5}}\n')) == [[str(10**30 + 1)], ["0.5"]]


def test_a_broken_json_line_is_a_bad_row(read):
    table = read('{"a": 1\n\n{"a": 2}\n[3]\n{"a": 4} {"a": 5}\r{"a": 6},')
    assert (table.lines.tolist(), list(table.faults)) == ([1, 3, 4, 5, 6], [0, 2, 3])


def test_json_with_a_model(read):
    hints = schema_of(read(as_csv(SMALL))).hints()
    assert cells(read('{"A": 1}\n{"b": 2}\n', hints)) == [["1", ""], ["", "2"]]
    assert read("[]", hints).height == 0
    with pytest.warns(OcsvmWarning, match="'c' came too late"):
        assert read('{"a": 1}\n{"c": 2}\n', hints).names == ["a", "b"]
    with pytest.raises(InputError, match="lacks the model's columns"):
        read('{"x": 1}\n', hints)


def test_a_row_with_a_list_of_objects_is_still_a_row(read):
    row = json.dumps({"order": 1, "items": [{"n": 1}, {"n": 2}]})
    assert read(f"{row}\n{row}\n").names == ["order", "items"]


def test_a_folder_of_parquet_files(tmp_path):
    FRAME.to_parquet(folder := tmp_path / "out", partition_cols=["host"])
    (folder / "_SUCCESS").touch()
    table = read_all([str(folder)], ReadOptions())
    found = {(row[0], row[-1]) for row in cells(table)}
    assert found == set(zip(FRAME.timestamp, FRAME.host, strict=True))
    (folder / "notes.txt").write_text("x")
    with pytest.raises(InputError, match=r"notes\.txt in it is not Parquet"):
        read_all([str(folder)], ReadOptions())


def as_parquet(**columns):
    parquet.write_table(pa.table(columns), data := io.BytesIO())
    return data.getvalue()


def test_lists_of_one_length_are_columns(read):
    vectors = [*normal(30, 3).tolist(), None, [1.0]]
    table = read(as_parquet(v=vectors, ragged=[[1] * (n % 3) for n in range(32)]))
    assert table.names == ["v.0", "v.1", "v.2", "ragged"]
    matrix = assign_roles(table, Choice(ignore=["ragged"]))[1].matrix
    assert (normal(30, 3) == matrix[:, :30].T).all() and np.isnan(matrix[:, 30:]).all()
    assert table.faults == {31: "column 'v' has 1 numbers, not 3"}


def test_string_views(read):
    words = pa.array(["red", "green"] * 5, pa.string_view())
    rows = pa.table({"v": normal(10, 1)[:, 0], "w": words})
    with pa.ipc.new_file(data := io.BytesIO(), rows.schema) as writer:
        writer.write_table(rows)
    for table in (read(data.getvalue()), table_from_data(rows)):
        assert roles(table) == {"v": "number", "w": "category"}
        assert cells(table.take(np.array([1])))[0][1] == "green"


@pytest.mark.parametrize("frequency", ["D", "W", "M", "Q"])
def test_parquet_from_pandas_is_modelled_as_its_frame_is(frequency, read):
    frame = pd.DataFrame({"v": normal(40, 1)[:, 0]}, index=np.arange(40) ** 2)
    frame["when"] = pd.period_range("2026-01-01", periods=20, freq=frequency).repeat(2)
    frame["band"] = pd.arrays.IntervalArray.from_tuples([(0, 1), (1, 5)] * 20)
    table, expected = read(frame.to_parquet()), table_from_data(frame)
    assert roles(expected) == {"v": "number", "when": "timestamp", "band": "category"}
    assert roles(table) == roles(expected) | {"__index_level_0__": "index"}
    assert [row[:3] for row in cells(table)] == cells(expected)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_npy_records(read):
    kinds = [("温度", ">f4"), ("n", ">i2", (2,)), ("w", ">U3")]
    table = read(npy(np.array([(1.5, (1, 2), "é")], kinds)))
    assert (table.names, cells(table)) == (["温度", "n.0", "n.1", "w"], [["1.5", "1", "2", "é"]])


@pytest.mark.parametrize("order", "CF")
def test_joined_arrays_are_all_read(order, read, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 64)
    rows = normal(4000, 2)
    table = read(b"".join(npy(np.asarray(part, order=order)) for part in np.split(rows, 2)))
    assert (rows == np.array(table.columns).T).all() and table.lines[-1] == 4000


@pytest.mark.parametrize("way", ["parquet", "feather", "xlsx"])
def test_a_file_with_only_a_header(way, read):
    table = read(BINARY[way](SMALL[:0]))
    assert (table.names, table.height) == (["a", "b"], 0)


def test_arrow_s_rarer_types():
    views = pa.array(["a", "b"], pa.string_view())
    halves = pa.array(np.array([1.5, 2], np.float16))
    columns = {
        "kind": pa.DictionaryArray.from_arrays([0, 1], views),
        "raw": pa.array([b"x", b"y"], pa.binary_view()),
        "half": halves,
        "v": pa.FixedSizeListArray.from_arrays(halves, 1),
        "r": pa.array([{"s": 1}, None]),
    }
    table = table_from_data(pa.table(columns)).take(np.array([1]))
    assert dict(zip(table.names, cells(table)[0], strict=True)) == {
        "kind": "b",
        "raw": "y",
        "half": "2",
        "v.0": "2",
        "r.s": "",
    }
    assert not table_from_data(pa.chunked_array([[1.5]])).named


def test_parquet_is_read_a_piece_at_a_time(write, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 1 << 16)
    path = write(as_parquet(v=normal(1_000_000, 1)[:, 0]))
    before = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for _ in read_tables([str(path)], ReadOptions())]
    assert len(held) > 10 and max(held) < path.stat().st_size


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("way", BINARY)
def test_from_a_pipe(way, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        pool.submit(pipe.write_bytes, BINARY[way](SMALL))
        assert cells(read_all([str(pipe)], ReadOptions()))[1] == ["2.5", "1"]


def test_later_rows_are_not_flagged_for_their_index_or_period(write):
    frame = pd.DataFrame(normal(600, 2), index=np.arange(600) * 3, columns=["a", "b"])
    frame["day"] = pd.period_range("2026-01-01", periods=200).repeat(3)
    early, late = (write(f.to_parquet(), n) for f, n in ((frame[:300], "a"), (frame[300:], "b")))
    assert (Detector().fit(early).predict(late)["prediction"] == -1).mean() < 0.05


def test_a_workbook_read_in_pieces_of_different_types(read, monkeypatch):
    monkeypatch.setattr("ocsvm_cli.io.workbook.rows_at_a_time", lambda _: 2)
    values = [1, 2, None, None, 2.5, 3, "ERR", 4]
    table = read(workbook({"a": pd.DataFrame({"n": range(8), "v": values})}))
    assert [row[1] for row in cells(table)] == ["1", "2", "", "", "2.5", "3", "ERR", "4"]
    assert table.lines.tolist() == list(range(2, 10))
