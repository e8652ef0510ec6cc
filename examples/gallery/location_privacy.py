"""Reporting a false place, after Shokri et al., "Protecting Location Privacy: Optimal Strategy
against Localization Attacks" (CCS 2012): another paper's game, with no dual written.

    privgame solve location_privacy.py:build

The user picks the chance f of each report in each place, and the adversary the chance h of each
guess after each report. Privacy is the mean distance from the true place to the guess. The mean
distance to the report is the loss of quality, and has a budget. The town is synthetic.
"""

import math
from collections.abc import Sequence

import pyomo.environ as pyo

import privgame as pg


def build(
    budget: float = 0.5,
    prior: Sequence[float] = (0.35, 0.1, 0.05, 0.15, 0.1, 0.25),
    columns: int = 3,
) -> pg.DeclaredStage:
    places = range(len(prior))  # the cells of a grid, row by row
    pairs = [(p, q) for p in places for q in places]
    distance = {(p, q): math.dist(divmod(p, columns), divmod(q, columns)) for p, q in pairs}

    model = pyo.ConcreteModel()
    model.f = f = pyo.Var(places, places, bounds=(0, 1))  # f[place, report]
    model.h = h = pyo.Var(places, places, bounds=(0, 1))  # h[report, guess]
    model.one_report = pyo.Constraint(places, rule=lambda _, p: sum(f[p, :]) == 1)
    model.one_guess = pyo.Constraint(places, rule=lambda _, r: sum(h[r, :]) == 1)

    loss = sum(prior[p] * distance[p, r] * f[p, r] for p, r in pairs)
    model.quality = pyo.Constraint(expr=loss <= budget)
    error = sum(prior[p] * distance[p, g] * f[p, r] * h[r, g] for p, r in pairs for g in places)
    model.privacy = pyo.Objective(expr=error, sense=pyo.maximize)
    return pg.declare(model, adversary=[model.h])
