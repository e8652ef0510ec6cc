"""Drawing from many distributions at once."""

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Integers


class Sampler:
    """Draws an entry from each of many distributions, whose entries are listed group by group."""

    def __init__(self, groups: ArrayLike, chances: ArrayLike) -> None:
        # Each group sums to 1, so group g covers [g, g + 1) of the running total.
        self._totals, listed = np.cumsum(np.asarray(chances)), np.asarray(groups)
        numbers = np.arange(listed[-1] + 1)
        self._first = np.searchsorted(listed, numbers)
        self._last = np.searchsorted(listed, numbers, "right") - 1

    def __call__(self, groups: Integers, random: np.random.Generator) -> Integers:
        found = self._totals.searchsorted(groups + random.random(len(groups)), "right")
        return np.minimum(np.maximum(found, self._first[groups]), self._last[groups])
