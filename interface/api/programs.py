"""A stage's declared program, built and handed over without solving."""

from typing import Any

from privgame.formulations.context.program import Form
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, nearest


def program(stage: Stage, form: str = "dual", library: str = "pyomo") -> Any:
    """A new Pyomo model of a stage with the exact sigmoid, or a CVXPY problem with its envelope.

    In the "subsets" form the attacked set is a parameter, which starts as the heaviest sensors.
    """
    from privgame.solvers.stage.programs import attacked_sets

    chosen = checked_form(stage, form)
    if library == "pyomo":
        from privgame.formulations.context import pyomo_games, pyomo_quality

        model = pyomo_quality.exact(pyomo_games.build(stage, chosen), stage)
        if model.component("attacked") is not None:
            model.attacked.store_values(
                dict(zip(stage.sensors, next(attacked_sets(stage)).tolist(), strict=True))
            )
        return model
    if library != "cvxpy":
        raise InputError(f"library must be 'pyomo' or 'cvxpy', not {library!r}.")
    from privgame.formulations.context.cvxpy_games import CvxpyProgram

    built = CvxpyProgram(stage, chosen)
    built.attack.value = (
        next(attacked_sets(stage)) if chosen is Form.SUBSETS else built.attack.value
    )
    return built.model


def checked_form(stage: Stage, form: str) -> Form:
    if form not in ("subsets", "dual"):
        raise InputError(f"There is no form {form!r}.{nearest(form, ['subsets', 'dual'])}")
    if stage.mixed:
        raise InputError("A mixed game is solved by column generation, and has no single program.")
    if form == "subsets" and stage.attack_costs is not None:
        raise InputError("The subsets form does not take attack costs; the dual form does.")
    return Form(form)
