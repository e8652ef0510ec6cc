"""Tullock's contest: the chance of winning a lottery with u tickets against v."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from privgame.models.checks import Floats
from privgame.models.maxmin.terms.function import (
    NONNEGATIVE,
    Curvature,
    Function,
    Range,
)


@dataclass(frozen=True)
class Contest(Function):
    """u/(u + v), for u ≥ 0, v ≥ 0 and u + v > 0. It is concave in u and convex in v."""

    kind = "contest"
    apex = True
    domain = (NONNEGATIVE, NONNEGATIVE)

    def expression(self, library: Any, *arguments: Any) -> Any:
        u, v = arguments
        return u / (u + v)

    def gradient(self, *arguments: Any) -> Sequence[Floats]:
        u, v = arguments
        return v / (u + v) ** 2, -u / (u + v) ** 2

    def hessian(self, *arguments: Any) -> Sequence[Sequence[Floats]]:
        u, v = arguments
        cube = (u + v) ** 3
        return (-2 * v / cube, (u - v) / cube), ((u - v) / cube, 2 * u / cube)

    def curvature(self, ranges: Sequence[Range], varying: Sequence[bool]) -> Curvature:
        if all(varying):
            return Curvature.UNKNOWN
        return Curvature.CONCAVE if varying[0] else Curvature.CONVEX
