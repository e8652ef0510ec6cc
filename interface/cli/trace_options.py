"""The arguments and flags of every command that reads a trace."""

from typing import Annotated

import typer

from privgame.cli.options import Flags
from privgame.models.context.settings import OF_TRACE

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SCENARIO|TRACE...", help="A scenario file, or a trace: files, or a folder of them."
    ),
]


class TraceOptions(Flags, settings=OF_TRACE):
    """The keywords of `read_traces`."""
