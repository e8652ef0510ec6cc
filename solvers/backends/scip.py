"""Pyomo's interface to SCIP, kept from blocking on its own log.

Pyomo reads what SCIP prints through a pipe, in a Python thread, and PySCIPOpt's `optimize` lets no
Python thread run. Once SCIP has filled the pipe, both wait for ever, whatever the time limit.
"""

from typing import Any

from pyomo.contrib.solver.solvers.scip.scip_direct import ScipDirect

from privgame.formulations.maxmin.pyomo_model import Model


class _YieldingModel:
    """A PySCIPOpt model whose search lets Python's threads run."""

    def __init__(self, model: Any) -> None:
        self._model, self.optimize = model, model.optimizeNogil

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)


class YieldingScip(ScipDirect):  # type: ignore[misc]
    def _create_solver_model(self, model: Model, config: object) -> tuple[object, ...]:
        built, *rest = super()._create_solver_model(model, config)
        return _YieldingModel(built), *rest
