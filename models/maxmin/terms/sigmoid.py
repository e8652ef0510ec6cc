"""The sigmoid, which is convex below its inflection and concave above it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats, number
from privgame.models.errors import InputError
from privgame.models.maxmin.terms.function import SCurve


@dataclass(frozen=True)
class Sigmoid(SCurve):
    """σ(u) = 1 / (1 + exp(−θ(u − η))), with the steepness θ > 0 and the inflection η."""

    steepness: float = 1.0
    inflection: float = 0.0
    kind = "sigmoid"

    def __post_init__(self) -> None:
        number("A sigmoid's inflection", self.inflection)
        if number("A sigmoid's steepness", self.steepness) <= 0:
            raise InputError(f"A sigmoid's steepness must be positive, not {self.steepness}.")

    @property
    def mirror(self) -> float | None:
        return None if self.inflection else 1.0

    def expression(self, library: Any, u: Any) -> Any:
        is_plain = (self.steepness, self.inflection) == (1, 0)
        return 1 / (1 + library.exp(-(u if is_plain else self.log_odds(u))))

    def log_odds(self, u: Any) -> Any:
        return self.steepness * (u - self.inflection)

    def at(self, u: float, /) -> float:
        exponent = self.steepness * (u - self.inflection)
        tail = math.exp(-abs(exponent))
        return (1.0 if exponent >= 0 else tail) / (1.0 + tail)

    def slope_at(self, u: float, /) -> float:
        tail = math.exp(-abs(self.steepness * (u - self.inflection)))
        return self.steepness * tail / (1.0 + tail) ** 2

    def values(self, u: Any) -> Floats:
        exponents = self._exponents(u)
        return np.exp(np.minimum(exponents, 0.0)) / (1.0 + np.exp(-np.abs(exponents)))

    def slopes(self, u: ArrayLike, /) -> Floats:
        tails = np.exp(-np.abs(self._exponents(u)))
        return self.steepness * tails / (1.0 + tails) ** 2

    def second_derivatives(self, u: Floats, /) -> Floats:
        return -self.steepness * self.slopes(u) * np.tanh(self._exponents(u) / 2)

    def where_slope_is(self, slopes: Floats) -> Floats:
        # σ'(u) = θ / (4·cosh²(θ(u − η)/2))
        ratios = np.maximum(self.steepness / 4 / np.maximum(slopes, 1e-290), 1.0)
        return self.inflection + 2 / self.steepness * np.arccosh(np.sqrt(ratios))

    def peak(self, slope: float) -> float:
        ratio = max(self.steepness / 4 / max(slope, 1e-290), 1.0)
        return self.inflection + 2 / self.steepness * math.acosh(math.sqrt(ratio))

    def _exponents(self, u: ArrayLike) -> Floats:
        return self.steepness * (np.asarray(u, np.float64) - self.inflection)
