"""The functions of two arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.maxmin.terms.function import (
    NONNEGATIVE,
    POSITIVE,
    Curvature,
    Domain,
    Function,
    Range,
    Univariate,
)


class _Saddle(Function):
    """It is concave in u and convex in v."""

    def curvature(self, ranges: Sequence[Range], varying: Sequence[bool]) -> Curvature:
        if all(varying):
            return Curvature.UNKNOWN
        return Curvature.CONCAVE if varying[0] else Curvature.CONVEX


@dataclass(frozen=True)
class Contest(_Saddle):
    """u/(u + v), Tullock's chance of winning a lottery with u ≥ 0 tickets against v ≥ 0."""

    kind = "contest"
    apex = True
    domain = (NONNEGATIVE, NONNEGATIVE)

    def expression(self, library: Any, u: Any, v: Any) -> Any:
        return u / (u + v)

    def gradient(self, u: Any, v: Any) -> Sequence[Floats]:
        return v / (u + v) ** 2, -u / (u + v) ** 2

    def hessian(self, u: Any, v: Any) -> Sequence[Sequence[Floats]]:
        cube = (u + v) ** 3
        return (-2 * v / cube, (u - v) / cube), ((u - v) / cube, 2 * u / cube)


@dataclass(frozen=True)
class Capacity(_Saddle):
    """log(1 + u/v), for a Gaussian channel with a signal of power u ≥ 0 and noise v > 0."""

    kind = "capacity"
    domain = (NONNEGATIVE, POSITIVE)

    def expression(self, library: Any, u: Any, v: Any) -> Any:
        return library.log(1 + u / v)

    def values(self, u: Any, v: Any) -> Floats:
        return np.asarray(np.log1p(u / v))

    def gradient(self, u: Any, v: Any) -> Sequence[Floats]:
        return 1 / (u + v), -u / (v * (u + v))

    def hessian(self, u: Any, v: Any) -> Sequence[Sequence[Floats]]:
        both = -1 / (u + v) ** 2
        return (both, both), (both, -both * (u / v) * (2 + u / v))


@dataclass(frozen=True)
class Weighted(Function):
    """h(u)·v: one player's weight v ≥ 0 on the other's curve, as when a hider picks a cell."""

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

    def expression(self, library: Any, u: Any, v: Any) -> Any:
        return v * self.inner.expression(library, u)

    def values(self, u: Any, v: Any) -> Floats:
        return np.asarray(v * self.inner.values(u))

    def gradient(self, u: Any, v: Any) -> Sequence[Floats]:
        return v * np.where(v == 0, 0.0, self.inner.slopes(u)), self.inner.values(u)

    def hessian(self, u: Any, v: Any) -> Sequence[Sequence[Floats]]:
        slopes, second = self.inner.slopes(u), self.inner.second_derivatives(u)
        return (v * np.where(v == 0, 0.0, second), slopes), (slopes, np.zeros_like(u))

    def curvature(self, ranges: Sequence[Range], varying: Sequence[bool]) -> Curvature:
        if all(varying):
            return Curvature.UNKNOWN
        return self.inner.curvature(ranges) if varying[0] else Curvature.AFFINE


@dataclass(frozen=True)
class RelativeEntropy(Function):
    """u·log(u/v), which is jointly convex, and 0 where u is. So v may be 0 only where u is."""

    kind = "relative_entropy"
    domain = (NONNEGATIVE, NONNEGATIVE)

    def expression(self, library: Any, u: Any, v: Any) -> Any:
        return u * library.log(u / v)

    def values(self, u: Any, v: Any) -> Floats:
        return np.asarray(u * np.log(np.where(u == 0, 1.0, _ratio(u, v))))

    def gradient(self, u: Any, v: Any) -> Sequence[Floats]:
        ratio = _ratio(u, v)
        return np.log(ratio) + 1.0, -ratio

    def hessian(self, u: Any, v: Any) -> Sequence[Sequence[Floats]]:
        return (1.0 / u, -1.0 / v), (-1.0 / v, _ratio(u, v) / v)

    def curvature(self, ranges: Sequence[Range], varying: Sequence[bool]) -> Curvature:
        return Curvature.CONVEX


def _ratio(u: Floats, v: Floats) -> Floats:
    """Where v is 0, u is 0 but for rounding, and the tangent at any ratio supports the function."""
    return np.where(v > 0, u / np.where(v > 0, v, 1.0), 1.0)
