"""The curves of one argument, apart from the sigmoid."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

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
class Softplus(Univariate):
    """log(1 + eᵘ), a smooth max(u, 0)."""

    kind = "softplus"
    spellings = ("logistic",)

    def expression(self, library: Any, u: Any) -> Any:
        return library.log(1 + library.exp(u))

    def values(self, u: Any) -> Floats:
        return np.asarray(np.logaddexp(0.0, u))

    def slopes(self, u: Any) -> Floats:
        return np.exp(-self.values(np.negative(u)))

    def second_derivatives(self, u: Floats) -> Floats:
        return self.slopes(u) * self.slopes(-u)


@dataclass(frozen=True)
class Absolute(Univariate):
    """|u|. The larger of a and b is (a + b + |a − b|)/2."""

    kind = "abs"
    spellings = ("abs",)
    linear_pieces = (-1.0, 1.0)

    def expression(self, library: Any, u: Any) -> Any:
        return abs(u)

    def slopes(self, u: Any) -> Floats:
        return np.asarray(np.sign(u), np.float64)

    def second_derivatives(self, u: Floats) -> Floats:
        return np.zeros_like(u)


@dataclass(frozen=True)
class Exp(Univariate):
    """eᵘ. Any other cᵘ is exp(u·log c)."""

    kind = "exp"
    slopes = second_derivatives = Univariate.values

    def expression(self, library: Any, u: Any) -> Any:
        return library.exp(u)


@dataclass(frozen=True)
class Log(Univariate):
    """log u, for u > 0."""

    kind = "log"
    below = Curvature.CONCAVE
    domain = (POSITIVE,)

    def expression(self, library: Any, u: Any) -> Any:
        return library.log(u)

    def slopes(self, u: Any) -> Floats:
        return np.asarray(np.divide(1.0, u))

    def second_derivatives(self, u: Floats) -> Floats:
        return -1.0 / u**2


@dataclass(frozen=True)
class XLogX(Univariate):
    """u·log u, the negative of entropy, for u ≥ 0. It is 0 at 0."""

    kind = "xlogx"
    domain = (NONNEGATIVE,)

    def expression(self, library: Any, u: Any) -> Any:
        return u * library.log(u)

    def values(self, u: Any) -> Floats:
        return np.asarray(u * np.log(np.where(u == 0, 1.0, u)))

    def slopes(self, u: Any) -> Floats:
        return np.asarray(np.log(u) + 1.0)

    def second_derivatives(self, u: Floats) -> Floats:
        return 1.0 / u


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

    def expression(self, library: Any, u: Any) -> Any:
        p = self.exponent
        return 1 / u if p == -1 else u ** (p if p % 1 else int(p))

    def slopes(self, u: Any) -> Floats:
        return self.exponent * np.asarray(u, np.float64) ** (self.exponent - 1)

    def second_derivatives(self, u: Floats) -> Floats:
        return self.exponent * (self.exponent - 1) * u ** (self.exponent - 2)
