"""The capacity of a Gaussian channel, with a signal of power u and noise of power v."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.terms.function import (
    NONNEGATIVE,
    POSITIVE,
    Curvature,
    Function,
    Range,
)


@dataclass(frozen=True)
class Capacity(Function):
    """log(1 + u/v), for u ≥ 0 and v > 0. It is concave in u and convex in v."""

    kind = "capacity"
    domain = (NONNEGATIVE, POSITIVE)

    def expression(self, library: Any, *arguments: Any) -> Any:
        u, v = arguments
        return library.log(1 + u / v)

    def values(self, *arguments: Any) -> Floats:
        u, v = arguments
        return np.asarray(np.log1p(u / v))

    def gradient(self, *arguments: Any) -> Sequence[Floats]:
        u, v = arguments
        return 1 / (u + v), -u / (v * (u + v))

    def hessian(self, *arguments: Any) -> Sequence[Sequence[Floats]]:
        u, v = arguments
        both = -1 / (u + v) ** 2
        return (both, both), (both, -both * (u / v) * (2 + u / v))

    def curvature(self, ranges: Sequence[Range], varying: Sequence[bool]) -> Curvature:
        if all(varying):
            return Curvature.UNKNOWN
        return Curvature.CONCAVE if varying[0] else Curvature.CONVEX
