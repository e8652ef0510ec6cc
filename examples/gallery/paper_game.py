"""The context game of Wang and Zhang, declared by hand: a template for a game of your own.

    privgame solve paper_game.py:game

A state is a context, and whether the last attack succeeded. This is the same game as

    pg.Game(pg.Chain(MOVES, PLACES), ["clinic"], WEIGHTS, POWER, carryover=0.3, escalation=0.5)
"""

import pyomo.environ as pyo

import privgame as pg

PLACES = ["home", "work", "cafe", "clinic"]
MOVES = [[0.6, 0.3, 0.1, 0.0], [0.3, 0.5, 0.1, 0.1], [0.3, 0.2, 0.3, 0.2], [0.5, 0.1, 0.2, 0.2]]
WEIGHTS = {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}
POWER, DISCOUNT, CARRYOVER, ESCALATION = 2, 0.8, 0.3, 0.5
# What a leak costs in each place: its sensitivity, times the exchange rate.
LOSS = pg.Game(pg.Chain(MOVES, PLACES), ["clinic"], WEIGHTS, POWER, discount=DISCOUNT).loss


def build(state: tuple[str, bool]) -> pg.DeclaredStage:
    here, breached = PLACES.index(state[0]), state[1]
    model = pyo.ConcreteModel()
    model.x = pyo.Var(list(WEIGHTS), bounds=(0, 1))  # the granularity of each sensor
    model.y = pyo.Var(list(WEIGHTS), bounds=(0, 1))  # the attack on each sensor
    model.power = pyo.Constraint(expr=sum(model.y.values()) <= POWER)

    accuracy = sum(weight * model.x[i] for i, weight in WEIGHTS.items())
    leak = sum(weight * model.x[i] * model.y[i] for i, weight in WEIGHTS.items())
    loss = LOSS[here] * ((1 + ESCALATION * breached) * leak + CARRYOVER * breached)
    model.payoff = pyo.Objective(expr=pg.sigmoid(10 * (accuracy - 0.7)) - loss, sense=pyo.maximize)

    moves = {}
    for place, chance in zip(PLACES, MOVES[here], strict=True):
        moves[place, True] = chance * leak
        moves[place, False] = chance * (1 - leak)
    return pg.declare(model, adversary=[model.y], moves=moves)


def game() -> pg.StochasticGame:
    return pg.StochasticGame(build, start=("home", False), discount=DISCOUNT)
