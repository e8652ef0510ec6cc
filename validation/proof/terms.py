"""The prover's rule for each kind of term: its domain, its value, and its most above a plane.

A rule is found by the kind's saved name, and takes nothing from the term but its parameters. A
bound uses the curvature that the function has on the given ranges, so none is assumed.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb

from privgame.models.errors import InputError
from privgame.validation.proof import curves
from privgame.validation.proof.curves import NONNEGATIVE, POSITIVE, Curve, Floor, Free
from privgame.validation.proof.intervals import ONE, UNBOUNDED, ZERO, Vector, largest

# While one player chooses, each argument is either free or held at a value.
Arguments = Sequence[Free | arb]


class Rule(ABC):
    floors: tuple[Floor, ...]
    """One for each argument."""
    weighs = False
    """Whether it is linear in its second argument, whose slope then needs no certificate."""

    @abstractmethod
    def at(self, *arguments: arb) -> arb:
        """An enclosure of the function."""

    @abstractmethod
    def most(self, weight: arb, arguments: Arguments) -> arb:
        """An upper bound on weight·function, less the cost of the free arguments. Some are."""

    def fault(self, lows: Vector, owners: Sequence[int]) -> str | None:
        """What else is wrong, from each argument's least value and its player: 1, −1 or none."""
        return None


class Single(Rule):
    def __init__(self, curve: Curve) -> None:
        self.curve, self.floors = curve, (curve.floor,)

    def at(self, *arguments: arb) -> arb:
        return self.curve.at(*arguments)

    def most(self, weight: arb, arguments: Arguments) -> arb:
        (u,) = arguments
        assert isinstance(u, Free)
        return self.curve.most(weight, u)


@dataclass(frozen=True)
class _Pair(Rule):
    """Each player holds one argument. With the other held, it is a multiple of a curve."""

    floors: tuple[Floor, Floor]
    of_first: Callable[[arb], tuple[arb | int, Curve]]
    of_second: Callable[[arb], tuple[arb | int, Curve]]
    weighs: bool = False

    def at(self, *arguments: arb) -> arb:
        u, v = arguments
        factor, curve = self.of_first(v.max(ZERO))
        return factor * curve.at(u)

    def most(self, weight: arb, arguments: Arguments) -> arb:
        match arguments:
            case (Free() as free, arb() as v):
                factor, curve = self.of_first(v.max(ZERO))
            case (arb() as u, Free() as free):
                factor, curve = self.of_second(u.max(arb(self.floors[0].low)))
            case _:
                return UNBOUNDED
        return curve.most(weight * factor, free)

    def fault(self, lows: Vector, owners: Sequence[int]) -> str | None:
        if owners[0] == owners[1] != 0:
            return "has no known curvature, as both of its arguments are one player's"
        if not self.at(*lows).is_finite():
            return "is undefined where both of its arguments are least"
        return None


class _RelativeEntropy(Rule):
    """u·log(u/v) ≥ (log r + 1)·u − r·v for every r > 0, with equality where u = r·v."""

    floors = (NONNEGATIVE, NONNEGATIVE)

    def at(self, *arguments: arb) -> arb:
        u, v = arguments
        return ZERO if u <= 0 else curves.XLOGX.at(u) - u.max(ZERO) * v.log()

    def most(self, weight: arb, arguments: Arguments) -> arb:
        if not weight <= 0:
            return UNBOUNDED
        u, v = (a if isinstance(a, Free) else Free(ZERO, a.lower(), a.upper()) for a in arguments)
        # The best r cancels one of the two slopes, or is that of a corner of the ranges.
        corners = (top / bottom for top in u[1:] for bottom in v[1:])
        guesses = ((u.slope / weight - 1).exp(), -v.slope / weight, ONE, *corners)
        return -largest(
            -curves.RAMP.most(weight * (r.log() + 1), u) - curves.RAMP.most(-weight * r, v)
            for r in map(arb.mid, guesses)
            if r > 0 and r.is_finite()
        )


def _weighted(inner: Mapping[str, Any]) -> Rule:
    rule = rule_of(inner)
    assert isinstance(rule, Single)
    curve = rule.curve
    return _Pair(
        (curve.floor, NONNEGATIVE),
        lambda v: (v, curve),
        lambda u: (curve.at(u), curves.RAMP),
        weighs=True,
    )


_RULES: dict[str, Callable[..., Rule]] = {
    "sigmoid": lambda **shape: Single(curves.sigmoid(**shape)),
    "power": lambda exponent: Single(curves.power(exponent)),
    "log": lambda: Single(curves.LOG),
    "exp": lambda: Single(curves.EXP),
    "xlogx": lambda: Single(curves.XLOGX),
    "softplus": lambda: Single(curves.SOFTPLUS),
    "abs": lambda: Single(curves.ABS),
    "relative_entropy": _RelativeEntropy,
    "weighted": _weighted,
    "contest": lambda: _Pair(
        (NONNEGATIVE, NONNEGATIVE),
        lambda v: (1, curves.share(v)),
        lambda u: (1, curves.rivals_share(u)),
    ),
    "capacity": lambda: _Pair(
        (NONNEGATIVE, POSITIVE),
        lambda v: (1, curves.capacity_of_signal(v)),
        lambda u: (1, curves.capacity_of_noise(u)),
    ),
}


def rule_of(saved: Mapping[str, Any]) -> Rule:
    """The rule for a function, given as a file holds it."""
    parameters = dict(saved)
    if (kind := parameters.pop("kind")) not in _RULES:
        raise InputError(f"The prover has no rule for a term of the kind {kind!r}.")
    return _RULES[kind](**parameters)
