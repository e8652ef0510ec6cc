"""Powers, roots and reciprocals. A semidefinite quadratic form is a sum of squares."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats, number
from privgame.models.errors import InputError
from privgame.models.maxmin.terms.function import (
    NONNEGATIVE,
    POSITIVE,
    REAL,
    Curvature,
    Domain,
    Univariate,
)


@dataclass(frozen=True)
class Power(Univariate):
    """uᵖ: for any u if p is 2, 3, 4, …, for u ≥ 0 if p is another positive number, or for u > 0."""

    exponent: float
    kind = "power"
    below = Curvature.CONCAVE

    def __post_init__(self) -> None:
        if number("A power's exponent", self.exponent, -1e6, 1e6) in (0, 1):
            raise InputError("A power's exponent cannot be 0 or 1.")

    @property
    def domain(self) -> tuple[Domain, ...]:
        if self.exponent < 0:
            return (POSITIVE,)
        return (NONNEGATIVE if self.exponent % 1 else REAL,)

    @property
    def turn(self) -> float:
        if 0 < self.exponent < 1:
            return math.inf
        return 0.0 if self.exponent > 0 and self.exponent % 2 == 1 else -math.inf

    @property
    def mirror(self) -> float | None:
        return 0.0 if self.turn == 0 else None

    def expression(self, library: Any, *arguments: Any) -> Any:
        (u,), p = arguments, self.exponent
        return 1 / u if p == -1 else u ** (p if p % 1 else int(p))

    def slopes(self, u: ArrayLike, /) -> Floats:
        return self.exponent * np.asarray(u, np.float64) ** (self.exponent - 1)

    def second_derivatives(self, u: Floats, /) -> Floats:
        return self.exponent * (self.exponent - 1) * u ** (self.exponent - 2)
