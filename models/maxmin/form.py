"""The standard form, which every stage game is solved in:

    max over x in X,  min over y in Y:    c₀ + c·x + d·y + xᵀMy  +  Σ_j w_j·h_j(its arguments)

The user picks x, and the adversary y. X and Y are polytopes, and some of x may be whole numbers.
Each argument is affine in one player's variables. Every term is convex in y. In x it is concave,
or has one argument, in which it is convex and then concave, as the sigmoid is. The bilinear part
may depend linearly on prices, so that a loop changes numbers and rebuilds nothing.
"""

import enum
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self, cast

import numpy as np

from privgame.models.checks import Flags, Floats, Integers, frozen
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.sparse import Sparse
from privgame.models.maxmin.terms.function import Curvature, Function, SCurve, Univariate
from privgame.models.maxmin.terms.function import Range as Range


@dataclass(frozen=True, eq=False, slots=True)
class Bilinear:
    """The function constant + x·(user's point) + y·(attack) + (user's point)ᵀ·xy·(attack)."""

    constant: float
    x: Floats
    y: Floats
    xy: Sparse

    @classmethod
    def of(
        cls,
        shape: tuple[int, int],
        constant: float = 0.0,
        x: Floats | None = None,
        y: Floats | None = None,
        xy: Sparse | None = None,
    ) -> Self:
        """`shape` counts each player's variables. Any part that is left out is 0."""
        return cls(
            constant,
            frozen(np.zeros(shape[0]) if x is None else x),
            frozen(np.zeros(shape[1]) if y is None else y),
            Sparse.of(shape) if xy is None else xy,
        )

    @classmethod
    def total(cls, parts: Sequence["Bilinear"], factors: Sequence[float]) -> Self:
        first, factor = parts[0], factors[0]
        constant, x, y = factor * first.constant, factor * first.x, factor * first.y
        for part, factor in zip(parts[1:], factors[1:], strict=True):
            constant += factor * part.constant
            x, y = x + factor * part.x, y + factor * part.y
        products = [(part.xy, f) for part, f in zip(parts, factors, strict=True) if len(part.xy)]
        if len(products) > 1:
            return cls(constant, x, y, Sparse.total(*zip(*products, strict=True)))
        xy, factor = products[0] if products else (first.xy, 1.0)
        return cls(constant, x, y, xy.with_values(factor * xy.values))

    def __call__(self, point: Floats, attack: Floats) -> float:
        return float(self.constant + self.x @ point + self.y_coefficients(point) @ attack)

    def y_coefficients(self, point: Floats) -> Floats:
        """The coefficients of the attack, once the user has chosen."""
        return self.y + self.xy.left(point)

    def against(self, attack: Floats) -> tuple[float, Floats]:
        """The constant and the coefficients of the user's point, once the adversary has chosen."""
        return self.constant + float(self.y @ attack), self.x + self.xy @ attack


class Term(NamedTuple):
    """weight·curve(its arguments). The weight of an `SCurve` of the user's is positive."""

    name: str
    weight: float
    curve: Function


class SCurveTerm(NamedTuple):
    name: str
    weight: float
    curve: SCurve


class RobustRow(NamedTuple):
    """A restriction of the user: `slack` is at least 0 whatever the attack, as for a cap on it."""

    name: str
    slack: Bilinear


class Structure(enum.StrEnum):
    """What a game may have, beyond sigmoids less a priced bilinear term on two polytopes."""

    MIXING = "mixed strategies"
    INTEGERS = "integer variables, such as those of levels"
    OWN_CURVE = "a quality curve in Python code"
    CURVED_TERMS = "curved terms other than sigmoids of the user's variables"
    UNPRICED_TERMS = "terms that no price multiplies, such as release_costs or attack_fees"


class Group(NamedTuple):
    """The terms that have one function. `places[i]` numbers the i-th argument of each."""

    function: Function
    terms: Integers
    weights: Floats
    places: Integers


@dataclass(frozen=True, eq=False)
class StandardForm:
    """A stage as numbers. X is `user` and the `robust_rows`, and Y is `adversary`.

    The arguments of all `terms`, one term after another, are the entries of
    `arguments @ x + attack_arguments @ y + offsets`. The bilinear part of the payoff is
    `base` + Σ_k price_k·`priced[k]`.
    """

    user: Polytope
    adversary: Polytope
    terms: tuple[Term, ...]
    arguments: Sparse
    offsets: Floats
    base: Bilinear
    priced: tuple[Bilinear, ...] = ()
    robust_rows: tuple[RobustRow, ...] = ()
    attack_arguments: Sparse | None = None
    """None if no term holds a variable of the adversary's."""
    implied_ranges: tuple[tuple[int, float, float], ...] = ()
    """(argument, low, high), where a domain or a curvature rests on rows, and not bounds alone."""

    def at(self, prices: Sequence[float]) -> Bilinear:
        """The bilinear part of the payoff at these prices."""
        return Bilinear.total((self.base, *self.priced), (1.0, *prices)) if prices else self.base

    def without_terms(self) -> Self:
        """The same sets and bilinear part."""
        none = Sparse.of((0, len(self.user)))
        return replace(self, terms=(), arguments=none, offsets=none.values)

    def argument_values(self, point: Floats, attack: Floats | None = None) -> Floats:
        """Every argument. One that rounding has taken out of its domain is put back."""
        values = self.arguments @ point + self.offsets
        if self.attack_arguments is not None:
            assert attack is not None, "these terms depend on the attack"
            values += self.attack_arguments @ attack
        return values if self._floors is None else np.maximum(values, self._floors)

    def arguments_at(self, point: Floats) -> list[float]:
        """`argument_values` as a list."""
        return list(self.argument_values(point).tolist())

    def curves_at(self, point: Floats, attack: Floats | None = None) -> float:
        """The sum of the terms."""
        values = self.argument_values(point, attack)
        if len(values) == 1 and (curve := self.terms[0].curve.curve):
            return self.terms[0].weight * curve.at(values.item())
        return float(self.term_values(values).sum())

    def term_values(self, arguments: Floats) -> Floats:
        """Each term, with its weight."""
        values = np.empty(len(self.terms))
        for function, terms, weights, places in self.groups:
            values[terms] = weights * function.values(*arguments[places])
        return values

    def gradient(self, arguments: Floats) -> Floats:
        """Of the terms' sum, in each argument. It may be infinite at an end of a domain."""
        slopes = np.empty(len(arguments))
        with np.errstate(divide="ignore", over="ignore"):
            for function, _, weights, places in self.groups:
                slopes[places] = weights * np.array(function.gradient(*arguments[places]))
        return slopes

    @cached_property
    def places(self) -> tuple[range, ...]:
        """For each term, the places of its arguments."""
        ends = itertools.accumulate((len(each.curve.domain) for each in self.terms), initial=0)
        return tuple(itertools.starmap(range, itertools.pairwise(ends)))

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        """The terms by function, so that each function is called once, on arrays."""
        members: dict[Function, list[int]] = {}
        for at, term in enumerate(self.terms):
            members.setdefault(term.curve, []).append(at)
        return tuple(
            Group(
                function,
                np.array(terms),
                np.array([self.terms[at].weight for at in terms]),
                np.add.outer(range(len(function.domain)), [self.places[at][0] for at in terms]),
            )
            for function, terms in members.items()
        )

    @cached_property
    def attacked(self) -> Flags:
        """For each argument, whether it is the adversary's."""
        flags = np.zeros(len(self.offsets), bool)
        if self.attack_arguments is not None:
            flags[self.attack_arguments.rows] = True
        return flags

    @cached_property
    def unclipped_ranges(self) -> tuple[Floats, Floats]:
        """The arguments' lows and highs, by the players' bounds and the `implied_ranges`."""
        low, high = self.arguments.range_on(self.user.lower, self.user.upper)
        if self.attack_arguments is not None:
            more = self.attack_arguments.range_on(self.adversary.lower, self.adversary.upper)
            low, high = low + more[0], high + more[1]
        low, high = low + self.offsets, high + self.offsets
        for at, least, most in self.implied_ranges:
            low[at], high[at] = max(low[at], least), min(high[at], most)
        return low, high

    @cached_property
    def ranges(self) -> tuple[Range, ...]:
        """For each argument, values between which it stays, within its function's domain."""
        low, high = self.unclipped_ranges
        if self._floors is not None:
            low, high = np.maximum(low, self._floors), np.maximum(high, self._floors)
        return tuple(zip(low.tolist(), high.tolist(), strict=True))

    @cached_property
    def curvatures(self) -> tuple[tuple[Curvature, Curvature], ...]:
        """Of each term with its weight: in the user's variables, and in the adversary's."""
        attacked, found = self.attacked.tolist(), []
        for (_, weight, function), places in zip(self.terms, self.places, strict=True):
            span = slice(places.start, places.stop)
            turns = function.curve and math.isfinite(function.curve.turn)
            ranges = self.ranges[span] if turns else None
            found.append(_curvatures(function, weight > 0, tuple(attacked[span]), ranges))
        return tuple(found)

    @cached_property
    def nonconcave(self) -> tuple[int, ...]:
        """The terms to branch on. In each, only the first argument is the user's."""
        pairs = enumerate(self.curvatures)
        return tuple(term for term, (ours, _) in pairs if Curvature.CONCAVE not in ours)

    @property
    def s_curves(self) -> Sequence[SCurveTerm]:
        """The terms of a form that is not `curved`."""
        return cast(Sequence[SCurveTerm], self.terms)

    def users_curve(self, term: int) -> Univariate | None:
        """A term's curve, if its argument is the user's."""
        return None if self.attacked[self.places[term][0]] else self.terms[term].curve.curve

    @cached_property
    def curved(self) -> bool:
        """Whether any term is more than a positive multiple of an `SCurve` of the user's."""
        return self.attack_arguments is not None or any(
            weight < 0 or not isinstance(function, SCurve) for _, weight, function in self.terms
        )

    @cached_property
    def structure(self) -> frozenset[Structure]:
        """What a solver must be able to take."""
        base, kinds = self.base, {each.curve.kind for each in self.terms}
        present = {
            Structure.INTEGERS: self.user.integer.any(),
            Structure.OWN_CURVE: "" in kinds,
            Structure.CURVED_TERMS: self.curved,
            Structure.UNPRICED_TERMS: base.x.any() or base.y.any() or len(base.xy),
        }
        return frozenset(each for each, there in present.items() if there)

    @cached_property
    def _floors(self) -> Floats | None:
        lows = [each.low for term in self.terms for each in term.curve.domain]
        return np.array(lows) if max(lows, default=-np.inf) > -np.inf else None


@lru_cache(maxsize=256)
def _curvatures(
    function: Function, positive: bool, attacked: tuple[bool, ...], ranges: Sequence[Range] | None
) -> tuple[Curvature, Curvature]:
    """With no ranges, on the whole domain, so that a thousand terms of one kind ask once."""
    ranges = ranges or [(each.low, math.inf) for each in function.domain]
    ours, theirs = (
        function.curvature(ranges, varying) if any(varying) else Curvature.AFFINE
        for varying in ([not each for each in attacked], attacked)
    )
    return (ours, theirs) if positive else (ours.times(-1), theirs.times(-1))
