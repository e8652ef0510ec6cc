"""Searching for a hider, with the exponential law of detection of Koopman, "The Theory of Search"
(1956-57): one player's weight on the other's curve.

    privgame solve search.py:build

The searcher spends the time x in a cell, and finds a hider who is there with the chance
1 − exp(−rate·x). The hider picks the chance y of each cell. The rates are synthetic.
"""

from collections.abc import Sequence

import numpy as np
import pyomo.environ as pyo

import privgame as pg


def build(time: float = 2, rates: Sequence[float] = (1, 2, 4)) -> pg.DeclaredStage:
    cells = range(len(rates))
    model = pyo.ConcreteModel()
    model.x = x = pyo.Var(cells, domain=pyo.NonNegativeReals)
    model.y = y = pyo.Var(cells, bounds=(0, 1))
    model.time = pyo.Constraint(expr=sum(x.values()) == time)
    model.one_cell = pyo.Constraint(expr=sum(y.values()) == 1)
    found = sum(y[i] * (1 - pyo.exp(-rates[i] * x[i])) for i in cells)
    model.found = pyo.Objective(expr=found, sense=pyo.maximize)
    return pg.declare(model, adversary=[y])


def formula(time: float = 2, rates: Sequence[float] = (1, 2, 4)) -> object:
    """The searcher makes every cell equally dangerous."""
    return 1 - np.exp(-time / sum(1 / rate for rate in rates))
