"""The exact values of fixed play, and each player's best reply to the other's.

Profiles and values are lists by step of the game's schedule, which has one step where there is no
horizon. Values are in the sense of the standard form.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import SolverError
from privgame.models.markov import discounted_sum
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.solvers.game.matrix_games import single_best
from privgame.solvers.stage import replies
from privgame.solvers.stage.plays import LOOSENESS
from privgame.solvers.stage.problem import problem_of

_MOST_ROUNDS = 10_000
# One player's best actions for one step, and the most by which any can fall short of the best.
_Reply = Callable[[MarkovGame, Profile, Floats], tuple[Profile, float]]
# The profiles, their values, and the most that any other actions of that player gain over those.
_Replies = tuple[list[Profile], list[Floats], float]


def pair_values(game: MarkovGame, profiles: Sequence[Profile]) -> list[Floats]:
    """The values when both players keep to the profiles."""
    if game.horizon is not None:
        return _backwards(game, profiles, lambda _, profile, __: (profile, 0.0))[1]
    payoffs, moves = game.dynamics.outcomes(profiles[0]).expected()
    return [discounted_sum(moves, game.discount, payoffs)]


def worst_case(game: MarkovGame, profiles: Sequence[Profile]) -> tuple[list[Profile], list[Floats]]:
    """The profiles with the attacks that hurt the user most, and their values."""
    return _best(game, profiles, _adversary, -1)[:2]


def best_reply(game: MarkovGame, profiles: Sequence[Profile]) -> _Replies:
    """The profiles with the user's best actions against their attacks."""
    return _best(game, profiles, _user, 1)


def scale_at(game: MarkovGame, profiles: Sequence[Profile]) -> float:
    """The scale by which a play is judged. Loose bounds raise it no more than a stage's."""
    dynamics, most = game.dynamics, LOOSENESS
    if dynamics.scale <= most or dynamics.matrices(game.worth(0.0)) is not None:
        return dynamics.scale
    for profile in profiles:
        for entry, state in enumerate(profile.states.tolist()):
            play = profile.draws(entry), profile.attacks[entry]
            most = max(most, problem_of(dynamics.stage(state)).most_scale(*play))
            if most >= dynamics.scale:
                return dynamics.scale
    return most


def _best(game: MarkovGame, profiles: Sequence[Profile], reply: _Reply, sign: int) -> _Replies:
    """Against fixed play a player faces a Markov decision process: this is policy iteration."""
    if game.horizon is not None:
        return _backwards(game, profiles, reply)
    # The user's own play is often the best already. The attacks may not have been chosen yet.
    worth = game.worth(pair_values(game, profiles)[0] if sign > 0 else 0.0)
    profile, shortfall = reply(game, profiles[0], worth)
    (values,) = pair_values(game, [profile])
    if not game.discount:
        return [profile], [values], shortfall
    for _ in range(_MOST_ROUNDS):
        last, worth = worth, game.worth(values)
        if sign < 0 and game.dynamics.same_attacks(last, worth):
            return [profile], [values], 0.0
        rival, shortfall = reply(game, profile, worth)
        gain = max(float((sign * (_once(game, rival, worth) - values)).max()), 0.0)
        # Switching only for a clear gain keeps rounding from causing a cycle.
        noise = shortfall + 64 * sys.float_info.epsilon * float(np.abs(values).max())
        if gain <= noise or sign * ((better := pair_values(game, [rival])[0]) - values).sum() <= 0:
            return [profile], [values], (gain + shortfall) * game.length
        profile, values = rival, better
    raise SolverError(f"A best reply had not converged in {_MOST_ROUNDS:,} rounds.")


def _backwards(game: MarkovGame, profiles: Sequence[Profile], reply: _Reply) -> _Replies:
    played, values, worth, widest = [], [], game.worth(0.0), 0.0
    for given in reversed(profiles):
        profile, shortfall = reply(game, given, worth)
        played.append(profile)
        values.append(_once(game, profile, worth))
        worth, widest = game.worth(values[-1], profile.states), max(widest, shortfall)
    return played[::-1], values[::-1], widest * game.length


def _once(game: MarkovGame, profile: Profile, worth: Floats) -> Floats:
    """The values of playing a profile for one step."""
    entries, chances, payoffs, moves = game.dynamics.outcomes(profile)
    totals = chances * (payoffs + moves @ worth)
    return np.bincount(entries, totals, len(profile.states)).astype(np.float64)


def _adversary(game: MarkovGame, profile: Profile, worth: Floats) -> tuple[Profile, float]:
    if (matrices := game.dynamics.matrices(worth)) is not None:
        payoffs = np.einsum("sa,sab->sb", np.asarray(profile.points), matrices)
        return replace(profile, attacks=single_best(-payoffs)), 0.0
    stages = game.dynamics.condensed.stages_at(profile.states.tolist(), worth)
    attacks = tuple(
        problem_of(stage).best_answer(profile.draws(entry)) for entry, stage in enumerate(stages)
    )
    return replace(profile, attacks=attacks), 0.0


def _user(game: MarkovGame, profile: Profile, worth: Floats) -> tuple[Profile, float]:
    if (matrices := game.dynamics.matrices(worth)) is not None:
        payoffs = np.einsum("sab,sb->sa", matrices, np.asarray(profile.attacks))
        return Profile(profile.states, single_best(payoffs), profile.attacks), 0.0
    stages = game.dynamics.condensed.stages_at(profile.states.tolist(), worth)
    gap, points, shortfall = replies.REPLY_GAP * scale_at(game, [profile]), [], 0.0
    for stage, attack in zip(stages, profile.attacks, strict=True):
        point, bound = replies.best_reply(stage, attack, gap)
        points.append(point)
        shortfall = max(shortfall, bound - problem_of(stage).against(attack).value(point))
    return Profile(profile.states, tuple(points), profile.attacks), shortfall
