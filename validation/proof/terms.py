"""The prover's rule for each kind of term: its domain, its value, and its most above a plane.

A rule is found by the kind's saved name, and takes nothing from the term but its parameters. A
bound uses the curvature that the function has on the given ranges, so none is assumed.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from flint import arb

from privgame.models.errors import InputError
from privgame.validation.proof.intervals import ONE, UNBOUNDED, ZERO, Vector, largest

CONVEX, STRAIGHT, CONCAVE = 1, 0, -1


class Free(NamedTuple):
    """An argument that may be anywhere from `low` to `high`, at a cost of `slope` for each unit."""

    slope: arb
    low: arb
    high: arb

    @classmethod
    def within(cls, ball: arb) -> "Free":
        return cls(ZERO, ball.lower(), ball.upper())

    def most(self, gain: arb) -> arb:
        """The maximum of (gain − slope)·u."""
        return ((gain - self.slope) * self.low).max((gain - self.slope) * self.high)


class Floor(NamedTuple):
    """Where an argument's domain begins. Below a floor that is not `strict`, it counts as there."""

    low: arb
    strict: bool = False


REAL, NONNEGATIVE, POSITIVE = Floor(-UNBOUNDED), Floor(ZERO), Floor(ZERO, strict=True)


@dataclass(frozen=True)
class Curve:
    """A function of one argument, and its derivative. Below `turn`, it bends the other way.

    `touches` guesses where the derivative has a given value. A wrong guess only loosens a bound.
    """

    value: Callable[[arb], arb]
    slope: Callable[[arb], arb]
    touches: Callable[[arb], Vector]
    bend: int
    floor: Floor = REAL
    turn: float = -math.inf

    @property
    def floors(self) -> tuple[Floor]:
        return (self.floor,)

    def at(self, u: arb) -> arb:
        """An enclosure of the curve over a ball, which may reach the end of the domain."""
        if self.floor.strict or u > self.floor.low:
            return self.value(u)
        return self.most(ONE, Free.within(u)).union(-self.most(-ONE, Free.within(u)))

    def most(self, weight: arb, free: Free) -> arb:
        """An upper bound on weight·curve(u) − slope·u, whatever the curvature is on the range."""
        if weight.is_zero():
            return free.most(ZERO)
        if weight > 0 or weight < 0:
            return largest(self._candidates(weight, *free))
        # The maximum is convex in the weight.
        ends = (weight.lower(), weight.upper())
        return largest(self.most(end, free) for end in ends) if weight.is_finite() else weight

    def _candidates(self, weight: arb, slope: arb, low: arb, high: arb) -> Iterator[arb]:
        if low < (floor := self.floor.low):
            yield weight * self.value(floor) + Free(slope, low, high.min(floor)).most(ZERO)
            low, high = floor, high.max(floor)
        if low == high:
            yield weight * self.value(low) - slope * low
        turn = low if low >= self.turn else high if high <= self.turn else arb(self.turn)
        above = self.bend if weight > 0 else -self.bend
        for left, right, bend in ((low, turn, -above), (turn, high, above)):
            if left == right:
                continue
            if bend == CONCAVE:  # It lies under any tangent.
                touch = self._touch(weight, slope, left, right)
                rise = Free(slope, left - touch, right - touch).most(weight * self.slope(touch))
                yield weight * self.value(touch) - slope * touch + rise
            else:
                yield from (weight * self.value(end) - slope * end for end in (left, right))

    def _touch(self, weight: arb, slope: arb, left: arb, right: arb) -> arb:
        for guess in map(arb.mid, self.touches(slope / weight)):
            if left < guess < right:
                return guess
        return right if weight * self.slope(((left + right) / 2).mid()) > slope else left


@dataclass(frozen=True)
class Pair:
    """Each player holds one argument. With the other held, it is a multiple of a curve."""

    floors: tuple[Floor, Floor]
    of_first: Callable[[arb], tuple[arb, Curve]]
    of_second: Callable[[arb], tuple[arb, Curve]]

    def at(self, u: arb, v: arb) -> arb:
        factor, curve = self.of_first(v.max(ZERO))
        return factor * curve.at(u)

    def most(self, weight: arb, u: Free | arb, v: Free | arb) -> arb:
        match u, v:
            case Free() as free, arb() as held:
                factor, curve = self.of_first(held.max(ZERO))
            case arb() as held, Free() as free:
                factor, curve = self.of_second(held.max(self.floors[0].low))
            case _:
                return UNBOUNDED
        return curve.most(weight * factor, free)


class RelativeEntropy:
    """u·log(u/v) ≥ (log r + 1)·u − r·v for every r > 0, with equality where u = r·v."""

    floors = (NONNEGATIVE, NONNEGATIVE)

    def at(self, u: arb, v: arb) -> arb:
        return ZERO if u <= 0 else _XLOGX.at(u) - u.max(ZERO) * v.log()

    def most(self, weight: arb, *arguments: Free | arb) -> arb:
        if not weight <= 0:
            return UNBOUNDED
        u, v = (each if isinstance(each, Free) else Free.within(each) for each in arguments)
        # The best r cancels one of the two slopes, or is that of a corner of the ranges.
        corners = (top / bottom for top in u[1:] for bottom in v[1:])
        guesses = ((u.slope / weight - 1).exp(), -v.slope / weight, ONE, *corners)
        return -largest(
            -_RAMP.most(weight * (r.log() + 1), u) - _RAMP.most(-weight * r, v)
            for r in map(arb.mid, guesses)
            if r > 0 and r.is_finite()
        )


Rule = Curve | Pair | RelativeEntropy


def rule_of(kind: str, **parameters: Any) -> Any:
    """The `Rule` for a function, given as a file holds it."""
    if kind not in _RULES:
        raise InputError(f"The prover has no rule for a term of the kind {kind!r}.")
    return rule(**parameters) if callable(rule := _RULES[kind]) else rule


def sigmoid(steepness: float, inflection: float) -> Curve:
    """1 / (1 + exp(−steepness·(u − inflection)))."""

    def slope(u: arb) -> arb:
        tail = _logistic(-abs(steepness * (u - inflection)))
        return tail * (1 - tail) * steepness

    def touches(slope: arb) -> Vector:
        # σ'(u) = θ / (4·cosh²(θ(u − η)/2))
        away = 2 * (steepness / (4 * slope)).sqrt().acosh() / steepness
        return [inflection + away, inflection - away]

    bend = CONCAVE if steepness > 0 else CONVEX
    return Curve(
        lambda u: _logistic(steepness * (u - inflection)), slope, touches, bend, turn=inflection
    )


def _logistic(z: arb) -> arb:
    """Neither tail loses digits."""
    share = 1 / (1 + (-z).exp()) if z > 0 else (tail := z.exp()) / (1 + tail)
    return share if share.is_finite() else ZERO.union(ONE)


def _power(exponent: float) -> Curve:
    """A whole power above 0 takes any argument, and a power below 0 only a positive one."""
    p, whole = arb(exponent), exponent > 0 and exponent % 1 == 0

    def raised(u: arb, to: arb) -> arb:
        if whole and not (u > 0 or u < 0):  # Arb's power of a ball around 0 is undefined.
            return arb(0, abs(u).upper() ** to) if to > 0 else ONE
        return u**to

    def touches(slope: arb) -> Vector:
        size = abs(slope / p) ** (1 / (p - 1))
        return [each for each in (size, -size) if slope * p * raised(each, p - 1) >= 0]

    bend = CONCAVE if 0 < exponent < 1 else CONVEX
    floor = REAL if whole else NONNEGATIVE if exponent > 0 else POSITIVE
    turn = 0.0 if exponent % 2 == 1 else -math.inf
    return Curve(lambda u: raised(u, p), lambda u: p * raised(u, p - 1), touches, bend, floor, turn)


def _weighted(inner: Mapping[str, Any]) -> Pair:
    """v·inner(u)."""
    curve = rule_of(**inner)
    return Pair((curve.floor, NONNEGATIVE), lambda v: (v, curve), lambda u: (curve.at(u), _RAMP))


def _contest(own: bool, held: arb) -> tuple[arb, Curve]:
    """u/(u + v), as a curve of one's `own` effort u, or else of the rival's."""
    return ONE, Curve(
        lambda free: (free if own else held) / (free + held),
        lambda free: (held if own else -held) / (free + held) ** 2,
        lambda slope: [((held if own else -held) / slope).sqrt() - held],
        CONCAVE if own else CONVEX,
        NONNEGATIVE,
    )


def _capacity_of_signal(noise: arb) -> tuple[arb, Curve]:
    return ONE, Curve(
        lambda u: (u / noise).log1p(),
        lambda u: 1 / (u + noise),
        lambda slope: [1 / slope - noise],
        CONCAVE,
        NONNEGATIVE,
    )


def _capacity_of_noise(signal: arb) -> tuple[arb, Curve]:
    return ONE, Curve(
        lambda v: (signal / v).log1p(),
        lambda v: -signal / (v * (v + signal)),
        lambda slope: [((signal * (signal - 4 / slope)).sqrt() - signal) / 2],
        CONVEX,
        POSITIVE,
    )


_RAMP = Curve(lambda v: v, lambda _: ONE, lambda _: [], STRAIGHT, NONNEGATIVE)
_XLOGX = Curve(
    lambda u: ZERO if u.is_zero() else u * u.log(),
    lambda u: u.log() + 1,
    lambda slope: [(slope - 1).exp()],
    CONVEX,
    NONNEGATIVE,
)
_RULES: dict[str, Rule | Callable[..., Rule]] = {
    "sigmoid": sigmoid,
    "power": _power,
    "log": Curve(arb.log, lambda u: 1 / u, lambda slope: [1 / slope], CONCAVE, POSITIVE),
    "exp": Curve(arb.exp, arb.exp, lambda slope: [slope.log()], CONVEX),
    "xlogx": _XLOGX,
    "softplus": Curve(
        lambda u: u.max(ZERO) + (-abs(u)).exp().log1p(),
        _logistic,
        lambda slope: [(slope / (1 - slope)).log()],
        CONVEX,
    ),
    "abs": Curve(abs, arb.sgn, lambda _: [], STRAIGHT, turn=0.0),
    "relative_entropy": RelativeEntropy(),
    "weighted": _weighted,
    "contest": Pair((NONNEGATIVE,) * 2, partial(_contest, True), partial(_contest, False)),
    "capacity": Pair((NONNEGATIVE, POSITIVE), _capacity_of_signal, _capacity_of_noise),
}
