"""Write the synthetic traces, readings and positions of examples/ again, from a fixed seed.

python benchmarks/make_examples.py [FOLDER]
"""

import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

CONTEXTS = ("home", "work", "cafe", "gym", "clinic", "park")
HABITS = np.array(
    [
        [0.66, 0.17, 0.06, 0.05, 0.02, 0.04],
        [0.16, 0.66, 0.11, 0.05, 0.01, 0.01],
        [0.20, 0.22, 0.24, 0.02, 0.28, 0.04],
        [0.52, 0.06, 0.10, 0.28, 0.01, 0.03],
        [0.42, 0.10, 0.06, 0.01, 0.38, 0.03],
        [0.40, 0.04, 0.16, 0.06, 0.02, 0.32],
    ]
)
START = datetime(2024, 3, 4, 7)
PLACES = {
    "home": (10.01, 20.01),
    "work": (10.05, 20.03),
    "cafe": (10.052, 20.036),
    "clinic": (10.09, 20.07),
}


def walk(random: np.random.Generator, size: int, steps: int) -> list[int]:
    """One person's path over the first `size` contexts, with habits of their own."""
    matrix = [random.dirichlet(120 * row[:size]) for row in HABITS[:size]]
    path = [0]
    while len(path) < steps:
        path.append(int(random.choice(size, p=matrix[path[-1]])))
    return path


def trace(random: np.random.Generator) -> list[str]:
    lines = ["user,time,context"]
    for user, size, steps in (("u1", 5, 336), ("u2", 6, 300), ("u3", 6, 360)):
        for hour, context in enumerate(walk(random, size, steps)):
            lines.append(
                f"{user},{START + timedelta(hours=hour):%Y-%m-%dT%H:%M},{CONTEXTS[context]}"
            )
    return lines


def readings(random: np.random.Generator) -> list[str]:
    """Readings for the sensors and contexts of four-places.toml, in the open sea."""
    places = ["home", "home", "work", "work", "cafe", "clinic", "clinic", "cafe", "work", "home"]
    centres = {
        place: np.array([40, -40]) + random.uniform(0, 0.05, 2) for place in dict.fromkeys(places)
    }
    networks = {place: random.choice(900, 5, replace=False) + 100 for place in centres}
    lines = ["time,context,breached,gps,wifi,bluetooth"]
    for step, place in enumerate(places):
        latitude, longitude = centres[place] + random.normal(0, 5e-5, 2)
        wifi = ";".join(f"net-{each}" for each in networks[place][: random.integers(3, 6)])
        devices = ";".join(f"device-{each}" for each in random.choice(90, 4, replace=False) + 10)
        breached = "yes" if step == 3 else "no"
        time = f"{START + timedelta(days=15, hours=step):%Y-%m-%dT%H:%M}"
        lines.append(f'{time},{place},{breached},"{latitude:.6f},{longitude:.6f}",{wifi},{devices}')
    return lines


def itinerary(random: np.random.Generator, days: range) -> list[tuple[datetime, datetime, str]]:
    """A working week, with the clinic on Tuesday afternoons and now and then on another day."""
    stays, there, arrived = [], "home", START.replace(hour=0) + timedelta(days=days.start)
    for day in days:
        midnight = START.replace(hour=0) + timedelta(days=day)
        plan = [("work", 9), ("cafe", 12), ("work", 13), ("home", 18)]
        if day % 7 > 4:
            plan = [("cafe", 11), ("home", 13)][: 2 * int(random.random() < 0.6)]
        elif day % 7 == 1 or random.random() < 0.08:
            plan = [("work", 9), ("clinic", 14), ("home", 16)]
        elif random.random() < 0.4:
            plan = [("work", 9), ("home", 17)]
        for place, hour in plan:
            left = midnight + timedelta(hours=hour, minutes=-int(random.integers(25, 40)))
            stays.append((arrived, left, there))
            arrived, there = left + timedelta(minutes=20), place
    return [*stays, (arrived, midnight + timedelta(hours=23, minutes=50), "home")]


def fix(random: np.random.Generator, place: str) -> np.ndarray:
    return (PLACES[place] + random.normal(0, 5e-5, 2)).round(5)


def track(random: np.random.Generator) -> list[str]:
    """Six weeks, with a fix at each arrival and departure, and every eight hours between them."""
    lines = ['<?xml version="1.0" encoding="UTF-8"?>']
    lines += ['<gpx version="1.1" creator="privgame" xmlns="http://www.topografix.com/GPX/1/1">']
    lines += ["<trk><name>Six synthetic weeks</name><trkseg>"]
    for arrived, left, place in itinerary(random, range(42)):
        steps = range(0, (left - arrived) // timedelta(hours=1), 8)
        for time in [arrived, *(arrived + timedelta(hours=at) for at in steps[1:]), left]:
            point = '<trkpt lat="{:.5f}" lon="{:.5f}">'.format(*fix(random, place))
            lines.append(f"  {point}<time>{time:%Y-%m-%dT%H:%M:%SZ}</time></trkpt>")
    return [*lines, "</trkseg></trk>", "</gpx>"]


def positions(random: np.random.Generator) -> list[str]:
    """The three days after the track, as a phone reports them: about every half hour."""
    lines = ["time,latitude,longitude"]
    for time, left, place in itinerary(random, range(42, 45)):
        while time < left:
            lines.append("{:%Y-%m-%dT%H:%M:%SZ},{:.5f},{:.5f}".format(time, *fix(random, place)))
            time += timedelta(seconds=int(random.integers(1_200, 2_400)))
    return lines


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "examples"
    for make in (trace, readings, track, positions):
        text = "\n".join(make(np.random.default_rng(2014))) + "\n"
        name = f"{make.__name__}.{'gpx' if make is track else 'csv'}"
        (folder / name).write_text(text, encoding="utf-8", newline="")
