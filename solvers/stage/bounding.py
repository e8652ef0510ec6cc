"""Checking that a player's set is neither empty nor unbounded, and finding its implied bounds."""

import numpy as np

from privgame.models.errors import InfeasibleError, InputError, SolverError
from privgame.models.maxmin.polytope import Polytope
from privgame.models.wording import listing
from privgame.solvers.backends.run import Stop
from privgame.solvers.stage.responder import Responder

_MARGIN = 1e-6  # An implied bound is moved outwards, so that the LP's tolerance cuts nothing off.


def bounded(given: Polytope, whose: str) -> Polytope:
    """The same set, with finite bounds on every variable, none far looser than a row implies."""
    return _bounded(given.tightened(), whose).without_big_ms()


def _bounded(polytope: Polytope, whose: str) -> Polytope:
    for at in np.flatnonzero(polytope.lower > polytope.upper):
        noun = "integer value" if polytope.integer[at] else "value"
        raise InfeasibleError(
            f"The {whose} set is empty: no {noun} of {polytope.names[at]} is within its bounds."
        )
    if polytope.bounded and (polytope.holds(polytope.lower) or polytope.holds(polytope.upper)):
        return polytope
    responder = Responder(polytope)
    if responder.run(np.zeros(len(polytope)))[0].stop is Stop.INFEASIBLE:
        raise InfeasibleError(
            f"The {whose} set is empty: within the variables' bounds, these rows cannot all hold: "
            f"{listing(_conflict(polytope))}."
        )
    lower, upper = polytope.lower.copy(), polytope.upper.copy()
    for bounds, sign, side in ((lower, 1.0, "lower"), (upper, -1.0, "upper")):
        for at in np.flatnonzero(np.isinf(bounds)):
            run, point = responder.run(sign * np.eye(1, len(polytope), int(at))[0])
            if "nbounded" in run.message:
                raise InputError(
                    f"The {whose} set is unbounded: {polytope.names[at]} has no {side} bound, "
                    "stated or implied by the rows. Give it one."
                )
            if point is None:
                raise SolverError(f"HiGHS could not bound {polytope.names[at]}: {run.message}.")
            bounds[at] = point[at]
    margin = _MARGIN * (upper - lower) + 1e-9 * np.maximum(np.abs(lower), np.abs(upper))
    return polytope.within(
        lower - margin * np.isinf(polytope.lower), upper + margin * np.isinf(polytope.upper)
    )


def _conflict(polytope: Polytope) -> list[str]:
    """Drop ever smaller runs of rows, as long as the rest still cannot hold."""
    rows, variables = polytope.rows, polytope.variables
    size = len(rows)
    while size > 1 and len(rows) < 64 * size:
        size, start = (size + 1) // 2, 0
        while start < len(rows):
            rest = rows[:start] + rows[start + size :]
            run, _ = Responder(Polytope.of(variables, rest)).run(np.zeros(len(variables)))
            rows, start = (rest, start) if run.stop is Stop.INFEASIBLE else (rows, start + size)
    return [each.name for each in rows]
