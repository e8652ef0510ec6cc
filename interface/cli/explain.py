"""`privgame explain`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from privgame.cli import output
from privgame.cli.options import Price, StageOptions
from privgame.cli.program_options import FormName, ProgramName, StateName, UserName, subject_of
from privgame.saved.writing import write_text


def explain(
    context: typer.Context,
    program: ProgramName,
    game: StageOptions,
    form: FormName = "subsets",
    price: Price = 1.0,
    state: StateName = None,
    user: UserName = None,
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

    implied = {".tex": "latex", ".md": "markdown"}.get(out.suffix.lower() if out else "", "text")
    subject, chosen = subject_of(context, program, game, price)
    text = reports.explain(subject, form, format=format or implied, steps=steps, state=chosen)
    if out:
        write_text(out, text)
    else:
        output.say(text.rstrip("\n"))
