"""One user's recorded contexts, step by step."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from privgame.models.checks import label

BREAK = -1


@dataclass(frozen=True, eq=False)
class Trace:
    """`steps` indexes `contexts`; `BREAK` ends a run, so no transition is counted across it."""

    contexts: tuple[str, ...]
    steps: NDArray[np.int32]
    user: str | None = None

    @classmethod
    def from_labels(cls, labels: Iterable[object], user: str | None = None) -> Self:
        """Contexts are numbered as they first appear. None, NaN and "" break the run."""
        index: dict[str, int] = {}
        names = ("" if _is_missing(each) else label(each) for each in labels)
        steps = [index.setdefault(name, len(index)) if name else BREAK for name in names]
        return cls(tuple(index), np.array(steps, dtype=np.int32), user)


def _is_missing(value: object) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA refuses to be a truth value
        return True
