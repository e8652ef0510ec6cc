"""An adversary who cannot see the context: a sigmoid for each context, and one attack for all.

    privgame solve hidden_context.py:build

The user knows the context c, which has the chance prior[c], and picks a release for each. The
adversary knows only the prior, so the same attack meets them all. A leak in c costs prices[c].
The numbers are synthetic.
"""

from collections.abc import Sequence

import pyomo.environ as pyo

import privgame as pg


def build(
    prior: Sequence[float] = (0.255, 0.2527, 0.3456, 0.1467),
    prices: Sequence[float] = (1.344, 0.352, 1.732, 1.322),
    weights: Sequence[float] = (0.4, 0.35, 0.25),
    power: float = 2,
) -> pg.DeclaredStage:
    contexts, sensors = range(len(prior)), range(len(weights))
    model = pyo.ConcreteModel()
    model.x = pyo.Var(contexts, sensors, bounds=(0, 1))  # a release for each context
    model.y = pyo.Var(sensors, bounds=(0, 1))  # one attack, whatever the context
    model.power = pyo.Constraint(expr=sum(model.y.values()) <= power)

    payoff = 0
    for c, (chance, price) in enumerate(zip(prior, prices, strict=True)):
        accuracy = sum(weights[i] * model.x[c, i] for i in sensors)
        leak = sum(weights[i] * model.x[c, i] * model.y[i] for i in sensors)
        payoff += chance * (pg.sigmoid(10 * (accuracy - 0.7)) - price * leak)
    model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)
    return pg.declare(model, adversary=[model.y])
