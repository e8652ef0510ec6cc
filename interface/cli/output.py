"""The commands' output: results on standard output, notes and progress on standard error."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TextIO

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn
from rich.progress import Progress as Bar
from rich.table import Table
from rich.text import Text

from privgame.models.errors import InputError
from privgame.models.progress import Progress, silent
from privgame.models.wording import inert

_SECONDS_BETWEEN_LOG_LINES = 5.0
_PIPE_WIDTH = 1000  # A pipe has no width, and a folded label cannot be searched for.
_document_stream: ContextVar[TextIO | None] = ContextVar("document_stream", default=None)


def say(text: str = "") -> None:
    print(inert(text))


def note(text: str, kind: str = "note") -> None:
    print(f"{kind}: {inert(text)}", file=sys.stderr)


def print_json(document: object) -> None:
    print_document([json.dumps(document, allow_nan=False), "\n"])


def print_document(parts: Iterable[str]) -> None:
    (_document_stream.get() or sys.stdout).writelines(parts)


@contextmanager
def document_only() -> Iterator[None]:
    """Keep standard output for the document: what plug-ins and workers print goes to the other."""
    if id(sys.stdout) != id(sys.__stdout__):  # Whoever replaced it has no descriptor to move.
        yield
        return
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as stream:
        os.dup2(2, 1)
        token = _document_stream.set(stream)
        try:
            yield
        finally:
            _document_stream.reset(token)
            sys.stdout.flush()
            os.dup2(stream.fileno(), 1)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. Floats get four decimals, and columns of numbers are set to the right."""
    listed = list(rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for position, column in enumerate(columns):
        numeric = any(isinstance(row[position], int | float) for row in listed)
        table.add_column(_cell(column, 0), justify="right" if numeric else "left", overflow="fold")
    # A column in small or large units gets exponents.
    largest = [
        max((abs(each) for each in cells if isinstance(each, float)), default=0.0)
        for cells in zip(*listed, strict=True)
    ]
    for row in listed:
        table.add_row(*map(_cell, row, largest))
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def progress(description: str | None) -> Iterator[Progress]:
    """Yield `report(done, total)`: a bar on a terminal, and an occasional line in a log.

    With no description it shows nothing. Two bars at once would overwrite each other.
    """
    if description is None:
        yield silent
        return
    if sys.stderr.isatty():
        columns = (*Bar.get_default_columns(), MofNCompleteColumn())
        console = Console(stderr=True)
        with Bar(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
        return
    last_line = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            note(f"{done:,} of {total:,}", kind=description)

    yield report


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error


def _cell(value: object, largest: float) -> Text:
    if isinstance(value, float):
        return Text(f"{value:.4f}" if 1e-3 <= largest < 1e9 or not value else f"{value:.3e}")
    return Text("-" if value is None else inert(str(value)))
