"""Titles, headers, units, totals, quotes and aligned columns."""

import json

import pandas as pd
import pytest

from ocsvm_cli import InputError
from ocsvm_cli.features.roles import Choice, assign_roles
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.reader import read_all, read_tables
from ocsvm_cli.io.streams import Stream
from ocsvm_cli.table.cells import as_text
from tests.conftest import WEEK, normal

PS = """\
USER       PID %CPU    VSZ   RSS TTY      START   TIME COMMAND
root         1  0.1  61184 13556 ?        14:03   0:01 /sbin/init splash,quiet
root         2  0.0      0     0 ?        14:03   0:00 [kthreadd]
www-data 12345 99.5 12848332 6840040 pts/0 14:44 101:29 python  -c "print(1, 2)"
root       970  0.0   4100   900 ?        Jan01   0:00 sleep 5
"""
DF = """\
Filesystem      Size  Used Avail Use% Mounted on
devtmpfs         12G     0   12G   0% /dev
/dev/vda        252G   23G  1.5T  23% /
/dev/sdb1       4.0K     0  4.0K   0% /media/My Disk
tmpfs           512M     0  512M   0% /sys/fs/cgroup
"""
VMSTAT_HEAD = """\
procs -----------memory---------- ---swap-- ------cpu-----
 r  b   swpd   free   buff  cache   si   so us sy id wa st
"""
VMSTAT_ROW = " 1  0      0 23943332   7084 666052    0    0 {}  1 {}  0  0\n"


def cells(table):
    return [list(row) for row in zip(*(as_text(c).to_pylist() for c in table.columns), strict=True)]


@pytest.fixture
def read(write):
    def read(text, hints=None, **options):
        return read_all([str(write(text))], ReadOptions(**options), hints)

    return read


@pytest.fixture
def read_twice(read, monkeypatch):
    """By itself, and then a byte at a time with its own model: both must agree."""

    def read_twice(text, **options):
        table = read(text, **options)
        hints = assign_roles(table, Choice())[0].hints()
        with monkeypatch.context() as patch:
            patch.setattr(Stream, "chunks", lambda self: iter(lambda: self.read(1), b""))
            again = read(text, hints)
        assert (again.names, cells(again), again.faults) == (
            table.names,
            cells(table),
            table.faults,
        )
        assert again.lines.tolist() == table.lines.tolist()
        return table

    return read_twice


def test_ps(read_twice):
    table = read_twice(PS)
    assert table.names == PS.split()[:9] and not table.faults
    assert [row[-1] for row in cells(table)][::2] == [
        "/sbin/init splash,quiet",
        'python  -c "print(1, 2)"',
    ]
    assert cells(table)[2][3:5] == ["12848332", "6840040"]


def test_df(read_twice):
    table = read_twice(DF)
    assert (table.names[-2:], cells(table)[2][-1]) == (["Use%", "Mounted on"], "/media/My Disk")
    sizes, used, free, _ = assign_roles(table, Choice())[1].matrix / 2**30
    assert (sizes.tolist(), used[1], free[1]) == ([12, 252, 2**-18, 0.5], 23, 1536)


def test_vmstat_with_its_repeated_header(read_twice):
    rows = [VMSTAT_ROW.format(10 + n % 7, 89 - n % 7) for n in range(30)]
    table = read_twice("".join([VMSTAT_HEAD, *rows[:21], VMSTAT_HEAD, *rows[21:]]))
    assert (table.height, table.faults, table.names[:2]) == (30, {}, ["r", "b"])
    assert {column.role for column in assign_roles(table, Choice())[0].columns} == {"number"}


@pytest.mark.parametrize(
    ("text", "names", "second"),
    [
        ("  cpu   mem\n 29.2  45.3\n199.0  46.2\n", ["cpu", "mem"], ["199.0", "46.2"]),
        ("25 505 199\n31 990 202\n28 510 205\n", None, ["31", "990", "202"]),
        ("a b\n12 345\n13 350\n", ["a", "b"], ["13", "350"]),
        ("# x y\n1.5 2\n2.5 3\n", ["x", "y"], ["2.5", "3"]),
        ("a     b\n29,2  45,3\n31,0  47,1\n", ["a", "b"], ["31,0", "47,1"]),
        ("     a  b\n0  1.5  2\n1  2.5  3\n", ["column_1", "a", "b"], ["1", "2.5", "3"]),
        ('"a" "b c"\n"1" 5 "x y"\n"2" 6 "x y"\n', ["column_1", "a", "b c"], ["2", "6", "x y"]),
        ("a b c\n1 2 3\n4  6\n7 8 9\n", ["a", "b", "c"], ["4", "", "6"]),
        ("at v\n2026-03-01 10:00 5\n2026-03-01 10:05 6\n", ["at", "v"], ["2026-03-01 10:05", "6"]),
        ("d t v\n2026-03-01 10:00 5\n2026-03-01 10:05 6\n", [*"dtv"], ["2026-03-01", "10:05", "6"]),
        ("total bytes\n80 ms\n95 ms\n70 ms\n", ["total bytes"], ["95 ms"]),
        ("v\n1 234\n2 345\n3 456\n", ["v"], ["2 345"]),
        ("v\n1,5\n2\n3,25\n", ["v"], ["2"]),
        ("v\n2,5\n3,5\n4\n", ["v"], ["3,5"]),
        ('a, b, c\n1, 340, "x, y"\n2, 3400, "x, y"\n', [*"abc"], ["2", " 3400", "x, y"]),
        ('a\tb\n1\tx\n2\t"Weird Al" Yankovic\n', ["a", "b"], ["2", '"Weird Al" Yankovic']),
        ('a,b\n1,x\n2,"p\r\nq"\r\n3,x\r\n', ["a", "b"], ["2", "p\r\nq"]),
        ('a,b\n1,x\n2,"\n"\n3,x\n', ["a", "b"], ["2", "\n"]),
        (
            'a,b,c\n1,2,x\n3,4,"Parts:\nbolt,4,M8\nnut,4,M8\ndone"\n',
            [*"abc"],
            ["3", "4", "Parts:\nbolt,4,M8\nnut,4,M8\ndone"],
        ),
        ("land,coin\n" + "FR,EUR\nJP,JPY\n" * 6, ["land", "coin"], ["JP", "JPY"]),
        ("t;v\n;[°C]\n01:00;21.2\n02:00;20.9\n", ["t", "v"], ["02:00", "20.9"]),
        ("v\nkg\n1.5\n2.5\n", ["v"], ["2.5"]),
        ("t,v,w\ns,m,m\n,Avg,Avg\n1,2,3\n4,5,6\n", [*"tvw"], [*"456"]),
        ("t,v,w\nWhen,How hot,How wet\n01:00,2,3\n02:00,5,6\n", [*"tvw"], ["02:00", "5", "6"]),
        (",Boiler,,\nt,u,v,w\n1,2,3,4\n5,6,7,8\n", [*"tuvw"], [*"5678"]),
        ("2026-03-09,,,\nt,u,v,w\n01:00,2,3,4\n02:00,6,7,8\n", [*"tuvw"], ["02:00", *"678"]),
        ("Sales, 2026\n\nshop,v\n" + "a,1\na,2\n" * 4, ["shop", "v"], ["a", "2"]),
        ("0,1,2\n1,0,2\n2,2,0\n", None, [*"102"]),
    ],
)
def test_how_lines_are_split(text, names, second, read_twice):
    table = read_twice(text)
    assert (table.names if table.named else None, cells(table)[1]) == (names, second)
    assert not table.faults


def test_the_model_remembers_the_delimiter(read_twice):
    assert cells(read_twice("a:b\n1:2\n3:4\n", delimiter=":")) == [[*"12"], [*"34"]]
    assert cells(read_twice("12 345\n13 350\n", delimiter="space"))[0] == ["12", "345"]


@pytest.mark.parametrize("row", ["5  6  7", "5"])
def test_an_aligned_row_with_other_fields_is_named(row, ocsvm, write):
    path = write("alpha beta\n" + "1  2\n3  5\n" * 9 + row)
    ocsvm("rank", path).refuses("line 20", "not 2")


@pytest.mark.parametrize("first", ["0,1,2", "ERR,ERR,ERR", "ERR,,", "NA,NA,NA", "ERR,100,"])
def test_an_odd_first_row_never_vanishes(first, ocsvm, write):
    ocsvm(
        "fit", write(pd.DataFrame(normal(200, 3) + 50).to_csv(header=False, index=False)), "-m", "m"
    )
    path = write(first + "\n50,50,50\n50.1,50,50\n")
    assert ocsvm("predict", path, "-m", "m", "--on-bad-row", "flag").column("prediction") == [
        "-1",
        "1",
        "1",
    ]


@pytest.mark.parametrize(
    ("first", "later"),
    [("oops", "{}"), ("ERR,oops", "{},1"), ("bob,T", "p{0},{0}"), (",ERR,off", "01:00,{},2")],
)
def test_words_in_the_first_row_are_a_fault_and_not_units(first, later, ocsvm, write):
    header = ",".join("vwx"[: first.count(",") + 1])
    rows = [later.format(n * n) for n in range(20)]
    ocsvm("rank", write("\n".join([header, first, *rows]))).refuses("line 2")


def test_titles_and_units_are_counted(ocsvm, write):
    path = write("Log\n\nt;v\n;[°C]\n01:00;21.2\n02:00;20.9\n03:00;48\n")
    assert json.loads(ocsvm("fit", path, "-m", "m", "--json").out)["title_lines"] == 3


def test_the_advice_for_a_header_of_numbers_works(ocsvm, write):
    path = write("10,20,mean\n" + "".join(f"{n},{n % 5},{n / 7}\n" for n in range(30)))
    ocsvm("rank", path).refuses("line 1", "--header")
    assert "mean" in ocsvm("rank", path, "--header").rows[0]


def test_a_pause_under_the_title_decides_nothing(write, monkeypatch):
    hints = assign_roles(read_all([str(WEEK)], ReadOptions()), Choice())[0].hints()
    header, row = WEEK.read_bytes().splitlines(keepends=True)[:2]

    def arriving(_):
        yield from (b"Report\nRows,5\n", b"\n" + header, row)
        raise AssertionError("the first row was not answered at once")

    monkeypatch.setattr(Stream, "chunks", arriving)
    assert next(read_tables([str(write("x"))], ReadOptions(), hints)).lines.tolist() == [5]


@pytest.mark.parametrize(
    ("ending", "faults"),
    [
        ("Total,9\n", [3]),
        ("Total,9\n\nSource: us,\n", [3]),
        ("Total,9\nd,4\n", []),
        ("Total,9\nTotal,4\n", []),
    ],
)
def test_only_a_closing_total_is_a_fault(ending, faults, read_twice):
    assert list(read_twice("k,v\na,1\nb,2\nc,6\n" + ending).faults) == faults


def test_skipped_lines_are_counted_however_they_end(read, monkeypatch):
    monkeypatch.setattr(Stream, "chunks", lambda self: iter(lambda: self.read(1), b""))
    table = read("1,2\r\n3,4\r\na,b\r\n5,6\r\n", skip_lines=2)
    assert (table.names, table.lines.tolist()) == (["a", "b"], [4])


def test_skipping_is_not_advised_when_most_rows_are_bad(ocsvm, write):
    ocsvm("fit", write("a,b\n1,2\n3,5\n4,4\n"), "-m", "m")
    run = ocsvm("score", write("a,b\n1,2\n" + "3,5,6,7\n" * 20), "-m", "m")
    run.refuses("line 3", "4 fields", "most other rows")
    assert "--on-bad-row" not in run.err


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("a,b\n", {"delimiter": "ab"}, "--delimiter must be"),
        ("a,b\n", {"decimal": ";"}, "--decimal must be"),
        ("a,b\n", {"skip_lines": -1}, "--skip-lines must be"),
        ("a,b\n", {"skip_lines": 2}, "nothing after the 2 lines"),
        ("a,b\n", {"encoding": "zip"}, "not a text encoding"),
        ("é,b\n", {"encoding": "ascii"}, "not in the --encoding"),
        ('a,"b\n1,2\n3,4\n', {}, "line 1: a quote opens"),
        ("\n" * 99, {}, "does not begin with a table"),
    ],
)
def test_refusals(text, options, words, read):
    with pytest.raises(InputError, match=words):
        read(text, **options)


def test_a_model_whose_names_are_numbers_knows_its_header(read):
    text = "10,20\n1.5,2\n3,4.5\n"
    hints = assign_roles(read(text, header=True), Choice())[0].hints()
    assert (read(text, hints).height, read("10,7\n1,2\n", hints).height) == (2, 2)


@pytest.mark.parametrize(
    ("text", "row", "reason"),
    [
        (
            "  cpu   mem\n 29.2  45.3\n 31.0  47.1\n199.0  46.2\n 30.4  44.9\n 28.8  46.6\n",
            3,
            "cpu 199",
        ),
        ("30 500 200\n28 510 205\n33 495 198\n31 990 202\n25 505 199\n", 4, "990"),
        (
            "qty, site\n" + "".join(f'{n}, "N, up"\n' for n in (340, 338, 3400, 345, 342)),
            3,
            "qty 3400",
        ),
        ("land,coin\n" + "FR,EUR\nJP,JPY\nUS,USD\n" * 30 + "JP,EUR\n", 91, "EUR"),
    ],
)
def test_the_odd_row_ranks_first(text, row, reason, ocsvm, write):
    first = ocsvm("rank", write(text)).rows[0]
    assert first["row"] == str(row) and reason in first["reasons"]
