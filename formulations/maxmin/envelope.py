"""Straight lines that bound a curve from above on a range of its argument.

No convex program can hold q ≤ σ(u) itself. On [low, high] the least concave function above σ is a
chord from `low` to the point where it touches the concave part, and σ from there on. Tangents at
and beyond that point lie above σ on the whole range, so the least of them is a linear relaxation.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Flags, Floats
from privgame.models.maxmin.terms.function import Curvature, Function, SCurve, Univariate

_FLAT = 2e-9  # Back ends drop coefficients this small, which would tilt a line below the curve.


@dataclass(frozen=True, eq=False)
class Envelope:
    """The least of some lines on [low, high]. Line k has the height `heights[k]` at `points[k]`.

    They are tangents at rising points, or else `is_chord` and there is one line.
    """

    low: float
    high: float
    points: list[float]
    heights: list[float]
    slopes: list[float]
    is_chord: bool = False

    @classmethod
    def line(cls, low: float, high: float, slope: float, at_low: float = 0.0) -> Self:
        return cls(low, high, [low], [at_low], [slope], is_chord=True)

    @classmethod
    def flat(cls, ranges: Iterable[tuple[float, float]]) -> list[Self]:
        """Lines at 0, which leave each argument free within its range."""
        return [cls.line(low, high, 0.0) for low, high in ranges]

    @classmethod
    def tangents(cls, curve: SCurve, low: float, high: float, points: list[float]) -> Self:
        return cls(low, high, points, [*map(curve.at, points)], [*map(curve.slope_at, points)])

    @staticmethod
    @lru_cache(maxsize=256)
    def over(curve: SCurve, low: float, high: float, count: int = 32) -> "Envelope":
        """The envelope of a curve on [low, high], with at most `count` lines."""
        touch = _touching_point(curve, low, high)
        if touch is None or low == high:
            rise = curve.at(high) - curve.at(low)
            return Envelope.line(low, high, rise / (high - low) if rise else 0.0, curve.at(low))
        # Past this the curve is nearly flat, and one tangent serves.
        bend = min(max(curve.peak(1e-4 * curve.slope_at(touch)), touch), high)
        spread = [touch + (bend - touch) * step / (count - 2) for step in range(count - 2)]
        return Envelope.tangents(curve, low, high, sorted({*spread, bend, high}))

    def closer(self, curve: SCurve, point: float, slope: float | None, count: int) -> "Envelope":
        """The same range, with more tangents around a solution that has some on both sides.

        Far ones go, but two on either side stay, so the relaxation's optimum can only fall. `slope`
        is what one more unit of the argument costs there: where the curve has that slope the
        optimum is likely to be, and two close tangents put a corner at that place.
        """
        old, after = self.points, bisect_left(self.points, point)
        left, right = old[after - 1], old[after]
        points = {old[0], old[-1], point, *old[max(after - 2, 0) : after + 2]}
        if slope is not None and left <= (peak := curve.peak(slope)) <= right:
            hair = 1e-4 * (right - left)
            points |= {max(peak - hair, left), min(peak + hair, right)}
        spare = count - len(points)
        points.update(left + (right - left) * (step + 1) / (spare + 1) for step in range(spare))
        return Envelope.tangents(curve, self.low, self.high, sorted(points))

    def graded(self, curve: SCurve, point: float, slope: float | None, count: int) -> "Envelope":
        """As `closer`, with tangents ever further apart on the way to the ends of the range.

        Beside other curves, a solution moves on when their tangents change, and must find tangents
        where it arrives.
        """
        old, after = self.points, bisect_left(self.points, point)
        left, right = old[after - 1], old[after]
        centre = point if slope is None else min(max(curve.peak(slope), left), right)
        points, steps = {old[0], old[-1], left, right, point, centre}, (count - 6) // 2
        nearest = (right - left) / 12
        for sign, reach in ((-1, centre - old[0]), (1, old[-1] - centre)):
            if reach > nearest:
                growth = (reach / nearest) ** (1 / steps)
                points.update(centre + sign * nearest * growth**step for step in range(steps))
        return Envelope.tangents(curve, self.low, self.high, sorted(points))

    def has_tangents_around(self, point: float) -> bool:
        return not self.is_chord and self.points[0] < point < self.points[-1]

    def at(self, argument: float) -> float:
        after = bisect_left(self.points, argument)
        near = range(max(after - 1, 0), min(after + 1, len(self.points)))
        return min(self.heights[k] + self.slopes[k] * (argument - self.points[k]) for k in near)

    @cached_property
    def widths(self) -> list[float]:
        """How long a stretch of the range each line is the least on."""
        corners = [self.low]
        lines = zip(self.points, self.heights, self.slopes, strict=True)
        for (left, at_left, steeper), (right, at_right, flatter) in pairwise(lines):
            lead = at_right - flatter * (right - left) - at_left
            reach = lead / (steeper - flatter) if steeper > flatter else 0.0
            corners.append(min(max(left + reach, left), right))
        return [right - left for left, right in pairwise([*corners, self.high])]

    def lines(self, count: int) -> tuple[Floats, Floats]:
        """Exactly `count` slopes and intercepts, for a program that has a row for each."""
        padded = np.minimum(np.arange(count), len(self.slopes) - 1)
        slopes, heights, points = np.array([self.slopes, self.heights, self.points])[:, padded]
        flat = slopes < _FLAT
        intercepts = heights + slopes * np.where(flat, self.high - points, -points)
        return np.where(flat, 0.0, slopes), intercepts

    @property
    def largest_rise(self) -> float:
        """The rise of the steepest line, at least 1. A back end's dual tolerance grows by it."""
        return max(1.0, self.slopes[0] * (self.high - self.low))


def _touching_point(curve: SCurve, low: float, high: float) -> float | None:
    """The first point whose tangent clears σ(low); None if the whole range's chord is above σ."""
    if low >= curve.inflection:
        return low
    at_low = curve.at(low)

    def clears(point: float) -> bool:
        return curve.at(point) - curve.slope_at(point) * (point - low) >= at_low

    left, right = curve.inflection, high
    if high <= curve.inflection or not clears(high):
        return None
    for _ in range(44 + math.ceil(math.log2(1 + curve.slope_at(left) * (right - left)))):
        middle = (left + right) / 2
        left, right = (left, middle) if clears(middle) else (middle, right)
    return right


@dataclass(frozen=True, eq=False)
class SmoothEnvelope(Univariate):
    """One curve's envelopes on many ranges: a line up to a touching point, and then the curve.

    `lines[..., :]` is that point, and the line's slope, one of its arguments and its height there.
    """

    exact: Univariate
    lines: Floats

    @classmethod
    def within(cls, function: Function, lines: Floats) -> Function:
        """A term's function, with its curve replaced."""
        assert function.curve is not None
        envelope = cls(function.curve, lines)
        return envelope if function.curve is function else replace(function, inner=envelope)  # type: ignore[type-var]

    def expression(self, library: Any, *arguments: Any) -> Any:
        (u,), (touch, slope, anchor, height) = arguments, np.moveaxis(self.lines, -1, 0)
        return library.where(u < touch, height + slope * (u - anchor), self.exact.values(u))

    def slopes(self, u: ArrayLike, /) -> Floats:
        return np.where(np.less(u, self.lines[..., 0]), self.lines[..., 1], self.exact.slopes(u))

    def second_derivatives(self, u: Floats, /) -> Floats:
        return np.where(u < self.lines[..., 0], 0.0, self.exact.second_derivatives(u))


def touching_lines(curve: Univariate, signs: Floats, low: Floats, high: Floats) -> Floats:
    """The `SmoothEnvelope`'s lines above signs·curve, which is convex and then concave."""
    turns = np.where((signs > 0) == (curve.below is Curvature.CONVEX), curve.turn, np.inf)
    at_low = curve.values(low)

    def clears(points: Floats) -> Flags:
        return signs * (curve.values(points) - curve.slopes(points) * (points - low) - at_low) >= 0

    tangent = (low >= turns) | ((high > turns) & clears(high))
    left, right = np.clip(turns, low, high), np.where(low >= turns, low, high)
    for _ in range(60 if (tangent & (left < right)).any() else 0):
        middle = (left + right) / 2
        clear = clears(middle)
        left, right = np.where(clear, left, middle), np.where(clear, middle, right)
    rise = np.where(high > low, (curve.values(high) - at_low) / (high - low), 0.0)
    touching = (right, curve.slopes(right), right, curve.values(right))
    chord = (np.full_like(low, np.inf), rise, low, at_low)
    return np.stack([np.where(tangent, a, b) for a, b in zip(touching, chord, strict=True)], -1)
