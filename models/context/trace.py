"""One user's recorded contexts, step by step."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from privgame.models.checks import label
from privgame.models.errors import InputError

BREAK = -1
_ADVICE = "read_traces gives one trace for each user: fit each of those."


@dataclass(frozen=True, eq=False)
class Trace:
    """`steps` indexes `contexts`; `BREAK` ends a run, so no transition is counted across it."""

    contexts: tuple[str, ...]
    steps: NDArray[np.int32]
    user: str | None = None

    @classmethod
    def from_labels(cls, labels: Iterable[object], user: str | None = None) -> Self:
        """Contexts are numbered as they first appear. None, NaN and "" break the run."""
        if isinstance(labels, str | os.PathLike) or hasattr(labels, "columns"):
            raise InputError(f"This is no list of labels, but a file's name or a table. {_ADVICE}")
        index: dict[str, int] = {}
        names = map(_name, labels)
        steps = [index.setdefault(name, len(index)) if name else BREAK for name in names]
        return cls(tuple(index), np.array(steps, dtype=np.int32), user)


def _name(value: object) -> str:
    if isinstance(value, Trace | list | np.ndarray):
        raise InputError(
            f"A label cannot be a {type(value).__name__}; None breaks a run. {_ADVICE}"
        )
    if _is_missing(value):
        return ""
    # One missing cell turns a column of whole numbers into floats.
    return label(int(value) if isinstance(value, float) and value.is_integer() else value)


def _is_missing(value: object) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA refuses to be a truth value
        return True
