"""Finding a point that meets every restriction, or naming those that conflict."""

from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats, frozen
from privgame.models.context.settings import FURTHER
from privgame.models.context.stage import Stage
from privgame.models.errors import InfeasibleError, SolverError
from privgame.models.maxmin.stage import BaseStage
from privgame.models.wording import listing, shortened
from privgame.solvers.backends.run import Stop
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.context_problem import ContextProblem
from privgame.solvers.stage.problem import problem_of
from privgame.solvers.stage.relaxation import Route, relaxation
from privgame.solvers.stage.responder import Responder

_RESTRICTIONS = tuple(each.name for each in FURTHER if each.restricts)


@per_stage
def feasible_point(stage: BaseStage) -> Floats:
    point = _find(stage)
    if point is not None:
        return frozen(point)
    if isinstance(stage, Stage):
        raise InfeasibleError(f"These cannot all hold: {'; '.join(_conflict(stage))}.")
    raise InfeasibleError(
        "The user's set is empty: no values of the integer variables meet the rows "
        f"{listing(problem_of(stage).form.user.row_names)}."
    )


def witness(stage: Stage, release: Floats) -> Floats | None:
    return ContextProblem(stage).witness(release)


def accuracy_range(stage: Stage) -> tuple[float, float]:
    """Accuracies that no feasible release lies outside."""
    low, high = (min(stage.accuracy(bound), 1.0) for bound in stage.box)
    return min(max(low, stage.min_accuracy or 0.0), high), high


def _find(stage: BaseStage) -> Floats | None:
    problem = problem_of(stage.at_price(1.0) if isinstance(stage, Stage) else stage)
    form = problem.form
    for corner in (form.user.lower, form.user.upper) if form.user.bounded else ():
        if (point := problem.feasible_near(corner)) is not None:
            return point
    if not form.robust_rows:
        point = Responder(form.user).any_point()
        return None if point is None else problem.feasible_near(point)
    with relaxation(stage, Route()) as built:
        built.start(problem)
        found = built.solve(Envelope.flat(form.ranges))
    if found.point is None and found.run.stop is Stop.UNFINISHED:
        raise SolverError(f"HiGHS found no point that meets the restrictions: {found.run.message}.")
    return None if found.point is None else problem.feasible_near(found.point)


def _conflict(stage: Stage) -> list[str]:
    """Drop each restriction in turn, and keep it only if the rest can hold without it."""
    for name in _RESTRICTIONS:
        if name in stage.extensions and _find(loosened := stage.replace(**{name: None})) is None:
            stage = loosened
    for constraint in stage.constraints:
        others = [each for each in stage.constraints if each is not constraint]
        if _find(loosened := stage.replace(constraints=others)) is None:
            stage = loosened
    settings = stage.settings()
    named = [f"{name} = {shortened(settings[name])}" for name in _RESTRICTIONS if name in settings]
    return named + [f"the constraint {each.name!r}" for each in stage.constraints]
