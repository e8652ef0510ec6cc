"""The exact value of a fixed policy of the context game, by linear solves."""

import numpy as np

from privgame.models.checks import Flags, Floats
from privgame.models.context.game import Game
from privgame.models.context.policy import Plays
from privgame.models.markov import discounted_sum
from privgame.models.maxmin.results import Draw, mean_release
from privgame.solvers.stage.replies import REPLY_GAP, best_reply

_MOST_ROUNDS = 200


def worst_case(game: Game, plays: Plays) -> tuple[Floats, Floats]:
    """A policy's values against the adversary who knows it, and that adversary's attacks.

    The adversary faces a decision process, which policy iteration solves. It may abstain: a policy
    can behave so much better after a breach that a leak helps the user.
    """
    releases = mean_releases(plays)
    if "attack_fees" not in game.extensions:
        rows = zip(game.stages, releases, strict=True)
        attacks = np.array([[stage.best_attack(each) for each in row] for stage, row in rows])
        values, attacked = worst_values(game, *outcomes(game, plays, attacks))
        return values, attacks * attacked[..., None]
    attacks = _answers(game, releases, game.leak_prices)
    gross, leaks = outcomes(game, plays, attacks)
    for _ in range(_MOST_ROUNDS):
        values = values_of(game, gross, leaks)
        prices = game.prices(values)
        answers = _answers(game, releases, prices)
        new_gross, new_leaks = outcomes(game, plays, answers)
        switch = gross - new_gross - prices * (leaks - new_leaks) > _noise(values)
        if not switch.any():
            break
        attacks[switch], gross[switch] = answers[switch], new_gross[switch]
        leaks[switch] = new_leaks[switch]
    return values, attacks


def worst_values(game: Game, gross: Floats, leaks: Floats) -> tuple[Floats, Flags]:
    """The values if the adversary takes all of `leaks` or abstains, and where it attacks."""
    attacked = np.ones(game.shape, dtype=bool)
    for _ in range(_MOST_ROUNDS):
        values = values_of(game, gross, leaks * attacked)
        prices = game.prices(values)
        switch = np.where(attacked, -prices, prices) * leaks > _noise(values)
        if not switch.any():
            break
        attacked ^= switch
    return values, attacked & (prices > 0)


def values_of(game: Game, gross: Floats, leaks: Floats) -> Floats:
    """The values when each state has this outcome."""
    matrix = game.chain.matrix
    rewards = gross - game.leak_prices * leaks - game.breach_charges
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


def best_reply_values(game: Game, attacks: Floats, values: Floats) -> tuple[Floats, float]:
    """The most that the user can earn against fixed attacks, by policy iteration, and its error."""
    gross, leaks, bounds = np.zeros((3, *game.shape))
    for _ in range(_MOST_ROUNDS // 4):
        prices = game.prices(values)
        for state in np.ndindex(game.shape):
            stage = game.stages[state[0]].at_price(float(prices[state]))
            release, bounds[state] = best_reply(stage, attacks[state])
            gross[state], leaks[state] = stage.outcome((Draw(1.0, release),), attacks[state])
        residual = float(np.abs(bounds + game.continuation(values) - values).max())
        gaps = float((bounds - gross + prices * leaks).max())
        answer = values, (residual + gaps) / (1 - game.discount)
        if residual <= 2 * max(gaps, REPLY_GAP):
            break
        values = values_of(game, gross, leaks)
    return answer


def outcomes(game: Game, plays: Plays, attacks: Floats) -> tuple[Floats, Floats]:
    """The two parts of `Stage.outcome`, in every state."""
    rows = zip(game.stages, plays, attacks, strict=True)
    table = np.array([list(map(stage.outcome, row, against)) for stage, row, against in rows])
    return table[..., 0], table[..., 1]


def mean_releases(plays: Plays) -> Floats:
    return np.array([[mean_release(draws) for draws in row] for row in plays])


def _answers(game: Game, releases: Floats, prices: Floats) -> Floats:
    answers = np.zeros_like(releases)
    for state in np.ndindex(game.shape):
        stage = game.stages[state[0]].at_price(float(prices[state]))
        answers[state] = stage.answer_to(releases[state])
    return answers


def _noise(values: Floats) -> float:
    """Switching only for a gain above this keeps rounding from causing a cycle."""
    return 1e-15 * (1 + float(np.abs(values).max()))
