"""Reading times, as each program writes them."""

from datetime import date, datetime, time, timedelta, timezone

import numpy as np
import polars as pl
import pytest

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.times import read_times

UTC = timezone.utc
MOMENTS = [datetime(2023, 11, 5, 1) + timedelta(hours=int(hours)) for hours in np.arange(60) * 7919 % 9000]
DAYS = [moment.date() for moment in MOMENTS]


def read(values):
    return read_times(pl.Series("when", values), lambda row: f"line {row + 2}")


def ranks(values):
    return np.unique(values, return_inverse=True)[1].tolist()


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%S.%f123Z",
        "%Y-%m-%d %H:%M:%S+00",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %H:%M:%S +0530",
        "%Y-%m-%dT%H",
        " %Y/%m/%d %H:%M ",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d%H",
        "%d.%m.%Y %H:%M",
        "%d-%m-%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%Y %I:%M:%S %p",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_timestamps_in_text_sort_as_the_times_do(pattern):
    assert ranks(read([moment.strftime(pattern) for moment in MOMENTS]).order) == ranks(MOMENTS)


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m-%d-%Y", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y"])
def test_dates_in_text_sort_as_the_days_do(pattern):
    assert ranks(read([day.strftime(pattern) for day in DAYS]).order) == ranks(DAYS)


@pytest.mark.parametrize(
    ("values", "order", "first"),
    [
        ([date(2025, 1, 2), date(2024, 12, 31)], [1, 0], "2025-01-02"),
        (
            [datetime(2025, 1, 2, 3, tzinfo=UTC), datetime(2025, 1, 2, 4, tzinfo=UTC)],
            [0, 1],
            "2025-01-02T03:00:00+00:00",
        ),
        (["2025-01-02T03:00:00+05:00", "2025-01-01T23:00:00Z"], [0, 1], "2025-01-01T22:00:00+00:00"),
        (["2025-01-02", "2025-01-01 23:00:00.5", "2025-01-01T01:00"], [2, 1, 0], "2025-01-02"),
        (["13/1/2025", "2025-01-02", "1/2/2025 9:05"], [1, 0, 2], "2025-01-13"),
        (["2025-02", "2024-11"], [1, 0], "2025-02-01"),
        (["10", "9", "-3"], [2, 1, 0], 10),
        (["1,5", "1,25"], [1, 0], 1.5),
        ([1700000000000000001, 1700000000000000000], [1, 0], 1700000000000000001),
        ([timedelta(days=2), timedelta(days=1)], [1, 0], 172800000000),
    ],
)
def test_each_kind_of_time(values, order, first):
    assert (ranks(read(values).order), read(values).shown(0)) == (order, first)


def test_times_in_different_zones_are_compared_as_instants():
    zones = [timezone(timedelta(hours=hours % 23 - 11)) for hours in range(60)]
    local = [
        moment.replace(tzinfo=UTC).astimezone(zone).isoformat() for moment, zone in zip(MOMENTS, zones, strict=True)
    ]
    assert ranks(read(local).order) == ranks(MOMENTS)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["2025-01-02", " "], "line 3: the time in .when. is blank. Give every row its time"),
        (["2025-01-02", "NaT"], "line 3: the time .* is blank"),
        ([date(2025, 1, 2), None], "line 3: the time .* is blank"),
        ([1.0, float("nan")], "line 3: the time .* is blank"),
        ([None, None], "line 2: the time .* is blank"),
        ([1.0, float("inf")], "line 3: .* is not a time"),
        (["01/01/2025", "01/02/2025"], "line 3: .01/02/2025. in .when. may have the day or the month first. Write"),
        (["13/01/2025", "01/13/2025"], "line 3: .* has the month first, and other dates have the day first"),
        (["13/01/25", "14/01/25"], "line 2: .* year of four digits"),
        (["2025-01-02", "2025-02-30"], "line 3: .2025-02-30. in .when. is not a time"),
        (["2025-01-02", "yesterday"], "line 3: .yesterday. in .when. is not a time"),
        (["2025-01-02 10:00Z", "2025-01-02 11:00"], "line 3: .* has no time zone, and other times have one"),
        (["31012025", "01022025"], "line 2: .* ends in its year"),
        ([time(10), time(11)], "line 2: .* is not a date or a number"),
        ([[1], [2]], "line 2: .* is not a date or a number"),
    ],
)
def test_a_time_that_is_missing_or_unclear_is_refused_with_its_line(values, message):
    with pytest.raises(DataError, match=message):
        read(values)
