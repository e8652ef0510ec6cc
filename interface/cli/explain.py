"""`privgame explain`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from privgame.cli import output
from privgame.cli.explain_guard import GuardPlace, guard_to_explain
from privgame.cli.options import Price, StageOptions
from privgame.cli.program_options import FormName, program_stage
from privgame.saved.writing import check_destination, write_text


def explain(
    program: Annotated[
        str,
        typer.Argument(
            metavar="PROGRAM|GUARD", help="limited, unlimited, offline, or a file from protect -o."
        ),
    ],
    game: StageOptions,
    place: GuardPlace,
    form: FormName = "subsets",
    price: Price = 1.0,
    format: Annotated[
        Literal["text", "latex", "markdown"] | None,
        typer.Option(help="[default: text, or what the output's .tex or .md calls for]"),
    ] = None,
    steps: Annotated[
        bool, typer.Option("--steps", help="Also solve it, and show each step.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to a file instead.")
    ] = None,
) -> None:
    """Print a program's sets, variables, objective and constraints, each with its meaning."""
    from privgame.reports import explain as reports

    if out:
        check_destination(out, program if Path(program).is_file() else None)
    implied = {".tex": "latex", ".md": "markdown"}.get(out.suffix.lower() if out else "", "text")
    stage = guard_to_explain(program, place, game, price) or program_stage(program, game, price)
    text = reports.explain(
        stage, form, format=format or implied, steps=steps, last=place.last, silent=place.silent
    )
    if out:
        write_text(out, text)
    else:
        output.say(text.rstrip("\n"))
