"""Write the synthetic examples/trace.csv and examples/readings.csv again, from a fixed seed.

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
    lines = ["context,breached,gps,wifi,bluetooth"]
    for step, place in enumerate(places):
        latitude, longitude = centres[place] + random.normal(0, 5e-5, 2)
        wifi = ";".join(f"net-{each}" for each in networks[place][: random.integers(3, 6)])
        devices = ";".join(f"device-{each}" for each in random.choice(90, 4, replace=False) + 10)
        breached = "yes" if step == 3 else "no"
        lines.append(f'{place},{breached},"{latitude:.6f},{longitude:.6f}",{wifi},{devices}')
    return lines


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "examples"
    for make in (trace, readings):
        text = "\n".join(make(np.random.default_rng(2014))) + "\n"
        (folder / f"{make.__name__}.csv").write_text(text, encoding="utf-8", newline="")
