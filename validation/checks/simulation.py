"""A game's value, as estimated by playing it."""

import math
from dataclasses import dataclass
from typing import Self

from privgame.models.checks import Floats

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
