"""Linear programs over one polytope: the adversary's best answers, and how far a set reaches."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from privgame.formulations.maxmin.linear import LinearProgram
from privgame.models.checks import Floats
from privgame.models.errors import SolverError
from privgame.models.maxmin import knapsack
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.scaling import Scaled, by_spans
from privgame.solvers.backends.run import Run, Stop
from privgame.solvers.shared import exclusively

if TYPE_CHECKING:
    from privgame.solvers.backends.highs import HighsModel


class Responder:
    """Integer variables count as continuous, unless they are kept `whole`."""

    def __init__(self, polytope: Polytope, whole: bool = False) -> None:
        if polytope.integer.any() and not whole:
            polytope = replace(polytope, integer=np.zeros(len(polytope), bool))
        self._polytope = polytope

    def minimiser(self, costs: Floats) -> Floats:
        """A point of a bounded, non-empty set at which costs·v is least."""
        polytope = self._polytope
        if len(polytope.row_names) < 2 and polytope.bounded:
            return _greedy(polytope, costs)
        run, point = self.run(costs)
        if point is None:
            raise SolverError(f"HiGHS found no best answer of the adversary: {run.message}.")
        return point if (moved := polytope.near(point)) is None else moved

    def run(self, costs: Floats) -> tuple[Run, Floats | None]:
        """Minimise over any set. Only a solved run has a point."""
        with exclusively():
            scaled, linear, held = self._program
            gains = -costs * scaled.units
            # A thousandfold, so that the tolerance on a cost is 1e-13 of the largest.
            linear.costs = gains * (1e3 / (np.abs(gains).max(initial=0.0) or 1.0))
            held.load(*linear.changing())
            held.forget()
            if (run := held.run(held.model)).stop is not Stop.SOLVED:
                return run, None
            point = scaled.unscaled(held.values())
        return run, np.clip(point, self._polytope.lower, self._polytope.upper) + 0.0

    @cached_property
    def _program(self) -> "tuple[Scaled, LinearProgram, HighsModel]":
        from privgame.solvers.backends.highs import HighsModel

        scaled = by_spans(self._polytope.tightened())
        linear = LinearProgram(scaled.polytope)
        return scaled, linear, HighsModel(linear)


def any_point(polytope: Polytope) -> Floats | None:
    """A point of the set, with whole numbers where they are needed, if there is one."""
    none = np.zeros(len(polytope))
    if len(polytope.row_names) < 2 and polytope.bounded and not polytope.integer.any():
        return polytope.near(_greedy(polytope, none))
    point = Responder(polytope, whole=True).run(none)[1]
    return None if point is None else polytope.rounded(point)


def _greedy(polytope: Polytope, costs: Floats) -> Floats:
    """With one row or none: take the best corner, and meet the row by the cheapest moves."""
    point = np.where(costs < 0, polytope.upper, polytope.lower)
    if not (miss := float(polytope.misses(point)[0].sum())):
        return point
    row = polytope.matrix.left(np.ones(1))
    ends = np.where(row * miss > 0, polytope.lower, polytope.upper)
    reliefs = np.abs(row * (ends - point))
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = knapsack.fill(reliefs * np.abs(row / costs), reliefs, abs(miss)) * (reliefs > 0)
    point = np.where(shares == 1, ends, point + shares * (ends - point))
    return point if (moved := polytope.near(point)) is None else moved
