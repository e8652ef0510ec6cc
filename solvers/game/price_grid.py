"""Stage answers for a learner, whose prices move a little at every one of very many steps.

The optimal leak never rises with the price. So a release that is optimal at one end of a short
interval loses at most (distance from that end) × (the leak's fall over the interval) anywhere
inside. Where that is within the gap, the answer at a grid point serves. Elsewhere, as around a
price at which the release jumps, the cell is halved until it does. A learner may stay at such a
price for its whole run, so the halves are kept too. The answer depends on the price alone, and not
on what was asked before.

Attack fees break that argument, since a higher price makes more attacks worth their fee. What is
left is that a leak is at most 1, so a value moves by no more than its price. A stage with fees is
therefore answered from the nearest grid point, which is good to half the spacing: √(gap / 2).
"""

import math
from collections.abc import Sequence

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.context.stage import Stage
from privgame.models.maxmin.results import Draw
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.solver import Solver

# For each column of states, the mean reward and the mean leak.
Means = list[list[float]]

_PRICES_PER_SWEEP = 512  # An array solver answers this many in about the time of one.
_MOST_KEPT_LEAKS = 500_000


class PriceGrid:
    """Solves stages at the prices `base + shift`, for any shift, to within `gap`.

    `groups` pairs each stage with the rows of `base` in which it is played, and means over rows are
    under the `prior`. A reward has the leak at the price `base` alone, and is less the `charges`.
    """

    def __init__(
        self,
        solver: Solver,
        gap: float,
        deadline: Deadline,
        groups: Sequence[tuple[Stage, Integers]],
        prior: Floats,
        base: Floats,
        charges: Floats | float = 0.0,
    ) -> None:
        self._solver, self._gap, self._deadline = solver, gap / 2, deadline
        self._groups, self._prior, self._base, self._charges = groups, prior, base, charges
        self._feeless = [row for stage, rows in groups if stage.attack_fees is None for row in rows]
        self._spacing = math.sqrt(2 * gap)
        in_arrays = type(solver).sweep is not Solver.sweep
        self._page = max(_PRICES_PER_SWEEP // base.size, 1) if in_arrays else 1
        self._points: dict[float, tuple[Means, Floats]] = {}
        self._falls: dict[tuple[float, float], float] = {}

    def uniform(self) -> Means:
        """The means when 1/K of each sensor meets an attack that is spread evenly."""
        gross, leaks = np.empty((2, 1, *self._base.shape))
        for stage, rows in self._groups:
            count = len(stage.weights)
            share = 1.0 if stage.unlimited else stage.power / float(stage.costs.sum())
            draws = (Draw(1.0, np.full(count, 1 / count)),)
            gross[:, rows], leaks[:, rows] = stage.outcome(draws, np.full(count, share))
        return self._means(gross, leaks)[0]

    def around(self, shift: float) -> tuple[float, float, Means]:
        """A range of shifts that holds this one, and the means that serve all through it."""
        position = shift / self._spacing
        left, width = float(math.floor(position)), 1.0  # The cell, in units of the spacing.
        while True:
            nearest = left if position < left + width / 2 else left + width
            centre = nearest * self._spacing
            distance = abs(shift - centre)
            # A huge shift leaves floating point no room for a smaller cell.
            if distance <= self._gap or position == nearest:
                return centre - self._gap, centre + self._gap, self._point(nearest)[0]
            fall, half = self._fall(left, width), width * self._spacing / 2
            if distance * fall <= self._gap:
                reach = half if half * fall <= self._gap else self._gap / fall
                low, high = sorted((centre, centre + math.copysign(reach, shift - centre)))
                return low, high, self._point(nearest)[0]
            width /= 2
            left = left if nearest == left else left + width

    def _fall(self, left: float, width: float) -> float:
        if not self._feeless:
            return 0.0
        if (left, width) not in self._falls:
            low, high = (self._base + end * self._spacing for end in (left, left + width))
            # No one attacks at a price of 0, and just above it the leak may jump to 1.
            jumps = (low <= 0) & (high > 0)
            fall = np.where(jumps, 1.0, self._point(left)[1] - self._point(left + width)[1])
            self._falls[left, width] = float(np.abs(fall[self._feeless]).max())
        return self._falls[left, width]

    def _point(self, position: float) -> tuple[Means, Floats]:
        if position not in self._points:
            if len(self._points) * self._base.size > _MOST_KEPT_LEAKS:
                self._points.clear()
                self._falls.clear()
            page = self._page if position.is_integer() and abs(position) < 2**52 else 1
            positions = position - int(position) % page + np.arange(page)
            solved = self._solve(positions * self._spacing)
            self._points.update(zip(positions.tolist(), solved, strict=True))
        return self._points[position]

    def _solve(self, shifts: Floats) -> list[tuple[Means, Floats]]:
        prices = np.maximum(np.add.outer(shifts, self._base), 0.0)
        values, leaks = np.empty((2, *prices.shape))
        for stage, rows in self._groups:
            own = prices[:, rows]
            swept = self._solver.sweep(stage, own.ravel(), self._gap, self._deadline)
            values[:, rows] = swept.values.reshape(own.shape)
            leaks[:, rows] = swept.leaks.reshape(own.shape)
        return list(zip(self._means(values + prices * leaks, leaks), leaks, strict=True))

    def _means(self, gross: Floats, leaks: Floats) -> list[Means]:
        """From the two parts of `Stage.outcome`, at each of some shifts."""
        rewards = gross - self._base * leaks - self._charges
        return list(np.stack([self._prior @ rewards, self._prior @ leaks], axis=-1).tolist())
