"""A plug-in that takes a whole game: a new outer loop, on our own solvers for the stages.

    privgame conform plugin/strategy_iteration.py:StrategyIteration

It is the method of Hoffman and Karp, "On Nonterminating Stochastic Games" (1966): evaluate the
user's policy against the worst adversary, and then improve it by one Bellman step. If that step
raises no value by more than r, the policy loses at most r times the game's expected length.
"""

import math
import time

import numpy as np

import privgame as pg

GAP, MOST_ROUNDS = 1e-9, 200


class StrategyIteration:
    """Evaluates a policy exactly, and improves it by one Bellman step."""

    name = "strategy-iteration"

    def solve_game(
        self, game: pg.MarkovGame, *, tolerance: float, time_limit: float | None
    ) -> object:
        if game.horizon is not None:
            return backwards(game, game.horizon)
        deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
        step = pg.bellman_step(game, gap=GAP)
        for _ in range(MOST_ROUNDS):
            values = pg.evaluate(game, step.plays).values
            step = pg.bellman_step(game, values, gap=GAP)
            rise = np.abs(step.values - values).max()
            if rise * game.length <= tolerance or time.monotonic() > deadline:
                break
        return step.plays


def backwards(game: pg.MarkovGame, horizon: int) -> object:
    """With a horizon the policy depends on the step, and one pass from the end is exact."""
    steps = [pg.bellman_step(game, gap=GAP)]
    while len(steps) < horizon:
        steps.insert(0, pg.bellman_step(game, steps[0].values, gap=GAP))
    return lambda state, step: steps[step].plays[state]
