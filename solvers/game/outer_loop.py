"""Solving a whole context game: by the Bellman loop, or by the game's own closed form."""

import math

import numpy as np

from privgame.models.checks import Floats, frozen, refuse_overrides
from privgame.models.context.game import Game
from privgame.models.context.policy import Plays, Policy, Solution
from privgame.models.markov import discounted_sum
from privgame.models.maxmin.results import Draw, status_of
from privgame.models.maxmin.solution import Iteration
from privgame.models.progress import Progress
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.bellman import Bellman, error_bound
from privgame.solvers.game.loop import DEFAULT_TOLERANCE, Loop, iterate, stage_gap
from privgame.solvers.stage.closed_form import ClosedForm, water_filling
from privgame.solvers.stage.solver import Solver

_PLAIN_UP_TO_DISCOUNT = 0.9


def solve_game(
    game: Game,
    solver: Solver,
    tolerance: float = DEFAULT_TOLERANCE,
    *,
    loop: Loop = Loop.AUTO,
    gap: float = math.inf,
    deadline: Deadline | None = None,
    progress: Progress | None = None,
) -> Solution:
    refuse_overrides(game, Game)
    if loop is Loop.AUTO:
        if isinstance(solver, ClosedForm) and not game.escalation and not game.by_context:
            return _by_closed_form(game, solver, tolerance)
        slow = game.escalation or game.discount > _PLAIN_UP_TO_DISCOUNT
        loop = Loop.POLICY_ITERATION if slow else Loop.VALUE_ITERATION
    deadline = deadline or Deadline()
    bellman = Bellman(
        game, solver, min(gap, stage_gap(tolerance, game.discount)), deadline, progress
    )
    accelerated = loop is Loop.POLICY_ITERATION
    last, bound, history = iterate(bellman, np.zeros(game.shape), tolerance, accelerated, deadline)
    # With no bound to stand behind the iterate, state what the releases really earn.
    values = last.stages.earned(game) if bound is None else last.values
    parts = (last.stages.plays, last.stages.attacks, last.prices, values)
    return _solution(game, solver, tolerance, parts, bound, history, bellman.solves)


def _by_closed_form(game: Game, solver: Solver, tolerance: float) -> Solution:
    """Without escalation V(c, 0) − V(c, 1) = λ·ℓ(c), so the prices ℓ + γλ·Pℓ are known at once."""
    stage, matrix, columns = game.stage, game.chain.matrix, game.shape[1]
    prices = game.loss + game.discount * game.carryover * (matrix @ game.loss)
    distinct, places = np.unique(prices, return_inverse=True)
    filling = water_filling(stage)
    accuracies, _, stage_values = filling.best(distinct)
    unbreached = discounted_sum(matrix, game.discount, stage_values[places])
    residual = np.abs(stage_values[places] + game.discount * (matrix @ unbreached) - unbreached)
    values = unbreached[:, None] - game.breach_charges
    bound = error_bound(game, values, float(residual.max() + filling.rounding(distinct[-1])))

    releases = frozen(filling.release(accuracies))
    # Many prices share a release, such as everything or nothing, and so share its attack.
    _, first, alike = np.unique(accuracies, return_index=True, return_inverse=True)
    attacks = np.array([stage.best_attack(releases[each]) for each in first])[alike]
    attacks *= (distinct > 0)[:, None]
    rows = [((Draw(1.0, release),),) * columns for release in releases]
    parts = (
        tuple(rows[place] for place in places.tolist()),
        np.repeat(attacks[places][:, None], columns, axis=1),
        np.repeat(prices[:, None], columns, axis=1),
        values,
    )
    return _solution(game, solver, tolerance, parts, bound, [], len(distinct))


def _solution(
    game: Game,
    solver: Solver,
    tolerance: float,
    parts: tuple[Plays, Floats, Floats, Floats],
    bound: float | None,
    history: list[Iteration],
    solves: int,
) -> Solution:
    plays, attacks, prices, values = parts
    status = status_of(bound, tolerance, solver.proves)
    code = tuple(each for each in ("constraints", "quality") if each in game.extensions)
    policy = Policy(
        game,
        plays,
        frozen(attacks),
        frozen(prices),
        frozen(values),
        bound,
        status,
        solver.name,
        custom_code=code,
    )
    return Solution(policy, policy.value, bound, status, solver.name, tuple(history), solves)
