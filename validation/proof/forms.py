"""The standard form in balls: what a play earns, and what a tree of multipliers bounds.

models/maxmin/certificate.py gives the argument. Whatever numbers a tree holds, the bound that comes
out is true: a poor tree gives a loose one.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

from flint import arb

from privgame.models.maxmin.certificate import Multipliers, Split, Tree
from privgame.models.maxmin.curves import Sigmoid
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.validation.proof.intervals import (
    UNBOUNDED,
    ZERO,
    ExactCurve,
    Vector,
    dot,
    exact,
    largest,
    total,
)
from privgame.validation.proof.sets import ExactRow, ExactSet, Terms

Place = TypeVar("Place")
Range = tuple[float, float]
Play = list[tuple[arb, Vector]]


class ExactBilinear(NamedTuple):
    """constant + Σ a·x_i + Σ a·y_j + Σ a·x_i·y_j, over the entries that are listed."""

    constant: arb
    x: Terms
    y: Terms
    xy: list[tuple[int, int, arb]]

    @classmethod
    def of(cls, part: Bilinear) -> Self:
        x, y = ([(at, arb(a)) for at, a in enumerate(v.tolist()) if a] for v in (part.x, part.y))
        return cls(arb(part.constant), x, y, [(i, j, arb(a)) for i, j, a in part.xy.entries()])

    @classmethod
    def total(cls, parts: Sequence["ExactBilinear"], factors: Sequence[arb]) -> Self:
        """A weighted sum, with one entry for each place."""
        pairs = list(zip(parts, factors, strict=True))
        x = _merged((at, factor * a) for part, factor in pairs for at, a in part.x)
        y = _merged((at, factor * a) for part, factor in pairs for at, a in part.y)
        xy = _merged(((i, j), factor * a) for part, factor in pairs for i, j, a in part.xy)
        constant = total(factor * part.constant for part, factor in pairs)
        return cls(constant, x, y, [(i, j, a) for (i, j), a in xy])

    def most_on_boxes(self, user: ExactSet, adversary: ExactSet) -> arb:
        """An upper bound, from each term alone and the variables' bounds."""
        x, y = (list(zip(each.lower, each.upper, strict=True)) for each in (user, adversary))
        corners = [[a * end for end in x[i]] for i, a in self.x]
        corners += [[a * end for end in y[j]] for j, a in self.y]
        corners += [[a * u * v for u in x[i] for v in y[j]] for i, j, a in self.xy]
        return self.constant + total(map(largest, corners))

    def against(self, attack: Vector, count: int) -> tuple[arb, Vector]:
        """The constant and the coefficients of the user's `count` variables."""
        gains = [ZERO] * count
        for at, a in self.x:
            gains[at] += a
        for i, j, a in self.xy:
            gains[i] += a * attack[j]
        return self.constant + total(a * attack[at] for at, a in self.y), gains

    def facing(self, point: Vector, count: int) -> tuple[arb, Vector]:
        """The constant and the coefficients of the adversary's `count` variables."""
        swapped = ExactBilinear(self.constant, self.y, self.x, [(j, i, a) for i, j, a in self.xy])
        return swapped.against(point, count)


class _Node(NamedTuple):
    """The bounds of the integers, and the ranges of the arguments, that splits have set."""

    integers: dict[int, Range]
    arguments: dict[int, Range]


@dataclass(frozen=True)
class ExactForm:
    """Curve j is taken at `arguments[j]` + `offsets[j]`. Each of `robust` is at least 0."""

    user: ExactSet
    adversary: ExactSet
    curves: Sequence[ExactCurve]
    arguments: Sequence[ExactRow]
    offsets: Vector
    base: ExactBilinear
    priced: Sequence[ExactBilinear]
    robust: Sequence[ExactBilinear] = ()

    @classmethod
    def of(cls, form: StandardForm) -> Self:
        """A declared stage's form, whose numbers are the game itself."""
        curves = [
            ExactCurve(weight, curve.steepness, curve.inflection)
            for _, weight, curve in form.terms
            if isinstance(curve, Sigmoid) and weight > 0 and curve.steepness > 0
        ]
        # Neither `declare` nor a file can make any other.
        assert len(curves) == len(form.terms)
        assert not form.robust_rows
        return cls(
            ExactSet.of(form.user),
            ExactSet.of(form.adversary),
            curves,
            [ExactRow("", [(at, arb(a)) for at, a in row]) for row in form.arguments.by_row()],
            exact(form.offsets),
            ExactBilinear.of(form.base),
            list(map(ExactBilinear.of, form.priced)),
        )

    def at(self, prices: Sequence[arb]) -> ExactBilinear:
        return ExactBilinear.total([self.base, *self.priced], [arb(1), *prices])

    def facing(self, payoff: ExactBilinear, play: Play) -> tuple[arb, Vector]:
        """A play's expected payoff, as a constant and the coefficients of the attack."""
        chances, points = zip(*play, strict=True)
        parts = list(zip(self.curves, self.arguments, self.offsets, strict=True))
        curves = [total(curve.at(row.at(x) + b) for curve, row, b in parts) for x in points]
        mean = [dot(chances, column) for column in zip(*points, strict=True)]
        constant, pressure = payoff.facing(mean, len(self.adversary.names))
        return constant + dot(chances, curves), pressure

    def most(
        self, payoff: ExactBilinear, tree: Tree, attack: Vector | None = None
    ) -> tuple[arb, list[Vector]]:
        """A bound on what any one action earns, and the attacks that hold the user to it.

        To bound a mixture too, one `attack` must answer every action, in place of the leaves' own.
        The bound is infinite unless the leaves cover the user's set and fit this form.
        """
        bound, waiting, attacks = None, [_Node({}, {})], {}
        for item in tree:
            if not waiting or not self._fits(item):
                return UNBOUNDED, []
            node = waiting.pop()
            if isinstance(item, Split):
                waiting += self._branches(node, item)
            elif item.attack is None:
                if not self._lagrangian(node, item, None) < 0:
                    return UNBOUNDED, []
            else:
                key = item.attack.tobytes() if attack is None else b""
                if key not in attacks:
                    made = self.adversary.inside(item.attack.tolist()) if attack is None else attack
                    if made is None:
                        return UNBOUNDED, []
                    attacks[key] = made, payoff.against(made, len(self.user.names))
                here = self._lagrangian(node, item, attacks[key][1])
                if here.is_finite() or not here < 0:
                    bound = here if bound is None else bound.max(here)
        if waiting or bound is None:
            return UNBOUNDED, []
        return bound, [made for made, _ in attacks.values()]

    def _fits(self, item: Split | Multipliers) -> bool:
        if isinstance(item, Split):
            kinds = self.user.integer if item.integer else [True] * len(self.curves)
            return 0 <= item.which < len(kinds) and kinds[item.which] and abs(item.at) < math.inf
        attacks = [each for each in (item.attack, *(y for _, y in item.robust)) if each is not None]
        return all(len(each) == len(self.adversary.names) for each in attacks) and (
            (len(item.slopes), len(item.rows), len(item.robust))
            == (len(self.curves), len(self.user.rows), len(self.robust))
        )

    def _branches(self, node: _Node, split: Split) -> list[_Node]:
        """The upper one first, since the last is taken first."""
        ranges = node.integers if split.integer else node.arguments
        low, high = ranges.get(split.which, (-math.inf, math.inf))
        # Python's integers are exact where adding 1 to a float is not.
        ends = (math.floor(split.at), math.floor(split.at) + 1) if split.integer else [split.at] * 2
        parts = [(max(low, ends[1]), high), (low, min(high, ends[0]))]
        made = [ranges | {split.which: part} for part in parts]
        return [
            _Node(each, node.arguments) if split.integer else _Node(node.integers, each)
            for each in made
        ]

    def _lagrangian(self, node: _Node, leaf: Multipliers, payoff: tuple[arb, Vector] | None) -> arb:
        """With no payoff, a result below 0 shows that the node holds no action."""
        lower, upper = list(self.user.lower), list(self.user.upper)
        for at, (least, most) in node.integers.items():
            lower[at], upper[at] = max(lower[at], least), min(upper[at], most)
            if lower[at] > upper[at]:
                return -UNBOUNDED
        bound, gains = (ZERO, [ZERO] * len(lower)) if payoff is None else payoff
        gains = list(gains)
        for term, slope in enumerate(exact(leaf.slopes)):
            row, offset = self.arguments[term], self.offsets[term]
            ends = [(a * lower[at], a * upper[at]) for at, a in row.terms]
            least, most = node.arguments.get(term, (-math.inf, math.inf))
            low = (offset + total(arb.min(*pair) for pair in ends)).lower().max(arb(least))
            high = (offset + total(arb.max(*pair) for pair in ends)).upper().min(arb(most))
            if high < low:
                return -UNBOUNDED
            bound += slope * offset + (
                (-slope * low).max(-slope * high)
                if payoff is None
                else self.curves[term].most_above_line(slope, low, high)
            )
            for at, a in row.terms:
                gains[at] += slope * a
        for slack, (weight, stated) in zip(self.robust, leaf.robust, strict=True):
            if weight > 0 and (attack := self.adversary.inside(stated.tolist())) is not None:
                constant, more = slack.against(attack, len(gains))
                bound += weight * constant
                gains = [gain + weight * each for gain, each in zip(gains, more, strict=True)]
        box = replace(self.user, lower=lower, upper=upper)
        return bound + box.most_with_free_variables(gains, leaf.rows.tolist())


def _merged(entries: Iterable[tuple[Place, arb]]) -> list[tuple[Place, arb]]:
    sums: dict[Place, arb] = {}
    for place, value in entries:
        sums[place] = sums[place] + value if place in sums else value
    return list(sums.items())
