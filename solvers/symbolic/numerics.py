"""Expressions in numbers. Balls are rigorous, and many digits at a point only guide a search."""

import functools
import math
from fractions import Fraction
from typing import Any

import flint
import sympy
from flint import arb

from privgame.solvers.symbolic import Boolean, Box, Expr, Point, Symbol

DIGITS, _BITS = 50, 170
UNKNOWN = arb("nan")
_KINKS: dict[object, Any] = {
    sympy.Abs: lambda parts: abs(parts[0]),
    sympy.Min: functools.partial(functools.reduce, arb.min),
    sympy.Max: functools.partial(functools.reduce, arb.max),
}


class Balls(dict[Expr, Any]):
    """The ball or series of each expression, from those of the symbols.

    If it `clips`, a root's ball holds only its values where it is defined.
    """

    def __init__(self, symbols: dict[Symbol, Any], clips: bool = False) -> None:
        super().__init__(symbols)
        self._clips = clips

    def __missing__(self, node: Expr) -> Any:
        self[node] = value = self._of(node)
        return value

    def _of(self, node: Expr) -> Any:
        if node.is_Rational:
            return arb(flint.fmpq(node.p, node.q))
        if node is sympy.E:
            return arb.const_e()
        if node.is_Add or node.is_Mul:
            return (sum if node.is_Add else math.prod)(self[each] for each in node.args)
        if node.is_Pow and node.exp.is_Rational:
            return self._power(self[node.base], node.exp)
        if isinstance(node, sympy.exp):
            return self[node.args[0]].exp()
        if isinstance(node, sympy.log):
            return _log(self[node.args[0]])
        parts = [self[each] for each in node.args if node.func in _KINKS]
        if parts and all(isinstance(each, arb) and each.is_finite() for each in parts):
            return _KINKS[node.func](parts)
        return UNKNOWN

    def _power(self, base: Any, exponent: Expr) -> Any:
        if exponent.q > 1 and self._clips and base.is_finite() and base.contains(0):
            base = arb(0).union(base.upper().root(exponent.q))
        elif exponent.q > 1:
            base = (_log(base) / exponent.q).exp()
        power = math.prod([base] * abs(exponent.p))  # `**` fails on a ball that holds 0.
        return power if exponent.p > 0 else 1 / power


def _log(value: Any) -> Any:
    if isinstance(value, flint.arb_series) and not value[0] > 0:
        raise ValueError
    return value.log()


def balls_of(box: Box) -> dict[Symbol, arb]:
    ends = Balls({})
    return {each: ends[low].union(ends[high]) for each, (low, high) in box.items()}


@flint.ctx.workprec(128)
def enclosure(expression: Expr, box: Box) -> tuple[Fraction, Fraction] | None:
    """Bounds on an expression wherever it is defined in a box, if ball arithmetic finds any."""
    if not (ball := Balls(balls_of(box), clips=True)[expression]).is_finite():
        return None
    with flint.ctx.workprec(48):  # Z3 is slow on long numbers.
        ends = ball.lower().man_exp(), ball.upper().man_exp()
    if max(abs(shift) for _, shift in ends) > 5000:
        return None
    low, high = (int(digits) * Fraction(2) ** int(shift) for digits, shift in ends)
    return low, high


class _Digits(Balls):
    """Each expression at a point, as a ball with no radius. It is NaN where undefined."""

    def __init__(self, point: Point) -> None:
        super().__init__({})
        self._point = point

    def __missing__(self, node: Expr) -> Any:
        ball = self._of(node)
        self[node] = ball.mid() if ball.is_finite() else UNKNOWN
        return self[node]

    def _of(self, node: Expr) -> Any:
        if node.is_Symbol:
            return self[sympy.sympify(self._point[node], strict=True)]
        if node.is_Add:
            return _sum([self[each] for each in node.args])
        if node.is_Pow:
            return self[node.base] ** self[node.exp]
        if isinstance(node, sympy.Piecewise):
            chosen = (value for value, condition in node.args if is_true(condition, self._point))
            return self[next(chosen, sympy.nan)]
        if node.is_Rational or node.func in (sympy.Mul, sympy.exp, sympy.log, *_KINKS):
            return super()._of(node)
        parts = [rounded(each, self._point) for each in node.args]
        number = sympy.N(node.func(*parts) if parts else node, DIGITS)
        return arb(str(number)) if number.is_Float or number.is_zero else UNKNOWN


def _sum(terms: list[Any], noise: float = 10.0 ** (12 - DIGITS)) -> Any:
    """Terms that cancel to within rounding give 0, so that a border counts as reached."""
    total = sum(terms, arb(0)).mid()
    return arb(0) if abs(total) <= noise * max(map(abs, terms)) else total


@flint.ctx.workprec(_BITS)
def evaluated(expression: Expr, point: Point) -> Any:
    """A real number to `DIGITS` digits, or NaN where the expression is undefined."""
    return _Digits(point)[expression]


def rounded(expression: Expr, point: Point) -> Expr:
    """A decimal with all but the last few of those digits, or NaN."""
    near = evaluated(expression, point)
    return sympy.Rational(near.str(DIGITS - 5, radius=False)) if near.is_finite() else sympy.nan


def is_true(condition: Boolean, point: Point) -> bool:
    if condition.is_Relational:
        held = condition.free_symbols
        return _compared(condition, frozenset(each for each in point.items() if each[0] in held))
    parts = (is_true(each, point) for each in condition.args)
    if isinstance(condition, sympy.And | sympy.Or):
        return all(parts) if condition.func is sympy.And else any(parts)
    return bool(condition.func(*parts))


@functools.lru_cache(maxsize=20_000)
@flint.ctx.workprec(_BITS)
def _compared(relation: Boolean, point: frozenset[tuple[Symbol, Expr]]) -> bool:
    digits = _Digits(dict(point))
    difference = _sum([digits[relation.lhs], -digits[relation.rhs]])
    return bool(difference.is_finite() and relation.func(_sign(difference), 0))


@flint.ctx.workprec(_BITS)
def relative_size(expression: Expr, point: Point) -> float:
    """A sum's size beside that of its largest term: 0 where it cancels, and 1 if undefined."""
    terms = [evaluated(each, point) for each in sympy.Add.make_args(expression)]
    total = abs(sum(terms))
    return 0.0 if total == 0 else min(1.0, float(total / max(map(abs, terms))))


@flint.ctx.workprec(_BITS)
def sign_at(expression: Expr, point: Point) -> int:
    """0 also for what is undefined, or cancels to within the error of a numeric solution."""
    return _sign(_sum([evaluated(each, point) for each in sympy.Add.make_args(expression)], 1e-20))


def _sign(number: Any) -> int:
    return int(number > 0) - int(number < 0)
