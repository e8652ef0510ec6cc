"""A plug-in that solves a whole game. Its actions are taken, and the values and bound are ours.

The values V are what its policy earns against the worst adversary, so the optimum is at least V. If
one exact Bellman step raises no value by more than r, then the optimum is at most V + N·r, where N
is the game's longest expected length.
"""

import math
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np

from privgame.models.errors import DeclinedError, InputError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.bellman import AllAtOnce, bellman_of
from privgame.solvers.game.fixed_play import scale_at, worst_case
from privgame.solvers.game.outer_loop import (
    Loop,
    aimed_at,
    error_bound,
    judged,
    solve_game,
)
from privgame.solvers.stage.plugins import BadAnswerError, PlugIn
from privgame.solvers.stage.registry import BUILT_IN, find


def found(solver: object, backend: str | None) -> object:
    """A plug-in, made once. One of our own names stays a name, to be chosen for each stage."""
    ours = isinstance(solver, str) and solver in ("auto", AllAtOnce.name, *BUILT_IN)
    return solver if ours else find(solver, backend)


def has_own_loop(solver: object) -> TypeGuard[PlugIn]:
    return isinstance(solver, PlugIn) and solver.takes_games


def solve_with(
    game: MarkovGame, solver: object, tolerance: float, deadline: Deadline, **options: Any
) -> Solution[MarkovPolicy]:
    """`solve_game`, unless the solver is a plug-in that takes this game whole."""
    if has_own_loop(solver := found(solver, options.get("backend"))):
        if (reason := solver.declines_game(game)) is None:
            if options.get("loop", Loop.AUTO) is not Loop.AUTO or "gap" in options:
                raise InputError(
                    f"The solver {solver.name!r} has its own loop, so takes no loop or gap."
                )
            return _checked(game, solver, tolerance, deadline)
        if not solver.takes_stages:
            raise DeclinedError(f"The solver {solver.name!r} declines this game: {reason}.")
    return solve_game(game, solver, tolerance, deadline=deadline, **options)


def _checked(
    game: MarkovGame, plugged: PlugIn, tolerance: float, deadline: Deadline
) -> Solution[MarkovPolicy]:
    from privgame.validation.checks.given_policies import as_profiles

    room = aimed_at(tolerance, game.dynamics.scale) / game.length
    reply = plugged.policy_for(game, room / 2, deadline)
    try:
        profiles, values = worst_case(game, as_profiles(game, reply))
    except InputError as error:
        fault = f"returned no usable policy. {str(error).rstrip('.')}"
        raise BadAnswerError.of(plugged.name, game, fault) from error
    bellman, rise = bellman_of(game), 0.0
    worths = [game.worth(*each) for each in zip(values[1:], game.schedule[1:], strict=True)]
    worths.append(game.worth(values[0] if game.horizon is None else 0.0))
    matrix_games = game.dynamics.matrices(worths[0]) is not None
    for step, (profile, worth) in enumerate(zip(profiles, worths, strict=True)):
        taken = bellman.step(worth, room / 4, profile.states)
        gap = math.inf if taken.gap is None else max(taken.gap, room / 100)
        rise = max(rise, float(np.abs(taken.values - values[step]).max(initial=0.0)) + gap)
        # Where the user may randomise, a policy's attack is the one that holds every action down.
        mixed = (matrix_games or game.dynamics.stage(s).mixed for s in profile.states.tolist())
        choices = zip(mixed, taken.profile.attacks, profile.attacks, strict=True)
        attacks = tuple(holding if drawn else answer for drawn, holding, answer in choices)
        profiles[step] = replace(profile, attacks=attacks)
    scale = scale_at(game, profiles)
    bound = error_bound(game, np.concatenate(values), rise, scale) if rise < math.inf else None
    policy = judged(game, profiles, values, bound, tolerance, plugged.name)
    return Solution(policy, (), bellman.solves)
