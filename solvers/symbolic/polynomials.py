"""SymPy expressions as quotients of polynomials, which FLINT factors far faster than SymPy does.

The polynomials' variables are an expression's leaves: its symbols, and whatever else in it is no
sum, product or whole power, such as a root or a logarithm.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, TypeAlias

import flint
import sympy

from privgame.solvers.symbolic import Expr

Factors: TypeAlias = tuple[Expr, tuple[tuple[Expr, int], ...]]

_HIGHEST_POWER = 12


def exact(number: Any) -> Expr:
    """The fraction that a float stands for: 0.1 and 0.3 − 0.2 are 1/10, and 1/3 is a third."""
    if isinstance(number, int | Fraction | flint.fmpq):
        return sympy.Rational(int(number.numerator), int(number.denominator))
    number = float(number)
    if not math.isfinite(number):
        return sympy.sympify(number)
    simple = Fraction(f"{number:.12g}"), Fraction(number).limit_denominator(10**6)
    near = (each for each in simple if abs(each - Fraction(number)) <= 4 * math.ulp(number))
    return exact(next(near, Fraction(repr(number))))


def tidy(expression: Expr) -> Expr:
    """One quotient in lowest terms, factored. It is 0 if the expression cancels to nothing."""
    constant, powers = factors(expression)
    return sympy.Mul(constant, *(factor**power for factor, power in powers))


@functools.lru_cache(maxsize=20_000)
def factors(expression: Expr) -> Factors:
    """A fraction, and the irreducible factors with their powers, negative in the denominator."""
    if expression.is_Rational:
        return expression, ()
    ring = _Ring(expression)
    if ring.top.is_zero():
        return sympy.S.Zero, ()
    (above, upper), (below, lower) = ring.top.factor(), ring.bottom.factor()
    powers = [*upper, *((factor, -power) for factor, power in lower)]
    constant = exact(above / below)
    return constant, tuple((ring.expression(each), int(power)) for each, power in powers)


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


def is_exponential(leaf: Expr) -> bool:
    return leaf is sympy.E or isinstance(leaf, sympy.exp)


def as_whole_power(root: Expr) -> tuple[Expr, int]:
    """u^(3/2) as √u and 3."""
    return root.base ** sympy.Rational(1, root.exp.q), root.exp.p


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


def _common_bases(found: Iterable[Expr]) -> dict[Expr, list[tuple[Expr, int]]]:
    """Exponentials as powers of common bases, so that exp(2a + b) is known to be exp(a)²·exp(b)."""
    terms = {
        leaf: [each.as_coeff_Mul(rational=True) for each in exponent_terms(leaf.as_base_exp()[1])]
        for leaf in found
        if is_exponential(leaf)
    }
    multiples = defaultdict(list)
    for multiple, term in itertools.chain(*terms.values()):
        multiples[term].append(abs(multiple))

    def as_power(multiple: Expr, term: Expr) -> tuple[Expr, int]:
        unit = functools.reduce(sympy.gcd, multiples[term])
        unit = unit if max(multiples[term]) <= _HIGHEST_POWER * unit else abs(multiple)
        return sympy.exp(unit * term), int(multiple / unit)

    return {leaf: [as_power(*each) for each in own] for leaf, own in terms.items() if own}


@functools.lru_cache(maxsize=2_000)
def exponent_terms(argument: Expr) -> tuple[Expr, ...]:
    """Terms that add up to an expression, and are the same however it is written."""
    ring = _Ring(argument)
    top, bottom = (each / ring.bottom.leading_coefficient() for each in (ring.top, ring.bottom))
    whole, rest, below = map(ring.expression, (*divmod(top, bottom), bottom))
    terms = (*sympy.Add.make_args(whole), *(each / below for each in sympy.Add.make_args(rest)))
    return tuple(each for each in terms if each != 0)


class _Ring:
    """An expression as `top` over `bottom`, two polynomials in its leaves with no common factor."""

    def __init__(self, expression: Expr) -> None:
        found = {*leaves(expression)}
        waiting = [*found]
        while waiting:
            if is_root(leaf := waiting.pop()):
                waiting += leaves(leaf.base)
            found.add(leaf)
        self._powers = {
            leaf: [as_whole_power(leaf) if is_root(leaf) else (leaf, 1)] for leaf in found
        } | _common_bases(found)
        # A symbol is the power of its own root, so that a − 1 has the factor √a − 1.
        for leaf in sorted(filter(is_root, found), key=sympy.default_sort_key):
            if leaf.base.is_Symbol:
                self._powers[leaf.base] = [(self._powers[leaf][0][0], leaf.exp.q)]
        # Outer roots come first, so that dividing by r² − u takes out the powers of r.
        self._variables = sorted(
            {variable for each in self._powers.values() for variable, _ in each},
            key=lambda leaf: (-sum(map(is_root, leaf.atoms(sympy.Pow))), leaf.sort_key()),
        )
        self._context = flint.fmpq_mpoly_ctx.get(("x", max(len(self._variables), 1)), "lex")
        self._generators = dict(zip(self._variables, self._context.gens(), strict=False))
        top, bottom = self._quotient(expression)
        for root in filter(is_root, self._variables):
            above, below = self._quotient(root.base)
            if below.is_constant() and not root.base.is_Symbol:
                identity = self._generators[root] ** root.exp.q * below - above
                top, bottom = top % identity, bottom % identity
        if bottom.is_zero():
            raise ZeroDivisionError(f"{expression} divides by zero")
        common = top.gcd(bottom)
        self.top, self.bottom = top / common, bottom / common

    def expression(self, polynomial: Any) -> Expr:
        terms = (
            sympy.Mul(
                exact(factor),
                *(v ** int(p) for v, p in zip(self._variables, powers, strict=False) if p),
            )
            for powers, factor in polynomial.terms()
        )
        return sympy.Add(*terms)

    def _quotient(self, expression: Expr) -> tuple[Any, Any]:
        top = bottom = self._context.constant(1)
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
