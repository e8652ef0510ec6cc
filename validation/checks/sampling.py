"""What every simulation of a game shares: drawing from many laws at once, and the estimate."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats, Integers

# An endless game is cut off once all later steps together can add no more than this.
NEGLIGIBLE_TAIL = 1e-6


@dataclass(frozen=True)
class Simulation:
    """A sampled value. The 95% `interval` also allows for the steps that were cut off."""

    value: float
    standard_error: float
    interval: tuple[float, float]
    episodes: int

    @classmethod
    def of(cls, totals: Floats, tail: float) -> Self:
        mean, error = float(totals.mean()), float(totals.std(ddof=1)) / math.sqrt(len(totals))
        margin = 1.96 * error + tail
        return cls(mean, error, (mean - margin, mean + margin), len(totals))


class Sampler:
    """Draws an entry from each of many distributions, whose entries are listed group by group."""

    def __init__(self, groups: ArrayLike, chances: ArrayLike) -> None:
        # Each group sums to 1, so group g covers [g, g + 1) of the running total.
        self._totals, listed = np.cumsum(np.asarray(chances)), np.asarray(groups)
        numbers = np.arange(listed[-1] + 1)
        self._first = np.searchsorted(listed, numbers)
        self._last = np.searchsorted(listed, numbers, "right") - 1

    def __call__(self, groups: Integers, random: np.random.Generator) -> Integers:
        found = np.searchsorted(self._totals, groups + random.random(len(groups)), "right")
        return np.clip(found, self._first[groups], self._last[groups])
