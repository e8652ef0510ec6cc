"""The natural logarithm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats
from privgame.models.maxmin.terms.function import POSITIVE, Curvature, Univariate


@dataclass(frozen=True)
class Log(Univariate):
    """log u, for u > 0."""

    kind = "log"
    below = Curvature.CONCAVE
    domain = (POSITIVE,)

    def expression(self, library: Any, *arguments: Any) -> Any:
        return library.log(*arguments)

    def slopes(self, u: ArrayLike, /) -> Floats:
        return np.asarray(np.divide(1.0, u))

    def second_derivatives(self, u: Floats, /) -> Floats:
        return -1.0 / u**2
