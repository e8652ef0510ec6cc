"""A player's set, exactly: points that lie in it, and bounds on a linear function over it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from flint import arb, fmpq

from privgame.models.maxmin.polytope import Polytope
from privgame.validation.proof.intervals import (
    UNBOUNDED,
    ZERO,
    Vector,
    exact,
    rational,
    total,
)
from privgame.validation.proof.simplex import Span, Tableau

# How far a stated action may lie from an allowed one, as a share of each variable's own size.
NEARNESS = 1e-7
# Pivots move a variable as far as it may go, so the least distance that will do is sought.
_REACHES = [NEARNESS / 10**digits for digits in range(8, -1, -1)]
_ROUNDING, _MOST_LOOSENING = 2.0**-48, 1e-9
_VAST = 1e300

Terms = list[tuple[int, arb]]


class ExactRow(NamedTuple):
    name: str
    terms: Terms
    lower: float = -math.inf
    upper: float = math.inf

    def at(self, point: Vector) -> arb:
        return total(a * point[at] for at, a in self.terms)

    def on_box(self, lower: Sequence[float], upper: Sequence[float]) -> tuple[arb, arb]:
        """The least and the most of the sum, from the variables' bounds alone."""
        ends = [(a * lower[at], a * upper[at]) for at, a in self.terms]
        return total(arb.min(*each) for each in ends), total(arb.max(*each) for each in ends)

    def holds(self, point: Vector) -> bool:
        value = self.at(point)
        return value >= self.lower and value <= self.upper


@dataclass(frozen=True)
class ExactSet:
    """Points are moved only into a set whose coefficients are exact, as a file's numbers are."""

    names: Sequence[str]
    lower: Sequence[float]
    upper: Sequence[float]
    integer: Sequence[bool]
    rows: Sequence[ExactRow]

    @classmethod
    def of(cls, polytope: Polytope) -> Self:
        terms = [[(at, arb(a)) for at, a in row] for row in polytope.matrix.by_row()]
        sides = (polytope.row_lower.tolist(), polytope.row_upper.tolist())
        bounds = (polytope.lower.tolist(), polytope.upper.tolist(), polytope.integer.tolist())
        return cls(polytope.names, *bounds, list(map(ExactRow, polytope.row_names, terms, *sides)))

    def inside(self, point: Sequence[float]) -> Vector | None:
        """Some point of the set, close to this one if it can be. None if the set is empty."""
        close = self.near(point)
        return self._repaired(point, self.lower, self.upper) if close is None else close

    def near(self, point: Sequence[float], stated: float = math.inf) -> Vector | None:
        """A point of the set that differs from this one by `NEARNESS` at most, if there is one.

        Continuous variables after the first `stated` may take any values.
        """
        if not any(self.integer) and _clipped(point, self.lower, self.upper) == point:
            balls = exact(point)
            if all(row.holds(balls) for row in self.rows):
                return balls
        sizes = self.sizes(point)
        for reach in _REACHES:
            lower, upper = list(self.lower), list(self.upper)
            for at, (value, size) in enumerate(zip(point, sizes, strict=True)):
                if self.integer[at]:
                    least = most = float(round(value))
                    if abs(least - value) > NEARNESS:
                        return None
                elif at < stated:
                    least, most = value - reach * size, value + reach * size
                else:
                    continue
                lower[at], upper[at] = max(lower[at], least), min(upper[at], most)
            if (found := self._repaired(point, lower, upper)) is not None:
                return found
        return None

    def sizes(self, point: Sequence[float]) -> list[float]:
        """Each variable's size at a point. A wide range does not add to it."""
        ends = zip(point, self.lower, self.upper, strict=True)
        return [max(abs(value), min(high - low, 1.0)) for value, low, high in ends]

    def widened(self, point: Sequence[float]) -> Self:
        """With each row loosened by the rounding of its terms, so that 0.1 + 0.2 ≤ 0.3 holds.

        Huge terms that cancel must not hide a small one. So a row gives no more than the variable
        in use with the least effect on it could make up, by moving `_MOST_LOOSENING` of its size.
        """
        rows, sizes = [], [min(each, 1.0) for each in self.sizes(point)]
        for row in self.rows:
            used = [(abs(float(a)), at) for at, a in row.terms if point[at]]
            rounding = _ROUNDING * math.fsum(a * abs(point[at]) for a, at in used)
            least = min((a * sizes[at] for a, at in used), default=0.0)
            slack = min(rounding, _MOST_LOOSENING * least)
            rows.append(row._replace(lower=row.lower - slack, upper=row.upper + slack))
        return replace(self, rows=rows)

    def complaint(self, point: Sequence[float]) -> str:
        """What a point that is not near the set misses by most."""
        misses = [
            (max(low - value, value - high), f"{name} is {value:.10g}, outside [{low:g}, {high:g}]")
            for name, value, low, high in zip(
                self.names, point, self.lower, self.upper, strict=True
            )
        ]
        misses += [
            (abs(value - round(value)), f"{name} is {value:.10g}, and must be a whole number")
            for name, value, whole in zip(self.names, point, self.integer, strict=True)
            if whole
        ]
        balls = exact(point)
        for row in self.rows:
            miss = max(row.lower - float(row.at(balls)), float(row.at(balls)) - row.upper)
            misses.append((miss, f"it misses the row {row.name} by {miss:.3g}"))
        return max(misses)[1]

    def most(self, gains: Vector, start: Sequence[float] | None = None) -> arb:
        """An upper bound on gains·v over the set, with integers relaxed. `start` is a guess."""
        if len(self.rows) < 2:
            return self.most_by(gains, [self._margin(gains, row) for row in self.rows])
        if not all(abs(each) < _VAST for each in gains):
            return UNBOUNDED
        # The goal only picks the multipliers. A gain such as exp(−1e12) is too long a fraction.
        goal = {at: rational(a) for at, a in enumerate(gains) if abs(a.mid()) > 1 / _VAST}
        spans = [*map(_span, self.lower, self.upper), *self._sides, (None, None)]
        begin = _clipped(start or [0.0] * len(gains), self.lower, self.upper)
        tableau = Tableau(list(map(rational, begin)), [*self._fractions, goal], spans)
        if not tableau.repair():
            return UNBOUNDED
        return self.most_by(gains, list(map(arb, tableau.multipliers(len(self.rows))[:-1])))

    def most_by(self, gains: Vector, multipliers: Iterable[arb]) -> arb:
        """Weak duality: whatever the multipliers, this is an upper bound on gains·v."""
        reduced, bound = list(gains), ZERO
        for row, multiplier in zip(self.rows, multipliers, strict=True):
            side = row.upper if multiplier > 0 else row.lower if multiplier < 0 else math.inf
            if math.isfinite(side):
                bound += multiplier * side
                for at, a in row.terms:
                    reduced[at] -= multiplier * a
        for gain, low, high in zip(reduced, self.lower, self.upper, strict=True):
            if gain > 0:
                bound += gain * high
            elif gain < 0:
                bound += gain * low
            elif not gain.is_zero():
                bound += (gain * low).max(gain * high)
        return bound

    def most_with_free_variables(self, gains: Vector, multipliers: list[float]) -> arb:
        """As `most_by`, where a variable that gains nothing, and has exact rows, may lack a bound.

        The least rounding in its reduced gain would make the bound infinite. So the multipliers are
        first moved until that gain has the right sign exactly, and the open end plays no part.
        """
        ends = list(zip(self.lower, self.upper, strict=True))
        columns: dict[int, dict[int, fmpq]] = {
            at: {} for at, (low, high) in enumerate(ends) if not -math.inf < low <= high < math.inf
        }
        if not columns:
            return self.most_by(gains, exact(multipliers))
        entries = (a for row in self.rows for at, a in row.terms if at in columns)
        if not all(a.is_exact() for a in entries):
            return UNBOUNDED
        for place, terms in enumerate(self._fractions):
            for at in terms.keys() & columns.keys():
                columns[at][place] = terms[at]
        least = [0.0 if row.lower == -math.inf else -math.inf for row in self.rows]
        most = [0.0 if row.upper == math.inf else math.inf for row in self.rows]
        spans, lower, upper = list(map(_span, least, most)), list(self.lower), list(self.upper)
        for at in columns:
            low, high = ends[at]
            spans.append(
                (fmpq() if high == math.inf else None, fmpq() if low == -math.inf else None)
            )
            lower[at] = upper[at] = low if low > -math.inf else high if high < math.inf else 0.0
        start = list(map(rational, _clipped(multipliers, least, most)))
        tableau = Tableau(start, list(columns.values()), spans)
        if not (all(gains[at].is_zero() for at in columns) and tableau.repair()):
            return UNBOUNDED
        return replace(self, lower=lower, upper=upper).most_by(gains, map(arb, tableau.point))

    def _margin(self, gains: Vector, row: ExactRow) -> arb:
        """The best multiplier of a lone row: as in a knapsack, the rate at which it binds."""
        for sign, side in ((1, row.upper), (-1, -row.lower)):
            used, rates = ZERO, []
            for at, a in row.terms if math.isfinite(side) else ():
                ends = (sign * a * self.lower[at], sign * a * self.upper[at])
                rate = gains[at] / (sign * a)
                used += arb.max(*ends) if rate > 0 else arb.min(*ends)
                if rate > 0:
                    rates.append((rate.mid(), abs(ends[1] - ends[0])))
            if rates and used > side:
                rates.sort(key=lambda each: each[0], reverse=True)
                while len(rates) > 1 and (used := used - rates[-1][1]) > side:
                    rates.pop()
                return sign * rates[-1][0]
        return ZERO

    def _repaired(
        self, point: Sequence[float], lower: Sequence[float], upper: Sequence[float]
    ) -> Vector | None:
        if not all(low <= high for low, high in zip(lower, upper, strict=True)):
            return None
        start = _clipped(point, lower, upper)
        balls = exact(start)
        if all(row.holds(balls) for row in self.rows):
            return balls
        if not all(row.lower <= row.upper for row in self.rows):
            return None
        spans = [*map(_span, lower, upper), *self._sides]
        tableau = Tableau(list(map(rational, start)), self._fractions, spans)
        return list(map(arb, tableau.point)) if tableau.repair() else None

    @cached_property
    def _fractions(self) -> list[dict[int, fmpq]]:
        merged: list[dict[int, fmpq]] = [{} for _ in self.rows]
        for terms, row in zip(merged, self.rows, strict=True):
            for at, a in row.terms:
                terms[at] = terms.get(at, 0) + rational(a)
        return [{at: a for at, a in terms.items() if a} for terms in merged]

    @cached_property
    def _sides(self) -> list[Span]:
        return [_span(row.lower, row.upper) for row in self.rows]


def _span(lower: float, upper: float) -> Span:
    return (
        None if lower == -math.inf else rational(lower),
        None if upper == math.inf else rational(upper),
    )


def _clipped(point: Sequence[float], lower: Sequence[float], upper: Sequence[float]) -> list[float]:
    return [min(max(v, low), high) for v, low, high in zip(point, lower, upper, strict=True)]
