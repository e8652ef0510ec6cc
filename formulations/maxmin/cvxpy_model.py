"""A linear program as a CVXPY problem, compiled once: all that changes is a parameter (DPP)."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from privgame.formulations.maxmin.linear import LinearProgram
from privgame.models.checks import Flags, Floats


class CvxpyModel:
    def __init__(self, program: LinearProgram) -> None:
        lower, upper = program.columns.lower, program.columns.upper
        lower[program.ranged], upper[program.ranged] = -np.inf, np.inf
        whole = (program.integers.tolist(),) if len(program.integers) else False
        self._v = v = cp.Variable(len(lower), name="v", bounds=[lower, upper], integer=whole)
        # CVXPY has no empty parameter.
        sizes = (program.costed, program.ranged, program.ranged, program.floored)
        self._costs, self._lower, self._upper, self._floors = (
            cp.Parameter(max(len(each), 1), value=np.zeros(max(len(each), 1))) for each in sizes
        )
        entries = program.matrix
        matrix = sparse.csr_array((entries.values, (entries.rows, entries.columns)), entries.shape)
        floors, ceilings = program.rows.lower, program.rows.upper
        floored = np.isin(np.arange(len(floors)), program.floored)
        equal = floors == ceilings

        # Which rows each constraint stands for, and the sign that makes its duals HiGHS's.
        self._sides: list[tuple[Flags, cp.Constraint, float]] = []
        if floored.any():
            self._sides.append((floored, matrix[floored] @ v >= self._floors, -1.0))
        if equal.any():
            self._sides.append((equal, matrix[equal] @ v == ceilings[equal], 1.0))
        if (rows := np.isfinite(floors) & ~equal & ~floored).any():
            self._sides.append((rows, matrix[rows] @ v >= floors[rows], -1.0))
        if (rows := np.isfinite(ceilings) & ~equal).any():
            self._sides.append((rows, matrix[rows] @ v <= ceilings[rows], 1.0))
        constraints = [constraint for _, constraint, _ in self._sides]
        if len(program.ranged):
            constraints += [v[program.ranged] >= self._lower, v[program.ranged] <= self._upper]
        payoff = self._costs @ v[program.costed] if len(program.costed) else 0 * v[0]
        self.model = cp.Problem(cp.Maximize(payoff), constraints)
        self._row_count = len(floors)

    # `save_value` skips the checks of `value`, which cost as much as a solve.
    def set_costs(self, costs: Floats) -> None:
        self._costs.save_value(costs)

    def set_ranges(self, lower: Floats, upper: Floats) -> None:
        if len(lower):
            self._lower.save_value(lower)
            self._upper.save_value(upper)

    def set_floors(self, floors: Floats) -> None:
        self._floors.save_value(floors)

    def values(self) -> Floats:
        return np.asarray(self._v.value, dtype=np.float64)

    def duals(self) -> Floats:
        duals = np.zeros(self._row_count)
        for rows, constraint, sign in self._sides:
            duals[rows] += sign * constraint.dual_value
        return duals
