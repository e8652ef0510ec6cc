"""`privgame learn`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from privgame.cli import output
from privgame.cli.cohort import Keeping, User, Users, Workers, run_cohort
from privgame.cli.options import GameOptions, Json, Seed, SolverOptions
from privgame.cli.python_sources import file_of
from privgame.cli.trace_options import Sources, TraceOptions
from privgame.saved.writing import check_destination

if TYPE_CHECKING:
    from privgame.models.context.game import Game


def learn(
    source: Sources,
    game: GameOptions,
    trace: TraceOptions,
    solving: SolverOptions,
    workers: Workers,
    learner: Annotated[
        str,
        typer.Option(metavar="NAME", help="The learner: algorithm-1, update-both or traditional."),
    ] = "algorithm-1",
    steps: Annotated[int, typer.Option(min=1, help="The most steps to take.")] = 100_000,
    tolerance: Annotated[
        float, typer.Option(help="Stop when each value's last update is below this; 0 never does.")
    ] = 1e-4,
    schedule: Annotated[
        str,
        typer.Option(
            metavar="SIZES",
            help="The step size: 1/t, 1/t^0.6, 1/n or 1/n^0.6 (n counts visits), or a constant.",
        ),
    ] = "1/t",
    seed: Seed = 0,
    user: Users = None,
    out: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Save the learned policies and histories as JSON."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn each user's policy by play, and measure it against the solved one."""
    from privgame.api.cohorts import check_ahead, portable
    from privgame.api.learning import checked_settings
    from privgame.cli.problems import problem_from
    from privgame.saved.checkpoints import fingerprint, solver_identity
    from privgame.saved.policy_stream import printable_parts, write_entries

    if out:
        check_destination(out, *map(file_of, source))
    settings: dict[str, Any] = {"learner": learner, "steps": steps, "tolerance": tolerance}
    settings |= {"schedule": schedule, "seed": seed}
    checked_settings(**settings)
    problem = problem_from(source, game, trace, user)
    options = {"solver": "auto", **problem.solving, **solving.given()}
    options.pop("tolerance", None)  # A scenario's is the error bound of `solve`.
    check_ahead(problem.games.values(), **options)
    options["solver"] = portable(options["solver"])

    pieces = {
        name: partial(_learn_user, name, each, settings, options)
        for name, each in problem.games.items()
    }
    keeping = None
    if out:
        how = [settings, sorted({**options, "solver": solver_identity(options["solver"])}.items())]
        keeping = Keeping(out, lambda name: fingerprint("learn", how, name, problem.games[name]))
    cohort = run_cohort("learning", pieces, workers, keeping, problem.never_sensitive)

    entries = [each["entry"] for each in cohort.results.values()]
    if out:
        write_entries(cohort.destination(out), entries, cohort.failure_entries())
    if as_json:
        output.print_document(printable_parts(entries, cohort.failure_entries()))
    else:
        _show({name: each["learning"] for name, each in cohort.results.items()}, settings)
    cohort.finish()


def _learn_user(
    user: User, game: "Game", settings: dict[str, Any], options: dict[str, Any]
) -> dict[str, Any]:
    from dataclasses import replace

    from privgame.api import learning
    from privgame.saved.policy_stream import entry_text

    learned = learning.learn(game, **settings, **options)
    measures = (
        "steps",
        "settled",
        "last_step",
        "last_update",
        "unvisited",
        "value_error",
        "regret",
    )
    summary = {
        **{name: value for name, value in settings.items() if name != "steps"},
        **{name: getattr(learned, name) for name in measures},
        "relative_error": learned.relative_error,
        "optimal_value": learned.optimum.value,
    }
    details = {
        "values": learned.values.tolist(),
        "solved_values": learned.solved_values.tolist(),
        "history": [
            {"step": each.step, "last_update": each.last_update, "value_error": each.value_error}
            for each in learned.history
        ],
    }
    entry = entry_text(replace(learned.policy, user=user), learning=summary | details)
    return {"learning": summary, "entry": entry}


def _show(summaries: dict[User, dict[str, Any]], settings: dict[str, Any]) -> None:
    output.say("{learner}, with steps of {schedule} and seed {seed}\n".format(**settings))
    named = list(summaries) != [None]
    output.print_table(
        [*["user"] * named, "steps", "settled", "last step", "value error", "relative", "regret"],
        [
            (
                *[user] * named,
                each["steps"],
                "yes" if each["settled"] else "no",
                f"{each['last_step']:.1e}",
                each["value_error"],
                None if each["relative_error"] is None else f"{each['relative_error']:.1%}",
                f"{each['regret']:.1e}",
            )
            for user, each in summaries.items()
        ],
    )
    output.say(
        f"\nsettled: the last update of each value was below {settings['tolerance']:g}.\n"
        "value error: the largest distance of a learned value from the solved one.\n"
        "regret: the most that the learned policy loses to the optimal one, in any state."
    )
    if gaps := sum(bool(each["unvisited"]) for each in summaries.values()):
        whose = f"For {gaps} of {len(summaries)} users, some" if named else "Some"
        output.note(f"{whose} states were never visited, so their values were never updated.")
