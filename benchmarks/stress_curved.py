"""Random curved games in varied units, against answers that use none of the package.

    python benchmarks/stress_curved.py [COUNT [FIRST_SEED]]

In three games of four a saddle point is planted: it is drawn first, and the linear part of the
payoff is then chosen to meet its optimality conditions. The others have sigmoids, convex gains or
an integer, and so few variables that a grid finds their value. Each game is declared in Pyomo or
CVXPY, solved and proved. Its file is then forged, and the forgery must fail.
"""

import json
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo

import privgame as pg

# Of the payoff's size: how far a bound may miss, and how far a forgery moves one.
SLACK, FORGED = 1e-8, 1e-3
# This `abs` can be differentiated by a complex step.
NUMPY = SimpleNamespace(exp=np.exp, log=np.log, abs=lambda u: u * np.sign(np.real(u)))
PYOMO = SimpleNamespace(exp=pyo.exp, log=pyo.log, abs=abs)

# Convex functions, each with the least that its arguments may be.
CONVEX = [
    (0.05, lambda f, u: -f.log(u)),
    (0.0, lambda f, u: f.exp(-3 * u)),
    (0.0, lambda f, u: 2**u),
    (0.0, lambda f, u: -(u**0.5)),
    (0.0, lambda f, u: u**1.5),
    (0.05, lambda f, u: 1 / u),
    (0.0, lambda f, u: (u - 0.6) ** 2),
    (0.0, lambda f, u: u * f.log(u)),
    (0.0, lambda f, u: f.log(1 + f.exp(4 * u - 2))),
    (0.0, lambda f, u: f.abs(u - 0.5)),
]
JOINTLY_CONVEX = [
    (0.0, lambda f, u, v: u * f.log(u / (u + v))),
    (0.0, lambda f, u, v: u * u - 1.5 * u * v + v * v),
]
CONCAVE_CONVEX = [
    (0.05, lambda f, u, v: u / (u + v)),
    (0.05, lambda f, u, v: f.log(1 + u / v)),
    (0.05, lambda f, u, v: f.log(u + v) - f.log(v)),
    (0.0, lambda f, u, v: (u - v) ** 2 - 2 * u**2),
    *((least, lambda f, u, v, h=h: -v * h(f, u)) for least, h in CONVEX),
    *((least, lambda f, u, v, h=h: u * h(f, v)) for least, h in CONVEX),
]
NOT_CONCAVE = [
    (0.0, lambda f, u: 1 / (1 + f.exp(4 - 9 * u))),
    (0.0, lambda f, u: -1 / (1 + f.exp(6 - 15 * u))),
    *CONVEX,
]


@dataclass
class Game:
    """Both players' variables are in [0, 1], and the first `ours` are the user's."""

    ours: int
    linear: np.ndarray
    products: np.ndarray
    terms: list = field(default_factory=list)  # (weight, function, its (slopes, offset) pairs)
    rows: list = field(default_factory=list)  # (coefficients, limit, whether it is an equation)
    levels: int = 0  # If not 0, the first variable is a multiple of 1/levels.
    value: float = 0.0

    def payoff(self, library, v):
        total = dot(self.linear, v)
        total += sum(v[i] * dot(row, v) for i, row in enumerate(self.products) if row.any())
        for weight, function, arguments in self.terms:
            total = total + weight * function(library, *(dot(a, v) + b for a, b in arguments))
        return total


def dot(coefficients, v):
    return sum(float(coefficients[i]) * v[i] for i in np.flatnonzero(coefficients))


def with_terms(random, ours, point, kinds):
    """`kinds` lists (sign, functions, each argument's player). No slope is infinite at `point`."""
    theirs = np.arange(len(point)) >= ours
    products = random.normal(size=(ours, len(point))) * theirs * (random.random() < 0.7)
    game = Game(ours, random.normal(size=len(point)), products)
    for sign, functions, players in kinds:
        least, function = functions[random.integers(len(functions))]
        arguments = []
        for player in players:
            slopes = np.zeros(len(point))
            chosen = random.choice(np.flatnonzero(theirs == player), random.integers(1, 3))
            slopes[chosen] = random.choice([0.5, 1, random.uniform(0.2, 1)])
            arguments.append((slopes, least if slopes @ point > 0.01 else 0.1))
        game.terms.append((sign * 10 ** random.uniform(-1, 0.5), function, arguments))
    return game


SADDLE_KINDS = [
    *((-1, CONVEX, [0]), (1, CONVEX, [1]), (-1, JOINTLY_CONVEX, [0, 0])),
    *((1, JOINTLY_CONVEX, [1, 1]), (1, CONCAVE_CONVEX, [0, 1]), (1, CONCAVE_CONVEX, [0, 1])),
]


def planted(random):
    ours, count = np.cumsum(random.integers(1, 7, 2)).tolist()
    point = random.choice([0, 1, 0.5, *random.uniform(0.05, 0.95, 4)], count)
    kinds = [SADDLE_KINDS[at] for at in random.integers(6, size=random.integers(1, 9))]
    game = with_terms(random, ours, point, kinds)

    def multiplier(size=None):  # A fifth are 0, which makes the optimum degenerate.
        return random.exponential(size=size) * (random.random(size) < 0.8)

    theirs = np.arange(count) >= ours
    outwards = multiplier(count) * ((point == 1) * 1.0 - (point == 0))
    for player in random.integers(2, size=random.integers(4)):
        row = random.choice([1, 1, -1, random.normal()], count) * (theirs == player)
        equation, tight = random.random() < 0.3, random.random() < 0.7
        game.rows.append((row, row @ point + (0 if equation or tight else 0.2), equation))
        outwards += row * multiplier() * (equation or tight)
    steps = point[:, None] + 1e-30j * np.eye(count)
    game.linear += np.where(theirs, -outwards, outwards) - game.payoff(NUMPY, steps).imag / 1e-30
    game.value = float(game.payoff(NUMPY, point))
    return game


def gridded(random):
    """One variable for each player."""
    weighted = [(least, lambda f, u, v, h=h: v * h(f, u)) for least, h in NOT_CONCAVE]
    harder = [(1, NOT_CONCAVE, [0]), (1, NOT_CONCAVE[:2], [0]), (1, weighted, [0, 1])]
    kinds = [harder[at] for at in random.integers(3, size=random.integers(1, 3))]
    kinds += [SADDLE_KINDS[at] for at in random.choice([0, 1, 4], random.integers(3))]
    game = with_terms(random, 1, np.ones(2), kinds)
    game.levels = random.choice([0, 0, 7])

    def earned(x):
        low, high = np.full(len(x), 1e-300), np.ones(len(x))
        for _ in range(90):
            left, right = (2 * low + high) / 3, (low + 2 * high) / 3
            rising = game.payoff(NUMPY, [x, left]) < game.payoff(NUMPY, [x, right])
            low, high = np.where(rising, low, left), np.where(rising, right, high)
        return game.payoff(NUMPY, [x, low])

    x = np.linspace(1e-300, 1, (game.levels or 2000) + 1)
    values = earned(x)
    for _ in range(0 if game.levels else 4):
        best = values.argmax()
        x = np.linspace(x[max(best - 1, 0)], x[min(best + 1, len(x) - 1)], 201)
        values = earned(x)
    game.value = float(values.max())
    return game


def declared(game, random, unit):
    """The game with its payoff times `unit`, which is minimised if that is negative."""
    count = len(game.linear)
    spans = 10.0 ** (random.integers(-6, 7, count) * (random.random() < 0.7))
    spans[0] = game.levels or spans[0]
    whole = [bool(game.levels), *[False] * (count - 1)]
    in_cvxpy = random.random() < 0.5
    if in_cvxpy:
        made = [
            cp.Variable(name=f"v{i}", bounds=[0, spans[i]], integer=whole[i]) for i in range(count)
        ]
    else:
        model = pyo.ConcreteModel()
        model.v = pyo.Var(
            range(count),
            bounds=lambda _, i: (0, spans[i]),
            domain=lambda _, i: pyo.Integers if whole[i] else pyo.Reals,
        )
        made = list(model.v.values())
    v = [each / span for each, span in zip(made, spans.tolist(), strict=True)]
    payoff, rows = unit * game.payoff(cp if in_cvxpy else PYOMO, v), []
    for row, limit, equation in game.rows:
        size = 10.0 ** random.integers(-6, 7)
        body, side = dot(size * row, v), float(size * limit)
        rows.append(body == side if equation else body <= side)
    if in_cvxpy:
        payoff += 0 * sum(made)
        model = cp.Problem((cp.Maximize if unit > 0 else cp.Minimize)(payoff), rows)
    else:
        model.rows = pyo.ConstraintList(rule=rows)
        model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize if unit > 0 else pyo.minimize)
    return pg.declare(model, adversary=made[game.ours :])


def forgeries(result, shift):
    """Proofs of the result's file with its value, or its bound, on the wrong side of the truth."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answer.json")
        pg.save_policy(result, path)
        text = path.read_text()
        for moved in (shift, -shift):
            document = json.loads(text)
            for key in ("value", "bound"):
                document["users"][0][key] += moved
            path.write_text(json.dumps(document))
            yield pg.prove(path)


def check(seed):
    """What is false about one game's answer, and what is only missing from it."""
    random = np.random.default_rng(seed)
    game = planted(random) if seed % 4 else gridded(random)
    unit = float(random.choice([-1, 1]) * 10.0 ** random.integers(-9, 13))
    size = abs(unit) * (1 + abs(game.value) + sum(abs(weight) for weight, *_ in game.terms))
    try:
        result = pg.solve(declared(game, random, unit))
    except pg.PrivgameError as error:
        return [], [f"refused: {error}"]
    truth, false, missing = unit * game.value, [], []
    low = -np.inf if result.lower_bound is None else result.lower_bound
    high = np.inf if result.upper_bound is None else result.upper_bound
    if not low - SLACK * size <= truth <= high + SLACK * size:
        false.append(f"false bound: {truth!r} is outside [{low!r}, {high!r}]")
    if result.status != "optimal":
        missing.append(f"gap open: {(high - low) / size:.2g}")
    elif abs(result.value - truth) > 1e-6 * size:
        false.append(f"false optimum: {result.value!r} for {truth!r}")
    if not (proof := pg.prove(result)).passed or proof.not_proved:
        missing.append(f"not proved: {'; '.join(map(str, proof.unsupported or proof.not_proved))}")
    if result.status == "optimal" and any(p.passed for p in forgeries(result, FORGED * size)):
        false.append("false proof: a forged file passed")
    return false, missing


def main(count=2000, first=0):
    counts = Counter[str]()
    for seed in range(first, first + count):
        false, missing = check(seed)
        counts.update(each.split(":")[0] for each in (*false, *missing))
        if false or missing:
            print(f"{seed}: {'; '.join([*false, *missing])}", flush=True)
    kinds = ("false bound", "false optimum", "false proof", "refused", "gap open", "not proved")
    print(f"{count:,} curved games. " + ", ".join(f"{kind}: {counts[kind]}" for kind in kinds))
    return int(any(kind.startswith("false") for kind in counts))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
