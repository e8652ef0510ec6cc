"""`privgame export`."""

from pathlib import Path
from typing import Annotated

import typer

from privgame.cli import output
from privgame.cli.options import Price, StageOptions
from privgame.cli.program_options import FormName, ProgramName, program_stage


def export(
    program: ProgramName,
    game: StageOptions,
    out: Annotated[Path, typer.Option("--output", "-o", help="A file ending in .lp, .mps or .nl.")],
    form: FormName = "dual",
    price: Price = 1.0,
) -> None:
    """Write a stage's program for another solver, without solving it."""
    from privgame.api import exporting as files

    files.export(program_stage(program, game, price), out, form)
    output.note(f"Wrote {out}. Its objective, to be maximised, is the payoff.")
