"""`prove`."""

import os
from typing import TYPE_CHECKING

from privgame.inputs.paths import PathLike
from privgame.models.context.statements import PolicyStatement
from privgame.models.errors import InputError
from privgame.models.maxmin.statements import GameStatement
from privgame.saved import formats

if TYPE_CHECKING:
    from privgame.saved.policies import AnyStatement, Solved
    from privgame.solvers.observer.guard import Guard
    from privgame.validation.proof.findings import Proof
    from privgame.validation.proof.guards import GuardProof


def prove(
    policy: "Solved | Guard | PathLike", user: str | None = None, *, length: int | None = None
) -> "Proof | GuardProof":
    """Prove a policy's stated bounds in interval arithmetic. A file of many users needs a name.

    A guard is checked by Bayes' rule instead, over every silence of up to `length` steps.
    """
    from privgame.saved.policies import Solved, certified, load_statement

    if guard := _guard(policy, user):
        from privgame.api.observing import prove_guard

        return prove_guard(guard, length)
    if length is not None:
        raise InputError("length is for a guard: a policy's proof covers every step.")
    if isinstance(policy, str | os.PathLike):
        return prove_statement(load_statement(policy, user))
    if not isinstance(policy, Solved):
        kind = type(policy).__name__
        raise InputError(
            f"prove takes a solved game, a stage's result, a guard, or a file of one, not a {kind}."
        )
    return prove_statement(certified(policy))


def prove_statement(statement: "AnyStatement") -> "Proof":
    from privgame.validation.proof import policies, stages, stochastic

    if isinstance(statement, PolicyStatement):
        return policies.prove(statement)
    if isinstance(statement, GameStatement):
        return stochastic.prove(statement)
    return stages.prove(statement)


def _guard(given: object, user: str | None) -> "Guard | None":
    """The guard, if this is one or its file. A saved policy is proved with no solver loaded."""
    if isinstance(given, str | os.PathLike):
        if formats.declared_format(given) != formats.GUARD:
            return None
        from privgame.saved.guards import load_guard

        return load_guard(given, user)
    from privgame.solvers.observer.guard import Guard

    return given if isinstance(given, Guard) else None
