"""Conditions on real numbers as SMT-LIB, in the logic of polynomial inequalities (QF_NRA).

A relation is false where a part of it is undefined, and it is written with its denominators
cleared. Each root, absolute value and extreme gets a variable, which is defined only where the
operation is. Each exponential and logarithm gets one too, with some true facts about it: so a
script that has no solution proves its claim, while a solution may be spurious.
"""

import functools
import itertools
from collections.abc import Iterator
from fractions import Fraction

import sympy

from privgame.solvers.symbolic import Boolean, Expr
from privgame.solvers.symbolic.numerics import enclosure
from privgame.solvers.symbolic.polynomials import (
    as_whole_power,
    exponent_terms,
    factors,
    grouped,
    is_exponential,
    is_root,
    leaves,
    of_like_sign,
    tidy,
)

_OPERATORS = {"==": "=", "!=": "distinct", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_CONNECTIVES = {sympy.And: "and", sympy.Or: "or", sympy.Not: "not", sympy.Implies: "=>"}
_CONNECTIVES |= {sympy.ITE: "ite", sympy.Xor: "xor"}


class UntranslatableError(Exception):
    """An expression holds something that real arithmetic cannot state."""


class Script:
    """Assertions, and the variables that they need.

    In a `coarse` script, each whole factor that holds an exponential or a logarithm of a symbol is
    one variable, about which nothing is known. They are listed in `opaque`. A coefficient such as
    e/(1 + e)² is one variable too, between close bounds.
    """

    def __init__(self, coarse: bool = False) -> None:
        self.opaque: dict[Expr, str] = {}
        self.names: dict[Expr, str] = {}
        self._coarse = coarse
        # Pairs of terms, of which the second is exp of the first wherever it is positive.
        self._on_graph: list[tuple[str, str]] = []
        self._has_logarithms = False
        self.is_algebraic = True
        """Whether every solution of the script is a true one."""
        self._lines: list[str] = []
        self._declared: list[str] = []
        self._reciprocals: dict[str, str] = {}
        self._constants: dict[Expr, str] = {}
        self._atoms: dict[Boolean, str] = {}
        self._exponentials: dict[Expr, str] = {}

    def __str__(self) -> str:
        declared = (f"(declare-const {name} Real)" for name in self._declared)
        return "\n".join(["(set-logic QF_NRA)", *declared, *self._lines, "(check-sat)\n"])

    @property
    def is_slow(self) -> bool:
        """Z3 is slow with logarithms and irrational constants, and seldom needs them in detail."""
        return self._has_logarithms or not self._on_graph

    def state(self, assertion: str, comment: str) -> None:
        self._lines.append(f"(assert {assertion}) ; {comment}")

    def truth(self, condition: Boolean) -> str:
        if condition in (sympy.true, sympy.false):
            return str(condition).lower()
        if condition.func in _CONNECTIVES:
            return _apply(_CONNECTIVES[condition.func], *map(self.truth, condition.args))
        if not condition.is_Relational:
            raise UntranslatableError(f"{condition} is no relation between real numbers")
        if condition not in self._atoms:
            needs = dict.fromkeys(each for side in condition.args for each in self._needs(side))
            sign = self._compared(condition.lhs - condition.rhs, _OPERATORS[condition.rel_op])
            self._atoms[condition] = _apply("and", *needs, sign)
        return self._atoms[condition]

    def _needs(self, expression: Expr) -> Iterator[str]:
        """What must hold for an expression to be defined."""
        if expression in (sympy.nan, sympy.zoo, sympy.I):
            yield "false"
        for each in expression.args:
            yield from self._needs(each)
        if isinstance(expression, sympy.log):
            yield self._compared(expression.args[0], ">")
        elif is_root(expression):
            yield self._compared(expression.base, ">" if expression.exp < 0 else ">=")
        elif expression.is_Pow and expression.exp.is_negative:
            yield self._compared(expression.base, "distinct")

    def _compared(self, expression: Expr, operator: str) -> str:
        """An expression against 0, where it is defined."""
        try:
            sign = self._sign(expression)
        except ZeroDivisionError:
            return "false"
        return f"({operator} {sign} 0)"

    def _sign(self, expression: Expr) -> str:
        """A term with the sign of an expression. A quotient has that of a product."""
        constant, powers = factors(_normal(expression))
        terms = [self._factor(each) for each, power in powers for _ in range(2 - power % 2)]
        return _apply("*", _numeral(sympy.sign(constant)), *terms)

    def _factor(self, factor: Expr) -> str:
        if (simpler := of_like_sign(factor)) is not None:
            return self._sign(simpler)
        if not self._coarse:
            return self._term(factor)
        if not is_transcendental(factor):
            return self._with_plain_constants(factor)
        if factor not in self.opaque:
            self.opaque[factor], self.is_algebraic = self._declare(), False
            for symbol in factor.free_symbols:
                self._term(symbol)
        return self.opaque[factor]

    def _with_plain_constants(self, factor: Expr) -> str:
        """A factor over its first coefficient, with one bounded variable for each of the others."""
        terms = grouped(factor, lambda each: bool(each.free_symbols))
        unit = terms[max(terms, key=sympy.default_sort_key)]
        ends = enclosure(unit, {}) if factor.has(sympy.E, sympy.exp, sympy.log) else None
        if not ends or ends[0] <= 0 <= ends[1]:
            return self._term(factor)
        parts, unit = [], unit if ends[0] > 0 else -unit
        for monomial, coefficient in terms.items():
            ratio = tidy(coefficient / unit)
            if ratio not in self._constants:
                ends = None if ratio.is_Rational else enclosure(ratio, {})
                self._constants[ratio] = self._between(ends) if ends else self._term(ratio)
            parts.append(_apply("*", self._constants[ratio], self._term(monomial)))
        return _apply("+", *parts)

    def _between(self, ends: tuple[Fraction, Fraction], name: str = "") -> str:
        name, self.is_algebraic = name or self._declare("c"), False
        self.state(f"(<= {_numeral(ends[0])} {name} {_numeral(ends[1])})", "a constant")
        return name

    def _term(self, expression: Expr) -> str:
        """A term that equals an expression, where that is defined."""
        if expression.is_Rational:
            return _numeral(expression)
        if expression.is_Add or expression.is_Mul:
            return _apply("+" if expression.is_Add else "*", *map(self._term, expression.args))
        if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
            return _apply("*", *[self._term(expression.base)] * int(expression.exp))
        if expression.is_Pow and expression.exp.is_Rational and expression.exp < 0:
            return self._reciprocal(self._term(expression.base**-expression.exp))
        if is_root(expression) and expression.exp.p > 1:
            root, power = as_whole_power(expression)
            return _apply("*", *[self._term(root)] * power)
        if is_exponential(expression):
            bases = (
                self._reciprocal(self._exp(-each))
                if each.as_coeff_Mul()[0] < 0
                else self._exp(each)
                for each in exponent_terms(expression.as_base_exp()[1])
            )
            return _apply("*", *bases)
        if expression not in self.names:
            self.names[expression] = self._declare(expression.name if expression.is_Symbol else "t")
            self._define(expression, self.names[expression])
        return self.names[expression]

    def _declare(self, stem: str = "t") -> str:
        readable = stem if stem.isascii() and stem.isidentifier() else "v"
        self._declared.append(f"{readable}.{len(self._declared) + 1}")
        return self._declared[-1]

    def _define(self, leaf: Expr, name: str) -> None:
        if leaf.is_Symbol:
            return
        term = self._term
        if is_root(leaf):
            base, power = term(leaf.base), _apply("*", *[name] * leaf.exp.q)
            self.state(f"(and (>= {name} 0) (or (< {base} 0) (= {power} {base})))", "a root")
        elif isinstance(leaf, sympy.log):
            self._add_to_graph(name, term(leaf.args[0]), leaf, is_log=True)
        elif isinstance(leaf, sympy.Abs):
            inner = term(leaf.args[0])
            self.state(f"(= {name} (ite (>= {inner} 0) {inner} (- {inner})))", "abs")
        elif isinstance(leaf, sympy.Min | sympy.Max):
            parts, order = [*map(term, leaf.args)], "<=" if leaf.func is sympy.Min else ">="
            attained = _apply("or", *(f"(= {name} {each})" for each in parts))
            self.state(
                _apply("and", attained, *(f"({order} {name} {each})" for each in parts)),
                "an extreme",
            )
        elif leaf is sympy.pi:
            self._between((Fraction("3.14159265358979"), Fraction("3.1415926535898")), name)
        elif leaf not in (sympy.nan, sympy.zoo, sympy.I):
            raise UntranslatableError(f"real arithmetic cannot state {leaf}")

    def _reciprocal(self, term: str) -> str:
        if term not in self._reciprocals:
            name = self._reciprocals[term] = self._declare()
            self.state(f"(or (= {term} 0) (= (* {name} {term}) 1))", "a reciprocal")
        return self._reciprocals[term]

    def _exp(self, argument: Expr) -> str:
        if argument not in self._exponentials:
            name = self._declare()
            self.state(f"(> {name} 0)", "exp is positive")
            for other, known in self._exponentials.items() if argument.free_symbols else ():
                if (ratio := argument / other).is_Rational and 0 < ratio.p * ratio.q <= 24:
                    powers = _apply("*", *[name] * ratio.q), _apply("*", *[known] * ratio.p)
                    self.state(_apply("=", *powers), "exp of a multiple")
            self._exponentials[argument] = name
            self._add_to_graph(self._term(argument), name, sympy.exp(argument), is_log=False)
        return self._exponentials[argument]

    def _add_to_graph(self, argument: str, power: str, leaf: Expr, is_log: bool) -> None:
        self.is_algebraic, self._has_logarithms = False, self._has_logarithms or is_log
        if ends := enclosure(leaf, {}):
            self._between(ends, argument if is_log else power)
            return
        tangent = f"(or (> {power} (+ 1 {argument})) (and (= {argument} 0) (= {power} 1)))"
        side = f"(= (> {argument} 0) (> {power} 1)) (= (< {argument} 0) (< {power} 1))"
        self.state(f"(=> (> {power} 0) (and {tangent} {side}))", "exp lies above its tangent at 0")
        self._on_graph.append((argument, power))

    def order_the_graph(self) -> None:
        for (a, p), (b, q) in itertools.combinations(self._on_graph, 2):
            alike = f"(and (= (< {a} {b}) (< {p} {q})) (= (> {a} {b}) (> {p} {q})))"
            self.state(f"(=> (and (> {p} 0) (> {q} 0)) {alike})", "exp rises")


def is_transcendental(expression: Expr) -> bool:
    exponents = (each.exp for each in expression.atoms(sympy.Pow))
    return any(each.free_symbols for each in (*expression.atoms(sympy.exp, sympy.log), *exponents))


@functools.lru_cache(maxsize=20_000)
def _normal(expression: Expr) -> Expr:
    """With each function split over its argument's terms or factors, so that equals cancel."""
    normal = {}
    for leaf in set(leaves(expression)):
        if isinstance(leaf, sympy.log):
            normal[leaf] = _log_of_size(_normal(leaf.args[0]))
        elif isinstance(leaf, sympy.exp):
            normal[leaf] = sympy.Mul(*map(sympy.exp, exponent_terms(_normal(leaf.args[0]))))
        elif is_root(leaf):
            normal[leaf] = _root(_normal(leaf.base), leaf.exp)
    return expression.xreplace(normal)


def _root(base: Expr, exponent: Expr) -> Expr:
    """Factor by factor, if none of them is ever negative."""
    constant, powers = factors(base)
    parts = [constant**exponent]
    for factor, power in powers:
        if is_root(factor) or isinstance(factor, sympy.exp | sympy.Abs):
            parts.append(factor.as_base_exp()[0] ** (factor.as_base_exp()[1] * power * exponent))
        elif power % 2 == 0:
            parts.append(abs(factor) ** (power * exponent))
    return (
        sympy.Mul(*parts) if constant > 0 and len(parts) > len(powers) else tidy(base) ** exponent
    )


def _log_of_size(argument: Expr) -> Expr:
    """log |argument|, where the argument is defined and not 0."""
    if is_exponential(argument):
        return argument.as_base_exp()[1]
    if is_root(argument):
        return argument.exp * _log_of_size(argument.base)
    constant, powers = factors(argument)
    if constant == 0:
        raise ZeroDivisionError
    primes = sympy.factorrat(abs(constant), limit=1000).items()
    total = sympy.Add(*(power * sympy.log(prime) for prime, power in primes))
    for factor, power in powers:
        if is_exponential(factor) or is_root(factor):
            total += power * _log_of_size(factor)
        else:
            total += power * sympy.log(sympy.Abs(factor, evaluate=False), evaluate=False)
    return total


def _numeral(number: Expr | Fraction) -> str:
    top, bottom = number.numerator, number.denominator
    size = str(abs(top)) if bottom == 1 else f"(/ {abs(top)} {bottom})"
    return f"(- {size})" if top < 0 else size


def _apply(operator: str, *terms: str) -> str:
    terms = tuple(each for each in terms if (operator, each) != ("*", "1")) or ("1",)
    return terms[0] if len(terms) == 1 and operator != "not" else f"({operator} {' '.join(terms)})"
