"""The arguments that `explain` and `export` share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from privgame.cli.options import GameOptions, StageOptions, refuse_others
from privgame.cli.output import note
from privgame.cli.python_sources import IN_PYTHON, file_of, loaded, names_python
from privgame.cli.trace_options import TraceOptions
from privgame.models.errors import InputError
from privgame.models.wording import listing, nearest
from privgame.saved.writing import check_destination

if TYPE_CHECKING:
    from privgame.api.states import Subject
    from privgame.models.context.game import Game
    from privgame.models.context.stage import Stage
    from privgame.models.maxmin.declared import State
    from privgame.models.maxmin.game import MarkovGame
    from privgame.models.maxmin.stage import BaseStage

ProgramName = Annotated[
    str,
    typer.Argument(
        metavar="PROGRAM",
        help="limited, unlimited or offline; a scenario; a saved policy; or FILE.py:NAME.",
    ),
]
FormName = Annotated[
    Literal["subsets", "dual", "maxmin"],
    typer.Option(help="How the adversary's minimum is removed. maxmin keeps both players."),
]
StateName = Annotated[
    str | None,
    typer.Option(
        "--state", metavar="STATE", help="For a game, whose stage: as in home, or home,True."
    ),
]
UserName = Annotated[
    str | None, typer.Option("--user", metavar="NAME", help="In a file of many users, whose.")
]

_PAPERS = ("limited", "unlimited", "offline")
_FOR_ALL = {"program", "form", "out", "format", "steps", "minimize"}


def subject_of(
    context: typer.Context, source: str, options: StageOptions, price: float
) -> "tuple[Subject, State | None]":
    """What the command is about, and for a game the state that was asked for, if any."""
    from privgame.api.programs import checked_form
    from privgame.api.states import OverTime, game_and_policy, stage_of

    flags = context.params
    if flags["out"]:
        check_destination(Path(flags["out"]), None if source in _PAPERS else file_of(source))
    subject = _subject(context, source, options, price)
    game = game_and_policy(subject)[0] if isinstance(subject, OverTime) else None
    if game is None and flags["state"] is not None:
        raise InputError("--state does not apply to a single stage.")

    origin = context.get_parameter_source("form")
    if flags["form"] == "subsets" and origin and origin.name == "COMMANDLINE":
        # Left as the default, this form gives way to the dual wherever it must.
        for stage in [stage_of(subject)] if game is None else _stages(game):
            checked_form(stage, "subsets")
    return subject, None if game is None or flags["state"] is None else _state(game, flags["state"])


def _subject(context: typer.Context, source: str, options: StageOptions, price: float) -> "Subject":
    from privgame.api.loading import load_policy
    from privgame.saved import formats

    if source in _PAPERS:
        refuse_others(context, {*_FOR_ALL, *vars(options), "price"}, "a single stage")
        return program_stage(source, options, price)
    if names_python(source):
        refuse_others(context, {*_FOR_ALL, "state"}, IN_PYTHON)
        return loaded([source])
    if formats.declared_format(source) == formats.POLICY:
        refuse_others(context, {*_FOR_ALL, "state", "user"}, "a saved policy")
        return load_policy(source, context.params["user"])
    return _scenario(context, source, options)


def program_stage(name: str, options: StageOptions, price: float) -> "Stage":
    """The stage whose program this is."""
    from privgame.cli.problems import stage_from

    adversary = "offline" if name == "offline" else "online"
    given = options.given()
    if given.get("adversary") not in (None, adversary):
        raise InputError(f"The {name} program has an {adversary} adversary: drop --adversary.")
    fixed = {"power": "unlimited"} if name == "unlimited" and "power" not in given else {}
    stage = stage_from(options, price, adversary=adversary, **fixed)
    if name == "unlimited" and not stage.unlimited:
        raise InputError("The unlimited program has unlimited power: drop --power.")
    if name == "limited" and stage.unlimited:
        note("This power reaches every sensor, so the program is the unlimited one.")
    return stage


def _scenario(context: typer.Context, source: str, options: StageOptions) -> "Game":
    from privgame.cli.problems import problem_from
    from privgame.inputs.scenarios import is_scenario

    if not (os.path.isfile(source) and is_scenario(source)):
        raise InputError(
            f"{source!r} is not a program, a scenario file, a saved policy or FILE.py:NAME."
            f"{nearest(source, _PAPERS)}"
        )
    applying = {*_FOR_ALL, *vars(options), "state", "user"}
    refuse_others(context, applying, "a scenario, whose game sets each state's price")
    user = context.params["user"]
    flags = GameOptions(**vars(options))
    games = problem_from(source, flags, TraceOptions(), None if user is None else [user]).games
    if len(games) > 1:
        raise InputError(f"Name one of the users with --user: {listing(map(str, games))}.")
    return next(iter(games.values()))


def _stages(game: "MarkovGame") -> "list[BaseStage]":
    """Those that are shown when no state is named."""
    return list(map(game.dynamics.stage, game.initial.nonzero()[0].tolist()))


def _state(game: "MarkovGame", text: str) -> "State":
    """A state as Python prints it, or its parts between commas."""

    def plainly(state: "State") -> str:
        return ",".join(map(plainly, state)) if isinstance(state, tuple) else str(state)

    # A context of the paper's game may stand alone, for the state with no breach.
    states: list[State] = [*getattr(game, "contexts", ()), *game.states]
    spellings = {spell(state): state for spell in (plainly, repr) for state in reversed(states)}
    for each in (text, text.replace(", ", ",")):
        if each in spellings:
            return spellings[each]
    near = nearest(text, [*map(plainly, states[:200])])
    raise InputError(f"The game has no state {text!r:.100}.{near}")
