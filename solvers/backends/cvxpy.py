"""Any solver that CVXPY knows."""

import math
import warnings
from collections.abc import Callable

import cvxpy as cp
from cvxpy.reductions.solvers.defines import INSTALLED_MI_SOLVERS

from privgame.models.checks import Floats
from privgame.models.errors import MissingDependencyError, require
from privgame.models.wording import nearest
from privgame.solvers.backends.highs import HIGHS_OPTIONS
from privgame.solvers.backends.run import MARGINS, SCIP_OPTIONS, Run, Stop, seconds_of, untimed
from privgame.solvers.shared import exclusively

_ACCURATE = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-11)
# CVXPY cannot tell us that SCIP was interrupted, so Ctrl-C is left to Python.
_SCIP = {**SCIP_OPTIONS, "misc/catchctrlc": False}
# Each back end's options, for a time limit in seconds.
_OPTIONS: dict[str, Callable[[float], dict[str, object]]] = {
    "highs": lambda limit: {**HIGHS_OPTIONS, "time_limit": limit},
    "scip": lambda limit: {"scip_params": {**_SCIP, "limits/time": limit}},
    "clarabel": lambda limit: {**_ACCURATE, "time_limit": limit},
    "scipy": lambda limit: {"scipy_options": {"method": "highs", "time_limit": limit}},
    "scs": lambda limit: {"time_limit_secs": limit},
    "osqp": lambda limit: {"time_limit": limit},
    "gurobi": lambda limit: {"TimeLimit": limit},
    "cplex": lambda limit: {"cplex_params": {"timelimit": limit}},
    "mosek": lambda limit: {"mosek_params": {"MSK_DPAR_OPTIMIZER_MAX_TIME": limit}},
}


class CvxpyBackend:
    """CVXPY gives duals by constraint, so `read_duals` puts them in the order of the rows."""

    def __init__(self, name: str = "highs", read_duals: Callable[[], Floats] | None = None) -> None:
        self.name = name.lower()
        self.margin = MARGINS["cvxpy"].get(self.name)
        self._warm, self._read_duals = False, read_duals if self.name == "highs" else None
        if self.name == "scip":
            require("pyscipopt", "scip")
        if self.name != "highs" and self.name not in (known := installed()):
            raise MissingDependencyError(
                f"CVXPY has no installed solver called {name!r}.{nearest(name, known)}"
            )

    def forget(self) -> None:
        self._warm = False

    def duals(self, feasible: bool) -> Floats | None:
        return self._read_duals() if feasible and self._read_duals else None

    def run(self, problem: cp.Problem, time_limit: float = math.inf, gap: float = 0.0) -> Run:
        if self.name not in _OPTIONS and time_limit < math.inf:
            raise untimed(self.name)
        options = _OPTIONS[self.name](seconds_of(time_limit)) if self.name in _OPTIONS else {}
        # CVXPY reports no bound, so the gap that a search was allowed is added to its optimum.
        gap = gap if self.name == "highs" and problem.is_mixed_integer() else 0.0
        if gap:
            options["mip_abs_gap"] = gap
        with exclusively(), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # the status says the same
            try:
                problem.solve(solver=self.name.upper(), warm_start=self._warm, **options)
            except (cp.error.SolverError, ValueError) as error:
                return Run(Stop.UNFINISHED, message=str(error))
        self._warm = True
        if problem.status == cp.OPTIMAL:
            return Run(Stop.SOLVED, True, float(problem.value) + gap, problem.status)
        if problem.status in (cp.INFEASIBLE, "infeasible_or_unbounded"):
            return Run(Stop.INFEASIBLE, message=problem.status)
        # At a limit CVXPY may hand back zeros as a point: the caller must check what it reads.
        has_point = problem.status in cp.settings.SOLUTION_PRESENT
        return Run(Stop.UNFINISHED, has_point, message=problem.status)


def installed() -> list[str]:
    return [each.lower() for each in cp.installed_solvers()]


def takes_integers(name: str) -> bool:
    return name.upper() in INSTALLED_MI_SOLVERS
