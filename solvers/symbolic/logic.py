"""Conditions on real numbers, in which a relation is false wherever a part of it is undefined.

SymPy's own constructors assume that everything is defined, and would simplify accordingly.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import sympy

from privgame.solvers.symbolic import Boolean, Expr, Point

_UNDEFINED = (sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I)


def relation(kind: Any, left: Expr, right: Expr = sympy.S.Zero) -> Boolean:
    """A relation as it is written, unless both sides are fractions.

    SymPy would take √a ≥ 0 to be true even where a < 0, and is slow to find that it cannot tell.
    """
    return kind(left, right, evaluate=bool(left.is_Rational and right.is_Rational))


def all_of(conditions: Iterable[Boolean]) -> Boolean:
    return joined(sympy.And, conditions)


def any_of(conditions: Iterable[Boolean]) -> Boolean:
    """Unlike `Or`, it does not take `u < 0` or `u ≥ 0` to be true where u is undefined."""
    return joined(sympy.Or, conditions)


def negation(condition: Boolean) -> Boolean:
    """Unlike `~`, it is true where a relation is undefined."""
    return sympy.Not(condition, evaluate=not condition.args)


def parts_of(condition: Boolean, kind: Any = sympy.And) -> tuple[Boolean, ...]:
    return tuple(condition.args) if isinstance(condition, kind) else (condition,)


def joined(kind: Any, conditions: Iterable[Boolean]) -> Boolean:
    """Conditions under any of SymPy's connectives."""
    if kind not in (sympy.And, sympy.Or):
        return negation(*conditions) if kind is sympy.Not else kind(*conditions)
    parts = dict.fromkeys(part for each in conditions for part in parts_of(each, kind))
    parts.pop(kind.identity, None)
    if kind.zero in parts:
        return kind.zero
    if len(parts) < 2:
        return next(iter(parts), kind.identity)
    # The constructors ignore evaluate=False.
    whole = sympy.Basic.__new__(kind, *parts)
    whole._argset = frozenset(parts)
    return whole


def put(condition: Boolean, values: Point) -> Boolean:
    """A condition with values put in."""
    if not condition.is_Relational:
        return joined(condition.func, (put(each, values) for each in condition.args))
    sides = [side.xreplace(values) for side in condition.args]
    if any(side.has(*_UNDEFINED) for side in sides):
        return sympy.false
    return relation(condition.func, *sides)


class Conditional:
    """A record whose `condition` outlasts pickling, in which SymPy would simplify it."""

    condition: Boolean

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"condition": _taken_apart(self.condition)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, condition=_put_together(*state["condition"]))


def _taken_apart(condition: Boolean) -> tuple[Any, list[Any]]:
    parts = condition.args if condition.is_Relational else map(_taken_apart, condition.args)
    return condition.func, [*parts]


def _put_together(kind: Any, parts: list[Any]) -> Boolean:
    if kind.is_Relational:
        return relation(kind, *parts)
    return joined(kind, (_put_together(*each) for each in parts))


def may_be_undefined(comparison: Boolean) -> bool:
    return any(each.free_symbols for each in inside_domains(comparison))


def inside_domains(expression: Expr) -> Iterator[Boolean]:
    """The conditions under which each logarithm, root and quotient has a value and a slope."""
    for logarithm in expression.atoms(sympy.log):
        yield relation(sympy.Gt, logarithm.args[0])
    for power in expression.atoms(sympy.Pow):
        if not (power.exp.is_Integer and power.exp > 0):
            yield relation(sympy.Ne if power.exp.is_Integer else sympy.Gt, power.base)
