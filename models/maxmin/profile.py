"""A curve on a range, as a search branches on it: convex below its inflection, and concave above.

That shape is all that the programs need: chords bound the first part from above, and tangents the
second.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats
from privgame.models.maxmin.terms.function import Curvature, Univariate


class Profile(Protocol):
    """It need not rise, and its slope may be infinite at an end of its range."""

    @property
    def inflection(self) -> float: ...

    def at(self, u: float, /) -> float: ...

    def slope_at(self, u: float, /) -> float: ...

    def values(self, u: ArrayLike, /) -> Floats: ...

    def slopes(self, u: ArrayLike, /) -> Floats: ...

    def where_slope_is(self, slopes: Floats) -> Floats:
        """The arguments, from the inflection up, at which the slope is nearest to these."""

    def peak(self, slope: float) -> float:
        """`where_slope_is` for one slope."""


def profile(curve: Univariate, weight: float, low: float, high: float) -> Profile:
    """The curve, or its negative if the weight is. One that can find its own peaks is faster."""
    if weight > 0 and hasattr(curve, "peak"):
        return curve  # type: ignore[return-value]
    curvature = curve.curvature([(low, high)]).times(weight)
    inflection = {Curvature.CONCAVE: low, Curvature.CONVEX: high}.get(curvature, curve.turn)
    assert curvature or curve.below.times(weight) is Curvature.CONVEX, "reflect the argument"
    return _Signed(curve, 1.0 if weight > 0 else -1.0, inflection, high)


def most_above_line(curve: Profile, slope: float, low: float, high: float) -> float:
    """The maximum of h(u) − slope·u on [low, high]. It is at an end, or at the one peak."""
    peak = min(max(curve.peak(slope), low), high)
    return max(curve.at(u) - slope * u for u in (low, peak, high))


def falls_to(curve: Profile, slope: float, low: float, high: float) -> float:
    """Where the slope falls to this one, on a range on which the curve is concave. By bisection."""
    width = high - low
    while high - low > 1e-30 * width and low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if curve.slope_at(middle) > slope else (low, middle)
    return high


@dataclass(frozen=True)
class _Signed:
    curve: Univariate
    sign: float
    inflection: float
    high: float

    def at(self, u: float, /) -> float:
        return self.sign * self.curve.at(u)

    def slope_at(self, u: float, /) -> float:
        return self.sign * self.curve.slope_at(u)

    def values(self, u: ArrayLike, /) -> Floats:
        return self.sign * self.curve.values(np.asarray(u, np.float64))

    def slopes(self, u: ArrayLike, /) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return self.sign * self.curve.slopes(u)

    def where_slope_is(self, slopes: Floats) -> Floats:
        return np.asarray(np.vectorize(self.peak, otypes=[float])(slopes))

    def peak(self, slope: float) -> float:
        return falls_to(self, slope, self.inflection, self.high)
