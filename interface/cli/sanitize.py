"""`privgame sanitize`: apply a saved policy to sensor readings."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from privgame.cli import output
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, replacing

_IS_JSON = {".csv": False, ".jsonl": True, ".ndjson": True}


def sanitize(
    policy: Annotated[Path, typer.Argument(metavar="POLICY", help="A file saved by solve -o.")],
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
        str | None, typer.Option(metavar="NAME", help="Use only this user's policy.")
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
    seed: Annotated[
        int | None, typer.Option(help="Repeat a mixed policy's draws. For tests only.")
    ] = None,
) -> None:
    """Coarsen sensor readings to a policy's granularity."""
    from privgame.middleware.readings import ReleaseWriter
    from privgame.middleware.sanitizer import Sanitizer
    from privgame.middleware.streams import Sanitizing
    from privgame.saved.policies import load_policies, load_policy

    source = Path("/dev/stdin") if str(readings) == "-" else readings
    if destination:
        check_destination(destination, policy, source)
    make = partial(Sanitizer, kinds=_pairs("kind", kind), scales=_pairs("scale", scale), seed=seed)
    chosen = load_policies(policy) if user is None else [load_policy(policy, user)]
    rows = Sanitizing(chosen, source, keep or [], make)
    as_json = _IS_JSON.get(destination.suffix.lower() if destination else "", rows.is_json)
    with _opened(destination, live=not os.path.isfile(source)) as stream:
        writer = ReleaseWriter(stream, rows.columns, as_json=as_json)
        for released in rows:
            writer.write(released)
    output.note(rows.summary())
    for line in rows.notes:
        output.note(line, kind="warning")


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
    with (
        replacing(destination) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        yield stream
