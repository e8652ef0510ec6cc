"""Deciding an inequality with exp and log in it on a box, in ball arithmetic.

A box is done when the assumptions are certainly false on it, or the claim certainly true. Every
part of the claim must already be known to be defined wherever the assumptions hold.
"""

import functools
import itertools
import operator
from collections.abc import Callable

import sympy
from flint import arb, arb_series

from privgame.solvers.symbolic import Boolean, Box, Expr, Point
from privgame.solvers.symbolic.logic import put
from privgame.solvers.symbolic.numerics import UNKNOWN, Balls, balls_of

_TERMS = 6  # of a Taylor series, with which a box can be 10,000 times wider than with one


def collapsed(
    conditions: list[Boolean], box: Box
) -> tuple[list[Boolean], Box, Callable[[Point], Point]]:
    """The same conditions over fewer ranges, with the way back from a point of those.

    Two parameters often matter only through a sum a + k·b, which one range can stand for.
    """
    pairs = itertools.product(
        sympy.Tuple(*conditions).atoms(sympy.Add), itertools.combinations(box, 2)
    )
    ratios = {(a, b, s.diff(b) / s.diff(a)) for s, (a, b) in pairs if s.has(a) and s.has(b)}
    sides = {side for each in sympy.Tuple(*conditions).atoms(sympy.Rel) for side in each.args}

    def hides(a: Expr, b: Expr, k: Expr) -> bool:
        moved = (each.xreplace({a: a - k * b}).expand(power_exp=False) for each in sides)
        return bool(k.is_Rational) and not any(each.has(b) for each in moved)

    if (found := next((each for each in ratios if hides(*each)), None)) is None:
        return conditions, box, lambda point: point
    a, b, k = found
    first, last = box[b] if k > 0 else box[b][::-1]
    low, high = box[a][0] + k * first, box[a][1] + k * last
    fewer = {each: ends for each, ends in box.items() if each != b} | {a: (low, high)}
    conditions, least, back = collapsed(
        [put(each, {b: sympy.S.Zero}) for each in conditions], fewer
    )

    def original(point: Point) -> Point:
        point = back(point)
        own = first + (point[a] - low) / (high - low) * (last - first)
        return point | {a: point[a] - k * own, b: own}

    return conditions, least, original


class Enclosures:
    """Of any expression on a box, in which some symbols are `varied`."""

    def __init__(self, box: Box, varied: list[Expr], along: Expr | None) -> None:
        self._varied, self._along = varied, along
        self._balls = balls_of(box)
        self._centres = balls_of(
            {each: ((low + high) / 2,) * 2 for each, (low, high) in box.items()}
        )

    def may_fail(self, claim: Boolean, given: Boolean) -> bool:
        """The cheap enclosures are all tried before the tight ones."""
        # A relation is false where it is undefined, so to be certain of one, no root is clipped.
        plain, strict = Balls(self._balls, clips=True).__getitem__, Balls(self._balls).__getitem__
        for possibly, certainly in ((plain, strict), (self._by_taylor, self._by_taylor)):
            if not _holds(given, (possibly, certainly), False):
                return False
            if _holds(claim, (possibly, possibly), True):
                return False
        return True

    def fails_at_centre(self, claim: Boolean, given: Boolean) -> bool:
        both = (Balls(self._centres).__getitem__,) * 2
        return _holds(given, both, True) and not _holds(claim, both, False)

    def _by_taylor(self, expression: Expr) -> arb:
        """A series along one range through the centre, and the mean value theorem on the others."""
        if self._along is None:
            return UNKNOWN

        def series(at: dict[Expr, arb], symbol: Expr, terms: int) -> list[arb]:
            found = Balls(at | {symbol: arb_series([at[symbol], 1], prec=terms)})[expression]
            listed = found.coeffs() if isinstance(found, arb_series) else [found]
            return [*listed, *[arb(0)] * (terms - len(listed))]

        offsets = {each: self._balls[each] - self._centres[each] for each in self._varied}
        try:
            line = self._centres | {self._along: self._balls[self._along]}
            total = series(line, self._along, _TERMS + 1)[-1]
            for coefficient in reversed(series(self._centres, self._along, _TERMS)):
                total = total * offsets[self._along] + coefficient
            for other in (each for each in self._varied if each != self._along):
                value, slope = series(self._balls, other, 2)
                total += 0 * value + slope * offsets[other]
        except (ArithmeticError, ValueError):  # It may not be smooth on this box.
            return UNKNOWN
        return total


def _holds(condition: Boolean, enclose: tuple[Callable[[Expr], arb], ...], certainly: bool) -> bool:
    """Whether a condition holds possibly or certainly, each by an enclosure of its own.

    Every comparison with NaN is false.
    """
    if isinstance(condition, sympy.And | sympy.Or):
        combine = all if isinstance(condition, sympy.And) else any
        return combine(_holds(each, enclose, certainly) for each in condition.args)
    if isinstance(condition, sympy.Not):
        return not _holds(condition.args[0], enclose, not certainly)
    if not isinstance(condition, sympy.Rel):
        return bool(condition) if condition in (sympy.true, sympy.false) else not certainly
    relation, opposite = _RELATIONS[condition.rel_op]
    difference = enclose[certainly](_difference(condition))
    return bool(relation(difference, 0)) if certainly else not opposite(difference, 0)


@functools.lru_cache(4096)
def _difference(relation: sympy.Rel) -> Expr:
    return relation.lhs - relation.rhs


_RELATIONS = {
    "<": (operator.lt, operator.ge),
    "<=": (operator.le, operator.gt),
    ">": (operator.gt, operator.le),
    ">=": (operator.ge, operator.lt),
    "==": (operator.eq, operator.ne),
    "!=": (operator.ne, operator.eq),
}
