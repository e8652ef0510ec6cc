"""Finding a solver by name, among ours and those that installed packages offer."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from privgame.models.context.stage import Stage
from privgame.models.errors import DeclinedError, InputError, MissingDependencyError, no_such
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.backends.listing import backend_in
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.closed_form import ClosedForm
from privgame.solvers.stage.curved import Batching, InteriorPoint
from privgame.solvers.stage.frontier import Frontier
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.problem import problem_of
from privgame.solvers.stage.programs import Local, ProgramSolver, Scip
from privgame.solvers.stage.solver import Solver
from privgame.solvers.stage.subsets import Subsets

ENTRY_POINT_GROUP = "privgame.solvers"
BUILT_IN: dict[str, Solver] = {
    solver.name: solver
    for solver in (
        ClosedForm(),
        Subsets("pyomo"),
        Subsets("cvxpy"),
        ProgramSolver("pyomo"),
        ProgramSolver("cvxpy"),
        ProgramSolver("highs"),
        Frontier(),
        InteriorPoint(),
        Scip(),
        Local(),
    )
}
# Tracing takes about two LPs a sensor, and one price about three LPs.
_SENSORS_TRACED_PER_PRICE = 1.5


class _General(Batching, ProgramSolver):
    """`highs` as `auto` picks it."""


_GENERAL = _General("highs")
_check_backend = cache(backend_in)


class Auto(Solver):
    """`auto` as one solver, for listing it and for running it on games of many kinds."""

    name = "auto"
    summary = "the fastest that accepts the game"
    accepts = "every game"

    def __init__(self, backend: str | None = None) -> None:
        self._backend = backend
        self.proves = backend is None or _on_backend(Stage(), backend).proves

    def declines(self, stage: BaseStage) -> str | None:
        try:
            _fastest(stage, self._backend, 1)
        except DeclinedError as error:
            return str(error)
        return None

    def answer(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        return _fastest(stage, self._backend, 1).answer(stage, gap, deadline)


def choose(wanted: Any, stage: BaseStage, backend: str | None = None, prices: int = 1) -> Solver:
    """The solver that a name, an object or a function means, if it takes this stage.

    `prices` says about how many prices it will be asked for, which `auto` weighs.
    """
    stage.refuse_unseen_changes()
    if isinstance(wanted, str) and wanted == "auto":
        return _fastest(stage, backend, prices)
    solver = find(wanted, backend)
    reason = solver.declines(stage)
    if reason is None:
        return solver
    advice = f" {_fastest(stage, None, prices).name} takes it, and `auto` would pick that."
    raise DeclinedError(f"The solver {solver.name!r} declines this game: {reason}.{advice}")


def choose_for_all(
    wanted: Any, stages: Sequence[BaseStage], backend: str | None = None, prices: int = 1
) -> Solver:
    """One solver for stages that share `prices` between them, such as a game's."""
    first, *others = (choose(wanted, each, backend, prices // len(stages)) for each in stages)
    if all(each.name == first.name for each in others):
        return first
    return Auto(backend) if backend or any(map(_GENERAL.declines, stages)) else _GENERAL


def find(wanted: Any, backend: str | None = None) -> Solver:
    if isinstance(wanted, str):
        solver = BUILT_IN.get(wanted) or _installed(wanted)
    else:
        solver = wanted if isinstance(wanted, Solver) else PlugIn(wanted)
    if (how := solver.missing()) is not None:
        raise MissingDependencyError(f"The solver {solver.name!r} is not installed: run {how}.")
    if backend is None:
        return solver
    if isinstance(solver, ProgramSolver) and solver.library != "highs":
        _check_backend(solver.library, backend)
        return type(solver)(solver.library, backend)
    if backend.lower() == {"highs": "highs", "frontier": "highs", "scip": "scip"}.get(solver.name):
        return solver
    raise InputError(f"The solver {solver.name!r} takes no back end; the Pyomo and CVXPY ones do.")


def plug_ins() -> dict[str, EntryPoint]:
    return {each.name: each for each in entry_points(group=ENTRY_POINT_GROUP)}


def _installed(name: str) -> Solver:
    offered = plug_ins()
    if name not in offered:
        raise no_such("solver", name, ["auto", *BUILT_IN, *offered])
    try:
        plugged = offered[name].load()
    except Exception as error:
        raise InputError(f"Loading the plug-in {name!r} raised {error!r}.") from error
    return PlugIn(plugged, name)


def _fastest(stage: BaseStage, backend: str | None, prices: int) -> Solver:
    if backend is not None:
        return _on_backend(stage, backend)
    # Beside a huge penalty an LP's tolerances can hide the rest, and Newton's method has none.
    form = problem_of(stage).form if stage.size.lopsided else None
    if form and len(form.terms) < 3 and not form.user.integer.any():
        return BUILT_IN["interior-point"]
    traced = 1 < prices >= len(stage.names[0]) / _SENSORS_TRACED_PER_PRICE
    for each in (BUILT_IN["closed-form"], *[BUILT_IN["frontier"]] * traced, _GENERAL):
        if each.declines(stage) is None:
            return each
    return BUILT_IN["interior-point"]


def _on_backend(stage: BaseStage, backend: str) -> Solver:
    """The compact program, in whichever library knows the back end."""
    complaints = []
    for name in ("pyomo-dual", "cvxpy-dual"):
        try:
            return choose(name, stage, backend)
        except DeclinedError:
            raise
        except InputError as error:
            complaints.append(str(error))
    raise MissingDependencyError(" ".join(dict.fromkeys(complaints)))
