"""Recompute the conformance kit's answers with SciPy alone.

    python benchmarks/known_answers.py [--write]

Nothing here comes from privgame. The adversary's vertices are listed by brute force, every choice
of the whole numbers is tried, and SLSQP runs from many starts over the rest. A mixed game is solved
by column generation on top of that. Each value is earned by a point, so it is a lower bound; the
tests confirm that the upper bound of our own solver meets it.
"""

import itertools
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import expit

FILE = Path(__file__).parents[1] / "validation" / "checks" / "known_games.json"
STARTS = 24


@dataclass
class Problem:
    """max over x, min over y in `attacks`:  curves(x) + c·x + d·y + xᵀMy,  with rows·x ≤ sides."""

    lower: np.ndarray
    upper: np.ndarray
    choices: dict
    rows: np.ndarray
    sides: np.ndarray
    attacks: np.ndarray
    curves: object
    c: np.ndarray
    d: np.ndarray
    M: np.ndarray

    def payoffs(self, x, attacks):
        return self.curves(x) + self.c @ x + attacks @ (self.d + x @ self.M)

    def best(self, attacks):
        """The best point against the worst of these attacks, and its payoff."""
        random, found = np.random.default_rng(0), []
        for fixed in itertools.product(*self.choices.values()):
            lower, upper = self.lower.copy(), self.upper.copy()
            lower[list(self.choices)] = upper[list(self.choices)] = fixed
            if (lower == upper).all():
                found.append(lower)
                continue
            starts = random.uniform(lower, upper, (STARTS // (3 if fixed else 1), len(lower)))
            found += [self._climb(x, lower, upper, attacks) for x in (lower, upper, *starts)]
        feasible = [x for x in found if (self.rows @ x <= self.sides + 1e-11).all()]
        x = max(feasible, key=lambda x: self.payoffs(x, attacks).min())
        return x, float(self.payoffs(x, attacks).min())

    def _climb(self, start, lower, upper, attacks):
        def slacks(v):
            return np.append(self.payoffs(v[:-1], attacks) - v[-1], self.sides - self.rows @ v[:-1])

        return np.clip(
            minimize(
                lambda v: -v[-1],
                np.append(start, self.payoffs(start, attacks).min()),
                method="SLSQP",
                bounds=[*zip(lower, upper, strict=True), (None, None)],
                constraints={"type": "ineq", "fun": slacks},
                options={"ftol": 1e-14, "maxiter": 200},
            ).x[:-1],
            lower,
            upper,
        )

    def mixed_value(self):
        points = [self.best(self.attacks)[0]]
        tight = dict.fromkeys(("primal_feasibility_tolerance", "dual_feasibility_tolerance"), 1e-10)
        while True:
            table = np.array([self.payoffs(x, self.attacks) for x in points])
            count = len(self.attacks)
            held = linprog(
                np.eye(count + 1)[-1],
                np.column_stack([table, -np.ones(len(points))]),
                np.zeros(len(points)),
                [[1] * count + [0]],
                [1],
                [(0, None)] * count + [(None, None)],
                options=tight,
            )
            reply, earned = self.best((held.x[:-1] @ self.attacks)[None])
            if earned <= held.fun + 1e-9:
                return float(held.fun)
            points.append(reply)


def inequalities(side):
    """A player's rows, as rows·v ≤ sides."""
    rows, sides = [], []
    for row, low, high in zip(
        *(side.get(k, ()) for k in ("rows", "floors", "ceilings")), strict=True
    ):
        rows += [row] if low is None else [row, np.negative(row)]
        sides += [high] if low is None else [high, -low]
    return np.reshape(rows, (len(sides), len(side["lower"]))).astype(float), np.array(sides, float)


def vertices(side):
    count, (rows, sides) = len(side["lower"]), inequalities(side)
    if not count:
        return np.zeros((1, 0))
    rows = np.vstack([rows, np.eye(count), -np.eye(count)])
    sides = np.hstack([sides, side["upper"], np.negative(side["lower"])])
    found = [
        np.linalg.solve(rows[tight], sides[tight])
        for tight in map(list, itertools.combinations(range(len(rows)), count))
        if abs(np.linalg.det(rows[tight])) > 1e-9
    ]
    return np.unique([v.round(13) for v in found if (rows @ v <= sides + 1e-11).all()], axis=0)


def from_declared(data):
    x, count = data["x"], len(data["x"]["lower"])
    lower, upper = np.array(x["lower"], float), np.array(x["upper"], float)
    whole = {i: np.arange(lower[i], upper[i] + 1) for i in np.flatnonzero(x.get("integer", []))}
    slopes = np.reshape(data["slopes"], (len(data["weights"]), count))

    def curves(point):
        return np.dot(data["weights"], expit(slopes @ point + data["offsets"]))

    linear = (
        np.array(data["c"]),
        np.array(data["d"]),
        np.reshape(data["M"], (count, len(data["d"]))),
    )
    return Problem(lower, upper, whole, *inequalities(x), vertices(data["y"]), curves, *linear)


def from_settings(given):
    weights = np.array(given["weights"]) / sum(given["weights"])
    count = len(weights)

    def each(name, otherwise):
        return np.array(given.get(name, otherwise * np.ones(count)), float)

    def curves(x):
        if "quality" in given:
            return max(weights @ x, 0) ** given["quality"]
        return expit(given.get("steepness", 10) * (weights @ x - given.get("threshold", 0.7)))

    lower, upper, exposed = each("at_least", 0), each("at_most", 1), each("leak_weights", weights)
    budget = {"rows": [each("attack_costs", 1)], "floors": [None], "ceilings": [given["power"]]}
    attacks = vertices({"lower": [0] * count, "upper": [1] * count, **budget})
    levels = given.get("levels", [None] * count)
    choices = {
        i: [level for level in own if lower[i] <= level <= upper[i]]
        for i, own in enumerate(levels)
        if own
    }
    rows = [(-weights, -given.get("min_accuracy", -1))]
    if "max_leak" in given:
        rows += [(exposed * attack, given["max_leak"]) for attack in attacks]
    if "constraints" in given:
        rows.append((given["constraints"]["prices"], given["constraints"]["at_most"]))
    linear = -each("release_costs", 0), each("attack_fees", 0), -given["price"] * np.diag(exposed)
    matrix, sides = (np.array(part, float) for part in zip(*rows, strict=True))
    return Problem(lower, upper, choices, matrix, sides, attacks, curves, *linear)


def answer(case):
    """The value of the maximised payoff."""
    data = case.get("declared") or case["stage"]
    problem = (from_declared if "declared" in case else from_settings)(data)
    return problem.mixed_value() if data.get("mixed") else problem.best(problem.attacks)[1]


def main(write):
    cases, changed = json.loads(FILE.read_text()), 0
    for case in cases:
        value = round(answer(case), 11)
        if not abs(value - case.get("value", np.nan)) <= 2e-9:
            print(f"{case['name']}: {value} in place of {case.get('value')}", flush=True)
            case["value"], changed = value, changed + 1
    if write:
        FILE.write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")
    print(f"{len(cases) - changed} of {len(cases)} answers are confirmed.")
    return int(changed > 0 and not write)


if __name__ == "__main__":
    sys.exit(main("--write" in sys.argv))
