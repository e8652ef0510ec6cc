"""Expressions in numbers. Many digits at a point guide a search; only `enclosure` is rigorous."""

import functools
import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import flint
import mpmath
import sympy

from privgame.solvers.symbolic.polynomials import Boolean, Expr, Symbol, is_root

DIGITS = 50


def evaluated(expression: Expr, point: Mapping[Symbol, Any]) -> Any:
    """A real number to `DIGITS` digits, or None where the expression is undefined."""
    with mpmath.workdps(DIGITS):
        try:
            return _evaluated(expression, point)
        except (ZeroDivisionError, ValueError):
            return None


def _evaluated(expression: Expr, point: Mapping[Symbol, Any]) -> Any:
    if expression.is_Rational:
        return mpmath.mpf(expression.p) / expression.q
    if expression.is_Symbol:
        return mpmath.mpmathify(point[expression])
    if isinstance(expression, sympy.Piecewise):
        chosen = (value for value, condition in expression.args if is_true(condition, point))
        return _evaluated(next(chosen, sympy.nan), point)
    parts = [_evaluated(each, point) for each in expression.args]
    if expression.func in _OPERATIONS:
        value = _OPERATIONS[expression.func](*parts)
    else:
        number = sympy.N(expression.func(*parts) if parts else expression, DIGITS)
        value = mpmath.mpf(number) if number.is_Float or number.is_Rational else mpmath.nan
    if not (isinstance(value, mpmath.mpf) and mpmath.isfinite(value)):
        raise ValueError(expression)
    return value


def _sum(*terms: Any) -> Any:
    """Terms that cancel to within rounding give 0, so that a border counts as reached."""
    total = mpmath.fsum(terms)
    return total if abs(total) > max(map(abs, terms)) * 10.0 ** (12 - DIGITS) else mpmath.mpf(0)


_OPERATIONS: dict[Any, Any] = {
    sympy.Add: _sum,
    sympy.Mul: lambda *parts: mpmath.fprod(parts),
    sympy.Pow: pow,
    sympy.exp: mpmath.exp,
    sympy.log: mpmath.log,
    sympy.Abs: abs,
    sympy.Min: min,
    sympy.Max: max,
}


def is_true(condition: Boolean, point: Mapping[Symbol, Any]) -> bool:
    if isinstance(condition, sympy.And | sympy.Or):
        join = all if condition.func is sympy.And else any
        return join(is_true(each, point) for each in condition.args)
    if isinstance(condition, sympy.Not):
        return not is_true(condition.args[0], point)
    if not condition.is_Relational:
        parts = [is_true(each, point) for each in condition.args]
        return bool(condition.func(*parts) if parts else condition)
    held = condition.free_symbols
    return _compared(condition, frozenset((s, value) for s, value in point.items() if s in held))


@functools.lru_cache(maxsize=20_000)
def _compared(relation: Boolean, point: frozenset[tuple[Symbol, Any]]) -> bool:
    left, right = (evaluated(side, dict(point)) for side in relation.args)
    if left is None or right is None:
        return False
    with mpmath.workdps(DIGITS):
        sign = mpmath.sign(_sum(left, -right))
    return bool(relation.func(int(sign), 0))


def relative_size(expression: Expr, point: Mapping[Symbol, Any]) -> float:
    """A sum's size beside that of its largest term: 0 where it cancels, and 1 if undefined."""
    terms = [evaluated(each, point) for each in sympy.Add.make_args(expression)]
    if None in terms:
        return 1.0
    with mpmath.workdps(DIGITS):
        return float(abs(mpmath.fsum(terms)) / (max(map(abs, terms)) or 1))


def sign_at(expression: Expr, point: Mapping[Symbol, Any]) -> int:
    """0 also for what is undefined, or cancels to within the error of a numeric solution."""
    if relative_size(expression, point) < 1e-20:
        return 0
    return int(mpmath.sign(evaluated(expression, point) or 0))


def enclosure(
    expression: Expr, box: Mapping[Symbol, tuple[Expr, Expr]]
) -> tuple[Fraction, Fraction] | None:
    """Bounds on an expression wherever it is defined in a box, if ball arithmetic finds any."""
    with flint.ctx.workprec(128):
        ball = _ball(expression, box)
    if not ball.is_finite():
        return None
    with flint.ctx.workprec(48):  # Z3 is slow on long numbers.
        ends = ball.lower().man_exp(), ball.upper().man_exp()
    if max(abs(shift) for _, shift in ends) > 5000:
        return None
    low, high = (int(digits) * Fraction(2) ** int(shift) for digits, shift in ends)
    return low, high


def _ball(expression: Expr, box: Mapping[Symbol, tuple[Expr, Expr]]) -> Any:
    if expression.is_Rational:
        return flint.arb(flint.fmpq(expression.p, expression.q))
    if expression in box:
        low, high = (_ball(end, {}) for end in box[expression])
        return low.union(high)
    if expression is sympy.E:
        return flint.arb(1).exp()
    if expression.func not in (sympy.Add, sympy.Mul, sympy.Pow, sympy.exp, sympy.log, sympy.Abs):
        return flint.arb.nan()
    first, *others = (_ball(each, box) for each in expression.args)
    if expression.is_Add or expression.is_Mul:
        return sum(others, first) if expression.is_Add else math.prod(others, start=first)
    if expression.is_Pow and expression.exp.is_Integer:
        return first ** int(expression.exp)
    if expression.is_Pow and not (is_root(expression) and expression.exp > 0):
        return first ** others[0]
    if isinstance(expression, sympy.Abs):
        return abs(first)
    # What is left rises, and is bounded more tightly from the ends of its argument.
    low, high = first.lower(), first.upper()
    if expression.is_Pow:
        low, high = (flint.arb(0) if end <= 0 else end ** others[0] for end in (low, high))
    else:
        low, high = (
            end.exp() if expression.func is sympy.exp else end.log() for end in (low, high)
        )
    return low.union(high)
