"""Straight lines that bound the quality curve from above on a range of accuracies.

No convex program can hold q ≤ σ(g) itself. On [low, high] the least concave function above σ is a
chord from `low` to the point where it touches the concave part, and σ from there on. Tangents at
and beyond that point lie above σ on the whole range, so q ≤ each of them is a linear relaxation.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.curves import Quality

# Every program has this many rows for the envelope, so that only their numbers change.
LINES = 32
_SPACING = np.linspace(0.0, 1.0, LINES)
_ZOOMED_SPACING = np.linspace(0.0, 1.0, LINES - 3)
_FLAT = 2e-9  # Back ends drop coefficients this small, which would tilt a line below the curve.


@dataclass(frozen=True, eq=False)
class Envelope:
    """q ≤ intercepts + slopes·g for g in [low, high]. `points` are where the lines touch."""

    low: float
    high: float
    slopes: Floats
    intercepts: Floats
    points: Floats

    @classmethod
    def line(cls, low: float, high: float, slope: float, intercept: float = 0.0) -> Self:
        return cls(low, high, np.full(LINES, slope), np.full(LINES, intercept), np.empty(0))

    @classmethod
    def over(
        cls, quality: Quality, low: float, high: float, focus: tuple[float, ...] | None = None
    ) -> Self:
        """The envelope on [low, high]. `focus` = (left, point, right) crowds the tangents there."""
        touch = _touching_point(quality, low, high)
        if touch is None:
            slope = (quality.at(high) - quality.at(low)) / (high - low) if high > low else 0.0
            if slope < _FLAT:
                return cls.line(low, high, 0.0, quality.at(high))
            return cls.line(low, high, slope, quality.at(low) - slope * low)
        if focus is None:
            points = touch + (high - touch) * _SPACING
        else:
            left, point, right = focus
            crowd = left + (right - left) * _ZOOMED_SPACING
            points = np.sort(np.concatenate([[touch, point, high], crowd]))
        slopes = quality.slopes(points)
        intercepts = quality.values(points) - slopes * points
        flat = slopes < _FLAT
        return cls(
            low,
            high,
            np.where(flat, 0.0, slopes),
            np.where(flat, quality.at(high), intercepts),
            points,
        )

    @property
    def stiffness(self) -> float:
        """How far a line's slack can move, at least 1. A back end's dual tolerance grows by it."""
        return max(1.0, float(self.slopes[0]) * (self.high - self.low))

    def at(self, accuracy: float) -> float:
        return float((self.intercepts + self.slopes * accuracy).min())


@lru_cache(maxsize=256)
def _touching_point(quality: Quality, low: float, high: float) -> float | None:
    """The first point whose tangent clears σ(low); None if the whole range's chord is above σ."""
    if low >= quality.inflection:
        return low

    def clears(point: float) -> bool:
        return quality.at(point) - quality.slope_at(point) * (point - low) >= quality.at(low)

    left, right = quality.inflection, high
    if high <= quality.inflection or not clears(high):
        return None
    for _ in range(48):
        middle = (left + right) / 2
        left, right = (left, middle) if clears(middle) else (middle, right)
    return right
