"""The stage game of Wang and Zhang, declared by hand: a template for a stage of your own.

    privgame solve paper_stage.py:build

The user picks how finely to release each sensor, and the adversary which sensors to attack. This
is the same game as pg.Stage(WEIGHTS, power, price, steepness, threshold).
"""

import pyomo.environ as pyo

import privgame as pg

WEIGHTS = {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}


def build(
    power: float = 2, price: float = 0.9, steepness: float = 10, threshold: float = 0.7
) -> pg.DeclaredStage:
    model = pyo.ConcreteModel()
    model.x = pyo.Var(list(WEIGHTS), bounds=(0, 1))  # the granularity of each sensor
    model.y = pyo.Var(list(WEIGHTS), bounds=(0, 1))  # the attack on each sensor
    model.power = pyo.Constraint(expr=sum(model.y.values()) <= power)

    accuracy = sum(weight * model.x[i] for i, weight in WEIGHTS.items())
    leak = sum(weight * model.x[i] * model.y[i] for i, weight in WEIGHTS.items())
    quality = pg.sigmoid(steepness * (accuracy - threshold))
    model.payoff = pyo.Objective(expr=quality - price * leak, sense=pyo.maximize)
    return pg.declare(model, adversary=[model.y])
