"""`conform`: a solver on games with known answers."""

from privgame.inputs.python_files import resolve
from privgame.models.checks import positive
from privgame.solvers.stage.registry import Auto, find
from privgame.solvers.stage.solver import DEFAULT_GAP, Solver
from privgame.validation.checks import conformance


def as_solver(solver: object, backend: str | None = None) -> Solver:
    auto = isinstance(solver, str) and solver == "auto"
    return Auto(backend) if auto else find(resolve(solver), backend)


def conform(
    solver: object,
    *,
    backend: str | None = None,
    tolerance: float = 1e-6,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = None,
) -> conformance.Conformance:
    """Run a solver on games with known answers. In a test: `assert privgame.conform(mine)`."""
    limits = positive("tolerance", tolerance), positive("gap", gap), time_limit
    return conformance.conform(as_solver(solver, backend), backend, *limits)
