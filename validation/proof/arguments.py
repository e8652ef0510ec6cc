"""A payoff's terms and their linear arguments, with the ranges that the prover finds for them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from flint import arb

from privgame.validation.proof.intervals import UNBOUNDED, ZERO, Vector, total
from privgame.validation.proof.sets import ExactRow, ExactSet
from privgame.validation.proof.terms import Rule

USER, NOBODY, ADVERSARY = 1, 0, -1
# How far rounding may take an argument past the end of its domain, as a share of its size.
_ROUNDING = 1e-11


class Argument(NamedTuple):
    """offset + row·(its owner's variables), which is certainly between `low` and `high`."""

    owner: int
    row: ExactRow
    offset: arb
    low: arb = -UNBOUNDED
    high: arb = UNBOUNDED

    def at(self, action: Vector) -> arb:
        return self.offset + self.row.at(action)

    def within(self, low: arb, high: arb) -> Self:
        """Narrowed by two further bounds. One that is undefined narrows nothing."""
        low, high = low.lower(), high.upper()
        return self._replace(
            low=low if low > self.low else self.low, high=high if high < self.high else self.high
        )

    def on_box(self, lower: Sequence[float], upper: Sequence[float]) -> Self:
        return self.within(*(self.offset + end for end in self.row.on_box(lower, upper)))

    def on_rows(self, region: ExactSet) -> Self:
        gains = [ZERO] * len(region.names)
        for at, a in self.row.terms:
            gains[at] += a
        least, most = -region.most([-each for each in gains]), region.most(gains)
        return self.within(self.offset + least, self.offset + most)

    @property
    def rounding(self) -> arb:
        """How far from an end of its domain it may be, and still be meant to be there."""
        return _ROUNDING * total(map(abs, (self.offset, self.low, self.high)))


class ExactTerm(NamedTuple):
    """weight·rule(the arguments at `places`)."""

    name: str
    weight: float
    rule: Rule
    places: range

    def at(self, values: Vector, arguments: Sequence[Argument]) -> arb:
        """From the values of all arguments."""
        own = [values[at] for at in self.places]
        if not (value := self.rule.at(*own)).is_finite():
            # As in 0·log(0/0), where rounding has left only the first 0 a hair above.
            small = (abs(values[at]) <= arguments[at].rounding for at in self.places)
            value = self.rule.at(*(ZERO if is_0 else u for is_0, u in zip(small, own, strict=True)))
        return self.weight * value

    def faults(self, arguments: Sequence[Argument]) -> Iterator[str]:
        """Why it is not defined for all actions, or has no curvature that the prover knows."""
        own = [arguments[at] for at in self.places]
        for each, (floor, strict) in zip(own, self.rule.floors, strict=True):
            if not (each.low > floor if strict else each.low + each.rounding >= floor):
                least = float(each.low)
                yield f"an argument of {self.name} may be {least:.6g}, which is outside its domain"
        if fault := self.rule.fault([each.low for each in own], [each.owner for each in own]):
            yield f"{self.name} {fault}"
