import csv
import gzip
import io
import json
import re
from itertools import chain, repeat

import numpy as np
import pandas as pd
import pytest

from ocsvm_cli.features.roles import Choice, assign_roles
from ocsvm_cli.io import streams
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.reader import read_all, read_tables
from ocsvm_cli.io.text import MAX_RECORD_BYTES
from tests.conftest import DAY, normal

TEXT = DAY.read_text()
HEAD, BODY = TEXT.split("\n", 1)
FRAME = pd.read_csv(DAY, dtype=str, keep_default_na=False)
EUROPEAN = re.sub(r"(\d)\.(\d)", r"\1,\2", TEXT.replace(",", ";"))

SAVED_AS = {
    "semicolons": TEXT.replace(",", ";"),
    "tabs": TEXT.replace(",", "\t"),
    "pipes": TEXT.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": re.sub(r";1(\d{3});", r";1.\1;", EUROPEAN),
    "thousands commas": re.sub(r",1(\d{3}),", r',"1,\1",', TEXT),
    "bom and crlf": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "empty rows": f"\n{HEAD}\n\n" + BODY.replace("\n", "\n,,,,,,,,\n  \n", 3) + "\n\n",
    "empty columns": TEXT.replace("\n", ",,\n"),
    "rows end in a delimiter": f"{HEAD}\n" + BODY.replace("\n", ",\n"),
    "title": "Server report, March\n\n" + TEXT,
    "padded title": "Report,,,,,,,,\nRows,288,,,,,,,\n,,,,,,,,\n" + TEXT,
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "spaces": TEXT.replace(",", " , "),
    "capitals": f"{HEAD.upper()}\n{BODY}",
    "NA": TEXT.replace(",,", ",N/A,"),
    "quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "pandas index": FRAME.to_csv(),
    "R row names": FRAME.set_axis(FRAME.index + 1).to_csv(index_label=False, quoting=csv.QUOTE_ALL),
    "header again": TEXT.replace("2026-03-09 12:00", f"{HEAD}\n2026-03-09 12:00", 1),
    "gzip": gzip.compress(TEXT.encode()),
    "parquet": pd.read_csv(DAY, parse_dates=["timestamp"], dtype={"host": "category"}).to_parquet(),
}


def values_in(path, schema=None):
    """What a model would be given, by column: as a training file, or as a later one."""
    table = read_all([str(path)], ReadOptions(), schema and schema.hints())
    schema, values = (schema, schema.read(table)) if schema else assign_roles(table, Choice())
    assert not values.causes
    return schema, dict(zip((c.name.lower() for c in schema.used), values.matrix, strict=True))


SCHEMA, VALUES = values_in(DAY)


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_values(way, write):
    for schema in (None, SCHEMA):
        np.testing.assert_equal(values_in(write(SAVED_AS[way]), schema)[1], VALUES)


@pytest.mark.parametrize("way", [way for way in SAVED_AS if way != "parquet"])
def test_it_does_not_matter_where_the_stream_is_cut(way, write, monkeypatch):
    sizes = chain([7] * 60, repeat(997))
    reads = lambda self: iter(lambda: self.read(next(sizes)), b"")  # noqa: E731
    monkeypatch.setattr(streams.Stream, "chunks", reads)
    np.testing.assert_equal(values_in(write(SAVED_AS[way]), SCHEMA)[1], VALUES)


@pytest.mark.parametrize(
    ("text", "header", "first"),
    [
        ("value\n1,5\n2\n3,25\n", ["value"], ["1,5"]),
        ("1.5\n2\n3\n", None, ["1.5"]),
        ("1,5;2,5\n3,5;4,5\n", None, ["1,5", "2,5"]),
        ("0,1,2\n.5,.1,.2\n", ["0", "1", "2"], [".5", ".1", ".2"]),
        ("name,2019,2020,2021\na,1,5,2\nb,4,4,4\n", ["name", "2019", "2020", "2021"], list("a152")),
        (",0\n0,50.1\n1,49.2\n", ["", "0"], ["0", "50.1"]),
        ("0,1\n5,7\n2,2\n", None, ["0", "1"]),
        ("10:00,,,\n10:01,a,1,2\n10:02,a,3,4\n", None, ["10:00", "", "", ""]),
        ("10:00,ERR\n10:01,5.2\n10:02,5.1\n", None, ["10:00", "ERR"]),
        ("900,ERR\n50,5\n51,4\n", None, ["900", "ERR"]),
        (
            "Device,A\nSerial,12\n\ntime,t\n10:00,5\n10:01,4\n10:02,3\n10:03,2\n",
            ["time", "t"],
            ["10:00", "5"],
        ),
        ("a,b\n--,---\n1,2\n3,4\n", ["a", "b"], ["1", "2"]),
        ("a,b\n-,--\n1,2\n3,4\n", ["a", "b"], ["-", "--"]),
        ('v\n""\n1\n\n2\n', ["v"], [""]),
        ("p95,5m\n1,2\n3,4\n", ["p95", "5m"], ["1", "2"]),
        ("a,?,?\nb,1,2\nc,3,4\n", None, ["a", "?", "?"]),
        ("size,kind\nbig,cat\nbig,dog\n", ["size", "kind"], ["big", "cat"]),
        ("big,cat\nbig,dog\nsmall,cat\n", None, ["big", "cat"]),
        ('a,note\n1,"x;y;z"\n2,"p|q;r"\n', ["a", "note"], ["1", "x;y;z"]),
        ("a,note\n1,x;y\n2,p;q\n", ["a", "note"], ["1", "x;y"]),
        ('a,b\n1,5" disk\n2,"two\nlines"\n', ["a", "b"], ["1", '5" disk']),
    ],
)
def test_small_and_awkward_heads(text, header, first, write):
    table = read_all([str(write(text))], ReadOptions())
    assert (table.header if table.named else None) == header
    assert [column[0].as_py() for column in table.columns] == first


@pytest.mark.parametrize("size", [1, 7, 1 << 20])
def test_random_cells_come_back_as_written(size, write, monkeypatch):
    random = np.random.default_rng(size)
    letters = ["a", "é", ",", '"', "\n", " ", ";"]
    rows = [
        [str(n), *("".join(random.choice(letters, random.integers(6))) for _ in "xy")]
        for n in range(150)
    ]
    csv.writer(text := io.StringIO()).writerows([["n", "x", "y"], *rows])
    monkeypatch.setattr(streams, "CHUNK_BYTES", size)
    table = read_all([str(write(text.getvalue()))], ReadOptions())
    assert [list(row) for row in zip(*(c.to_pylist() for c in table.columns), strict=True)] == rows
    assert table.lines[-1] == 151 + sum(cell.count("\n") for row in rows[:-1] for cell in row)


def test_a_file_without_a_header_ranks_the_same(ocsvm, write):
    named, bare = (ocsvm("rank", path).column("log_ratio") for path in (DAY, write(BODY)))
    assert named == bare


def test_the_training_file_s_decimal_mark_settles_a_row_that_is_in_doubt(ocsvm, write):
    ocsvm("fit", write(SAVED_AS["thousands points"]), "-m", "m", "-c", "requests,error_pct")
    doubtful, plain = (write(f"requests;error_pct\n{n};0\n", n) for n in ("1.050", "1050"))
    assert len(set(ocsvm("score", doubtful, plain, "-m", "m").column("score"))) == 1


@pytest.mark.parametrize(
    "first",
    [
        "2026-03-09 00:00,,,,,,,",
        "2026-03-09 00:00,web-1,eu-1,ERR,x,x,x,x",
        "2026-03-09 00:00,web-1,eu-1,5,6",
    ],
)
def test_a_faulty_first_row_is_not_taken_for_a_title(first, ocsvm, write, model):
    path = write(first + "\n2026-03-09 00:00,web-1,eu-1,300,26,55,92,0.3\n")
    assert ocsvm("predict", path, "-m", model, "--on-bad-row", "flag").column("prediction") == [
        "-1",
        "1",
    ]


def test_a_wide_file_is_read_piece_by_piece(write, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 1 << 18)
    path = write(pd.DataFrame(normal(200, 300)).add_prefix("x").to_csv(index=False))
    heights = [table.height for table in read_tables([str(path)], ReadOptions())]
    assert sum(heights) == 200 and max(heights) < 100


def test_flags_override(ocsvm, write):
    path = write("junk 1 2\n10 20\n1 2\n2 1\n3 3\n".encode("utf-16"))
    flags = ["-d", "space", "--encoding", "utf-16", "--skip-lines", 1, "--json", "-m", "m"]
    for flag, names, rows in (
        ("--header", ["10", "20"], 3),
        ("--no-header", ["column_1", "column_2"], 4),
    ):
        facts = json.loads(ocsvm("fit", path, *flags, flag).out)
        assert (facts["columns_used"], facts["rows"]) == (names, rows)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", ["is empty"]),
        (HEAD, ["no rows"]),
        (TEXT.replace("web-3", "wéb").encode("cp1252"), ["line 4", "--encoding"]),
        ((TEXT + "é").encode("cp1252"), ["line 290", "--encoding"]),
        (TEXT.encode("utf-16"), ["--encoding"]),
        (TEXT.encode("utf-16-le"), ["--encoding"]),
        (TEXT.replace("web-2", '"web-2', 1), ["line 3", "quote"]),
        (TEXT.replace("web-2", '"web-2', 2), ["line 3", "quote"]),
        (TEXT.rstrip("0\n") + '"0\n', ["line 289", "quote"]),
        (TEXT + "2026-03-10 00:00,web-1\n", ["line 290", "2 fields, not 9"]),
        (TEXT + "Total,,,1,2,3,4,5,6\n", ["line 290", "totals"]),
        (TEXT + ",".join(HEAD.split(",")[::-1]), ["line 290", "new header"]),
        ("a;b\n1.234;5\n999;6\n12;7\n", ["'1.234'", "--decimal"]),
        (gzip.compress(TEXT.encode())[:-50], ["cannot read"]),
        ("12 345\n13 350\n", ["-d space"]),
        ('a\tb\n1\t"cut\n2\tok\n3\t5"\n4\tok\n5\tok\n', ["line 2", "quote"]),
        (b"PK\x03\x04....", ["XLSX"]),
        (SAVED_AS["parquet"][:-20], ["damaged Parquet"]),
        (b"\x93NUMPY\x01\x00\xff", ["damaged NPY"]),
        ("1," * 20_000 + "1\n", ["limit is 20,000"]),
        ("x" * (MAX_RECORD_BYTES + 1), ["limit of 16 MiB"]),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_refusals_name_the_cause(content, words, ocsvm, write):
    ocsvm("rank", write(content)).refuses("data.csv", *words)


def test_several_files_are_matched_by_name(ocsvm, write, model):
    second = write(FRAME[FRAME.columns[::-1]].to_csv(index=False, sep=";").replace(".", ","))
    rows = ocsvm("score", DAY, second, "-m", model).rows
    assert [(r["host"], r["p_value"]) for r in rows[:288]] == [
        (r["host"], r["p_value"]) for r in rows[288:]
    ]
    assert sorted(ocsvm("rank", DAY, second, "-n", 2).column("row", int)) == [40, 328]
    extra = write(FRAME.assign(more=1).to_csv(index=False), "extra.csv")
    ocsvm("rank", DAY, extra).refuses("extra.csv has a column 'more'")


@pytest.mark.parametrize(
    "form",
    [
        lambda a: a.reshape(-1, 2, 2),
        np.asfortranarray,
        lambda a: a.astype(">f4"),
        lambda a: a.astype("i2"),
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_npy(form, packed, write, monkeypatch):
    monkeypatch.setattr("ocsvm_cli.io.streams.CHUNK_BYTES", 64)
    rows = (100 * normal(4000, 4)).round()
    np.save(data := io.BytesIO(), form(rows))
    path = write(gzip.compress(data.getvalue(), 1) if packed else data.getvalue(), "a.npy")
    assert (rows == np.array(read_all([str(path)], ReadOptions()).columns).T).all()


def test_npy_of_one_dimension_is_a_column_and_objects_are_refused(ocsvm):
    np.save("one.npy", np.array([*normal(50, 1).ravel(), 9.0]))
    assert ocsvm("rank", "one.npy").rows[0]["row"] == "51"
    np.save("objects.npy", np.array([{}, {}]), allow_pickle=True)
    ocsvm("rank", "objects.npy").refuses("pickled")
