"""A cell's value depends only on that cell and the model."""

from itertools import permutations

import pytest

from ocsvm_cli.detection.saved_schema import load_schema, save_schema, schema_from_format_1
from ocsvm_cli.features.roles import Choice, assign_roles
from ocsvm_cli.io.dialect import ReadOptions
from ocsvm_cli.io.reader import read_all

VOLTS = "volts,temp\n" + "".join(f"3.{300 + n},{40 + n % 3}\n" for n in range(30))
BYTES = "bytes,temp\n" + "".join(f"{1 + n % 4},{40 + n % 3}\n" for n in range(30))


def european(text):
    return text.replace(",", ";").replace(".", ",")


@pytest.fixture
def fit(write):
    def fit(text, ignore=(), **options):
        table = read_all([str(write(text))], ReadOptions(**options))
        schema, values = assign_roles(table, Choice(ignore=ignore))
        assert schema.read(table).matrix.tolist() == values.matrix.tolist()
        return load_schema(save_schema(schema)), values.matrix[0].tolist()

    return fit


@pytest.fixture
def later(write):
    def later(schema, text, **options):
        table = read_all([str(write(text))], ReadOptions(**options), schema.hints())
        return schema.read(table).matrix[0].tolist()

    return later


@pytest.mark.parametrize(
    ("training", "values"),
    [
        (VOLTS, {"3.301,40": 3.301, '"3,31",40': 3.31, '3.299,"40,5"': 3.299}),
        (european(VOLTS), {"3,301;40": 3.301, "3.31;40": 3.31, "3,299;40.5": 3.299}),
        (BYTES, {'"3,000",41': 3000, '3,"40,5"': 3}),
        (BYTES.replace(",", "\t"), {"3,000\t41": 3000, "3\t40,5": 3}),
    ],
)
def test_no_cell_changes_its_neighbours(training, values, fit, later):
    schema, header = fit(training)[0], training.split("\n")[0]
    for rows in permutations(values):
        assert later(schema, "\n".join([header, *rows])) == [values[row] for row in rows]


@pytest.mark.parametrize("ignore", [(), ("tags",)])
@pytest.mark.parametrize("delimiter", ",\t")
def test_another_column_s_commas_multiply_nothing(delimiter, ignore, fit):
    text = "volts|tags\n" + '3.315|"3,4"\n3.282|"1,2"\n3.306|2\n' * 9
    assert fit(text.replace("|", delimiter), ignore)[1][:2] == [3.315, 3.282]


def test_one_slip_in_training_changes_nothing_else(fit):
    assert fit(VOLTS + '"3,31",40\n')[1][-2:] == [3.329, 3.31]


@pytest.mark.parametrize("training", [VOLTS, european(VOLTS)])
@pytest.mark.parametrize(
    "text",
    [
        "volts,temp\n3.301,40\n",
        "volts;temp\n3,301;40,5\n",
        "volts;temp\n3.301;40.5\n",
        "volts\ttemp\n3,301\t40\n",
        "volts|temp\n3.301|40\n",
        'volts,temp\n"3,301","40,5"\n',
        '{"volts": 3.301, "temp": 40}\n',
        '{"volts": "3.301", "temp": "40"}\n',
    ],
)
def test_a_later_file_in_another_dialect(training, text, fit, later):
    assert later(fit(training)[0], text) == [3.301]


def test_the_decimal_option_is_obeyed_and_remembered(fit, later):
    text = "a;b\n1.234;5\n999;6\n12;7\n"
    assert (fit(text, decimal=".")[1][0], fit(text, decimal=",")[1][0]) == (1.234, 1234)
    schema = fit(text, decimal=".")[0]
    assert (later(schema, text)[0], later(schema, text, decimal=",")[0]) == (1.234, 1234)


@pytest.mark.parametrize(
    ("comma", "text", "value"),
    [
        (True, "bytes;temp\n1.050;40\n", 1050),
        (True, "bytes,temp\n1.050,40\n", 1.05),
        (False, "bytes;temp\n1.050;40,5\n", 1050),
        (False, "bytes;temp\n1.050;40\n", 1.05),
        (False, "bytes;temp\n1,050;40\n", 1.05),
        (False, 'bytes,temp\n"1,050",40\n', 1050),
    ],
)
def test_a_model_of_format_1_reads_as_it_did(comma, text, value, later):
    column = {"role": "number", "why": "", "unit": "", "levels": []}
    columns = [column | {"name": name} for name in ("bytes", "temp")]
    old = {"columns": columns, "named": True, "na": [], "decimal_comma": comma}
    assert later(load_schema(schema_from_format_1(old)), text) == [value]


def test_the_commands_obey_decimal_and_na(ocsvm, write):
    ocsvm("fit", write(VOLTS), "-m", "m")
    path = write("volts,temp\n3.310,41\n3.310,off\n3.310,\n")
    ocsvm("score", path, "-m", "m").refuses("line 3", "'off'", "--na")
    verdicts = ocsvm("predict", path, "-m", "m", "--na", "off")
    assert verdicts.column("prediction")[0] == "1" and len(set(verdicts.column("score")[1:])) == 1
    thousands = ocsvm("predict", path, "-m", "m", "--na", "off", "--decimal", ",")
    assert thousands.column("prediction")[0] == "-1"
