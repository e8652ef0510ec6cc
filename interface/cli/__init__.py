"""The `privgame` command. Each command imports what it needs when it runs, so help is quick."""

import io
import os
import sys
import warnings
from typing import Annotated

import typer

from privgame.cli import active, output
from privgame.cli.commands import COMMANDS
from privgame.cli.options import GroupedHelp, with_groups
from privgame.models.errors import PrivgameError, PrivgameWarning, SolverError

app = typer.Typer(
    help="Solve games of privacy and security, derive their closed forms, and prove them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        output.say(f"privgame {version('privgame')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Exit status: 0 done, 1 a check failed, 2 bad input, 3 no answer from the solver."""


for _command in COMMANDS:
    app.command(cls=GroupedHelp)(with_groups(_command))
app.add_typer(active.app, name="active")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a file or a pipe its local code page, which lacks σ and most labels.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    warnings.simplefilter("default", PrivgameWarning)
    warnings.showwarning = lambda message, *_, **__: output.note(str(message), kind="warning")
    try:
        try:
            app()
        finally:
            sys.stdout.flush()  # Here a full disk can still be reported.
    except PrivgameError as error:
        output.note(str(error), kind="error")
        sys.exit(3 if isinstance(error, SolverError) else 2)
    except OSError as error:
        # What is left in the buffer would fail again as Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            output.note(f"{error.filename or 'Output failed'}: {error.strerror or error}.", "error")
            sys.exit(2)
