"""Alter saved files in several fields at once, and check whatever `prove` still passes.

python benchmarks/forgeries.py [COUNT] [FIRST_SEED]
"""

import copy
import json
import random
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyomo.environ as pyo
from saved_truth import Json, length_of, lies

import privgame as pg

EXTREMES = (0, 1, -1, 0.5, 2, 1e-300, 1e-17, 1e-9, 1e9, 1e12, -1e12, 1e30, 1e100, 1 - 1e-9, None)
LONGEST = 101  # steps, past which plain value iteration is too slow
CURVED = [
    lambda x, y: sum(pyo.log(1 + x[i] / (0.2 + i + y[i])) - 0.7 * x[i] for i in x),
    lambda x, y: sum((1 + i) * (x[i] + 0.1) / (x[i] + 0.1 + y[i]) - 0.6 * x[i] for i in x),
    lambda x, y: x[0] * y[1] - x[0] * pyo.log(x[0]) + pyo.sqrt(x[1]) + y[0] * pyo.log(y[0]),
    lambda x, y: (
        x[1] * y[0] - abs(x[0] - 0.4) + abs(y[0] - 0.3) + (y[1] - x[1]) ** 2 - 2 * x[1] ** 2
    ),
    lambda x, y: x[0] * (1 - y[0]) - x[0] * pyo.log(x[0] / (x[0] + x[1])) - x[1] + pyo.exp(-y[0]),
    lambda x, y: y[0] * pg.sigmoid(6 * x[0] - 3) - y[0] * x[1] + x[1] ** 2 + 1 / (1 + y[1]),
]


def stage(mixed=False, whole=False, sense=1, state=None, unit=1.0, curved=None):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var([0, 1], bounds=(0, 1)), pyo.Var([0, 1], bounds=(0, 1))
    m.x[1].domain = pyo.Binary if whole else pyo.Reals
    m.energy = pyo.Constraint(expr=m.x[0] + 0.7 * m.x[1] <= 1.5)
    m.power = pyo.Constraint(expr=m.y[0] + m.y[1] <= 1)
    m.rule = pyo.Constraint(expr=m.y[0] - 0.3 * m.y[1] <= 0.9)
    leak = 0.6 * m.x[0] * m.y[0] + 0.4 * m.x[1] * m.y[1]
    quality = pg.sigmoid(6 * m.x[0] + 4 * m.x[1] - 7) + 0.2 * pg.sigmoid(8 * m.x[1] - 3)
    payoff = quality - (1.5 if state is None else 0.8 + state) * leak + 0.01 * m.y[1]
    payoff = payoff if curved is None else curved(m.x, m.y)
    m.payoff = pyo.Objective(
        expr=sense * unit * payoff, sense=pyo.maximize if sense > 0 else pyo.minimize
    )
    moves = None if state is None else {0: 0.9 * (1 - leak), 1: leak}
    return pg.declare(m, adversary=[m.y], mixed=mixed, moves=moves)


def search(x, y):
    return sum((0.5 - 0.4 * y[i]) * (1 - pyo.exp(-(1 + i) * x[i])) - 0.2 * x[i] for i in x)


def originals(folder: Path) -> list[Json]:
    chain = pg.Chain([[0.6, 0.4, 0], [0.3, 0.3, 0.4], [0.7, 0, 0.3]], ["home", "work", "clinic"])
    paper = pg.Game(chain, "clinic", [0.6, 0.4], 1, carryover=0.3, escalation=1, omega=1.5)
    rule = pg.Constraint("rule", pyomo=lambda m: [m.accuracy + m.leak <= 1.3])
    changes = [
        {},
        {"mixed": True, "omega": 3},
        {"attack_costs": [2, 1], "max_leak": 0.4, "min_accuracy": 0.1},
        {"levels": [[0, 0.5, 1], None]},
        {"mixed": True, "max_leak": 0.45, "omega": 3},
        {"constraints": [rule]},
        {"release_costs": [0.1, 0], "attack_fees": [0.05, 0.2], "leak_weights": [0.3, 0.9]},
        {"by_context": {"work": {"threshold": 0.5}}, "sensitive": {"clinic": 1, "work": 0.2}},
    ]
    numbers = np.random.default_rng(0)
    arrays = (numbers.normal(size=(2, 2, 2)), numbers.dirichlet([1, 1], (2, 2, 2)))
    solved = [pg.solve(paper.replace(**each)) for each in changes]
    solved += [
        pg.solve(paper, lambda stage: [0.9, 1.0]),
        *map(pg.solve_stage, (stage(), stage(mixed=True), stage(whole=True, sense=-1))),
        pg.solve(pg.StochasticGame(lambda s: stage(state=s), 0, 0.7)),
        pg.solve(pg.StochasticGame(lambda s: stage(state=s, sense=-1), 0, 1, horizon=2)),
        pg.solve(pg.StochasticGame.from_arrays(*arrays, discount=0.7)),
        *(pg.solve_stage(stage(curved=each)) for each in CURVED),
        pg.solve_stage(stage(curved=CURVED[5], mixed=True, whole=True)),
        pg.solve_stage(stage(curved=CURVED[0], unit=1e-9, sense=-1)),
        pg.solve_stage(stage(unit=1e12)),
        pg.solve(pg.StochasticGame(lambda s: stage(state=s, unit=1e-9), 0, 0.7)),
        pg.solve(pg.StochasticGame(lambda s: stage(state=s, curved=search, unit=1e6), 0, 1)),
    ]
    pg.save_policy(dict(enumerate(solved)), folder / "originals.json")
    return json.loads((folder / "originals.json").read_text())["users"]


def places(holder: Any, above: tuple = ()) -> Iterator[tuple]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if not isinstance(value, str):
            yield (*above, key), holder
        if isinstance(value, dict | list):
            yield from places(value, (*above, key))


def forged(entry: Json, dice: random.Random) -> Json:
    """Each kind of field is as likely to change as any other, however many there are of it."""
    entry = copy.deepcopy(entry)
    if dice.random() < 0.4:  # A wide bound lets much through, and the distances must still be true.
        entry["bound" if "bound" in entry else "error_bound"] = dice.choice([0.3, 10.0, 1e12])
        entry["status"] = "feasible"
    if dice.random() < 0.1:  # A part of the certificate is lost.
        parts = [(p[-1], h) for p, h in places(entry) if p[-1] in ("tree", "reply", "certificate")]
        for key, holder in dice.sample(parts, min(len(parts), 1)):
            holder[key] = None
    for _ in range(dice.randint(1, 4)):
        kinds: dict[tuple, list] = {}
        only_numbers = dice.random() < 0.85  # Most other changes are refused on reading.
        for path, holder in places(entry):
            if only_numbers and type(holder[path[-1]]) is not float:
                continue
            kinds.setdefault(tuple(k for k in path if isinstance(k, str)), []).append(
                (path, holder)
            )
        path, holder = dice.choice(dice.choice(list(kinds.values())))
        key, old = path[-1], holder[path[-1]]
        if isinstance(old, bool):
            holder[key] = not old
        elif isinstance(old, list) and old:
            holder[key] = dice.choice([old[:-1], old[1:], old[::-1], [*old, old[-1]]])
        elif isinstance(old, int | float):
            step = dice.choice([-1, 1]) * dice.choice([1e-12, 1e-8, 1e-4, 0.1, 0.5])
            holder[key] = dice.choice([dice.choice(EXTREMES), old + step, old * (1 + step)])
        else:
            holder[key] = None
    return entry


def run(entries: list[Json], seeds: range, folder: Path) -> tuple[Counter, list[str]]:
    counts, found, path = Counter(), [], folder / "forged.json"
    for seed in seeds:
        entry = forged(entries[seed % len(entries)], random.Random(seed))
        path.write_text(json.dumps({"format": "privgame-policy", "version": 3, "users": [entry]}))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                proof = pg.prove(path)
            except pg.InputError:
                counts["refused"] += 1
                continue
            slow = proof and length_of(entry.get("game", {})) > LONGEST
            counts["failed" if not proof else "too slow to check" if slow else "passed"] += 1
            if proof and not slow:
                found += [f"seed {seed}: {lie}" for lie in lies(entry, proof)]
    return counts, found


if __name__ == "__main__":
    count, first = (int(each) for each in [*sys.argv[1:], *["10000", "0"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as scratch:
        tally, untruths = run(originals(Path(scratch)), range(first, first + count), Path(scratch))
    print(dict(tally), *untruths, sep="\n")
    sys.exit(bool(untruths))
