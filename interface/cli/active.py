"""`privgame active`: solve a model, fit one to a table, or redraw the paper's results."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from privgame.cli import output
from privgame.cli.options import Json
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination

app = typer.Typer(
    help="Active release: choose what to release, step by step, against a Bayesian adversary.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Limit = Annotated[
    float,
    typer.Option(metavar="L", help="An episode ends once the belief in a secret reaches this."),
]
Utility = Annotated[
    Literal["belief", "information"], typer.Option(help="What to maximise. Information is in nats.")
]
Method = Annotated[
    str, typer.Option(metavar="NAME", help="auto, exact, lp, fitted, a2c, lookahead or random.")
]
Horizon = Annotated[int, typer.Option(metavar="H", help="The most releases in an episode.")]
Risk = Annotated[
    float | None,
    typer.Option(metavar="D", help="Allow stopping; reach the limit with at most this chance."),
]
RiskPerSecret = Annotated[
    float | None, typer.Option(metavar="D", help="The same, whichever the true secret is.")
]
Episodes = Annotated[int, typer.Option(metavar="N", help="Episodes on which to measure a policy.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same answer.")]


@app.command()
def solve(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model, as JSON or TOML.")],
    confidence_limit: Limit,
    utility: Utility = "belief",
    method: Method = "auto",
    horizon: Horizon = 2000,
    risk: Risk = None,
    risk_per_secret: RiskPerSecret = None,
    episodes: Episodes = 4000,
    seed: Seed = 0,
    iterations: Annotated[
        int | None, typer.Option(metavar="N", help="Training updates, for fitted and a2c.")
    ] = None,
    backend: Annotated[
        str | None, typer.Option(metavar="NAME", help="For lp: highs (default), scip, cbc, glpk.")
    ] = None,
    probabilities: Annotated[
        str | None,
        typer.Option(metavar="P,P,...", help="For random: one a mechanism (default: equal)."),
    ] = None,
    destination: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="POLICY", help="Save the policy.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find a policy for a model, measure it, and bound the best possible."""
    from privgame import active
    from privgame.cli import active_output
    from privgame.models.checks import number

    if destination:
        check_destination(destination, model)
    problem = active.Problem(
        active.load_model(model), confidence_limit, utility, horizon, risk, risk_per_secret
    )
    weights = None
    if probabilities is not None:
        weights = [number("Each probability", each) for each in probabilities.split(",")]
    result = active.solve(
        problem,
        method,
        episodes=episodes,
        seed=seed,
        iterations=iterations,
        backend=backend,
        probabilities=weights,
        progress=output.progress,
    )
    if destination:
        active.save_policy(result.policy, destination)
        output.note(f"wrote {destination}")
    if as_json:
        output.print_json(active_output.result_document(result))
    else:
        active_output.print_result(result)


@app.command()
def fit(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="CSV, TSV, JSON Lines, Parquet or xlsx.")
    ],
    secret: Annotated[str, typer.Option(metavar="COLUMN", help="The labels to hide.")],
    useful: Annotated[str, typer.Option(metavar="COLUMN", help="The labels to reveal.")],
    mechanism: Annotated[
        list[str],
        typer.Option(metavar="NAME=COL,COL", help="A mechanism and its columns. Repeat it."),
    ],
    destination: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model.")
    ] = None,
    levels: Annotated[
        int, typer.Option(metavar="N", help="The most observations of a mechanism.")
    ] = 12,
    smoothing: Annotated[
        float, typer.Option(metavar="ROWS", help="The weight of what a pair of labels borrows.")
    ] = 4.0,
    holdout: Annotated[
        float, typer.Option(metavar="SHARE", help="Rows kept for the replay; 0 fits them all.")
    ] = 0.3,
    confidence_limit: Limit = 0.8,
    utility: Utility = "belief",
    method: Method = "lookahead",
    horizon: Horizon = 50,
    risk: Risk = None,
    risk_per_secret: RiskPerSecret = None,
    episodes: Episodes = 4000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Build a model from a labelled table, and replay a policy on held-out rows.

    The options from --confidence-limit on choose the policy that is replayed.
    """
    from privgame import active
    from privgame.cli import active_output
    from privgame.models.active.beliefs import crosses
    from privgame.models.checks import number

    if destination:
        check_destination(destination, table)
    number("The confidence limit", confidence_limit, 0, 1)
    fitted = active.fit(
        table,
        secret=secret,
        useful=useful,
        mechanisms=_mechanisms(mechanism),
        levels=levels,
        smoothing=smoothing,
        holdout=holdout,
        seed=seed,
    )
    for line in fitted.notes:
        output.note(line)
    replayed = None
    if not len(fitted.held_out):
        output.note("no rows are held out, so nothing is replayed")
    elif crosses(fitted.model.prior.sum(axis=1), confidence_limit):
        output.note("the prior is already past --confidence-limit, so nothing is replayed")
    else:
        problem = active.Problem(
            fitted.model, confidence_limit, utility, horizon, risk, risk_per_secret
        )
        result = active.solve(
            problem, method, episodes=episodes, seed=seed, progress=output.progress
        )
        replay = active.replay(result.policy, fitted.held_out, episodes=episodes, seed=seed)
        replayed = result, replay
    if destination:
        active.save_model(fitted.model, destination)
        output.note(f"wrote {destination}")
    if as_json:
        output.print_json(active_output.fit_document(fitted.model, replayed))
    else:
        active_output.print_fit(fitted.model, replayed)


@app.command()
def reproduce(
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write the files.")
    ],
    quick: Annotated[
        bool, typer.Option("--quick", help="Train briefly and sample little, for a first look.")
    ] = False,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Draws the instance's widths, and the episodes.")
    ] = 0,
) -> None:
    """Redraw the paper's Figure 1 and its stopping times, and plot utility against risk."""
    from privgame.cli.active_output import print_stopping_times
    from privgame.reports.active_results import write_results
    from privgame.validation.papers import active_experiments as experiments

    output.make_folder(folder)
    with output.progress("experiments") as report:
        study = experiments.run(quick=quick, seed=seed, progress=report)
    written = write_results(study, folder)
    print_stopping_times(study)
    output.note(f"wrote {', '.join(path.name for path in written)} in {folder}")


def _mechanisms(flags: list[str]) -> dict[str, list[str]]:
    """From `NAME=COL,COL`. A lone column gives its own name to its mechanism."""
    mechanisms = {}
    for flag in flags:
        name, equals, listed = (part.strip() for part in flag.partition("="))
        columns = [each.strip() for each in listed.split(",")] if equals else [name]
        if not name or not all(columns):
            raise InputError(f"--mechanism takes NAME=COLUMN,COLUMN, not {flag!r}.")
        if name in mechanisms:
            raise InputError(f"--mechanism names {name!r} twice.")
        mechanisms[name] = columns
    return mechanisms
