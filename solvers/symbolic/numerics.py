"""Expressions and conditions at a point, to many digits. This guides a search, and proves nothing."""

from collections.abc import Mapping
from typing import Any

import mpmath
import sympy

from privgame.solvers.symbolic.polynomials import Boolean, Expr, Symbol

DIGITS = 50


def evaluated(expression: Expr, point: Mapping[Symbol, Any]) -> Any:
    """A real number to `DIGITS` digits, or None where the expression is undefined."""
    with mpmath.workdps(DIGITS):
        try:
            return _evaluated(expression, point)
        except (ZeroDivisionError, ValueError):
            return None


def _evaluated(expression: Expr, point: Mapping[Symbol, Any]) -> Any:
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
    if not condition.is_Relational:
        parts = [is_true(each, point) for each in condition.args]
        return bool(condition.func(*parts) if parts else condition)
    left, right = (evaluated(side, point) for side in condition.args)
    if left is None or right is None:
        return False
    with mpmath.workdps(DIGITS):
        sign = mpmath.sign(_sum(left, -right))
    return bool(condition.func(int(sign), 0))
