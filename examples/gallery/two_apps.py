"""Two apps that read the same release, and a rule on attacks: two sigmoids, and adversary's rows.

    privgame solve two_apps.py:build

A map needs GPS, and a reminder needs the radios. The adversary has one antenna, which Wi-Fi and
Bluetooth must share, so it cannot attack both in full. The numbers are synthetic.
"""

import pyomo.environ as pyo

import privgame as pg

SENSORS = ["gps", "wifi", "bluetooth"]
MAP = {"gps": 0.8, "wifi": 0.2}
REMINDER = {"wifi": 0.5, "bluetooth": 0.5}
GIVES_AWAY = {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}


def build(power: float = 2, price: float = 0.9, map_share: float = 0.6) -> pg.DeclaredStage:
    model = pyo.ConcreteModel()
    model.x = pyo.Var(SENSORS, bounds=(0, 1))  # the granularity of each sensor
    model.y = pyo.Var(SENSORS, bounds=(0, 1))  # the attack on each sensor
    model.power = pyo.Constraint(expr=sum(model.y.values()) <= power)
    model.one_antenna = pyo.Constraint(expr=model.y["wifi"] + model.y["bluetooth"] <= 1)

    on_the_map = sum(weight * model.x[i] for i, weight in MAP.items())
    nearby = sum(weight * model.x[i] for i, weight in REMINDER.items())
    quality = map_share * pg.sigmoid(10 * (on_the_map - 0.6))
    quality += (1 - map_share) * pg.sigmoid(12 * (nearby - 0.5))
    leak = sum(weight * model.x[i] * model.y[i] for i, weight in GIVES_AWAY.items())
    model.payoff = pyo.Objective(expr=quality - price * leak, sense=pyo.maximize)
    return pg.declare(model, adversary=[model.y])
