"""The standard form in balls: what a play earns, and what a tree of multipliers bounds.

models/maxmin/certificate.py gives the argument. Whatever numbers a certificate holds, the bound
that comes out is true: a poor certificate gives a loose one.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from flint import arb

from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Multipliers, Split, Tree
from privgame.validation.proof.arguments import ADVERSARY, USER, Argument, ExactTerm
from privgame.validation.proof.bilinear import ExactBilinear
from privgame.validation.proof.curves import Free
from privgame.validation.proof.intervals import ONE, UNBOUNDED, ZERO, Vector, dot, exact, total
from privgame.validation.proof.sets import ExactSet

Range = tuple[float, float]


class _Node(NamedTuple):
    """The bounds of the integers, and the ranges of the arguments, that splits have set."""

    integers: dict[int, Range]
    arguments: dict[int, Range]


@dataclass(frozen=True)
class ExactForm:
    """A payoff of `terms` and a bilinear part. Each of `robust` is at least 0 for every attack."""

    user: ExactSet
    adversary: ExactSet
    terms: Sequence[ExactTerm]
    arguments: Sequence[Argument]
    base: ExactBilinear
    priced: Sequence[ExactBilinear]
    robust: Sequence[ExactBilinear] = ()

    def at(self, prices: Sequence[arb]) -> ExactBilinear:
        """The bilinear part at these prices."""
        return ExactBilinear.total([self.base, *self.priced], [ONE, *prices])

    def earned(self, payoff: ExactBilinear, point: Vector, attack: Vector) -> arb:
        """What one action earns against one attack."""
        constant, gains = payoff.facing(point, len(attack))
        values = [each.at(attack if each.owner == ADVERSARY else point) for each in self.arguments]
        curves = total(term.at(values, self.arguments) for term in self.terms)
        return constant + dot(gains, attack) + curves

    def least(
        self,
        payoff: ExactBilinear,
        play: Sequence[tuple[arb, Vector]],
        reply: Floats | None,
        guess: Sequence[float],
    ) -> arb | None:
        """A bound on what a mixture earns against any attack. `guess` is a good attack.

        It is None if the payoff is curved in the attack, and `reply` lacks the slopes.
        """
        chances, points = zip(*play, strict=True)
        mean = [dot(chances, column) for column in zip(*points, strict=True)]
        bound, costs = payoff.facing(mean, len(guess))
        gains = [-each for each in costs]
        shape = (len(play), len(self.arguments))
        given = reply if reply is not None and reply.shape == shape else None
        places = ((term, at) for term in self.terms for at in term.places)
        attacked = [(term, at) for term, at in places if self.arguments[at].owner == ADVERSARY]
        for draw, (chance, point) in enumerate(play):
            free = {}
            for term, at in attacked:
                if term.rule.weighs and at == term.places[1]:
                    slope = term.weight * term.rule.at(self.arguments[at - 1].at(point), ONE)
                elif given is None:
                    return None
                else:
                    slope = arb(float(given[draw, at]))
                free[at] = Free(
                    (-chance * slope).mid(), self.arguments[at].low, self.arguments[at].high
                )
            bound -= self._relaxed(-chance, free, point, gains)
        return bound - self.adversary.most(gains, guess)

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
                nothing = (ZERO, [ZERO] * len(self.user.names))
                if not self._lagrangian(node, item, None, nothing) < 0:
                    return UNBOUNDED, []
            else:
                key = item.attack.tobytes() if attack is None else b""
                if key not in attacks:
                    made = self.adversary.inside(item.attack.tolist()) if attack is None else attack
                    if made is None:
                        return UNBOUNDED, []
                    attacks[key] = made, payoff.against(made, len(self.user.names))
                here = self._lagrangian(node, item, *attacks[key])
                if here.is_finite() or not here < 0:
                    bound = here if bound is None else bound.max(here)
        if waiting or bound is None:
            return UNBOUNDED, []
        return bound, [made for made, _ in attacks.values()]

    def _fits(self, item: Split | Multipliers) -> bool:
        if isinstance(item, Split):
            kinds = self.user.integer if item.integer else [True] * len(self.arguments)
            return 0 <= item.which < len(kinds) and kinds[item.which] and abs(item.at) < math.inf
        attacks = [each for each in (item.attack, *(y for _, y in item.robust)) if each is not None]
        return all(len(each) == len(self.adversary.names) for each in attacks) and (
            (len(item.slopes), len(item.rows), len(item.robust))
            == (len(self.arguments), len(self.user.rows), len(self.robust))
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

    def _lagrangian(
        self, node: _Node, leaf: Multipliers, attack: Vector | None, linear: tuple[arb, Vector]
    ) -> arb:
        """With no attack and so no payoff, a result below 0 shows that the node holds no action."""
        lower, upper = list(self.user.lower), list(self.user.upper)
        for at, (least, most) in node.integers.items():
            lower[at], upper[at] = max(lower[at], least), min(upper[at], most)
            if lower[at] > upper[at]:
                return -UNBOUNDED
        free = {}
        for at, (each, slope) in enumerate(zip(self.arguments, exact(leaf.slopes), strict=True)):
            if each.owner == USER:
                narrowed = each.on_box(lower, upper) if node.integers else each
                narrowed = narrowed.within(*exact(node.arguments.get(at, (-math.inf, math.inf))))
                if narrowed.high < narrowed.low:
                    return -UNBOUNDED
                free[at] = Free(slope, narrowed.low, narrowed.high)
        bound, gains = linear[0], list(linear[1])
        bound += self._relaxed(ONE, free, attack, gains)
        for slack, (weight, stated) in zip(self.robust, leaf.robust, strict=True):
            if weight > 0 and (made := self.adversary.inside(stated.tolist())) is not None:
                constant, more = slack.against(made, len(gains))
                bound += weight * constant
                gains = [gain + weight * each for gain, each in zip(gains, more, strict=True)]
        box = replace(self.user, lower=lower, upper=upper)
        return bound + box.most_with_free_variables(gains, leaf.rows.tolist())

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
            for variable, a in self.arguments[at].row.terms:
                gains[variable] += slope * a
        if other is None:
            return bound + total(each.most(ZERO) for each in free.values())
        held = [ZERO if at in free else each.at(other) for at, each in enumerate(self.arguments)]
        for term in self.terms:
            if any(at in free for at in term.places):
                given = [free.get(at, held[at]) for at in term.places]
                bound += term.rule.most(factor * term.weight, given)
            else:
                bound += factor * term.at(held, self.arguments)
        return bound
