"""How much to spend on security, after Gordon and Loeb, "The Economics of Information Security
Investment" (2002): a curve of one argument, and no adversary.

    privgame solve investment.py:build

A breach costs `loss`. Investing z lowers its chance from `vulnerability` to
vulnerability/(productivity·z + 1), which is the paper's first class of breach functions with β = 1.
"""

import numpy as np
import pyomo.environ as pyo

import privgame as pg


def build(
    loss: float = 10, vulnerability: float = 0.6, productivity: float = 1
) -> pg.DeclaredStage:
    model = pyo.ConcreteModel()
    model.z = z = pyo.Var(bounds=(0, loss))
    at_risk = vulnerability * loss
    benefit = at_risk - at_risk / (productivity * z + 1) - z
    model.benefit = pyo.Objective(expr=benefit, sense=pyo.maximize)
    return pg.declare(model)


def formula(loss: float = 10, vulnerability: float = 0.6, productivity: float = 1) -> pg.Claim:
    """The paper's optimal investment."""
    best = (np.sqrt(vulnerability * loss * productivity) - 1) / productivity
    return pg.Claim(release=[max(best, 0)])
