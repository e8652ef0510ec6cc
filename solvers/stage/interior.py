"""A primal-dual interior-point method for a batch of saddle problems.

At a saddle point each player meets the optimality conditions of their own concave maximisation.
Newton's method solves both sets at once, with each product of a bound's distance and its multiplier
held at a number μ that falls to 0 (Mehrotra's predictor and corrector). Variables are measured as
shares of their ranges, so units do not matter. Nothing here is trusted: `Saddles.most_gain` bounds
whatever comes back.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from privgame.formulations.maxmin.saddle import Saddles, summed
from privgame.models.checks import Flags, Floats, Integers
from privgame.solvers.deadline import Deadline

_MOST_STEPS = 200
_MOST_HALVINGS = 12
_MOST_STALLS = 5
_STARTING_STEPS = 3
_MOST_DENSE = 120  # rows of Newton's system
_REGULARISATION = 1e-13  # for rows that depend on one another
_ROUNDING = 1e-15


class Solution(NamedTuple):
    """`inner` is strictly inside the bounds. `outer` is a last step on, where they are met."""

    inner: Floats
    outer: Floats
    multipliers: Floats


class _Iterate(NamedTuple):
    """Axis 1 of `distances` and `duals` is for the lower bounds and the upper ones."""

    z: Floats
    distances: Floats
    duals: Floats
    multipliers: Floats
    gradient: Floats
    """Of each variable's own player's payoff."""
    hessian: Floats

    def take(self, chosen: Integers | Flags) -> "_Iterate":
        return _Iterate(*(each[chosen] for each in self))


_SIDES = np.array([[1.0], [-1.0]])


class _Newton:
    """The problems in the method's own units: `units` for the payoff, and a factor for each row."""

    def __init__(self, saddles: Saddles, units: Floats) -> None:
        self.saddles, self.units, layout = saddles, units, saddles.layout
        effects = saddles.entries * saddles.spans[:, layout.columns]
        sizes = np.sqrt(layout.by_row(effects**2))
        residuals, magnitudes = saddles.residuals(saddles.lower)
        # A row that nothing can move is left out, unless it is broken.
        idle = np.maximum(sizes, np.abs(residuals)) <= 1e-12 * magnitudes
        self.factors = np.where(idle, 0.0, 1 / np.where(sizes > 0, sizes, np.abs(residuals)))
        self.entries = effects * self.factors[:, layout.rows]
        self._rates = layout.signs * saddles.spans / units[:, None]
        self._curvatures = self._rates[:, layout.hessian_rows]
        self._curvatures *= saddles.spans[:, layout.hessian_columns]

    def take(self, chosen: Integers | Flags) -> "_Newton":
        return _Newton(self.saddles.take(chosen), self.units[chosen])

    def moved(self, z: Floats, moves: Floats, distances: Floats) -> Floats:
        """Near a bound the distance from it has more digits than z has, and elsewhere fewer."""
        saddles, below, above = self.saddles, distances[:, 0], distances[:, 1]
        z = np.where(below < 0.01, saddles.lower + saddles.spans * below, z + saddles.spans * moves)
        return np.where(above < 0.01, saddles.upper - saddles.spans * above, z)

    def at(self, z: Floats, distances: Floats, duals: Floats, multipliers: Floats) -> _Iterate:
        _, gradient, hessian, _ = self.saddles.derivatives(z)
        scaled = gradient * self._rates, hessian * self._curvatures
        return _Iterate(z, distances, duals, multipliers, *scaled)

    def rates(self, now: _Iterate) -> Floats:
        """What the rows' multipliers leave of the gradient."""
        layout = self.saddles.layout
        charges = self.entries * now.multipliers[:, layout.rows]
        return now.gradient - layout.by_column(charges)

    def error(self, now: _Iterate) -> Floats:
        """In the optimality conditions, beyond a half of what the bounds' multipliers carry."""
        errors = np.abs(self.rates(now) + now.duals[:, 0] - now.duals[:, 1])
        return np.asarray(np.maximum(errors - now.duals.sum(1) / 2, 0.0).sum(1))

    def noise(self, now: _Iterate, rates: Floats) -> Floats:
        """What rounding leaves of the gain: that of the gradient, and that of the point."""
        saddles, layout = self.saddles, self.saddles.layout
        inside = np.abs(rates) < np.abs(now.gradient) / 2
        places = np.where(saddles.spans > 0, np.abs(now.z) / saddles.spans, 0.0)
        bends = np.abs(now.hessian) * places[:, layout.hessian_columns]
        bends *= now.distances.min(1)[:, layout.hessian_rows]
        return np.asarray(_ROUNDING * ((np.abs(now.gradient) * inside).sum(1) + bends.sum(1)))

    def misses(self, now: _Iterate) -> tuple[Floats, Floats]:
        """Of each row, and what rounding alone would miss it by."""
        residuals, sizes = self.saddles.residuals(now.z)
        return residuals * self.factors, _ROUNDING * sizes * self.factors

    def solver(self, now: _Iterate) -> Callable[[Floats, Floats], tuple[Floats, Floats]]:
        """From the gradient and the rows' misses, to the steps of distances and multipliers."""
        layout = self.saddles.layout
        n, size, rows = layout.size, layout.size + layout.count, layout.rows + layout.size
        places = (
            np.concatenate([np.arange(size), layout.hessian_rows, rows, layout.columns]),
            np.concatenate([np.arange(size), layout.hessian_columns, layout.columns, rows]),
        )
        barrier = (now.duals / now.distances).sum(1)
        corner = np.full_like(now.multipliers, -_REGULARISATION)
        values = np.hstack([barrier, corner, -now.hessian, self.entries, self.entries])
        solve = _factorised(*places, np.nan_to_num(values, posinf=1e300, neginf=-1e300), size)

        def steps(gradient: Floats, misses: Floats) -> tuple[Floats, Floats]:
            both = solve(np.hstack([gradient, -misses]))
            return both[:, None, :n] * _SIDES, both[:, n:]

        return steps

    def step(self, now: _Iterate, least: Floats, caution: Floats) -> tuple[_Iterate, Floats]:
        """The next iterate, at a μ of `least` or more, and its share of Newton's step."""
        solve, rates, misses = self.solver(now), self.rates(now), self.misses(now)[0]
        distances, duals = now.distances, now.duals
        moves, _ = solve(rates, misses)
        changes = -duals - duals / distances * moves
        share = np.minimum(_room(now, moves, changes), 1.0)[:, None, None]
        mean = (distances * duals).mean((1, 2))
        reached = ((distances + share * moves) * (duals + share * changes)).mean((1, 2))
        target = np.maximum(mean * np.maximum((reached / mean) ** 3, caution), least)
        pulls = (target[:, None, None] - share**2 * moves * changes) / distances
        moves, raises = solve(rates + pulls[:, 0] - pulls[:, 1], misses)
        changes = pulls - duals - duals / distances * moves
        keep = np.clip(reached / mean, 1e-3, 0.05)
        share = np.minimum((1 - keep) * _room(now, moves, changes), 1.0)

        # Newton's step takes the gradient for linear. Shorten it until the error has fallen, or is
        # small beside the bounds' multipliers.
        before = self.error(now)
        for _ in range(_MOST_HALVINGS):
            by = share[:, None, None]
            ends = distances + by * moves
            z = self.moved(now.z, (by * moves)[:, 0], ends)
            new = self.at(z, ends, duals + by * changes, now.multipliers + by[:, 0] * raises)
            slight = (new.distances * new.duals).sum((1, 2)) + 20 * least * z.shape[1]
            if (fine := self.error(new) <= np.maximum((1 - share / 10) * before, slight)).all():
                break
            share = np.where(fine, share, share / 2)
        return new, share


def solve_saddles(saddles: Saddles, gaps: Floats, deadline: Deadline) -> Solution:
    """Until neither player could gain more than the gap, or rounding stops the method."""
    with np.errstate(all="ignore"):
        whole, now = _start(saddles)
        best, errors = now.take(np.arange(len(saddles))), np.full(len(saddles), np.inf)
        newton, active = whole, np.arange(len(saddles))
        stalls, caution, layout = np.zeros(len(saddles)), np.zeros(len(saddles)), saddles.layout
        for _ in range(_MOST_STEPS):
            rates, (misses, rounding) = newton.rates(now), newton.misses(now)
            below, above = now.distances.swapaxes(0, 1)
            gains = np.maximum(rates * above, -rates * below).sum(1)
            aim = np.maximum(gaps[active] / newton.units, newton.noise(now, rates))
            missed = np.maximum(np.abs(misses) - 10 * rounding - 1e-17, 0.0).max(1, initial=0.0)
            error = gains + 1e3 * missed * (1 + np.abs(now.multipliers).max(1, initial=0.0))
            centred = (now.distances * now.duals).sum((1, 2)) < aim
            stalls = np.where(error < errors[active] / 2, 0, stalls + (centred | (caution > 0.99)))
            empty = _infeasible(now, rates, misses, layout.users, layout.sums)
            better = (error < errors[active]) | empty
            for kept, new in zip(best, now, strict=True):
                kept[active[better]] = new[better]
            errors[active[better]] = error[better]
            going = (gains > aim) | (missed > _ROUNDING)
            going &= np.isfinite(error) & (stalls < _MOST_STALLS) & ~empty
            if not going.any() or deadline.passed:
                break
            if not going.all():
                newton, now, active = newton.take(going), now.take(going), active[going]
                aim, stalls, caution = aim[going], stalls[going], caution[going]
            now, share = newton.step(now, aim / (20 * layout.size), caution)
            caution = (1 - share) ** 2

        moves = 0 * best.distances
        if not deadline.passed:
            moves, _ = whole.solver(best)(whole.rates(best), whole.misses(best)[0])
        ends = np.where(best.distances + moves > 1e-4 * best.distances, best.distances + moves, 0.0)
        multipliers = best.multipliers * whole.factors * whole.units[:, None]
        outer = np.clip(whole.moved(best.z, moves[:, 0], ends), saddles.lower, saddles.upper)
        return Solution(best.z, outer, multipliers)


def _start(saddles: Saddles) -> tuple[_Newton, _Iterate]:
    """From the middle of the bounds towards the rows, where the gradient then sets the unit."""
    layout, newton = saddles.layout, _Newton(saddles, np.ones(len(saddles)))
    middle = np.full((len(saddles), 2, layout.size), 0.5)
    flat = np.zeros((len(saddles), len(layout.hessian_rows)))
    z = (saddles.lower + saddles.upper) / 2
    now = _Iterate(z, middle, 1 / middle, np.zeros_like(saddles.shifts), 0 * middle[:, 0], flat)
    for _ in range(_STARTING_STEPS if layout.count else 0):
        moves, _ = newton.solver(now)(now.gradient, newton.misses(now)[0])
        share = np.minimum(0.9 * _room(now, moves, 0 * moves), 1.0)
        distances = now.distances + share[:, None, None] * moves
        z = newton.moved(now.z, share[:, None] * moves[:, 0], distances)
        now = now._replace(z=z, distances=distances, duals=1 / distances)
        if (share == 1).all():
            break
    now = newton.at(now.z, now.distances, now.duals, now.multipliers)
    units = (np.abs(now.gradient) * now.distances.min(1)).max(1, initial=0.0)
    newton = _Newton(saddles, np.where(units > 1e-200, units, 1.0))
    return newton, newton.at(now.z, now.distances, now.duals, now.multipliers)


def _room(now: _Iterate, moves: Floats, changes: Floats) -> Floats:
    """The longest step that leaves no distance and no bound's multiplier below 0."""
    falls = np.maximum(-moves / now.distances, -changes / now.duals)
    return np.asarray(1 / falls.max((1, 2), initial=1e-300))


def _infeasible(now: _Iterate, rates: Floats, misses: Floats, users: Flags, sums: slice) -> Flags:
    """Whether the multipliers show that the user's rows cannot hold within the bounds."""
    charges, (below, above) = rates - now.gradient, now.distances.swapaxes(0, 1)
    most = np.maximum(charges * above, -charges * below)[:, users].sum(1)
    least = (now.multipliers * misses)[:, users[sums]].sum(1)
    return np.asarray(1.01 * most + 1e-12 * np.abs(now.multipliers).sum(1) < least)


def _factorised(
    rows: Integers, columns: Integers, values: Floats, size: int
) -> Callable[[Floats], Floats]:
    """Solve each problem's system, whose entries add up. A singular one gives NaN."""
    if size <= _MOST_DENSE or len(rows) > size**2 / 10:
        matrices = summed(rows * size + columns, values, size**2).reshape(-1, size, size)

        def solve(sides: Floats) -> Floats:
            try:
                return np.asarray(np.linalg.solve(matrices, sides[..., None])[..., 0])
            except np.linalg.LinAlgError:
                matrices[np.linalg.slogdet(matrices)[0] == 0] = np.nan
                return solve(sides)

        return solve
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    def factors(entries: Floats) -> Callable[[Floats], Floats]:
        try:
            return splu(csc_array((entries, (rows, columns))), diag_pivot_thresh=1e-3).solve
        except RuntimeError:
            return lambda side: side * np.nan

    solvers = list(map(factors, values))
    return lambda sides: np.array([each(side) for each, side in zip(solvers, sides, strict=True)])
