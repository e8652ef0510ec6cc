"""Arithmetic in Arb's balls, each of which encloses the exact real number.

Floats and midpoints only pick points, such as where a tangent touches, and any choice of those
gives a valid bound. An undefined ball fails every comparison, so each test is written to pass only
on what is certain.
"""

import math
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from flint import arb, fmpq

BITS = 128
ZERO, ONE = arb(0), arb(1)
UNBOUNDED = arb(math.inf)

Vector = list[arb]


def exact(numbers: Iterable[float]) -> Vector:
    return [arb(float(each)) for each in numbers]


def total(terms: Iterable[arb]) -> arb:
    return sum(terms, ZERO)


def dot(left: Iterable[arb], right: Iterable[arb]) -> arb:
    return total(a * b for a, b in zip(left, right, strict=True))


def largest(terms: Iterable[arb]) -> arb:
    return reduce(arb.max, terms)


def normalised(numbers: Iterable[float]) -> Vector:
    given = exact(numbers)
    whole = total(given)
    return [each / whole for each in given]


def above(ball: arb) -> float:
    """A float that is certainly not below the ball; infinity if the ball is undefined."""
    if not ball.is_finite():
        return math.inf
    near = float(ball.upper())
    return near if ball <= near else math.nextafter(near, math.inf)


def rational(number: float | arb) -> fmpq:
    """A float exactly, or a ball's midpoint."""
    if isinstance(number, arb):
        mantissa, exponent = number.mid().man_exp()
        return fmpq(mantissa) * fmpq(2) ** int(exponent)
    return fmpq(*number.as_integer_ratio())


class ExactCurve(NamedTuple):
    """weight / (1 + exp(−steepness·(u − inflection))), with weight and steepness above 0."""

    weight: float
    steepness: float
    inflection: float

    def at(self, argument: arb) -> arb:
        return self.weight * self._share(argument)

    def most_above_line(self, slope: arb, low: arb, high: arb) -> arb:
        """An upper bound on curve(u) − slope·u, for u from `low` to `high`."""
        middle, bounds = arb(self.inflection), []
        if not low >= middle:  # convex here, so the most is at an end
            bounds += [self.at(end) - slope * end for end in (low, high.min(middle))]
        if not high <= middle or low >= middle:  # concave here, so under any tangent
            start = low.max(middle)
            touch = self._peak(slope, high).min(high).max(start).mid().max(middle)
            share = self._share(touch)
            rise = share * (1 - share) * self.weight * self.steepness
            height = self.weight * share - slope * touch
            bounds += [height + (rise - slope) * (end - touch) for end in (start, high)]
        return largest(bounds)

    def _share(self, argument: arb) -> arb:
        exponent = self.steepness * (argument - self.inflection)
        share = 1 / (1 + (-exponent).exp()) if exponent > 0 else 1 - 1 / (1 + exponent.exp())
        return share if share.is_finite() else ZERO.union(ONE)

    def _peak(self, slope: arb, high: arb) -> arb:
        """Where the concave half has this slope: σ'(u) = θ / (4·cosh²(θ(u − η)/2))."""
        if not slope > 0:
            return high
        ratio = (arb(self.weight) * self.steepness / 4 / slope.mid()).sqrt().mid().max(ONE)
        return self.inflection + 2 * ratio.acosh() / self.steepness
