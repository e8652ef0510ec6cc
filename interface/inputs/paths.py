"""What counts as the name of a file."""

import os
from pathlib import Path

from privgame.models.errors import InputError

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f"{path!r:.100} is not the name of a file.")
    return Path(path)


def is_reference(text: str) -> bool:
    """Whether text that could be one of our own names is meant as `FILE.py:NAME`."""
    return ":" in text or text.endswith(".py")
