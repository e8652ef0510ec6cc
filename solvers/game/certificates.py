"""The trees that let `prove` bound a stochastic game's policy."""

import math

from privgame.models.maxmin.dynamics import Arrays
from privgame.models.maxmin.statements import GameStatement
from privgame.models.maxmin.strategies import StochasticPolicy
from privgame.solvers.game.worst_case import worth_of
from privgame.solvers.stage.certificates import Forest


def certified_game(policy: StochasticPolicy) -> GameStatement:
    """In a game from arrays, the adversary's own strategies are the bound."""
    game, bound, forest, trees = policy.game, policy.error_bound, Forest(), {}
    if bound is None or isinstance(game.dynamics, Arrays):
        return GameStatement(policy, policy.value, {})
    values = [game.sense * each for each in policy.step_values]
    # What each step adds to the bound, if all add the same.
    steps, discount = math.inf if game.horizon is None else game.horizon, game.discount
    room = bound * (1 / steps if discount == 1 else (1 - discount) / (1 - discount**steps))
    for step, profile in enumerate(policy.profiles):
        after = step if game.horizon is None else step + 1
        future = (slice(None), 0.0) if after == steps else (game.schedule[after], values[after])
        worth = worth_of(game, *future)
        for entry, place in enumerate(profile.places.tolist()):
            stage, successors = game.dynamics.stage(place)
            priced, ceiling = (
                stage.at_prices(worth[successors].tolist()),
                values[step][entry] + room,
            )
            if tree := forest.grow(priced, profile.draws(entry), profile.attacks[entry], ceiling):
                trees[step, entry] = tree
    return GameStatement(policy, policy.value, trees)
