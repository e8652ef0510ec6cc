"""A linear program, written straight into HiGHS without a modelling layer's round trips."""

import highspy
import numpy as np

from privgame.formulations.maxmin.linear import LinearProgram
from privgame.models.checks import Floats
from privgame.models.errors import SolverError
from privgame.models.maxmin.sparse import Sparse


class HighsModel:
    def __init__(self, program: LinearProgram) -> None:
        self.model = highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("small_matrix_value", 1e-12)
        highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        self.add_columns(program.columns.lower, program.columns.upper)
        self.add_rows(program.matrix, program.rows.lower, program.rows.upper)
        if count := len(program.integers):
            highs.changeColsIntegrality(count, program.integers, np.ones(count, np.uint8))
        self._costed, self._ranged, self._floored = (
            each.astype(np.int32) for each in (program.costed, program.ranged, program.floored)
        )
        self._no_ceiling = np.full(len(self._floored), np.inf)

    def add_columns(self, lower: Floats, upper: Floats) -> None:
        self.model.addVars(len(lower), lower, upper)

    def add_rows(self, matrix: Sparse, lower: Floats, upper: Floats) -> None:
        """The matrix is in the order of its rows."""
        starts = np.searchsorted(matrix.rows, np.arange(len(lower))).astype(np.int32)
        columns = matrix.columns.astype(np.int32)
        rows = len(lower), lower, upper, len(matrix), starts, columns, matrix.values
        if self.model.addRows(*rows) == highspy.HighsStatus.kError:  # It would go on without them.
            raise SolverError("HiGHS refused the rows: their numbers differ too much in size.")

    def set_costs(self, costs: Floats) -> None:
        self.model.changeColsCost(len(costs), self._costed, costs)

    def set_ranges(self, lower: Floats, upper: Floats) -> None:
        self.model.changeColsBounds(len(lower), self._ranged, lower, upper)

    def set_floors(self, floors: Floats) -> None:
        self.model.changeRowsBounds(len(floors), self._floored, floors, self._no_ceiling)

    def values(self) -> Floats:
        return np.array(self.model.getSolution().col_value)
