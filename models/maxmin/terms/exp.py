"""The exponential. Any other cᵘ is exp(u·log c)."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from privgame.models.checks import Floats
from privgame.models.maxmin.terms.function import Univariate


@dataclass(frozen=True)
class Exp(Univariate):
    """eᵘ."""

    kind = "exp"

    def expression(self, library: Any, *arguments: Any) -> Any:
        return library.exp(*arguments)

    def slopes(self, u: ArrayLike, /) -> Floats:
        return self.values(u)

    def second_derivatives(self, u: Floats, /) -> Floats:
        return self.values(u)
