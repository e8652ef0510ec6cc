"""The absolute value. The larger of a and b is (a + b + |a − b|)/2."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats
from privgame.models.maxmin.terms.function import Univariate


@dataclass(frozen=True)
class Absolute(Univariate):
    """|u|."""

    kind = "abs"
    spellings = ("abs",)
    linear_pieces = (-1.0, 1.0)

    def expression(self, library: Any, *arguments: Any) -> Any:
        return abs(*arguments)

    def slopes(self, u: ArrayLike, /) -> Floats:
        return np.asarray(np.sign(u), np.float64)

    def second_derivatives(self, u: Floats, /) -> Floats:
        return np.zeros_like(u)
