"""`privgame lessons`."""

import os
import subprocess
import sys
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from privgame.cli import output
from privgame.models.errors import InputError, require
from privgame.saved.writing import replacing

# -P keeps a student's own marimo.py or numpy.py in the current folder off the import path.
_MARIMO = [sys.executable, "-P", "-m", "marimo"]
_SLIDERS = (
    "*The sliders move only in marimo. Here, change a slider's `value=` in its cell, and run the "
    "cells from there down.*"
)


def lessons(
    number: Annotated[int | None, typer.Argument(help="One lesson. Leave it out for all.")] = None,
    folder: Annotated[Path, typer.Option(help="Where your copies are kept.")] = Path("lessons"),
    jupyter: Annotated[
        bool, typer.Option("--jupyter", help="Write Jupyter notebooks instead of opening marimo.")
    ] = False,
    present: Annotated[
        bool, typer.Option("--present", help="Show the text, sliders and plots, and hide the code.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The local port. [default: a free one]")
    ] = None,
    browser: Annotated[
        bool, typer.Option("--browser/--no-browser", help="Open a browser, or print the address.")
    ] = True,
) -> None:
    """Open the lessons in marimo, or export them for Jupyter. Your own edits are never replaced."""
    require("marimo", "teach")
    chosen = _chosen(number)
    if jupyter:
        require("nbformat", "teach")
        if present or port:
            raise InputError("--jupyter only writes files, so it takes no --present or --port.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    if jupyter:
        for lesson in chosen:
            _export(lesson, folder / f"{lesson.stem}.ipynb")
        return
    for lesson in chosen:
        if not (folder / lesson.name).exists():
            with replacing(folder / lesson.name) as scratch:
                scratch.write_bytes(lesson.read_bytes())
    target = folder if number is None else folder / chosen[0].name
    command = [*_MARIMO, *(["run"] if present else ["edit", "--skip-update-check"])]
    command += ["--no-sandbox", *["--headless"] * (not browser), *[f"--port={port}"] * bool(port)]
    if not present:
        output.note(f"Your copies are in {folder}. To start a lesson, press ▶ at the bottom right.")
    sys.stderr.flush()
    # marimo takes this process's place, so that Ctrl-C and signals reach it alone.
    os.execv(sys.executable, [*command, str(target.resolve())])


def _chosen(number: int | None) -> list[Path]:
    bundled = sorted(Path(str(resources.files("privgame.lessons"))).glob("[0-9]*.py"))
    if number is None:
        return bundled
    if not 1 <= number <= len(bundled):
        raise InputError(f"There is no lesson {number}: they run from 1 to {len(bundled)}.")
    return [bundled[number - 1]]


def _export(lesson: Path, notebook: Path) -> None:
    if notebook.exists():
        output.note(f"Kept {notebook}, which is already there. Move it to get a fresh one.")
        return
    with replacing(notebook) as scratch:
        command = [*_MARIMO, "export", "ipynb", "--sort=top-down", "--no-sandbox", str(lesson)]
        done = subprocess.run([*command, f"--output={scratch}"], capture_output=True, check=False)
        if done.returncode:
            complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"marimo could not write {notebook}: {complaint}")
        _adapt(scratch)
    output.say(str(notebook))


def _adapt(path: Path) -> None:
    """Name the kernel, so that Jupyter does not ask, and say what has become of the sliders."""
    nbformat = require("nbformat", "teach")
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    notebook.cells.insert(1, nbformat.v4.new_markdown_cell(_SLIDERS))
    nbformat.write(notebook, path)
