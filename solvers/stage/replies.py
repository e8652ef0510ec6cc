"""The user's best reply to an adversary whose attacks are known."""

from functools import partial

import numpy as np

from privgame.formulations.context.program import Form
from privgame.models.checks import Floats
from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.solvers.backends import LOCK
from privgame.solvers.game.evaluation import values_of
from privgame.solvers.stage.relaxation import Relaxation, libraries_for, relaxation
from privgame.solvers.stage.search import Search
from privgame.solvers.stage.solver import Deadline

_GAP = 1e-9
_MOST_ROUNDS = 50


def payoff_against(stage: Stage, attack: Floats, release: Floats) -> float:
    return stage.quality.at(stage.accuracy(release)) - stage.price * stage.accuracy(
        attack * release
    )


def best_reply(
    stage: Stage,
    attack: Floats,
    gap: float = _GAP,
    deadline: Deadline | None = None,
    program: Relaxation | None = None,
) -> tuple[Floats, float]:
    """The best release against one attack, and an upper bound on its payoff."""
    search = Search(stage, gap, deadline or Deadline(), partial(payoff_against, stage, attack))
    # This adversary attacks at any price, and at a negative one a leak pays.
    search.price = stage.price
    with LOCK:
        if program is None:
            program = relaxation(stage, libraries_for(stage)[0], Form.REPLY, "highs")
            program.backend.forget()
        program.program.fix_attack(attack)
        bound = search.maximise(program)
        return search.best_release(), bound


def best_reply_values(game: Game, attacks: Floats, values: Floats) -> tuple[Floats, float]:
    """The most that the user can earn against fixed attacks, by policy iteration, and its error."""
    stage = game.stage
    qualities, leaks, bounds = np.zeros((3, *game.shape))
    for _ in range(_MOST_ROUNDS):
        prices = game.prices(values)
        for state in np.ndindex(game.shape):
            release, bounds[state] = best_reply(
                stage.at_price(float(prices[state])), attacks[state]
            )
            qualities[state] = stage.quality.at(stage.accuracy(release))
            leaks[state] = stage.accuracy(attacks[state] * release)
        residual = float(np.abs(bounds + game.continuation(values) - values).max())
        gaps = float((bounds - qualities + prices * leaks).max())
        answer = values, (residual + gaps) / (1 - game.discount)
        if residual <= 2 * max(gaps, _GAP):
            break
        values = values_of(game, qualities, leaks)
    return answer
