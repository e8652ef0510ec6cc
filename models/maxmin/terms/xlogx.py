"""The negative of entropy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats
from privgame.models.maxmin.terms.function import NONNEGATIVE, Univariate


@dataclass(frozen=True)
class XLogX(Univariate):
    """u·log u, for u ≥ 0. It is 0 at 0."""

    kind = "xlogx"
    domain = (NONNEGATIVE,)

    def expression(self, library: Any, *arguments: Any) -> Any:
        (u,) = arguments
        return u * library.log(u)

    def values(self, *arguments: Any) -> Floats:
        (u,) = arguments
        return np.asarray(u * np.log(np.where(u == 0, 1.0, u)))

    def slopes(self, u: ArrayLike, /) -> Floats:
        return np.asarray(np.log(u) + 1.0)

    def second_derivatives(self, u: Floats, /) -> Floats:
        return 1.0 / u
