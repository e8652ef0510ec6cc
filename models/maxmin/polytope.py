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

    @classmethod
    def of(cls, variables: Sequence[Variable] = (), rows: Sequence[Row] = ()) -> Self:
        def column(values: Iterable[float], kind: type = float) -> Floats:
            return frozen(np.fromiter(values, kind))

        entries = (
            (at, column, value)
            for at, row in enumerate(rows)
            for column, value in row.terms.items()
        )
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
        """How far one variable can move each row. Tolerances are shares of it, so have no unit."""
        # The second part allows for rounding, where variables lie far from 0 and move little.
        reach = np.maximum(self.upper - self.lower, 1e-5 * np.abs(self.lower))
        reach[np.isinf(reach)] = 1.0
        sizes = self.matrix.row_largest(self.matrix.values * reach[self.matrix.columns])
        return np.where(sizes > 0, sizes, 1.0)

    def named(self, point: Floats) -> dict[str, float]:
        return dict(zip(self.names, point.tolist(), strict=True))

    def rounded(self, point: Floats) -> Floats:
        """A point moved inside the bounds, with whole numbers where they are needed."""
        inside = np.minimum(np.maximum(point, self.lower), self.upper)
        return np.where(self.integer, np.rint(inside), inside) + 0.0  # and −0 becomes 0

    def row_misses(self, point: Floats) -> Floats:
        """How far a point is outside each row, as a share of the row's size."""
        sums = self.matrix @ point
        return np.maximum(self.row_lower - sums, sums - self.row_upper) / self.row_sizes

    def holds(self, point: Floats) -> bool:
        """Whether a point within the bounds meets the rows."""
        return not self.row_names or bool(self.row_misses(point).max() <= FEASIBILITY)

    def violation(self, point: Floats, tolerance: float = FEASIBILITY) -> str | None:
        """The first bound or row that a point breaks."""
        slack = tolerance * np.where(self.bounded, self.upper - self.lower, 1.0)
        for at in np.flatnonzero(~((point >= self.lower - slack) & (point <= self.upper + slack))):
            span = f"[{self.lower[at]:g}, {self.upper[at]:g}]"
            return f"{self.names[at]} is {point[at]:.10g}, outside {span}"
        for at in np.flatnonzero(self.integer & (np.abs(point - np.rint(point)) > tolerance)):
            return f"{self.names[at]} is {point[at]:.10g}, and must be a whole number"
        misses = self.row_misses(point)
        for at in np.flatnonzero(misses > tolerance):
            return (
                f"it misses the row {self.row_names[at]} by {misses[at] * self.row_sizes[at]:.3g}"
            )
        return None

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
        lower = np.where(self.integer, np.ceil(lower - FEASIBILITY), lower) + 0.0
        upper = np.where(self.integer, np.floor(upper + FEASIBILITY), upper) + 0.0
        return replace(self, lower=frozen(lower), upper=frozen(upper))

    def vertices(self, most: int) -> Floats | None:
        """Every vertex, one to a row, or None if there may be more than `most`.

        At a vertex some rows hold with equality, as many variables are solved for from them, and
        the others are at a bound.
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
        spans, found = np.where(self.upper > self.lower, self.upper - self.lower, 1.0), []
        for size in sizes:
            corners = np.array(list(itertools.product((0.0, 1.0), repeat=count - size)))
            for tight, solved in itertools.product(
                itertools.combinations(faces, size), itertools.combinations(range(count), size)
            ):
                rows, sides = matrix[[row for row, _ in tight]], [side for _, side in tight]
                square = (rows * spans)[:, solved]
                if size and np.linalg.matrix_rank(square, tol=1e-12) < size:
                    continue
                shares = np.zeros((len(corners), count))
                shares[:, np.delete(np.arange(count), solved)] = corners
                points = self.lower + shares * (self.upper - self.lower)
                steps = np.linalg.solve(square, (sides - points @ rows.T).T).T
                points[:, solved] += steps * spans[list(solved)]
                found.append(points[self._holds(points, matrix, spans)])
        points = np.clip(np.concatenate(found), self.lower, self.upper)
        first = np.unique(((points - self.lower) / spans).round(11), axis=0, return_index=True)[1]
        return points[np.sort(first)] if len(first) <= most else None

    def _holds(self, points: Floats, matrix: Floats, spans: Floats) -> Flags:
        sums = points @ matrix.T
        over = (sums - self.row_upper / self.row_sizes, self.row_lower / self.row_sizes - sums)
        outside = ((points - self.upper) / spans, (self.lower - points) / spans)
        return np.asarray((np.hstack([*over, *outside]) <= 1e-12).all(axis=1))


def power_of_two(sizes: Floats) -> Floats:
    """The least power of two that is no less than each size, and 1 for 0 or infinity.

    Scaling by one changes no digit.
    """
    fractions, exponents = np.frexp(sizes)
    return np.asarray(np.ldexp(1.0, exponents - (fractions == 0.5)))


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
