"""`privgame solve`."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from privgame.cli import output
from privgame.cli.cohort import Keeping, User, Users, Workers, run_cohort
from privgame.cli.options import (
    IN_PYTHON,
    GameOptions,
    Json,
    LoopOptions,
    TraceOptions,
    file_of,
    names_python,
    refuse_others,
)
from privgame.models.errors import NOTHING_CAN_LEAK
from privgame.saved.writing import check_destination

if TYPE_CHECKING:
    from privgame.api.solving import Solvable
    from privgame.cli.agreement import Agreement

_MOST_USERS_IN_FULL = 3
_FOR_PYTHON = ("source", "against", "out", "report", "as_json")
_Source = Annotated[
    list[str],
    typer.Argument(
        metavar="SCENARIO|TRACE...|FILE.py:NAME",
        help="A scenario file; a trace, as files or a folder; or a stage or game in Python.",
    ),
]


class _Solved(NamedTuple):
    """One user's answer, its entry in the saved file, and what another solver made of it."""

    answer: Any
    entry: str
    agreement: "Agreement | None"


def solve(
    context: typer.Context,
    source: _Source,
    game: GameOptions,
    trace: TraceOptions,
    solving: LoopOptions,
    workers: Workers,
    user: Users = None,
    against: Annotated[
        str | None, typer.Option(metavar="SOLVER", help="Solve again with this, and compare.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Save the policies as JSON. A stopped run resumes."),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write a self-contained HTML page.")] = None,
    as_json: Json = False,
) -> None:
    """Find a policy for every user of a scenario or a trace, or solve a game of your own."""
    from privgame.api.cohorts import checked_ahead
    from privgame.cli.agreement import disagreement, show_agreement
    from privgame.cli.display import document, show, show_summary
    from privgame.cli.exposure import exposure_notes
    from privgame.cli.problems import UserGames, loaded, problem_from
    from privgame.models.context.game import Game
    from privgame.saved.policies import printable_parts, write_entries

    inputs = [file_of(each) for each in (*source, solving.solver, against) if each]
    if out:
        check_destination(out, *inputs)
    if report:
        check_destination(report, *inputs, out)
    games: Mapping[User, Solvable]
    if any(map(names_python, source)):
        refuse_others(context, {*vars(solving), *_FOR_PYTHON}, IN_PYTHON)
        problem, games = UserGames({}), {None: loaded(source)}
    else:
        problem = problem_from(source, game, trace, user)
        games = problem.games
    passes = [checked_ahead(games.values(), **problem.solving | solving.given())]
    if against:
        second: dict[str, Any] = {"solver": against, "backend": None, "loop": "auto"}
        passes.append(checked_ahead(games.values(), **passes[0] | second))
    has_contexts = isinstance(next(iter(games.values())), Game)
    prints_its_file = as_json and has_contexts
    # One user gives the count of users nothing to show, so the stages are counted instead.
    users_bar, stages_bar = (None, "stages") if len(games) == 1 else ("solving", None)
    pieces = {
        name: partial(_solve_user, name, each, passes, stages_bar, bool(out or prints_its_file))
        for name, each in games.items()
    }
    keeping = _keeping(out, games, passes) if out else None
    cohort = run_cohort(users_bar, pieces, workers, keeping, problem.never_sensitive)
    # Each user's warning was given above, and a resumed user's game would give it again.
    warnings.filterwarnings("ignore", NOTHING_CAN_LEAK)

    solved = cohort.results
    answers, entries = [each.answer for each in solved.values()], [e.entry for e in solved.values()]
    compared = {name: each.agreement for name, each in solved.items() if each.agreement}
    agree = all(each["agree"] for each in compared.values())
    more = cohort.failure_entries()
    if out and agree:
        write_entries(cohort.destination(out), entries, more)
    if report and agree:
        from privgame.reports.policy import write_report

        output.note(f"Writing {report}.")
        names = ", ".join(Path(each).name for each in source)
        write_report(answers, cohort.destination(report), source=names, inputs=problem.reading)
    if against:
        users = [{"user": name, **each} for name, each in compared.items()]
        details = {"users": users} if prints_its_file else compared[next(iter(compared))]
        more["against"] = {"solver": against, "agree": agree, **details}
    if prints_its_file:
        output.print_document(printable_parts(entries, more))
    elif as_json:
        output.print_json(document(answers[0]) | more)
    elif len(answers) > _MOST_USERS_IN_FULL:
        show_summary(answers)
    else:
        for answer in answers:
            show(answer)
    if against and not as_json:
        show_agreement(answers[0].solver, against, compared)
    for text in exposure_notes(answers) if has_contexts else ():
        output.note(text)
    if not agree:
        output.note(disagreement(compared, saving=bool(out or report)), kind="error")
    cohort.finish()
    if not agree:
        raise typer.Exit(1)


def _solve_user(
    user: User, game: "Solvable", passes: list[dict[str, Any]], bar: str | None, with_entry: bool
) -> _Solved:
    from privgame.api import solving as api
    from privgame.cli.agreement import agreement
    from privgame.saved.policies import entry_text
    from privgame.solvers.game.once import as_policy

    with output.progress(bar) as advance:
        first, *others = (api.solve(game, **each, progress=advance) for each in passes)
    policy = as_policy(first)
    answer = first if policy.game.single_stage else replace(policy, user=user)
    compared = agreement(policy, as_policy(others[0])) if others else None
    return _Solved(answer, entry_text(answer) if with_entry else "", compared)


def _keeping(out: Path, games: Mapping[User, Any], passes: list[dict[str, Any]]) -> Keeping:
    from privgame.saved.checkpoints import fingerprint, solving_identity
    from privgame.saved.policies import restored_policy

    how = list(map(solving_identity, passes))
    return Keeping(
        out,
        key=lambda user: fingerprint("solve", how, user, games[user]),
        encode=lambda solved: [solved.entry, solved.agreement],
        decode=lambda user, data: _Solved(restored_policy(data[0], games[user]), data[0], data[1]),
    )
