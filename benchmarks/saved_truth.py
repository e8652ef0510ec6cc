"""Evaluate a saved policy from its JSON alone, with none of privgame's code.

Each player has two variables, so a grid of the user's actions can be tried against every vertex of
the adversary's set, by plain value iteration. Where a stage is curved in the attack, best answers
from SciPy join the vertices.
"""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, rel_entr, xlogy

Json = dict[str, Any]
FUNCTIONS = {
    "sigmoid": lambda u, steepness, inflection: expit(steepness * (u - inflection)),
    "power": lambda u, exponent: (np.maximum(u, 0) if exponent % 1 else u) ** exponent,
    "log": np.log,
    "exp": np.exp,
    "abs": np.abs,
    "softplus": lambda u: np.logaddexp(0, u),
    "xlogx": lambda u: xlogy(np.maximum(u, 0), np.maximum(u, 0)),
    "relative_entropy": lambda u, v: rel_entr(np.maximum(u, 0), np.maximum(v, 0)),
    "contest": lambda u, v: u / (u + v),
    "capacity": lambda u, v: np.log1p(u / v),
    "weighted": lambda u, v, inner: v * applied(inner, u),
}


def applied(function: Json, *arguments):
    parameters = {name: each for name, each in function.items() if name != "kind"}
    return FUNCTIONS[function["kind"]](*arguments, **parameters)


class Table(NamedTuple):
    """`outcome(x, y)` gives payoffs and laws of the next state, for rows of x against one y."""

    outcome: Any
    allowed: Any
    grid: np.ndarray
    vertices: np.ndarray
    state: Json
    mixed: bool
    margin: float = 0.0
    """How far above the best answer those in `vertices` may be, as a share of the payoff."""


def corners(lower, upper, rows) -> np.ndarray:
    """Of a polygon whose rows are (coefficients, lower, upper), found in exact fractions."""
    rows = [*rows, *zip(np.eye(2), lower, upper, strict=True)]
    rows = [(*map(Fraction, a.tolist()), float(low), float(high)) for a, low, high in rows]
    lines = [(a, b, Fraction(end)) for a, b, *ends in rows for end in ends if np.isfinite(end)]
    points = {
        ((u * d - b * v) / (a * d - b * c), (a * v - u * c) / (a * d - b * c))
        for (a, b, u), (c, d, v) in itertools.combinations(lines, 2)
        if a * d != b * c
    }
    fit = [(x, y) for x, y in points if all(lo <= a * x + b * y <= hi for a, b, lo, hi in rows)]
    return np.array(fit, float)


def within(points, rows, slack):
    fine = np.ones(len(points), bool)
    for a, low, high in rows:
        give = slack * ((1 + np.abs(points)) @ np.abs(a))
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
        for term in saved["terms"]:
            arguments = (
                x @ dense(each.get("x", ())) + dense(each.get("y", ())) @ y + each["offset"]
                for each in term["arguments"]
            )
            payoff = payoff + term["weight"] * applied(term["function"], *arguments)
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
    table = Table(outcome, allowed, mesh(axes), vertices, state, saved["mixed"])
    curved = any("y" in each for term in saved["terms"] for each in term["arguments"])
    return with_best_answers(table) if curved and not states else table


def with_best_answers(table: Table) -> Table:
    """To the stated play, and then to whichever action does best against those found so far."""
    count, attacks = len(table.vertices), [*table.vertices]
    x, chances = play_of(table.state, "action")
    grid = np.vstack([table.grid[table.allowed(table.grid, 0)], x])
    least = np.min([table.outcome(grid, y)[0] for y in attacks], axis=0)
    unit, tried = np.abs(table.outcome(x, attacks[0])[0]).max() + np.ptp(least) or 1.0, set()
    while True:
        shares = minimize(
            lambda s, x=x, p=chances: p @ table.outcome(x, s @ table.vertices / s.sum())[0] / unit,
            np.full(count, 1 / count),
            bounds=[(1e-14, 1)] * count,
            method="SLSQP",
            tol=1e-15,
        ).x
        attacks.append(shares @ table.vertices / shares.sum())
        least = np.minimum(least, table.outcome(grid, attacks[-1])[0])
        if (best := int(least.argmax())) in tried:
            return table._replace(vertices=np.array(attacks), margin=1e-6)
        x, chances, tried = grid[[best]], np.ones(1), tried | {best}


def play_of(state: Json, name: str) -> tuple[np.ndarray, np.ndarray]:
    draws = state.get("mixture") or [{"probability": 1, name: state[name]}]
    x, chances = (np.array([d[key] for d in draws], float) for key in (name, "probability"))
    return x, chances / chances.sum()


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


def length_of(game: Json) -> float:
    """The number of steps that matter, if the file is right."""
    return game.get("horizon") or max(game.get("lengths") or [1 / (1 - game.get("discount", 0))])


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
    own, rivals, scale = [], [], float(kind is None)
    for tables in steps:
        own.append([]), rivals.append([])
        for table in tables:
            state, name = table.state, "action" if kind else "release"
            x, chances = play_of(state, name)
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
        rounds = 1 if horizon or not game else int(37 * length_of(game))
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
        margin = max(1e-7 * t.mixed + t.margin for t in steps[0])
        over = solved(rivals) - stated - rounding - scale * margin
        if over.max() > proof.excess:
            yield f"another policy earns {over.max():.3g} more, not {proof.excess:.3g}"
    size = scale + np.abs(stated).max()
    gap = entry.get("error_bound")
    if kind == "stage" and entry["bound"] is not None:
        gap = sense * (entry["bound"] - entry["value"])
    if proof.shortfall > (1e-6 * size if kind == "stage" or gap is None else gap):
        yield f"it passes with a shortfall of {proof.shortfall:.3g}"
    if gap is not None and (proof.excess is None or proof.excess > gap + 1e-6 * size):
        yield f"it passes with a bound of {gap:.3g}, and an excess of {proof.excess}"
    promised = max(1e-3 * size, 2 * (entry.get("tolerance") or 0))
    if entry["status"] != "feasible" and (proof.regret is None or proof.regret > promised):
        yield f"it passes as {entry['status']}, with a regret of {proof.regret}"
