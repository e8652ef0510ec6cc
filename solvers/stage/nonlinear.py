"""Solvers that are handed the sigmoid itself: SCIP's global search, and a local method."""

import importlib.util
import math
from typing import Any

import numpy as np

from privgame.formulations.context.program import Form
from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats
from privgame.models.context.results import Claim
from privgame.models.context.stage import Stage
from privgame.models.errors import SolverError, install_command
from privgame.solvers.backends import ALLOWANCES, LOCK, PyomoBackend, Stop
from privgame.solvers.stage.cache import per_stage
from privgame.solvers.stage.feasibility import accuracy_range, feasible_release
from privgame.solvers.stage.relaxation import libraries_for, relaxation, release_of
from privgame.solvers.stage.search import Search
from privgame.solvers.stage.solver import Deadline, Solver, refusal

# The log-odds need a quality this far from 0 and 1.
_MARGIN = 1e-8


class Scip(Solver):
    name = "scip"
    summary = "SCIP's global nonlinear search, through Pyomo"
    accepts = "maximin games with the sigmoid; your own constraints if written for Pyomo"

    def missing(self) -> str | None:
        return None if importlib.util.find_spec("pyscipopt") else install_command("scip")

    def declines(self, stage: Stage) -> str | None:
        if "pyomo" not in libraries_for(stage):
            return "not all of the game's own constraints are written for Pyomo"
        return refusal(stage, "mixed", "quality")

    def answer(self, stage: Stage, gap: float, deadline: Deadline) -> Claim:
        search = Search(stage, gap, deadline)
        search.offer(feasible_release(stage))
        low, high = accuracy_range(stage)
        # Below this accuracy the quality is under the margin, and an LP settles that range.
        cut = stage.threshold + math.log(_MARGIN / (1 - _MARGIN)) / stage.steepness
        bounds = []
        with LOCK:
            if cut > low:
                built = relaxation(stage, "pyomo", Form.DUAL, "scip")
                flat = built.solve(search.price, Envelope.line(low, cut, 0.0, _MARGIN), deadline)
                if flat.release is not None:
                    search.offer(flat.release)
                if flat.run.stop is not Stop.INFEASIBLE:
                    bounds.append(flat.bound)
            if cut <= high:
                bounds.append(self._above_margin(search))
        # SCIP may take a signal that is within its tolerance of 0 for 0.
        lost = float(stage.weights[stage.weights < ALLOWANCES["scip"]].sum()) * stage.steepness / 4
        bound = min(max(bounds, default=math.inf) + lost, stage.quality.at(high + 1e-15))
        # A bound that our own release beats shows that SCIP lost its way numerically.
        return Claim(search.release, upper_bound=bound if bound >= search.value else None)

    def _above_margin(self, search: Search) -> float:
        from privgame.formulations.context.pyomo_quality import obeys, read_signal

        model, rows, backend = _log_odds_program(search.stage)
        model.price.value = search.price
        run = backend.run(model, search.deadline.left, gap=search.gap / 4)
        if run.stop is Stop.INFEASIBLE:
            return -math.inf
        if not run.has_point and not search.deadline.passed:
            raise SolverError(f"scip gave no answer for {search.stage!r}: {run.message}")
        if run.has_point and obeys(rows):
            release = release_of(search.stage, read_signal(model))
            if release is not None:
                search.offer(release)
        return run.bound + _MARGIN + ALLOWANCES["scip"]


@per_stage
def _log_odds_program(stage: Stage) -> tuple[Any, list[Any], PyomoBackend]:
    from privgame.formulations.context import pyomo_games, pyomo_quality

    model = pyomo_games.build(stage, Form.DUAL)
    rows = pyomo_quality.rows_to_check(model, stage)
    return pyomo_quality.log_odds(model, stage, _MARGIN), rows, PyomoBackend("scip")


class Local(Solver):
    """SLSQP on the compact program, from the middle of the box. It stops at the nearest peak."""

    name = "local"
    summary = "a local nonlinear solver (SLSQP); it has no bound, and is often wrong"
    accepts = "maximin games without levels or your own constraints, up to 500 sensors"

    def declines(self, stage: Stage) -> str | None:
        if len(stage.weights) > 500:
            return "SLSQP is dense, and too slow above 500 sensors"
        return refusal(stage, "mixed", "levels", "constraints")

    def answer(self, stage: Stage, gap: float, deadline: Deadline) -> Claim:
        from scipy.optimize import Bounds, LinearConstraint, minimize

        fallback = feasible_release(stage)
        count, price = len(stage.weights), max(stage.price, 0.0)
        least, most = (stage.weights * bound for bound in stage.box)
        # The variables are z, then u, then t.
        accuracy = np.concatenate([np.ones(count), np.zeros(count + 1)])
        leak = np.concatenate([np.zeros(count), np.ones(count), [stage.power]])
        cover = np.hstack([-np.eye(count), np.eye(count), stage.costs[:, None]])

        def loss(point: Floats, /) -> tuple[float, Floats]:
            g = float(accuracy @ point)
            gradient = price * leak - stage.quality.slope_at(g) * accuracy
            return price * float(leak @ point) - stage.quality.at(g), gradient

        def stop_at_deadline(_: Floats, /) -> None:
            if deadline.passed:
                raise StopIteration

        cap = 1.0 + stage.power if stage.max_leak is None else stage.max_leak
        floors = [*np.zeros(count), stage.min_accuracy or 0.0, -cap]
        middle = (least + most) / 2
        found = minimize(  # type: ignore[call-overload]
            loss,
            np.concatenate([middle, middle, [0.0]]),
            jac=True,
            method="SLSQP",
            bounds=Bounds(
                np.append(least, np.zeros(count + 1)), np.append(most, np.full(count + 1, np.inf))
            ),
            constraints=LinearConstraint(np.vstack([cover, accuracy, -leak]), floors),
            callback=stop_at_deadline,
            options={"ftol": 1e-13, "maxiter": 500},
        )
        release = release_of(stage, found.x[:count])
        return Claim(fallback if release is None else release)
