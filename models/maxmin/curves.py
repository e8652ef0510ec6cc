"""A user's own quality curve: how well the service works at each accuracy in [0, 1]."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats, number
from privgame.models.errors import InputError
from privgame.models.maxmin.terms.function import SCurve

_PROBES = np.linspace(0.01, 0.99, 17).tolist()


# Not compared by its functions: what they refer to may have changed since an earlier one was used.
@dataclass(frozen=True, eq=False)
class Curve(SCurve):
    """A user's quality curve and its derivative, each a function of one float.

    Leave `inflection` at 0 for a concave curve. The shape is checked on a grid; between the grid's
    points, a solver's bound takes it on trust. If a number that the functions refer to is changed,
    this curve is refused: make a new one.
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
        vars(self)["_probed"] = [*map(self.at, _PROBES)]

    def refuse_unseen_changes(self) -> None:
        """Its shape was checked, and programs were built, for the values that it had then."""
        if not math.dist([*map(self.at, _PROBES)], vars(self)["_probed"]) <= 1e-12:
            raise InputError(
                "The quality curve's function gives other values than when the Curve was made. "
                "After changing a number that it refers to, make a new Curve."
            )

    def expression(self, library: Any, *arguments: Any) -> Any:
        """An error, since the curve has no formula."""
        raise InputError("A quality curve given as Python code has no algebraic form.")

    def at(self, u: float, /) -> float:
        """The quality at the accuracy u."""
        return float(self.function(min(max(u, 0.0), 1.0)))

    def slope_at(self, u: float, /) -> float:
        """The derivative at the accuracy u."""
        # Curves such as the square root have no derivative at 0 itself.
        return float(self.derivative(min(max(u, 1e-18), 1.0)))

    def values(self, *arguments: Any) -> Floats:
        """`at` for an array."""
        return np.asarray(np.vectorize(self.at, otypes=[float])(*arguments))

    def slopes(self, u: ArrayLike, /) -> Floats:
        """`slope_at` for an array."""
        return np.asarray(np.vectorize(self.slope_at, otypes=[float])(u))

    def second_derivatives(self, u: Floats, /) -> Floats:
        """By central differences, which may guide a search and never give a bound."""
        return (self.slopes(u + 1e-6) - self.slopes(u - 1e-6)) / 2e-6

    def peak(self, slope: float) -> float:
        """The accuracy, from the inflection up, at which the curve has this slope."""
        low, high, least = float(self.inflection), 1.0, 1e-30 * (1 - self.inflection)
        while high - low > least and low < (middle := (low + high) / 2) < high:
            low, high = (middle, high) if self.slope_at(middle) > slope else (low, middle)
        return high
