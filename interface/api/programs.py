"""A stage's declared program, built and handed over without solving."""

from typing import Any

from privgame.formulations.context.forms import Form
from privgame.models.checks import refuse_overrides
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, nearest
from privgame.solvers.stage.problem import compiled


def program(stage: Stage, form: str = "dual", library: str = "pyomo") -> Any:
    """A new Pyomo model of a stage with the exact sigmoid, or a CVXPY problem with its envelope.

    In the "subsets" form the attacked set is a parameter, which starts as the heaviest sensors.
    """
    from privgame.solvers.stage.subsets import attacked_sets

    chosen = checked_form(stage, form)
    if library == "pyomo":
        from privgame.formulations.context import pyomo_quality

        model = pyomo_quality.exact(readable(stage, chosen), stage)
        if model.component("attacked") is not None:
            model.attacked.store_values(
                dict(zip(stage.sensors, next(attacked_sets(stage)).tolist(), strict=True))
            )
        return model
    if library != "cvxpy":
        raise InputError(f"library must be 'pyomo' or 'cvxpy', not {library!r}.")
    from privgame.formulations.context.cvxpy_games import CvxpyProgram

    built = CvxpyProgram(compiled(stage), chosen)
    built.attack.value = (
        next(attacked_sets(stage)) if chosen is Form.SUBSETS else built.attack.value
    )
    return built.model


def readable(stage: Stage, form: Form) -> Any:
    """The hand-written Pyomo model, with the user's own constraints."""
    from privgame.formulations.context import pyomo_games, pyomo_restrictions

    return pyomo_restrictions.with_constraints(pyomo_games.build(stage, form), compiled(stage))


def checked_form(stage: Stage, form: str) -> Form:
    refuse_overrides(stage, Stage)
    for name in sorted({"release_costs", "leak_weights", "attack_fees"} & set(stage.extensions)):
        raise InputError(f"The paper's programs have no {name}.")
    if form not in ("subsets", "dual"):
        raise InputError(f"There is no form {form!r}.{nearest(form, ['subsets', 'dual'])}")
    if stage.mixed:
        raise InputError("A mixed game is solved by column generation, and has no single program.")
    if form == "subsets" and stage.attack_costs is not None:
        raise InputError("The subsets form does not take attack costs; the dual form does.")
    return Form(form)
