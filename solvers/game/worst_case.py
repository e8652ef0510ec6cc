"""The exact values of fixed strategies in a stochastic game, and the adversary's best answer.

Values are in the sense of the standard form. They have an array for each step of the game's
schedule, and so a single one where there is no horizon.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.errors import SolverError
from privgame.models.markov import DENSE_UP_TO, discounted_sum
from privgame.models.maxmin.dynamics import Arrays, Profile
from privgame.models.maxmin.stochastic import MarkovGame

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_ROUNDS = 10_000


def worth_of(game: MarkovGame, places: Integers | slice, values: Floats | float) -> Floats:
    """The discounted values of some states, among zeros. The last zero is for `BEYOND`."""
    worth = np.zeros(len(game.states) + 1)
    worth[:-1][places] = game.discount * values
    return worth


def for_ever(moves: "csr_array", discount: float, payoffs: Floats) -> Floats:
    """The V with V = payoffs + discount·moves·V."""
    matrix = moves.toarray() if len(payoffs) <= DENSE_UP_TO else moves
    return discounted_sum(matrix, discount, payoffs)


def pair_values(game: MarkovGame, profiles: Sequence[Profile]) -> list[Floats]:
    if game.horizon is not None:
        return _backwards(game, profiles, answer=False)[1]
    payoffs, moves = game.dynamics.outcomes(profiles[0]).expected()
    return [for_ever(moves, game.discount, payoffs)]


def worst_case(game: MarkovGame, profiles: Sequence[Profile]) -> tuple[list[Profile], list[Floats]]:
    """The profiles with the attacks that hurt the user most, and their values.

    The adversary faces a Markov decision process, which policy iteration solves.
    """
    if game.horizon is not None:
        return _backwards(game, profiles, answer=True)
    profile = _answered(game, profiles[0], worth_of(game, slice(None), 0.0))
    (values,) = pair_values(game, [profile])
    for _ in range(_MOST_ROUNDS):
        worth = worth_of(game, slice(None), values)
        rival = _answered(game, profile, worth)
        # Switching only for a clear gain keeps rounding from causing a cycle.
        noise = 64 * sys.float_info.epsilon * float(np.abs(values).max())
        if (_once(game, profile, worth) - _once(game, rival, worth)).max() <= noise:
            return [profile], [values]
        (lower,) = pair_values(game, [rival])
        if (lower - values).sum() >= 0:
            return [profile], [values]
        profile, values = rival, lower
    raise SolverError(f"The adversary's best answer had not settled in {_MOST_ROUNDS:,} rounds.")


def _backwards(
    game: MarkovGame, profiles: Sequence[Profile], answer: bool
) -> tuple[list[Profile], list[Floats]]:
    played, values, worth = [], [], worth_of(game, slice(None), 0.0)
    for profile in reversed(profiles):
        played.append(_answered(game, profile, worth) if answer else profile)
        values.append(_once(game, played[-1], worth))
        worth = worth_of(game, profile.places, values[-1])
    return played[::-1], values[::-1]


def _once(game: MarkovGame, profile: Profile, worth: Floats) -> Floats:
    """The values of playing a profile for one step."""
    entries, chances, payoffs, moves = game.dynamics.outcomes(profile)
    totals = chances * (payoffs + moves @ worth[:-1])
    return np.bincount(entries, totals, len(profile.places)).astype(np.float64)


def _answered(game: MarkovGame, profile: Profile, worth: Floats) -> Profile:
    """The profile with the adversary's best answer in each state, for one step."""
    dynamics = game.dynamics
    if isinstance(dynamics, Arrays):
        payoffs = np.einsum("sa,sab->sb", np.asarray(profile.points), dynamics.matrices(worth[:-1]))
        answers = np.zeros_like(payoffs)
        answers[profile.places, payoffs.argmin(axis=1)] = 1.0
        return replace(profile, attacks=answers)
    from privgame.solvers.stage.problem import problem_of

    attacks = []
    for place, point in zip(profile.places.tolist(), profile.points, strict=True):
        stage, successors = dynamics.stage(place)
        attacks.append(problem_of(stage.at_prices(worth[successors].tolist())).answer_to(point))
    return replace(profile, attacks=tuple(attacks))
