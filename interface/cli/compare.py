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
            help="Stages: paper, limits, costs, levels, mixed, sigmoids or curved. "
            "Games over time: contexts, arrays, moves or horizon. Repeat for more. [default: all]",
        ),
    ] = None,
    stages: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.py:NAME",
            help="Your own stages or games, in place of the suites: one, a list, a table by name, "
            "or a function that returns any of those.",
        ),
    ] = None,
    gap: Annotated[float, typer.Option(help="The relative gap that a stage is solved to.")] = 1e-7,
    time_limit: Annotated[float, typer.Option(help="Seconds for each stage or game.")] = 10.0,
    tolerance: Annotated[
        float | None,
        typer.Option(
            help="How far a payoff may be off, as a share of its scale. "
            "[default: 1e-6, or twice the gap]"
        ),
    ] = None,
    shift: Annotated[float, typer.Option(help="The shift of the mean time, in seconds.")] = 10.0,
    seed: Seed = 0,
    folder: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Write the tables and the profile."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run solvers on the same stages and games, and tabulate their verdicts and times."""
    from privgame.api import comparing
    from privgame.models.checks import positive
    from privgame.reports.comparison import FILES, cells, summarised, write_comparison
    from privgame.saved.writing import check_destination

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
    table, note = summarised(results, time_limit, shift)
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
        output.say(f"\n{note}")
    if unproved := results["stage"][~results["proved"]].nunique():
        output.note(
            f"On {unproved:,} of the games no optimum was proved: the best answer stood in."
        )
    if folder:
        write_comparison(results, table, note, folder)
        output.note(f"Wrote {', '.join(FILES)} in {folder}.")
