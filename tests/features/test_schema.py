import pandas as pd
import pyarrow as pa
import pytest

from ocsvm_cli import InputError
from ocsvm_cli.features.roles import Choice, assign_roles
from ocsvm_cli.io.memory import table_from_data

FRAME = pd.DataFrame(
    {
        "day": ["2026-03-01", "2026-03-02", "2026-03-03"],
        "t": [10, 20, 30],
        "cpu": [1.5, 2.5, 3.5],
        "host": ["a", "b", "a"],
    }
)


def schema_of(**choice):
    return assign_roles(table_from_data(FRAME), Choice(**choice))[0]


def test_groups_and_the_time_are_required_but_not_measured():
    schema = schema_of(by=["host"], time=2, columns=["cpu"])
    assert [column.role for column in schema.columns] == ["skipped", "time", "number", "group"]
    assert [column.name for column in schema.used] == ["cpu"]
    with pytest.raises(InputError, match="lacks the model's column 'host'"):
        schema.places(table_from_data(FRAME[["t", "cpu"]]))


@pytest.mark.parametrize(
    ("later", "places"),
    [
        (FRAME[["host", "cpu", "t"]], [None, 2, 1, 0]),
        (FRAME.to_numpy(), [0, 1, 2, 3]),
        (FRAME.to_numpy()[:, 1:], [None, 0, 1, 2]),
        (pa.table(FRAME[FRAME.columns[::-1]]), [3, 2, 1, 0]),
    ],
)
def test_later_tables_are_matched_by_name_or_else_by_position(later, places):
    schema, table = schema_of(by=["host"], time="t"), table_from_data(later)
    assert [schema.place_of(table, column) for column in schema.columns] == places
    assert schema.read(table).matrix.tolist() == [[1.5, 2.5, 3.5]]


def test_a_column_has_one_job():
    with pytest.raises(InputError, match="'t' is named by both --by and --time"):
        schema_of(by=["host,t"], time="t")
    with pytest.raises(InputError, match="--time takes one column"):
        schema_of(time="t,day")
