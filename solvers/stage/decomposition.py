"""A tighter bound from the same multipliers, for a payoff with many S-curves.

The plain Lagrangian lets each argument u_j leave a_j·x + b_j at the fixed rate λ_j. Here each curve
keeps that equation instead, on its own copy of x, and shares out what x gains among the copies. Its
problem is still in one variable: the most that its copy gains at an argument u is concave and
piecewise linear, with one piece for each variable, taken in the order of gain per unit of u.

As each curve's whole profile along u is known, so is where u must lie for the node to beat the
incumbent. That narrows all ranges at once, where branching would narrow one.

The linear relaxation picks its attack against chords, and with many curves that attack can be far
from one that holds the user down. This bound is convex in the attack. Each evaluation gives a plane
under it, and the mixture program finds the least of the planes (Kelley's method).
"""

from dataclasses import replace

import numpy as np

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.maxmin.certificate import Multipliers, Split
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.mixtures import MixtureProgram
from privgame.solvers.stage.nodes import Node
from privgame.solvers.stage.problem import Problem

_HALVINGS = 8
_MOST_ROUNDS = 25
_CLOSE_ENOUGH = 0.2  # of what is left between the bound and the cutoff
_TRUST_IN_BEST = 0.3
_ROUNDING = 1e-14


class Decomposition:
    """All terms must share one curve, so that its pieces can be worked out as arrays."""

    def __init__(self, problem: Problem, node: Node, given: Multipliers) -> None:
        form, ranges, (lower, upper) = problem.form, node.ranges, node.bounds
        assert given.attack is not None
        self.attack, slopes = given.attack, given.slopes
        rest, gains = node.lagrangian(problem.payoff, given)
        matrix, self._curve = form.arguments, form.s_curves[0].curve
        self._low, self._high = np.array(ranges).T
        copies = np.bincount(matrix.columns, minlength=len(gains))
        rates = (gains / np.maximum(copies, 1))[matrix.columns] / matrix.values
        order = np.lexsort((-rates, matrix.rows))
        terms, columns, a = matrix.rows[order], matrix.columns[order], matrix.values[order]
        rates, widths = rates[order], np.abs(a) * (upper - lower)[columns]
        self._terms, self._first = terms, np.searchsorted(terms, np.arange(len(ranges)))

        # Each piece's start, and there what the copy gains less than at its best corner.
        least = np.minimum(a * lower[columns], a * upper[columns])
        starts = (np.add.reduceat(least, self._first) + form.offsets)[terms] + self._before(widths)
        losses = np.add.reduceat(np.maximum(rates, 0.0) * widths, self._first)[terms]
        losses -= self._before(rates * widths)
        self._weights = np.array([each.weight for each in form.s_curves])[terms]
        self._costs, self._bases = slopes[terms] - rates, -losses - rates * starts

        low, high = self._low[terms], self._high[terms]
        hair = _ROUNDING * (np.abs(starts) + widths.sum())
        self._starts = np.minimum(np.maximum(starts, low), high)
        self._ends = np.minimum(np.maximum(starts + widths, low), high)
        peaks = self._curve.where_slope_is(self._costs / self._weights)
        peaks = np.where(self._costs > 0, peaks, np.inf)
        self._peaks = np.minimum(np.maximum(peaks, self._starts), self._ends)
        every = np.arange(len(terms))
        self._at_starts = self._at(every, self._starts)
        self._at_peaks = self._at(every, self._peaks)
        inside = (starts <= high + hair) & (starts + widths >= low - hair)
        self._tops = np.where(inside, np.maximum(self._at_starts, self._at_peaks), -np.inf)
        # For each curve, what stands in for the plain Lagrangian's maximum of w·σ(u) − λ·u.
        self._most = np.maximum.reduceat(self._tops, self._first)
        rounding = _ROUNDING * float(np.abs(self._bases).sum() + np.abs(rates) @ widths)
        self.bound = rest + float(self._most.sum()) + rounding

        tops_at = np.where(self._at_starts >= self._at_peaks, self._starts, self._peaks)
        self.arguments = tops_at[self._first_where(self._tops == self._most[terms])]
        filled = np.minimum(np.maximum(self.arguments[terms] - starts, 0.0), widths)
        totals = np.bincount(columns, (least + filled) / a, len(gains))
        corner = np.where(gains > 0, upper, lower)
        self.point = np.where(copies > 0, totals / np.maximum(copies, 1), corner)
        """The mean of the copies at the maximum, which need not meet the rows."""

    def ranges_above(self, cutoff: float) -> tuple[Floats, Floats]:
        """If any argument is outside these ranges, the bound is below `cutoff`."""
        floors = self._most - (self.bound - cutoff)
        kept = self._tops >= floors[self._terms]
        first = self._first_where(kept)
        last = np.maximum.reduceat(np.where(kept, np.arange(len(kept)), -1), self._first)
        # Along a piece the profile falls, rises to its peak, and falls again. So it crosses the
        # floor once between each of these pairs of a point above it and a point below it.
        starts, peaks, rises = self._starts, self._peaks, self._at_peaks[last] >= floors
        leftmost = np.where(self._at_starts[first] >= floors, starts[first], peaks[first])
        above = np.concatenate([leftmost, np.where(rises, peaks[last], starts[last])])
        below = np.concatenate([starts[first], np.where(rises, self._ends[last], peaks[last])])
        pieces, floors = np.concatenate([first, last]), np.tile(floors, 2)
        for _ in range(_HALVINGS):
            middle = (above + below) / 2
            clears = self._at(pieces, middle) >= floors
            above, below = np.where(clears, middle, above), np.where(clears, below, middle)
        return below[: len(first)], below[len(first) :]

    def _at(self, pieces: Integers, arguments: Floats) -> Floats:
        curves = self._weights[pieces] * self._curve.values(arguments)
        return np.asarray(curves - self._costs[pieces] * arguments + self._bases[pieces])

    def _first_where(self, chosen: Flags) -> Integers:
        """Each curve's first such piece."""
        places = np.where(chosen, np.arange(len(chosen)), len(chosen))
        return np.asarray(np.minimum.reduceat(places, self._first))

    def _before(self, amounts: Floats) -> Floats:
        """For each piece, the sum over the earlier pieces of its curve."""
        totals = np.cumsum(amounts) - amounts
        return np.asarray(totals - totals[self._first][self._terms])


def sharpened(
    problem: Problem, node: Node, given: Multipliers, cutoff: float
) -> tuple[Decomposition, Split | None]:
    """The least bound found by changing the attack alone, and where to split the node.

    That is in the argument that the best mixture is least decided about.
    """

    def against(attack: Floats | None) -> Decomposition:
        return Decomposition(problem, node, replace(given, attack=attack))

    tried = [against(given.attack if node.hint is None else node.hint)]
    best, fixed = tried[0], problem.attack is not None or not len(problem.form.adversary)
    if fixed or best.bound <= cutoff or best.bound == np.inf:
        return best, None
    program = MixtureProgram(problem)
    for _ in range(_MOST_ROUNDS):
        last = tried[-1]
        program.add(last.point, last.bound - problem.payoff(last.point, last.attack))
        if (least := program.solve(Deadline())) is None:
            return best, None
        close = best.bound - least <= _CLOSE_ENOUGH * (best.bound - cutoff)
        if close or (attack := program.attack()) is None:
            break
        tried.append(against(attack + _TRUST_IN_BEST * (best.attack - attack)))
        best = min(best, tried[-1], key=lambda each: each.bound)
        if best.bound <= cutoff:
            return best, None
    chances = program.chances()
    arguments = np.array([each.arguments for each in tried[: len(chances)]])
    means, form = chances @ arguments, problem.form
    curve, weights = form.s_curves[0].curve, [each.weight for each in form.s_curves]
    gains = weights * (chances @ curve.values(arguments) - curve.values(means))
    spreads = weights * (chances @ np.abs(arguments - means)) * (np.abs(gains) > 1e-12)
    spreads *= arguments[chances > 0].min(axis=0) < curve.inflection
    at = int(spreads.argmax())
    return best, Split(False, at, float(means[at])) if spreads[at] > 0 else None
