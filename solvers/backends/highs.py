"""HiGHS, through highspy."""

import contextlib
import math
import signal
import threading
from collections.abc import Iterator

import highspy
import numpy as np

from privgame.formulations.maxmin.linear import LinearProgram
from privgame.models.checks import Floats
from privgame.models.errors import SolverError
from privgame.models.maxmin.sparse import Sparse
from privgame.solvers.backends.run import MARGINS, Run, Stop, seconds_of

# 1e-10 is the floor of HiGHS's tolerances. At its defaults a loop of tangents stalls.
HIGHS_OPTIONS: dict[str, float | bool | str] = {
    "output_flag": False,
    # At these tolerances the MIP presolve can lose the optimum, and on a small LP it saves nothing.
    "presolve": "off",
    "mip_heuristic_run_feasibility_jump": False,  # It takes longer than our whole MIPs do.
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "mip_feasibility_tolerance": 1e-9,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "small_matrix_value": 1e-12,
}
_PRESOLVE_FROM_ROWS = 2000
# From here on, one step of the dual simplex can take seconds, and no time limit interrupts it.
_BARRIER_FROM_ROWS = 40_000


class HighsBackend:
    """Runs a model that already lives in a `highspy.Highs`."""

    name = "highs"
    margin: float | None = MARGINS["highs"]["highs"]

    def __init__(self, highs: highspy.Highs, integer: bool = False) -> None:
        self._highs, self._integer, self._timed = highs, integer, False
        for option, value in HIGHS_OPTIONS.items():
            highs.setOptionValue(option, value)
        if not integer and highs.getNumRow() > _PRESOLVE_FROM_ROWS:
            highs.setOptionValue("presolve", "on")

    def forget(self) -> None:
        self._highs.clearSolver()

    def run(self, highs: highspy.Highs, time_limit: float = math.inf, gap: float = 0.0) -> Run:
        if self._timed or time_limit < math.inf:
            # The simplex counts its time from the first run, and the MIP solver from this one.
            started = 0.0 if self._integer else highs.getRunTime()
            highs.setOptionValue("time_limit", started + seconds_of(time_limit))
            self._timed = True
            if not self._integer and highs.getNumRow() > _BARRIER_FROM_ROWS:
                highs.setOptionValue("solver", "ipm" if time_limit < math.inf else "choose")
        if self._integer:
            highs.setOptionValue("mip_abs_gap", gap)
            with _interruptible(highs):
                highs.run()
        else:
            highs.run()
        code = highs.getModelStatus()
        if code == highspy.HighsModelStatus.kOptimal and not self._integer:
            return Run(Stop.SOLVED, True, highs.getObjectiveValue(), "kOptimal")
        if (status := code.name) in ("kInfeasible", "kUnboundedOrInfeasible"):
            return Run(Stop.INFEASIBLE, message=status)
        info = highs.getInfo()
        bounded = self._integer and status in ("kOptimal", "kTimeLimit")
        return Run(
            Stop.SOLVED if status == "kOptimal" else Stop.UNFINISHED,
            info.primal_solution_status == 2,
            info.mip_dual_bound if bounded and math.isfinite(info.mip_dual_bound) else math.inf,
            status,
        )

    def duals(self, feasible: bool) -> Floats | None:
        if self._integer:
            return None
        if feasible:
            return np.array(self._highs.getSolution().row_dual)
        _, found, ray = self._highs.getDualRay()
        return -np.array(ray) if found else None


class HighsModel(HighsBackend):
    """A linear program written straight into HiGHS, without a modelling layer's round trips."""

    def __init__(self, program: LinearProgram) -> None:
        self.model = highs = highspy.Highs()
        for option in ("output_flag", "small_matrix_value"):  # These bear on building it.
            highs.setOptionValue(option, HIGHS_OPTIONS[option])
        highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        highs.addVars(len(program.columns.lower), program.columns.lower, program.columns.upper)
        self.add_rows(program.matrix, program.rows.lower, program.rows.upper)
        if count := len(program.integers):
            highs.changeColsIntegrality(count, program.integers, np.ones(count, np.uint8))
        self._costed, self._ranged, self._floored = (
            each.astype(np.int32) for each in (program.costed, program.ranged, program.floored)
        )
        super().__init__(highs, count > 0)

    def add_rows(self, matrix: Sparse, lower: Floats, upper: Floats) -> None:
        """The matrix is in the order of its rows."""
        starts = np.searchsorted(matrix.rows, np.arange(len(lower))).astype(np.int32)
        columns = matrix.columns.astype(np.int32)
        rows = len(lower), lower, upper, len(matrix), starts, columns, matrix.values
        if self.model.addRows(*rows) == highspy.HighsStatus.kError:  # It would go on without them.
            raise SolverError("HiGHS refused the rows: their numbers differ too much in size.")

    def load(self, costs: Floats, lower: Floats, upper: Floats, floors: Floats) -> None:
        self.model.changeColsCost(len(costs), self._costed, costs)
        self.model.changeColsBounds(len(lower), self._ranged, lower, upper)
        if count := len(floors):
            self.model.changeRowsBounds(count, self._floored, floors, np.full(count, np.inf))

    def values(self) -> Floats:
        return np.array(self.model.getSolution().col_value)


@contextlib.contextmanager
def _interruptible(highs: highspy.Highs) -> Iterator[None]:
    """Let Ctrl-C stop a MIP.

    Python sees the signal only inside a callback, and HiGHS swallows what is raised there. So the
    signal is noted, and raised once HiGHS has stopped.
    """
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    pressed = threading.Event()

    def stop_if_pressed(event: highspy.HighsCallbackEvent) -> None:
        event.interrupt(pressed.is_set())

    highs.cbMipInterrupt.subscribe(stop_if_pressed)
    signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        highs.cbMipInterrupt.unsubscribe(stop_if_pressed)
    if pressed.is_set():
        signal.raise_signal(signal.SIGINT)
