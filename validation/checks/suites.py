"""Seeded synthetic stages and games for `compare`, as the data that `api.plain_games` builds."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from privgame.models.checks import Floats, one_of

Random = np.random.Generator
Data = dict[str, Any]
_OF_EACH_SIZE = 2


def _paper(random: Random, count: int) -> Data:
    """The price is near those at which the release is neither everything nor nothing."""
    weights = random.dirichlet(np.full(count, 2.0))
    power = int(random.integers(1, count // 3 + 2))
    price = random.uniform(0.4, 1.1) / np.sort(weights)[-power:].sum()
    shape = {"steepness": random.uniform(6, 20), "threshold": random.uniform(0.5, 0.8)}
    return {"weights": weights, "power": power, "price": price, **shape}


def _limits(random: Random, count: int) -> Data:
    return _paper(random, count) | {
        "attack_costs": random.uniform(0.5, 2, count),
        "at_least": random.choice([0, 0, 0.2], count),
        "at_most": random.choice([1, 1, 0.8], count),
        "min_accuracy": 0.3,
    }


def _costs(random: Random, count: int) -> Data:
    return _paper(random, count) | {
        "release_costs": random.uniform(0, 0.4 / count, count),
        "leak_weights": random.dirichlet(np.full(count, 2.0)),
        "attack_fees": random.uniform(0, 0.5 / count, count),
    }


def _budgeted(count: int, budget: float, least: float = 0.0) -> Data:
    bounds = {"lower": [least] * count, "upper": [1] * count}
    return bounds | {"rows": [[1] * count], "floors": [None], "ceilings": [budget]}


def _term(kind: str, weight: float, *arguments: Floats) -> Data:
    return {"function": {"kind": kind}, "weight": weight, "arguments": arguments}


def _sigmoids(random: Random, count: int) -> Data:
    """Each app reads about half of the sensors."""
    sensors = count + 3
    reads = random.random((count, sensors)) * (random.random((count, sensors)) < 0.5) + 0.01
    steepness, weights = random.uniform(6, 14, count), random.dirichlet(np.full(count, 3.0))
    slopes = steepness[:, None] * reads / reads.sum(axis=1, keepdims=True)
    rows = np.column_stack([slopes, 0 * slopes, -steepness * random.uniform(0.5, 0.8, count)])
    return {
        "x": {"lower": [0] * sensors, "upper": [1] * sensors},
        "y": _budgeted(sensors, sensors // 2),
        "terms": [_term("sigmoid", *each) for each in zip(weights, rows, strict=True)],
        "payoff": -np.diag([*random.dirichlet(np.full(sensors, 2.0)), 0]),
    }


def _curved(random: Random, count: int) -> Data:
    """Both players share out a budget. A site is a jammed channel, a contest or a leaky log."""
    x, y, (one,) = np.split(np.eye(2 * count + 1), [count, 2 * count])
    kinds = np.resize(["capacity", "contest", "log"], count).tolist()
    prizes, noises = random.uniform(0.5, 2, count), random.uniform(0.05, 0.5, (count, 1)) * one
    arguments = [
        [x[i] + noises[i]] if kind == "log" else [x[i], y[i] + noises[i]]
        for i, kind in enumerate(kinds)
    ]
    return {
        "x": _budgeted(count, count / 2, 0.001),
        "y": _budgeted(count, count / 3),
        "terms": [_term(kinds[i], prizes[i], *arguments[i]) for i in range(count)],
        "payoff": -np.diag([*random.uniform(0, 0.5, count), 0]),
    }


def _contexts(random: Random, count: int) -> Data:
    """With escalation, the game has no closed form."""
    matrix = (np.eye(count) + random.dirichlet(np.full(count, 0.3), count)) / 2
    stage = {"weights": random.dirichlet(np.full(3, 2.0)), "power": 1}
    settings = {"sensitive": ["0"], "carryover": 0.3, "escalation": 1, **stage}
    return {"contexts": {"matrix": matrix, **settings}, "discount": 0.8}


def _arrays(random: Random, count: int) -> Data:
    transitions = random.dirichlet(np.full(count, 3 / count), (count, 4, 4))
    rewards = random.uniform(-1, 1, (count, 4, 4))
    return {"arrays": {"rewards": rewards, "transitions": transitions}, "discount": 0.9}


def _moves(random: Random, count: int) -> Data:
    """States in a ring. The more that leaks, the more likely play moves on to the next."""
    states = [_sigmoids(random, 1) for _ in range(count)]
    for place, state in enumerate(states):
        stay = 0.7 * state["payoff"]
        stay[-1, -1], leave = 0.8, -stay
        leave[-1, -1] = 0.2
        state["moves"] = [(place, stay), ((place + 1) % count, leave)]
    return {"states": states, "discount": 0.8}


# How each suite draws a stage or a game of a size, and its sizes.
SUITES: dict[str, tuple[Callable[[Random, int], Data], tuple[int, ...]]] = {
    "paper": (lambda r, k: {"stage": _paper(r, k)}, (3, 10, 30, 100, 300)),
    "limits": (lambda r, k: {"stage": _limits(r, k)}, (3, 10, 30, 100)),
    "costs": (lambda r, k: {"stage": _costs(r, k)}, (3, 10, 30, 100)),
    "levels": (lambda r, k: {"stage": _paper(r, k) | {"levels": [0, 0.5, 1]}}, (3, 6, 12)),
    "mixed": (lambda r, k: {"stage": _paper(r, k) | {"mixed": True}}, (3, 6, 12)),
    "sigmoids": (lambda r, k: {"declared": _sigmoids(r, k)}, (2, 4, 6)),
    "curved": (lambda r, k: {"declared": _curved(r, k)}, (3, 10, 30)),
    "contexts": (_contexts, (3, 6, 12)),
    "arrays": (_arrays, (3, 10, 30)),
    "moves": (_moves, (3, 6, 12)),
    "horizon": (lambda r, k: _moves(r, 3) | {"discount": 1, "horizon": k}, (4, 8, 16)),
}


def drawn(names: Iterable[str], seed: int) -> dict[str, Data]:
    """Named as in "paper-30-b". Each is the same whichever other suites are asked for."""
    games = {}
    for name in names:
        draw, sizes = SUITES[one_of("suite", name, SUITES)]
        for size in sizes:
            random = np.random.default_rng([seed, size, *name.encode()])
            for copy in range(_OF_EACH_SIZE):
                games[f"{name}-{size}-{chr(ord('a') + copy)}"] = draw(random, size)
    return games
