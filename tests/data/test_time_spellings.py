"""Times as spreadsheets write them."""

import numpy as np
import pandas as pd
import pytest

import pgm_engine as pgm
from pgm_engine.classify.raw_columns import raw_columns
from pgm_engine.data.columns import Columns
from pgm_engine.data.encoding import encode
from pgm_engine.data.times import read_times, steps_between

TIMES = pd.to_datetime(["2024-05-13 00:05", "2024-06-14 13:00"])


def times_of(cells):
    return read_times(Columns(pd.DataFrame({"when": cells})), "when")


@pytest.mark.parametrize(
    "spelling",
    [
        *("%m/%d/%Y %I:%M %p", "%d/%m/%y %H:%M", "%d.%m.%y %H:%M", "%Y/%m/%d %I:%M %p"),
        *("%d %b %Y %H:%M", "%d %B %Y %H:%M", "%d-%b-%y %H:%M", "%B %d, %Y %I:%M%p"),
        *("%d%b%Y %H:%M:%S", "%d%b%Y:%H:%M:%S", "%m/%d/%Y %I:%M:%S.%f %p"),
        *("%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%dT%H:%M:%S.%fZ", "%a, %d %b %Y %H:%M:%S +0000"),
    ],
)
def test_a_spelling_is_read_alike_for_sequences_and_classifiers(spelling):
    frame = pd.DataFrame({"when": TIMES.strftime(spelling)})
    assert (times_of(frame["when"]) == TIMES).all()
    derived = raw_columns(Columns(frame), ["when"], None).times
    assert encode(frame, derived).tolist() == [[0, 13], [0, 4]]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M%z", "%d/%m/%Y %H:%M %z"])
def test_zones_order_the_rows_but_the_hour_is_local(spelling):
    frame = pd.DataFrame({"when": TIMES.tz_localize("Europe/Berlin").strftime(spelling)})
    assert (times_of(frame["when"]) == TIMES - pd.Timedelta("2h")).all()
    hour = raw_columns(Columns(frame), ["when"], None).times[0]
    assert encode(frame, [hour]).tolist() == [[0, 13]]


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        (["01/02/2024", "02/02/2024"], "Row 1.* day or the month"),
        (["13-03-24", "14-03-24"], "Row 1.* day or the month"),
        (["2024-01-02", "soon"], "Row 2.* not a time"),
        (["10:05", "11:00"], "Row 1.* not a time"),
    ],
)
def test_an_unclear_time_is_named(cells, problem):
    with pytest.raises(pgm.DataError, match=problem):
        times_of(cells)


def test_ordered_labels_are_times():
    waves = pd.Categorical(["after", None, "before"], ["before", "during", "after"], ordered=True)
    np.testing.assert_equal(times_of(waves), [2, np.nan, 0])


@pytest.mark.parametrize(
    "cells",
    [
        ["Jan 2024", "Feb 2024", "May 2024"],
        [20240131, 20240229, 20240531],
        ["2024-01", "2024-02", "2024-05"],
        ["2024-01-31", "2024-02-29", "2024-05-31"],
        pd.PeriodIndex(["2024-01", "2024-02", "2024-05"], freq="M"),
        pd.to_datetime(["2024-03-01", "2024-04-01", "2024-07-01"]).tz_localize("Europe/London"),
    ],
)
def test_a_step_may_be_a_month(cells):
    assert steps_between(times_of(cells), "1M").tolist() == [1, 3]
    assert steps_between(times_of(cells), "1 quarter").tolist() == [1 / 3, 1]


@pytest.mark.parametrize("kind", ["int64", "uint64", "Int64", "int64[pyarrow]", "m8[ns]"])
def test_large_serial_numbers_and_elapsed_times_keep_their_order(kind):
    columns = Columns(pd.DataFrame({"when": pd.Series([2**60 + 1, 2**60]).astype(kind)}))
    later, earlier = read_times(columns, "when")
    assert later > earlier


def test_long_serial_numbers_as_text_stay_apart():
    frame = pd.DataFrame({"when": [str(2**60 + 1), str(2**60)]})
    assert read_times(Columns(frame), "when").tolist() == [2**60 + 1, 2**60]


def test_long_serial_numbers_stay_apart_beside_gaps_and_delays():
    rows = pd.DataFrame({"t": [str(2**60), "NA", str(2**60 + 1)], "k": 1, "y": [1, 0, 0]})
    found = pgm.history(rows, time="t", by="k", label="y", delay=0)
    np.testing.assert_equal(found["k_count"].to_numpy(), [0, np.nan, 1])
    assert found["k_y_rate"].notna().tolist() == [False, False, True]


def test_numbers_are_dates_only_if_all_are():
    assert times_of([20240131, 20240132]).tolist() == [20240131, 20240132]
