"""A stage's program, built and handed over without solving."""

from typing import TYPE_CHECKING

from privgame.api.states import Subject, stage_of
from privgame.formulations.context.forms import LINES, Form
from privgame.models.checks import one_of
from privgame.models.context.compiler import Compiled
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.stage.problem import compiled, problem_of

if TYPE_CHECKING:
    import cvxpy as cp

    from privgame.formulations.maxmin.pyomo_dual import Dual
    from privgame.formulations.maxmin.pyomo_model import Model
    from privgame.formulations.maxmin.pyomo_players import Players

FORMS = ("subsets", "dual", "maxmin")
# The settings that the paper's hand-written programs hold. Any other takes the derived dual.
_IN_THE_PAPERS = {
    *("mixed", "attack_costs", "at_least", "at_most", "levels"),
    *("min_accuracy", "max_leak", "constraints", "quality"),
}


def program(
    stage: Subject, form: str = "dual", library: str = "pyomo", *, state: object = None
) -> "Model | cp.Problem":
    """A new Pyomo model of a stage with its exact terms, or a CVXPY problem that bounds it.

    In the "subsets" form the attacked set is a parameter, which starts as the heaviest sensors.
    The "maxmin" form holds both players, as `model.x` and `model.y`, to edit and `declare`. No
    model says whether the user may randomise: for that, give `declare` its `mixed`.

    Of a game, it is the stage of one `state`, at the prices that solving the game gives.
    """
    if library not in ("pyomo", "cvxpy"):
        raise InputError(f"library must be 'pyomo' or 'cvxpy', not {library!r}.")
    one_of("form", form, FORMS)
    stage = stage_of(stage, state)
    if form == "maxmin":
        if library != "pyomo":
            raise InputError("The maxmin form multiplies variables, which only Pyomo allows.")
        return players(stage).model
    chosen = checked_form(stage, form)
    if (papers := in_the_papers(stage)) is None:
        return derived_dual(stage).exact().model if library == "pyomo" else _relaxed_dual(stage)
    return (_in_pyomo if library == "pyomo" else _in_cvxpy)(papers, chosen)


def in_the_papers(stage: BaseStage) -> Stage | None:
    """The stage, if the paper's programs can hold it."""
    return stage if isinstance(stage, Stage) and {*stage.extensions} <= _IN_THE_PAPERS else None


def readable(stage: Stage, form: Form) -> "Model":
    """The hand-written Pyomo model, with the user's own constraints."""
    from privgame.formulations.context import pyomo_games, pyomo_restrictions

    return pyomo_restrictions.with_constraints(pyomo_games.build(stage, form), _compiled(stage))


def players(stage: BaseStage) -> "Players":
    from privgame.formulations.context import pyomo_maxmin
    from privgame.formulations.maxmin import pyomo_players

    if isinstance(stage, Stage):
        return pyomo_maxmin.both_players(_compiled(stage))
    return pyomo_players.both_players(problem_of(stage).form, stage.prices, stage.sense)


def derived_dual(stage: BaseStage) -> "Dual":
    import pyomo.environ as pyo

    from privgame.formulations.context import pyomo_maxmin
    from privgame.formulations.maxmin.pyomo_dual import Dual

    if isinstance(stage, Stage):
        return pyomo_maxmin.dual(_compiled(stage))
    problem = problem_of(stage)
    return Dual(pyo.ConcreteModel("dual"), problem.form, problem.prices, stage.sense)


def has_one_program(stage: BaseStage) -> bool:
    """With a concave payoff and no integers, a mixture earns no more than its mean does."""
    form = problem_of(stage).form
    return not (stage.mixed and (form.nonconcave or form.user.integer.any()))


def checked_form(stage: BaseStage, form: str) -> Form:
    """For a program with no adversary left in it."""
    if not has_one_program(stage):
        raise InputError(
            "A mixed game is solved by column generation, and has no single program. explain "
            "shows it in the maxmin form."
        )
    if form == "subsets" and (beyond := {*stage.extensions} - (_IN_THE_PAPERS - {"attack_costs"})):
        what = "a declared stage" if "declared" in beyond else " or ".join(sorted(beyond))
        raise InputError(
            f"The subsets form does not take {what.replace('_', ' ')}; the dual form does."
        )
    return Form(form)


def _compiled(stage: Stage) -> Compiled:
    """The one that is kept serves every price, and so may hold another."""
    return Compiled(stage, compiled(stage).own)


def _in_pyomo(stage: Stage, form: Form) -> "Model":
    from privgame.formulations.context import pyomo_quality
    from privgame.solvers.stage.subsets import attacked_sets

    model = pyomo_quality.exact(readable(stage, form), stage)
    if model.component("attacked") is not None:
        model.attacked.store_values(
            dict(zip(stage.sensors, next(attacked_sets(stage)).tolist(), strict=True))
        )
    return model


def _in_cvxpy(stage: Stage, form: Form) -> "cp.Problem":
    from privgame.formulations.context.cvxpy_games import CvxpyProgram
    from privgame.solvers.stage.subsets import attacked_sets

    built = CvxpyProgram(_compiled(stage), form)
    if form is Form.SUBSETS:
        built.attack.value = next(attacked_sets(stage))
    return built.model


def _relaxed_dual(stage: BaseStage) -> "cp.Problem":
    """The first linear program of the branch and bound. The user's variables come first in v."""
    import cvxpy as cp

    from privgame.formulations.maxmin.compact import CompactProgram
    from privgame.formulations.maxmin.cvxpy_model import CvxpyModel
    from privgame.formulations.maxmin.envelope import Envelope
    from privgame.formulations.maxmin.pyomo_dual import readable_compact

    problem = problem_of(stage)
    if problem.form.curved:
        raise InputError(
            "The dual of a payoff with curved terms need not pass CVXPY's curvature rules. Ask "
            "for it in Pyomo."
        )
    compact = readable_compact(problem.form, problem.prices, LINES)
    built = CompactProgram(compact, CvxpyModel(compact.linear))
    built.pose(problem.prices, problem.payoff, None)
    spans = zip(problem.form.terms, problem.form.ranges, strict=True)
    built.relax([Envelope.over(term.curve, *span, LINES) for term, span in spans], None)
    payoff = built.model.objective.expr + built.offset
    aim = cp.Maximize(payoff) if stage.sense > 0 else cp.Minimize(-payoff)
    return cp.Problem(aim, built.model.constraints)
