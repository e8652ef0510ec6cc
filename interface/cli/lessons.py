"""`privgame lessons`."""

import os
import runpy
import socket
import subprocess
import sys
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from privgame.cli import output
from privgame.models.errors import InputError, require
from privgame.saved.writing import replacing

_SLIDERS = (
    "*The sliders move only in marimo. Here, open the collapsed cell above a picture, change a "
    "slider's `value=`, and run the cells from there down.*"
)


def lessons(
    number: Annotated[int | None, typer.Argument(help="One lesson. Leave it out for all.")] = None,
    folder: Annotated[
        Path | None,
        typer.Option(help="Where your copies are kept. [default: lessons; in a clone, my-lessons]"),
    ] = None,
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
    if port:
        _check_free(port)
    folder = _own_folder(folder)
    if jupyter:
        for lesson in chosen:
            _export(lesson, folder)
        return
    for lesson in chosen:
        if not (folder / lesson.name).exists():
            with replacing(folder / lesson.name, private=False) as scratch:
                scratch.write_bytes(lesson.read_bytes())
    target = folder if number is None else folder / chosen[0].name
    arguments = ["run"] if present else ["edit", "--skip-update-check"]
    arguments += ["--no-sandbox", *["--headless"] * (not browser), *[f"--port={port}"] * bool(port)]
    output.note(f"Your copies are in {folder}.")
    # Otherwise a reopened lesson shows its last outputs, under sliders that do nothing.
    os.environ["MARIMO_RUNTIME_AUTO_INSTANTIATE"] = "true"
    # In this process, so that Ctrl-C and signals reach marimo on every system.
    sys.argv = ["marimo", *arguments, str(target.resolve())]
    runpy.run_module("marimo", run_name="__main__")


def _check_free(port: int) -> None:
    """marimo prints its address before it tries to listen there."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise InputError(
            f"Port {port} is in use, or closed to you. Give another --port, or leave it out."
        ) from error


def _own_folder(given: Path | None) -> Path:
    """In a clone, `lessons` is the package's own source, which must not get a student's answers."""

    def is_source(folder: Path) -> bool:
        return all((folder / name).is_file() for name in ("__init__.py", "_checks.py"))

    within = Path.cwd().name in ("lessons", "my-lessons")
    folder = given or (Path() if within else Path("lessons"))
    if not given and is_source(folder):
        folder = Path("..", "my-lessons") if within else Path("my-lessons")
    if is_source(folder):
        raise InputError(f"{folder} holds privgame's own lessons. Give another --folder.")
    output.make_folder(folder)
    return folder


def _chosen(number: int | None) -> list[Path]:
    bundled = sorted(Path(str(resources.files("privgame.lessons"))).glob("[0-9]*.py"))
    if number is None:
        return bundled
    if not 1 <= number <= len(bundled):
        raise InputError(f"There is no lesson {number}: they run from 1 to {len(bundled)}.")
    return [bundled[number - 1]]


def _export(bundled: Path, folder: Path) -> None:
    """Export the folder's own copy of a lesson if there is one, since it may have been edited."""
    copy, notebook = folder / bundled.name, folder / f"{bundled.stem}.ipynb"
    if notebook.exists():
        behind = copy.exists() and copy.stat().st_mtime > notebook.stat().st_mtime
        lacks = f" and lacks any later edits to {copy}" * behind
        output.note(f"Kept {notebook}, which is already there{lacks}. Move it to get a fresh one.")
        return
    if copy.exists():
        output.note(f"Exporting your copy, {copy}, with any edits and answers in it.")
    lesson = (copy if copy.exists() else bundled).resolve()
    with replacing(notebook, private=False) as scratch:
        # -P keeps a student's own marimo.py or numpy.py in the current folder off the import path.
        command = [sys.executable, "-P", "-m", "marimo", "export", "ipynb", "--sort=top-down"]
        command += ["--no-sandbox", str(lesson), f"--output={scratch}"]
        done = subprocess.run(command, capture_output=True, check=False)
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
