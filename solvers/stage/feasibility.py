"""Finding a point that meets every restriction, or naming those that conflict."""

from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats, frozen
from privgame.models.context.stage import Stage
from privgame.models.errors import InfeasibleError, SolverError
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.backends.run import Stop
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.problem import ContextProblem, problem_of
from privgame.solvers.stage.relaxation import Route, started
from privgame.solvers.stage.responder import any_point


@per_stage
def feasible_point(stage: BaseStage) -> Floats:
    if (point := _find(stage)) is None:
        raise InfeasibleError(problem_of(stage).conflict(lambda each: _find(each) is not None))
    return frozen(point)


def witness(stage: Stage, release: Floats) -> Floats | None:
    return ContextProblem(stage).witness(release)


def _find(stage: BaseStage) -> Floats | None:
    problem = problem_of(stage)
    form = problem.form
    for corner in (form.user.lower, form.user.upper) if form.user.bounded else ():
        if (point := problem.feasible_near(corner)) is not None:
            return point
    if not form.robust_rows:
        point = any_point(form.user)
        return None if point is None else problem.feasible_near(point)
    with started(problem_of(stage.at_prices([1.0])), Route()) as built:
        found = built.solve(Envelope.flat(form.ranges))
        if found.point is None and found.run.stop is Stop.UNFINISHED:
            said = found.run.message
            raise SolverError(f"HiGHS found no point that meets the restrictions: {said}.")
        return built.feasible(found)
