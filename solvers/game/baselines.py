"""The policies that the paper compares with its own."""

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.context.game import Game
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.solvers.game.bellman import bellman_of

_GAP = 1e-9
_MOST_ROUNDS = 10_000


def fixed(game: Game) -> Profile:
    """Release 1/K of each sensor, everywhere."""
    shape = (len(game.dynamics), len(game.stage.weights))
    return Profile(game.schedule[0], frozen(np.full(shape, 1 / shape[1])), np.zeros(shape))


def myopic(game: MarkovGame, solver: object = "auto") -> Profile:
    """Solve each stage as if there were no tomorrow: γ is 0 in the look-ahead, and only there."""
    return bellman_of(game, solver).step(game.worth(0.0), _GAP * game.dynamics.scale).profile


def reduced(game: Game, solver: object = "auto") -> Profile:
    return solve_reduced(game, solver)[1]


def solve_reduced(game: Game, solver: object = "auto") -> tuple[Floats, Profile]:
    """[17] and [18]: the two values Ṽ(r), averaged over contexts, and the play that they price.

    Only Ṽ(0) − Ṽ(1) enters a price, so that is what is iterated.
    """
    bellman, values = bellman_of(game, solver), np.zeros(game.shape)
    for _ in range(_MOST_ROUNDS):
        taken = bellman.step(game.worth(values.ravel()), _GAP)
        means = game.chain.prior @ taken.values.reshape(game.shape)
        change = np.abs(means - means[0] - values[0]).max()
        values[:] = means - means[0]
        if change <= max(taken.gap or 0.0, 1e-12 * (1 + abs(values[0, -1]))):
            break
    return means + game.discount * means[0] / (1 - game.discount), taken.profile
