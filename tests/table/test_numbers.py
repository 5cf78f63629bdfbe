import numpy as np
import pytest

from ocsvm_cli.table.cells import from_texts
from ocsvm_cli.table.numbers import parse_numbers
from ocsvm_cli.table.spelling import spelling

NAN = np.nan


def parse(cell, comma=False, **options):
    """Beside a plain number, so that the column is mixed."""
    values, bad = parse_numbers(
        from_texts([cell, "7"]), np.ones(2, bool) if comma else None, **options
    )
    assert values[1] == 7
    return "bad" if bad[0] else values[0]


@pytest.mark.parametrize(
    ("cell", "value"),
    [(" 1.5 ", 1.5), ("+2e3", 2000), ("1,5", 1.5), ("1,234.5", 1234.5), ("1.234,5", 1234.5),
     ("1\u00a0234,5", 1234.5), ("1'234.5", 1234.5), ("1,234,567", 1234567), ("12,34,567", 1234567),
     ("−3", -3), ("(3.5)", -3.5), ("3.5-", -3.5), ("$4", 4), ("-$1,000.25", -1000.25),
     ("4,5 €", 4.5)],
)  # fmt: skip
@pytest.mark.parametrize("comma", [False, True])
def test_unambiguous_numbers_need_no_decimal_mark(cell, value, comma):
    assert parse(cell, comma) == value
    assert spelling(cell)


def test_the_decimal_mark_settles_the_rest():
    assert (parse("1,234"), parse("1.234")) == (1234, 1.234)
    assert (parse("1,234", comma=True), parse("1.234", comma=True)) == (1.234, 1234)


@pytest.mark.parametrize(
    "cell", ["", " ", "NA", "n/a", "NaN", "null", "None", "?", "-", "#N/A", "\\N"]
)
def test_missing(cell):
    assert np.isnan(parse(cell))


@pytest.mark.parametrize(
    "cell", ["abc", "inf", "1e999", "1.2.3", "1,2,3", "12 ms", "5%", "#DIV/0!", "--4"]
)
def test_bad(cell):
    assert parse(cell) == "bad"


def test_a_column_has_one_unit():
    assert (parse("12 ms", unit="ms"), parse("12.5%", unit="%")) == (12, 12.5)
    assert parse("12 kg", unit="ms") == parse("12 MB", unit="ms") == "bad"


@pytest.mark.parametrize(
    ("cell", "unit", "value"),
    [("1.2 s", "ms", 1200), ("2 minutes", "seconds", 120), ("500µs", "ms", 0.5), ("80", "ms", 80),
     ("1,5G", "M", 1536), ("2 MB/s", "kB/s", 2000), ("4.0K", "B", 4096), ("1 item", "items", 1)],
)  # fmt: skip
def test_units_of_time_and_bytes_are_converted(cell, unit, value):
    assert parse(cell, unit=unit) == pytest.approx(value)


def test_a_column_has_one_currency():
    assert [parse(cell, currency="$") for cell in ("$8", "USD 8", "8", "€8")] == [8, 8, 8, "bad"]
    assert parse("CAD 8", currency="USD") == "bad"


@pytest.mark.parametrize("padding", [" ", "1", "1 ", ",1", "(", "\u00a0"])
def test_a_long_cell_takes_time_in_proportion(padding):
    """With a pattern that backtracks, this would never end."""
    cell = "1" + padding * 100_000 + "!"
    assert spelling(cell) is None and parse(cell) == "bad"


def test_more_words_and_codes_for_missing():
    assert np.isnan([parse("Timeout", na=("timeout",)), parse("-200,0", na=("-200",))]).all()


def test_cells_of_one_layout_are_each_read_for_themselves():
    cells = ["1,234 g/m3", "0,234 g/m3", "9,876 g/m3", "1,234 g/m2", "-1e3", "1-1", ""]
    values, bad = parse_numbers(from_texts(cells), unit="g/m3")
    np.testing.assert_array_equal(values, [1234, 0.234, 9876, NAN, -1000, NAN, NAN])
    assert np.flatnonzero(bad).tolist() == [3, 5]


def test_blanks_in_a_long_column_of_plain_numbers():
    values, bad = parse_numbers(from_texts(["9", "1.5", "", "2"] * 500)[1:])
    np.testing.assert_array_equal(values, np.tile([9, 1.5, NAN, 2], 500)[1:])
    assert not bad.any()
