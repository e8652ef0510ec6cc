"""The verbs that check: a formula, a solver, a saved policy, and the papers."""

import os
from typing import TYPE_CHECKING, Any

from privgame.files.plugins import resolve
from privgame.files.writing import PathLike
from privgame.models.checks import number, positive, whole
from privgame.models.context.game import STAGE_KEYWORDS
from privgame.models.context.policy import Policy, Solution, Statement
from privgame.models.errors import InputError, nearest
from privgame.solvers.context.plugins import PlugIn
from privgame.solvers.context.registry import Auto, find
from privgame.solvers.context.solver import DEFAULT_GAP, Deadline
from privgame.validation.context import conformance
from privgame.validation.context.search_space import SearchSpace
from privgame.validation.context.verification import Verification, Verifier

if TYPE_CHECKING:
    from privgame.validation.audit import Audited
    from privgame.validation.context.proof import Proof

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


def prove(policy: Policy | Solution | PathLike, user: str | None = None) -> "Proof":
    """Prove a policy's stated bounds in interval arithmetic. A file of many users needs a name."""
    from privgame.validation.context import proof

    if isinstance(policy, str | os.PathLike):
        from privgame.files.policies import load_statement

        return proof.prove(load_statement(policy, user))
    if not isinstance(policy, Policy | Solution):
        raise InputError(f"prove takes a solved policy or its file, not a {type(policy).__name__}.")
    from privgame.solvers.context.certificates import certified

    return proof.prove(
        Statement.of(certified(policy.policy if isinstance(policy, Solution) else policy))
    )


def audit(*ids: str) -> "list[Audited]":
    """Recompute the papers' claims: all of them, or those with these ids."""
    from privgame.validation import audit as claims

    return [claims.audited(each) for each in claims.chosen(ids)]
