"""Alter saved files in several fields at once, and check whatever `prove` still passes.

The check reads the JSON by itself. Each player has two variables, so it can try a grid of the
user's actions against every vertex of the adversary's set, by plain value iteration.

    python benchmarks/forgeries.py [COUNT] [FIRST_SEED]
"""

import copy
import itertools
import json
import random
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from scipy.special import expit

import privgame as pg

Json = dict[str, Any]
EXTREMES = (0, 1, -1, 0.5, 2, 1e-300, 1e-17, 1e-9, 1e9, 1e12, -1e12, 1e30, 1e100, 1 - 1e-9, None)
MOST_DISCOUNT = 0.99


def stage(mixed=False, whole=False, sense=1, state=None):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var([0, 1], bounds=(0, 1)), pyo.Var([0, 1], bounds=(0, 1))
    m.x[1].domain = pyo.Binary if whole else pyo.Reals
    m.energy = pyo.Constraint(expr=m.x[0] + 0.7 * m.x[1] <= 1.5)
    m.power = pyo.Constraint(expr=m.y[0] + m.y[1] <= 1)
    m.rule = pyo.Constraint(expr=m.y[0] - 0.3 * m.y[1] <= 0.9)
    leak = 0.6 * m.x[0] * m.y[0] + 0.4 * m.x[1] * m.y[1]
    quality = pg.sigmoid(6 * m.x[0] + 4 * m.x[1] - 7) + 0.2 * pg.sigmoid(8 * m.x[1] - 3)
    payoff = quality - (1.5 if state is None else 0.8 + state) * leak + 0.01 * m.y[1]
    m.payoff = pyo.Objective(expr=sense * payoff, sense=pyo.maximize if sense > 0 else pyo.minimize)
    moves = None if state is None else {0: 0.9 * (1 - leak), 1: leak}
    return pg.declare(m, adversary=[m.y], mixed=mixed, moves=moves)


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
    for _ in range(dice.randint(1, 4)):
        kinds: dict[tuple, list] = {}
        for path, holder in places(entry):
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


class Table(NamedTuple):
    """`outcome(x, y)` gives payoffs and laws of the next state, for rows of x against one y."""

    outcome: Any
    allowed: Any
    grid: np.ndarray
    vertices: np.ndarray
    state: Json
    mixed: bool


def corners(lower, upper, rows) -> np.ndarray:
    """Of a polygon, whose rows are (coefficients, lower, upper)."""
    rows = [*rows, *zip(np.eye(2), lower, upper, strict=True)]
    rows = [(a / s, low / s, high / s) for a, low, high in rows if (s := np.abs(a).max())]
    lines = [(a, side) for a, *sides in rows for side in sides if np.isfinite(side)]
    points = [
        np.linalg.solve([a, b], [u, v])
        for (a, u), (b, v) in itertools.combinations(lines, 2)
        if np.linalg.det([a, b])
    ]
    return np.array([p for p in points if within(p[None], rows, 1e-14)[0]])


def within(points, rows, slack):
    fine = np.ones(len(points), bool)
    for a, low, high in rows:
        give = slack * (np.abs(points) @ np.abs(a)) + (slack > 1e-9) * slack * np.abs(a).sum()
        fine &= (points @ a >= low - give) & (points @ a <= high + give)
    return fine


def dense(terms, count=2):
    vector = np.zeros(count)
    for at, a in terms:
        vector[at] += a
    return vector


def sides(part):
    ends = zip((part["lower"], part["upper"]), (-np.inf, np.inf), strict=True)
    return [absent if end is None else end for end, absent in ends]


def rows_of(saved, count=2):
    return [(dense(row["terms"], count), *sides(row)) for row in saved["rows"]]


def mesh(axes):
    return np.array(list(itertools.product(*axes)), float)


def context_tables(entry: Json) -> list[Table]:
    game, names = entry["game"], [each["name"] for each in entry["contexts"]]
    moves, prior = np.zeros((len(names),) * 2), np.array(game["prior"]) / sum(game["prior"])
    for start, end, chance in game["transitions"]:
        moves[int(start), int(end)] += chance
    moves /= moves.sum(axis=1, keepdims=True)
    marked = game["sensitive"]
    grades = [marked.get(n, 0) if isinstance(marked, dict) else n in marked for n in names]
    power, sensitivity = np.eye(len(names)), 0
    for step in range(200 if game["discount"] <= 0.8 else 4000):
        sensitivity += game["discount"] ** step * np.abs(power - prior @ power) @ grades
        power = moves @ power
    usual = {**game, "constraints": entry.get("constraints")}
    stages = [{**usual, **(game.get("by_context") or {}).get(name, {})} for name in names]
    spans = [np.diff(expit(s["steepness"] * (np.arange(2) - s["threshold"])))[0] for s in stages]
    omega = prior @ spans / (prior @ sensitivity) if game["omega"] is None else game["omega"]
    losses = omega * sensitivity * (sensitivity.max() >= 1e-12 * max(grades))
    return [
        context_table(stages[c], state, losses[c], breached, moves[c])
        for c, context in enumerate(entry["contexts"])
        for breached, state in enumerate(context["states"])
    ]


def context_table(settings: Json, state: Json, loss: float, breached: int, law) -> Table:
    def given(name, absent):
        return np.array(absent if settings.get(name) is None else settings[name], float)

    weights = given("weights", 0) / given("weights", 0).sum()
    exposed, least, most = given("leak_weights", weights), given("at_least", 0), given("at_most", 1)
    vertices = corners(
        [0, 0], [1, 1], [(given("attack_costs", [1, 1]), -np.inf, settings["power"])]
    )
    levels = settings.get("levels") or [None, None]

    def outcome(x, y):
        leak = x @ (exposed * y)
        payoff = expit(settings["steepness"] * (x @ weights - settings["threshold"]))
        payoff += given("attack_fees", [0, 0]) @ y - x @ given("release_costs", [0, 0])
        payoff -= loss * (1 + settings["escalation"] * breached) * leak
        after = np.stack([np.outer(1 - leak, law), np.outer(leak, law)], axis=2)
        return payoff - loss * settings["carryover"] * breached, after.reshape(len(x), -1)

    def allowed(x, slack):
        leak = ((x * exposed) @ vertices.T).max(axis=1)
        fine = ((x >= least - slack) & (x <= most + slack)).all(axis=1)
        fine &= x @ weights >= given("min_accuracy", 0) - slack
        fine &= leak <= given("max_leak", 2) + slack
        for column, steps in zip(x.T, levels, strict=True):
            fine &= steps is None or np.abs(column[:, None] - steps).min(axis=1) <= slack
        if own := settings["constraints"]:
            fine &= within(np.column_stack([x, x @ weights, leak]), rows_of(own, 4), slack)
        return fine

    grid = mesh([np.linspace(0, 1, 41) if each is None else each for each in levels])
    return Table(outcome, allowed, grid, vertices, state, bool(settings.get("mixed")))


def declared_table(saved: Json, state: Json, states: list) -> Table:
    def bilinear(part, x, y):
        products = sum(a * x[:, i] * y[j] for i, j, a in part["xy"])
        return part["constant"] + x @ dense(part["x"]) + dense(part["y"]) @ y + products

    def outcome(x, y):
        payoff, after = bilinear(saved["payoff"], x, y), np.zeros((len(x), max(len(states), 1)))
        for s in saved["sigmoids"]:
            argument = x @ dense(s["terms"]) + s["offset"] - s["inflection"]
            payoff = payoff + s["weight"] * expit(s["steepness"] * argument)
        for move in saved["moves"]:
            after[:, states.index(move["to"])] += bilinear(move["chance"], x, y)
        return payoff, after

    user, adversary = saved["user"], saved["adversary"]
    spans, whole = (
        [sides(v) for v in user["variables"]],
        [v.get("integer") for v in user["variables"]],
    )
    rows = [*rows_of(user), *((a, *span) for a, span in zip(np.eye(2), spans, strict=True))]

    def allowed(x, slack):
        return within(x, rows, slack) & (
            np.abs(x - x.round()) * np.array(whole, bool) <= slack
        ).all(1)

    axes = [np.union1d(np.linspace(*span, 41), np.linspace(0, 1, 11)) for span in spans]
    vertices = corners(*zip(*map(sides, adversary["variables"]), strict=True), rows_of(adversary))
    return Table(outcome, allowed, mesh(axes), vertices, state, saved["mixed"])


def array_table(saved: Json, place: int, state: Json) -> Table:
    moves = np.zeros((8, 2))
    np.add.at(moves, (saved["rows"], saved["next_states"]), saved["chances"])
    rewards, moves = (
        np.reshape(saved["rewards"], (2, 2, 2))[place],
        moves.reshape(2, 2, 2, 2)[place],
    )

    def outcome(x, y):
        return x @ rewards @ y, np.einsum("xa,abn,b->xn", x, moves, y)

    def allowed(x, slack):
        return (x >= -slack).all(axis=1) & (np.abs(x.sum(axis=1) - 1) <= slack)

    return Table(outcome, allowed, np.eye(2), np.eye(2), state, True)


def lies(entry: Json, proof: Any) -> Iterator[str]:
    """What a proof says of an entry that is not so."""
    game, kind = entry.get("game", {}), entry.get("kind")
    discount, horizon, sense = game.get("discount", 0), game.get("horizon"), 1
    if kind is None:
        steps = [context_tables(entry)]
    elif "arrays" in game:
        steps = [
            [array_table(game["arrays"], *each) for each in enumerate(s)] for s in entry["steps"]
        ]
    else:
        stages, states = game.get("stages", [entry.get("stage")]), game.get("states", [])
        sense = 1 if stages[0]["sense"] == "maximize" else -1
        steps = [
            [
                declared_table(stage, state, states)
                for stage, state in zip(stages, step, strict=False)
            ]
            for step in entry.get("steps", [[entry]])
        ]
    own, rivals, scale = [], [], 1.0
    for tables in steps:
        own.append([]), rivals.append([])
        for table in tables:
            state, name = table.state, "action" if kind else "release"
            draws = state.get("mixture") or [{"probability": 1, name: state[name]}]
            x, chances = (np.array([d[key] for d in draws], float) for key in (name, "probability"))
            if "actions" in proof.proved and not table.allowed(x, 2e-7).all():
                yield f"{x} is not allowed"
            mixed = [[chances @ part for part in table.outcome(x, y)] for y in table.vertices]
            own[-1].append([np.array(part)[:, None] for part in zip(*mixed, strict=True)])
            grid = np.vstack([table.grid[table.allowed(table.grid, 0)], x[table.allowed(x, 0)]])
            attacks = [np.array(state["attack"], float)] if table.mixed else table.vertices
            tried = [table.outcome(grid if len(grid) else x, y) for y in attacks]
            rivals[-1].append([np.array(part) for part in zip(*tried, strict=True)])
            scale = max(scale, np.abs(own[-1][-1][0]).max())

    def solved(options):
        values, found = np.zeros(len(steps[-1])), []
        rounds = 1 + int(np.log(1e-16) / np.log(max(discount, 1e-9))) if horizon is None else 1
        for step in options[::-1]:
            for _ in range(rounds):
                values = np.array([(r + discount * p @ values).min(axis=0).max() for r, p in step])
            found = [*values, *found]
        return np.array(found)

    stated = sense * np.array([table.state["value"] for tables in steps for table in tables])
    rounding = 1e-11 * scale + 1e-13 * np.abs(stated)
    if (short := stated - solved(own) - rounding).max() > proof.shortfall:
        yield f"it falls short by {short.max():.3g}, not {proof.shortfall:.3g}"
    if proof.excess is not None:
        over = solved(rivals) - stated - rounding - 1e-7 * scale * any(t.mixed for t in steps[0])
        if over.max() > proof.excess:
            yield f"another policy earns {over.max():.3g} more, not {proof.excess:.3g}"
    allowed = 1e-9 * (1 + abs(entry["value"])) if kind == "stage" else entry["error_bound"]
    if proof.shortfall > (1e-6 if allowed is None else allowed):
        yield f"it passes with a shortfall of {proof.shortfall:.3g}"


def run(entries: list[Json], seeds: range, folder: Path) -> tuple[Counter, list[str]]:
    counts, found, path = Counter(), [], folder / "forged.json"
    for seed in seeds:
        entry = forged(entries[seed % len(entries)], random.Random(seed))
        path.write_text(json.dumps({"format": "privgame-policy", "version": 2, "users": [entry]}))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                proof = pg.prove(path)
            except pg.InputError:
                counts["refused"] += 1
                continue
            game = entry.get("game", {})
            slow = game.get("horizon") is None and game.get("discount", 0) > MOST_DISCOUNT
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
