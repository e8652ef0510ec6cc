"""A battery that releases drain, over one day: a state of your own, and a horizon.

    privgame solve battery.py:game

The state is the hour and the bars of charge that are left. The more the sensors release, the more
likely a bar is lost within the hour, and a flat battery ends the day. The numbers are synthetic.
"""

import pyomo.environ as pyo

import privgame as pg

WEIGHTS = {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}
DRAIN = {"gps": 0.5, "wifi": 0.2, "bluetooth": 0.05}  # the chance of losing a bar, at full release
IDLE, POWER = 0.05, 1


def price(hour: int) -> float:
    """A leak costs more in working hours."""
    return 1.0 if 9 <= hour < 17 else 0.4


def build(state: tuple[int, int]) -> pg.DeclaredStage:
    hour, bars = state
    model = pyo.ConcreteModel()
    model.x = pyo.Var(list(WEIGHTS), bounds=(0, 1))
    model.y = pyo.Var(list(WEIGHTS), bounds=(0, 1))
    model.power = pyo.Constraint(expr=sum(model.y.values()) <= POWER)

    accuracy = sum(weight * model.x[i] for i, weight in WEIGHTS.items())
    leak = sum(weight * model.x[i] * model.y[i] for i, weight in WEIGHTS.items())
    payoff = pg.sigmoid(10 * (accuracy - 0.7)) - price(hour) * leak
    model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)

    drain = IDLE + sum(chance * model.x[i] for i, chance in DRAIN.items())
    moves = {(hour + 1, bars): 1 - drain}
    if bars > 1:  # Otherwise the chances sum to less than 1, and the rest ends the game.
        moves[hour + 1, bars - 1] = drain
    return pg.declare(model, adversary=[model.y], moves=moves)


def game(bars: int = 8, hours: int = 24) -> pg.StochasticGame:
    return pg.StochasticGame(build, start=(0, bars), discount=1, horizon=hours)
