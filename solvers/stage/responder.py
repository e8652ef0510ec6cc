"""Linear programs over one polytope: the adversary's best answers, and how far a set reaches."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from privgame.formulations.maxmin.linear import LinearProgram
from privgame.models.checks import Floats
from privgame.models.errors import SolverError
from privgame.models.maxmin import knapsack
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.scaling import by_spans
from privgame.solvers.backends.run import Run, Stop
from privgame.solvers.shared import exclusively


class Responder:
    """Integer variables count as continuous, except in `any_point`."""

    def __init__(self, polytope: Polytope) -> None:
        self._exact, self._polytope = polytope, polytope
        if polytope.integer.any():
            self._polytope = replace(polytope, integer=np.zeros(len(polytope), bool))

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
            return self._program.minimise(costs)

    def any_point(self) -> Floats | None:
        """A point of the set, with whole numbers where they are needed, if there is one."""
        polytope, none = self._exact, np.zeros(len(self._polytope))
        if len(polytope.row_names) < 2 and polytope.bounded and not polytope.integer.any():
            return polytope.near(_greedy(polytope, none))
        with exclusively():
            point = _Program(polytope).minimise(none)[1]
        return None if point is None else polytope.rounded(point)

    @cached_property
    def _program(self) -> "_Program":
        return _Program(self._polytope)


class _Program:
    def __init__(self, polytope: Polytope) -> None:
        from privgame.formulations.maxmin.highs_model import HighsModel
        from privgame.solvers.backends.highs import HighsBackend

        self._polytope, self._scaled = polytope, by_spans(polytope.tightened())
        scaled, linear = self._scaled.polytope, LinearProgram()
        linear.costed = linear.columns.add(list, len(scaled), scaled.lower, scaled.upper)
        rows = linear.rows.add(list, len(scaled.row_names), scaled.row_lower, scaled.row_upper)
        linear.put_matrix(rows, linear.costed, scaled.matrix)
        linear.integers = np.flatnonzero(scaled.integer)
        self._held = HighsModel(linear)
        self._backend = HighsBackend(self._held.model, bool(len(linear.integers)))

    def minimise(self, costs: Floats) -> tuple[Run, Floats | None]:
        gains = -costs * self._scaled.units
        # A thousandfold, so that the tolerance on a cost is 1e-13 of the largest.
        self._held.set_costs(gains * (1e3 / (np.abs(gains).max(initial=0.0) or 1.0)))
        self._backend.forget()
        run = self._backend.run(self._held.model)
        if run.stop is not Stop.SOLVED:
            return run, None
        point = self._scaled.unscaled(self._held.values())
        return run, np.clip(point, self._polytope.lower, self._polytope.upper) + 0.0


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
