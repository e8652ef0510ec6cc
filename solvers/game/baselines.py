"""The policies that the paper compares with its own."""

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.context.game import Game
from privgame.models.context.policy import Plays
from privgame.models.maxmin.results import Draw
from privgame.solvers.game.bellman import Bellman, SolvedStages
from privgame.solvers.stage.solver import Solver

_GAP = 1e-9
_MOST_ROUNDS = 10_000


def fixed(game: Game) -> Plays:
    """Release 1/K of each sensor, everywhere."""
    count = len(game.stage.weights)
    draws = (Draw(1.0, frozen(np.full(count, 1 / count))),)
    return ((draws,) * game.shape[1],) * game.shape[0]


def myopic(game: Game, solver: Solver) -> Plays:
    """Solve each stage as if there were no tomorrow: γ is 0 in the look-ahead, and only there."""
    return Bellman(game, solver, _GAP).stages(game.leak_prices).plays


def reduced(game: Game, solver: Solver) -> Plays:
    return solve_reduced(game, solver)[1].plays


def solve_reduced(game: Game, solver: Solver) -> tuple[Floats, SolvedStages]:
    """[17] and [18]: the two values Ṽ(r), averaged over contexts, and the stages that they price.

    Only Ṽ(0) − Ṽ(1) enters a price, so that is what is iterated.
    """
    bellman, drop = Bellman(game, solver, _GAP), 0.0
    for _ in range(_MOST_ROUNDS):
        stages = bellman.stages(game.leak_prices + game.discount * drop)
        means = game.chain.prior @ (stages.values - game.breach_charges)
        previous, drop = drop, float(means[0] - means[-1])
        if abs(drop - previous) <= max(stages.gap or 0.0, 1e-12 * (1 + abs(drop))):
            break
    return means + game.discount * means[0] / (1 - game.discount), stages
