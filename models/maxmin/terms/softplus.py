"""The logistic loss, a smooth max(u, 0)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats
from privgame.models.maxmin.terms.function import Univariate
from privgame.models.maxmin.terms.sigmoid import Sigmoid


@dataclass(frozen=True)
class Softplus(Univariate):
    """log(1 + eᵘ)."""

    kind = "softplus"
    spellings = ("logistic",)

    def expression(self, library: Any, *arguments: Any) -> Any:
        return library.log(1 + library.exp(*arguments))

    def values(self, *arguments: Any) -> Floats:
        return np.asarray(np.logaddexp(0.0, arguments[0]))

    def slopes(self, u: ArrayLike, /) -> Floats:
        return Sigmoid().values(u)

    def second_derivatives(self, u: Floats, /) -> Floats:
        return Sigmoid().slopes(u)
