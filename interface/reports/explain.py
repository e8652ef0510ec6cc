"""A stage's program in words and symbols, read from the Pyomo model that `program` hands over."""

import math
from dataclasses import replace
from functools import singledispatch

from pyomo.core.expr import UnaryFunctionExpression

from privgame.api import programs
from privgame.api.states import OverTime, Subject, stage_of
from privgame.formulations.maxmin.pyomo_dual import row_units
from privgame.formulations.maxmin.pyomo_model import Model
from privgame.models.checks import one_of
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.curves import Sigmoid
from privgame.models.maxmin.stage import BaseStage
from privgame.reports.algebra import Algebra
from privgame.reports.bellman import game_sections
from privgame.reports.guard_step import guard_step
from privgame.reports.model_tables import program_sections
from privgame.reports.steps import search_sections, solve_sections
from privgame.reports.typesetting import FORMATS, Section, figures
from privgame.solvers.observer.guard import Guard
from privgame.solvers.shared import exclusively
from privgame.solvers.stage.problem import problem_of

_TITLES = {
    "limited": "The online game against an adversary of limited power",
    "unlimited": "The online game against an adversary of unlimited power",
    "offline": "The offline game",
}
_SOURCE = (
    "Numbers in brackets are the equations of Wang and Zhang, Privacy Preservation for Context "
    "Sensing on Smartphone."
)
_UNATTACKED = " At this price the adversary does not attack, so C is 0."
_OWN_CURVE = ", at most your own curve at g, which is code and has no formula here"
_AS_DECLARED = (
    "This is the model as it was read. Parameters and fixed variables have become numbers, like "
    "terms are collected, and bounds that the rows imply are filled in. Each curved term is in "
    "its standard spelling; for example, a sigmoid that works against the user is 1 − σ(−a)."
)
_DUALITY = (
    "Once the user has chosen, the adversary solves a linear program, with each of its variables "
    "counted from its lower bound. The dual of that program has a multiplier for each of the "
    "adversary's rows and upper bounds, and a row for each of its variables. Both have the same "
    "optimum, and the dual's aim is the user's own, so one program holds both players."
)
_TANGENTS = (
    "A term that is convex in the adversary's variables is the highest of its tangents there. So "
    "the user also picks a tangent, by the point t where it touches and by its slope g, and the "
    "adversary meets a payoff that is linear in its own variables."
)
_MIXING = (
    "The user may randomise, and the adversary knows the chances but does not see the draw. No "
    "single program holds that game. It is solved by column generation: a linear program mixes "
    "the actions found so far and gives an attack, and the best reply to that attack is added, "
    "until it gains nothing."
)


def explain(
    stage: Subject | Guard,
    form: str = "subsets",
    *,
    format: str = "text",
    steps: bool = False,
    state: object = None,
    last: object = None,
    silent: int = 0,
) -> str:
    """A stage's sets, parameters, variables, objective and constraints, each with its meaning.

    `form` is "subsets", "dual" or "maxmin". A stage that the paper's programs cannot hold has no
    attacked sets: it is shown with both players, and then as the dual that is derived from it.
    `format` is "text", "latex" (a whole document) or "markdown". With `steps`, the stage is also
    solved, and each step of the solve is shown.

    Of a game, it is the Bellman equation and then the stage of `state`. By default that is the
    start, or in the context game one context for each different stage.

    Of a guard, it is the program that is solved `silent` steps after a release of `last`, with
    its answer.
    """
    one_of("format", format, FORMATS)
    one_of("form", form, programs.FORMS)
    if isinstance(stage, Guard):
        if form != "subsets" or state is not None:
            raise InputError("A guard's program has one form and no state: use last and silent.")
        with exclusively():
            opening, model, closing = guard_step(stage, last, silent)
            return FORMATS[format]([opening, *program_sections(Algebra(model)), *closing])
    if last is not None or silent:
        raise InputError("last and silent are for a guard: a stage has no history.")
    if not isinstance(stage, OverTime):
        return FORMATS[format](_stage_sections(stage_of(stage, state), form, steps))
    sections = []
    for part in game_sections(stage, state, solving=steps):
        if isinstance(part, Section):
            sections.append(part)
        else:
            sections += _stage_sections(stage_of(part), _fitting(part, form), steps)
    return FORMATS[format](sections)


def _fitting(stage: BaseStage, form: str) -> str:
    """A game's stages may differ, so each gets the nearest form that holds it."""
    if not programs.has_one_program(stage):
        return "maxmin"
    return "dual" if form == "subsets" and "attack_costs" in stage.extensions else form


def _stage_sections(stage: BaseStage, form: str, steps: bool) -> list[Section]:
    papers = programs.in_the_papers(stage)
    # To read a rule with a free index, Pyomo patches how every set in the process iterates.
    with exclusively():
        if papers is not None and form != "maxmin":
            model = _model(papers, form)
            by_sets = model.component("attacked") is not None
            sections = [_opening(papers, model.name, by_sets), *program_sections(Algebra(model))]
            return sections + (solve_sections(papers, by_sets) if steps else [])
        sections = _both_players(stage)
        if not programs.has_one_program(stage):
            sections.append(Section("Mixed strategies", [_MIXING]))
        elif form != "maxmin":
            sections += _derived_dual(stage)
    return sections + (search_sections(stage) if steps else [])


def _has_own_curve(stage: BaseStage) -> bool:
    return isinstance(stage, Stage) and not isinstance(stage.quality, Sigmoid)


def _model(stage: Stage, form: str) -> Model:
    if not _has_own_curve(stage):
        model: Model = programs.program(stage, form)
        return model
    model = _model(stage.replace(quality=None), form)
    for name in ("sigmoid", "steepness", "threshold"):
        model.del_component(name)
    model.quality.doc += _OWN_CURVE
    return model


def _opening(stage: Stage, name: str, by_sets: bool) -> Section:
    size = math.floor(stage.power)
    if by_sets:
        method = (
            f"There is one program for each attacked set I, which holds {size:,} of the "
            f"{len(stage.weights):,} sensors, and the best of them wins. This is the program for "
            "the heaviest set; the others differ only in a."
        )
    elif name == "unlimited":
        method = "Everything that is released leaks, so the adversary has nothing to choose."
    else:
        method = (
            "For a fixed release the adversary solves a linear program. Its dual is a minimum that "
            "the user wants small too, so one program holds both players."
        )
    return Section(_TITLES[name], [method + _UNATTACKED * (stage.price < 0), _SOURCE])


@singledispatch
def _both_players(stage: BaseStage) -> list[Section]:
    model, adversary = programs.players(stage)
    tables = program_sections(Algebra(model), adversary)
    if moves := [(k, repr(move)) for k, move in enumerate(getattr(stage, "moves", ()), 1)]:
        tables.append(Section("Moves", [figures(["move", "next state"], moves)]))
    return [Section("The stage as declared", [_AS_DECLARED]), *tables]


@_both_players.register
def _(stage: Stage) -> list[Section]:
    model, adversary = programs.players(stage.replace(quality=None))
    if _has_own_curve(stage):
        for name in ("steepness", "threshold"):
            model.del_component(name)
        model.quality.expr = UnaryFunctionExpression((model.accuracy,), "curve", float)
        model.quality.doc = "q: the quality of service, from your own curve, which is code"
    about = f"The user chooses a release, and an {stage.adversary} adversary answers it."
    about += _UNATTACKED * (stage.price < 0)
    opening = Section("The stage game, with both players", [about, _SOURCE])
    return [opening, *program_sections(Algebra(model), adversary)]


def _derived_dual(stage: BaseStage) -> list[Section]:
    dual, form = programs.derived_dual(stage), problem_of(stage).form
    about = [_DUALITY if len(form.adversary) else "There is no adversary to remove."]
    if form.attack_arguments is not None:
        about.insert(0, _TANGENTS)
    if any((row_units(player) != 1).any() for player in (form.user, form.adversary)):
        about.append("Rows with very large or small numbers were first divided by a power of ten.")
    if stage.sense < 0:
        about.append(
            "This user minimises. The dual is derived from the negative of the objective, which "
            "the user maximises, and its own objective is then negated again."
        )
    model = dual.model if _has_own_curve(stage) else dual.exact().model
    if _has_own_curve(stage):
        about.append("Each height q is at most your own curve at a, which has no formula here.")
    tables = program_sections(Algebra(model))
    return [
        Section("The dual", about),
        *(
            replace(each, title=f"{each.title} of the dual")
            for each in tables
            if each.title != "Sets"
        ),
    ]
