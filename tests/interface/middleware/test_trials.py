"""The ways in which a guard was once made to leak, each tried with the default settings.

The lives are synthetic, and the observers are the benchmark's, which share no code with the guard.
"""

import json
import shutil
from datetime import UTC, datetime, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

import guard_observers as observers
import numpy as np
import pandas as pd
import pytest
from guard_observers import READINGS
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg

NAMES, CLINIC = ["home", "work", "cafe", "clinic"], 3
MONDAY, HOUR = datetime(2024, 1, 1), timedelta(hours=1)
NIGHT = [0.97, 0.01, 0.01, 0, 0.01]
DAY = np.array(
    [
        [0.35, 0.45, 0.1, 0.05, 0.05],
        [0.05, 0.7, 0.15, 0.05, 0.05],
        [0.1, 0.35, 0.25, 0.25, 0.05],
        [0.25, 0.2, 0.05, 0.45, 0.05],
        [0.3, 0.4, 0.1, 0.05, 0.15],
    ]
)
TRUTH = np.array([DAY if 8 <= hour % 24 < 18 else [NIGHT] * 5 for hour in range(168)])
FITTED, RUN = slice(0, 6 * 168), slice(6 * 168, 9 * 168)
TIMES = [MONDAY + at * HOUR for at in range(RUN.stop)]
HOURS = np.arange(RUN.stop) % 168


def lived(seed):
    random, life = np.random.default_rng(seed), [0]
    for hour in HOURS[1:]:
        life.append(random.choice(5, p=TRUTH[hour, life[-1]]))
    return np.array(life)


def guard_for(life, times=TIMES, **options):
    rows = [(time, NAMES[at]) for time, at in zip(times, life, strict=False) if at < len(NAMES)]
    (trace,) = pg.read_traces(pd.DataFrame(rows, columns=["time", "context"]), report=len)
    return pg.protect(pg.Game(pg.Chain.fit(trace), ["clinic"], {"gps": 1, "wifi": 1}), **options)


def largest_rise(likelihoods, cycle):
    matrices = observers.fitted(LIFE[FITTED], HOURS[FITTED], len(NAMES), cycle)
    return observers.rises(matrices, HOURS[RUN], likelihoods, CLINIC).max()


def is_released(sanitizer, time, context="home"):
    return sanitizer.sanitize(context, READINGS, time=time)["gps"] is not None


LIFE = lived(0)


@pytest.fixture(scope="module")
def guard():
    return guard_for(LIFE[FITTED])


@pytest.fixture(scope="module")
def record(guard):
    return observers.watched(pg.Sanitizer(guard, seed=0), NAMES, LIFE[RUN], TIMES[RUN])


@pytest.mark.parametrize("cycle", [1, 24, 168])
def test_an_observer_who_stores_the_log_and_knows_the_hour_learns_little(record, cycle):
    likelihoods, released = record
    assert released.mean() > 0.3
    assert largest_rise(likelihoods, cycle) < 0.11


def test_that_observer_does_see_through_a_guard_with_no_clock():
    chain = pg.Chain.fit([[*NAMES, None][at] for at in LIFE[FITTED]])
    bare = pg.protect(pg.Game(chain, ["clinic"], {"gps": 1}), observer="online")
    life = np.minimum(LIFE[RUN], 3)
    likelihoods, _ = observers.watched(pg.Sanitizer(bare, seed=0), NAMES, life, TIMES[RUN])
    assert largest_rise(likelihoods, 24) > 0.25


def test_an_observer_who_knows_the_true_chain_learns_little(guard, record):
    assert observers.rises(TRUTH, HOURS[RUN], record[0], CLINIC).max() < 0.2
    assert record[0][~record[1]].min() >= 0.1 - 1e-9
    assert guard.held_out.rise < 0.2


def test_twelve_readings_in_a_slot_give_what_its_first_does(guard):
    once, often = pg.Sanitizer(guard, seed=0), pg.Sanitizer(guard, seed=0)
    for time in TIMES[RUN][:60]:
        assert once.chances(time) == often.chances(time)
        first, *others = (is_released(often, time + at * HOUR / 12) for at in range(12))
        assert (first, any(others)) == (is_released(once, time), False)


def test_irregular_times_get_a_slot_and_a_missing_reading_counts_as_a_withheld_one():
    minutes = np.random.default_rng(0).integers(0, 50, len(TIMES))
    times = [time + each * HOUR / 60 for time, each in zip(TIMES, minutes.tolist(), strict=True)]
    guard = guard_for(LIFE[FITTED], times)
    assert guard.clock.seconds == 3600
    missing, withheld = pg.Sanitizer(guard), pg.Sanitizer(guard)
    for at, time in enumerate(times[RUN][:40]):
        assert missing.chances(time) == withheld.chances(time)
        assert not is_released(withheld, time, "clinic")
        assert at % 7 or not is_released(missing, time, "clinic")


def test_new_runs_and_refits_carry_the_record_on(guard, tmp_path):
    refitted, parts = guard_for(LIFE[24 : FITTED.stop], TIMES[24:]), []
    for at in range(RUN.start, RUN.start + 120, 5):
        pg.save_guard(refitted if at % 2 else guard, tmp_path / "guard.json")
        sanitizer = pg.Sanitizer(pg.load_guard(tmp_path / "guard.json"))
        assert at == RUN.start or not any(sanitizer.chances(TIMES[at - 6]).values())
        parts.append(observers.watched(sanitizer, NAMES, LIFE[at : at + 5], TIMES[at : at + 5]))
    likelihoods, released = map(np.concatenate, zip(*parts, strict=True))
    assert released.mean() > 0.2
    assert largest_rise(np.pad(likelihoods, [(0, 384), (0, 0)], constant_values=1), 24) < 0.115


def test_a_refit_to_other_slots_decides_no_time_again(guard):
    first = pg.Sanitizer(guard)
    for time in TIMES[RUN][:30]:
        is_released(first, time)
    second = pg.Sanitizer(guard_for(LIFE[FITTED], slot="2h"), state=first.state(), seed=0)
    released = [is_released(second, time) for time in TIMES[RUN][:200]]
    assert released.index(True) > 30


def test_a_visit_every_tuesday_at_two_is_one_of_several_hours_that_are_always_silent():
    life = np.where(LIFE == CLINIC, 1, LIFE)
    life[24 + 14 :: 168] = CLINIC
    first, second = guard_for(life[FITTED]), guard_for(life[:-168])
    assert first.routine == {24 + 14} < first.silent_hours
    silent = np.isin(np.arange(168), [*first.silent_hours])
    blocks = [len(list(run)) for is_silent, run in groupby(silent) if is_silent]
    assert blocks == [blocks[0]] * 4
    assert guard_for(life[:-168], previous=first).silent_hours == first.silent_hours

    earlier = pg.Sanitizer(first)
    is_released(earlier, TIMES[RUN.start - 1])
    # The second guard drew hours of its own, and those of the state prevail.
    later = pg.Sanitizer(second, state=earlier.state(), seed=0)
    _, released = observers.watched(later, NAMES, life[RUN], TIMES[RUN])
    assert first.silent_hours.isdisjoint(HOURS[RUN][released].tolist())


@pytest.fixture
def placed(data, tmp_path):
    """A guard of the example track, with home at 10.01,20.01 and the clinic at 10.09,20.07."""
    return shutil.copy(data / "guard-v2.json", tmp_path / "guard.json")


def hourly(header, *rows):
    lines = (f"{time + at * HOUR / 4},{row}" for time in TIMES[:100] for at, row in enumerate(rows))
    return "\n".join([f"time,{header}", *lines])


def test_a_short_visit_in_a_slot_spent_elsewhere_is_not_released(placed, sanitize):
    released = sanitize(placed, hourly("lat,lon", "10.01,20.01", "10.09,20.07", "10.01,20.01"))
    assert "10.01,20.01" in released
    assert "10.09" not in released


@pytest.mark.parametrize("position", ["10.09,20.07", "10.0915,20.07", "10°05'24\"N,20°04'12\"E"])
def test_a_position_at_a_sensitive_place_is_not_released_whatever_its_label(
    placed, sanitize, position
):
    assert sanitize(placed, hourly("context,lat,lon", f"place1,{position}")).count("\n") == 1
    assert "released nothing" not in sanitize.said


@pytest.fixture
def scanning(placed):
    """The same guard, with two more sensors."""
    guard = json.loads(placed.read_text())
    guard["users"][0]["sensors"] += ["wifi", "fix"]
    for context in guard["users"][0]["contexts"]:
        context["states"][0][0]["release"] *= 3
    placed.write_text(json.dumps(guard))
    return placed


@pytest.mark.parametrize(
    "position",
    [
        {"gps": None, "lat": 10.09, "lon": 20.07},
        {"gps": [10.01, 20.01], "lat": 10.09, "lon": 20.07},
        {"lat": 10.09, "latitude": 10.09, "lon": 20.07},
        {"Lat": "10.09", "Lon": "20.07"},
        {"lat": 10.09},
        {"fix": [10.09, 20.07]},
    ],
)
def test_a_position_in_any_column_can_show_a_sensitive_place(scanning, sanitize, position):
    home, clinic = {"wifi": ["kitchen"]}, position | {"wifi": ["ward"]}
    rows = [(time, home if at % 5 else clinic) for at, time in enumerate(TIMES[:50])]
    lines = (json.dumps({"time": str(time), "context": "place1"} | row) for time, row in rows)
    sanitizer = pg.Sanitizer(pg.load_guard(scanning), seed=0)
    for released in (
        sanitize(scanning, "\n".join(lines), seed=0),
        str([sanitizer.sanitize("place1", row, time=time) for time, row in rows]),
    ):
        assert "kitchen" in released
        assert "ward" not in released


def test_each_json_line_is_read_by_its_own_keys(scanning, sanitize, tmp_path):
    at_the_clinic = {"context": "place1", "lat": 10.09, "lon": 20.07, "wifi": ["ward"]}
    at_home = {"gps": [10.01, 20.01], "wifi": ["kitchen"]}
    rows = [
        at_the_clinic | {"time": str(time)} if at % 5 == 0 else at_home | {"ts": str(time)}
        for at, time in enumerate(TIMES[:50])
    ]
    for name, ordered in (("a", rows[:-1]), ("b", [*rows[:-1], rows[0]])):
        text = "\n".join(map(json.dumps, ordered))
        released = sanitize(scanning, text, state=tmp_path / name, seed=0)
        assert "kitchen" in released
        assert "ward" not in released
        assert "released nothing" not in sanitize.said


def test_a_position_is_labelled_in_python_too(data):
    sanitizer = pg.Sanitizer(pg.load_guard(data / "guard-v2.json"), seed=0)
    home = {"latitude": 10.01, "longitude": 20.01}
    released = [sanitizer.sanitize(None, home, time=time) for time in TIMES[:24]]
    assert home in released
    assert all(each in (home, dict.fromkeys(home)) for each in released)
    assert not any(sanitizer.sanitize("clinic", home, time=t)["latitude"] for t in TIMES[24:48])


def test_a_neighbours_networks_do_not_name_the_clinic(guard):
    sanitizer, scan = pg.Sanitizer(guard, seed=0), {"wifi": "cafe-5G;Clinic_Guest"}
    released = {sanitizer.sanitize("home", scan, time=time)["wifi"] for time in TIMES[:48]}
    assert released == {None, "cafe-5G"}


@pytest.mark.parametrize(
    "copy", ["place1", "Clinic", "at the clinic", '"10.01,20.01"', "10.01003", "geo:10.1;20.1"]
)
def test_a_kept_copy_of_the_position_or_the_label_is_refused(placed, sanitize, copy):
    with pytest.raises(pg.InputError, match=r"the column 'note' holds .* cannot be kept"):
        sanitize(placed, hourly("lat,lon,note", f"10.01,20.01,{copy}"), keep=["note"])


def test_a_kept_time_is_the_slots_start_and_other_columns_pass(placed, sanitize):
    text = hourly("lat,lon,battery", "10.01,20.01,0.85").replace(":00:00", ":07:31.123456")
    rows = sanitize(placed, text, keep=["time", "battery"]).splitlines()
    assert rows[0] == "time,battery,latitude,longitude"
    assert {row[13:] for row in rows[1:]} == {":00:00+00:00,0.85,10.01,20.01"}


def test_json_lines_and_other_spellings_of_the_time_give_the_same_rows(placed, sanitize, tmp_path):
    def released(name, lines, **flags):
        flags |= {"destination": tmp_path / f"{name}.csv", "state": tmp_path / f"{name}.json"}
        sanitize(placed, "\n".join(lines), seed=0, **flags)
        return flags["destination"].read_text()

    times = [each.replace(tzinfo=UTC) for each in TIMES[:48]]
    unix = (json.dumps({"Timestamp": t.timestamp(), "lat": 10.01, "lng": 20.01}) for t in times)
    india = (f"{t.astimezone(ZoneInfo('Asia/Kolkata'))},10.01,20.01" for t in times)
    dated = ["Date;Time;Lat;Lon", *(f"{t:%d.%m.%Y;%H:%M};10,01;20,01" for t in times)]
    expected = released("unix", unix)
    assert expected.count("\n") > 10
    assert released("india", ["seen,lat,lon", *india], time_column="seen") == expected
    assert released("dated", dated, date_order="day-first") == expected
    with pytest.raises(pg.InputError, match="--date-order"):
        released("open", dated[:1] + dated[25:])


@pytest.mark.parametrize("wild", [datetime(1970, 1, 1), datetime(2025, 1, 1), datetime(2999, 1, 1)])
@pytest.mark.parametrize("at", [0, 10])
def test_one_wild_time_does_not_lock_the_guard(guard, wild, at):
    sanitizer, times = pg.Sanitizer(guard, seed=0), TIMES[RUN][:60]
    released = [is_released(sanitizer, time) for time in [*times[:at], wild, *times[at:]]]
    assert not (at and released[at])
    assert sum(released[at + 1 :]) > 10


@given(st.lists(st.integers(0, 30) | st.integers(-4, 4).map(lambda n: 400 * n), max_size=25))
def test_in_any_order_of_times_no_slot_is_released_twice(guard, hours):
    sanitizer = pg.Sanitizer(guard, seed=0)
    released = [hour for hour in hours * 2 if is_released(sanitizer, MONDAY + hour * HOUR)]
    assert len(released) == len(set(released))


def test_release_resumes_after_a_month_with_no_readings(guard):
    sanitizer = pg.Sanitizer(guard, seed=0)
    assert sum(is_released(sanitizer, time) for time in TIMES[:24])
    assert any(is_released(sanitizer, time) for time in TIMES[720:744])


@pytest.mark.parametrize("change", [datetime(2024, 3, 31, 1), datetime(2024, 10, 27, 1)])
def test_slots_follow_the_local_clock_through_daylight_saving(change):
    berlin = ZoneInfo("Europe/Berlin")
    guard = guard_for(LIFE[FITTED], [each.replace(tzinfo=berlin) for each in TIMES])
    assert guard.clock.zone == "Europe/Berlin"
    times = [change.replace(tzinfo=UTC) + at * HOUR / 2 for at in range(-6, 8)]
    counts = np.zeros(24)
    for seed in range(10):
        sanitizer = pg.Sanitizer(guard, seed=seed)
        hours = [time.astimezone(berlin).hour for time in times if is_released(sanitizer, time)]
        assert len(hours) == len(set(hours))
        counts[hours] += 1
    assert counts[[0, 1, 3, 4]].all()


def test_a_slots_first_reading_is_its_step_in_the_fit_too():
    times = [MONDAY + at * HOUR / 4 for at in range(4 * 96)]
    guard = guard_for([0, 1, 1, 3] * 96, times, slot="1h")
    assert guard.contexts == ("home", "clinic", "(no reading)")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"slot": "11s"}, "whole number of minutes"), ({"time_zone": "Berlin"}, "Europe/Berlin")],
)
def test_a_bad_clock_is_refused(four_places, options, message):
    with pytest.raises(pg.InputError, match=message):
        guard_for(LIFE[:50], **options)
    with pytest.raises(pg.InputError, match="needs a trace whose rows have dates"):
        pg.protect(four_places, **options)
