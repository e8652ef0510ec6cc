"""Seeded synthetic stages and games for `compare`."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from privgame.api.plain_games import declared, declared_game
from privgame.api.stochastic import StochasticGame
from privgame.models.checks import Floats, one_of
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.validation.checks.evaluating import Subject

Random = np.random.Generator
Data = dict[str, Any]


def _paper(random: Random, count: int, **further: Any) -> Stage:
    """The price is near those at which the release is neither everything nor nothing."""
    weights = random.dirichlet(np.full(count, 2.0))
    power = int(random.integers(1, count // 3 + 2))
    price = random.uniform(0.4, 1.1) / np.sort(weights)[-power:].sum()
    return Stage(weights, power, price, random.uniform(6, 20), random.uniform(0.5, 0.8), **further)


def _limits(random: Random, count: int) -> Stage:
    return _paper(random, count).replace(
        attack_costs=random.uniform(0.5, 2, count),
        at_least=random.choice([0, 0, 0.2], count),
        at_most=random.choice([1, 1, 0.8], count),
        min_accuracy=0.3,
    )


def _costs(random: Random, count: int) -> Stage:
    return _paper(random, count).replace(
        release_costs=random.uniform(0, 0.4 / count, count),
        leak_weights=random.dirichlet(np.full(count, 2.0)),
        attack_fees=random.uniform(0, 0.5 / count, count),
    )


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


def _contexts(random: Random, count: int) -> Game:
    """With escalation, the game has no closed form."""
    chain = Chain((np.eye(count) + random.dirichlet(np.full(count, 0.3), count)) / 2)
    return Game(chain, ["0"], random.dirichlet([2, 2, 2]), 1, carryover=0.3, escalation=1)


def _arrays(random: Random, count: int) -> Subject:
    transitions = random.dirichlet(np.full(count, 3 / count), (count, 4, 4))
    rewards = random.uniform(-1, 1, (count, 4, 4))
    return StochasticGame.from_arrays(rewards, transitions, 0.9, may_end=True)


def _moves(
    random: Random, count: int, discount: float = 0.8, horizon: int | None = None
) -> Subject:
    """States in a ring. The more that leaks, the more likely play moves on to the next."""
    states = [_sigmoids(random, 1) for _ in range(count)]
    for place, state in enumerate(states):
        stay = 0.7 * state["payoff"]
        stay[-1, -1], leave = 0.8, -stay
        leave[-1, -1] = 0.2
        state["moves"] = [(place, stay), ((place + 1) % count, leave)]
    return declared_game(states, discount, horizon)


# How each suite draws a stage or a game of a size, and its sizes.
SUITES: dict[str, tuple[Callable[[Random, int], Subject], tuple[int, ...]]] = {
    "paper": (_paper, (3, 10, 30, 100, 300)),
    "limits": (_limits, (3, 10, 30, 100)),
    "costs": (_costs, (3, 10, 30, 100)),
    "levels": (partial(_paper, levels=[0, 0.5, 1]), (3, 6, 12)),
    "mixed": (partial(_paper, mixed=True), (3, 6, 12)),
    "sigmoids": (lambda random, count: declared(_sigmoids(random, count)), (2, 4, 6)),
    "curved": (lambda random, count: declared(_curved(random, count)), (3, 10, 30)),
    "contexts": (_contexts, (3, 6, 12)),
    "arrays": (_arrays, (3, 10, 30)),
    "moves": (_moves, (3, 6, 12)),
    "horizon": (lambda random, steps: _moves(random, 3, 1, steps), (4, 8, 16)),
}


def drawn(names: Iterable[str], seed: int) -> dict[str, Subject]:
    """Named as in "paper-30-b". Each is the same whichever other suites are asked for."""
    games: dict[str, Subject] = {}
    for name in names:
        draw, sizes = SUITES[one_of("suite", name, SUITES)]
        for size in sizes:
            random = np.random.default_rng([seed, size, *name.encode()])
            games |= {f"{name}-{size}-{copy}": draw(random, size) for copy in "ab"}
    return games
