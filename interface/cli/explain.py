"""`privgame explain`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from privgame.cli import output
from privgame.cli.options import Price, StageOptions, refuse_others
from privgame.cli.program_options import FormName, StateName, UserName, subject_of
from privgame.saved.writing import check_destination, write_text


def explain(
    context: typer.Context,
    program: Annotated[
        str,
        typer.Argument(
            metavar="PROGRAM",
            help="limited, unlimited or offline; a scenario; FILE.py:NAME for a stage or game; "
            "or a saved policy or guard.",
        ),
    ],
    game: StageOptions,
    form: FormName = "subsets",
    price: Price = 1.0,
    state: StateName = None,
    user: UserName = None,
    last: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="For a guard, the last context that was released."),
    ] = None,
    silent: Annotated[
        int, typer.Option(metavar="STEPS", min=0, help="For a guard, the silent steps since.")
    ] = 0,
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
    from privgame.saved import formats
    from privgame.saved.guards import load_guard

    implied = {".tex": "latex", ".md": "markdown"}.get(out.suffix.lower() if out else "", "text")
    if formats.declared_format(program) == formats.GUARD:
        applying = {"program", "user", "last", "silent", "format", "steps", "out"}
        refuse_others(context, applying, "a guard, which has no stage game")
        if out:
            check_destination(out, program)
        guard = load_guard(program, user)
        text = reports.explain(guard, format=format or implied, last=last, silent=silent)
    else:
        subject, chosen = subject_of(context, program, game, price)
        text = reports.explain(subject, form, format=format or implied, steps=steps, state=chosen)
    if out:
        write_text(out, text, private=Path(program).is_file())  # as a scenario or a policy is
    else:
        output.say(text.rstrip("\n"))
