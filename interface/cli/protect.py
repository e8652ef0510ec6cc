"""`privgame protect`."""

from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from privgame.cli import output
from privgame.cli.cohort import Keeping, User, Users, Workers, run_cohort
from privgame.cli.options import GameOptions, Json, TraceOptions
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, write_json

if TYPE_CHECKING:
    from privgame.models.context.game import Game
    from privgame.models.context.policy import Policy
    from privgame.solvers.observer.guard import Guard

_BARE = """
Released is the long-run share of steps, and no guard can exceed the bound.
To an {} observer who knows the chain, the chance of a sensitive context,
{}, is never more than {:g} above its prior."""
_TIMED = """
To {} observers who know the trace by the hour and the weekday, the chance of
a sensitive context, {}, never rises by more than δ.
Released and the held-out rise were measured on the end of the trace, with a guard
fitted without it: the share of slots with a reading that it released, and the
largest rise for other observers, who had learned from that end too."""

Observer = Annotated[
    Literal["online", "offline"],
    typer.Option(help="An offline observer has the whole record; an online one, the steps so far."),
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
        float,
        typer.Option(min=1e-6, max=1, help="The most that a belief may rise above its prior, δ."),
    ] = 0.1,
    observer: Observer = "offline",
    sensitive: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="A sensitive context; repeat for more."),
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Name the sensors as for solve: gps=.5,wifi=.5."),
    ] = None,
    places: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="From places --save-places, to label raw positions."),
    ] = None,
    time_zone: Annotated[
        str | None,
        typer.Option(
            metavar="ZONE", help="The clock's zone, as in Europe/Berlin, if not the trace's."
        ),
    ] = None,
    user: Users = None,
    out: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Save the guards as JSON. A stopped run resumes."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a guard for every user, under which no sensitive belief rises by more than δ."""
    from privgame.api.observing import places_of
    from privgame.saved.guards import GUARDS
    from privgame.saved.places import read_places

    if out:
        check_destination(out, *source, places)
    # The guard cuts its own slots, and the reader's would lose a visit too brief to win one.
    reading = TraceOptions(**vars(trace) | {"slot": None})
    flags = {"weights": weights, "sensitive": sensitive}
    sources = _sources(source, GameOptions(**flags), reading, user)
    known, previous = read_places(places) if places else {}, _previous(out)
    shared = {"delta": delta, "observer": observer, "slot": trace.slot, "time_zone": time_zone}
    options = {
        name: shared | {"places": places_of(known, name, places) if places else ()}
        for name in sources
    }
    pieces = {
        name: partial(_entry, name, each, options[name] | {"previous": previous.get(name)})
        for name, each in sources.items()
    }
    keeping = Keeping(out, lambda name: _key(name, sources[name], options[name])) if out else None
    cohort = run_cohort("protecting", pieces, workers, keeping)

    entries = list(cohort.results.values())
    document = GUARDS.document(entries) | cohort.failure_entries()
    if out:
        write_json(cohort.destination(out), document)
    if as_json:
        output.print_json(document)
    else:
        _show(entries, delta, observer)
    _note_clocks(entries, is_chosen=trace.slot is None)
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
    for name in options.given() | trace.given():
        raise InputError(
            f"{source} is a policy, which holds its game: drop --{name.replace('_', '-')}."
        )
    return {each.user: each for each in policies.load_context_policies(source, users or ())}


def _previous(path: Path | None) -> "dict[User, Guard]":
    """The guards that this run will replace."""
    from privgame.saved import formats, guards

    if path and path.is_file() and formats.declared_format(path) == formats.GUARD:
        return {each.user: each for each in guards.load_guards(path)}
    return {}


def _entry(user: User, source: "Game | Policy", options: dict[str, Any]) -> dict[str, Any]:
    from privgame.api import observing
    from privgame.saved.guards import guard_entry

    return guard_entry(observing.protect(source, **options), user)


def _key(user: User, source: "Game | Policy", options: dict[str, Any]) -> str:
    from privgame.saved.checkpoints import fingerprint
    from privgame.solvers.game.once import papers_game

    game, policy = papers_game(source, "protect")
    plays = policy and policy.plays
    timeline = game.chain.timeline
    return fingerprint("protect", user, options, game, plays, timeline and vars(timeline))


def _show(entries: list[dict[str, Any]], delta: float, observer: str) -> None:
    is_timed = all(each["clock"] for each in entries)
    headings = ["released", "δ", "held-out rise"] if is_timed else ["released", "upper bound"]
    figures = [
        [each["held_out"]["released"], delta, each["held_out"]["rise"]]
        if is_timed
        else [each["released"], each["upper_bound"]]
        for each in entries
    ]
    rows = [
        [each["user"], len(each["contexts"]), len(each["sensitive"]), *own]
        for each, own in zip(entries, figures, strict=True)
    ]
    if len(rows) > 1:
        rows.append(["mean", "", "", *map(fmean, zip(*figures, strict=True))])
    output.print_table(["user", "contexts", "sensitive", *headings], rows)
    when = "now or later" if observer == "online" else "earlier, now or later"
    output.say(_TIMED.format(observer, when) if is_timed else _BARE.format(observer, when, delta))


def _note_clocks(entries: list[dict[str, Any]], *, is_chosen: bool) -> None:
    from privgame.models.observer.clock import Clock

    for clock in dict.fromkeys(Clock(**each["clock"]) for each in entries if each["clock"]):
        advice = " Choose another length with --slot." * is_chosen
        if (clock.zone and not clock.zone[0].isalpha()) or clock.zone == "UTC":
            advice += " If the user keeps daylight saving, name their zone with --time-zone."
        output.note(f"Steps are {clock}, and at most one reading leaves in each.{advice}")
    if not all(each["clock"] for each in entries):
        output.note("With no times, the chain is taken as the truth, and each reading as a step.")
