"""A linear program as a CVXPY problem, compiled once: all that changes is a parameter (DPP)."""

import operator

import cvxpy as cp
import numpy as np
from scipy import sparse

from privgame.formulations.maxmin.linear import LinearProgram
from privgame.models.checks import Flags, Floats


class CvxpyModel:
    def __init__(self, program: LinearProgram) -> None:
        lower, upper = program.columns.lower.copy(), program.columns.upper.copy()
        lower[program.ranged], upper[program.ranged] = -np.inf, np.inf
        whole = (program.integers.tolist(),) if len(program.integers) else False
        self._v = v = cp.Variable(len(lower), name="v", bounds=[lower, upper], integer=whole)
        # CVXPY has no empty parameter.
        sizes = [max(len(each), 1) for each in program.changing()]
        self._numbers = [cp.Parameter(size, value=np.zeros(size)) for size in sizes]
        costs, least, most, moving = self._numbers
        entries = program.matrix
        matrix = sparse.csr_array((entries.values, (entries.rows, entries.columns)), entries.shape)
        floors, ceilings = program.rows.lower, program.rows.upper
        floored = np.isin(np.arange(len(floors)), program.floored)
        equal = floors == ceilings

        # Which rows each constraint stands for, and the sign that makes its duals HiGHS's.
        self._sides: list[tuple[Flags, cp.Constraint, float]] = [
            (rows, relation(matrix[rows] @ v, moving if rows is floored else sides[rows]), sign)
            for rows, relation, sides, sign in (
                (floored, operator.ge, floors, -1.0),
                (equal, operator.eq, ceilings, 1.0),
                (np.isfinite(floors) & ~equal & ~floored, operator.ge, floors, -1.0),
                (np.isfinite(ceilings) & ~equal, operator.le, ceilings, 1.0),
            )
            if rows.any()
        ]
        constraints = [constraint for _, constraint, _ in self._sides]
        if len(program.ranged):
            constraints += [v[program.ranged] >= least, v[program.ranged] <= most]
        payoff = costs @ v[program.costed] if len(program.costed) else 0 * v[0]
        self.model = cp.Problem(cp.Maximize(payoff), constraints)
        self._row_count = len(floors)

    def load(self, *changing: Floats) -> None:
        for parameter, numbers in zip(self._numbers, changing, strict=True):
            if len(numbers):  # `save_value` skips the checks of `value`, which cost a solve.
                parameter.save_value(numbers)

    def values(self) -> Floats:
        return np.asarray(self._v.value, dtype=np.float64)

    def duals(self) -> Floats:
        duals = np.zeros(self._row_count)
        for rows, constraint, sign in self._sides:
            duals[rows] += sign * constraint.dual_value
        return duals
