"""Proving an inequality with exp and log in it, by halving the ranges in ball arithmetic.

A box is done when the assumptions are certainly false on it, or the claim certainly true. Every
part of the claim must already be known to be defined wherever the assumptions hold.
"""

import functools
import math
import operator
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import sympy
from flint import arb, arb_series, fmpq

from privgame.solvers.deadline import Deadline

Box = Mapping[sympy.Symbol, tuple[sympy.Rational, sympy.Rational]]
_Box = dict[sympy.Symbol, tuple[fmpq, fmpq]]
_TERMS = 6  # of a Taylor series, with which a box can be 10,000 times wider than with one
_MOST_HALVINGS = 44  # of each range
_UNKNOWN = arb("nan")


def subdivide(
    claim: sympy.Basic,
    given: sympy.Basic,
    box: Box,
    deadline: Deadline,
    holds_on: Callable[[Box], bool],
) -> tuple[int, Box | None]:
    """How many boxes were done, and one on which the claim fails or stays open, if there is one.

    `holds_on` is asked about the smallest boxes, which lie where a slope or a value is infinite.
    """
    failure = sympy.And(given, sympy.Not(claim, evaluate=False), evaluate=False)
    varied = [each for each in box if each in failure.free_symbols]
    whole = {each: (fmpq(low.p, low.q), fmpq(high.p, high.q)) for each, (low, high) in box.items()}
    waiting, done = deque([(whole, 0)]), 0
    while waiting:
        part, depth = waiting.popleft()
        along = varied[depth % len(varied)] if varied else None
        enclosures = _Enclosures(part, varied, along)
        if not enclosures.may_hold(failure):
            done += 1
        elif deadline.passed or enclosures.holds_at_centre(failure):
            return done, _exact(part)
        elif depth < _MOST_HALVINGS * len(varied):
            low, high = part[along]
            halves = (low, (low + high) / 2), ((low + high) / 2, high)
            waiting += [(part | {along: half}, depth + 1) for half in halves]
        elif not holds_on(_exact(part)):
            return done, _exact(part)
    return done, None


def _exact(box: _Box) -> Box:
    return {
        symbol: (sympy.Rational(str(low)), sympy.Rational(str(high)))
        for symbol, (low, high) in box.items()
    }


class _Enclosures:
    def __init__(self, box: _Box, varied: list[sympy.Symbol], along: sympy.Symbol | None) -> None:
        self._varied, self._along = varied, along
        self._centres = {each: arb((low + high) / 2) for each, (low, high) in box.items()}
        self._offsets = {each: arb(0, arb((high - low) / 2)) for each, (low, high) in box.items()}
        self._balls = {each: self._centres[each] + self._offsets[each] for each in box}
        self._on_box, self._at_centre = _Values(self._balls), _Values(self._centres)

    def may_hold(self, condition: sympy.Basic) -> bool:
        """The cheap enclosures are all tried before the tight ones."""
        return all(
            _holds(condition, enclose, certainly=False)
            for enclose in (self._on_box.__getitem__, self._by_taylor)
        )

    def holds_at_centre(self, condition: sympy.Basic) -> bool:
        return _holds(condition, self._at_centre.__getitem__, certainly=True)

    def _by_taylor(self, expression: sympy.Expr) -> arb:
        """A series along one range through the centre, and the mean value theorem on the others."""
        if self._along is None:
            return _UNKNOWN

        def series(at: dict[sympy.Symbol, arb], symbol: sympy.Symbol, terms: int) -> list[arb]:
            found = _Values(at | {symbol: arb_series([at[symbol], 1], prec=terms)})[expression]
            listed = found.coeffs() if isinstance(found, arb_series) else [found]
            return [*listed, *[arb(0)] * (terms - len(listed))]

        try:
            line = self._centres | {self._along: self._balls[self._along]}
            total = series(line, self._along, _TERMS + 1)[-1]
            for coefficient in reversed(series(self._centres, self._along, _TERMS)):
                total = total * self._offsets[self._along] + coefficient
            for other in (each for each in self._varied if each != self._along):
                value, slope = series(self._balls, other, 2)
                total += 0 * value + slope * self._offsets[other]
        except (ArithmeticError, ValueError):  # It may not be smooth on this box.
            return _UNKNOWN
        return total


def _holds(condition: sympy.Basic, enclose: Callable[[sympy.Expr], arb], certainly: bool) -> bool:
    """Whether a condition certainly holds, or possibly. Every comparison with NaN is false."""
    if isinstance(condition, sympy.And | sympy.Or):
        combine = all if isinstance(condition, sympy.And) else any
        return combine(_holds(each, enclose, certainly) for each in condition.args)
    if isinstance(condition, sympy.Not):
        return not _holds(condition.args[0], enclose, not certainly)
    if not isinstance(condition, sympy.Rel):
        return bool(condition) if condition in (sympy.true, sympy.false) else not certainly
    relation, opposite = _RELATIONS[condition.rel_op]
    difference = enclose(_difference(condition))
    return bool(relation(difference, 0)) if certainly else not opposite(difference, 0)


@functools.lru_cache(4096)
def _difference(relation: sympy.Rel) -> sympy.Expr:
    return relation.lhs - relation.rhs


_RELATIONS = {
    "<": (operator.lt, operator.ge),
    "<=": (operator.le, operator.gt),
    ">": (operator.gt, operator.le),
    ">=": (operator.ge, operator.lt),
    "==": (operator.eq, operator.ne),
    "!=": (operator.ne, operator.eq),
}


class _Values(dict[sympy.Expr, Any]):
    """The ball or series of each expression, from those of the symbols."""

    def __missing__(self, node: sympy.Expr) -> Any:
        self[node] = value = self._of(node)
        return value

    def _of(self, node: sympy.Expr) -> Any:
        if node.is_Rational:
            return arb(fmpq(node.p, node.q))
        if node is sympy.E:
            return arb.const_e()
        if node.is_Add or node.is_Mul:
            return (sum if node.is_Add else math.prod)(self[each] for each in node.args)
        if node.is_Pow and node.exp.is_Rational:
            return _power(self[node.base], node.exp)
        if isinstance(node, sympy.exp):
            return self[node.args[0]].exp()
        if isinstance(node, sympy.log):
            return _positive(self[node.args[0]]).log()
        if isinstance(node, sympy.Abs) and isinstance(inner := self[node.args[0]], arb):
            return abs(inner)
        return _UNKNOWN


def _positive(value: Any) -> Any:
    if isinstance(value, arb_series) and not value[0] > 0:
        raise ValueError
    return value


def _power(base: Any, exponent: sympy.Rational) -> Any:
    if exponent.q > 1 and isinstance(base, arb) and base.contains(0):
        # Where the base is negative the root is not defined, and the assumptions are false.
        base = arb(0).union(base.upper().root(exponent.q))
    elif exponent.q > 1:
        base = (_positive(base).log() / exponent.q).exp()
    power = math.prod([base] * abs(exponent.p))
    return power if exponent.p > 0 else 1 / power
