"""Seeded synthetic itineraries all over the globe, against their known places.

python benchmarks/stress_places.py [COUNT]

Each itinerary is walked or driven along great circles, sampled with noise and with a few stray and
coarse fixes, and saved in one of four formats. Its stays must come out in order, each at its own
place, and the saved circles must tell the places apart. It exits 1 if any does not.
"""

import json
import math
import random
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from privgame.inputs.places.finding import find_places, read_recordings
from privgame.inputs.places.naming import circles
from privgame.inputs.places.stays import StayRule
from privgame.models.context.places import locate
from privgame.models.errors import InputError

EARTH = 6_371_000
RULE = StayRule(100, 300 * 10**6, 12 * 3600 * 10**6)
REGIONS = {
    "anywhere": lambda draw: (math.degrees(math.asin(draw(-1, 1))), draw(-180, 180)),
    "far north": lambda draw: (draw(60, 85), draw(-180, 180)),
    "far south": lambda draw: (draw(-85, -60), draw(-180, 180)),
    "date line": lambda draw: (draw(-70, 70), 180 - draw(0, 1e-4)),
    "equator and Greenwich": lambda draw: (draw(-0.01, 0.01), draw(-0.01, 0.01)),
    "pole": lambda draw: (math.copysign(90 - draw(1e-5, 0.005), draw(-1, 1)), draw(-180, 180)),
}


def moved(start, bearing, distance):
    """Where a great circle leads. This and `course` share no code with the package."""
    (lat, lon), arc = map(math.radians, start), distance / EARTH
    up = math.sin(lat) * math.cos(arc) + math.cos(lat) * math.sin(arc) * math.cos(bearing)
    out = math.cos(lat) * math.cos(arc) - math.sin(lat) * math.sin(arc) * math.cos(bearing)
    east = math.sin(arc) * math.sin(bearing)
    longitude = math.degrees(lon + math.atan2(east, out))
    return math.degrees(math.atan2(up, math.hypot(east, out))), (longitude + 180) % 360 - 180


def course(start, end):
    """The bearing and the distance from one position to another."""
    lat, to_lat, turn = map(math.radians, (start[0], end[0], end[1] - start[1]))
    east = math.cos(to_lat) * math.sin(turn)
    north = math.cos(lat) * math.sin(to_lat) - math.sin(lat) * math.cos(to_lat) * math.cos(turn)
    ahead = math.sin(lat) * math.sin(to_lat) + math.cos(lat) * math.cos(to_lat) * math.cos(turn)
    return math.atan2(east, north), EARTH * math.atan2(math.hypot(east, north), ahead)


def itinerary(rng, region):
    """The places, the order in which they are visited, and the fixes."""

    def near(centre, least, most):
        return moved(centre, rng.uniform(0, math.tau), least * (most / least) ** rng.random())

    places, size = [REGIONS[region](rng.uniform)], rng.randint(2, 6)
    while len(places) < size:
        place = near(places[0], 300, 30_000)
        places += [place] * all(course(place, other)[1] > 300 for other in places)
    visits = [0]
    for _ in range(rng.randint(3, 10)):
        visits.append(rng.choice([at for at in range(size) if at != visits[-1]]))
    doors = [near(places[at], 1, 30) for at in visits]
    step, time, fixes = rng.choice([30, 120, 240, 600, 900]), 1_746_424_800, []
    for door, following in pairwise([*doors, None]):
        count = rng.randint(6, 20) + 900 // step
        odd = rng.randrange(2, count - 2)
        for at in range(count):
            fix = (*near(door, 1, 20), 15)
            if at == odd and rng.random() < 0.4:
                fix = (*near(door, 400, 3000), rng.choice([15, 2000]))
            fixes.append((time := time + step, *fix))
        if following:
            (bearing, distance), pace = course(door, following), step * rng.choice([1.3, 5, 20])
            gone = pace * rng.random()
            while gone < distance:
                fixes.append((time := time + step, *moved(door, bearing, gone), 15))
                gone += pace
    return places, visits, fixes


def as_text(fixes, form):
    def iso(time):
        return datetime.fromtimestamp(time, UTC).isoformat()

    if form == "csv":
        return "time,lat,lon,accuracy\n" + "".join(f"{t},{a},{o},{e}\n" for t, a, o, e in fixes)
    if form == "gpx":
        point = '<trkpt lat="{:.7f}" lon="{:.7f}"><time>{}</time></trkpt>'
        points = "".join(point.format(a, o, iso(t)) for t, a, o, _ in fixes)
        return f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>"
    if form == "rec":
        names = ("_type", "tst", "lat", "lon", "acc")
        messages = (dict(zip(names, ("location", *fix), strict=True)) for fix in fixes)
        return "".join(f"{iso(each['tst'])}\t*\t{json.dumps(each)}\n" for each in messages)
    names = ("timestamp", "latitudeE7", "longitudeE7", "accuracy")
    records = ((iso(t), round(a * 1e7), round(o * 1e7), e) for t, a, o, e in fixes)
    return json.dumps({"locations": [dict(zip(names, each, strict=True)) for each in records]})


def fault(seed, folder):
    """What is wrong with the places that are found for one itinerary, if anything is."""
    rng = random.Random(seed)
    places, visits, fixes = itinerary(rng, [*REGIONS][seed % len(REGIONS)])
    path = folder / f"fixes.{rng.choice(['csv', 'gpx', 'rec', 'json'])}"
    path.write_text(as_text(fixes, path.suffix[1:]))
    quiet = {"report": len, "progress": max}
    columns = dict.fromkeys(["latitude", "longitude", "time", "user"])
    read = read_recordings([path], columns, None, user_per_file=False, **quiet)
    try:
        stays = find_places(read, RULE, [], [], **quiet).stays
    except InputError as error:
        return str(error)
    names = stays["context"].tolist()
    if len(names) != len(visits):
        return f"{len(names)} stays for {len(visits)}"
    if not len({*zip(names, visits, strict=True)}) == len({*names}) == len({*visits}):
        return "places merged or split"
    saved = circles(stays, RULE.radius)
    for name, at in zip(names, visits, strict=True):
        if getattr(locate(saved, *places[at]), "name", None) != name:
            return f"{name} is not where it should be"
    return None


def main(count):
    faults = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(count):
            if found := fault(seed, Path(folder)):
                print(f"seed {seed}: {found}")
            faults[[*REGIONS][seed % len(REGIONS)]] += bool(found)
    print(f"{count:,} itineraries, {faults.total()} wrong: {dict(faults)}")
    return bool(faults.total())


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 600))
