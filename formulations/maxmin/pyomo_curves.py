"""The compact program with the sigmoids themselves, for a global nonlinear solver.

Each is inverted, as log q − log(1 − q) ≤ u, on which SCIP is much faster. That needs q to stay
`MARGIN` from 0 and 1. Where a sigmoid can fall below it, a binary switches its row off.
"""

import math

import pyomo.environ as pyo

from privgame.formulations.maxmin.compact import Compact
from privgame.formulations.maxmin.pyomo_model import PyomoModel

MARGIN = 1e-8
_LEAST_ODDS = math.log(MARGIN / (1 - MARGIN))


def with_sigmoids(compact: Compact) -> Compact:
    """`compact` has one line for each curve. Flat envelopes then leave the arguments free."""
    form, held = compact.form, compact.hold(PyomoModel)
    model, terms = held.model, range(len(form.terms))
    model.quality = pyo.Var(terms, bounds=(MARGIN, 1 - MARGIN))
    model.negligible = pyo.Var(terms, domain=pyo.Binary, dense=False)
    model.sigmoids = pyo.ConstraintList()
    for at, (_, weight, curve) in enumerate(form.s_curves):
        (zero, unit), quality = compact.argument(at), model.quality[at]
        argument = zero + unit * held.columns[compact.pieces[at]]
        odds = curve.log_odds(argument)
        if (short := _LEAST_ODDS - curve.log_odds(form.ranges[at][0])) > 0:
            model.sigmoids.add(quality <= MARGIN + 1 - model.negligible[at])
            odds += short * model.negligible[at]
        model.sigmoids.add(pyo.log(quality) - pyo.log(1 - quality) <= odds)
        model.payoff.expr += weight / compact.unit * quality
    attacks = compact.scaling.adversary.polytope
    if compact.worst is not None and attacks.holds(attacks.lower):
        # Rows imply this, but only within a tolerance, which a high price would multiply.
        held.columns[compact.worst.least[0]].setub(0)
    return compact
