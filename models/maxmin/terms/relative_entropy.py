"""Relative entropy, of which mutual information is a sum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.terms.function import (
    NONNEGATIVE,
    Curvature,
    Function,
    Range,
)


@dataclass(frozen=True)
class RelativeEntropy(Function):
    """u·log(u/v), which is jointly convex, and 0 where u is. So v may be 0 only where u is."""

    kind = "relative_entropy"
    domain = (NONNEGATIVE, NONNEGATIVE)

    def expression(self, library: Any, *arguments: Any) -> Any:
        u, v = arguments
        return u * library.log(u / v)

    def values(self, *arguments: Any) -> Floats:
        u, v = arguments
        return np.asarray(u * np.log(np.where(u == 0, 1.0, _ratio(u, v))))

    def gradient(self, *arguments: Any) -> Sequence[Floats]:
        ratio = _ratio(*arguments)
        return np.log(ratio) + 1.0, -ratio

    def hessian(self, *arguments: Any) -> Sequence[Sequence[Floats]]:
        u, v = arguments
        return (1.0 / u, -1.0 / v), (-1.0 / v, _ratio(u, v) / v)

    def curvature(self, ranges: Sequence[Range], varying: Sequence[bool]) -> Curvature:
        return Curvature.CONVEX


def _ratio(u: Floats, v: Floats) -> Floats:
    """Where v is 0, u is 0 but for rounding, and the tangent at any ratio supports the function."""
    return np.where(v > 0, u / np.where(v > 0, v, 1.0), 1.0)
