"""Running a linear or mixed-integer maximisation, through Pyomo or CVXPY, on any back end.

A back end's `allowance` is how far its optimum may lie below the true one at the tolerances that
we set. It is None for a back end whose tolerances we do not know: its bounds are only claimed.
"""

import contextlib
import enum
import logging
import math
import shutil
import signal
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from privgame.models.errors import (
    InputError,
    MissingDependencyError,
    install_command,
    nearest,
    require,
)

# Pyomo redirects the process's file descriptors during a solve and hangs under threads, and CVXPY
# keeps global state. Whoever builds, changes or runs one of their models holds this lock.
LOCK = threading.RLock()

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
SCIP_OPTIONS = {"numerics/feastol": 1e-9, "numerics/dualfeastol": 1e-9}
ALLOWANCES = {"highs": 1e-10, "scip": 1e-8, "clarabel": 1e-8, "glpk": 1e-8, "cbc": 2e-8}
INSTALL_HINTS = {
    "scip": install_command("scip"),
    "glpk": "apt-get install glpk-utils, or conda install -c conda-forge glpk",
    "cbc": "apt-get install coinor-cbc, or conda install -c conda-forge coincbc",
    "ipopt": "conda install -c conda-forge ipopt",
}
_SHORTEST_RUN = 1e-3
_PRESOLVE_FROM_ROWS = 2000


class Stop(enum.Enum):
    SOLVED = enum.auto()
    INFEASIBLE = enum.auto()
    UNFINISHED = enum.auto()


@dataclass(frozen=True)
class Run:
    """Why a back end stopped, whether its variables hold a point, and its bound on the maximum."""

    stop: Stop
    has_point: bool = False
    bound: float = math.inf
    message: str = ""


class Backend(Protocol):
    name: str
    allowance: float | None

    def forget(self) -> None:
        """Drop the warm start, so that ties do not depend on what was solved before."""

    def run(self, model: Any, /, time_limit: float = math.inf, gap: float = 0.0) -> Run:
        """Solve, and load the point if there is one. A MIP may stop `gap` short of its bound."""


class HighsBackend:
    """Runs a model that already lives in a `highspy.Highs`."""

    name = "highs"
    allowance: float | None = ALLOWANCES["highs"]

    def __init__(self, highs: Any, integer: bool = False) -> None:
        self._highs, self._integer = highs, integer
        for option, value in HIGHS_OPTIONS.items():
            highs.setOptionValue(option, value)
        if not integer and highs.getNumRow() > _PRESOLVE_FROM_ROWS:
            highs.setOptionValue("presolve", "on")

    def forget(self) -> None:
        self._highs.clearSolver()

    def run(self, highs: Any, time_limit: float = math.inf, gap: float = 0.0) -> Run:
        if self._integer:
            highs.setOptionValue("mip_abs_gap", gap)
        # The simplex counts its time from the first run, and the MIP solver from this one.
        started = 0.0 if self._integer else highs.getRunTime()
        highs.setOptionValue("time_limit", started + max(time_limit, _SHORTEST_RUN))
        with _interruptible(highs) if self._integer else contextlib.nullcontext():
            highs.run()
        status = highs.getModelStatus().name
        if status in ("kInfeasible", "kUnboundedOrInfeasible"):
            return Run(Stop.INFEASIBLE, message=status)
        if status == "kOptimal" and not self._integer:
            return Run(Stop.SOLVED, True, highs.getObjectiveValue(), status)
        info = highs.getInfo()
        bounded = self._integer and status in ("kOptimal", "kTimeLimit")
        return Run(
            Stop.SOLVED if status == "kOptimal" else Stop.UNFINISHED,
            info.primal_solution_status == 2,
            info.mip_dual_bound if bounded and math.isfinite(info.mip_dual_bound) else math.inf,
            status,
        )


@contextlib.contextmanager
def _interruptible(highs: Any) -> Iterator[None]:
    """Let Ctrl-C stop a MIP.

    Python sees the signal only inside a callback, and HiGHS swallows what is raised there. So the
    signal is noted, and raised once HiGHS has stopped.
    """
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    pressed = threading.Event()

    def stop_if_pressed(event: Any) -> None:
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


class PyomoBackend:
    """Runs one model. Between runs only its parameters may change."""

    def __init__(self, name: str = "highs") -> None:
        import pyomo.environ as pyo
        from pyomo.contrib.solver.common.factory import SolverFactory

        self.name = name.lower()
        self.allowance = ALLOWANCES.get(self.name)
        self._highs: HighsBackend | None = None
        if self.name == "highs":
            self._solver = SolverFactory("highs")
        elif self.name == "scip":
            require("pyscipopt", "scip")
            self._solver = SolverFactory("scip_direct")
            self._solver.config.solver_options.set_value(SCIP_OPTIONS)
            self._solver.config.load_solutions = False
            self._solver.config.raise_exception_on_nonoptimal_result = False
        else:
            self._solver = _older_interface(self.name, pyo.SolverFactory)

    def forget(self) -> None:
        if self._highs is not None:
            self._highs.forget()

    def run(self, model: Any, time_limit: float = math.inf, gap: float = 0.0) -> Run:
        seconds = min(max(time_limit, _SHORTEST_RUN), 1e9)
        with LOCK:
            if self.name == "highs":
                return self._run_highs(model, seconds, gap)
            try:
                if self.name == "scip":
                    return self._run_scip(model, seconds, gap)
                return self._run_older(model, seconds)
            except Exception as error:  # a back end may raise anything
                return Run(Stop.UNFINISHED, message=f"{type(error).__name__}: {error}")

    def _run_highs(self, model: Any, seconds: float, gap: float) -> Run:
        """Pyomo translates the model and keeps it up to date, and we run its HiGHS instance.

        Its own `solve` starts threads to capture a log that is switched off, which costs ten times
        the simplex. Reaching past it takes three private names, so Pyomo's version is bounded.
        """
        solver = self._solver
        if self._highs is None:
            solver.set_instance(model)
            self._columns = [
                (solver._vars[key][0], column)
                for key, column in solver._pyomo_var_to_solver_var_map.items()
            ]
            integer = any(variable.is_integer() for variable, _ in self._columns)
            self._highs = HighsBackend(solver._solver_model, integer)
        solver.update_parameters()
        run = self._highs.run(solver._solver_model, seconds, gap)
        if run.has_point:
            point = solver._solver_model.getSolution().col_value
            for variable, column in self._columns:
                variable.set_value(point[column], skip_validation=True)
        return run

    def _run_scip(self, model: Any, seconds: float, gap: float) -> Run:
        results = self._solver.solve(model, time_limit=seconds, abs_gap=gap)
        condition = results.termination_condition.name
        if condition in ("provenInfeasible", "infeasibleOrUnbounded"):
            return Run(Stop.INFEASIBLE, message=condition)
        has_point = results.incumbent_objective is not None
        if has_point:
            results.solution_loader.load_vars()
        solved = condition == "convergenceCriteriaSatisfied"
        bound = results.objective_bound if solved or condition == "maxTimeLimit" else None
        stop = Stop.SOLVED if solved else Stop.UNFINISHED
        return Run(stop, has_point, math.inf if bound is None else bound, condition)

    def _run_older(self, model: Any, seconds: float) -> Run:
        import pyomo.environ as pyo

        whole_seconds = math.ceil(min(seconds, 1e6))
        options: dict[str, dict[str, object]] = {
            "appsi_highs": {**HIGHS_OPTIONS, "time_limit": whole_seconds},
            "glpk": {"xcheck": "", "tmlim": whole_seconds},
            "cbc": {
                "primalTolerance": 1e-10,
                "dualTolerance": 1e-10,
                "integerTolerance": 1e-9,
                "increment": 1e-10,
                "allowableGap": 1e-10,
                "seconds": whole_seconds,
            },
        }
        self._solver.options.update(options.get(self.name, {}))
        results = self._solver.solve(model, load_solutions=False)
        condition = str(results.solver.termination_condition)
        if "infeasible" in condition.lower():
            return Run(Stop.INFEASIBLE, message=condition)
        if not pyo.check_optimal_termination(results):
            return Run(Stop.UNFINISHED, message=condition)
        model.solutions.load_from(results)
        objective = next(model.component_data_objects(pyo.Objective, active=True))
        return Run(Stop.SOLVED, True, pyo.value(objective), condition)


class CvxpyBackend:
    def __init__(self, name: str = "highs") -> None:
        import cvxpy as cp

        self.name = name.lower()
        self.allowance = ALLOWANCES.get(self.name)
        self._warm = False
        if self.name == "scip":
            require("pyscipopt", "scip")
        installed = [each.lower() for each in cp.installed_solvers()]
        if self.name not in installed:
            raise MissingDependencyError(
                f"CVXPY has no installed solver called {name!r}.{nearest(name, installed)}"
            )

    def forget(self) -> None:
        self._warm = False

    def run(self, problem: Any, time_limit: float = math.inf, gap: float = 0.0) -> Run:
        import cvxpy as cp

        seconds = min(max(time_limit, _SHORTEST_RUN), 1e9)
        accurate = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-11)
        # CVXPY reports no bound, so the gap that a search was allowed is added to its optimum.
        gap = gap if self.name == "highs" and problem.is_mixed_integer() else 0.0
        options: dict[str, dict[str, object]] = {
            "highs": {**HIGHS_OPTIONS, "time_limit": seconds, "mip_abs_gap": gap},
            "scip": {"scip_params": {**SCIP_OPTIONS, "limits/time": seconds}},
            "clarabel": {**accurate, "time_limit": seconds},
        }
        with LOCK, warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # the status says the same
            try:
                problem.solve(
                    solver=self.name.upper(), warm_start=self._warm, **options.get(self.name, {})
                )
            except (cp.error.SolverError, ValueError) as error:
                return Run(Stop.UNFINISHED, message=str(error))
        self._warm = True
        if problem.status == cp.OPTIMAL:
            return Run(Stop.SOLVED, True, float(problem.value) + gap, problem.status)
        if problem.status in (cp.INFEASIBLE, "infeasible_or_unbounded"):
            return Run(Stop.INFEASIBLE, message=problem.status)
        # At a limit CVXPY may hand back zeros as a point: the caller must check what it reads.
        return Run(
            Stop.UNFINISHED, problem.status in cp.settings.SOLUTION_PRESENT, message=problem.status
        )


def _older_interface(name: str, factory: Any) -> Any:
    """A solver from Pyomo's registry, or any AMPL-style program on the path."""
    if name not in factory and shutil.which(name) is None:
        known = [each for each in factory if not each.startswith("_")]
        raise InputError(f"Pyomo knows no solver called {name!r}.{nearest(name, known)}")
    logger = logging.getLogger("pyomo")
    level = logger.level
    logger.setLevel(logging.CRITICAL)  # Pyomo logs a traceback for a missing program
    try:
        solver = factory(name)
        available = solver.available(exception_flag=False)
    finally:
        logger.setLevel(level)
    if not available:
        hint = INSTALL_HINTS.get(name, "see its makers' instructions")
        raise MissingDependencyError(f"The back end {name!r} is not installed: {hint}.")
    return solver


class Listed(NamedTuple):
    """`libraries` are those through which a back end runs here; none if it is not installed."""

    name: str
    libraries: list[str]
    trusted: bool
    install: str | None


def known_backends() -> list[Listed]:
    """The back ends that we test, and any others that CVXPY has found."""
    import cvxpy as cp

    listed = []
    for name in dict.fromkeys([*ALLOWANCES, *map(str.lower, cp.installed_solvers())]):
        libraries = []
        for library, backend in (("Pyomo", PyomoBackend), ("CVXPY", CvxpyBackend)):
            with contextlib.suppress(InputError):
                backend(name)
                libraries.append(library)
        listed.append(
            Listed(
                name, libraries, name in ALLOWANCES, None if libraries else INSTALL_HINTS.get(name)
            )
        )
    return listed
