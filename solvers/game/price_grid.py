"""Stage answers for a learner, whose prices move a little at every one of very many steps.

The optimal leak never rises with the price. So a release that is optimal at one end of a short
interval loses at most (distance from that end) × (the leak's fall over the interval) anywhere
inside. Where that is within the gap, the answer at a grid point serves; elsewhere, as around a
price at which the release jumps, the stage is solved afresh. Either way the answer depends on the
price alone, and not on what was asked before.
"""

import math
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.solver import Solver

Outcome = TypeVar("Outcome")

_PRICES_PER_SWEEP = 512  # An array solver answers this many in about the time of one.
_MOST_KEPT_LEAKS = 500_000


class PriceGrid(Generic[Outcome]):
    """Solves a stage at the prices `base + shift`, for any shift, to within `gap`.

    `digest(qualities, leaks)` has a row for each of some shifts, and makes an outcome of each row.
    """

    def __init__(
        self,
        stage: Stage,
        base: Floats,
        digest: Callable[[Floats, Floats], list[Outcome]],
        solver: Solver,
        gap: float,
        deadline: Deadline,
    ) -> None:
        self._stage, self._base, self._digest = stage, base, digest
        self._solver, self._gap, self._deadline = solver, gap / 2, deadline
        self._spacing = math.sqrt(2 * gap)
        in_arrays = type(solver).sweep is not Solver.sweep
        self._page = max(_PRICES_PER_SWEEP // base.size, 1) if in_arrays else 1
        self._points: dict[int, tuple[Outcome, Floats]] = {}
        self._falls: dict[int, float] = {}

    def __call__(self, shift: float) -> Outcome:
        position = shift / self._spacing
        nearest, cell = round(position), math.floor(position)
        distance = abs(position - nearest) * self._spacing
        if distance <= self._gap or distance * self._fall(cell) <= self._gap:
            return self._point(nearest)[0]
        return self._solve(np.array([shift]))[0][0]

    def _fall(self, cell: int) -> float:
        if cell not in self._falls:
            left, right = (self._base + end * self._spacing for end in (cell, cell + 1))
            # No one attacks at a price of 0, and just above it the leak may jump to 1.
            jumps = (left <= 0) & (right > 0)
            fall = np.where(jumps, 1.0, self._point(cell)[1] - self._point(cell + 1)[1])
            self._falls[cell] = float(np.abs(fall).max())
        return self._falls[cell]

    def _point(self, index: int) -> tuple[Outcome, Floats]:
        if index not in self._points:
            if len(self._points) * self._base.size > _MOST_KEPT_LEAKS:
                self._points.clear()
                self._falls.clear()
            first = index - index % self._page
            solved = self._solve((float(first) + np.arange(self._page)) * self._spacing)
            self._points.update(enumerate(solved, first))
        return self._points[index]

    def _solve(self, shifts: Floats) -> list[tuple[Outcome, Floats]]:
        prices = np.maximum(np.add.outer(shifts, self._base), 0.0)
        swept = self._solver.sweep(self._stage, prices.ravel(), self._gap, self._deadline)
        leaks = swept.leaks.reshape(prices.shape)
        qualities = swept.values.reshape(prices.shape) + prices * leaks
        return list(zip(self._digest(qualities, leaks), leaks, strict=True))
