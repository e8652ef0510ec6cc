"""`privgame explain` and `privgame export`, which name their program in the same ways."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from privgame.cli.options import (
    IN_PYTHON,
    GameOptions,
    Price,
    StageOptions,
    TraceOptions,
    file_of,
    names_python,
    refuse_others,
)
from privgame.cli.output import note, say
from privgame.models.errors import InputError
from privgame.models.wording import listing, nearest
from privgame.saved.writing import check_destination, write_text

if TYPE_CHECKING:
    from privgame.api.states import Subject
    from privgame.models.maxmin.game import MarkovGame

StateName = Annotated[
    str | None,
    typer.Option(
        "--state", metavar="STATE", help="For a game, whose stage: as in home, or home,True."
    ),
]
UserName = Annotated[
    str | None, typer.Option("--user", metavar="NAME", help="In a file of many users, whose.")
]

_SOURCES = "limited, unlimited or offline; a scenario; FILE.py:NAME; or a saved policy"
_PAPERS = ("limited", "unlimited", "offline")
_FOR_ALL = {"program", "form", "out", "format", "steps", "minimize"}


def explain(
    context: typer.Context,
    program: Annotated[str, typer.Argument(metavar="PROGRAM", help=f"{_SOURCES} or guard.")],
    game: StageOptions,
    form: Annotated[
        Literal["subsets", "dual", "maxmin"] | None,
        typer.Option(
            help="How the adversary's minimum is removed. maxmin keeps both players. "
            "[default: the first that holds the stage]"
        ),
    ] = None,
    price: Price = 1.0,
    state: StateName = None,
    user: UserName = None,
    last: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="For a guard, the last context that was released."),
    ] = None,
    silent: Annotated[
        int, typer.Option(metavar="STEPS", min=0, help="For a guard, the silent steps since.")
    ] = 0,
    format: Annotated[
        Literal["text", "latex", "markdown"] | None,
        typer.Option(help="[default: text, or what the output's .tex or .md calls for]"),
    ] = None,
    steps: Annotated[
        bool, typer.Option("--steps", help="Also solve it, and show each step.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to a file instead.")
    ] = None,
) -> None:
    """Print a program's sets, variables, objective and constraints, each with its meaning."""
    from privgame.reports import explain as reports
    from privgame.saved import formats
    from privgame.saved.guards import load_guard

    implied = {".tex": "latex", ".md": "markdown"}.get(out.suffix.lower() if out else "", "text")
    if formats.declared_format(program) == formats.GUARD:
        applying = {"program", "user", "last", "silent", "format", "steps", "out"}
        refuse_others(context, applying, "a guard, which has no stage game")
        if out:
            check_destination(out, program)
        guard = load_guard(program, user)
        text = reports.explain(guard, format=format or implied, last=last, silent=silent)
    else:
        subject, chosen = _requested(context, program, game)
        text = reports.explain(subject, form, format=format or implied, steps=steps, state=chosen)
    if out:
        write_text(out, text, private=Path(program).is_file())  # as a scenario or a policy is
    else:
        say(text.rstrip("\n"))


def export(
    context: typer.Context,
    program: Annotated[str, typer.Argument(metavar="PROGRAM", help=f"{_SOURCES}.")],
    game: StageOptions,
    out: Annotated[Path, typer.Option("--output", "-o", help="A file ending in .lp, .mps or .nl.")],
    form: Annotated[
        Literal["subsets", "dual"], typer.Option(help="How the adversary's minimum is removed.")
    ] = "dual",
    price: Price = 1.0,
    state: StateName = None,
    user: UserName = None,
    minimize: Annotated[
        bool,
        typer.Option(
            "--minimize", help="Write a maximum as minus a minimum, as GLPK and CBC need in MPS."
        ),
    ] = False,
) -> None:
    """Write a stage's program for another solver. A game is solved first, for its prices."""
    from privgame.api import exporting as files
    from privgame.api.states import stage_of

    subject, chosen = _requested(context, program, game)
    files.check_request(out, form)  # A wrong name should not have to wait for the solve.
    stage = stage_of(subject, chosen)
    files.export(stage, out, form, minimize=minimize)
    if stage.sense < 0:
        aim = "minimised, is the payoff."
    elif minimize:
        aim = "minimised, is minus the payoff."
    else:
        advice = " For GLPK or CBC, add --minimize." * (out.suffix.lower() == ".mps")
        aim = f"maximised, is the payoff.{advice}"
    note(f"Wrote {out}. Its objective, to be {aim}")


def _requested(
    context: typer.Context, source: str, options: StageOptions
) -> "tuple[Subject, object]":
    """What the command is about, and for a game the state that was asked for, if any."""
    from privgame.api.programs import programs_of
    from privgame.solvers.game.once import unwrap

    flags = context.params
    if flags["out"]:
        check_destination(Path(flags["out"]), None if source in _PAPERS else file_of(source))
    game, _ = unwrap(subject := _subject(context, source, options))
    if game.single_stage and flags["state"] is not None:
        raise InputError("--state does not apply to a single stage.")
    if flags["form"] == "subsets":
        for stage in dict.fromkeys(map(game.dynamics.stage, game.initial.nonzero()[0].tolist())):
            programs_of(stage).checked("subsets")
    return subject, None if flags["state"] is None else _state(game, flags["state"])


def _subject(context: typer.Context, source: str, options: StageOptions) -> "Subject":
    from privgame.api.loading import load_policy
    from privgame.cli.problems import loaded
    from privgame.saved import formats

    if source in _PAPERS:
        refuse_others(context, {*_FOR_ALL, *vars(options), "price"}, "a single stage")
        return _papers_stage(source, options, context.params["price"])
    if names_python(source):
        refuse_others(context, {*_FOR_ALL, "state"}, IN_PYTHON)
        return loaded([source])
    if formats.declared_format(source) == formats.POLICY:
        refuse_others(context, {*_FOR_ALL, "state", "user"}, "a saved policy")
        return load_policy(source, context.params["user"])
    return _scenario(context, source, options)


def _papers_stage(name: str, options: StageOptions, price: float) -> "Subject":
    from privgame.cli.problems import stage_from

    adversary, given = "offline" if name == "offline" else "online", options.given()
    if given.get("adversary") not in (None, adversary):
        raise InputError(f"The {name} program has an {adversary} adversary: drop --adversary.")
    fixed = {"power": "unlimited"} if name == "unlimited" and "power" not in given else {}
    stage = stage_from(options, price, adversary=adversary, **fixed)
    if name == "unlimited" and not stage.unlimited:
        raise InputError("The unlimited program has unlimited power: drop --power.")
    if name == "limited" and stage.unlimited:
        note("This power reaches every sensor, so the program is the unlimited one.")
    return stage


def _scenario(context: typer.Context, source: str, options: StageOptions) -> "Subject":
    from privgame.cli.problems import problem_from
    from privgame.inputs.scenarios import is_scenario

    if not (os.path.isfile(source) and is_scenario(source)):
        raise InputError(
            f"{source!r} is not a program, a scenario file, a saved policy or FILE.py:NAME."
            f"{nearest(source, _PAPERS)}"
        )
    applying = {*_FOR_ALL, *vars(options), "state", "user"}
    refuse_others(context, applying, "a scenario, whose game sets each state's price")
    user, flags = context.params["user"], GameOptions(**vars(options))
    games = problem_from(source, flags, TraceOptions(), None if user is None else [user]).games
    if len(games) > 1:
        raise InputError(f"Name one of the users with --user: {listing(games)}.")
    return next(iter(games.values()))


def _state(game: "MarkovGame", text: str) -> object:
    """A state as Python prints it, or its parts between commas."""

    def plainly(state: object) -> str:
        return ",".join(map(plainly, state)) if isinstance(state, tuple) else str(state)

    # A context of the paper's game may stand alone, for the state with no breach.
    states = list(dict.fromkeys([*game.row_names, *game.states]))
    spellings = {spell(state): state for spell in (plainly, repr) for state in reversed(states)}
    for each in (text, text.replace(", ", ",")):
        if each in spellings:
            return spellings[each]
    near = nearest(text, map(plainly, states[:200]))
    raise InputError(f"The game has no state {text!r:.100}.{near}")
