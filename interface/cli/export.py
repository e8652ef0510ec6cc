"""`privgame export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from privgame.cli import output
from privgame.cli.options import Price, StageOptions
from privgame.cli.program_options import ProgramName, StateName, UserName, subject_of


def export(
    context: typer.Context,
    program: ProgramName,
    game: StageOptions,
    out: Annotated[Path, typer.Option("--output", "-o", help="A file ending in .lp, .mps or .nl.")],
    form: Annotated[
        Literal["subsets", "dual"], typer.Option(help="How the adversary's minimum is removed.")
    ] = "dual",
    price: Price = 1.0,
    state: StateName = None,
    user: UserName = None,
    minimize: Annotated[
        bool,
        typer.Option(
            "--minimize", help="Write a maximum as minus a minimum, as GLPK and CBC need in MPS."
        ),
    ] = False,
) -> None:
    """Write a stage's program for another solver. A game is solved first, for its prices."""
    from privgame.api import exporting as files
    from privgame.api.states import stage_of

    subject, chosen = subject_of(context, program, game, price)
    files.check_request(out, form)  # A wrong name should not have to wait for the solve.
    stage = stage_of(subject, chosen)
    files.export(stage, out, form, minimize=minimize)
    if stage.sense < 0:
        aim = "minimised, is the payoff."
    elif minimize:
        aim = "minimised, is minus the payoff."
    else:
        advice = " For GLPK or CBC, add --minimize." * (out.suffix.lower() == ".mps")
        aim = f"maximised, is the payoff.{advice}"
    output.note(f"Wrote {out}. Its objective, to be {aim}")
