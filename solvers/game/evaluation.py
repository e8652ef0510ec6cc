"""The exact value of a fixed policy, by linear solves."""

import numpy as np

from privgame.models.checks import Flags, Floats
from privgame.models.context.game import Game
from privgame.models.context.markov import discounted_sum
from privgame.models.context.policy import Plays
from privgame.models.context.results import mean_quality, mean_release

_MOST_ROUNDS = 200


def worst_case(game: Game, plays: Plays) -> tuple[Floats, Floats]:
    """A policy's values against the adversary who knows it, and that adversary's attacks."""
    stage = game.stage
    releases = mean_releases(plays)
    attacks = np.array([[stage.best_attack(release) for release in row] for row in releases])
    leaks = (attacks * releases) @ stage.weights
    values, attacked = worst_values(game, qualities_of(game, plays), leaks)
    return values, attacks * attacked[..., None]


def worst_values(game: Game, qualities: Floats, leaks: Floats) -> tuple[Floats, Flags]:
    """The values when the adversary may take `leaks` or abstain, and where it attacks.

    Abstaining can be better: a policy may behave so much better after a breach that a leak helps
    the user. The adversary's choice is a small decision process, solved by policy iteration.
    """
    attacked = np.ones(game.shape, dtype=bool)
    for _ in range(_MOST_ROUNDS):
        values = values_of(game, qualities, leaks * attacked)
        prices = game.prices(values)
        # Switching only for a clear gain keeps rounding from causing a cycle.
        noise = 1e-15 * (1 + np.abs(values).max())
        switch = np.where(attacked, -prices, prices) * leaks > noise
        if not switch.any():
            break
        attacked ^= switch
    return values, attacked & (prices > 0)


def values_of(game: Game, qualities: Floats, leaks: Floats) -> Floats:
    """The values when each state yields this quality, and leaks with this probability."""
    matrix = game.chain.matrix
    rewards = qualities - game.leak_prices * leaks - game.breach_charges
    if game.online:
        # State (c, r) is number 2c + r. It moves to (d, 1) with probability P[c, d]·leak.
        breach = np.column_stack([1 - leaks.ravel(), leaks.ravel()])
        if isinstance(matrix, np.ndarray):
            moves = np.repeat(matrix, 2, axis=0)[:, :, None] * breach[:, None, :]
            matrix = moves.reshape(leaks.size, leaks.size)
        else:
            from scipy import sparse

            safe, breached = (
                sparse.kron(matrix, [each, each]) for each in ([1.0, 0.0], [0.0, 1.0])
            )
            matrix = (safe.multiply(breach[:, :1]) + breached.multiply(breach[:, 1:])).tocsr()
    return discounted_sum(matrix, game.discount, rewards.ravel()).reshape(game.shape)


def qualities_of(game: Game, plays: Plays) -> Floats:
    return np.array([[mean_quality(game.stage, draws) for draws in row] for row in plays])


def mean_releases(plays: Plays) -> Floats:
    return np.array([[mean_release(draws) for draws in row] for row in plays])
