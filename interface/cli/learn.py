"""`privgame learn`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from privgame.cli import output
from privgame.cli.cohort import Keeping, User, Users, Workers, run_cohort
from privgame.cli.options import (
    GameOptions,
    Json,
    Seed,
    SolverOptions,
    Sources,
    TraceOptions,
    file_of,
)
from privgame.models.context.settings import OF_LOOP
from privgame.saved.writing import check_destination

if TYPE_CHECKING:
    from privgame.models.context.game import Game

_OF_THE_RUN = ("steps", "settled", "last_step", "last_update", "unvisited")
_OF_THE_RESULT = ("value_error", "regret", "relative_error")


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
    from privgame.api.cohorts import checked_ahead
    from privgame.api.learning import checked_settings
    from privgame.cli.problems import problem_from
    from privgame.saved.checkpoints import fingerprint, solving_identity
    from privgame.saved.policies import printable_parts, write_entries

    if out:
        check_destination(out, *map(file_of, source))
    settings: dict[str, Any] = {"learner": learner, "steps": steps, "tolerance": tolerance}
    settings |= {"schedule": schedule, "seed": seed}
    checked_settings(**settings)
    problem = problem_from(source, game, trace, user)
    options, games = problem.solving | solving.given(), problem.games
    for each in OF_LOOP:  # A scenario's are for `solve`, whose tolerance is an error bound.
        options.pop(each.name, None)
    options = checked_ahead(games.values(), **options)

    pieces = {name: partial(_learn_user, name, games[name], settings, options) for name in games}
    keeping = None
    if out:
        how = [settings, solving_identity(options)]
        keeping = Keeping(out, lambda name: fingerprint("learn", how, name, games[name]))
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
    from privgame.api import learning
    from privgame.saved.policies import entry_text

    learned = learning.learn(game, **settings, **options)
    summary = {name: value for name, value in settings.items() if name != "steps"}
    summary |= {name: getattr(learned, name) for name in (*_OF_THE_RUN, *_OF_THE_RESULT)}
    summary["optimal_value"] = learned.optimum.value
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
    named, rows = list(summaries) != [None], []
    for user, each in summaries.items():
        relative = None if each["relative_error"] is None else f"{each['relative_error']:.1%}"
        run = each["steps"], "yes" if each["settled"] else "no", f"{each['last_step']:.1e}"
        rows.append((*[user] * named, *run, each["value_error"], relative, f"{each['regret']:.1e}"))
    columns = ["steps", "settled", "last step", "value error", "relative", "regret"]
    output.print_table(["user"] * named + columns, rows)
    output.say(
        f"\nsettled: the last update of each value was below {settings['tolerance']:g}.\n"
        "value error: the largest distance of a learned value from the solved one.\n"
        "regret: the most that the learned policy loses to the optimal one, in any state."
    )
    if gaps := sum(bool(each["unvisited"]) for each in summaries.values()):
        whose = f"For {gaps} of {len(summaries)} users, some" if named else "Some"
        output.note(f"{whose} states were never visited, so their values were never updated.")
