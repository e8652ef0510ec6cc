"""The curves of a payoff, such as how well the service works at each accuracy g in [0, 1].

A curve rises, and is convex below its inflection and concave above it. That shape is all that the
programs need: chords bound the first part from above, and tangents the second.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats, number
from privgame.models.errors import InputError


@dataclass(frozen=True)
class Sigmoid:
    """Equation [6]: σ(g) = 1 / (1 + exp(−θ(g − η)))."""

    steepness: float
    inflection: float

    def at(self, accuracy: float) -> float:
        exponent = self.steepness * (accuracy - self.inflection)
        tail = math.exp(-abs(exponent))
        return (1.0 if exponent >= 0 else tail) / (1.0 + tail)

    def slope_at(self, accuracy: float) -> float:
        tail = math.exp(-abs(self.steepness * (accuracy - self.inflection)))
        return self.steepness * tail / (1.0 + tail) ** 2

    def values(self, accuracies: ArrayLike) -> Floats:
        exponents = self.steepness * (np.asarray(accuracies, dtype=np.float64) - self.inflection)
        return 1.0 / (1.0 + np.exp(np.minimum(-exponents, 700.0)))

    def slopes(self, accuracies: ArrayLike) -> Floats:
        offsets = np.asarray(accuracies, dtype=np.float64) - self.inflection
        tails = np.exp(-np.abs(self.steepness * offsets))
        return self.steepness * tails / (1.0 + tails) ** 2

    def where_slope_is(self, slopes: Floats) -> Floats:
        """The accuracies, from the inflection up, at which the curve has these slopes."""
        # σ'(g) = θ / (4·cosh²(θ(g − η)/2))
        ratios = np.maximum(self.steepness / 4 / np.maximum(slopes, 1e-290), 1.0)
        return self.inflection + 2 / self.steepness * np.arccosh(np.sqrt(ratios))

    def peak(self, slope: float) -> float:
        """`where_slope_is` for one slope, at a fraction of the cost."""
        ratio = max(self.steepness / 4 / max(slope, 1e-290), 1.0)
        return self.inflection + 2 / self.steepness * math.acosh(math.sqrt(ratio))


@dataclass(frozen=True)
class Curve:
    """A user's quality curve and its derivative, each a function of one float.

    Leave `inflection` at 0 for a concave curve. The shape is checked on a grid; between the grid's
    points, a solver's bound takes it on trust.
    """

    function: Callable[[float], float]
    derivative: Callable[[float], float]
    inflection: float = 0.0

    def __post_init__(self) -> None:
        number("The curve's inflection", self.inflection, 0, 1)
        grid = np.union1d(np.linspace(0, 1, 513), [self.inflection])
        grid = grid[(grid == self.inflection) | (np.abs(grid - self.inflection) > 1e-4)]
        try:
            values, slopes = self.values(grid), self.slopes(grid)
        except Exception as error:
            raise InputError(f"The quality curve raised {error!r} on [0, 1].") from error
        chords = np.diff(values) / np.diff(grid)
        slack = 1e-9 * (1 + np.abs(chords))
        # A chord's slope lies between the slopes at its ends, in the order that the shape sets.
        sign = np.where(grid[1:] <= self.inflection, 1.0, -1.0)
        ordered = (sign * (chords - slopes[:-1]) >= -slack) & (
            sign * (slopes[1:] - chords) >= -slack
        )
        for fine, rule in (
            (np.isfinite(chords), "be finite"),
            (chords >= -slack, "never fall"),
            (ordered, "be convex below its inflection, concave above, and match its derivative"),
        ):
            if not fine.all():
                where = grid[np.argmin(fine)]
                raise InputError(f"The quality curve must {rule}; it fails near g = {where:.3g}.")

    def at(self, accuracy: float) -> float:
        return float(self.function(min(max(accuracy, 0.0), 1.0)))

    def slope_at(self, accuracy: float) -> float:
        # Curves such as the square root have no derivative at 0 itself.
        return float(self.derivative(min(max(accuracy, 1e-18), 1.0)))

    def values(self, accuracies: ArrayLike) -> Floats:
        return np.asarray(np.vectorize(self.at, otypes=[float])(accuracies))

    def slopes(self, accuracies: ArrayLike) -> Floats:
        return np.asarray(np.vectorize(self.slope_at, otypes=[float])(accuracies))

    def where_slope_is(self, slopes: Floats) -> Floats:
        """The accuracies, from the inflection up, at which the curve has these slopes."""
        return np.asarray(np.vectorize(self.peak, otypes=[float])(slopes))

    def peak(self, slope: float) -> float:
        """`where_slope_is` for one slope."""
        low, high = float(self.inflection), 1.0
        while high > 1e-18 and low < (middle := (low + high) / 2) < high:
            low, high = (middle, high) if self.slope_at(middle) > slope else (low, middle)
        return high


Quality = Sigmoid | Curve


def most_above_line(curve: Quality, slope: float, low: float, high: float) -> float:
    """The maximum of σ(u) − slope·u on [low, high]. It is at `low`, or at the one peak."""
    peak = min(max(curve.peak(slope), low), high) if slope > 0 else high
    return max(curve.at(low) - slope * low, curve.at(peak) - slope * peak)
