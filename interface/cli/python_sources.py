"""`FILE.py:NAME` as what a command works on. The file says what the game is, and no flag may."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from privgame.cli import output
from privgame.models.errors import InputError, PrivgameError

if TYPE_CHECKING:
    from privgame.api.cohorts import Solvable

IN_PYTHON = "a game that is declared in Python"


def names_python(source: str) -> bool:
    return re.search(r"\.py(:[^:/\\]*)?$", source) is not None


def file_of(source: str) -> str:
    """The file behind any source, which an output must not overwrite."""
    return source.rpartition(":")[0] if names_python(source) and ":" in source else source


def loaded(sources: Sequence[str]) -> "Solvable":
    """The stage or game that the name stands for, or that it returns."""
    from privgame.api.cohorts import Solvable
    from privgame.api.stochastic import building

    if len(sources) > 1:
        raise InputError("Give FILE.py:NAME by itself, with no other file.")
    (reference,) = sources
    with output.progress("building states") as advance:
        token = building.set(advance)
        try:
            found, verb = _found(reference)
        finally:
            building.reset(token)
    if not isinstance(found, Solvable):
        raise InputError(
            f"{reference} {verb} of the type {type(found).__name__}. Name a stage or a game, "
            "or a function that returns it."
        )
    return found


def _found(reference: str) -> tuple[object, str]:
    from privgame.inputs.python_files import load

    if not callable(found := load(reference)):
        return found, "is"
    try:
        return found(), "returned something"
    except PrivgameError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Calling {reference} with no arguments raised {type(error).__name__}: {error}"
        ) from error
