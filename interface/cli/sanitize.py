"""`privgame sanitize`: apply a saved policy or guard to sensor readings."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from privgame.cli import output
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, text_stream, write_json

if TYPE_CHECKING:
    from privgame.middleware.state import UserState

_ROWS_FOR_EACH_SAVE = 10_000
_IS_JSON = {".csv": False, ".jsonl": True, ".ndjson": True}


def sanitize(
    policy: Annotated[
        Path, typer.Argument(metavar="POLICY|GUARD", help="A file saved by solve -o or protect -o.")
    ],
    readings: Annotated[
        Path,
        typer.Argument(
            metavar="READINGS",
            help="CSV or JSON Lines: a context and each sensor; - is standard input.",
        ),
    ],
    destination: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use only this user's policy or guard.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Pass a column such as the time through unchanged."),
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
        typer.Option(metavar="FILE", help="Resume a guard from this file, and keep it up to date."),
    ] = None,
) -> None:
    """Coarsen sensor readings to a policy's granularity, or pass them through a guard."""
    from privgame.middleware.readings import STANDARD_INPUT
    from privgame.middleware.releases import ReleaseWriter
    from privgame.middleware.sanitizer import Sanitizer
    from privgame.middleware.streams import Sanitizing
    from privgame.saved.guards import load_policies_or_guards
    from privgame.solvers.observer.guard import Guard

    is_piped = str(readings) == STANDARD_INPUT
    for written, other in ((destination, state), (state, None)):
        if written:
            check_destination(written, policy, None if is_piped else readings, other)
            if is_piped and _is_standard_input(written):
                raise InputError(f"Writing {written} would overwrite the input. Name another file.")
    make = partial(Sanitizer, kinds=_pairs("kind", kind), scales=_pairs("scale", scale), seed=seed)
    chosen = load_policies_or_guards(policy, [] if user is None else [user])
    is_guard = isinstance(chosen[0], Guard)
    if state and not is_guard:
        raise InputError(f"--state is for a guard, and {policy} holds a policy, which has none.")
    rows = Sanitizing(chosen, readings, keep or [], make, _states(state) if state else None)
    as_json = _IS_JSON.get(destination.suffix.lower() if destination else "", rows.is_json)
    live = not os.path.isfile(_descriptor() if is_piped else readings)
    appears_whole = destination is not None and (destination.is_file() or not destination.exists())
    with _opened(destination, live=live) as stream:
        writer = ReleaseWriter(stream, rows.columns, as_json=as_json)
        # No row may be seen before the state that accounts for it is on the disk.
        remaining, size = iter(rows), _ROWS_FOR_EACH_SAVE if state and not live else 1
        while batch := list(islice(remaining, size)):
            if state and not appears_whole:
                write_json(state, rows.state())
            for released in batch:
                writer.write(released)
        if state:
            write_json(state, rows.state())
    output.note(rows.summary())
    for line in rows.notes:
        output.note(line, kind="warning")
    if is_guard and not state:
        output.note("If later readings continue these, every run needs --state FILE.")


def _states(path: Path) -> "dict[str | None, UserState]":
    from privgame.inputs.documents import read_document
    from privgame.middleware.state import state_entries

    if path.exists():
        return state_entries(read_document(path), str(path))
    output.note(f"{path} is new, so the guard starts from the prior.")
    return {}


def _descriptor() -> int:
    try:
        return sys.stdin.fileno()
    except (AttributeError, OSError):  # It is closed, or is not the system's.
        return -1


def _is_standard_input(path: Path) -> bool:
    descriptor = _descriptor()
    return path.is_file() and os.path.isfile(descriptor) and os.path.samefile(path, descriptor)


def _pairs(flag: str, values: list[str] | None) -> dict[str, Any]:
    for value in (value for value in values or () if "=" not in value):
        raise InputError(f"--{flag} takes SENSOR=VALUE, not {value!r}.")
    return {name: setting for name, _, setting in (each.rpartition("=") for each in values or ())}


@contextmanager
def _opened(destination: Path | None, *, live: bool) -> Iterator[TextIO]:
    """Where releases go. A reader at the end of a live pipe gets each line as it is made."""

    if destination is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=live)
        yield sys.stdout
        return
    with text_stream(destination) as stream:
        yield stream
