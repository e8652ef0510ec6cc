"""`privgame solve`."""

import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypedDict

import typer

from privgame.cli import output
from privgame.cli.cohort import Keeping, User, Users, Workers, run_cohort
from privgame.cli.options import GameOptions, Json, LoopOptions, refuse_others
from privgame.cli.python_sources import IN_PYTHON, file_of, loaded, names_python
from privgame.cli.trace_options import TraceOptions
from privgame.models.errors import NOTHING_CAN_LEAK
from privgame.saved.writing import check_destination

if TYPE_CHECKING:
    from privgame.models.context.game import Game
    from privgame.models.context.policy import Policy

_MOST_USERS_IN_FULL = 3
_MOST_DIFFERENCES = 5
_FOR_PYTHON = ("source", "against", "out", "report", "as_json")
_Source = Annotated[
    list[str],
    typer.Argument(
        metavar="SCENARIO|TRACE...|FILE.py:NAME",
        help="A scenario file; a trace, as files or a folder; or a stage or game in Python.",
    ),
]


class _Verdict(TypedDict):
    """One user's entry under "against"."""

    user: User
    difference: float
    allowed: float
    state: str
    measure: str
    agree: bool


class _Solved(NamedTuple):
    """One user's policy, and its entry in the saved document."""

    policy: "Policy"
    entry: str
    comparison: _Verdict | None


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
    from privgame.api.cohorts import check_ahead, portable
    from privgame.cli.exposure import exposure_notes
    from privgame.cli.problems import UserGames, problem_from
    from privgame.models.context.game import Game
    from privgame.saved.policy_stream import printable_parts, write_entries

    inputs = [file_of(each) for each in (*source, solving.solver, against) if each]
    if out:
        check_destination(out, *inputs)
    if report:
        check_destination(report, *inputs, out)
    if any(map(names_python, source)):
        refuse_others(context, {*vars(solving), *_FOR_PYTHON}, IN_PYTHON)
        if not isinstance(own := loaded(source), Game):
            from privgame.cli.declared import solve_declared

            solve_declared(context, own, solving.given(), against, out, as_json)
            return
        problem = UserGames({None: own}, {})
    else:
        problem = problem_from(source, game, trace, user)
    passes = [{"solver": "auto", **problem.solving, **solving.given()}]
    if against:
        passes.append({**passes[0], "solver": against, "backend": None, "loop": "auto"})
    for options in passes:
        check_ahead(problem.games.values(), **options)
        options["solver"] = portable(options["solver"])
    # One user gives the count of users nothing to show, so the stages are counted instead.
    users_bar, stages_bar = (None, "stages") if len(problem.games) == 1 else ("solving", None)
    pieces = {
        name: partial(_solve_user, name, each, passes, stages_bar, with_entry=bool(out or as_json))
        for name, each in problem.games.items()
    }
    keeping = _keeping(out, problem.games, passes) if out else None
    cohort = run_cohort(users_bar, pieces, workers, keeping, problem.never_sensitive)
    # Each user's warning was given above, and a resumed user's game would give it again.
    warnings.filterwarnings("ignore", NOTHING_CAN_LEAK)

    solved = cohort.results.values()
    policies, entries = [each.policy for each in solved], [each.entry for each in solved]
    comparisons = [each.comparison for each in solved if each.comparison]
    agree = all(each["agree"] for each in comparisons)
    more = cohort.failure_entries()
    if out and agree:
        write_entries(cohort.destination(out), entries, more)
    if report and agree:
        from privgame.reports.policy import write_report

        output.note(f"Writing {report}.")
        write_report(
            policies,
            cohort.destination(report),
            source=", ".join(Path(each).name for each in source),
        )
    if as_json:
        verdict = {"against": {"solver": against, "agree": agree, "users": comparisons}}
        output.print_document(printable_parts(entries, more | (verdict if against else {})))
    else:
        _show_policies(policies)
        if against:
            _show_comparisons(policies[0].solver, against, comparisons)
    for text in exposure_notes(policies):
        output.note(text)
    if not agree:
        output.note(_disagreement(comparisons, saving=bool(out or report)), kind="error")
    cohort.finish()
    if not agree:
        raise typer.Exit(1)


def _solve_user(
    user: User, game: "Game", passes: list[dict[str, Any]], bar: str | None, *, with_entry: bool
) -> _Solved:
    from dataclasses import replace

    from privgame.api import solving as api
    from privgame.saved.policy_stream import entry_text
    from privgame.solvers.game.loop import DEFAULT_TOLERANCE
    from privgame.validation.checks.agreement import compare_policies

    with output.progress(bar) as advance:
        solutions = [api.solve(game, **each, progress=advance) for each in passes]
    policy, *others = (replace(each.policy, user=user) for each in solutions)
    comparison = None
    for other in others:
        found = compare_policies(policy, other, passes[0].get("tolerance", DEFAULT_TOLERANCE))
        measure = "regret" if None in (policy.error_bound, other.error_bound) else "difference"
        comparison = _Verdict(
            user=user,
            difference=found.difference,
            allowed=found.allowed,
            state=found.state,
            measure=measure,
            agree=bool(found.agree),
        )
    return _Solved(policy, entry_text(policy) if with_entry else "", comparison)


def _keeping(out: Path, games: "dict[User, Game]", passes: list[dict[str, Any]]) -> Keeping:
    from privgame.saved.checkpoints import fingerprint, solver_identity
    from privgame.saved.policy_stream import policy_in

    how = [sorted({**each, "solver": solver_identity(each["solver"])}.items()) for each in passes]
    return Keeping(
        out,
        key=lambda user: fingerprint("solve", how, user, games[user]),
        encode=lambda solved: [solved.entry, solved.comparison],
        decode=lambda user, data: _Solved(policy_in(data[0], games[user]), data[0], data[1]),
    )


def _show_policies(policies: "list[Policy]") -> None:
    from privgame.cli.display import show_policy, show_summary

    if len(policies) > _MOST_USERS_IN_FULL:
        show_summary(policies)
    else:
        for policy in policies:
            show_policy(policy)


def _show_comparisons(first: str, second: str, comparisons: list[_Verdict]) -> None:
    ranked = sorted(comparisons, key=lambda each: (each["agree"], -each["difference"]))
    measure = " or ".join(sorted({each["measure"] for each in ranked}))
    output.say(f"The largest {measure} in value, {first} against {second}:\n")
    output.print_table(
        ["user", "state", measure, "allowed", "agree"],
        [
            (
                each["user"],
                each["state"],
                f"{each['difference']:.2e}",
                f"{each['allowed']:.2e}",
                "yes" if each["agree"] else "NO",
            )
            for each in ranked[:_MOST_DIFFERENCES]
        ],
    )
    failed = sum(not each["agree"] for each in ranked)
    verdict = (
        f"disagree for {failed} of {len(ranked)} users" if failed else "agree within their bounds"
    )
    output.say(f"\nThe two solvers {verdict}.")


def _disagreement(comparisons: list[_Verdict], *, saving: bool) -> str:
    text = "The two solvers disagree" + (", so nothing was saved." if saving else ".")
    worst = max((each for each in comparisons if not each["agree"]), key=lambda e: e["difference"])
    if worst["measure"] == "regret":
        text += (
            " One gives no bound, so its policy was valued exactly: it has a regret of "
            f"{worst['difference']:.2e} in {worst['state']}."
        )
    return text
