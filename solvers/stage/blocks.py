"""Long sweeps, a block of prices at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privgame.models.checks import Floats

_BLOCK = 8192  # larger temporaries cost more in fresh pages than in arithmetic

Optima = tuple[Floats, Floats, Floats]
"""The best accuracy, its leak and the value, at each of some prices."""


def in_blocks(best: Callable[..., Optima], *columns: NDArray[Any]) -> Optima:
    """`best(*columns)`, where each column has an entry for each price."""
    found = np.empty((3, len(columns[0])))
    for start in range(0, len(columns[0]), _BLOCK):
        block = slice(start, start + _BLOCK)
        found[:, block] = best(*(each[block] for each in columns))
    return found[0], found[1], found[2]
