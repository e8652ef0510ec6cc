"""Exercises whose answer is an optimisation model, in Pyomo or CVXPY, or a declared game."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal

from privgame.api.solving import solve_stage
from privgame.lessons._checks import Verdict, check_calls
from privgame.models.maxmin.declared import DeclaredStage

Sense = Literal["maximise", "minimise"]


def check_program(
    attempt: Callable[..., Any],
    sense: Sense,
    reference: Callable[..., float],
    cases: Iterable[tuple[Any, ...]],
    hint: str = "",
    *,
    declared: bool = False,
) -> Verdict:
    """Solve the model that `attempt` builds from each case, and compare its optimum to 1e-6.

    It is a Pyomo model, a CVXPY problem or, if the exercise is `declared`, what `declare` returns.
    As in CVXPY, the maximum of an infeasible program is −∞, and of an unbounded one +∞.
    """
    unbounded = math.inf if sense == "maximise" else -math.inf

    def words(value: float) -> str:
        if math.isinf(value):
            return "be unbounded" if value == unbounded else "be infeasible"
        return f"have the optimum {round(value, 6) + 0.0:g}"

    def fault(model: object, *case: Any) -> str | None:
        if declared and not isinstance(model, DeclaredStage):
            return f"should return what pg.declare returns, not a {type(model).__name__}."
        try:
            its_sense, value = _solved(model)
        except Exception as error:  # a student's model may be anything
            return f"gives a model that cannot be solved ({type(error).__name__}: {error!s:.300})."
        if its_sense != sense:
            return f"should {sense} its objective."
        if math.isclose(value, expected := reference(*case), rel_tol=0, abs_tol=1e-6):
            return None
        return f"should {words(expected)}, but turns out to {words(value)}."

    return check_calls(attempt, fault, cases, hint)


def _solved(model: object) -> tuple[Sense, float]:
    if isinstance(model, DeclaredStage):
        return "maximise" if model.sense > 0 else "minimise", solve_stage(model).value
    library = type(model).__module__.partition(".")[0]
    if library == "pyomo":
        return _by_pyomo(model)
    if library == "cvxpy":
        return _by_cvxpy(model)
    raise TypeError(f"return a Pyomo model or a CVXPY problem, not {type(model).__name__}")


def _by_pyomo(model: Any) -> tuple[Sense, float]:
    import pyomo.environ as pyo

    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1:
        raise ValueError(f"it needs one objective, and has {len(objectives)}")
    sense: Sense = "maximise" if objectives[0].sense == pyo.maximize else "minimise"
    # Presolve may find a program infeasible or unbounded, without saying which.
    solver = pyo.SolverFactory("highs")
    results = solver.solve(model, load_solutions=False, options={"presolve": "off"})
    ending, best = results.solver.termination_condition, -math.inf * objectives[0].sense
    if ending == pyo.TerminationCondition.unbounded:
        return sense, best
    if ending == pyo.TerminationCondition.infeasible:
        return sense, -best
    model.solutions.load_from(results)
    return sense, float(pyo.value(objectives[0]))


def _by_cvxpy(problem: Any) -> tuple[Sense, float]:
    import cvxpy as cp

    if not isinstance(problem, cp.Problem):
        raise TypeError(f"return a cp.Problem, not {type(problem).__name__}")
    sense: Sense = "maximise" if isinstance(problem.objective, cp.Maximize) else "minimise"
    return sense, float(problem.solve(solver=cp.HIGHS))
