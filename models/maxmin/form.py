"""The standard form, which every stage game is solved in:

    max over x in X,  min over y in Y:    Σ_j w_j·σ_j(a_j·x + b_j)  +  c₀ + c·x + d·y + xᵀMy

The user picks x, and the adversary y. X and Y are polytopes, and some of x may be whole numbers.
Each weight w_j is positive, and each curve σ_j rises, convex and then concave. The bilinear part
may depend linearly on prices, so that a loop changes numbers and rebuilds nothing.
"""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.maxmin.curves import Quality, Sigmoid
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.sparse import Sparse

Range = tuple[float, float]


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
            constant, x, y = (
                constant + factor * part.constant,
                x + factor * part.x,
                y + factor * part.y,
            )
        products = [(part.xy, f) for part, f in zip(parts, factors, strict=True) if len(part.xy)]
        if len(products) > 1:
            return cls(constant, x, y, Sparse.total(*zip(*products, strict=True)))
        xy, factor = products[0] if products else (first.xy, 1.0)
        return cls(constant, x, y, xy.with_values(factor * xy.values))

    def __call__(self, point: Floats, attack: Floats) -> float:
        return float(self.constant + self.x @ point + self.pressure(point) @ attack)

    def pressure(self, point: Floats) -> Floats:
        """The coefficients of the attack, once the user has chosen."""
        return self.y + self.xy.left(point)

    def against(self, attack: Floats) -> tuple[float, Floats]:
        """The constant and the coefficients of the user's point, once the adversary has chosen."""
        return self.constant + float(self.y @ attack), self.x + self.xy @ attack


class Term(NamedTuple):
    """One curve of the payoff, with its weight."""

    name: str
    weight: float
    curve: Quality


class RobustRow(NamedTuple):
    """A restriction of the user: `slack` is at least 0 whatever the attack, as for a cap on it."""

    name: str
    slack: Bilinear


class Structure(enum.StrEnum):
    """What a game may have, beyond one sigmoid less a priced bilinear term on two polytopes."""

    MIXING = "mixed strategies"
    INTEGERS = "integer variables, such as those of levels"
    OTHER_CURVE_COUNTS = "a payoff with several sigmoids or none"
    OWN_CURVE = "a quality curve in Python code"
    UNPRICED_TERMS = "terms that no price multiplies, such as release_costs or attack_fees"


@dataclass(frozen=True, eq=False)
class StandardForm:
    """Curve j is `terms[j]`, at the argument `(arguments @ x + offsets)[j]`.

    The bilinear part of the payoff is `base` + Σ_k price_k·`priced[k]`. X is `user` and the
    `robust_rows`, and Y is `adversary`.
    """

    user: Polytope
    adversary: Polytope
    terms: tuple[Term, ...]
    arguments: Sparse
    offsets: Floats
    base: Bilinear
    priced: tuple[Bilinear, ...] = ()
    robust_rows: tuple[RobustRow, ...] = ()

    def at(self, prices: Sequence[float]) -> Bilinear:
        """The bilinear part of the payoff at these prices."""
        return Bilinear.total((self.base, *self.priced), (1.0, *prices)) if prices else self.base

    def arguments_at(self, point: Floats) -> list[float]:
        return list((self.arguments @ point + self.offsets).tolist())

    def curves_at(self, point: Floats) -> float:
        """Σ_j w_j·σ_j(a_j·x + b_j)."""
        pairs = zip(self.terms, self.arguments_at(point), strict=True)
        return sum((weight * curve.at(argument) for (_, weight, curve), argument in pairs), 0.0)

    @cached_property
    def ranges(self) -> tuple[Range, ...]:
        """For each curve, the arguments that the user's bounds allow, widened for rounding."""
        matrix, user = self.arguments, self.user
        ends = [matrix.values * bound[matrix.columns] for bound in (user.lower, user.upper)]
        least, most = np.minimum(*ends), np.maximum(*ends)
        low = matrix.row_sums(least - 4e-16 * np.abs(least)) + self.offsets
        high = matrix.row_sums(most + 4e-16 * np.abs(most)) + self.offsets
        return tuple(zip(low.tolist(), high.tolist(), strict=True))

    @cached_property
    def structure(self) -> frozenset[Structure]:
        base = self.base
        present = {
            Structure.INTEGERS: self.user.integer.any(),
            Structure.OTHER_CURVE_COUNTS: len(self.terms) != 1,
            Structure.OWN_CURVE: not all(isinstance(each.curve, Sigmoid) for each in self.terms),
            Structure.UNPRICED_TERMS: base.x.any() or base.y.any() or len(base.xy),
        }
        return frozenset(each for each, there in present.items() if there)
