"""`FILE.py:NAME` as what a command works on. The file says what the game is, and no flag may."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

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
    from privgame.inputs.python_files import load

    if len(sources) > 1:
        raise InputError("Give FILE.py:NAME by itself, with no other file.")
    (reference,) = sources
    found, verb = load(reference), "is"
    if callable(found):
        try:
            found, verb = found(), "returned something"
        except PrivgameError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"Calling {reference} with no arguments raised {type(error).__name__}: {error}"
            ) from error
    if not isinstance(found, Solvable):
        raise InputError(
            f"{reference} {verb} of the type {type(found).__name__}. Name a stage or a game, "
            "or a function that returns it."
        )
    return found
