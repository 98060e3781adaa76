from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from residlab import InputError
from residlab.tables.dates import day_order, is_date, read_time, to_dates

NEW_YORK, BERLIN = ZoneInfo("America/New_York"), ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    "text",
    [
        "2026-10-01 23:59 EDT",
        "2026-10-01 23:59:00 -0400",
        "2026-10-01T23:59-04:00",
        "20261002T0359Z",
        "2026-10-01 23:59 UTC-4",
        "2026-10-01 23:59 America/New_York",
        "2026-10-02 03:59:00.000000 UTC",
        "Thu Oct  1 23:59:00 EDT 2026",
        "11:59 pm EDT, October 1st, 2026",
    ],
)
def test_a_stated_zone_counts_in_a_deadline_and_in_a_column(text):
    assert read_time(text, BERLIN) == datetime(2026, 10, 2, 3, 59, tzinfo=UTC)
    assert to_dates([text]).tolist() == [datetime(2026, 10, 2, 3, 59)]


@pytest.mark.parametrize(
    ("text", "hour"),
    [
        ("2026-03-05 23:07", 23),
        ("2026/3/5 9:07", 9),
        ("5.3.2026 23:07", 23),
        ("5-Mar-26 11:07 pm", 23),
        ("Thursday, 5 March 2026, 11:07 PM", 23),
        ("Thursday, March 5, 2026, 12:07\u202fAM", 0),
        ("Donnerstag, 5. März 2026, 23:07 Uhr", 23),
        ("jeudi 5 mars 2026 à 09:07", 9),
        ("jueves, 5 de marzo de 2026, 23:07", 23),
        ("quinta-feira, 5 mar. 2026, 23:07", 23),
        ("torsdag den 5. marts 2026, 23.07", 23),
        ("Mar 5, 2026 907 AM", 9),
        ("Mar 5, 2026 1207 PM", 12),
        ("5 March, 2026 1107 p.m.", 23),
        ("5 mars 2026 23 h 07", 23),
        ("2026-03-05-23-07-00", 23),
    ],
)
def test_spellings_mean_the_same_in_a_deadline_and_in_a_column(text, hour):
    assert read_time(text, BERLIN) == datetime(2026, 3, 5, hour, 7, tzinfo=BERLIN)
    assert to_dates([text]).tolist() == [datetime(2026, 3, 5, hour, 7)]


def test_a_weekday_that_looks_like_a_month_is_none():
    assert read_time("mar, 6 ene 2026, 10:00", BERLIN) == datetime(2026, 1, 6, 10, tzinfo=BERLIN)
    assert read_time("mar, 3 mar 2026, 10:00", BERLIN) == datetime(2026, 3, 3, 10, tzinfo=BERLIN)


def test_a_date_alone_lasts_all_day_and_an_hour_alone_does_not():
    assert read_time("13/10/2026", BERLIN) == datetime(2026, 10, 13, 21, 59, 59, tzinfo=UTC)
    assert read_time("2026-10-13 5pm", BERLIN) == datetime(2026, 10, 13, 15, tzinfo=UTC)


def test_the_courses_own_abbreviation_is_understood():
    moment = read_time("2026-10-02 09:29 IST", ZoneInfo("Asia/Kolkata"))
    assert moment == datetime(2026, 10, 2, 3, 59, tzinfo=UTC)


def test_the_repeated_hour_is_the_earlier_one():
    moment = read_time("Nov 1, 2026 130 AM", NEW_YORK)
    assert moment.astimezone(UTC) == datetime(2026, 11, 1, 5, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2027 12:00", "2 January or 1 February 2027. .*2027-01-02 or 2027-02-01"),
        ("2026-10-01 12:00 IST", "zone IST"),
        *(
            (text, "does not give a day")
            for text in ["1 October", "May 2027", "23:59", "270201", ""]
        ),
        *(
            (text, "not a date")
            for text in ["2027-02-30", "2027-13-01", "2027-02-01 25:00", "45/10/12"]
        ),
        ("2027-02-01 " + "x" * 10**6, "too long"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_not_one_moment_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_time(text, NEW_YORK)


def test_a_column_settles_the_order_unless_it_shows_both():
    assert day_order(["01/02/2027", "-", "13/02/2027"]) is True
    assert day_order(["01/02/2027", "02/13/2027"]) is False
    assert to_dates(["1.2.2027", "12.31.2026"]).isna().tolist() == [True, False]


@pytest.mark.parametrize("text", ["20270131", "1.2.3", "Jan 10-15", "May", "plot 12 2024", "3-4"])
def test_numbers_and_labels_are_not_dates(text):
    assert not is_date(text)


@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%b %d, %Y %I:%M %p", "%H:%M %d %B %Y"]),
)
def test_what_strftime_writes_is_read_back(moment, form):
    moment = moment.replace(second=0, microsecond=0, fold=0)
    assert read_time(moment.strftime(form), BERLIN).replace(tzinfo=None) == moment
    stated = moment.replace(tzinfo=BERLIN)
    assert read_time(stated.isoformat(), NEW_YORK).timestamp() == stated.timestamp()
