"""The standard form in balls: what a play earns, and what a tree of multipliers bounds.

models/maxmin/certificate.py gives the argument. Whatever numbers a certificate holds, the bound
that comes out is true: a poor certificate gives a loose one.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast

from flint import arb

from privgame.models.maxmin.certificate import Multipliers, Split, Tree
from privgame.validation.proof.games import Judged, Play
from privgame.validation.proof.intervals import (
    ONE,
    UNBOUNDED,
    ZERO,
    Range,
    Vector,
    dot,
    exact,
    total,
)
from privgame.validation.proof.sets import ANYWHERE, ExactSet, Terms, meet, most_on, value_of
from privgame.validation.proof.terms import Free, Rule

USER, NOBODY, ADVERSARY = 1, 0, -1
# How far rounding may take an argument past the end of its domain, as a share of its size.
_ROUNDING = 1e-11

# The bilinear function Σ a·x_i·y_j, as {(i, j): a}. At the last place, both players have a 1.
Products = dict[tuple[int, int], arb]
LAST = -1
# The ranges that a tree's splits have set, by whether each is an integer's, and by its place.
_Node = dict[tuple[bool, int], Range]


def combination(functions: Iterable[Products], factors: Iterable[arb]) -> Products:
    sums: Products = {}
    for function, factor in zip(functions, factors, strict=True):
        for place, a in function.items():
            sums[place] = sums.get(place, ZERO) + factor * a
    return sums


class Argument(NamedTuple):
    """offset + terms·(its owner's variables), which is certainly between `low` and `high`."""

    owner: int
    terms: Terms
    offset: arb
    low: arb = -UNBOUNDED
    high: arb = UNBOUNDED

    def at(self, action: Vector) -> arb:
        return self.offset + value_of(self.terms, action)

    def within(self, low: arb, high: arb) -> Self:
        """Narrowed by two further bounds. One that is undefined narrows nothing."""
        return self._replace(low=max(self.low, low.lower()), high=min(self.high, high.upper()))

    def on_box(self, box: list[Range]) -> Self:
        fall = most_on(((at, -a) for at, a in self.terms), box)
        return self.within(self.offset - fall, self.offset + most_on(self.terms, box))

    @property
    def rounding(self) -> arb:
        """How far from an end of its domain it may be, and still be meant to be there."""
        return _ROUNDING * total(map(abs, (self.offset, self.low, self.high)))


class Term(NamedTuple):
    """weight·rule(the arguments at `places`). One that `weighs` is linear in its second."""

    weight: float
    rule: Rule
    places: range
    weighs: bool = False


@dataclass
class ExactForm:
    """A payoff of `terms` and a bilinear part. Each of `robust` is at least 0 for every attack."""

    user: ExactSet
    adversary: ExactSet
    terms: Sequence[Term]
    arguments: Sequence[Argument]
    base: Products
    priced: Sequence[Products]
    robust: Sequence[Products] = ()

    def at(self, prices: Sequence[arb]) -> Products:
        """The bilinear part at these prices."""
        return combination([self.base, *self.priced], [ONE, *prices])

    def against(self, function: Products, attack: Vector) -> tuple[arb, Vector]:
        """The constant, and the coefficients of the user's variables."""
        y, gains = [*attack, ONE], [ZERO] * (len(self.user) + 1)
        for (i, j), a in function.items():
            gains[i] += a * y[j]
        return gains.pop(), gains

    def facing(self, function: Products, point: Vector) -> tuple[arb, Vector]:
        """The constant, and the coefficients of the adversary's variables."""
        x, gains = [*point, ONE], [ZERO] * (len(self.adversary) + 1)
        for (i, j), a in function.items():
            gains[j] += a * x[i]
        return gains.pop(), gains

    def arguments_at(self, point: Vector, attack: Vector) -> Vector:
        return [each.at(attack if each.owner == ADVERSARY else point) for each in self.arguments]

    def judge(self, payoff: Products, play: Play, allowed: list[Vector], answer: Vector) -> Judged:
        """What a play earns, both as stated and as `allowed`, and how good an `answer` to it is."""
        stated, missed = list(map(exact, play.actions)), None
        if (earned := self._least(payoff, play, stated)) is None:
            return Judged(None, None, None)
        if not play.mixed:
            constant, gains = self.facing(payoff, stated[0])
            values = self.arguments_at(stated[0], answer)
            curves = total(self._value(term, values) for term in self.terms)
            missed = constant + dot(gains, answer) + curves - earned
        if allowed != stated:
            earned = earned.min(cast(arb, self._least(payoff, play, allowed)))
        return Judged(earned, None, missed)

    def _least(self, payoff: Products, play: Play, points: list[Vector]) -> arb | None:
        """A bound on what these draws earn against any attack.

        It is None if the payoff is curved in the attack, and the certificate lacks the slopes.
        """
        chances, reply = play.chances, play.evidence.reply
        bound, costs = self.facing(payoff, [dot(chances, x) for x in zip(*points, strict=True)])
        gains, arguments = [-each for each in costs], self.arguments
        attacked = [
            (t, at) for t in self.terms for at in t.places if arguments[at].owner == ADVERSARY
        ]
        for draw, (chance, point) in enumerate(zip(chances, points, strict=True)):
            free = {}
            for term, at in attacked:
                if term.weighs and at == term.places[1]:
                    slope = term.weight * term.rule.at(*[arguments[at - 1].at(point), ONE])
                elif reply is not None and reply.shape == (len(points), len(arguments)):
                    slope = arb(reply.item(draw, at))
                else:
                    return None
                free[at] = Free((-chance * slope).mid(), arguments[at].low, arguments[at].high)
            bound -= self._relaxed(-chance, free, point, gains)
        return bound - self.adversary.most(gains, play.attack.tolist())

    def most(self, payoff: Products, tree: Tree, fixed: Vector | None) -> tuple[arb, list[Vector]]:
        """A bound on what any one action earns, and the attacks that hold the user to it.

        To bound a mixture too, a `fixed` attack must answer every action, in place of the leaves'.
        The bound is infinite unless the leaves cover the user's set and fit this form.
        """
        bound, attacks = None, {}
        waiting: list[_Node] = [{}]
        for item in tree:
            if not waiting or not self._fits(item):
                return UNBOUNDED, []
            node = waiting.pop()
            if isinstance(item, Split):
                waiting += _branches(node, item)
            elif item.attack is None:
                if not self._lagrangian(node, item, None, self.against({}, [])) < 0:
                    return UNBOUNDED, []
            else:
                key = item.attack.tobytes() if fixed is None else b""
                if key not in attacks:
                    made = self.adversary.inside(item.attack.tolist()) if fixed is None else fixed
                    if made is None:
                        return UNBOUNDED, []
                    attacks[key] = made, self.against(payoff, made)
                here = self._lagrangian(node, item, *attacks[key])
                if here.is_finite() or not here < 0:
                    bound = here if bound is None else bound.max(here)
        if waiting or bound is None:
            return UNBOUNDED, []
        return bound, [made for made, _ in attacks.values()]

    def _fits(self, item: Split | Multipliers) -> bool:
        if isinstance(item, Split):
            places = self.user.integers if item.integer else range(len(self.arguments))
            return item.which in places and math.isfinite(item.at)
        attacks = (item.attack, *(y for _, y in item.robust))
        return all(y is None or len(y) == len(self.adversary) for y in attacks) and (
            (len(item.slopes), len(item.rows), len(item.robust))
            == (len(self.arguments), len(self.user.rows), len(self.robust))
        )

    def _lagrangian(
        self, node: _Node, leaf: Multipliers, attack: Vector | None, linear: tuple[arb, Vector]
    ) -> arb:
        """With no attack and so no payoff, a result below 0 shows that the node holds no action."""
        box, free = list(self.user.box), {}
        for (integer, at), span in node.items():
            if integer:
                box[at] = low, high = meet(box[at], span)
                if low > high:
                    return -UNBOUNDED
        narrower = box != self.user.box
        for at, (each, slope) in enumerate(zip(self.arguments, exact(leaf.slopes), strict=True)):
            if each.owner == USER:
                each = each.on_box(box) if narrower else each
                each = each.within(*exact(node.get((False, at), ANYWHERE)))
                if each.high < each.low:
                    return -UNBOUNDED
                free[at] = Free(slope, each.low, each.high)
        bound, gains = linear[0], list(linear[1])
        bound += self._relaxed(ONE, free, attack, gains)
        for slack, (weight, stated) in zip(self.robust, leaf.robust, strict=True):
            if weight > 0 and (made := self.adversary.inside(stated.tolist())) is not None:
                constant, more = self.against(slack, made)
                bound += weight * constant
                gains = [gain + weight * each for gain, each in zip(gains, more, strict=True)]
        return bound + self.user.most_by(gains, leaf.rows.tolist(), box)

    def _relaxed(
        self, factor: arb, free: Mapping[int, Free], other: Vector | None, gains: Vector
    ) -> arb:
        """The most of factor·terms, once one player's arguments are `free` of that player.

        What the arguments then cost is added to `gains`. With no action of the `other` player, the
        terms themselves are left out.
        """
        bound = ZERO
        for at, (slope, _, _) in free.items():
            bound += slope * self.arguments[at].offset
            for variable, a in self.arguments[at].terms:
                gains[variable] += slope * a
        if other is None:
            return bound + total(each.most(ZERO) for each in free.values())
        given: list[Any] = [free.get(at) or a.at(other) for at, a in enumerate(self.arguments)]
        for term in self.terms:
            if any(at in free for at in term.places):
                bound += term.rule.most(factor * term.weight, *(given[at] for at in term.places))
            else:
                bound += factor * self._value(term, given)
        return bound

    def _value(self, term: Term, values: Vector) -> arb:
        if not (value := term.rule.at(*(values[at] for at in term.places))).is_finite():
            # As in 0·log(0/0), where rounding has left only the first 0 a hair above.
            own = ((values[at], self.arguments[at].rounding) for at in term.places)
            value = term.rule.at(*(ZERO if abs(u) <= rounding else u for u, rounding in own))
        return term.weight * value


def _branches(node: _Node, split: Split) -> list[_Node]:
    """The upper one first, since the last is taken first."""
    key = split.integer, split.which
    # Python's integers are exact where adding 1 to a float is not.
    end = math.floor(split.at) if split.integer else split.at
    parts = (end + 1 if split.integer else end, math.inf), (-math.inf, end)
    return [node | {key: meet(node.get(key, ANYWHERE), part)} for part in parts]
