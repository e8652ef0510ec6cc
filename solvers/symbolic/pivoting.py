"""Solving the optimality conditions at one point, to learn which of them are tight.

Linear conditions are solved in fractions, by pivoting, so that borders and ties are no special
case. Curved ones are brought near their solution in floats, and then linearised again and again.
Nothing here is trusted: it only says which equations to solve with symbols.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import flint
import numpy as np
import sympy

from privgame.solvers.symbolic import Expr, Point
from privgame.solvers.symbolic.game import Obstacle
from privgame.solvers.symbolic.numerics import rounded
from privgame.solvers.symbolic.optimality import Conditions
from privgame.solvers.symbolic.polynomials import exact, leaves

_MOST_PIVOTS = 20_000
_NEWTON_STEPS, _INTERIOR_STEPS = 8, 150
_NEGLIGIBLE = flint.fmpq(1, 10**30)


class Basis(NamedTuple):
    """For each pair, whether its slack is tight and its unknown free to move; and a solution."""

    tight: tuple[bool, ...]
    point: Point


class PointSolver:
    def __init__(self, conditions: Conditions, parameters: list[Expr]) -> None:
        self._conditions, self._parameters = conditions, parameters
        if any(conditions.curved):
            slacks = [pair.slack for pair in conditions.pairs]
            payoffs = sympy.Add(*(stage.payoff for stage in conditions.stages.values()))
            self._slacks, self._jacobian = (
                sympy.lambdify([conditions.unknowns, parameters], each, "numpy", docstring_limit=0)
                for each in ([*slacks, payoffs], conditions.jacobian)
            )

    def __call__(self, point: Point) -> Basis:
        conditions = self._conditions
        floors = [None if f is None else _fraction(f, point) for _, f, _ in conditions.pairs]
        if not any(conditions.curved):
            return self._step(point | dict.fromkeys(conditions.unknowns, sympy.S.Zero), floors)
        for start in self._starts(point, floors):
            at = point | dict(zip(conditions.unknowns, map(sympy.Rational, start), strict=True))
            for _ in range(_NEWTON_STEPS):
                basis, before = self._step(at, floors), at
                at = basis.point
                if all(abs(at[u] - before[u]) <= 1e-22 * abs(at[u]) for u in conditions.unknowns):
                    return basis
        raise Obstacle("the optimality conditions were not solved, even in numbers")

    def _step(self, at: Point, floors: list[Any]) -> Basis:
        """Solve the conditions as linearised at a point. The states' values move afterwards."""
        conditions = self._conditions
        now = np.array([_fraction(each, at) for each in conditions.unknowns], object)
        slopes = np.array([[_fraction(e, at) for e in row] for row in conditions.jacobian], object)
        slacks = np.array([_fraction(pair.slack, at) for pair in conditions.pairs], object)
        count = len(now) - len(conditions.values)
        play, values = slice(count), slice(count, None)
        for place in np.flatnonzero(conditions.curved[play]):
            # This keeps the matrix monotone in spite of rounding.
            is_rounded = not conditions.values or conditions.smooth != sympy.true
            slopes[place, place] += _NEGLIGIBLE * max(map(abs, slopes[place])) * int(is_rounded)
        matrix = slopes[play, play]
        tight, found = _complementary(matrix, slacks[play] - matrix @ now[play], floors[play])
        if conditions.values:
            lack = slacks[values] + slopes[values, play] @ (found - now[play])
            move = flint.fmpq_mat(slopes[values, values].tolist()).solve(
                flint.fmpq_mat(len(lack), 1, lack.tolist())
            )
            found = np.concatenate([found, now[values] - np.array(move.entries(), object)])
        numbers = [*map(exact, found)]
        if any(conditions.curved):
            numbers = [rounded(each, {}) if abs(each) > 1e-28 else sympy.S.Zero for each in numbers]
        solution = dict(zip(conditions.unknowns, numbers, strict=True))
        return Basis((*tight, *[True] * len(conditions.values)), at | solution)

    def _starts(self, point: Point, floors: list[Any]) -> Iterator[Any]:
        """Near solutions, by a primal-dual interior-point method from a few distances."""
        numbers = [float(point[each]) for each in self._parameters]
        bounded = np.array([each is not None for each in floors])
        low = np.array([0.0 if each is None else float(each) for each in floors])

        def residual(u: Any, w: Any, target: float) -> Any:
            *slacks, payoff = self._slacks(u, numbers)
            return np.concatenate([slacks - w + 0 * payoff, bounded * ((u - low) * w - target)])

        for distance in (0.3, 0.01, 10.0, 1e-4, 1e3):
            with np.errstate(all="ignore"):
                u = low + distance
                slacks = np.array(self._slacks(u, numbers)[:-1], float)
                w = bounded * np.where(slacks > 0, slacks, 1 - slacks)
                for _ in range(_INTERIOR_STEPS):
                    target = 0.2 * (u - low) @ w / max(bounded.sum(), 1)
                    if not np.isfinite(lack := residual(u, w, target)).all():
                        break
                    first, second = np.split(lack, 2)
                    room = np.where(bounded, u - low, 1)
                    matrix = np.array(self._jacobian(u, numbers), float) + np.diag(w / room + 1e-13)
                    try:
                        du = np.linalg.solve(matrix, -first - second / room)
                    except np.linalg.LinAlgError:
                        break
                    dw = -(second + w * du) / room
                    size = 1 / max(1, *(-du / room)[bounded] / 0.95, *(-dw / w)[bounded] / 0.95)
                    while size > 1e-9 and not (
                        np.linalg.norm(residual(u + size * du, w + size * dw, target))
                        <= 2 * np.linalg.norm(lack)
                    ):
                        size /= 2
                    u, w = u + size * du, w + size * dw
                    if target < 1e-12 and np.abs(first).max() < 1e-9 * (1 + np.abs(w).max()):
                        break
            if np.isfinite(u).all():
                yield u.tolist()


def _fraction(expression: Expr, point: Point) -> Any:
    """Exact where arithmetic is all that it takes, and else rounded."""
    is_rational = all(each.is_Symbol for each in leaves(expression))
    number = expression.xreplace(point) if is_rational else rounded(expression, point)
    if not number.is_Rational:
        raise Obstacle("the payoff has no slope at the solution, or the game is undefined")
    return flint.fmpq(number.p, number.q)


def _complementary(matrix: Any, offsets: Any, floors: list[Any]) -> tuple[list[bool], Any]:
    """Solve a monotone linear problem, whose slacks are matrix·u + offsets.

    An unknown with no floor is the difference of two that have one.
    """
    low = np.array([flint.fmpq(0) if each is None else each for each in floors], object)
    places = [*range(len(low)), *(at for at, each in enumerate(floors) if each is None)]
    signs = np.array([1] * len(low) + [-1] * (len(places) - len(low)), object)
    columns = matrix[np.ix_(places, places)] * signs
    tableau = np.column_stack([columns, (offsets + matrix @ low)[places]]) * signs[:, None]
    tight, found = [False] * len(low), low.copy()
    for at in np.flatnonzero(_criss_cross(tableau)):
        tight[places[at]] = True
        found[places[at]] += signs[at] * tableau[at, -1]
    return tight, found


def _criss_cross(tableau: Any) -> Any:
    """The least-index rule of Klafszky and Terlaky, which cannot cycle. It says who is basic."""
    basic = np.zeros(len(tableau), bool)
    for _ in range(_MOST_PIVOTS):
        first = next((at for at, each in enumerate(tableau[:, -1]) if each < 0), None)
        if first is None:
            return basic
        helps = (at for at, each in enumerate(tableau[first, :-1]) if each > 0)
        second = first if tableau[first, first] > 0 else next(helps, None)
        if second is None:
            raise Obstacle("there is no game, since a player's set is empty or has no bound")
        pair = [first, second]
        if tableau[max(pair), max(pair)] > 0:
            pair = [max(pair)]
        for row, column in zip(pair, pair[::-1], strict=True):
            _pivot(tableau, row, column)
        tableau[pair], basic[pair] = tableau[pair[::-1]], ~basic[pair]
        tableau[:, pair] = tableau[:, pair[::-1]]
    raise Obstacle("pivoting did not end")


def _pivot(tableau: Any, row: int, column: int) -> None:
    if (pivot := tableau[row, column]) == 0:
        raise Obstacle("the optimality conditions were not solved, even in numbers")
    weights, line = tableau[:, column].copy(), -tableau[row] / pivot
    line[column], tableau[:, column] = 1 / pivot, flint.fmpq(0)
    changed = np.ix_(np.flatnonzero(weights), held := np.flatnonzero(line))
    tableau[changed] += np.outer(weights[weights != 0], line[held])
    tableau[row] = line
