"""Solving a whole game: value iteration, policy iteration, or the game's own closed form.

The Bellman operator T is a γ-contraction. If V is one step from W, with stage gaps of at most ε,
then the optimal values and those of the step's own policy both lie within

    (ε + γ·max|V − W|) / (1 − γ)

of V. That holds for any W, so an accelerated loop reports the same bound as a plain one.
"""

import enum
import math
import sys
from typing import NoReturn

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.context.game import Game
from privgame.models.context.markov import discounted_sum
from privgame.models.context.policy import Iteration, Plays, Policy, Solution
from privgame.models.context.results import Draw
from privgame.models.errors import InputError, nearest
from privgame.solvers.game.bellman import BellmanStep, Progress, StageMemo, step
from privgame.solvers.game.evaluation import worst_values
from privgame.solvers.stage.closed_form import ClosedForm, water_filling
from privgame.solvers.stage.solver import Deadline, Solver

DEFAULT_TOLERANCE = 1e-6
_PATIENCE = 5  # steps without a smaller change, after which a method is given up
_PLAIN_UP_TO_DISCOUNT = 0.9


class Loop(enum.StrEnum):
    AUTO = "auto"
    VALUE_ITERATION = "value-iteration"
    POLICY_ITERATION = "policy-iteration"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise InputError(f"There is no loop {value!r}.{nearest(str(value), map(str, cls))}")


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
    if loop is Loop.AUTO:
        if isinstance(solver, ClosedForm) and not game.escalation:
            return _by_closed_form(game, solver, tolerance)
        slow = game.escalation or game.discount > _PLAIN_UP_TO_DISCOUNT
        loop = Loop.POLICY_ITERATION if slow else Loop.VALUE_ITERATION
    deadline = deadline or Deadline()
    # The stage gaps get a third of the tolerance, since they also feed the change between steps.
    stage_gap = min(gap, tolerance * (1 - game.discount) / 3)
    memo = StageMemo(game.stage, solver, stage_gap, deadline, progress)
    last, bound, history = _iterate(game, memo, tolerance, loop is Loop.POLICY_ITERATION, deadline)
    stages = last.stages
    # With no bound to stand behind the iterate, state what the releases really earn.
    values = worst_values(game, stages.qualities, stages.leaks)[0] if bound is None else last.values
    parts = (stages.plays, stages.attacks, last.prices, values)
    return _solution(game, solver, tolerance, parts, bound, history, memo.solves)


def _iterate(
    game: Game, memo: StageMemo, tolerance: float, accelerated: bool, deadline: Deadline
) -> tuple[BellmanStep, float | None, list[Iteration]]:
    """The best step taken, and its bound.

    Accelerated, each step starts from the exact value of the last step's policy (Hoffman and
    Karp). If that stops helping, plain steps take over; if those stop too, noise has been reached.
    """
    discount, values = game.discount, np.zeros(game.shape)
    history: list[Iteration] = []
    best: tuple[float, BellmanStep, float | None] | None = None
    smallest_change, stalled = math.inf, 0
    while True:
        taken = step(game, values, memo)
        change, gap = float(np.abs(taken.values - values).max()), taken.stages.gap
        bound = None if gap is None else _error_bound(game, taken.values, gap + discount * change)
        history.append(Iteration(change, bound))
        distance = (gap or 0.0) + discount * change
        # Past the deadline a solver with no bound may answer anything, so its step cannot win.
        if best is None or (distance < best[0] and not (gap is None and deadline.passed)):
            best = distance, taken, bound
        if discount * change <= tolerance * (1 - discount) / 3 or deadline.passed:
            break
        stalled = 0 if change < smallest_change else stalled + 1
        smallest_change = min(smallest_change, change)
        if stalled >= _PATIENCE:
            if not accelerated:
                break
            accelerated, smallest_change, stalled = False, math.inf, 0
        values = taken.values
        if accelerated:
            values, _ = worst_values(game, taken.stages.qualities, taken.stages.leaks)
    return best[1], best[2], history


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
    bound = _error_bound(game, values, float(residual.max() + filling.rounding(distinct).max()))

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


def _error_bound(game: Game, values: Floats, residual: float) -> float:
    """From a bound on |TV − V|, with the error in the sensitivities and rounding added."""
    rewards = game.loss_error * (1 + game.escalation + game.carryover)
    rounding = 32 * sys.float_info.epsilon * (1 + float(np.abs(values).max()))
    return (residual + rewards + rounding) / (1 - game.discount)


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
    status = solver.status(bound, tolerance)
    code = tuple(each for each in game.stage.extensions if each in ("constraints", "quality"))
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
