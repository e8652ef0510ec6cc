"""One player's weight on the other's curve, as when a hider picks the cell that is searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.maxmin.terms.function import (
    NONNEGATIVE,
    Curvature,
    Domain,
    Function,
    Range,
    Univariate,
)


@dataclass(frozen=True)
class Weighted(Function):
    """h(u)·v, for v ≥ 0. It has the curvature of h in u, and is linear in v."""

    inner: Univariate
    kind = "weighted"

    def __post_init__(self) -> None:
        if not isinstance(self.inner, Univariate):
            raise InputError("A weighted term needs a curve of one argument.")

    @property
    def domain(self) -> tuple[Domain, ...]:
        return (*self.inner.domain, NONNEGATIVE)

    @property
    def curve(self) -> Univariate:
        return self.inner

    def expression(self, library: Any, *arguments: Any) -> Any:
        u, v = arguments
        return v * self.inner.expression(library, u)

    def values(self, *arguments: Any) -> Floats:
        u, v = arguments
        return np.asarray(v * self.inner.values(u))

    def gradient(self, *arguments: Any) -> Sequence[Floats]:
        u, v = arguments
        return v * np.where(v == 0, 0.0, self.inner.slopes(u)), self.inner.values(u)

    def hessian(self, *arguments: Any) -> Sequence[Sequence[Floats]]:
        u, v = arguments
        slopes, second = self.inner.slopes(u), self.inner.second_derivatives(u)
        return (v * np.where(v == 0, 0.0, second), slopes), (slopes, np.zeros_like(u))

    def curvature(self, ranges: Sequence[Range], varying: Sequence[bool]) -> Curvature:
        if all(varying):
            return Curvature.UNKNOWN
        return self.inner.curvature(ranges) if varying[0] else Curvature.AFFINE
