"""Arithmetic in Arb's balls, each of which encloses the exact real number.

Floats and midpoints only pick points, such as where a tangent touches, and any choice of those
gives a valid bound. An undefined ball fails every comparison, so each test is written to pass only
on what is certain.
"""

import math
from collections.abc import Iterable
from functools import reduce

from flint import arb

BITS = 128
ZERO, ONE = arb(0), arb(1)
UNBOUNDED = arb(math.inf)

Vector = list[arb]
Range = tuple[float, float]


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
