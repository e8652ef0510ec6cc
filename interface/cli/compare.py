"""`privgame compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from privgame.cli import output
from privgame.cli.options import Json, Seed
from privgame.models.errors import InputError


def compare(
    solvers: Annotated[
        list[str],
        typer.Argument(metavar="SOLVER...", help="Names, NAME@BACKEND or FILE.py:NAME."),
    ],
    suite: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="paper, limits, costs, levels, mixed or sigmoids; repeat for more. [default: all]",
        ),
    ] = None,
    stages: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.py:NAME", help="Your own stages, or a function that returns them."
        ),
    ] = None,
    gap: Annotated[float, typer.Option(help="The gap that every solver is asked for.")] = 1e-7,
    time_limit: Annotated[float, typer.Option(help="Seconds for each stage.")] = 10.0,
    tolerance: Annotated[
        float | None,
        typer.Option(help="How far a payoff may be off. [default: 1e-6, or twice the gap]"),
    ] = None,
    shift: Annotated[float, typer.Option(help="The shift of the mean time, in seconds.")] = 10.0,
    seed: Seed = 0,
    folder: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Write the tables and the profile."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run solvers on the same stages, and tabulate their verdicts and times."""
    from privgame.api import comparing
    from privgame.models.checks import positive
    from privgame.reports.comparison import FILES, cells, write_comparison
    from privgame.saved.writing import check_destination
    from privgame.validation.checks.comparison import summary

    positive("--shift", shift)
    if suite and stages:
        raise InputError("Give --suite or --stages, and not both.")
    if folder:
        output.make_folder(folder)
        for name in FILES:
            check_destination(folder / name)
    with output.progress("comparing") as report:
        results = comparing.compare(
            solvers,
            stages or suite or None,
            gap=gap,
            time_limit=time_limit,
            tolerance=tolerance,
            seed=seed,
            progress=report,
        )
    table = summary(results, time_limit, shift)
    if as_json:
        parts = {"summary": table, "results": results}
        output.print_json(
            {
                key: json.loads(each.to_json(orient="records", double_precision=15))
                for key, each in parts.items()
            }
        )
    else:
        heading, *rows = cells(table)
        output.print_table(heading, rows)
        output.say(
            f"\nA stage that is not right, even a declined one, counts as {time_limit:g} s in the "
            f"mean, whose shift is {shift:g} s."
        )
    if unproved := results["stage"][~results["proved"]].nunique():
        output.note(
            f"On {unproved:,} of the stages no optimum was proved: the best answer stood in."
        )
    if folder:
        write_comparison(results, table, folder)
        output.note(f"Wrote {', '.join(FILES)} in {folder}.")
