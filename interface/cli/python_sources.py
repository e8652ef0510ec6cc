"""`FILE.py:NAME` as what a command works on. The file says what the game is, and no flag may."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, get_args

from privgame.models.errors import InputError

if TYPE_CHECKING:
    from privgame.api.cohorts import Solvable

IN_PYTHON = "a game that is declared in Python"


def names_python(source: str) -> bool:
    return re.search(r"\.py(:[^:/\\]*)?$", source) is not None


def file_of(source: str) -> str:
    """The file behind any source, which an output must not overwrite."""
    return source.rpartition(":")[0] if names_python(source) and ":" in source else source


def loaded(sources: Sequence[str]) -> "Solvable":
    from privgame.api.cohorts import Solvable
    from privgame.inputs.declared import load_problem

    if len(sources) > 1:
        raise InputError("Give FILE.py:NAME by itself, with no other file.")
    found: Solvable = load_problem(sources[0], *get_args(Solvable))
    return found
