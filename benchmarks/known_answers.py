"""Recompute the conformance kit's answers with SciPy alone.

    python benchmarks/known_answers.py [--write] [FEATURE ...]

Nothing here comes from privgame. The adversary's vertices are listed by brute force, every choice
of the whole numbers is tried, and SLSQP runs from many starts over the rest. A mixed game is solved
by column generation on top of that. Each value is earned by a point, so it is a lower bound; the
tests confirm that the upper bound of our own solver meets it.

Where the payoff is curved in the attack, a case states a saddle point, and each player's best reply
to it must give the same value. A game with a horizon is solved backwards. For any other, Shapley's
equation is iterated until the values stay put, which takes one step if the stored ones are right.
"""

import itertools
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import expit, rel_entr, xlogy

FILE = Path(__file__).parents[1] / "validation" / "checks" / "known_games.json"
STARTS = 24
TIGHT = dict.fromkeys(("primal_feasibility_tolerance", "dual_feasibility_tolerance"), 1e-10)
FUNCTIONS = {
    "abs": np.abs,
    "capacity": lambda u, v: np.log1p(u / v),
    "contest": lambda u, v: u / (u + v),
    "exp": np.exp,
    "log": np.log,
    "power": lambda u, exponent: u**exponent,
    "relative_entropy": rel_entr,
    "sigmoid": expit,
    "softplus": lambda u: np.logaddexp(0, u),
    "weighted": lambda u, v, inner: v * apply(u, **inner),
    "xlogx": lambda u: xlogy(u, u),
}


def apply(*arguments, kind, **parameters):
    return FUNCTIONS[kind](*arguments, **parameters)


@dataclass
class Problem:
    """max over x, min over the rows of `attacks`:  payoffs(x, attacks),  with rows·x ≤ sides."""

    lower: np.ndarray
    upper: np.ndarray
    choices: dict
    rows: np.ndarray
    sides: np.ndarray
    attacks: np.ndarray
    payoffs: object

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

    def value(self, mixed=False):
        x, value = self.best(self.attacks)
        points = [x]
        while mixed:
            value, chances = matrix_game([self.payoffs(x, self.attacks) for x in points])
            reply, earned = self.best((chances @ self.attacks)[None])
            if earned <= value + 1e-9:
                break
            points.append(reply)
        return value


def matrix_game(table):
    """The value, and the chances of the columns that hold every row to it."""
    height, width = np.shape(table)
    held = linprog(
        np.eye(width + 1)[-1],
        np.column_stack([table, -np.ones(height)]),
        np.zeros(height),
        [[1] * width + [0]],
        [1],
        [(0, None)] * width + [(None, None)],
        options=TIGHT,
    )
    return float(held.fun), held.x[:-1]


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


def knapsack_vertices(costs, budget):
    """Some sensors are attacked in full, and perhaps one more with what is left."""
    found, unit = [], np.eye(len(costs))
    for size in range(int(min(budget / costs.min(), len(costs))) + 1):
        for chosen in map(list, itertools.combinations(range(len(costs)), size)):
            if (left := budget - costs[chosen].sum()) >= 0:
                whole = unit[chosen].sum(axis=0)
                found += [whole, *np.maximum(whole, unit * np.minimum(left / costs, 1))]
    return np.unique(found, axis=0)


def chooser(side, attacks, payoffs):
    lower, upper = np.array(side["lower"], float), np.array(side["upper"], float)
    whole = {i: np.arange(lower[i], upper[i] + 1) for i in np.flatnonzero(side.get("integer", []))}
    return Problem(lower, upper, whole, *inequalities(side), attacks, payoffs)


def declared_value(data, prices):
    """In the numbers as they are written, before `units`."""
    chances = (np.array(chance) for _, chance in data.get("moves", ()))
    matrix = data["payoff"] + np.array(sum(p * c for p, c in zip(prices, chances, strict=True)))

    def payoffs(x, attacks):
        points = np.vstack([np.tile(x[:, None], len(attacks)), attacks.T, np.ones(len(attacks))])
        return np.append(x, 1) @ matrix @ points[len(x) :] + sum(
            term["weight"] * apply(*(term["arguments"] @ points), **term["function"])
            for term in data.get("terms", ())
        )

    if "saddle" in data:
        x, y = map(np.array, data["saddle"])
        value = payoffs(x, y[None]).item()
        gains = [chooser(data["x"], y[None], payoffs).value() - value]
        if len(y):
            losses = chooser(data["y"], x[None], lambda y, _: -payoffs(x, y[None]))
            gains.append(losses.value() + value)
        # SLSQP may stop short at a kink, but a reply that gains anything refutes the saddle point.
        return value if min(gains) >= -1e-6 and max(gains) <= 1e-10 else np.nan
    user = chooser(data["x"], vertices(data["y"]), payoffs)
    if not (data.get("terms") or user.choices):
        return matrix_game([payoffs(x, user.attacks) for x in vertices(data["x"])])[0]
    return user.value(data.get("mixed"))


def stage_value(given):
    weights = np.array(given["weights"]) / sum(given["weights"])
    count = len(weights)

    def each(name, otherwise):
        return np.array(given.get(name, otherwise * np.ones(count)), float)

    def curves(x):
        if "quality" in given:
            return max(weights @ x, 0) ** given["quality"]
        return expit(given.get("steepness", 10) * (weights @ x - given.get("threshold", 0.7)))

    lower, upper, exposed = each("at_least", 0), each("at_most", 1), each("leak_weights", weights)
    attacks = knapsack_vertices(each("attack_costs", 1), given["power"])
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
    matrix, sides = (np.array(part, float) for part in zip(*rows, strict=True))
    costs, fees = each("release_costs", 0), each("attack_fees", 0)

    def payoffs(x, attacks):
        return curves(x) - costs @ x + attacks @ (fees - given["price"] * exposed * x)

    return Problem(lower, upper, choices, matrix, sides, attacks, payoffs).value(given.get("mixed"))


def context_step(game, discount, worth):
    """The paper's game, whose states are (context, breached). Every grade is 1."""
    matrix, worth = np.array(game["matrix"]), worth.reshape(-1, 2)
    prior = np.linalg.matrix_power(matrix, 4096)[0]
    sensitive = list(map(int, game["sensitive"]))
    losses = game["omega"] * sum(
        discount**t * np.abs(np.linalg.matrix_power(matrix, t) - prior)[:, sensitive].sum(axis=1)
        for t in range(400)
    )
    stakes, ahead = matrix @ (worth[:, 0] - worth[:, 1]), matrix @ worth[:, 0]
    return [
        stage_value(game | {"price": loss * (1 + game.get("escalation", 0) * breached) + stake})
        - game.get("carryover", 0) * loss * breached
        + later
        for loss, stake, later in zip(losses, stakes, ahead, strict=True)
        for breached in (0, 1)
    ]


def shapley_step(case, values):
    worth = case["discount"] * values
    if "contexts" in case:
        return np.array(context_step(case["contexts"], case["discount"], worth))
    if "arrays" in case:
        tables = case["arrays"]["rewards"] + case["arrays"]["transitions"] @ worth
        unit = np.abs(tables).max() or 1.0
        return np.array([unit * matrix_game(table / unit)[0] for table in tables])
    return np.array(
        [
            unit * declared_value(state, [worth[to] / unit for to, _ in state.get("moves", ())])
            for state in case["states"]
            for unit in [payoff_unit(state)]
        ]
    )


def payoff_unit(data):
    return data.get("units", {}).get("payoff", 1)


def agree(first, second, unit, tolerance):
    return bool(np.abs(np.subtract(first, second)).max() <= tolerance * unit)


def unit_of(case):
    return payoff_unit(case.get("declared") or case.get("states", [{}])[0])


def answer(case):
    """The value of the maximised payoff: a number, or for a game a list with each state's."""
    if "stage" in case:
        return stage_value(case["stage"])
    if "declared" in case:
        return unit_of(case) * declared_value(case["declared"], case["declared"].get("prices", ()))
    values = np.array(case["value"], float) * ("horizon" not in case)
    for _ in range(case.get("horizon", 1000)):
        values, before = shapley_step(case, values), values
        if "horizon" not in case and agree(values, before, unit_of(case), 1e-10):
            break
    return values.tolist()


def main(write, features):
    cases, changed = json.loads(FILE.read_text()), 0
    chosen = [each for each in cases if not features or each["feature"] in features]
    for case in chosen:
        # Column generation stops 1e-9 short, and the kit allows its answers 1e-8.
        if not agree(value := answer(case), case["value"], unit_of(case), 5e-9):
            print(f"{case['name']}: {value} in place of {case['value']}", flush=True)
            case["value"], changed = value, changed + 1
    if write:
        FILE.write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")
    print(f"{len(chosen) - changed} of {len(chosen)} answers are confirmed.")
    return int(changed > 0 and not write)


if __name__ == "__main__":
    sys.exit(main("--write" in sys.argv, set(sys.argv[1:]) - {"--write"}))
