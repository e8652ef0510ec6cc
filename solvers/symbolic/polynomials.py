"""SymPy expressions as quotients of polynomials, which FLINT factors far faster than SymPy does.

The polynomials' variables are an expression's leaves: its symbols, and whatever else in it is no
sum, product or whole power, such as a root or a logarithm.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import flint
import sympy

Expr: TypeAlias = Any
Boolean: TypeAlias = Any
Symbol: TypeAlias = Any
Point: TypeAlias = dict[Symbol, Expr]
Factors: TypeAlias = tuple[Expr, tuple[tuple[Expr, int], ...]]

_HIGHEST_POWER = 12
_UNDEFINED = (sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I)


def exact(number: Any) -> Expr:
    """The fraction that a float stands for: 0.1 and 0.3 − 0.2 are 1/10, and 1/3 is a third."""
    if isinstance(number, int | Fraction):
        return sympy.Rational(number.numerator, number.denominator)
    number = float(number)
    if not math.isfinite(number):
        return sympy.sympify(number)
    simple = Fraction(f"{number:.12g}"), Fraction(number).limit_denominator(10**6)
    near = (each for each in simple if abs(each - Fraction(number)) <= 4 * math.ulp(number))
    return exact(next(near, Fraction(repr(number))))


def put(condition: Boolean, values: Mapping[Symbol, Expr]) -> Boolean:
    """A condition with values put in. A relation that is then undefined is false."""
    if not condition.args:
        return condition
    if not condition.is_Relational:
        parts = [put(each, values) for each in condition.args]
        if condition.func in (sympy.And, sympy.Or):
            return all_of(parts) if condition.func is sympy.And else any_of(parts)
        return negation(*parts) if condition.func is sympy.Not else condition.func(*parts)
    sides = [side.xreplace(values) for side in condition.args]
    if any(side.has(*_UNDEFINED) for side in sides):
        return sympy.false
    return relation(condition.func, *sides)


def relation(kind: Any, left: Expr, right: Expr = sympy.S.Zero) -> Boolean:
    """A relation as it is written, unless both sides are fractions.

    SymPy would take √a ≥ 0 to be true even where a < 0, and is slow to find that it cannot tell.
    """
    return kind(left, right, evaluate=bool(left.is_Rational and right.is_Rational))


def all_of(conditions: Iterable[Boolean]) -> Boolean:
    return _joined(sympy.And, conditions)


def any_of(conditions: Iterable[Boolean]) -> Boolean:
    """Unlike `Or`, it does not take `u < 0` or `u ≥ 0` to be true where u is undefined."""
    return _joined(sympy.Or, conditions)


def negation(condition: Boolean) -> Boolean:
    """Unlike `~`, it is true where a relation is undefined."""
    return sympy.Not(condition, evaluate=not condition.args)


def parts_of(condition: Boolean, kind: Any = sympy.And) -> tuple[Boolean, ...]:
    return tuple(condition.args) if isinstance(condition, kind) else (condition,)


def _joined(kind: Any, conditions: Iterable[Boolean]) -> Boolean:
    parts = dict.fromkeys(part for each in conditions for part in parts_of(sympy.S(each), kind))
    parts.pop(kind.identity, None)
    if kind.zero in parts:
        return kind.zero
    if len(parts) < 2:
        return next(iter(parts), kind.identity)
    # The constructors ignore evaluate=False.
    joined = sympy.Basic.__new__(kind, *parts)
    joined._argset = frozenset(parts)
    return joined


def tidy(expression: Expr) -> Expr:
    """One quotient in lowest terms, factored. It is 0 if the expression cancels to nothing."""
    constant, powers = factors(expression)
    return sympy.Mul(constant, *(factor**power for factor, power in powers))


@functools.lru_cache(maxsize=20_000)
def factors(expression: Expr) -> Factors:
    """A fraction, and the irreducible factors with their powers, negative in the denominator."""
    if expression.is_Rational:
        return expression, ()
    ring = Ring([expression])
    return ring.factored(*ring.quotient(expression))


def leaves(expression: Expr) -> Iterator[Expr]:
    if expression.is_Add or expression.is_Mul:
        for each in expression.args:
            yield from leaves(each)
    elif expression.is_Pow and expression.exp.is_Integer:
        yield from leaves(expression.base)
    elif not expression.is_Rational:
        yield expression


def is_root(leaf: Expr) -> bool:
    return bool(leaf.is_Pow and leaf.exp.is_Rational and not leaf.exp.is_Integer)


def grouped(polynomial: Expr, is_key: Callable[[Expr], bool]) -> dict[Expr, Expr]:
    """The coefficient of each product of those factors that are keys."""
    groups: dict[Expr, list[Expr]] = {}
    for term in sympy.Add.make_args(polynomial):
        keys, others = sympy.sift(sympy.Mul.make_args(term), is_key, binary=True)
        groups.setdefault(sympy.Mul(*keys), []).append(sympy.Mul(*others))
    return {key: sympy.Add(*terms) for key, terms in groups.items()}


@functools.lru_cache(maxsize=20_000)
def of_like_sign(polynomial: Expr) -> Expr | None:
    """Something simpler that has a polynomial's sign wherever that is defined, if there is any.

    A sum of logarithms is exponentiated, and two terms with roots are raised to a power.
    """
    terms = grouped(polynomial, lambda each: each.has(sympy.log))
    rest = terms.pop(sympy.S.One, sympy.S.Zero)
    small = all(k.is_Integer and abs(k) <= _HIGHEST_POWER for k in terms.values())
    if terms and small and all(isinstance(each, sympy.log) for each in terms):
        return sympy.Mul(*(each.args[0] ** k for each, k in terms.items())) - sympy.exp(-rest)
    terms = grouped(polynomial, is_root)
    degrees = [each.exp.q for key in terms for each in sympy.Mul.make_args(key) if is_root(each)]
    if len(terms) == 2 and sum(degrees) > 2 and (k := sympy.ilcm(1, *degrees)) <= _HIGHEST_POWER:
        return sympy.Add(
            *(roots**k * c ** (k - 1) * (c if k % 2 else abs(c)) for roots, c in terms.items())
        )
    return None


class _Exponentials:
    """Common bases for exponentials, so that exp(2a + b) is known to be exp(a)²·exp(b)."""

    def __init__(self, among: Iterable[Expr]) -> None:
        multiples: dict[Expr, list[Expr]] = {}
        for term, multiple in (pair for leaf in among for pair in self._terms(leaf)):
            multiples.setdefault(term, []).append(abs(multiple))
        self._units = {
            term: unit
            for term, each in multiples.items()
            for unit in [functools.reduce(sympy.gcd, each)]
            if max(each) <= _HIGHEST_POWER * unit
        }

    def split(self, leaf: Expr) -> list[tuple[Expr, int]]:
        """The arguments of an exponential's bases, with their powers. Empty for another leaf."""
        split = []
        for term, multiple in self._terms(leaf):
            unit = self._units.get(term, abs(multiple))
            split.append((unit * term, int(multiple / unit)))
        return split

    @staticmethod
    def _terms(leaf: Expr) -> list[tuple[Expr, Expr]]:
        if leaf is not sympy.E and not isinstance(leaf, sympy.exp):
            return []
        terms = exponent_terms(leaf.as_base_exp()[1])
        return [each.as_coeff_Mul(rational=True)[::-1] for each in terms]


@functools.lru_cache(maxsize=2_000)
def exponent_terms(argument: Expr) -> tuple[Expr, ...]:
    """Terms that add up to an expression, and are the same however it is written."""
    ring = Ring([argument])
    top, bottom = ring.quotient(argument)
    common = top.gcd(bottom) * bottom.leading_coefficient()
    whole, rest = map(ring.expression, divmod(top / common, bottom / common))
    below = ring.expression(bottom / common)
    terms = (*sympy.Add.make_args(whole), *(each / below for each in sympy.Add.make_args(rest)))
    return tuple(each for each in terms if each != 0)


class Ring:
    """The polynomials in the leaves of some expressions."""

    def __init__(self, expressions: Iterable[Expr]) -> None:
        found = {leaf for each in expressions for leaf in leaves(each)}
        waiting = [*found]
        while waiting:
            if is_root(leaf := waiting.pop()):
                waiting += leaves(leaf.base)
            found.add(leaf)
        exponentials = _Exponentials(found)
        self._powers = {
            leaf: [(leaf.base ** sympy.Rational(1, leaf.exp.q), leaf.exp.p)]
            if is_root(leaf)
            else [(sympy.exp(base), power) for base, power in exponentials.split(leaf)]
            or [(leaf, 1)]
            for leaf in found
        }
        # A symbol is the power of its own root, so that a − 1 has the factor √a − 1.
        for leaf in sorted(filter(is_root, found), key=sympy.default_sort_key):
            if leaf.base.is_Symbol:
                self._powers[leaf.base] = [(self._powers[leaf][0][0], leaf.exp.q)]
        # Outer roots come first, so that dividing by r² − u takes out the powers of r.
        self._variables = sorted(
            {variable for each in self._powers.values() for variable, _ in each},
            key=lambda leaf: (-sum(map(is_root, leaf.atoms(sympy.Pow))), leaf.sort_key()),
        )
        self.context = flint.fmpq_mpoly_ctx.get(("x", max(len(self._variables), 1)), "lex")
        self._generators = dict(zip(self._variables, self.context.gens(), strict=False))
        self._identities = [
            self._generators[root] ** root.exp.q * bottom - top
            for root in filter(is_root, self._variables)
            for top, bottom in [self._quotient(root.base)]
            if bottom.is_constant() and not root.base.is_Symbol
        ]

    def quotient(self, expression: Expr) -> tuple[Any, Any]:
        """A numerator and a denominator, which may share factors."""
        top, bottom = self._quotient(expression)
        for identity in self._identities:
            top, bottom = top % identity, bottom % identity
        if bottom.is_zero():
            raise ZeroDivisionError(f"{expression} divides by zero")
        return top, bottom

    def factored(self, top: Any, bottom: Any) -> Factors:
        if top.is_zero():
            return sympy.S.Zero, ()
        common = top.gcd(bottom)
        (above, upper), (below, lower) = (top / common).factor(), (bottom / common).factor()
        powers = [*upper, *((factor, -power) for factor, power in lower)]
        constant = sympy.Rational(int((above / below).p), int((above / below).q))
        return constant, tuple((self.expression(each), int(power)) for each, power in powers)

    def expression(self, polynomial: Any) -> Expr:
        return sympy.Add(
            *(
                sympy.Mul(
                    sympy.Rational(int(factor.p), int(factor.q)),
                    *(v ** int(p) for v, p in zip(self._variables, powers, strict=False) if p),
                )
                for powers, factor in polynomial.terms()
            )
        )

    def _quotient(self, expression: Expr) -> tuple[Any, Any]:
        top = bottom = self.context.constant(1)
        if expression.is_Rational:
            return top * flint.fmpq(expression.p, expression.q), bottom
        if expression.is_Add:
            top = top * 0
            for above, below in map(self._quotient, expression.args):
                common = bottom.gcd(below)
                top = top * (below / common) + above * (bottom / common)
                bottom = bottom * (below / common)
            return top, bottom
        if expression in self._powers:
            parts = [((self._generators[v], top), power) for v, power in self._powers[expression]]
        elif expression.is_Mul:
            parts = [(self._quotient(each), 1) for each in expression.args]
        else:
            parts = [(self._quotient(expression.base), int(expression.exp))]
        for pair, power in parts:
            above, below = pair if power > 0 else pair[::-1]
            top, bottom = top * above ** abs(power), bottom * below ** abs(power)
        return top, bottom
