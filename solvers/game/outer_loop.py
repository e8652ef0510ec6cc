"""Solving a whole game: by the Bellman loop, backwards from its horizon, or in closed form."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from privgame.models.checks import Floats, frozen, refuse_overrides
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy, policy_of
from privgame.models.errors import InputError, PrivgameWarning
from privgame.models.markov import discounted_sum
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import Iteration, MarkovPolicy, Solution
from privgame.models.maxmin.results import Status, status_of
from privgame.models.progress import Progress, silent
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.bellman import bellman_of
from privgame.solvers.game.fixed_play import worst_case
from privgame.solvers.game.loop import DEFAULT_TOLERANCE, Loop, backwards, error_bound, iterate
from privgame.solvers.stage.closed_form import ClosedForm, water_filling
from privgame.solvers.stage.solver import absolute_gap


@overload
def solve_game(
    game: Game, solver: object = ..., tolerance: float = ..., **options: Any
) -> Solution[Policy]: ...


@overload
def solve_game(
    game: MarkovGame, solver: object = ..., tolerance: float = ..., **options: Any
) -> Solution[MarkovPolicy]: ...


def solve_game(  # type: ignore[misc]
    game: MarkovGame,
    solver: object = "auto",
    tolerance: float = DEFAULT_TOLERANCE,
    *,
    backend: str | None = None,
    loop: Loop = Loop.AUTO,
    gap: float = math.inf,
    deadline: Deadline | None = None,
    progress: Progress | None = None,
) -> Solution[MarkovPolicy]:
    """`tolerance` and `gap` are relative to the scale of the payoff."""
    if game.horizon is not None and loop is not Loop.AUTO:
        raise InputError("A game with a horizon is solved backwards, so it has no loop to choose.")
    if isinstance(game, Game):
        refuse_overrides(game, Game)
        if loop is Loop.AUTO and backend is None and _has_closed_form(game, solver):
            return _by_closed_form(game, tolerance)
    bellman, progress = bellman_of(game, solver, backend, deadline), progress or silent
    aim, gap = aimed_at(tolerance, game), gap * min(game.dynamics.scale, 1.0)
    history: list[Iteration] = []
    if game.horizon is None:
        accelerated = loop is not Loop.VALUE_ITERATION
        last, bound, history = iterate(bellman, aim, gap, accelerated, progress)
        steps = [last]
    else:
        steps, bound = backwards(bellman, aim, gap, progress)
    profiles, values = [each.profile for each in steps], [each.values for each in steps]
    if bound is None:  # With no bound to stand behind the iterate, state what the actions earn.
        values = worst_case(game, profiles)[1]
    policy = judged(game, profiles, values, bound, tolerance, bellman.name, bellman.proves)
    if not bellman.proves:
        mark_unproved(bellman.name, policy.error_bound, policy.status)
    return Solution(policy, tuple(history), bellman.solves)


def aimed_at(tolerance: float, game: MarkovGame) -> float:
    """The error bound to aim for. It meets the tolerance as it stands too, if that costs little."""
    scale = game.dynamics.scale
    return max(tolerance * min(scale, 1.0), absolute_gap(min(tolerance, DEFAULT_TOLERANCE), scale))


def judged(
    game: MarkovGame,
    profiles: Sequence[Profile],
    values: Sequence[Floats],
    bound: float | None,
    tolerance: float,
    solver: str,
    proves: bool = True,
) -> MarkovPolicy:
    """The policy, with the status that its bound earns."""
    sizes = np.sort(np.abs(np.concatenate(values)))
    per_step = abs(float(game.initial[game.schedule[0]] @ values[0])) / game.length
    scale = max(game.dynamics.scale, per_step)
    # The rounding of a very long game, or of a huge penalty, may widen the tolerance, but not far.
    rounded = max(1e-3 * float(sizes[(len(sizes) - 1) // 2]), 1e-6 * float(sizes[-1]))
    allowed = tolerance * min(max(scale, rounded), 100 * scale)
    bound = None if game.doubt else bound
    status = status_of(bound, allowed, proves)
    return policy_of(game, profiles, values, bound, status, solver, allowed)


def mark_unproved(solver: str, bound: float | None, status: Status) -> None:
    """The status "claimed" says this where the bounds meet, and nothing else does elsewhere."""
    if bound is not None and status is Status.FEASIBLE:
        message = f"The bound from {solver!r} is its own claim, or its back end's, and unproved."
        warnings.warn(message, PrivgameWarning, stacklevel=4)


def _has_closed_form(game: Game, solver: object) -> bool:
    named = isinstance(solver, str) and solver in ("auto", ClosedForm.name)
    plain = not (game.escalation or game.by_context or game.extensions)
    return plain and (named or isinstance(solver, ClosedForm))


def _by_closed_form(game: Game, tolerance: float) -> Solution[MarkovPolicy]:
    """Without escalation V(c, 0) − V(c, 1) = λ·ℓ(c), so the prices ℓ + γλ·Pℓ are known at once."""
    stage, matrix, columns = game.stage, game.chain.matrix, game.shape[1]
    prices = game.loss + game.discount * game.carryover * (matrix @ game.loss)
    distinct, which = np.unique(prices, return_inverse=True)
    filling = water_filling(stage)
    accuracies, _, stage_values = filling.best(distinct)
    unbreached = discounted_sum(matrix, game.discount, stage_values[which])
    residual = np.abs(stage_values[which] + game.discount * (matrix @ unbreached) - unbreached)
    values = (unbreached[:, None] - game.breach_charges).ravel()
    bound = error_bound(game, values, float(residual.max() + filling.rounding(distinct[-1])))

    releases = filling.release(accuracies)
    # Many prices share a release, such as everything or nothing, and so share its attack.
    _, first, alike = np.unique(accuracies, return_index=True, return_inverse=True)
    attacks = np.array([stage.best_attack(releases[each]) for each in first])[alike]
    attacks *= (distinct > 0)[:, None]
    which = np.repeat(which, columns)
    profile = Profile(game.schedule[0], frozen(releases[which]), frozen(attacks[which]))
    policy = judged(game, [profile], [values], bound, tolerance, ClosedForm.name)
    return Solution(policy, (), len(distinct))
