"""`privgame sanitize`: apply a saved policy or guard to sensor readings."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TextIO

import typer

from privgame.cli import output
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, text_stream

if TYPE_CHECKING:
    from privgame.middleware.store import Store
    from privgame.middleware.streams import Sanitizing

_ROWS_AT_ONCE = 2_000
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
    from privgame.middleware.gate import Options
    from privgame.middleware.readings import STANDARD_INPUT, standard_input
    from privgame.middleware.store import Store, state_beside
    from privgame.middleware.streams import Sanitizing
    from privgame.saved.guards import load_policies_or_guards
    from privgame.solvers.observer.guard import Guard

    if destination and destination.suffix.lower() not in _IS_JSON:
        raise InputError(f"Cannot write {destination}: sanitize writes .csv or .jsonl.")
    if unguarded and state:
        raise InputError("--state is for a guard, and an unguarded policy has none.")
    chosen = load_policies_or_guards(policy, [] if user is None else [user])
    state = None if unguarded else state or state_beside(policy)
    piped = standard_input() if str(readings) == STANDARD_INPUT else None
    for written, other in ((destination, state), (state, None)):
        if written:
            check_destination(written, policy, readings if piped is None else None, other)
            if piped is not None and _is_same_file(written, piped):
                raise InputError(f"Writing {written} would overwrite the input. Name another file.")
    options = Options(_pairs("kind", kind), _pairs("scale", scale), seed, unguarded)
    store = Store(state)
    if state and not isinstance(chosen[0], Guard):
        output.note(
            "The policy is guarded at δ = 0.1, with each row as one step. To go by the "
            "clock, protect the trace. To apply the policy as it is, give --unguarded."
        )
    if state and not state.exists():
        output.note(f"The guard starts afresh, and keeps its state in {state}.")
    rows = Sanitizing(chosen, readings, options, store, keep or [], time_column, date_order)
    output.note(_pass_through(rows, store, destination))
    for line in rows.notes:
        output.note(line, kind="warning")


def _pass_through(rows: "Sanitizing", store: "Store", destination: Path | None) -> str:
    """No row is seen before the state that accounts for it is on the disk.

    A file holds the lock throughout, and a live stream only while it has rows to decide.
    """
    from privgame.middleware.releases import ReleaseWriter

    as_json = _IS_JSON[destination.suffix.lower() if destination else ""]
    is_live, writer = rows.readings.is_live, None
    # If the run fails before such a file appears, its slots can be decided again.
    appears_whole = destination is not None and (destination.is_file() or not destination.exists())
    with nullcontext() if is_live else store.held(), _opened(destination) as stream:
        for batch in rows.readings.batches(_ROWS_AT_ONCE):
            with store.held() if is_live else nullcontext():
                released = rows.release(batch)
                if is_live or not appears_whole:
                    store.save()
            writer = writer or ReleaseWriter(
                stream, rows.columns, as_json=rows.is_json if as_json is None else as_json
            )
            writer.write(released)
        summary = rows.summary()
        store.save()
    return summary


def _is_same_file(path: Path, descriptor: int) -> bool:
    return path.is_file() and os.path.isfile(descriptor) and os.path.samefile(path, descriptor)


def _pairs(flag: str, values: list[str] | None) -> dict[str, Any]:
    for value in (value for value in values or () if "=" not in value):
        raise InputError(f"--{flag} takes SENSOR=VALUE, not {value!r}.")
    return {name: setting for name, _, setting in (each.rpartition("=") for each in values or ())}


@contextmanager
def _opened(destination: Path | None) -> Iterator[TextIO]:
    if destination is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        yield sys.stdout
        return
    with text_stream(destination) as stream:
        yield stream
