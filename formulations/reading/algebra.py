"""Expressions in one normal form, whichever library and spelling they came from.

A `Sum` is an affine part plus weighted products of curves, each of an affine argument. Nested
functions are undone by identities as they are met, so log((a + b)/b) and log(1 + a/b) both become
log(a + b) − log(b). What has no such form raises `Outside`. Variables are numbers.
"""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple, Self

from privgame.models.errors import InputError
from privgame.models.maxmin.terms import kinds
from privgame.models.maxmin.terms.function import Univariate
from privgame.models.maxmin.terms.sigmoid import Sigmoid
from privgame.models.maxmin.terms.univariate import Absolute, Exp, Log, Softplus
from privgame.models.wording import shortened

ABS, EXP, LOG, SIGMOID, SOFTPLUS = Absolute(), Exp(), Log(), Sigmoid(), Softplus()
# Numbers that differ by less than this share of their size were equal before they were rounded.
ROUNDING = 1e-13
_MOST_PRODUCTS = 1_000_000


class Outside(Exception):
    """An expression is outside the standard form. The message says why."""

    def at(self, source: "Source") -> InputError:
        return InputError(
            f"{source}, which is outside the standard form: {self}. No rule gives its curvature in "
            "the user's or the adversary's variables."
        )


class Source(NamedTuple):
    """Where a product was written: the component's name, and the library's own expression."""

    owner: str
    node: object

    def __str__(self) -> str:
        return f"{self.owner} holds {shortened(self.node)}"


class Affine(NamedTuple):
    """Σ coefficient·variable + constant, with its (variable, coefficient) pairs in order."""

    terms: tuple[tuple[int, float], ...]
    constant: float = 0.0

    def times(self, factor: float, plus: float = 0.0) -> "Affine":
        terms = tuple([(at, factor * a) for at, a in self.terms])
        return Affine(terms, factor * self.constant + plus)

    def plus(self, other: "Affine", factor: float = 1.0) -> "Affine":
        """self + factor·other, in which what cancels is exactly 0."""
        terms = dict(self.terms)
        for at, a in other.terms:
            terms[at] = cancelled(terms.get(at, 0.0), factor * a)
        kept = tuple(sorted(each for each in terms.items() if each[1]))
        return Affine(kept, cancelled(self.constant, factor * other.constant))

    def ratio(self, other: "Affine") -> float | None:
        """The factor that turns the other's coefficients into these, if there is one."""
        if len(self.terms) != len(other.terms) or not self.terms:
            return None
        factor = self.terms[0][1] / other.terms[0][1]
        pairs = zip(self.terms, other.terms, strict=True)
        differs = any(i != j or cancelled(a, -factor * b) for (i, a), (j, b) in pairs)
        return None if differs else factor


ONE = Affine((), 1.0)


class Factor(NamedTuple):
    """curve(argument) to a power. With no curve, it is the argument itself to that power."""

    curve: Univariate | None
    argument: Affine
    power: float = 1.0


class Product(NamedTuple):
    weight: float
    factors: tuple[Factor, ...]
    source: Source | None = None


class Sum:
    """Operators make a new one, and the methods change it in place."""

    __slots__ = ("constant", "linear", "products")

    def __init__(self, constant: float = 0.0, linear: Iterable[tuple[int, float]] = ()) -> None:
        self.constant, self.linear = constant, dict(linear)
        self.products: list[Product] = []

    @classmethod
    def of(cls, weight: float, *factors: Factor) -> "Sum":
        """One product."""
        made = cls()
        made.add_product(weight, factors)
        return made

    @property
    def is_constant(self) -> bool:
        return not (self.products or any(self.linear.values()))

    @property
    def affine(self) -> Affine:
        """The part without the products."""
        terms = sorted([each for each in self.linear.items() if each[1]])
        return Affine(tuple(terms), self.constant)

    def add(self, other: "Sum", factor: float = 1.0, source: Source | None = None) -> Self:
        """Add a multiple of another. Its products that have no source get this one."""
        if factor:
            self.add_affine(other.linear.items(), other.constant, factor)
            for weight, factors, known in other.products:
                self.products.append(Product(factor * weight, factors, known or source))
        return self

    def found_in(self, source: Source) -> Self:
        """Give this source to the products that have none."""
        self.products = [Product(*each[:2], each.source or source) for each in self.products]
        return self

    def add_affine(
        self, terms: Iterable[tuple[int, float]], constant: float, factor: float
    ) -> None:
        linear = self.linear
        self.constant += factor * constant
        for at, a in terms:
            linear[at] = linear.get(at, 0.0) + factor * a

    def add_product(self, weight: float, factors: tuple[Factor, ...]) -> None:
        if not factors:
            self.constant += weight
        elif len(factors) == 1 and factors[0].curve is None and factors[0].power == 1:
            self.add_affine(*factors[0].argument, weight)
        else:
            self.products.append(Product(weight, factors))

    def __add__(self, other: "Sum | float") -> "Sum":
        return Sum().add(self).add(as_sum(other))

    def __sub__(self, other: "Sum | float") -> "Sum":
        return Sum().add(self).add(as_sum(other), -1.0)

    def __neg__(self) -> "Sum":
        return Sum().add(self, -1.0)

    def __mul__(self, other: "Sum | float") -> "Sum":
        if not isinstance(other, Sum):
            return Sum().add(self, float(other))
        if other.is_constant or self.is_constant:
            return self * other.constant if other.is_constant else other * self.constant
        made, left, right = Sum(), self._parts(), other._parts()
        if len(left) * len(right) > _MOST_PRODUCTS:
            raise Outside("it multiplies two long sums of curves")
        for weight, factors, _ in left:
            for other_weight, other_factors, _ in right:
                made.add_product(*_merged(weight * other_weight, factors, other_factors))
        return made

    __radd__, __rmul__ = __add__, __mul__

    def _parts(self) -> list[Product]:
        affine = self.affine
        if affine.terms:
            return [Product(1.0, (Factor(None, affine),)), *self.products]
        return [Product(self.constant, ()), *self.products] if self.constant else self.products


def as_sum(value: Sum | float) -> Sum:
    return value if isinstance(value, Sum) else Sum(float(value))


def cancelled(first: float, second: float) -> float:
    """Their sum, which is 0 if only rounding is left of it."""
    total = first + second
    return 0.0 if abs(total) < ROUNDING * abs(first) else total


def divide(above: Sum, below: Sum) -> Sum:
    return above * power(below, -1.0)


def power(base: Sum, exponent: float) -> Sum:
    if base.is_constant:
        return Sum(math.pow(base.constant, exponent))
    if exponent in (0, 1):
        return base if exponent else Sum(1.0)
    if exponent == 2 and len(base._parts()) > 1:
        return base * base
    weight, factors, _ = _as_product(base)
    raised = []
    for curve, argument, old in factors:
        if curve is EXP:
            raised.append(Factor(EXP, argument.times(exponent)))
        elif curve == ABS or (curve is None and old % 2 == 0):  # √(u²) is |u|, and |u|² is u².
            raised.append(Factor(ABS if old * exponent % 2 else None, argument, old * exponent))
        else:
            raised.append(Factor(curve, argument, old * exponent))
    return Sum.of(math.pow(weight, exponent), *raised)


def exp(argument: Sum) -> Sum:
    affine = argument.affine
    made = Sum.of(1.0, Factor(EXP, affine)) if affine.terms else Sum(math.exp(affine.constant))
    for weight, ((curve, inner, times), *others), _ in argument.products:
        if others or times != 1 or curve not in (LOG, SOFTPLUS):
            raise Outside("the argument of exp must be linear")
        undone = (None, inner, weight) if curve is LOG else (SIGMOID, inner.times(-1.0), -weight)
        made *= Sum.of(1.0, Factor(*undone))
    return made


def log(argument: Sum) -> Sum:
    if argument.is_constant:
        return Sum(math.log(argument.constant))
    weight, factors, _ = _as_product(argument)
    made = Sum(math.log(weight))
    for curve, inner, times in factors:
        if curve is None:
            made.add_product(times, (Factor(LOG, inner),))
        elif curve is EXP:
            made.add_affine(*inner, 1.0)
        elif curve is SIGMOID:
            made.add_product(-times, (Factor(SOFTPLUS, inner.times(-1.0)),))
        else:
            raise Outside("the argument of log must be linear, or a ratio of two linear parts")
    return made


def apply(curve: Univariate, argument: Sum) -> Sum:
    if argument.products:
        raise Outside(f"the argument of {curve.kind} must be linear")
    if argument.is_constant:
        return Sum(curve.at(argument.constant))
    return Sum.of(1.0, Factor(curve, argument.affine))


def relative_entropy(u: Sum, v: Sum) -> Sum:
    return Sum() if u.is_constant and not u.constant else u * (log(u) - log(v))


def extreme(sign: float, *parts: Sum) -> Sum:
    """The largest of the parts if the sign is 1, and the least if it is −1."""
    fixed = [sign * each.constant for each in parts if each.is_constant]
    rest = [each for each in parts if not each.is_constant]
    if fixed:
        rest.append(Sum(sign * max(fixed)))
    if len(rest) > 2 or any(each.products for each in rest):
        raise Outside(
            "only the larger or the smaller of two linear parts is a term. For the worst of "
            "several, let the other player weigh them, with weights that sum to 1"
        )
    return (rest[0] + rest[-1] + sign * apply(ABS, rest[0] - rest[-1])) * 0.5


@cache
def functions() -> dict[str, Callable[..., Sum]]:
    """Functions by their names in Pyomo and CVXPY, with those that a kind of term adds."""
    named: dict[str, Callable[..., Sum]] = {
        spelling: partial(apply, kind())
        for kind in kinds().values()
        if issubclass(kind, Univariate)
        for spelling in kind.spellings
    }
    return named | {
        "exp": exp,
        "log": log,
        "log10": lambda u: log(u) * (1 / math.log(10)),
        "log1p": lambda u: log(u + 1),
        "sqrt": lambda u: power(u, 0.5),
        "tanh": lambda u: 2 * apply(SIGMOID, 2 * u) - 1,
        "cosh": lambda u: (exp(u) + exp(-u)) * 0.5,
        "entr": lambda u: -relative_entropy(u, Sum(1.0)),
        "rel_entr": relative_entropy,
        "kl_div": lambda u, v: relative_entropy(u, v) - u + v,
        "maximum": lambda *parts: extreme(1.0, *parts),
        "minimum": lambda *parts: extreme(-1.0, *parts),
    }


def _merged(
    weight: float, factors: tuple[Factor, ...], more: tuple[Factor, ...]
) -> tuple[float, tuple[Factor, ...]]:
    """A product in which powers of one base are one factor, and so are all exponentials."""
    kept = list(factors)
    for new in more:
        for at, old in enumerate(kept):
            if old.curve is EXP and new.curve is EXP:
                both = old.argument.plus(new.argument)
                kept[at : at + 1] = [Factor(EXP, both)] * bool(both.terms)
                weight *= 1.0 if both.terms else math.exp(both.constant)
                break
            if old[:2] == new[:2]:
                times = old.power + new.power
                kept[at : at + 1] = [Factor(old.curve, old.argument, times)] * bool(times)
                break
        else:
            kept.append(new)
    curves = {each.curve: each for each in kept if each.curve is not None and each.power == 1}
    if EXP in curves and SIGMOID in curves:  # e⁻ᵘ·σ(u) is σ(−u).
        rising = curves[SIGMOID].argument
        if not (both := rising.plus(curves[EXP].argument)).terms:
            kept = [each for each in kept if each not in (curves[EXP], curves[SIGMOID])]
            kept.append(Factor(SIGMOID, rising.times(-1.0)))
            weight *= math.exp(both.constant)
    return weight, tuple(kept)


def _as_product(whole: Sum) -> Product:
    """A sum as one product, as a power or a logarithm needs it."""
    parts = whole._parts()
    if len(parts) == 1:
        return parts[0]
    if len(parts) == 2 and all(each.curve is EXP for part in parts for each in part.factors):
        (a, first, _), (b, second, _) = parts
        if a * b > 0:  # a·eᵘ + b·eᵛ is a·eᵘ / σ(u − v + log(a/b)).
            odds = (first[0].argument if first else Affine(())).plus(second[0].argument, -1.0)
            if not odds.terms:
                return Product(a + b * math.exp(-odds.constant), first)
            return Product(a, (*first, Factor(SIGMOID, odds.times(1.0, math.log(a / b)), -1.0)))
    if not any(whole.linear.values()):
        weight, (last, *others), _ = parts[-1]
        is_sigmoid = not others and last.curve == SIGMOID and last.power == 1
        if is_sigmoid and len(parts) == 2 and weight == -whole.constant:  # 1 − σ(u) is σ(−u).
            return Product(-weight, (Factor(SIGMOID, last.argument.times(-1.0)),))
        for below in (
            each for each in parts[-1].factors if each.curve is None and each.power == -1
        ):
            above = whole * Sum.of(1.0, Factor(None, below.argument))
            if not above.products:
                return (above * Sum.of(1.0, below))._parts()[0]
    raise Outside("a sum of curves stands inside another function, or is divided by")
