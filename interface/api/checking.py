"""The verbs that check: a formula, a solver, and the papers."""

from typing import TYPE_CHECKING, Any

from privgame.inputs.python_files import resolve
from privgame.models.checks import number, positive, whole
from privgame.models.context.settings import STAGE_KEYWORDS
from privgame.models.errors import InputError, nearest
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.registry import Auto, find
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks import conformance
from privgame.validation.checks.search_space import SearchSpace
from privgame.validation.checks.verification import Verification, Verifier

if TYPE_CHECKING:
    from privgame.validation.papers.audit import Audited

Range = float | tuple[float, float] | None


def verify(
    formula: Any,
    *,
    sensors: Range = None,
    power: Range | str = None,
    price: Range = None,
    steepness: Range = None,
    threshold: Range = None,
    whole_power: bool = False,
    tolerance: float = 1e-6,
    games: int = 2500,
    seed: int = 0,
    time_limit: float = 8.0,
    **fixed: Any,
) -> Verification:
    """Search for a game on which a formula raises, is infeasible, or is off by over `tolerance`.

    A formula maps a stage to a release or to a `Claim`. Each of the five ranges is a number or a
    (low, high) pair, and any other keyword of `Stage`, such as `weights`, holds in every game.
    """
    for unknown in sorted(fixed.keys() - set(STAGE_KEYWORDS)):
        raise InputError(f"verify has no setting {unknown!r}.{nearest(unknown, STAGE_KEYWORDS)}")
    space = SearchSpace.of(sensors, power, price, steepness, threshold, whole_power, fixed)
    verifier = Verifier(
        as_formula(formula), space, number("tolerance", tolerance, 1e-9), whole("seed", seed)
    )
    return verifier.search(whole("games", games, 1), positive("time_limit", time_limit))


def as_formula(formula: Any) -> PlugIn:
    """Hold anything that can be verified as a plug-in, our own solvers included."""
    solver = find(resolve(formula))
    if isinstance(solver, PlugIn):
        return solver

    class Own:
        name, declines = solver.name, solver.declines

        def solve(self, stage: Any, *, gap: float, time_limit: float | None) -> Any:
            return solver.solve(stage, gap, Deadline(time_limit))

    return PlugIn(Own())


def conform(
    solver: Any,
    *,
    backend: str | None = None,
    tolerance: float = 1e-6,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = None,
) -> conformance.Conformance:
    """Run a solver on games with known answers. In a test: `assert privgame.conform(mine)`."""
    found = (
        Auto(backend)
        if isinstance(solver, str) and solver == "auto"
        else find(resolve(solver), backend)
    )
    return conformance.conform(
        found, positive("tolerance", tolerance), positive("gap", gap), time_limit
    )


def audit(*ids: str) -> "list[Audited]":
    """Recompute the papers' claims: all of them, or those with these ids."""
    from privgame.validation.papers import audit as claims

    return [claims.audited(each) for each in claims.chosen(ids)]
