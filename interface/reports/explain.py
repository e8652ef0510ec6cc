"""A stage's program in words and symbols, read from the Pyomo model that `program` hands over."""

import math
from collections.abc import Iterator

from privgame.api.programs import FORMS, Programs, programs_of
from privgame.api.states import Subject, game_and_policy, stage_of
from privgame.formulations.maxmin.pyomo_dual import row_units
from privgame.models.checks import one_of
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.stage import BaseStage
from privgame.reports import steps as solving
from privgame.reports.game_views import game_view
from privgame.reports.guard_step import guard_step
from privgame.reports.model_tables import program_sections
from privgame.reports.stage_views import SOURCE, UNATTACKED, stage_view
from privgame.reports.typesetting import FORMATS, Section, figures, fixed
from privgame.solvers.game.once import unwrap
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.observer.guard import Guard
from privgame.solvers.shared import exclusively

_MOST_STAGES = 10
_TITLES = {
    "limited": "The online game against an adversary of limited power",
    "unlimited": "The online game against an adversary of unlimited power",
    "offline": "The offline game",
}
_OWN_CURVE = ", at most your own curve at g, which is code and has no formula here"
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
    form: str | None = None,
    *,
    format: str = "text",
    steps: bool = False,
    state: object = None,
    last: object = None,
    silent: int = 0,
) -> str:
    """A stage's sets, parameters, variables, objective and constraints, each with its meaning.

    `form` is "subsets", "dual" or "maxmin", and by default the first of these that holds the stage.
    A stage that the paper's programs cannot hold has no attacked sets: it is shown with both
    players, and then as the dual that is derived from it.
    `format` is "text", "latex" (a whole document) or "markdown". With `steps`, the stage is also
    solved, and each step of the solve is shown.

    Of a game, it is the Bellman equation and then the stage of `state`. By default that is the
    start, or in the context game one context for each different stage.

    Of a guard, it is the program that is solved `silent` steps after a release of `last`, with
    its answer.
    """
    medium = FORMATS[one_of("format", format, FORMATS)]
    asked = one_of("form", "subsets" if form is None else form, FORMS)
    if isinstance(stage, Guard):
        if asked != "subsets" or state is not None:
            raise InputError("A guard's program has one form and no state: use last and silent.")
        with exclusively():
            opening, model, closing = guard_step(stage, last, silent)
            return medium.document([opening, *program_sections(model), *closing])
    if last is not None or silent:
        raise InputError("last and silent are for a guard: a stage has no history.")
    if unwrap(stage, "explain")[0].single_stage:
        show = _in_the_nearest_form if form is None else _one_stage
        return medium.document(show(stage_of(stage, state), asked, steps))
    return medium.document([*_over_time(stage, state, asked, steps)])


def _over_time(subject: Subject, state: object, form: str, steps: bool) -> Iterator[Section]:
    game, policy = game_and_policy(subject)
    view = game_view(game)
    # A wrong name need not wait for a solve.
    shown = view.examples() if state is None else {game.index(state): ""}
    policy = policy or (solve_game(game).policy if steps else None)
    title, blocks = view.bellman(policy)
    yield Section(title, [*blocks, _standing(policy)])
    for index in list(shown)[:_MOST_STAGES]:
        where = game.where(index, int(game.first_steps[index]))
        yield Section("One state's stage", [f"This is the stage of the {where}.{shown[index]}"])
        yield from _in_the_nearest_form((policy or game).stage_at(index), form, steps)
    if (rest := len(shown) - _MOST_STAGES) > 0:
        yield Section("Other stages", [f"There are {rest:,} more stages, shown by state."])


def _standing(policy: MarkovPolicy | None) -> str:
    if policy is None:
        return (
            "The game is not solved here, so what follows takes every later value V to be 0. "
            "With steps, it is solved first."
        )
    error = policy.error_bound
    bound = "no error bound" if error is None else f"an error bound of {error:.1e}"
    return (
        f"The value is {fixed(policy.value, 7)}, with {bound}, and its status is {policy.status}. "
        "What follows uses the values of that solution."
    )


def _in_the_nearest_form(stage: BaseStage, form: str, steps: bool) -> list[Section]:
    """For the default form, and for a game, whose stages may differ."""
    if not programs_of(stage_of(stage)).single:
        form = "maxmin"
    elif form == "subsets" and "attack_costs" in stage.extensions:
        form = "dual"
    return _one_stage(stage, form, steps)


def _one_stage(stage: BaseStage, form: str, steps: bool) -> list[Section]:
    programs, own_curve = programs_of(stage), "quality" in stage.extensions
    # To read a rule with a free index, Pyomo patches how every set in the process iterates.
    with exclusively():
        if programs.papers and form != "maxmin":
            model = programs.in_pyomo(programs.checked(form), exact=not own_curve)
            model.quality.doc += _OWN_CURVE * own_curve
            by_sets = model.component("attacked") is not None
            sections = [_opening(programs.papers, model.name, by_sets), *program_sections(model)]
            return sections + (solving.by_hand(programs.papers, by_sets) if steps else [])
        opening, players = stage_view(stage).players()
        sections = [opening, *program_sections(*players)]
        if moves := [(k, repr(move)) for k, move in enumerate(stage.moves, 1)]:
            sections.append(Section("Moves", [figures(["move", "next state"], moves)]))
        if not programs.single:
            sections.append(Section("Mixed strategies", [_MIXING]))
        elif form != "maxmin":
            sections += _derived_dual(programs, own_curve)
    return sections + (solving.in_general(programs) if steps else [])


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
    return Section(_TITLES[name], [method + UNATTACKED * (stage.price < 0), SOURCE])


def _derived_dual(programs: Programs, own_curve: bool) -> list[Section]:
    form = programs.form
    about = [_TANGENTS] * (form.attack_arguments is not None)
    about.append(_DUALITY if len(form.adversary) else "There is no adversary to remove.")
    if any((row_units(player) != 1).any() for player in (form.user, form.adversary)):
        about.append("Rows with very large or small numbers were first divided by a power of ten.")
    if programs.stage.sense < 0:
        about.append(
            "This user minimises. The dual is derived from the negative of the objective, which "
            "the user maximises, and its own objective is then negated again."
        )
    if own_curve:
        about.append("Each height q is at most your own curve at a, which has no formula here.")
    parts = program_sections(programs.in_pyomo(programs.checked("dual"), exact=not own_curve))
    tables = [Section(f"{title} of the dual", own) for title, own in parts if title != "Sets"]
    return [Section("The dual", about), *tables]
