"""`privgame sanitize`: apply a saved policy or guard to sensor readings."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from privgame.cli import output
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, text_stream

# Whether a suffix calls for JSON Lines. None leaves the format as it came.
_IS_JSON = {".csv": False, ".jsonl": True, ".ndjson": True, ".txt": None, "": None}


def sanitize(
    policy: Annotated[
        Path, typer.Argument(metavar="POLICY|GUARD", help="A file saved by solve -o or protect -o.")
    ],
    readings: Annotated[
        Path,
        typer.Argument(
            metavar="READINGS",
            help="CSV or JSON Lines of times, contexts and sensors; - is standard input.",
        ),
    ],
    destination: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write this .csv or .jsonl file, not standard output.",
        ),
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use only this user's policy or guard.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Pass a column such as the user through unchanged."),
    ] = None,
    kind: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SENSOR=KIND", help="What a sensor gives: coordinates, number or names."
        ),
    ] = None,
    scale: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SENSOR=WIDTH", help="A sensor's widest bin, or grid cell in degrees."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Repeat the coin flips. For tests only.")] = None,
    state: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the guard's state here, and not beside its file."),
    ] = None,
    time_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The name of the column of times.")
    ] = None,
    date_order: Annotated[
        Literal["day-first", "month-first", "year-first"] | None,
        typer.Option(help="How to read a date such as 01/02/03."),
    ] = None,
    unguarded: Annotated[
        bool,
        typer.Option("--unguarded", help="Apply a policy as it is, though its silences may leak."),
    ] = False,
) -> None:
    """Pass sensor readings through a guard, or through a policy, which is guarded first."""
    from privgame.middleware.columns import Columns
    from privgame.middleware.readings import STANDARD_INPUT, Readings, origin
    from privgame.middleware.state import Store, state_beside
    from privgame.middleware.streams import Stream
    from privgame.saved.guards import load_policies_or_guards
    from privgame.solvers.observer.guard import Guard

    if (suffix := destination.suffix.lower() if destination else "") not in _IS_JSON:
        raise InputError(f"Cannot write {destination}: sanitize writes .csv or .jsonl.")
    if unguarded and state:
        raise InputError("--state is for a guard, and an unguarded policy has none.")
    chosen = load_policies_or_guards(policy, [] if user is None else [user])
    state, read = None if unguarded else state or state_beside(policy), origin(readings)
    for written, other in ((destination, state), (state, None)):
        if written:
            check_destination(written, policy, other)
            if written.is_file() and os.path.isfile(read) and os.path.samefile(written, read):
                raise InputError(f"Writing {written} would overwrite the input. Name another file.")
    kinds, scales = _pairs("kind", kind), _pairs("scale", scale)
    if state and not isinstance(chosen[0], Guard):
        output.note(
            "The policy is guarded at δ = 0.1, with each row as one step. To go by the "
            "clock, protect the trace. To apply the policy as it is, give --unguarded."
        )
    if state and not state.exists():
        output.note(f"The guard starts afresh, and keeps its state in {state}.")
    name = "standard input" if readings == STANDARD_INPUT else str(readings)
    columns = Columns(name, chosen, kinds, keep or [], time_column, unguarded)
    if (time_column or date_order) and not columns.is_timed:
        raise InputError("--time-column and --date-order are for a guard that has a clock.")
    stream = Stream(
        chosen, columns, Store(state), date_order, seed=seed, kinds=kinds, scales=scales
    )
    opened = text_stream(destination) if destination else nullcontext(sys.stdout)
    is_file = destination is not None and (destination.is_file() or not destination.exists())
    stream.write(Readings(readings, columns), opened, _IS_JSON[suffix], appears_whole=is_file)
    output.note(stream.summary())
    for line in columns.notes:
        output.note(line, kind="warning")


def _pairs(flag: str, values: list[str] | None) -> dict[str, str]:
    for value in (value for value in values or () if "=" not in value):
        raise InputError(f"--{flag} takes SENSOR=VALUE, not {value!r}.")
    return {name: setting for name, _, setting in (each.rpartition("=") for each in values or ())}
