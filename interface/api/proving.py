"""`prove`."""

import os
from typing import TYPE_CHECKING

from privgame.inputs.paths import PathLike
from privgame.models.context.policy import Policy, Solution, Statement
from privgame.models.errors import InputError
from privgame.saved import formats

if TYPE_CHECKING:
    from privgame.solvers.observer.guard import Guard
    from privgame.validation.proof.guards import GuardProof
    from privgame.validation.proof.policies import Proof


def prove(
    policy: "Policy | Solution | Guard | PathLike",
    user: str | None = None,
    *,
    length: int | None = None,
) -> "Proof | GuardProof":
    """Prove a policy's stated bounds in interval arithmetic. A file of many users needs a name.

    A guard is checked by Bayes' rule instead, over every silence of up to `length` steps.
    """
    from privgame.validation.proof import policies as proof

    if guard := _guard(policy, user):
        from privgame.api.observing import prove_guard

        return prove_guard(guard, length)
    if length is not None:
        raise InputError("length is for a guard: a policy's proof covers every step.")
    if isinstance(policy, str | os.PathLike):
        from privgame.saved.policies import load_statement

        return proof.prove(load_statement(policy, user))
    if not isinstance(policy, Policy | Solution):
        kind = type(policy).__name__
        raise InputError(f"prove takes a solved policy or its file, or a guard, not a {kind}.")
    from privgame.solvers.stage.certificates import certified

    return proof.prove(
        Statement.of(certified(policy.policy if isinstance(policy, Solution) else policy))
    )


def _guard(given: object, user: str | None) -> "Guard | None":
    """The guard, if this is one or its file. A saved policy is proved with no solver loaded."""
    if isinstance(given, str | os.PathLike):
        if formats.declared_format(given) != formats.GUARD:
            return None
        from privgame.saved.guards import load_guard

        return load_guard(given, user)
    from privgame.solvers.observer.guard import Guard

    return given if isinstance(given, Guard) else None
