"""Guards: their speed, and on real users the share released and the rise in belief.

python benchmarks/guards.py [--studentlife FILE] [--users N] [--other PYTHON] [PART ...]

`speed` needs no data, and with `--other` also times the version installed there. `held-out` and
`baselines` take the StudentLife users' hourly buildings (columns uid, time, location). It exits 1
if a check fails or a target for speed or for a rise is missed. Times are CPU times.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import guard_baselines
import guard_observers
import numpy as np
import pandas as pd
from timing import duration, print_table, ratio

import privgame as pg

DELTA = 0.1
# Each judge's name, its cycle, whether it also saw the second half, and the most for its mean rise.
JUDGES = (
    ("by hour, first half", 24, False, 0.10),
    ("by weekday and hour, first half", 168, False, 0.10),
    ("by hour, both halves", 24, True, 0.22),
)
LEAST_SHARE = 0.30
MAKE_FILES = """
import numpy as np, privgame as pg
random, moves = np.random.default_rng(0), np.eye(1000) / 2
for row in moves:
    row[random.choice(1000, 10, replace=False)] += random.dirichlet(np.ones(10)) / 2
pg.save_guard(pg.protect(pg.Game(pg.Chain(moves), ["0"]), 0.1, "online"), "large.json")
chain = pg.Chain([[0.7, 0.2, 0.1], [0.3, 0.6, 0.1], [0.5, 0.1, 0.4]], ["home", "work", "clinic"])
game = pg.Game(chain, ["clinic"], {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2})
pg.save_guard(pg.protect(game, 0.1, "online"), "small.json")
with open("readings.csv", "w") as file:
    print("context,gps,wifi,bluetooth", file=file)
    for row, name in enumerate(random.choice(chain.contexts, 200_000, p=chain.prior)):
        position = '"{:.6f},{:.6f}"'.format(*random.uniform(40, 41, 2))
        print(name, position, f"net-{row % 900};net-7;net-8", "pad-1;pad-2", sep=",", file=file)
"""
missed = []


def require(holds, what):
    if not holds:
        missed.append(what)


def guard_for(table, sensitive):
    (trace,) = pg.read_traces(table, report=lambda line: None)
    return pg.protect(pg.Game(pg.Chain.fit(trace), [sensitive], {"gps": 1}), DELTA, slot="1h")


def speed():
    """A synthetic year in 40 contexts, after eight weeks to fit to."""
    random, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=10_104, freq="h")
    moves, life = random.dirichlet(np.full(40, 0.3), 40) * 0.4 + np.eye(40) * 0.6, [0]
    while len(life) < len(times):
        life.append(random.choice(40, p=moves[life[-1]]))
    table = pd.DataFrame({"time": times, "context": [f"c{each}" for each in life]})
    guard, year = guard_for(table[:1_344], "c1"), list(table[1_344:].itertuples(index=False))

    def run(sanitizer, rows):
        for when, context in rows:
            sanitizer.sanitize(context, guard_observers.READINGS, time=when)

    started = time.process_time()
    run(pg.Sanitizer(guard), year[:2_000])
    step, sanitizer, held = (time.process_time() - started) / 2_000, pg.Sanitizer(guard), []
    tracemalloc.start()
    for rows in (year[:730], year[730:]):
        run(sanitizer, rows)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    require(step < 5e-3, "the speed of a step")
    require(held[1] < held[0] + 500_000, "flat memory")
    print_table(
        "A guard with a clock, at 40 contexts",
        ["a step, at most 5 ms", "memory held after a month", "after a year"],
        [[duration(step), *(f"{each / 1e3:.0f} kB" for each in held)]],
    )


def beside(other):
    """Whole commands, on files that the other version wrote. Each time is the median of three."""

    def seconds(python, *arguments):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([python, *arguments], cwd=folder, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    rows, other = [], Path(other).absolute()
    with tempfile.TemporaryDirectory() as folder:
        seconds(other, "-c", MAKE_FILES)
        for name, command in (
            ("sanitize, 200,000 rows", "sanitize small.json readings.csv -o released.csv"),
            ("prove, 1,000 contexts", "prove large.json"),
        ):
            arguments = ["-m", "privgame", *command.split()]
            pythons = (other, sys.executable)
            turns = [[seconds(each, *arguments) for each in pythons] for _ in range(3)]
            theirs, ours = np.median(turns, axis=0)
            require(theirs >= 3 * ours, f"the speed of {name}")
            rows.append([name, duration(theirs), duration(ours), ratio(theirs / ours)])
    print_table("Beside the other version", ["", "other", "this", "times faster, at least 3"], rows)


def held_out(people):
    """Fit on each user's first half, and run on the second. The third building is sensitive."""
    found = [each for each in map(judged, people) if each]
    share, *rises = np.mean(found, axis=0)
    rows = [["share of readings released", f"{share:.3f}", f"{LEAST_SHARE:.2f} or more"]]
    for (name, _, _, most), rise in zip(JUDGES, rises, strict=True):
        require(rise <= most, f"the rise {name}")
        rows.append([f"largest rise: {name}", f"{rise:.3f}", f"{most:.2f} or less"])
    print_table(f"Held-out halves: means over {len(found)} users", ["", "found", "target"], rows)


def judged(person):
    half = len(person) // 2
    ranked = person.location[:half].value_counts().index
    if len(ranked) < 3:
        return None
    codes, names = pd.factorize(person.location)
    slots = person.time.to_numpy() // 3600
    life, cut = np.full(slots[-1] - slots[0] + 1, len(names)), slots[half] - slots[0]
    life[(slots - slots[0])[::-1]] = codes[::-1]  # Each hour's first reading is written last.
    times = pd.to_datetime((slots[0] + np.arange(len(life))) * 3600, unit="s", utc=True)
    hours = (times.day_of_week * 24 + times.hour).to_numpy()
    sanitizer = pg.Sanitizer(guard_for(person[:half], ranked[2]), seed=0)
    seen, released = guard_observers.watched(sanitizer, names, life[cut:], times[cut:])
    figures = [released.sum() / (len(person) - half)]
    for _, cycle, saw_all, _ in JUDGES:
        known = slice(None if saw_all else cut)
        matrices = guard_observers.fitted(life[known], hours[known], len(names), cycle)
        rises = guard_observers.rises(matrices, hours[cut:], seen, names.get_loc(ranked[2]))
        figures.append(rises.max())
    return figures


def baselines(people):
    """With each user's plain chain as the truth, by the independent check."""
    chains = [pg.Chain.fit(person.location) for person in people]
    games = [pg.Game(c, [c.contexts[np.argsort(-c.prior, kind="stable")[2]]]) for c in chains]
    rows = []
    for observer in ("online", "offline"):
        guards = [pg.protect(game, DELTA, observer) for game in games]
        proofs = {"guard": list(map(pg.prove, guards))}
        require(all(proofs["guard"]), f"the independent check, {observer}")
        for name in ("probabilistic", "mask"):
            proofs[name] = [guard_baselines.checked(name, guard) for guard in guards]
        for name, found in proofs.items():
            means = np.mean([(each.released, each.largest_rise) for each in found], axis=0)
            rows.append([name, observer, *(f"{each:.3f}" for each in means)])
    rows.append(["bound on any guard", "", f"{np.mean([g.upper_bound for g in guards]):.3f}", ""])
    headings = ["method", "observer", "share released", "largest rise"]
    print_table(f"Bare chains: means over {len(games)} users", headings, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--studentlife", metavar="FILE")
    parser.add_argument("--users", type=int, help="take only the first few")
    parser.add_argument("--other", metavar="PYTHON")
    given = parser.parse_args()
    possible = ["speed", *["held-out", "baselines"] * bool(given.studentlife)]
    if not set(parts := given.parts or possible) <= set(possible):
        parser.error(f"with these files, the parts are {', '.join(possible)}")
    warnings.filterwarnings("ignore", "Nothing can be released")
    if "speed" in parts:
        speed()
        if given.other:
            beside(given.other)
    if given.studentlife:
        frame = pd.read_csv(given.studentlife).sort_values("time", kind="stable")
        people = [person for _, person in frame.groupby("uid")][: given.users]
        for part in (
            each for each in (held_out, baselines) if each.__name__.replace("_", "-") in parts
        ):
            part(people)
    if missed:
        sys.exit(f"Missed: {'; '.join(dict.fromkeys(missed))}.")


if __name__ == "__main__":
    main()
