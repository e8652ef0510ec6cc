"""`privgame protect`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from privgame.cli import output
from privgame.cli.cohort import Keeping, User, Users, Workers, run_cohort
from privgame.cli.options import GameOptions, Json
from privgame.cli.trace_options import TraceOptions
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, write_json

if TYPE_CHECKING:
    from privgame.models.context.game import Game
    from privgame.models.context.policy import Policy

Observer = Annotated[
    Literal["online", "offline"],
    typer.Option(help="An online observer has the steps so far; an offline one, the whole record."),
]


def protect(
    source: Annotated[
        list[str],
        typer.Argument(
            metavar="SCENARIO|POLICY|TRACE...",
            help="A scenario, a file from solve -o, or a trace: files, or a folder of them.",
        ),
    ],
    trace: TraceOptions,
    workers: Workers,
    delta: Annotated[
        float, typer.Option(help="The most that a belief may rise above its prior, δ.")
    ] = 0.1,
    observer: Observer = "online",
    sensitive: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="A sensitive context; repeat for more."),
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Name the sensors as for solve: gps=.5,wifi=.5."),
    ] = None,
    user: Users = None,
    out: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Save the guards as JSON. A stopped run resumes."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a guard for every user, under which no sensitive belief rises by more than δ."""
    from privgame.models.observer.promise import checked_delta
    from privgame.saved.guards import guard_document

    checked_delta(delta)
    if out:
        check_destination(out, *source)
    flags = {"weights": weights, "sensitive": sensitive}
    sources = _sources(source, GameOptions(**flags), trace, user)
    pieces = {name: partial(_entry, name, each, delta, observer) for name, each in sources.items()}
    keeping = Keeping(out, lambda name: _key(name, sources[name], delta, observer)) if out else None
    cohort = run_cohort("protecting", pieces, workers, keeping)

    entries = list(cohort.results.values())
    document = guard_document(entries) | cohort.failure_entries()
    if out:
        write_json(cohort.destination(out), document)
    if as_json:
        output.print_json(document)
    else:
        _show(entries, delta, observer)
    cohort.finish()


def _sources(
    paths: list[str], options: GameOptions, trace: TraceOptions, users: list[str] | None
) -> "dict[User, Game | Policy]":
    from privgame.cli.problems import problem_from
    from privgame.saved import formats, policies

    source, *others = paths
    declared = formats.declared_format(source)
    if declared == formats.GUARD:
        raise InputError(f"{source} is a guard already. Give a scenario, a trace or a policy.")
    if declared != formats.POLICY:
        return dict(problem_from(paths, options, trace, users).games)
    if others:
        raise InputError(f"{source} is a policy, which holds its users. Give it alone.")
    for name in (name for name, value in {**vars(options), **vars(trace)}.items() if value):
        raise InputError(
            f"{source} is a policy, which holds its game: drop --{name.replace('_', '-')}."
        )
    return {each.user: each for each in policies.load_context_policies(source, users or ())}


def _entry(user: User, source: "Game | Policy", delta: float, observer: str) -> dict[str, Any]:
    from privgame.api import observing
    from privgame.saved.guards import guard_entry

    return guard_entry(observing.protect(source, delta, observer), user)


def _key(user: User, source: "Game | Policy", delta: float, observer: str) -> str:
    from privgame.models.context.policy import Policy
    from privgame.saved.checkpoints import fingerprint

    about = [source.game, source.plays] if isinstance(source, Policy) else [source]
    return fingerprint("protect", user, delta, observer, about)


def _show(entries: list[dict[str, Any]], delta: float, observer: str) -> None:
    rows = [
        [each["user"], len(each["contexts"]), len(each["sensitive"])]
        + [each[name] for name in ("released", "upper_bound")]
        for each in entries
    ]
    if len(rows) > 1:
        rows.append(["mean", "", "", *(sum(row[at] for row in rows) / len(rows) for at in (3, 4))])
    output.print_table(["user", "contexts", "sensitive", "released", "upper bound"], rows)
    when = "now or later" if observer == "online" else "earlier, now or later"
    output.say(
        "\nReleased is the long-run share of steps, and no guard can exceed the bound.\n"
        f"To an {observer} observer who knows the chain, the chance of a sensitive context,\n"
        f"{when}, is never more than {delta:g} above its prior."
    )
