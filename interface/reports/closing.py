"""The exchange rate ω from which a user's policy releases nothing in a sensitive context.

A higher ω raises every price, and the best accuracy never rises with the price. So each context
has one rate at which it closes, and bisection finds it.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from privgame.api.solving import solve, solve_stage
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.context.stage import Stage
from privgame.models.errors import PrivgameError
from privgame.solvers.shared import per_stage

_NOTHING = 1e-6
_HIGHEST_PRICE = 1e6
_PRECISION = 1e-3


class Closing(NamedTuple):
    """`rates` has each exposed context's ω, or None if no rate closes it.

    `omega` closes all that can be closed. Solved at that rate, the policy releases nothing for
    the share `silent` of the time.
    """

    rates: dict[str, float | None]
    omega: float | None = None
    silent: float | None = None


def closing(policy: Policy) -> Closing | None:
    """None if nothing is exposed, or if the game cannot be solved again to find out."""
    game, exposed = policy.game, policy.exposed()
    if not exposed or (policy.custom_code and game.stage.self_contained):
        return None
    try:
        rates = {name: _rate(game, name) for name in exposed}
        omega = max(filter(None, rates.values()), default=None)
        if omega is None:
            return Closing(rates)
        closed = solve(game.replace(omega=omega)).policy
    except PrivgameError:
        return None
    if any(rates.get(name) for name in closed.exposed()):
        return None
    accuracies = [
        stage.accuracy(row[0]) for stage, row in zip(game.stages, closed.releases, strict=True)
    ]
    silent = game.chain.prior @ [each <= _NOTHING for each in accuracies]
    return Closing(rates, omega, float(silent))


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
        rate = _least(partial(_closes, game, name), rate)
    return _rounded_up(rate * (1 + _PRECISION))


def _closes(game: Game, name: str, omega: float) -> bool:
    return name not in solve(game.replace(omega=omega)).policy.exposed()


@per_stage
def _closing_price(stage: Stage) -> float | None:
    def closes(price: float) -> bool:
        return solve_stage(stage.at_price(price)).accuracy <= _NOTHING

    price = 1.0
    while not closes(price):
        price *= 10
        if price > _HIGHEST_PRICE:
            return None
    return _least(closes, price)


def _least(closes: Callable[[float], bool], high: float) -> float:
    low, floor = 0.0, high * 1e-9
    while high - low > _PRECISION * high and high > floor:
        middle = (low + high) / 2
        low, high = (low, middle) if closes(middle) else (middle, high)
    return high


def _rounded_up(value: float) -> float:
    """To three significant digits, so that the rate as it is printed still closes."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return float(f"{math.ceil(value / unit) * unit:.3g}")
