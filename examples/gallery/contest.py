"""Blotto with a lottery on each battlefield, after Friedman, "Game-Theory Models in the Allocation
of Advertising Expenditures" (1958): a contest for each prize.

    privgame solve contest.py:build

The defender spends x on a site and the attacker y, and the defender keeps it with the chance
x/(x + y). That is undefined where neither spends, so each spends a little everywhere. The prizes
are synthetic.
"""

from collections.abc import Sequence

import pyomo.environ as pyo

import privgame as pg

LEAST = 0.001


def build(
    defence: float = 2, attack: float = 1, prizes: Sequence[float] = (5, 3, 2)
) -> pg.DeclaredStage:
    sites = range(len(prizes))
    model = pyo.ConcreteModel()
    model.x = x = pyo.Var(sites, bounds=(LEAST, None))
    model.y = y = pyo.Var(sites, bounds=(LEAST, None))
    model.defence = pyo.Constraint(expr=sum(x.values()) == defence)
    model.attack = pyo.Constraint(expr=sum(y.values()) == attack)
    kept = sum(prizes[i] * x[i] / (x[i] + y[i]) for i in sites)
    model.kept = pyo.Objective(expr=kept, sense=pyo.maximize)
    return pg.declare(model, adversary=[y])


def formula(defence: float = 2, attack: float = 1, prizes: Sequence[float] = (5, 3, 2)) -> float:
    """Both spend in proportion to the prizes, if that leaves every site more than LEAST."""
    return sum(prizes) * defence / (defence + attack)
