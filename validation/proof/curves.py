"""Curves of one argument in balls, written apart from the terms that the solvers use."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from flint import arb

from privgame.validation.proof.intervals import ONE, ZERO, Vector, largest

CONVEX, STRAIGHT, CONCAVE = 1, 0, -1


class Free(NamedTuple):
    """An argument that may be anywhere from `low` to `high`, at a cost of `slope` for each unit."""

    slope: arb
    low: arb
    high: arb

    def most(self, gain: arb) -> arb:
        """The maximum of (gain − slope)·u."""
        return ((gain - self.slope) * self.low).max((gain - self.slope) * self.high)


class Floor(NamedTuple):
    """Where an argument's domain begins. Below a floor that is not `strict`, it counts as there."""

    low: float = -math.inf
    strict: bool = False


REAL, NONNEGATIVE, POSITIVE = Floor(), Floor(0.0), Floor(0.0, strict=True)


@dataclass(frozen=True)
class Curve:
    """A function, its derivative, and its curvature below and above the point `turn`.

    `touches` guesses where the derivative has a given value. A wrong guess only loosens a bound.
    """

    value: Callable[[arb], arb]
    slope: Callable[[arb], arb]
    touches: Callable[[arb], Vector]
    bends: tuple[int, int]
    turn: float = math.inf
    floor: Floor = REAL

    def at(self, u: arb) -> arb:
        """An enclosure of the curve over a ball, which may reach the end of the domain."""
        if self.floor.strict or u > self.floor.low:
            return self.value(u)
        anywhere = Free(ZERO, u.lower(), u.upper())
        return self.most(ONE, anywhere).union(-self.most(-ONE, anywhere))

    def most(self, weight: arb, free: Free) -> arb:
        """An upper bound on weight·curve(u) − slope·u, whatever the curvature is on the range."""
        if weight.is_zero():
            return free.most(ZERO)
        if weight > 0 or weight < 0:
            return largest(self._candidates(weight, free))
        # The maximum is convex in the weight.
        ends = (weight.lower(), weight.upper())
        return largest(self.most(end, free) for end in ends) if weight.is_finite() else weight

    def _candidates(self, weight: arb, free: Free) -> Iterator[arb]:
        (slope, low, high), sign = free, 1 if weight > 0 else -1
        if low < (floor := arb(self.floor.low)):
            yield weight * self.value(floor) + Free(slope, low, high.min(floor)).most(ZERO)
            low, high = floor, high.max(floor)
        turn = low if low >= self.turn else high if high <= self.turn else arb(self.turn)
        if low == high:
            yield weight * self.value(low) - slope * low
        for left, right, bend in ((low, turn, self.bends[0]), (turn, high, self.bends[1])):
            if left == right:
                continue
            if sign * bend == CONCAVE:  # It lies under any tangent.
                touch = self._touch(weight, slope, left, right)
                rise = weight * self.slope(touch)
                height = weight * self.value(touch) - slope * touch
                yield height + Free(slope, left - touch, right - touch).most(rise)
            else:
                yield from (weight * self.value(end) - slope * end for end in (left, right))

    def _touch(self, weight: arb, slope: arb, left: arb, right: arb) -> arb:
        for guess in map(arb.mid, self.touches(slope / weight)):
            if left < guess < right:
                return guess
        return right if weight * self.slope(((left + right) / 2).mid()) > slope else left


def _logistic(z: arb) -> arb:
    """Neither tail loses digits."""
    share = 1 / (1 + (-z).exp()) if z > 0 else (tail := z.exp()) / (1 + tail)
    return share if share.is_finite() else ZERO.union(ONE)


def sigmoid(steepness: float, inflection: float) -> Curve:
    """1 / (1 + exp(−steepness·(u − inflection)))."""

    def slope(u: arb) -> arb:
        tail = _logistic(-abs(steepness * (u - inflection)))
        return tail * (1 - tail) * steepness

    def touches(slope: arb) -> Vector:
        # σ'(u) = θ / (4·cosh²(θ(u − η)/2))
        away = 2 * (steepness / (4 * slope)).sqrt().acosh() / steepness
        return [inflection + away, inflection - away]

    bends = (CONVEX, CONCAVE) if steepness > 0 else (CONCAVE, CONVEX)
    return Curve(
        lambda u: _logistic(steepness * (u - inflection)), slope, touches, bends, inflection
    )


def power(exponent: float) -> Curve:
    """A whole power above 0 takes any argument, and a power below 0 only a positive one."""
    p, whole = arb(exponent), exponent > 0 and exponent % 1 == 0

    def raised(u: arb, to: arb) -> arb:
        if whole and not (u > 0 or u < 0):  # Arb's power of a ball around 0 is undefined.
            return arb(0, abs(u).upper() ** to) if to > 0 else ONE
        return u**to

    def touches(slope: arb) -> Vector:
        size = abs(slope / p) ** (1 / (p - 1))
        return [each for each in (size, -size) if slope * p * raised(each, p - 1) >= 0]

    above = CONCAVE if 0 < exponent < 1 else CONVEX
    bends = (CONCAVE if exponent % 2 == 1 else above, above)
    floor = REAL if whole else NONNEGATIVE if exponent > 0 else POSITIVE
    turn = 0.0 if exponent % 2 == 1 else math.inf
    return Curve(
        lambda u: raised(u, p), lambda u: p * raised(u, p - 1), touches, bends, turn, floor
    )


def share(rival: arb) -> Curve:
    """u/(u + rival), for a rival that is not negative."""
    return Curve(
        lambda u: u / (u + rival),
        lambda u: rival / (u + rival) ** 2,
        lambda slope: [(rival / slope).sqrt() - rival],
        (CONCAVE, CONCAVE),
        floor=NONNEGATIVE,
    )


def rivals_share(rival: arb) -> Curve:
    """rival/(rival + v), for a rival that is not negative."""
    return Curve(
        lambda v: rival / (rival + v),
        lambda v: -rival / (rival + v) ** 2,
        lambda slope: [(-rival / slope).sqrt() - rival],
        (CONVEX, CONVEX),
        floor=NONNEGATIVE,
    )


def capacity_of_signal(noise: arb) -> Curve:
    """log(1 + u/noise), for a positive noise."""
    return Curve(
        lambda u: (u / noise).log1p(),
        lambda u: 1 / (u + noise),
        lambda slope: [1 / slope - noise],
        (CONCAVE, CONCAVE),
        floor=NONNEGATIVE,
    )


def capacity_of_noise(signal: arb) -> Curve:
    """log(1 + signal/v), for a signal that is not negative."""
    return Curve(
        lambda v: (signal / v).log1p(),
        lambda v: -signal / (v * (v + signal)),
        lambda slope: [((signal * (signal - 4 / slope)).sqrt() - signal) / 2],
        (CONVEX, CONVEX),
        floor=POSITIVE,
    )


LOG = Curve(arb.log, lambda u: 1 / u, lambda slope: [1 / slope], (CONCAVE, CONCAVE), floor=POSITIVE)
EXP = Curve(arb.exp, arb.exp, lambda slope: [slope.log()], (CONVEX, CONVEX))
XLOGX = Curve(
    lambda u: ZERO if u.is_zero() else u * u.log(),
    lambda u: u.log() + 1,
    lambda slope: [(slope - 1).exp()],
    (CONVEX, CONVEX),
    floor=NONNEGATIVE,
)
SOFTPLUS = Curve(
    lambda u: u.max(ZERO) + (-abs(u)).exp().log1p(),
    _logistic,
    lambda slope: [(slope / (1 - slope)).log()],
    (CONVEX, CONVEX),
)
ABS = Curve(abs, arb.sgn, lambda _: [], (STRAIGHT, STRAIGHT), turn=0.0)
RAMP = Curve(lambda v: v, lambda _: ONE, lambda _: [], (STRAIGHT, STRAIGHT), floor=NONNEGATIVE)
