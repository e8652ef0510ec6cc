"""The set that one player chooses from: named variables within bounds, and named linear rows."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from privgame.models.checks import Flags, Floats, frozen
from privgame.models.maxmin.sparse import Sparse

# How far a point may miss a row, as a share of the row's size, and still count as feasible.
FEASIBILITY = 1e-9
_MOST_CANDIDATE_VERTICES = 2_000_000
_MOST_ROUNDS = 20
_ROUNDING = 4e-15
_MOST_REPAIRED = 1e-6  # of a row's largest effect
_BIG = 64  # times what is needed, from which a coefficient is a big M


class Variable(NamedTuple):
    name: str
    lower: float
    upper: float
    integer: bool = False


class Row(NamedTuple):
    """lower ≤ Σ terms[i]·variable i ≤ upper. A side that is absent is infinite."""

    name: str
    terms: Mapping[int, float]
    lower: float = -math.inf
    upper: float = math.inf


@dataclass(frozen=True, eq=False)
class Polytope:
    """The points with lower ≤ v ≤ upper and row_lower ≤ matrix·v ≤ row_upper."""

    names: tuple[str, ...]
    lower: Floats
    upper: Floats
    integer: Flags
    row_names: tuple[str, ...]
    matrix: Sparse
    row_lower: Floats
    row_upper: Floats

    def __post_init__(self) -> None:
        """An integer's bounds are rounded inwards, and cross if no integer lies between them."""
        if self.integer.any():
            whole = np.ceil(self.lower - FEASIBILITY), np.floor(self.upper + FEASIBILITY)
            for name, bound in zip(("lower", "upper"), whole, strict=True):
                rounded = np.where(self.integer, bound + 0.0, getattr(self, name))
                object.__setattr__(self, name, frozen(rounded))

    @classmethod
    def of(cls, variables: Sequence[Variable] = (), rows: Sequence[Row] = ()) -> Self:
        def column(values: Iterable[float], kind: type = float) -> Floats:
            return frozen(np.fromiter(values, kind))

        entries = ((at, *entry) for at, row in enumerate(rows) for entry in row.terms.items())
        return cls(
            tuple(each.name for each in variables),
            column(each.lower for each in variables),
            column(each.upper for each in variables),
            frozen(np.fromiter((each.integer for each in variables), bool)),
            tuple(each.name for each in rows),
            Sparse.from_entries((len(rows), len(variables)), entries),
            column(each.lower for each in rows),
            column(each.upper for each in rows),
        )

    def __len__(self) -> int:
        return len(self.names)

    @property
    def variables(self) -> list[Variable]:
        parts = (self.lower.tolist(), self.upper.tolist(), self.integer.tolist())
        return list(map(Variable, self.names, *parts))

    @property
    def rows(self) -> list[Row]:
        terms = map(dict, self.matrix.by_row())
        sides = (self.row_lower.tolist(), self.row_upper.tolist())
        return list(map(Row, self.row_names, terms, *sides))

    @cached_property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.upper - self.lower).all())

    @cached_property
    def row_sizes(self) -> Floats:
        """How far one variable can move each row."""
        sizes = self.matrix.row_largest(self.matrix.values * self._reach[self.matrix.columns])
        return np.where(sizes > 0, sizes, 1.0)

    @cached_property
    def _reach(self) -> Floats:
        # The second part allows for rounding, where variables lie far from 0 and move little.
        reach = np.maximum(self.upper - self.lower, 1e-5 * np.abs(self.lower))
        return np.where(np.isinf(reach), 1.0, reach)

    @cached_property
    def _tolerance_limits(self) -> tuple[Floats, Floats]:
        """The least and the most of which a row's tolerance is a share. Both follow its smallest
        effect, so that a big M cannot widen them.
        """
        matrix, least = self.matrix, np.full((2, len(self.row_names)), np.inf)
        sizes, reach = np.abs(matrix.values), self._reach[matrix.columns]
        for limit, moves in zip(least, (np.minimum(reach, 1), reach), strict=True):
            np.minimum.at(limit, matrix.rows[reach > 0], (sizes * moves)[reach > 0])
        least[np.isinf(least)] = 0.0
        largest = matrix.row_largest(sizes * reach * ~self.integer[matrix.columns])
        return least[0], np.maximum(least[1], 1e-4 * largest)

    def named(self, point: Floats) -> dict[str, float]:
        return dict(zip(self.names, point.tolist(), strict=True))

    def rounded(self, point: Floats) -> Floats:
        """A point moved inside the bounds, with whole numbers where they are needed."""
        inside = np.minimum(np.maximum(point, self.lower), self.upper)
        if np.count_nonzero(self.integer):  # On a short array it is five times as fast as `any`.
            np.rint(inside, out=inside, where=self.integer)
        return inside + 0.0  # −0 becomes 0

    def misses(self, point: Floats, tolerance: float = FEASIBILITY) -> tuple[Floats, Flags]:
        """How far a point is above each row, or below it if negative, and whether that is too far.

        The `tolerance` is a share of what the row adds up at this point, within limits.
        """
        parts = self.matrix.values * point[self.matrix.columns]
        sums = self.matrix.row_sums(parts)
        misses = sums - np.minimum(np.maximum(sums, self.row_lower), self.row_upper)
        if not np.count_nonzero(misses):
            return misses, misses != 0
        sizes, (least, most) = self.matrix.row_sums(np.abs(parts)), self._tolerance_limits
        allowed = tolerance * np.minimum(sizes + least, most) + _ROUNDING * sizes
        return misses, ~(np.abs(misses) <= allowed)

    def usable(self, multipliers: Floats) -> Floats:
        """The rows' multipliers, with 0 for any that is for a side that its row lacks."""
        if not self.row_names:
            return multipliers
        sides = np.where(multipliers > 0, self.row_upper, self.row_lower)
        return np.where(np.isfinite(sides), multipliers, 0.0)

    def holds(self, point: Floats) -> bool:
        """Whether a point within the bounds meets the rows."""
        return not (self.row_names and self.misses(point)[1].any())

    def violation(self, point: Floats, tolerance: float = FEASIBILITY) -> str | None:
        """The first bound or row that a point breaks. Rows are judged at the `rounded` point."""
        inside = self.rounded(point)
        slack = tolerance * np.minimum(self._reach, np.maximum(np.abs(inside), 1.0))
        slack[self.integer] = tolerance
        for at in np.flatnonzero(~(np.abs(point - inside) <= slack)):
            span = f"[{self.lower[at]:g}, {self.upper[at]:g}]"
            within = self.lower[at] <= point[at] <= self.upper[at]
            fault = "and must be a whole number" if within else f"outside {span}"
            return f"{self.names[at]} is {point[at]:.10g}, {fault}"
        misses, broken = self.misses(inside, tolerance)
        for at in np.flatnonzero(broken):
            return f"it misses the row {self.row_names[at]} by {abs(misses[at]):.3g}"
        return None

    def near(self, point: Floats, tolerance: float = FEASIBILITY / 10) -> Floats | None:
        """The point of the set that one means which a solver's tolerances have let stray, if any.

        The continuous variables make the least move back across the rows, those at a bound last.
        """
        point = self.rounded(point)
        if not np.count_nonzero(self.misses(point, tolerance)[1]):
            return point
        free, held = ~self.integer, self.row_lower == self.row_upper
        for _ in range(_MOST_ROUNDS):
            misses, broken = self.misses(point, tolerance)
            if not broken.any():
                return point
            if not (np.abs(misses) <= _MOST_REPAIRED * self.row_sizes).all():
                break
            room = np.minimum(np.minimum(point - self.lower, self.upper - point), self._reach)
            ease = (room + 1e-6 * self._reach) * (free & (self.lower < self.upper))
            held |= broken
            moved = point - ease * _least_solution(self.matrix.scaled(held * 1.0, ease), misses)
            inside = self.rounded(moved)
            if (inside == point).all() and (inside == moved).all():
                break
            point, free = inside, free & (inside == moved)
        return None

    def without_big_ms(self) -> Self:
        """The same points, with no integer's coefficient far larger than it need be.

        In x ≤ M·b, any M beyond the upper bound of x says the same of a whole number b. A huge one
        lets a solver take b = 1e-9 for 0.
        """
        matrix, lower, upper = self.matrix, self.row_lower, self.row_upper
        if not (self.integer.any() and self.bounded):
            return self
        # Each row that has one side, as a·v ≤ b.
        signs = np.isfinite(upper) * 1.0 - np.isfinite(lower)
        a, b = matrix.values * signs[matrix.rows], np.where(signs > 0, upper, -lower)
        worst = np.where(a > 0, self.upper[matrix.columns], self.lower[matrix.columns])
        whole, parts = self.integer[matrix.columns], a * worst
        left = b - matrix.row_sums(parts * whole)
        excess = matrix.row_sums(np.where(whole, 0.0, parts)) - left
        # Whole numbers add up exactly. Others leave rounding, as in 0.1·a + 0.2·b ≤ 0.3.
        inexact = matrix.row_sums(np.where(whole, parts % 1, 0.0)) > 0
        blur = _ROUNDING * matrix.row_sums(np.abs(parts))
        rounding, needed = blur * inexact, power_of_two(excess + blur)
        big = whole & (excess > 100 * rounding)[matrix.rows]
        big &= np.abs(a) > _BIG * needed[matrix.rows]
        changed = matrix.row_sums(np.where(big, 1.0, 0.0)) > 0
        if not changed.any():
            return self
        a = np.where(big, np.sign(a) * 2 * needed[matrix.rows], a)
        b = b - matrix.row_sums(parts * big) + matrix.row_sums(a * worst * big) + rounding / 10
        return replace(
            self,
            matrix=matrix.with_values(frozen(np.where(big, a * signs[matrix.rows], matrix.values))),
            row_lower=frozen(np.where(changed & (signs < 0), -b, lower)),
            row_upper=frozen(np.where(changed & (signs > 0), b, upper)),
        )

    def tightened(self) -> Self:
        """The same set, with the bounds that single rows imply wherever they are much tighter.

        They are rounded outwards to about three digits, so that rounding cuts no point off.
        """
        lower, upper, matrix = self.lower, self.upper, self.matrix
        # Each side of a row, as a·v ≤ b.
        signed = [(matrix.values, self.row_upper), (-matrix.values, -self.row_lower)]
        sides = [(matrix.with_values(a), b) for a, b in signed if np.isfinite(b).any()]
        for _ in range(_MOST_ROUNDS if len(matrix) else 0):
            least, most = lower.copy(), upper.copy()
            for side, limits in sides:
                implied, rising = _implied(side, limits, lower, upper), side.values > 0
                np.minimum.at(most, side.columns[rising], implied[rising])
                np.maximum.at(least, side.columns[~rising], implied[~rising])
            with np.errstate(invalid="ignore"):
                narrower = (most - least < (upper - lower) / 4) & (least <= most)
            closed = (np.isinf(lower) > np.isinf(least)) | (np.isinf(upper) > np.isinf(most))
            if not (better := narrower | (closed & (least <= most))).any():
                break
            lower, upper = np.where(better, least, lower), np.where(better, most, upper)
        return self if lower is self.lower else self.within(lower, upper)

    def closed(self) -> Self:
        """The same set, with the bounds that single rows imply wherever one is missing."""
        tight = self if self.bounded else self.tightened()
        lower = np.where(np.isinf(self.lower), tight.lower, self.lower)
        return self.within(lower, np.where(np.isinf(self.upper), tight.upper, self.upper))

    def within(self, lower: Floats, upper: Floats) -> Self:
        return replace(self, lower=frozen(lower + 0.0), upper=frozen(upper + 0.0))

    def vertices(self, most: int) -> Floats | None:
        """Every vertex, one to a row, or None if there may be more than `most`.

        At a vertex some rows hold with equality, as many variables are solved for from them, and
        the others are at a bound. A set that only a solver's tolerance fills has none.
        """
        count, matrix = len(self), self.matrix.dense() / self.row_sizes[:, None]
        faces = [
            (row, side / self.row_sizes[row])
            for row, sides in enumerate(zip(self.row_lower, self.row_upper, strict=True))
            for side in sorted(set(sides))
            if math.isfinite(side)
        ]
        sizes = range(min(count, len(matrix)) + 1)
        systems = [math.comb(len(faces), size) * math.comb(count, size) for size in sizes]
        candidates = sum(each * 2 ** (count - size) for size, each in enumerate(systems))
        if candidates > _MOST_CANDIDATE_VERTICES or sum(systems) > most:
            return None
        widths, found = self.upper - self.lower, []
        spans = np.where(widths > 0, widths, 1.0)
        for size in sizes:
            corners = np.array(list(itertools.product((0.0, 1.0), repeat=count - size)))
            for tight, solved in itertools.product(
                itertools.combinations(faces, size), itertools.combinations(range(count), size)
            ):
                rows, sides = matrix[[row for row, _ in tight]], [side for _, side in tight]
                square = (rows * widths)[:, solved]
                if size and np.linalg.matrix_rank(square, tol=1e-12) < size:
                    continue
                shares = np.zeros((len(corners), count))
                shares[:, np.delete(np.arange(count), solved)] = corners
                points = self.lower + shares * widths
                steps = np.linalg.solve(square, (sides - points @ rows.T).T).T
                points[:, solved] += steps * spans[list(solved)]
                found.append(points[self._holds(points, matrix, spans)])
        points = np.clip(np.concatenate(found), self.lower, self.upper)
        first = np.unique(((points - self.lower) / spans).round(11), axis=0, return_index=True)[1]
        return points[np.sort(first)] if len(first) <= most else None

    def _holds(self, points: Floats, matrix: Floats, spans: Floats) -> Flags:
        """As in `misses`, a row allows for the rounding of what it adds up."""
        sums, blur = points @ matrix.T, _ROUNDING * np.abs(points) @ np.abs(matrix.T)
        floors, ceilings = self.row_lower / self.row_sizes, self.row_upper / self.row_sizes
        over = (sums - blur - ceilings, floors - sums - blur)
        outside = ((points - self.upper) / spans, (self.lower - points) / spans)
        return np.asarray((np.hstack([*over, *outside]) <= 1e-12).all(axis=1))


def power_of_two(sizes: Floats) -> Floats:
    """The least power of two that is no less than each size, and 1 for 0 or infinity.

    Scaling by one changes no digit.
    """
    fractions, exponents = np.frexp(sizes)
    return np.asarray(np.ldexp(1.0, exponents - (fractions == 0.5)))


def _least_solution(matrix: Sparse, sides: Floats) -> Floats:
    """The shortest v with matrix·v = sides, in the rows that are not empty."""
    sizes = matrix.row_largest(matrix.values)
    factors = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    matrix, sides = matrix.scaled(factors, np.ones(matrix.shape[1])), sides * factors
    if math.prod(matrix.shape) <= 1e5:
        return np.asarray(np.linalg.lstsq(matrix.dense(), sides)[0])
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import lsqr

    held = csr_array((matrix.values, (matrix.rows, matrix.columns)), matrix.shape)
    return np.asarray(lsqr(held, sides, iter_lim=100)[0])


def _implied(side: Sparse, limits: Floats, lower: Floats, upper: Floats) -> Floats:
    """For each entry of the rows a·v ≤ b, the bound on its variable when the others give way."""
    rows, rising = side.rows, side.values > 0
    least = side.values * np.where(rising, lower[side.columns], upper[side.columns])
    endless = np.isinf(least)
    least[endless] = 0.0
    others = side.row_sums(least)[rows] - least
    known = (side.row_sums(endless * 1.0)[rows] == endless) & np.isfinite(limits[rows])
    limit = np.where(known, limits[rows], 0.0)
    sizes = side.row_sums(np.abs(least))[rows]
    step = power_of_two(np.abs(limit) + (sizes - np.abs(least)) + 1e-9 * sizes)
    step = power_of_two(step / np.abs(side.values)) / 1024
    outwards = np.ceil((limit - others) / np.abs(side.values) / step) * step
    return np.asarray(np.where(known, outwards, np.inf) * np.sign(side.values))
