"""`privgame solve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from privgame.cli import output
from privgame.cli.options import GameOptions, Json, LoopOptions, Source
from privgame.cli.trace_options import TraceOptions
from privgame.files.writing import check_destination, write_json

if TYPE_CHECKING:
    from privgame.models.context.policy import Policy
    from privgame.validation.context.policies import Comparison

_MOST_USERS_IN_FULL = 3
_MOST_DIFFERENCES = 5


def solve(
    source: Source,
    game: GameOptions,
    trace: TraceOptions,
    solving: LoopOptions,
    user: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Solve only this user; repeat for more."),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="SOLVER", help="Solve again with this, and compare.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the policies as JSON.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write a self-contained HTML page.")] = None,
    as_json: Json = False,
) -> None:
    """Find a policy for every user of a scenario or a trace."""
    from dataclasses import replace

    from privgame import api
    from privgame.cli.problems import problem_from
    from privgame.cli.tables import exposure_notes, show_policy, show_summary
    from privgame.files.policies import policy_document, user_entry
    from privgame.solvers.context.outer_loop import DEFAULT_TOLERANCE
    from privgame.validation.context.policies import compare

    for path in filter(None, (out, report)):
        check_destination(path)
    problem = problem_from(source, game, trace, user)
    options = {**problem.solving, **solving.given()}
    policies, comparisons = [], []
    with output.progress("solving") as advance:
        for name, each in problem.games.items():
            policies.append(replace(api.solve(each, **options).policy, user=name))
            if against:
                second = api.solve(
                    each, **{**options, "solver": against, "backend": None, "loop": "auto"}
                )
                comparisons.append(
                    compare(
                        policies[-1], second.policy, options.get("tolerance", DEFAULT_TOLERANCE)
                    )
                )
            advance(len(policies), len(problem.games))

    agree = all(each.agree for each in comparisons)
    document = policy_document([user_entry(each) for each in policies]) if out or as_json else {}
    if out and agree:
        write_json(out, document)
    if report and agree:
        from privgame.reports.policy import write_report

        write_report(policies, report)
    if as_json:
        output.print_json(
            document
            | ({"against": _against_entry(against, policies, comparisons)} if against else {})
        )
    elif len(policies) > _MOST_USERS_IN_FULL:
        show_summary(policies)
    else:
        for policy in policies:
            show_policy(policy)
    if against and not as_json:
        _show_comparisons(against, policies, comparisons)
    for text in exposure_notes(policies):
        output.note(text)
    if not agree:
        output.note(
            "The two solvers disagree" + (", so nothing was saved." if out or report else "."),
            kind="error",
        )
        raise typer.Exit(1)


def _against_entry(
    solver: str, policies: "list[Policy]", comparisons: "list[Comparison]"
) -> dict[str, Any]:
    users = [
        {
            "user": policy.user,
            "difference": each.difference,
            "allowed": each.allowed,
            "state": each.state,
        }
        for policy, each in zip(policies, comparisons, strict=True)
    ]
    return {"solver": solver, "agree": all(each.agree for each in comparisons), "users": users}


def _show_comparisons(
    solver: str, policies: "list[Policy]", comparisons: "list[Comparison]"
) -> None:
    pairs = sorted(
        zip(policies, comparisons, strict=True),
        key=lambda pair: (pair[1].agree, -pair[1].difference),
    )
    output.say(f"The largest differences in value, {policies[0].solver} against {solver}:\n")
    output.print_table(
        ["user", "state", "difference", "allowed", "agree"],
        [
            (
                policy.user,
                each.state,
                f"{each.difference:.2e}",
                f"{each.allowed:.2e}",
                "yes" if each.agree else "NO",
            )
            for policy, each in pairs[:_MOST_DIFFERENCES]
        ],
    )
    failed = sum(not each.agree for each in comparisons)
    verdict = (
        f"disagree for {failed} of {len(pairs)} users" if failed else "agree within their bounds"
    )
    output.say(f"\nThe two solvers {verdict}.")
