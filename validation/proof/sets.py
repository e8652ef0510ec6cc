"""A player's set, exactly: points that lie in it, and bounds on a linear function over it."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from flint import arb, fmpq

from privgame.models.maxmin.polytope import Polytope
from privgame.validation.proof.findings import DisprovedError, FileClaim
from privgame.validation.proof.intervals import UNBOUNDED, ZERO, Range, Vector, exact, total
from privgame.validation.proof.simplex import Tableau, clipped

# How far a stated action may lie from an allowed one, as a share of each variable's own size.
NEARNESS = 1e-7
# Pivots move a variable as far as it may go, so the least distance that will do is sought.
_REACHES = [NEARNESS / 10**digits for digits in range(8, -1, -1)]
_ROUNDING, _MOST_LOOSENING = 2.0**-48, 1e-9
_VAST = 1e300
ANYWHERE = (-math.inf, math.inf)

Terms = list[tuple[int, arb]]


def value_of(terms: Terms, point: Vector) -> arb:
    return total(a * point[at] for at, a in terms)


class Row(NamedTuple):
    terms: Terms
    lower: float = -math.inf
    upper: float = math.inf
    name: str = ""

    def holds(self, point: Vector) -> bool:
        return self.lower <= value_of(self.terms, point) <= self.upper


@dataclass(frozen=True)
class ExactSet:
    """Points are moved only into a set whose coefficients are exact, as a file's numbers are."""

    box: list[Range]
    rows: list[Row]
    integers: Collection[int] = ()
    names: Sequence[str] = ()

    @classmethod
    def of(cls, given: Polytope) -> Self:
        terms = [[(at, arb(a)) for at, a in row] for row in given.matrix.by_row()]
        rows = map(Row, terms, given.row_lower.tolist(), given.row_upper.tolist(), given.row_names)
        box = zip(given.lower.tolist(), given.upper.tolist(), strict=True)
        return cls(list(box), list(rows), {*given.integer.nonzero()[0].tolist()}, given.names)

    def __len__(self) -> int:
        return len(self.box)

    def inside(self, point: list[float]) -> Vector | None:
        """Some point of the set, close to this one if it can be. None if the set is empty."""
        close = self.near(point)
        return self._repaired(point, self.box) if close is None else close

    def near(self, point: list[float], stated: int | None = None) -> Vector | None:
        """A point of the set that differs from this one by `NEARNESS` at most, if there is one.

        Continuous variables after the first `stated` may take any values.
        """
        whole = {at: round(point[at]) for at in self.integers}
        if any(abs(value - point[at]) > NEARNESS for at, value in whole.items()):
            return None
        for reach in _REACHES:
            box = list(self.box)
            for at, size in enumerate(self._sizes(point)[:stated]):
                box[at] = meet(box[at], (point[at] - reach * size, point[at] + reach * size))
            for at, value in whole.items():
                box[at] = meet(self.box[at], (value, value))
            if (found := self._repaired(point, box)) is not None:
                return found
        return None

    def admit(
        self, point: list[float], claim: FileClaim, fault: str, stated: int | None = None
    ) -> tuple[Vector, Self]:
        """A point `near` this one, and its set: this one, or else one that rounding has widened."""
        if (moved := self.near(point, stated)) is not None:
            return moved, self
        widened = self.widened(point)
        if (moved := widened.near(point, stated)) is None:
            raise DisprovedError(claim, f"{fault}: {self._worst_miss(point)}")
        return moved, widened

    def widened(self, point: list[float]) -> Self:
        """With each row loosened by the rounding of its terms, so that 0.1 + 0.2 ≤ 0.3 holds.

        Huge terms that cancel must not hide a small one. So a row gives no more than the variable
        in use with the least effect on it could make up, by moving `_MOST_LOOSENING` of its size.
        """
        rows, sizes = [], self._sizes(point)
        for row in self.rows:
            used = [(abs(float(a)), at) for at, a in row.terms if point[at]]
            rounding = _ROUNDING * math.fsum(a * abs(point[at]) for a, at in used)
            least = min((a * min(sizes[at], 1) for a, at in used), default=0.0)
            slack = min(rounding, _MOST_LOOSENING * least)
            rows.append(row._replace(lower=row.lower - slack, upper=row.upper + slack))
        return replace(self, rows=rows)

    def most(self, gains: Vector, guess: Sequence[float] = ()) -> arb:
        """An upper bound on gains·v over a bounded set, with integers relaxed."""
        if len(self.rows) < 2:
            return self._dual(gains, [self._knapsack(gains, row) for row in self.rows], self.box)
        if not all(abs(each) < _VAST for each in gains):
            return UNBOUNDED
        # The goal only picks the multipliers. A gain such as exp(−1e12) is too long a fraction.
        goal = {at: a.mid().fmpq() for at, a in enumerate(gains) if abs(a.mid()) > 1 / _VAST}
        spans = [*self.box, *self._sides, ANYWHERE]
        tableau = Tableau(guess or [0.0] * len(self), [*self._fractions, goal], spans)
        if tableau.repair() is None:
            return UNBOUNDED
        return self._dual(gains, tableau.multipliers(), self.box)

    def most_by(self, gains: Vector, multipliers: list[float], box: list[Range]) -> arb:
        """An upper bound on gains·v in a part of the set, whatever the multipliers.

        A variable that gains nothing, and has exact rows, may lack a bound. The least rounding in
        its reduced gain would make the result infinite. So the multipliers are first moved until
        that gain has the right sign exactly, and the open end plays no part.
        """
        open_ended = {at: span for at, span in enumerate(box) if math.inf in map(abs, span)}
        if not open_ended:
            return self._dual(gains, exact(multipliers), box)
        inexact = (at for row in self.rows for at, a in row.terms if not a.is_exact())
        if open_ended.keys() & inexact or not all(gains[at].is_zero() for at in open_ended):
            return UNBOUNDED
        reduced: dict[int, dict[int, fmpq]] = {at: {} for at in open_ended}
        for place, terms in enumerate(self._fractions):
            for at in terms.keys() & reduced.keys():
                reduced[at][place] = -terms[at]
        signs = [
            (0 if low == -math.inf else -math.inf, 0 if high == math.inf else math.inf)
            for low, high in (*self._sides, *open_ended.values())
        ]
        moved, closed = Tableau(multipliers, list(reduced.values()), signs).repair(), list(box)
        for at, span in open_ended.items():
            end = next(filter(math.isfinite, span), 0)
            closed[at] = end, end
        return UNBOUNDED if moved is None else self._dual(gains, moved, closed)

    def _dual(self, gains: Vector, multipliers: Vector, box: list[Range]) -> arb:
        """Weak duality. A multiplier for a side that is absent counts as 0."""
        reduced, bound = list(gains), ZERO
        for row, multiplier in zip(self.rows, multipliers, strict=True):
            side = row.upper if multiplier > 0 else row.lower if multiplier < 0 else math.inf
            if math.isfinite(side):
                bound += multiplier * side
                for at, a in row.terms:
                    reduced[at] -= multiplier * a
        return bound + most_on(enumerate(reduced), box)

    def _knapsack(self, gains: Vector, row: Row) -> arb:
        """The best multiplier of a lone row. Past each variable's rate, the row's sum drops."""
        used, drops = most_on(row.terms, self.box), [(ZERO, ZERO)]
        for at, a in row.terms:
            low, high = self.box[at]
            drops.append(((gains[at] / a).mid(), abs(a * high - a * low)))
        for rate, drop in sorted(drops):
            if (used := used - drop) <= (row.lower if rate < 0 else row.upper):
                break
        return rate

    def _repaired(self, point: list[float], box: list[Range]) -> Vector | None:
        if any(low > high for low, high in box + self._sides):
            return None
        balls = exact(clipped(point, box))
        if all(row.holds(balls) for row in self.rows):
            return balls
        return Tableau(point, self._fractions, box + self._sides).repair()

    def _sizes(self, point: list[float]) -> list[float]:
        """Each variable's size at a point. A wide range does not add to it."""
        pairs = zip(point, self.box, strict=True)
        return [max(abs(value), min(high - low, 1.0)) for value, (low, high) in pairs]

    def _worst_miss(self, point: list[float]) -> str:
        misses, balls = [], exact(point)
        for at, (low, high) in enumerate(self.box):
            value, named = point[at], f"{self.names[at]} is {point[at]:.10g}"
            misses.append((max(low - value, value - high), f"{named}, outside [{low:g}, {high:g}]"))
            if at in self.integers:
                misses.append((abs(value - round(value)), f"{named}, and must be a whole number"))
        for terms, low, high, name in self.rows:
            value = float(value_of(terms, balls))
            miss = max(low - value, value - high)
            misses.append((miss, f"it misses the row {name} by {miss:.3g}"))
        return max(misses)[1]

    @cached_property
    def _fractions(self) -> list[dict[int, fmpq]]:
        merged: list[dict[int, fmpq]] = [{} for _ in self.rows]
        for terms, row in zip(merged, self.rows, strict=True):
            for at, a in row.terms:
                terms[at] = terms.get(at, 0) + a.mid().fmpq()
        return [{at: a for at, a in terms.items() if a} for terms in merged]

    @cached_property
    def _sides(self) -> list[Range]:
        return [(row.lower, row.upper) for row in self.rows]


def most_on(terms: Iterable[tuple[int, arb]], box: list[Range]) -> arb:
    """The most of a linear function on a box."""
    return total((a * box[at][0]).max(a * box[at][1]) for at, a in terms)


def meet(first: Range, second: Range) -> Range:
    return max(first[0], second[0]), min(first[1], second[1])
