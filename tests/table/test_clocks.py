from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ocsvm_cli.errors import InputError
from ocsvm_cli.table.clocks import COUNTER, DAY_FIRST, MONTH_FIRST, read_times, settle_clock

MOMENTS = [datetime(2024, 2, 20, tzinfo=UTC) + timedelta(minutes=437 * n) for n in range(60)]
SECONDS = np.array([moment.timestamp() for moment in MOMENTS])


def read(cells, name="time"):
    cells = pa.array(cells)
    return read_times(cells, settle_clock(cells, name))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y/%m/%d %H:%M",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d%H%M%S",
        "%Y%m%d%H%M",
        "%d/%m/%Y %H.%M.%S",
        "%m/%d/%y %I:%M\u202f%p",
        "%d.%m.%Y, %H:%M",
        "[%d/%b/%Y:%H:%M:%S +0000]",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S UTC %Y",
        "%B %d, %Y at %I:%M %p",
        "%d-%b-%y %H:%M",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y-%m-%d %H:%M:%S +0000 UTC",
    ],
)
def test_spellings(form):
    times = read([moment.strftime(form) for moment in MOMENTS])
    assert times.seconds.tolist() == times.wall.tolist() == SECONDS.tolist()
    assert not times.bad.any()


@pytest.mark.parametrize(
    "cells",
    [
        SECONDS,
        SECONDS * 1e3,
        (SECONDS * 1e9).astype(int),
        [f"{second * 1e6:.0f}" for second in SECONDS],
        (SECONDS / 86400 + 25569).round(8),
        MOMENTS,
    ],
)
def test_numbers_and_stamps_are_read_alone_and_under_a_clock_settled_on_text(cells):
    clock = settle_clock(pa.array(["2024-01-01"]), "time")
    assert read(cells).seconds == pytest.approx(SECONDS, abs=1e-3, rel=0)
    assert read_times(pa.array(cells), clock).seconds == pytest.approx(SECONDS, abs=1e-3, rel=0)


def test_counters_are_left_as_they_are():
    cells = pa.array(range(45_000, 45_010))
    assert settle_clock(cells, "step").kind == COUNTER
    assert read(cells).seconds.tolist() == cells.to_pylist()
    assert read(cells, "date").seconds[0] == datetime(2023, 3, 15, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("form", [None, "%Y-%m-%d %H:%M%z", "%Y-%m-%d %H:%M %Z"])
def test_summer_time_keeps_the_steps_even_and_the_hour_local(form):
    stamps = pd.date_range("2024-10-26", periods=72, freq="h", tz="Europe/Berlin")
    times = read(stamps if form is None else list(stamps.strftime(form)))
    assert set(np.diff(times.seconds)) == {3600}
    assert (times.wall % 86400 // 3600).tolist() == list(stamps.hour)


def test_a_later_file_in_another_zone_keeps_the_local_hour():
    clock = settle_clock(pa.array(["2024-01-01T09:00-05:00"]), "time")
    later = read_times(pa.array(["2024-01-02T14:00Z", "2024-01-02 09:00", "1704204000"]), clock)
    assert later.seconds.tolist() == [1704204000] * 3
    assert (later.wall % 86400).tolist() == [9 * 3600] * 3


def test_impossible_cells_are_bad_and_blanks_are_not():
    good = ["2024-02-29", "1900-01-01", "2204-01-01", "2024-03", "2024-03-01 24:00"]
    times = read([*good, "", None, "NA", "2023-02-29", "2024-03-01 25:00", "soon", "12:30"])
    assert np.isfinite(times.seconds).tolist() == [True] * 5 + [False] * 7
    assert times.bad.tolist() == [False] * 8 + [True] * 4


def test_day_and_month_are_never_swapped_in_silence():
    hours = pd.date_range("2024-03-01", periods=100, freq="h")
    for form, order in (("%d/%m/%Y %H:%M", DAY_FIRST), ("%m/%d/%Y %H:%M", MONTH_FIRST)):
        assert settle_clock(pa.array(list(hours.strftime(form))), "time").order == order
    with pytest.raises(InputError, match="day or the month first"):
        read(["01/03/2024", "02/03/2024", "03/03/2024"])
    with pytest.raises(InputError, match="'13/03/2024', and with the month first"):
        read(["13/03/2024", "03/14/2024"])
    later = pa.array(["03/04/2024", "04/13/2024"])
    for trained, bad in (("13/03/2024", [False, True]), ("2024-03-13", [True, False])):
        assert read_times(later, settle_clock(pa.array([trained]), "time")).bad.tolist() == bad


@pytest.mark.parametrize(
    "cells", [["Dec 31 23:59:00", "Jan  1 00:00:00"], ["Feb 29 23:59:00", "Mar  1 00:00:00"]]
)
def test_syslog_has_no_year(cells):
    assert np.diff(read(cells).seconds).tolist() == [60]


def test_sliced_and_chunked_cells():
    text = pa.array([moment.isoformat() for moment in MOMENTS])
    cells = pa.chunked_array([text.slice(5, 10), text.slice(0, 0), text.slice(15)])
    assert read_times(cells, settle_clock(cells, "time")).seconds.tolist() == SECONDS[5:].tolist()


@pytest.mark.parametrize(("cells", "cause"), [(["a", "b"], "'a' is not a date"), ([""], "empty")])
def test_a_column_of_no_times_is_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        read(cells)
