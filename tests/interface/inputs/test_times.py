import warnings
from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from privgame import InputError, read_traces
from privgame.inputs.moments import parse_time

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def timeline(*cells, **options):
    """Each row has its own context, so none is dropped as a repeat."""
    frame = pd.DataFrame({"time": cells, "place": range(len(cells))})
    with warnings.catch_warnings(action="ignore"):
        return read_traces(frame, report=len, **options)[0].timeline


def parse(*cells, order=None):
    return timeline(*cells, date_order=order).starts.tolist()


def micro(*parts):
    return (datetime(*parts, tzinfo=UTC) - EPOCH) // timedelta(microseconds=1)


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-21T20:30", "2024-03-21 20:30:00.000000000", " 2024/3/21 20:30 "),
        *("2024-03-21T20:30:00Z", "2024-03-22T02:00+05:30", "2024-03-21 15:30:00-05"),
        *("20240321T203000Z", "20240321203000", "202403212030", "2024-03-21_20-30-00"),
        *("1711053000", "1711053000000", "1711053000000000000", "1711053000.0", "1.711053e+09"),
        *("1,711,053,000", "21-Mar-2024 20:30:00", "21 March 24 20h30", "21.03.2024 20.30"),
        *("Thu Mar 21 20:30:00 +0000 2024", "Thu, 21 Mar 2024 16:30:00 EDT", "21/03/24 20:30"),
        *("March 21st, 2024 at 8:30\u202fPM", "3/21/2024 8:30:00 p.m.", "2024年3月21日 20:30"),
        *("Thu Mar 21 2024 21:30:00 GMT+0100 (CET)", "21/Mar/2024:20:30:00 +0000"),
    ],
)
def test_one_moment_in_every_spelling(text):
    assert parse(text) == [micro(2024, 3, 21, 20, 30)]
    assert not timeline(text).ambiguity
    alone = parse_time(text)
    assert alone.replace(tzinfo=alone.tzinfo or UTC) == datetime(2024, 3, 21, 20, 30, tzinfo=UTC)


@pytest.mark.parametrize("text", ["03/04/2024 10:00", "10:00", "17", "March 2024", "clinic", None])
def test_a_time_that_stands_alone_is_whole_and_is_never_quoted(text):
    with pytest.raises(InputError) as refusal:
        parse_time(text)
    assert str(text) not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "hour"),
    [
        *(("2024-03-21 12:00 AM", 0), ("21 Mar 2024 12:00 pm", 12), ("2024-03-20T24:00", 0)),
        *(("2024-03-21 8:00 CST", 14), ("2024-03-21 8:00 PST", 16), ("2024-03-21 8:00 BST", 7)),
        *(("2024-03-21T08:00+01:00[Europe/Berlin]", 7), ("2024-03-21 08:00:00 +0100 CET", 7)),
        *(("2024-03-21 08:00 UTC+2", 6), ("2024-03-21 8 PM", 20), ("21 Mar 2024 8 AM -05:00", 13)),
    ],
)
def test_halves_of_the_day_and_zones(text, hour):
    assert parse(text) == [micro(2024, 3, 21, hour)]


zones = st.integers(-720, 840).map(lambda minutes: timezone(timedelta(minutes=minutes)))


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1), timezones=zones), min_size=1),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%A, %B %d %Y, %I:%M:%S.%f %p %z"]),
)
def test_the_standard_library_agrees(moments, pattern):
    expected = [(moment - EPOCH) // timedelta(microseconds=1) for moment in moments]
    assert parse(*(moment.strftime(pattern) for moment in moments)) == sorted(expected)


def test_every_order_that_fits_the_whole_column_is_kept():
    march, january = micro(2024, 3, 1), micro(2024, 1, 3)
    assert "--date-order day-first or --date-order month-first." in timeline("1/3/2024").ambiguity
    assert parse("1/3/2024", order="day-first") == [march]
    assert parse("1/3/2024", order="month-first") == [january]
    assert parse("1/3/2024", "13/3/2024") == [march, micro(2024, 3, 13)]
    assert not timeline("1/3/2024", "13/3/2024").ambiguity
    assert "--date-order day-first or --date-order year-first." in timeline("24-03-01").ambiguity
    assert parse("24-03-01", order="day-first") == [micro(2001, 3, 24)]
    assert parse("24-03-01", order="year-first") == [march]


def test_an_offset_is_no_time_of_day():
    assert timeline("20240321T153000-05:00", "20240321T163000-05:00").zone == "-05:00"


def test_seconds_and_milliseconds_may_share_a_column():
    assert parse("1711053000", "1711053001000") == [1711053000e6, 1711053001e6]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-03-01", "2023-02-29"], "row 2: '2023-02-29' is not a time"),
        (["2024-03-01 25:00"], "not a time"),
        (["2024-21-03 08:00"], "not a time"),
        (["2024-03-01 08:00 XYZ"], "not a time"),
        (["March 3, 08:00"], "not a time"),
        (["now"], "not a time"),
        (["13/01/2024", "01/13/2024"], "fit no one order.*line 2.*line 1"),
        (["2024-03-01", "17"], "row 2: '17' is a number"),
        (["1.71105E+09"], "spreadsheet has rounded"),
        (["1,234"], "thousands or a fraction"),
        (["1e999"], "not a time"),
    ],
)
def test_a_bad_time_names_its_line(cells, message):
    with pytest.raises(InputError, match=message):
        parse(*cells)


@pytest.mark.parametrize("text", ["90min", "1.5h", "1h 30m", "5400 seconds", timedelta(minutes=90)])
def test_durations(text):
    assert timeline("1", slot=text).slot == 5400 * 10**6


@pytest.mark.parametrize("text", ["30", 30, "0min", "-1h", "3 months", "", "9" * 400 + "h"])
def test_a_duration_needs_a_unit_and_a_size(text):
    with pytest.raises(InputError, match="--slot must be a length of time with its unit"):
        timeline("1", slot=text)
