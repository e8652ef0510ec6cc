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
from privgame.solvers.stage.solver import context_stage
from privgame.solvers.stage.subsets import attacked_sets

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
    one_of("library", library, ("pyomo", "cvxpy"))
    one_of("form", form, FORMS)
    programs = programs_of(stage_of(stage, state))
    if form != "maxmin":
        build = programs.in_pyomo if library == "pyomo" else programs.in_cvxpy
        return build(programs.checked(form))
    if library != "pyomo":
        raise InputError("The maxmin form multiplies variables, which only Pyomo allows.")
    return programs.players().model


def programs_of(stage: BaseStage) -> "Programs":
    if not isinstance(stage, Stage):
        return Programs(stage)
    return (_WithSensors if stage.beyond(_IN_THE_PAPERS) else _ByHand)(stage)


class Programs:
    """The programs of any stage, which are derived from its standard form."""

    def __init__(self, stage: BaseStage) -> None:
        self.stage, self.form = stage, problem_of(stage).form
        self.papers = context_stage(stage, _IN_THE_PAPERS)
        """The stage, if the paper's own programs hold it."""
        self.single = not (stage.mixed and (self.form.nonconcave or self.form.user.integer.any()))
        """Whether one program holds it. If all is concave, no mixture earns more than its mean."""

    def checked(self, form: str) -> Form:
        """For a program with no adversary left in it."""
        if not self.single:
            raise InputError(
                "A mixed game is solved by column generation, and has no single program. explain "
                "shows it in the maxmin form."
            )
        if form == "subsets" and (beyond := self.stage.beyond(_IN_THE_PAPERS - {"attack_costs"})):
            what = beyond.replace("_", " ")
            raise InputError(f"The subsets form does not take {what}; the dual form does.")
        return Form(form)

    def players(self) -> "Players":
        from privgame.formulations.maxmin.pyomo_players import both_players

        return both_players(self.form, self.stage.prices, self.stage.sense)

    def dual(self) -> "Dual":
        from pyomo.environ import ConcreteModel

        from privgame.formulations.maxmin.pyomo_dual import Dual

        return Dual(ConcreteModel("dual"), self.form, self.stage.prices, self.stage.sense)

    def in_pyomo(self, form: Form, exact: bool = True) -> "Model":
        """Unless it is `exact`, nothing ties the height of a curve to its argument."""
        return self.dual().exact() if exact else self.dual().model

    def for_a_file(self, form: Form, exact: bool) -> "Model":
        """Unless it is `exact`, each curve is in linear pieces."""
        return self.dual().exact() if exact else self.dual().piecewise()

    def in_cvxpy(self, form: Form) -> "cp.Problem":
        """The first linear program of the branch and bound. v starts with the user's variables."""
        import cvxpy as cp

        from privgame.formulations.maxmin.cvxpy_model import CvxpyModel
        from privgame.formulations.maxmin.envelope import Envelope
        from privgame.formulations.maxmin.pyomo_dual import readable_compact

        if self.form.curved:
            raise InputError(
                "The dual of a payoff with curved terms need not pass CVXPY's curvature rules. Ask "
                "for it in Pyomo."
            )
        built = readable_compact(self.form, problem_of(self.stage).prices, LINES)
        built.hold(CvxpyModel)
        spans = zip(self.form.terms, self.form.ranges, strict=True)
        built.relax([Envelope.over(term.curve, *span, LINES) for term, span in spans], None)
        payoff = built.model.objective.expr + built.offset
        aim = cp.Maximize(payoff) if self.stage.sense > 0 else cp.Minimize(-payoff)
        return cp.Problem(aim, built.model.constraints)


class _WithSensors(Programs):
    """A `Stage`'s keep the paper's symbols."""

    stage: Stage

    @property
    def compiled(self) -> Compiled:
        """The one that is kept serves every price, and so may hold another."""
        return Compiled(self.stage, compiled(self.stage).own)

    def players(self) -> "Players":
        from privgame.formulations.context import pyomo_maxmin

        return pyomo_maxmin.both_players(self.compiled)

    def dual(self) -> "Dual":
        from privgame.formulations.context import pyomo_maxmin

        return pyomo_maxmin.dual(self.compiled)


class _ByHand(_WithSensors):
    def in_pyomo(self, form: Form, exact: bool = True) -> "Model":
        from privgame.formulations.context import pyomo_games, pyomo_program

        model = pyomo_games.build(self.stage, form)
        pyomo_program.with_constraints(model, self.compiled)
        if form is Form.SUBSETS and model.component("attacked") is not None:
            heaviest = next(attacked_sets(self.stage)).tolist()
            model.attacked.store_values(dict(zip(self.stage.sensors, heaviest, strict=True)))
        return pyomo_program.exact(model, self.stage) if exact else model

    def for_a_file(self, form: Form, exact: bool) -> "Model":
        from privgame.formulations.context import pyomo_games, pyomo_program

        model = self.in_pyomo(Form.ANY_SUBSET if form is Form.SUBSETS else form, exact=False)
        pyomo_games.with_release_variables(model, self.stage)
        return (pyomo_program.exact if exact else pyomo_program.piecewise)(model, self.stage)

    def in_cvxpy(self, form: Form) -> "cp.Problem":
        from privgame.formulations.context.cvxpy_games import CvxpyProgram

        built = CvxpyProgram(self.compiled, form)
        if form is Form.SUBSETS:
            built.attack.value = next(attacked_sets(self.stage))
        return built.model
