"""Synthetic positions in the open sea, in each format as its public description has it."""

import contextlib
import json
import os
import random
import re
import warnings
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import stress_places

import privgame as pg
from privgame import InputError, PrivgameWarning

START = 1_710_403_200
HOME, WORK = (-10.0, -20.0), (-10.05, -20.03)
DAY = [HOME] * 6 + [(-10.02, -20.01)] + [WORK] * 4 + [HOME] * 4
FIXES = [(START + 240 * step, *position) for step, position in enumerate(DAY)]
STAYS = [(0, 24, "place1"), (28, 44, "place2"), (44, 56, "place1")]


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
    "gpx with white space": gpx().replace("<time>", "<time>\n  ").replace("</time>", " </time>"),
    "degrees and minutes": table(line="{};{};{}", header="time;lat;lon")
    .replace("-10.05", "10°03'S")
    .replace("-20.03", "20°1'48\"W"),
    "owntracks lines": "\n".join(map(json.dumps, MESSAGES)),
    "owntracks rec": "".join(f"{iso(m['tst'])}\t*        \t{json.dumps(m)}\n" for m in MESSAGES),
    "owntracks rec, cut off": "".join(
        f"{iso(m['tst'])}\t*\t{json.dumps(m)[:20]}\n{iso(m['tst'])}\t*\t{json.dumps(m)}\n"
        for m in MESSAGES
    ),
    "geojson line": json.dumps(
        {
            "type": "Feature",
            "properties": {"coordTimes": [iso(t) for t, _, _ in FIXES]},
            "geometry": {"type": "LineString", "coordinates": [[o, a, 0] for _, a, o in FIXES]},
        }
    ),
    "ios paths": json.dumps(
        [
            {
                "startTime": iso(START),
                "timelinePath": [
                    {"point": f"geo:{a},{o}", "durationMinutesOffsetFromStartTime": str(4 * step)}
                    for step, (a, o) in enumerate(DAY)
                ],
            }
        ]
    ),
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
def find(tmp_path, as_json):
    def run(*texts, names=(), min_stay="5min", per_file=False, devices=(), **columns):
        paths = [tmp_path / f"f{number}" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        flags = ["--min-stay", min_stay, *["--user-per-file"] * per_file]
        flags += ["--name={}={},{}".format(*each) for each in names]
        flags += [f"--device={name}" for name in devices]
        flags += [f"--{role}-column={name}" for role, name in columns.items()]
        users = as_json("places", *paths, *flags, "-o", tmp_path / "t.csv")["users"]
        return SimpleNamespace(
            users=[each["user"] for each in users],
            places=pd.DataFrame(users[0]["places"]),
            stays=pd.read_csv(tmp_path / "t.csv"),
        )

    return run


def minutes(found):
    starts, ends = (
        [(datetime.fromisoformat(each).timestamp() - START) / 60 for each in found.stays[column]]
        for column in ("start time", "end time")
    )
    return list(zip(starts, ends, found.stays["context"], strict=True))


@pytest.mark.parametrize("form", FIX_FORMS)
def test_fixes_in_every_format(find, form):
    found = find(FIX_FORMS[form])
    assert minutes(found) == STAYS
    listed = found.places[["latitude", "longitude", "stays", "share"]].to_numpy()
    assert listed == pytest.approx(np.array([[*HOME, 2, 36 / 52], [*WORK, 1, 16 / 52]]))


@pytest.mark.parametrize("form", VISIT_FORMS)
def test_visits_in_every_format(find, form):
    found = find(VISIT_FORMS[form], names=[("clinic", -10.0503, -20.03)])
    assert minutes(found) == [(0, 24, "home"), (28, 44, "clinic"), (44, 56, "home")]
    assert minutes(find(VISIT_FORMS[form], min_stay="15min")) == [
        (0, 24, "home"),
        (28, 44, "place1"),
    ]


@pytest.mark.parametrize("form", FIX_FORMS | VISIT_FORMS)
def test_positions_are_never_taken_for_a_trace_or_a_scenario(tmp_path, as_json, form):
    path = tmp_path / (
        "f.json" if form in VISIT_FORMS or form[:3] in ("tak", "ios", "geo") else "f"
    )
    path.write_text((FIX_FORMS | VISIT_FORMS)[form].replace("><", ">\n<"), encoding="utf-8")
    with pytest.raises(InputError, match="`privgame places "):
        as_json("solve", path, "--sensitive", "home")


@pytest.mark.parametrize(
    ("name", "flags", "stays"),
    [
        ("north-south-merged.csv", "", [2, 1, 1]),
        ("east-west-split.csv", "", [2, 2]),
        ("one-building-two-ids.json", "", [3, 2, 1]),
        ("one-building-two-ids.json", "--name clinic=9.98201,20.02283", [3, 2, 1]),
        ("pings-old-tst.rec", "", [1, 1, 1]),
        ("visits-with-ends.csv", "", [2, 2, 1]),
        ("two-devices.json", "--device 1101", [2, 1, 1]),
        ("travel-as-places.csv", "", [2, 1]),
        ("coarse-fixes.rec", "", [1, 1]),
        ("ocat-json.json", "", [2, 1, 1]),
        ("geojson.geojson", "", [2, 1, 1]),
        ("timeline-paths-only.json", "", [2, 1, 1]),
        ("folder-with-indoor", "", [2, 1, 1]),
        ("hemisphere-letters.csv", "--latitude-column 3 --longitude-column 4", [1, 1]),
    ],
)
def test_known_itineraries(as_json, data, name, flags, stays):
    (user,) = as_json("places", data / "inputs" / "positions" / name, *flags.split())["users"]
    assert sorted((each["stays"] for each in user["places"]), reverse=True) == stays
    if "clinic" in flags:
        assert [each["stays"] for each in user["places"] if each["name"] == "clinic"] == [3]
    if "hemisphere" in name:
        first = user["places"][0]
        assert (first["latitude"], first["longitude"]) == pytest.approx((-33.9, -70.6), abs=1e-4)


@pytest.mark.parametrize("seed", [*range(12), 867, 1322])
def test_itineraries_all_over_the_globe(tmp_path, seed):
    assert stress_places.fault(seed, tmp_path) is None


def places_in(path, trace, sensitive):
    game = pg.Game(pg.Chain.fit(trace), [sensitive], {"gps": 1}, 1)
    with warnings.catch_warnings(action="ignore"):  # So short a trace releases nothing.
        return pg.protect(game, places=path).places


def test_places_are_saved_with_the_traces_names_and_the_trace_with_its_offsets(cli, tmp_path):
    (tmp_path / "f.csv").write_text(table().replace("Z", "-03:30"))
    cli("places", "f.csv", "--name", "@work=-10.05,-20.03", "-o", "t.csv", "--save-places", "p")
    (trace,) = pg.read_traces(tmp_path / "t.csv", report=len)
    assert (trace.timeline.zone, trace.timeline.starts[0]) == ("-03:30", (START + 12_600) * 1e6)
    saved = places_in(tmp_path / "p", trace, "place1")
    assert [(each.name, each.radius) for each in saved] == [(name, 100) for name in trace.contexts]
    assert [each[1:3] for each in saved] == [HOME, WORK]
    assert saved[0].distance(-10.0008, -20) < 100 < saved[0].distance(-10.001, -20)
    assert (tmp_path / "p").stat().st_mode & 0o077 == 0


def test_version_1_of_the_file_of_places_opens(data):
    trace = pg.Trace.from_labels(["place1", "place3", "place1"])
    places = places_in(data / "inputs" / "places-v1.json", trace, "place3")
    assert ("place3", 10.089975, 20.07003, 106) in places


def test_a_name_covers_every_visit_within_the_radius(find):
    visits = [(0, 9, "a", "Home", HOME), (9, 19, "b", "Work", WORK), (19, 29, "c", "Gym", WORK)]
    segments = [
        {"startTime": iso(START + 60 * start), "endTime": iso(START + 60 * end)}
        | {"visit": {"topCandidate": ios(*place)}}
        for start, end, *place in visits
    ]
    assert find(json.dumps(segments)).stays["context"].tolist() == ["home", "work", "gym"]
    named = find(json.dumps(segments), names=[("clinic", *WORK)])
    assert named.stays["context"].tolist() == ["home", "clinic", "clinic"]


def test_devices_that_record_together_are_never_merged(find, data):
    with pytest.raises(InputError, match=r"'1101'.*'-2202'.*--device"):
        find((data / "inputs" / "positions" / "two-devices.json").read_text())
    tablet = [each | {"tid": "tb", "lat": 1, "lon": 1} for each in MESSAGES]
    both = json.dumps([*(each | {"tid": "ph"} for each in MESSAGES), *tablet])
    with pytest.raises(InputError, match="--device"):
        find(both)
    with pytest.raises(InputError, match=r"device 'pho'. Did you mean 'ph'"):
        find(both, devices=["pho"])
    assert minutes(find(both, devices=["ph"])) == STAYS
    replaced = [each | {"tid": "ab"[at > 3]} for at, each in enumerate(MESSAGES)]
    assert minutes(find(json.dumps(replaced))) == STAYS


@pytest.mark.parametrize("store", ["rec", "copy"])
def test_the_recorders_folders_name_its_users(tmp_path, as_json, store):
    for user in ("ann", "bo"):
        (folder := tmp_path / store / user / "phone").mkdir(parents=True)
        text = FIX_FORMS["owntracks rec"].replace('"acc"', '"tid": "ne", "acc"')
        (folder / "2024-03.rec").write_text(text)
    assert [each["user"] for each in as_json("places", tmp_path)["users"]] == ["ann", "bo"]


def test_one_fix_is_a_stay_only_if_the_phone_then_falls_silent(find):
    def with_a_lone_fix(wait):
        later = [(t + wait, *position) for t, *position in FIXES[7:]]
        return len(find(table([*FIXES[:7], *later])).places)

    assert (with_a_lone_fix(600), with_a_lone_fix(7200)) == (2, 3)


def test_a_silence_ends_a_stay_and_a_stray_fix_does_not(find):
    later = [(t + 86_400, *position) for t, *position in FIXES[:3]]
    found = find(table([*FIXES, (START + 600, 5, 5), *later]))
    assert minutes(found) == [*STAYS, (1440, 1448, "place1")]


def test_files_are_one_persons_unless_they_overlap_in_time(find):
    def users(*texts, **options):
        return find(*texts, **options).users

    days = gpx(FIXES[:7]), gpx(FIXES[7:])
    assert minutes(find(*days)) == STAYS
    assert users(*days, per_file=True) == users(gpx(), table()) == ["f0", "f1"]
    assert users(gpx(), table(), user="none") == [None]
    assert users(FIX_FORMS["takeout records"], *[VISIT_FORMS["takeout"]]) == [None]
    phones = [each | {"topic": f"owntracks/{who}/phone"} for each in MESSAGES for who in "ab"]
    assert users(json.dumps(phones)) == ["a", "b"]


def test_an_unknown_column_of_people_stops_the_run(find):
    text = table(line="{},{},{},ann", header="time,lat,lon,who") + table(
        line="{},{},{},bo", header=""
    )
    with pytest.raises(InputError, match="--user-column 'who'"):
        find(text)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table(), {"names": [("x", -20, -10)]}, "within 100 m of 'x'.*latitude first"),
        (table(), {"names": [("x", *HOME), ("y", *HOME)]}, "'x' and 'y' are one place"),
        (table(), {"min_stay": "1d"}, "No one stayed.*--min-stay"),
        (table(header="time,y,x"), {}, "--latitude-column"),
        (table(line="{},1{},100").replace("1-", "1"), {}, "not on Earth"),
        (table().replace("2024-03-14T", "01/02/2024 "), {}, "--date-order"),
        (table().replace("2024-03-14T", ""), {}, "--date-column"),
        (gpx(), {"time": "when"}, "Leave --time-column out"),
        (gpx()[:-9], {}, "not valid GPX"),
        (re.sub("<time>.*?</time>", "", gpx()), {}, "no position with a time"),
        (gpx().replace("<gpx", '<!DOCTYPE a [<!ENTITY b "c">]><gpx'), {}, "XML entities"),
        ('{"semanticSegments": []}', {}, "no visit, and no position"),
    ],
    ids=range(12),
)
def test_bad_input_names_its_cause(find, text, options, message):
    with pytest.raises(InputError, match=message):
        find(text, **options)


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
            assert find(text).stays.eval("`end time` > `start time`").all()
