"""`privgame infer`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from privgame.cli import output
from privgame.cli.cohort import User, Users, Workers, run_cohort
from privgame.cli.options import Json, Seed, TraceOptions
from privgame.cli.protect import Observer
from privgame.models.errors import InputError
from privgame.models.wording import listing

if TYPE_CHECKING:
    from privgame.models.context.policy import Policy
    from privgame.models.context.trace import Trace
    from privgame.models.observer.results import Inference
    from privgame.solvers.observer.guard import Guard


def infer(
    policy: Annotated[
        str, typer.Argument(metavar="POLICY|GUARD", help="A file saved by solve -o or protect -o.")
    ],
    columns: TraceOptions,
    workers: Workers,
    observer: Observer = "offline",
    sees: Annotated[
        Literal["release", "silence"],
        typer.Option(help="What is released, or only whether anything is."),
    ] = "release",
    trace: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Follow this real trace, and not paths from the chain."),
    ] = None,
    baseline: Annotated[
        Literal["fixed", "myopic", "reduced"] | None,
        typer.Option(help="Observe this baseline in the policy's game instead."),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(min=1, help="How many steps to simulate: 200,000, or 10,000 with a clock."),
    ] = None,
    seed: Seed = 0,
    user: Users = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw one user's first steps: PNG, PDF or SVG."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure what an observer who knows the policy, or the guard, comes to believe."""
    from privgame.saved.formats import GUARD, declared_format
    from privgame.saved.guards import load_policies_or_guards

    if baseline and declared_format(policy) == GUARD:
        raise InputError("--baseline needs a policy's file, as a guard's holds no game.")
    if plot:
        from privgame.plots.style import check_picture

        check_picture(plot, policy, trace)
    subjects: dict[User, Policy | Guard] = {
        each.user: each for each in load_policies_or_guards(policy, user or [])
    }
    followed = _followed(subjects, trace, columns)
    if plot and len(followed) > 1:
        raise InputError(f"--plot draws one user: choose with --user among {listing(followed)}.")
    options = {"observer": observer, "sees": sees, "steps": steps, "seed": seed}
    users_bar, steps_bar = (None, "steps") if len(followed) == 1 else ("observing", None)
    pieces = {
        name: partial(_observe, name, *each, baseline, options, steps_bar)
        for name, each in followed.items()
    }
    cohort = run_cohort(users_bar, pieces, workers, None)

    found: list[Inference] = list(cohort.results.values())
    if plot:
        from privgame.plots.observer import observer_path
        from privgame.plots.style import figure_of, save_figure

        save_figure(figure_of(observer_path(found[0])), plot)
    if as_json:
        users = [
            {"user": each.user, "steps": each.steps}
            | {"contexts": [context._asdict() for context in each.contexts]}
            for each in found
        ]
        about = {"observer": observer, "sees": sees}
        output.print_json({**about, "users": users, **cohort.failure_entries()})
    else:
        _show(found)
    cohort.finish()


def _followed(
    subjects: "dict[User, Policy | Guard]", path: str | None, columns: TraceOptions
) -> "dict[User, tuple[Policy | Guard, Trace | None]]":
    """Each user's policy or guard, with their trace if one is given."""
    from privgame.inputs.traces import read_traces

    if path is None:
        for name in columns.given():
            raise InputError(
                f"--{name.replace('_', '-')} says how to read --trace, which was not given."
            )
        return {user: (subject, None) for user, subject in subjects.items()}
    traces = {each.user: each for each in read_traces(path, **columns.given())}
    if list(subjects) == [None]:
        return {user: (subjects[None], trace) for user, trace in traces.items()}
    if list(traces) == [None] and len(subjects) == 1:
        return {user: (subject, traces[None]) for user, subject in subjects.items()}
    if not subjects.keys() & traces.keys():
        raise InputError(
            f"{path} has no rows for the users {listing(subjects)}. If it is one user's, choose "
            "that user with --user."
        )
    if absent := [user for user in subjects if user not in traces]:
        output.note(f"{path} has no rows for the users {listing(absent)}.", kind="warning")
    return {user: (each, traces[user]) for user, each in subjects.items() if user in traces}


def _observe(
    user: User,
    subject: "Policy | Guard",
    trace: "Trace | None",
    baseline: str | None,
    options: dict[str, Any],
    bar: str | None,
) -> "Inference":
    from privgame.api import observing
    from privgame.solvers.game.once import papers_game

    game = papers_game(subject, "--baseline")[0] if baseline else None
    with output.progress(bar) as advance:
        found = observing.infer(
            baseline or subject, game=game, trace=trace, progress=advance, **options
        )
    return replace(found, user=user)


def _show(found: "list[Inference]") -> None:
    output.print_table(
        ["user", "context", "prior", "belief", "standard error", "worst belief"],
        [(each.user, *context[:5]) for each in found for context in each.contexts],
    )
    if safe := [each.user for each in found if not each.contexts]:
        output.note(f"No context is sensitive for {listing(safe)}.")
    output.say(
        f"\nBelief is the {found[0].observer} observer's mean over the steps at which the user is "
        "there.\nWorst belief is its largest at any step that was observed."
    )
