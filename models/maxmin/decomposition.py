"""A tighter bound from the same multipliers, for a payoff with many sigmoids.

The plain Lagrangian lets each argument u_j leave a_j·x + b_j at the fixed rate λ_j. Here each curve
keeps that equation instead, on its own copy of x, and shares out what x gains among the copies. Its
problem is still in one variable: the most that its copy gains at an argument u is concave and
piecewise linear, with one piece for each variable, taken in the order of gain per unit of u.

As each curve's whole profile along u is known, so is where u must lie for the node to beat the
incumbent. That narrows all ranges at once, where branching would narrow one.
"""

from collections.abc import Sequence

import numpy as np

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.maxmin.certificate import Multipliers
from privgame.models.maxmin.form import Bilinear, Range, StandardForm
from privgame.models.maxmin.lagrangian import lagrangian, sigmoids

_HALVINGS = 8
_ROUNDING = 1e-14


class Decomposition:
    """All terms must share one curve, so that its pieces can be worked out as arrays."""

    def __init__(
        self,
        form: StandardForm,
        payoff: Bilinear,
        given: Multipliers,
        ranges: Sequence[Range],
        lower: Floats,
        upper: Floats,
    ) -> None:
        assert given.attack is not None
        self.attack, slopes = given.attack, given.slopes
        rest, gains = lagrangian(form, payoff, given, lower, upper)
        matrix, self._curve = form.arguments, sigmoids(form)[0].curve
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
        self._weights = np.array([each.weight for each in sigmoids(form)])[terms]
        self._costs, self._bases = slopes[terms] - rates, -losses - rates * starts

        low, high = self._low[terms], self._high[terms]
        hair = _ROUNDING * (np.abs(starts) + widths.sum())
        self._starts = np.minimum(np.maximum(starts, low), high)
        self._ends = np.minimum(np.maximum(starts + widths, low), high)
        peaks = self._curve.where_slope_is(self._costs / self._weights)
        peaks = np.where(self._costs > 0, peaks, np.inf)
        self._peaks = np.minimum(np.maximum(peaks, self._starts), self._ends)
        every = np.arange(len(terms))
        self._at_starts, self._at_peaks = (
            self._at(every, self._starts),
            self._at(every, self._peaks),
        )
        inside = (starts <= high + hair) & (starts + widths >= low - hair)
        self._tops = np.where(inside, np.maximum(self._at_starts, self._at_peaks), -np.inf)
        # For each curve, what stands in for the plain Lagrangian's maximum of w·σ(u) − λ·u.
        self._most = np.maximum.reduceat(self._tops, self._first)
        rounding = _ROUNDING * float(np.abs(self._bases).sum() + np.abs(rates) @ widths)
        self.bound = rest + float(self._most.sum()) + rounding

        best = self._first_where(self._tops == self._most[terms])
        self.arguments = np.where(self._at_starts >= self._at_peaks, self._starts, self._peaks)[
            best
        ]
        filled = np.minimum(np.maximum(self.arguments[terms] - starts, 0.0), widths)
        totals = np.bincount(columns, (least + filled) / a, len(gains))
        corner = np.where(gains > 0, upper, lower)
        self.point = np.where(copies > 0, totals / np.maximum(copies, 1), corner)
        """The mean of the copies at the maximum, which need not meet the rows."""

    @staticmethod
    def fits(form: StandardForm) -> bool:
        """With fewer curves it costs more than it saves."""
        alike = len({each.curve for each in sigmoids(form)}) == 1
        return alike and 2 < len(form.terms) == len(np.unique(form.arguments.rows))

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
