"""The exchange rate ω from which a user's policy releases nothing in a sensitive context.

A higher ω raises every price. Silence earns the same at every price, and no release earns more at
a higher one. So each context has one rate from which it is closed, and bisection finds it.
"""

from collections.abc import Callable
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np

from privgame.api.solving import solve, solve_stage
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.context.stage import Stage
from privgame.models.errors import PrivgameError
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.problem import problem_of

_NOTHING = 1e-6
_TRIAL_PRICES = [10.0**power for power in range(7)]
_PRECISION = 1e-3
_TRICKLE = 1e-4


class Closing(NamedTuple):
    """`rates` has each exposed context's ω, or None if no rate closes it.

    In those that are `trickling`, that is because a small release is not worth an attack's fee.

    `omega` closes all that can be closed. Solved at that rate, the policy releases nothing for
    the share `silent` of the time.
    """

    rates: dict[str, float | None]
    trickling: list[str]
    omega: float | None = None
    silent: float | None = None


def closing(policy: Policy) -> Closing | None:
    """None if nothing is exposed, or if the game cannot be solved again to find out."""
    game, exposed = policy.game, policy.exposed()
    if not exposed or policy.lacks_code:
        return None
    try:
        trickling = [name for name in exposed if _trickles(game.stages[game.chain.index(name)])]
        rates = {name: None if name in trickling else _rate(game, name) for name in exposed}
        omega = max(filter(None, rates.values()), default=None)
        if omega is None:
            return Closing(rates, trickling)
        closed = _solved_at(game, omega)
    except PrivgameError:
        return None
    if any(rates.get(name) for name in closed.exposed()):
        return None
    accuracies = map(Stage.accuracy, game.stages, closed.releases[:, 0])
    silent = game.chain.prior @ [each <= _NOTHING for each in accuracies]
    return Closing(rates, trickling, omega, float(silent))


def _trickles(stage: Stage) -> bool:
    """Whether the first of some sensor gains more than it costs, and is guarded by a fee."""
    if stage.attack_fees is None:
        return False
    costs = 0.0 if stage.release_costs is None else stage.release_costs
    gains = stage.quality.slope_at(0.0) * stage.weights - costs
    return any(
        problem_of(stage).violation(_TRICKLE * np.eye(1, len(gains), sensor)[0]) is None
        for sensor in np.flatnonzero((gains > 0) & (stage.attack_fees > 0)).tolist()
    )


def _rate(game: Game, name: str) -> float | None:
    context = game.chain.index(name)
    # Without escalation V(c, 0) − V(c, 1) is the breach charge, so prices are in proportion to ω.
    unit = game.replace(omega=1.0)
    unit_price = float(unit.prices(-unit.breach_charges)[context, 0])
    price = _closing_price(game.stages[context])
    if price is None or unit_price <= 0:
        return None
    rate = price / unit_price
    if game.escalation:  # It only raises prices, so a lower rate may do.
        rate = _least(lambda omega: name not in _solved_at(game, omega).exposed(), rate)
    # Rounded up to three digits, the rate as it is printed still closes.
    return float(Context(3, ROUND_CEILING).create_decimal(rate * (1 + _PRECISION)))


def _solved_at(game: Game, omega: float) -> Policy:
    return solve(game.replace(omega=omega)).policy


@per_stage
def _closing_price(stage: Stage) -> float | None:
    def closes(price: float) -> bool:
        return solve_stage(stage.at_price(price)).accuracy <= _NOTHING

    high = next(filter(closes, _TRIAL_PRICES), None)
    return high and _least(closes, high)


def _least(closes: Callable[[float], bool], high: float) -> float:
    low, floor = 0.0, high * 1e-9
    while high - low > _PRECISION * high and high > floor:
        middle = (low + high) / 2
        low, high = (low, middle) if closes(middle) else (middle, high)
    return high
