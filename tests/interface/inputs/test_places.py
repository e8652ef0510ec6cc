"""Synthetic positions in the open sea, in each format as its public description has it."""

import contextlib
import json
import os
import random
import re
import sys
import warnings
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from privgame.inputs.places import finding, fixes, stays
from privgame.inputs.places.naming import Landmark
from privgame.inputs.scenarios import read_source
from privgame.models.errors import InputError, MissingDependencyError, PrivgameWarning

START = 1_710_403_200
HOME, WORK = (-10.0, -20.0), (-10.05, -20.03)
DAY = [HOME] * 6 + [(-10.02, -20.01)] + [WORK] * 4 + [HOME] * 4
FIXES = [(START + 240 * step, *position) for step, position in enumerate(DAY)]
STAYS = [(0, 24, "place1"), (28, 44, "place2"), (44, 56, "place1")]
NO_COLUMNS = dict.fromkeys(["latitude", "longitude", "time", "date", "user"])


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def table(rows=FIXES, line="{},{},{}", header="time,lat,lon"):
    return "\n".join([header, *(line.format(iso(t), *position) for t, *position in rows)])


def gpx(rows=FIXES):
    points = "".join(
        f'<trkpt lat="{a}" lon="{o}"><time>{iso(t)}</time></trkpt>' for t, a, o in rows
    )
    return (
        '<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
        f'<wpt lat="1" lon="1"/><trk><trkseg>{points}</trkseg></trk></gpx>'
    )


MESSAGES = [{"_type": "location", "tst": t, "lat": a, "lon": o, "acc": 5} for t, a, o in FIXES]
MESSAGES.insert(2, {"_type": "waypoint", "tst": START + 300, "lat": 1, "lon": 1})
RECORDS = [
    {"latitudeE7": round(a * 1e7), "longitudeE7": round(o * 1e7) + 2**32, "timestamp": iso(t)}
    for t, a, o in FIXES
]
FIX_FORMS = {
    "table": table(),
    "newest first": table(FIXES[::-1]),
    "decimal commas": table(line="{};{};{}", header="Time;Latitude;Longitude").replace(".", ","),
    "trackintel": table(line="{0},POINT ({2} {1})", header="tracked_at,geom"),
    "no signal": table([*FIXES, (START + 1, 0, 0), (START + 2, "", ""), (START + 3, 99, 0)]),
    "gpx": gpx(),
    "gpx with no declaration": gpx().partition("?>")[2],
    "owntracks lines": "\n".join(map(json.dumps, MESSAGES)),
    "owntracks rec": "".join(f"{iso(m['tst'])}\t*        \t{json.dumps(m)}\n" for m in MESSAGES),
    "owntracks export": json.dumps({"count": len(MESSAGES), "data": MESSAGES}),
    "takeout records": json.dumps({"locations": RECORDS}, indent=1),
}

VISITS = [(0, 24, "h", "Home", HOME), (28, 44, "c", "Unknown", WORK), (44, 56, "h", "Home", HOME)]


def segments(place, level=int):
    def segment(start, end, *visit, nested=0):
        times = {"startTime": iso(START + 60 * start), "endTime": iso(START + 60 * end)}
        return times | {"visit": {"hierarchyLevel": level(nested), "topCandidate": place(*visit)}}

    path = {"startTime": iso(START), "endTime": iso(START + 60), "timelinePath": [{"point": "x"}]}
    shop = segment(30, 40, "s", "Unknown", WORK, nested=1)
    return [path, *(segment(*each) for each in VISITS), shop]


def android(key, kind, at):
    position = {"latLng": f"{at[0]}°, {at[1]}°"}
    return {"placeId": key, "semanticType": kind.upper(), "placeLocation": position}


def ios(key, kind, at):
    return {"placeID": key, "semanticType": kind, "placeLocation": f"geo:{at[0]},{at[1]}"}


def takeout(suffix, spell):
    def visit(start, end, key, kind, at):
        place = {"placeId": key, "semanticType": f"TYPE_{kind.upper()}"}
        place |= {"latitudeE7": round(at[0] * 1e7), "longitudeE7": round(at[1] * 1e7)}
        times = {"start": start, "end": end}.items()
        span = {f"{name}Timestamp{suffix}": spell(START + 60 * minute) for name, minute in times}
        return {"placeVisit": {"location": place, "duration": span}}

    return {"timelineObjects": [{"activitySegment": {}}, *(visit(*each) for each in VISITS)]}


VISIT_FORMS = {
    "android": json.dumps({"semanticSegments": segments(android)}, ensure_ascii=False),
    "ios": json.dumps(segments(ios, str)),
    "takeout": json.dumps(takeout("", iso)),
    "early takeout": json.dumps(takeout("Ms", lambda seconds: f"{seconds}000")),
}


@pytest.fixture
def find(tmp_path):
    def run(*texts, names=(), radius=100, min_stay="5min", per_file=False, **columns):
        paths = [tmp_path / f"f{number}" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        run.report, run.progress = [], []
        tell = {"report": run.report.append, "progress": lambda *pair: run.progress.append(pair)}
        given = NO_COLUMNS | columns
        read = finding.read_recordings(paths, given, None, user_per_file=per_file, **tell)
        rule = finding.stay_rule(radius, min_stay, "12h")
        return finding.find_places(read, rule, [Landmark(*each) for each in names], **tell)

    return run


def minutes(found):
    times = (found.stays[["start", "end"]] / 1e6 - START) / 60
    return list(zip(times["start"], times["end"], found.stays["context"], strict=True))


@pytest.mark.parametrize("form", FIX_FORMS)
def test_fixes_in_every_format(find, form):
    found = find(FIX_FORMS[form])
    assert minutes(found) == STAYS
    listed = found.places[["latitude", "longitude", "stays", "share"]].to_numpy()
    assert listed == pytest.approx(np.array([[*HOME, 2, 36 / 52], [*WORK, 1, 16 / 52]]))


@pytest.mark.parametrize("form", VISIT_FORMS)
def test_visits_in_every_format_need_no_extra(find, form, monkeypatch):
    monkeypatch.setitem(sys.modules, "trackintel", None)
    found = find(VISIT_FORMS[form], names=[("clinic", -10.0503, -20.03)])
    assert minutes(found) == [(0, 24, "home"), (28, 44, "clinic"), (44, 56, "home")]
    assert minutes(find(VISIT_FORMS[form], min_stay="15min")) == [
        (0, 24, "home"),
        (28, 44, "place1"),
    ]


@pytest.mark.parametrize("form", FIX_FORMS | VISIT_FORMS)
def test_positions_are_never_taken_for_a_trace_or_a_scenario(tmp_path, form):
    path = tmp_path / ("f.json" if form in VISIT_FORMS or "takeout" in form else "f")
    path.write_text((FIX_FORMS | VISIT_FORMS)[form].replace("><", ">\n<"), encoding="utf-8")
    with pytest.raises(InputError, match="`privgame places "):
        read_source([path], {})


@pytest.mark.parametrize(("module", "text"), [("trackintel", table()), ("gpxpy", gpx())])
def test_a_missing_extra_is_answered_with_its_command(find, monkeypatch, module, text):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingDependencyError, match=r"pip install .*\[gps\]"):
        find(text)


def test_a_silence_ends_a_stay_and_a_stray_fix_does_not(find):
    later = [(t + 86_400, *position) for t, *position in FIXES[:3]]
    found = find(table([*FIXES, (START + 600, 5, 5), *later]))
    assert minutes(found) == [*STAYS, (1440, 1448, "place1")]


def test_batches_give_what_trackintel_finds_in_one_go(find, monkeypatch):
    import trackintel

    rng = np.random.default_rng(0)
    moves = rng.normal(size=(600, 2)) * rng.choice(
        [1e-5, 6e-4, 1e-2], (600, 1), p=[0.8, 0.15, 0.05]
    )
    rows = [(START + 60 * at, *HOME + offset) for at, offset in enumerate(moves.cumsum(axis=0))]
    monkeypatch.setattr(stays, "_FIXES_AT_ONCE", 50)
    monkeypatch.setattr(stays, "_joined", lambda found, _: found)
    found = find(table(rows))
    frame = pd.DataFrame(rows, columns=["time", "latitude", "longitude"])
    whole = stays._located(frame, user_id=0, tracked_at=stays._moments(frame["time"] * 10**6))
    _, expected = trackintel.Positionfixes(whole).generate_staypoints(include_last=True)
    for ours, theirs in (("start", "started_at"), ("end", "finished_at")):
        assert found.stays[ours].tolist() == [each.timestamp() * 1e6 for each in expected[theirs]]
    assert len(expected) > 20
    assert len(find.progress) > 8
    assert find.progress[-1] == (600, 600)


def test_files_are_one_persons_unless_they_overlap_in_time(find):
    def users(*texts, **options):
        return find(*texts, **options).stays["user"].unique().tolist()

    days = gpx(FIXES[:7]), gpx(FIXES[7:])
    assert minutes(find(*days)) == STAYS
    assert users(*days, per_file=True) == users(gpx(), table()) == ["f0", "f1"]
    assert users(gpx(), table(), user="none") == [""]
    assert users(FIX_FORMS["takeout records"], *[VISIT_FORMS["takeout"]]) == [""]
    phones = [each | {"topic": f"owntracks/{who}/phone"} for each in MESSAGES for who in "ab"]
    assert users(json.dumps(phones)) == ["a", "b"]


def test_an_unknown_column_of_people_is_warned_of(find):
    text = table(line="{},{},{},ann", header="time,lat,lon,who") + table(
        line="{},{},{},bo", header=""
    )
    with pytest.warns(PrivgameWarning, match="--user-column 'who'"):
        find(text)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table(), {"names": [("x", -20, -10)]}, "within 100 m of 'x'.*latitude first"),
        (table(), {"names": [("x", *HOME), ("y", *HOME)]}, "'x' and 'y' are one place"),
        (table(), {"min_stay": "1d"}, "No one stayed.*--min-stay"),
        (table(), {"radius": float("nan")}, "--radius must be"),
        (table(header="time,y,x"), {}, "--latitude-column"),
        (table(line="{},1{},100").replace("1-", "1"), {}, "not on Earth"),
        (table().replace("2024-03-14T", "01/02/2024 "), {}, "--date-order"),
        (table().replace("2024-03-14T", ""), {}, "--date-column"),
        (gpx(), {"time": "when"}, "Leave --time-column out"),
        (gpx()[:-9], {}, "not valid GPX"),
        (re.sub("<time>.*?</time>", "", gpx()), {}, "no time"),
        (gpx().replace("<gpx", '<!DOCTYPE a [<!ENTITY b "c">]><gpx'), {}, "XML entities"),
        ('{"semanticSegments": []}', {}, "no fix and no visit"),
    ],
    ids=range(13),
)
def test_bad_input_names_its_cause(find, text, options, message):
    with pytest.raises(InputError, match=message):
        find(text, **options)


@pytest.mark.parametrize(
    ("limit", "form"),
    [("MAX_FIXES", "table"), ("MAX_MESSAGES", "owntracks rec"), ("MAX_GPX_ELEMENTS", "gpx")],
)
def test_too_much_is_refused(find, monkeypatch, limit, form):
    monkeypatch.setattr(fixes, limit, 10)
    with pytest.raises(InputError, match="limit of 10 "):
        find(FIX_FORMS[form])


ODD = [
    "null",
    "[]",
    "{}",
    '""',
    "-1",
    "1e999",
    "9" * 30,
    "true",
    '"\\ud800"',
    "NaN",
    "0",
    "",
    "9999",
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", 1))))
def test_only_our_errors_come_out(find, seed):
    rng = random.Random(seed)
    for text in [*FIX_FORMS.values(), *VISIT_FORMS.values()] * 5:
        for _ in range(rng.randint(1, 3)):
            pattern = rng.choice([r'(?<=: )("[^"]*"|[-\d.]+|\{[^{}]*\})', r"\d+", r"(?s).{1,9}"])
            if spans := [each.span() for each in re.finditer(pattern, text)]:
                start, end = rng.choice(spans)
                text = text[:start] + rng.choice(ODD) + text[end:]
        with contextlib.suppress(InputError), warnings.catch_warnings(action="error"):
            warnings.simplefilter("ignore", PrivgameWarning)
            assert (find(text).stays.eval("end > start")).all()
