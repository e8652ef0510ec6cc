import contextlib
import warnings
from collections import Counter
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from privgame import Chain, InputError, PrivgameWarning, read_traces
from privgame.inputs import slots as slots_module


def spelled(traces):
    """Each user's steps as words, with | for a break."""
    return {
        trace.user: " ".join((*trace.contexts, "|")[step] for step in trace.steps)
        for trace in traces
    }


@pytest.fixture
def read(tmp_path):
    def run(text, **options):
        (tmp_path / "t.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        run.report = []
        return spelled(read_traces(tmp_path / "t.csv", report=run.report.append, **options))

    return run


def test_the_gym_at_the_end_is_not_absorbing(tmp_path, capsys):
    places = ["home", "work", "home", "work", "gym", "gym"]
    (tmp_path / "t.txt").write_text("\n".join(places))
    for source in (places, pd.Series(places), pd.DataFrame(places), tmp_path / "t.txt"):
        (trace,) = read_traces(source)
        assert (trace.user, trace.contexts) == (None, ("home", "work", "gym"))
        assert Chain.fit(trace).prior == pytest.approx([1 / 3] * 3)
        assert "1 user, 6 steps, 3 contexts" in capsys.readouterr().err


def test_users_never_mix_and_each_has_only_their_own_contexts():
    frame = pd.DataFrame({"User ID": [2, 1, 2, 1], "Place": ["x", "y", "z", "x"]})
    two, one = read_traces(frame, report=len)
    assert (two.user, two.contexts, two.steps.tolist()) == ("2", ("x", "z"), [0, 1])
    assert (one.user, one.contexts, one.steps.tolist()) == ("1", ("y", "x"), [0, 1])


def test_labels_are_text_and_an_empty_one_breaks_the_run(read):
    text = "uid,place / a,NA / a,None / a, / a,001 / a,1 / b,"
    assert read(text) == {"a": "NA None | 001 1"}
    assert "left out 1 user with no context: 'b'" in read.report
    assert read('context / a / "" / b /  / c') == {None: "a | b c"}
    assert read('{"place": 1} / {"place": null} / {"place": "001"}') == {None: "1 | 001"}


def test_labels_that_differ_in_case_stay_apart_with_a_warning(read):
    with pytest.warns(PrivgameWarning, match="letter case.*'home', 'Home'"):
        assert read("context / home / Home") == {None: "home Home"}


def test_a_short_header_over_trailing_commas_keeps_its_columns(read):
    assert read("time,location / 2,b, / 1,a,") == {None: "a b"}


def test_labels_that_read_like_names_are_no_header(read):
    text = "context,event / home,start / home,stop / place,start / home,stop"
    assert read(text) == {None: "home home place home"}
    assert read("home / activity / home") == {None: "home activity home"}


def test_a_context_that_takes_no_slot_is_noted(read):
    assert read("time,place / 0,a / 50,b / 60,a", slot="1min") == {None: "a a"}
    assert read.report[-1] == "too brief to take any slot: 'b'"


def test_rows_are_sorted_stably_and_exact_duplicates_dropped(read):
    assert read("time,context / 5,c / 5,b / 1,a / 5,c / 6,c") == {None: "a c b c"}
    assert read.report[1:] == [
        "columns: context = 'context', time = 'time' (numbers)",
        "sorted by time, which ran backwards at 1 row (line 4)",
        "dropped 1 duplicate row (line 5)",
    ]


def test_times_across_a_clock_change(read):
    local = "time,place / 2024-03-10 01:30,a / 2024-03-10 02:30,b / 2024-11-03 01:30,c"
    assert read(local) == {None: "a b c"}
    zoned = "time,place / 2024-11-03T01:10-05:00,b / 2024-11-03T01:50-04:00,a"
    assert read(zoned) == {None: "a b"}
    stay = "time,end,place / 2024-11-03 01:50,2024-11-03 01:10,a"
    assert read(stay, slot="1h") == {None: "a"}


def test_a_frames_own_times_are_read():
    times = pd.to_datetime(["2024-01-01 09:00", "2024-01-01 06:00"]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"context": pd.Categorical(["b", "a"])}, index=times)
    assert spelled(read_traces(frame, slot="1h", report=len)) == {None: "a a a b"}


@pytest.mark.parametrize(
    ("times", "zone"),
    [
        (["2024-03-30T12:00+01:00", "2024-03-31T12:00+02:00"], "Europe/Berlin"),
        (["2024-03-09T12:00-05:00", "2024-03-10T12:00-04:00"], "America/New_York"),
        (["2024-03-09T12:00-03:30", "2024-03-09T13:00-03:30"], "-03:30"),
        (["2024-03-09T12:00+09:00", "2024-03-10T12:00-08:00", "2024-03-11T12:00+09:00"], "+09:00"),
        (["1711053000", "1711056600"], "UTC"),
        (["2024-03-09 12:00", "2024-03-10 12:00"], None),
        (pd.date_range("2024-01-01", periods=2, tz="Asia/Tehran"), "Asia/Tehran"),
    ],
)
def test_a_trace_keeps_its_own_time_zone(times, zone):
    (trace,) = read_traces(pd.DataFrame({"time": times, "place": "a"}), report=len)
    assert trace.timeline.zone == zone


def test_a_trace_keeps_its_rows_from_before_the_slots():
    times = ["1970-01-01T01:00Z", "1970-01-01T00:00Z", "1970-01-01T00:50Z"]
    frame = pd.DataFrame({"time": times, "place": ["a", "a", "clinic"]})
    (trace,) = read_traces(frame, slot="1h", report=len)
    kept = trace.timeline
    assert (trace.contexts, kept.labels, kept.slot) == (("a",), ("a", "clinic"), 3600e6)
    assert (kept.contexts.tolist(), kept.starts.tolist()) == ([0, 1, 0], [0, 3000e6, 3600e6])
    assert read_traces(frame.assign(time=[3, 1, 2]), report=len)[0].timeline is None
    undecided = frame.assign(time=["03/01/2024", "01/01/2024", "02/01/2024"])
    assert "--date-order" in read_traces(undecided, report=len)[0].timeline.ambiguity


def test_a_date_may_stand_in_its_own_column(read):
    text = "Date,Time,End,Place / 2024-01-02,00:30,02:00,b / 2024-01-01,22:00,00:30,a"
    assert read(text, slot="30min") == {None: "a a a a a b b b"}


def test_an_open_date_order_is_asked_for_only_if_it_matters(read):
    assert read("time,place / 02/01/2024,b / 01/01/2024,a") == {None: "a b"}
    text = "time,place / 02/01/2024,a / 01/02/2024,b"
    with pytest.raises(InputError, match=r"line 2.*'02/01/2024'.*--date-order month-first"):
        read(text)
    assert read(text, date_order="month-first") == {None: "b a"}
    assert read(text + " / 13/02/2024,c") == {None: "a b c"}
    with pytest.raises(InputError, match="--date-order"):
        read("time,place / 01/01/2024,a / 02/01/2024,b", max_silence="2d")


@pytest.mark.parametrize(
    ("text", "options", "steps"),
    [
        ("0,,a / 20,,b / 130,,c", {}, "b b c"),
        ("0,,a / 30,,b / 60,,c", {}, "a c"),
        ("0,,a / 20,,b / 45,,a / 60,,c", {}, "a c"),
        ("0,300,a / 60,130,b", {}, "a b a a a"),
        ("0,60,a / 200,210,b", {}, "a | b"),
        ("0,,a / 70,,b / 500,,c", {"max_silence": "2min"}, "a b | c"),
        ("0,450,a / 70,80,b / 500,,c", {"max_silence": "2min", "slot": None}, "a b c"),
        ("0,,a / 120,,b / 241,,c", {"max_silence": "2min", "slot": None}, "a b | c"),
    ],
)
def test_slots_and_silences(read, text, options, steps):
    assert read("time,end time,context / " + text, **{"slot": "1min"} | options) == {None: steps}


def painted(rows, slot):
    """Slots the slow way: paint each second, later starts on top, and count the colours."""
    rows = sorted(dict.fromkeys(rows), key=lambda row: row[0])
    seconds = {}
    for index, (start, length, context) in enumerate(rows):
        following = rows[index + 1][0] if rows[index + 1 :] else (start // slot + 1) * slot
        seconds |= dict.fromkeys(range(start, start + length if length else following), context)
    slots = [
        Counter(seconds[each] for each in range(low, low + slot) if each in seconds).most_common(1)
        for low in range(0, 200, slot)
    ]
    runs = groupby((top[0][0] if top else "" for top in slots), key=bool)
    return " | ".join(" ".join(run) for covered, run in runs if covered)


stays = st.tuples(st.integers(0, 99), st.none() | st.integers(1, 50), st.sampled_from("abc"))


@settings(max_examples=200)
@given(st.lists(stays, min_size=1, max_size=12), st.integers(1, 15), st.integers(1, 20))
def test_slots_agree_with_painting_each_second(read, monkeypatch, rows, slot, window):
    monkeypatch.setattr(slots_module, "_PIECES_AT_ONCE", window)
    lines = [f"{start},{start + length if length else ''},{name}" for start, length, name in rows]
    found = read("\n".join(["time,end time,context", *lines]), slot=f"{slot}s")
    assert found == {None: painted(rows, slot)}


def test_columns_by_name_by_position_or_not_at_all(read):
    text = "who,when,where / u,2,b / v,1,a / u,1,a"
    by_name = read(text, context_column="WHERE", user_column="who", time_column="when")
    by_position = read(text, context_column=3, user_column="1", time_column=2)
    assert by_name == by_position == {"u": "a b", "v": "a"}
    text = text.replace("who,when,where", "user,time,place")
    assert read(text, user_column="none", time_column="none") == {None: "b a a"}


def test_a_row_with_no_time_or_user_is_counted(read):
    assert read("user,time,place / u,1,a / u,,b / ,3,c / u,4,d") == {"u": "a d"}
    assert read.report[2:] == [
        "skipped 1 row with no user (line 4)",
        "skipped 1 row with no time (line 3)",
    ]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("location,activity / a,b", {}, "'location', 'activity'. Choose one with --context-column"),
        ("user,when / a,1", {}, "no column called context.*--context-column"),
        ("zone / a / b", {}, "heading or a context"),
        ("context", {}, "no rows"),
        ("place,time / a,1", {"user_column": "place", "context_column": 1}, "two roles"),
        ("place / a", {"context_column": 2}, "position from 1 to 1"),
        ("place / a", {"slot": "1h"}, "--time-column"),
        ("place / a", {"date_order": "dayfirst"}, "Did you mean 'day-first'"),
        ("user,place / u,a / ,b / ,c", {}, "line 3 has no user"),
        ("time,place / 23:00,a / 01:00,b", {}, "line 3.*no column gives the date"),
        ("time,place / 45352.25,a / 45352.5,b", {"slot": "1h"}, "spreadsheet's days"),
        ("time,end,place / 9000,0,a", {"slot": "1h"}, "line 2 ends before it starts"),
        ("time,place / 2000-01-01,a / 2020-01-01,b", {"slot": "1s"}, "50,000,000 slots"),
    ],
)
def test_what_is_ambiguous_names_the_way_forward(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize("source", [None, 3, {"a": 1}, [], [None], [("u1", "home")]])
def test_what_is_no_list_of_labels_is_refused(source):
    with pytest.raises(InputError, match="list"):
        read_traces(source)


def test_the_limit_on_contexts_is_for_each_user():
    frame = pd.DataFrame({"user": np.arange(20_000) % 2, "context": np.arange(20_000)})
    assert [len(trace.contexts) for trace in read_traces(frame, report=len)] == [10_000] * 2
    frame.loc[0, "user"] = 1
    for source in (frame, frame[["context"]], frame["context"]):
        with pytest.raises(InputError, match="limit of 10,000 contexts"):
            read_traces(source)


@pytest.mark.parametrize(
    ("name", "options", "users", "steps", "contexts"),
    [
        ("studentlife/buildings_hourly_48users.csv", {}, 48, 48_958, (4, 45)),
        ("studentlife/wifi_location_u39.csv", {}, 1, 3_496, (133, 133)),
        ("studentlife/dinning_u01.txt", {"context_column": 2, "time_column": 1}, 1, 234, (7, 7)),
        ("foursquare/venues_94users.csv", {}, 94, 26_023, (7, 40)),
        ("foursquare/categories_94users.csv", {"context_column": "POI_catname"}, 94, 8785, (7, 29)),
        ("kasteren/kasterenActData.txt", {"context_column": "ID"}, 1, 245, (7, 7)),
        ("wisdm/WISDM_ar_v1.1_transformed.csv", {"context_column": "class"}, 36, 5_418, (1, 6)),
    ],
)
def test_real_traces_load(real_data, name, options, users, steps, contexts):
    traces = read_traces(real_data / name, report=len, **options)
    sizes = [len(trace.contexts) for trace in traces]
    assert (len(traces), sum(len(trace.steps) for trace in traces)) == (users, steps)
    assert (min(sizes), max(sizes)) == contexts


def test_a_real_trace_matches_what_pandas_makes_of_it(real_data):
    path = real_data / "foursquare" / "categories_94users.csv"
    frame = pd.read_csv(path, dtype=str).drop_duplicates(["user_id", "UTC_time", "POI_catname"])
    frame["at"] = pd.to_datetime(frame["UTC_time"], format="%a %b %d %H:%M:%S %z %Y")
    by_user = frame.sort_values("at", kind="stable").groupby("user_id")["POI_catname"]
    found = read_traces(path, context_column="POI_catname", report=len)
    assert spelled(found) == by_user.agg(" ".join).to_dict()


pieces = st.sampled_from(
    [
        *',,,;\t|"\n\n\n\r\0{}[]: -.',
        *("a", "b", "7", "99999999", "-1e30", "01/02/03", "2024-03-01", "23:59", "pm", "+01:00"),
        *("time", "context", "user", "Total", "---", "sep=", "null", "\ufeff", "9" * 30),
    ]
)
headers = ["", "context\n", "user,time,context\n", "date\ttime\t\tend\tplace\n", '{"place":']


@settings(max_examples=400)
@given(
    st.sampled_from(headers),
    st.lists(pieces, max_size=30).map("".join).map(str.encode) | st.binary(),
    st.sampled_from([{}, {"slot": "1000d", "max_silence": "1h"}, {"context_column": 1}]),
)
def test_only_our_errors_come_out(tmp_path, header, body, options):
    (tmp_path / "t").write_bytes(header.encode() + body)
    with contextlib.suppress(InputError), warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", PrivgameWarning)
        for trace in read_traces(tmp_path / "t", report=len, **options):
            assert Chain.fit(trace).contexts == trace.contexts


def test_a_closing_comment_with_a_comma_is_no_user(tmp_path):
    (tmp_path / "trace.csv").write_text("user,context\nu,home\nu,clinic\n# exported 2024, 2 rows\n")
    lines = []
    assert [each.user for each in read_traces(tmp_path / "trace.csv", report=lines.append)] == ["u"]
    assert any("footer" in line for line in lines)
