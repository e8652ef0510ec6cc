"""The arguments and flags of every command that reads a trace."""

from dataclasses import dataclass
from typing import Annotated

import typer

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SCENARIO|TRACE...", help="A scenario file, or a trace: files, or a folder of them."
    ),
]


@dataclass(frozen=True)
class TraceOptions:
    """The keywords of `read_traces`. None leaves the choice to a scenario, or to the reader."""

    context_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The trace's contexts: a name, or a position from 1."),
    ] = None
    user_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The trace's users; 'none' treats all rows as one's."),
    ] = None
    time_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="When each row starts; 'none' keeps the rows' order."),
    ] = None
    end_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="When each row ends; 'none' lets it last to the next."),
    ] = None
    date_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The date, where the time column has only the clock."),
    ] = None
    wide: Annotated[
        bool, typer.Option("--wide", help="Each row is a person, and each column a step.")
    ] = False
    one_hot: Annotated[
        bool, typer.Option("--one-hot", help="Each context has a column, of 0 and 1.")
    ] = False
    slot: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="Make a step of each slot, such as 30min, not each row."
        ),
    ] = None
    max_silence: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="Count no transition across a longer gap, such as 6h."
        ),
    ] = None
    date_order: Annotated[
        str | None,
        typer.Option(metavar="ORDER", help="day-first, month-first or year-first, for 01/02/03."),
    ] = None
