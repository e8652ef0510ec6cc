"""Any solver that Pyomo knows."""

import logging
import math
import re
import shutil
import signal
from typing import Any

import pyomo.environ as pyo
from pyomo.contrib.solver.common.factory import SolverFactory
from pyomo.contrib.solver.solvers.scip.scip_direct import ScipDirect
from pyomo.opt.base.solvers import OptSolver
from pyomo.opt.solver import SystemCallSolver

from privgame.formulations.maxmin.pyomo_model import Model
from privgame.models.checks import Floats
from privgame.models.errors import InputError, MissingDependencyError, require
from privgame.models.wording import nearest
from privgame.solvers.backends.highs import HIGHS_OPTIONS, HighsBackend
from privgame.solvers.backends.run import (
    INSTALL_HINTS,
    MARGINS,
    SCIP_OPTIONS,
    Run,
    Stop,
    seconds_of,
    untimed,
)
from privgame.solvers.shared import exclusively

_OPTIONS: dict[str, dict[str, Any]] = {
    "appsi_highs": HIGHS_OPTIONS,
    "glpk": {"xcheck": ""},
    "cbc": {
        "primalTolerance": 1e-10,
        "dualTolerance": 1e-10,
        "integerTolerance": 1e-9,
        "increment": 1e-10,
        "allowableGap": 1e-10,
    },
}
_GLPK_INFEASIBLE = re.compile("HAS NO (PRIMAL |INTEGER )?FEASIBLE SOLUTION")
# By the first word of the name. These stop themselves, where Pyomo would kill them or do nothing.
_TIME_OPTIONS = {
    "glpk": "tmlim",
    "cbc": "seconds",
    "gurobi": "TimeLimit",
    "cplex": "timelimit",
    "xpress": "maxtime",
    "mosek": "dparam.optimizer_max_time",
}


class _YieldingModel:
    """A PySCIPOpt model whose search lets Python's threads run."""

    def __init__(self, model: Any) -> None:
        self._model, self.optimize = model, model.optimizeNogil

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)


class YieldingScip(ScipDirect):  # type: ignore[misc]
    """Pyomo reads what SCIP prints through a pipe, in a Python thread, and PySCIPOpt's `optimize`
    lets no Python thread run. Once SCIP has filled the pipe, both would wait for ever.
    """

    def _create_solver_model(self, model: Model, config: object) -> tuple[object, ...]:
        built, *rest = super()._create_solver_model(model, config)
        return _YieldingModel(built), *rest


class PyomoBackend:
    """Runs one model. Between runs only its parameters may change."""

    def __init__(self, name: str = "highs") -> None:
        self.name = name.lower()
        self.margin = MARGINS["pyomo"].get(self.name)
        self._highs: HighsBackend | None = None
        if self.name == "highs":
            self._solver = SolverFactory("highs")
        elif self.name == "scip":
            require("pyscipopt", "scip")
            self._solver = YieldingScip()
            self._solver.config.solver_options.set_value(SCIP_OPTIONS)
            self._solver.config.load_solutions = False
            self._solver.config.raise_exception_on_nonoptimal_result = False
        else:
            self._solver = _older_interface(self.name)
            self._solver.options.update(_OPTIONS.get(self.name, {}))

    def forget(self) -> None:
        if self._highs is not None:
            self._highs.forget()

    def duals(self, feasible: bool) -> Floats | None:
        """Pyomo hands HiGHS the rows in the model's order."""
        return None if self._highs is None else self._highs.duals(feasible)

    def run(self, model: Model, time_limit: float = math.inf, gap: float = 0.0) -> Run:
        with exclusively():
            if self.name == "highs":
                return self._run_highs(model, time_limit, gap)
            timing = {} if self.name == "scip" else self._timing(time_limit)
            try:
                if self.name == "scip":
                    return self._run_scip(model, seconds_of(time_limit), gap)
                return self._run_older(model, timing)
            except Exception as error:  # a back end may raise anything
                return Run(Stop.UNFINISHED, message=f"{type(error).__name__}: {error}")

    def _run_highs(self, model: Model, time_limit: float, gap: float) -> Run:
        """Pyomo translates the model and keeps it up to date, and we run its HiGHS instance.

        Its own `solve` starts threads to capture a log that is switched off, which costs ten times
        the simplex. Reaching past it takes four private names, so Pyomo's version is bounded.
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
        run = self._highs.run(solver._solver_model, time_limit, gap)
        if run.has_point:
            point = solver._solver_model.getSolution().col_value
            for variable, column in self._columns:
                variable._value = point[column]
        return run

    def _run_scip(self, model: Model, seconds: float, gap: float) -> Run:
        try:
            results = self._solver.solve(model, time_limit=seconds, abs_gap=gap)
        except Exception as error:  # PySCIPOpt raises nothing more specific.
            # Its LP solver can fail at our tolerances. Looser ones give a point, and no bound.
            loose = dict.fromkeys(SCIP_OPTIONS, 1e-7)
            results = self._solver.solve(model, time_limit=seconds, solver_options=loose)
            results.solution_loader.load_vars()
            return Run(Stop.UNFINISHED, has_point=True, message=str(error))
        condition = results.termination_condition.name
        if condition == "interrupted":  # SCIP takes Ctrl-C for itself, and only stops.
            signal.raise_signal(signal.SIGINT)
        if condition in ("provenInfeasible", "infeasibleOrUnbounded"):
            return Run(Stop.INFEASIBLE, message=condition)
        has_point = results.incumbent_objective is not None
        if has_point:
            results.solution_loader.load_vars()
        solved = condition == "convergenceCriteriaSatisfied"
        bound = results.objective_bound if solved or condition == "maxTimeLimit" else None
        stop = Stop.SOLVED if solved else Stop.UNFINISHED
        return Run(stop, has_point, math.inf if bound is None else bound, condition)

    def _timing(self, time_limit: float) -> dict[str, int]:
        """Set a solver's own option for the time limit, or return Pyomo's keyword for it."""
        seconds, solver = math.ceil(min(seconds_of(time_limit), 1e6)), self._solver
        if option := _TIME_OPTIONS.get(self.name.split("_")[0]):
            solver.options[option] = seconds
        elif time_limit < math.inf:
            if isinstance(solver, OptSolver) and not isinstance(solver, SystemCallSolver):
                raise untimed(self.name)
            return {"timelimit": seconds}
        return {}

    def _run_older(self, model: Model, timing: dict[str, int]) -> Run:
        results = self._solver.solve(model, load_solutions=False, **timing)
        condition = str(results.solver.termination_condition)
        # Pyomo reads only GLPK's solution file, which is silent about an infeasible relaxation.
        glpk_says = self.name == "glpk" and _GLPK_INFEASIBLE.search(self._solver._log or "")
        if "infeasible" in condition.lower() or glpk_says:
            return Run(Stop.INFEASIBLE, message=condition)
        if not pyo.check_optimal_termination(results):
            return Run(Stop.UNFINISHED, message=condition)
        model.solutions.load_from(results)
        objective = next(model.component_data_objects(pyo.Objective, active=True))
        return Run(Stop.SOLVED, True, pyo.value(objective), condition)


def _older_interface(name: str) -> Any:
    """A solver from Pyomo's registry, or any AMPL-style program on the path."""
    if name not in pyo.SolverFactory and shutil.which(name) is None:
        known = [each for each in pyo.SolverFactory if not each.startswith("_")]
        raise InputError(f"Pyomo knows no solver called {name!r}.{nearest(name, known)}")
    logger = logging.getLogger("pyomo")
    level = logger.level
    logger.setLevel(logging.CRITICAL)  # Pyomo logs a traceback for a missing program
    try:
        solver = pyo.SolverFactory(name)
        available = solver.available(exception_flag=False)
    finally:
        logger.setLevel(level)
    if not available:
        hint = INSTALL_HINTS.get(name, "see its makers' instructions")
        raise MissingDependencyError(f"The back end {name!r} is not installed: {hint}.")
    return solver
