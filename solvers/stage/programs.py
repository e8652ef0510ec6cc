"""The solvers that run the compact program: under envelopes, or with the sigmoids themselves."""

import importlib.util
import math
from collections.abc import Iterator

import numpy as np

from privgame.formulations.maxmin.compact import Compact, Removal
from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats
from privgame.models.errors import SolverError, install_command
from privgame.models.maxmin.certificate import Multipliers, Split
from privgame.models.maxmin.form import Structure
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.backends.listing import LIBRARY_NAMES, backend_in
from privgame.solvers.backends.run import BRANCHED_FOR, MARGINS
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import exclusively, per_stage
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.mixed import FormSolver, Found
from privgame.solvers.stage.problem import Problem, problem_of
from privgame.solvers.stage.relaxation import Built, Route, scaling_of, started
from privgame.solvers.stage.search import Search

# On highspy our own branching usually ends before a MIP solver has started. Past this many leaves,
# times the square of the number of curves, that solver's cuts are worth their time.
_PATIENCE = 500
_MOST_DENSE = 500
_LINEAR = frozenset({Structure.MIXING, Structure.INTEGERS, Structure.UNPRICED_TERMS})


class ProgramSolver(FormSolver):
    """Branch and bound on the compact program, written in one library and run by one back end."""

    takes = _LINEAR | {Structure.OWN_CURVE}
    removal = Removal.DUALITY

    def __init__(self, library: str, backend: str = "highs") -> None:
        self.library, self.backend = library, backend.lower()
        self.name = "highs" if library == "highs" else f"{library}-dual"
        self.summary = f"branch and bound on the compact program, in {LIBRARY_NAMES[library]}"
        self.accepts = "every game whose only curves are the user's sigmoids"
        self.proves = self.backend in MARGINS[library]

    def declines(self, stage: BaseStage) -> str | None:
        if self.library == "cvxpy" and self.backend != "highs":
            from privgame.solvers.backends.cvxpy import takes_integers

            if problem_of(stage).form.user.integer.any() and not takes_integers(self.backend):
                return f"its back end {self.backend} does not take {Structure.INTEGERS}"
        return super().declines(stage)

    def maximise(self, problem: Problem, gap: float, deadline: Deadline) -> Found:
        # Whether we branch on the integers ourselves, and for how many leaves.
        attempts = [(self.backend in BRANCHED_FOR, math.inf)]
        if self.library == "highs" and Structure.INTEGERS in problem.form.structure:
            attempts.insert(0, (True, _PATIENCE * max(len(problem.form.terms), 1) ** 2))
        search, bound = Search(problem, gap, deadline), math.inf
        for branching, most_leaves in attempts:
            route = Route(self.library, self.backend, self.removal, branching)
            with started(problem, route) as built:
                bound = min(bound, search.maximise(built, most_leaves))
            if search.closes(bound):
                break
        return Found(search.best_point(bound), bound, search.attack)

    def tree(
        self, problem: Problem, value: float, gap: float, most_leaves: int
    ) -> Iterator[Split | Multipliers | None]:
        """The tree of a search that knows a `value`. A leaf that has no multipliers is None."""
        with started(problem, Route(branching=True)) as built:
            search = Search(problem, gap, value=value)
            search.maximise(built, most_leaves, certifies=True)
        return search.root.in_order()


class Scip(FormSolver):
    name = "scip"
    summary = "SCIP's global nonlinear search, through Pyomo"
    accepts = "every game without a quality curve of your own"
    takes = _LINEAR

    def missing(self) -> str | None:
        return None if importlib.util.find_spec("pyscipopt") else install_command("scip")

    def maximise(self, problem: Problem, gap: float, deadline: Deadline) -> Found:
        from privgame.formulations.maxmin.pyomo_curves import MARGIN

        form, search = problem.form, Search(problem, gap, deadline)
        search.offer(feasible_point(problem.stage))
        with started(problem, Route(), _with_sigmoids) as built:
            relaxed = built.solve(Envelope.flat(form.ranges), None, deadline, gap / 4)
            if (point := built.feasible(relaxed)) is not None:
                search.offer(point)
        if relaxed.point is None and not deadline.passed:
            raise SolverError(f"scip gave no answer for {problem.stage!r}: {relaxed.run.message}")
        margin = MARGIN * sum(each.weight for each in form.s_curves)
        bound = min(relaxed.bound + margin + _lost(problem), search.ceiling())
        assert search.point is not None
        # A bound that our own point beats shows that SCIP lost its way numerically.
        return Found(search.point, bound if bound >= search.value else math.inf)


def _lost(problem: Problem) -> float:
    """SCIP may take a variable whose effect is within its tolerance of 0 for fixed."""
    form, scaled = problem.form, scaling_of(problem.stage).user.polytope
    slight = scaled.upper - scaled.lower < 2 * MARGINS["pyomo"]["scip"]
    spans = np.where(slight, form.user.upper - form.user.lower, 0.0)
    reaches = (form.arguments.with_values(np.abs(form.arguments.values)) @ spans).tolist()
    return sum(
        weight * curve.slope_at(curve.inflection) * reach
        for (_, weight, curve), reach in zip(form.s_curves, reaches, strict=True)
    )


def _with_sigmoids(route: Route, problem: Problem) -> Built:
    from privgame.formulations.maxmin.pyomo_curves import with_sigmoids

    compact = Compact(problem.form, problem.prices, route.removal, 1, scaling_of(problem.stage))
    return with_sigmoids(compact), backend_in("pyomo", "scip")


class Local(FormSolver):
    """SLSQP on the compact program, from the middle of the box. It stops at the nearest peak."""

    name = "local"
    summary = "a local nonlinear solver (SLSQP); it has no bound, and is often wrong"
    accepts = f"maximin games without integer variables, up to {_MOST_DENSE} variables"
    takes = frozenset({Structure.OWN_CURVE, Structure.UNPRICED_TERMS})

    def declines(self, stage: BaseStage) -> str | None:
        form = problem_of(stage).form
        if max(len(form.user), len(form.adversary)) > _MOST_DENSE:
            return f"SLSQP is dense, and too slow above {_MOST_DENSE} sensors or variables"
        return super().declines(stage)

    def maximise(self, problem: Problem, gap: float, deadline: Deadline) -> Found:
        with exclusively():
            kept = _kept(problem.stage)
            fits = kept.pose(problem.prices, problem.payoff, None)
            compact = kept if fits else _without_curves(problem.stage)
            point = problem.feasible_near(self._climb(compact, deadline))
        return Found(feasible_point(problem.stage) if point is None else point, math.inf)

    @staticmethod
    def _climb(compact: Compact, deadline: Deadline) -> Floats:
        from scipy.optimize import Bounds, minimize

        form, linear, unit = compact.form, compact.linear, compact.unit
        costs, lower, upper = linear.costs, linear.columns.lower, linear.columns.upper
        matrix, floors, ceilings = linear.matrix.dense(), linear.rows.lower, linear.rows.upper

        def loss(values: Floats, /) -> tuple[float, Floats]:
            payoff, gradient = float(costs @ values), costs.copy()
            for at, (_, weight, curve) in enumerate(form.s_curves):
                (zero, step), piece = compact.argument(at), compact.pieces[at]
                argument = zero + step * values[piece]
                payoff += weight / unit * curve.at(argument)
                gradient[piece] += weight / unit * step * curve.slope_at(argument)
            return -payoff, -gradient

        def stop_at_deadline(_: Floats, /) -> None:
            if deadline.passed:
                raise StopIteration

        boxed, equal = np.isfinite(upper - lower), floors == ceilings
        above, below = np.isfinite(floors) & ~equal, np.isfinite(ceilings) & ~equal
        sides = np.append(floors[above], -ceilings[below])
        start = np.clip(0.0, lower, upper)
        start[boxed] = (lower[boxed] + upper[boxed]) / 2
        found = minimize(  # type: ignore[call-overload]
            loss,
            start,
            jac=True,
            method="SLSQP",
            bounds=Bounds(lower, upper),
            constraints=[
                _linear("eq", matrix[equal], floors[equal]),
                _linear("ineq", np.vstack([matrix[above], -matrix[below]]), sides),
            ],
            callback=stop_at_deadline,
            options={"ftol": 1e-13, "maxiter": 500},
        )
        return compact.scaling.user.unscaled(found.x[compact.x])


def _without_curves(stage: BaseStage) -> Compact:
    """The compact program at this stage's prices, with each curve left for SLSQP to add."""
    problem = problem_of(stage)
    compact = Compact(problem.form, problem.prices, Removal.DUALITY, 1, scaling_of(stage))
    compact.pose(problem.prices, problem.payoff, None)
    compact.relax(Envelope.flat(problem.form.ranges), None)
    return compact


_kept = per_stage(_without_curves)


def _linear(kind: str, matrix: Floats, sides: Floats) -> dict[str, object]:
    """As SLSQP takes it. Converting a `LinearConstraint` costs as much as a small solve."""
    return {"type": kind, "fun": lambda values: matrix @ values - sides, "jac": lambda _: matrix}
