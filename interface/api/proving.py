"""`prove`."""

import os
from typing import TYPE_CHECKING

from privgame.inputs.paths import PathLike
from privgame.models.errors import InputError
from privgame.saved import formats

if TYPE_CHECKING:
    from privgame.saved.policies import Solved
    from privgame.solvers.observer.guard import Guard
    from privgame.validation.proof.findings import Proof
    from privgame.validation.proof.guards import GuardProof


def prove(
    policy: "Solved | Guard | PathLike", user: str | None = None, *, length: int | None = None
) -> "Proof | GuardProof":
    """Prove the bounds of a solved game or stage, or of its file, in interval arithmetic.

    The proof is true only if all that is claimed is proved. A file of many users needs a name.
    A guard is checked by Bayes' rule instead, over every silence of up to `length` steps.
    """
    from privgame.saved.policies import POLICIES, Solved, statement_in
    from privgame.validation.proof import prover

    if isinstance(policy, str | os.PathLike) and formats.declared_format(policy) == formats.GUARD:
        from privgame.saved.guards import load_guard

        policy = load_guard(policy, user)
    if not isinstance(policy, str | os.PathLike | Solved):
        from privgame.api.observing import prove_guard
        from privgame.solvers.observer.guard import Guard

        if isinstance(policy, Guard):
            return prove_guard(policy, length)
        kind = type(policy).__name__
        raise InputError(
            f"prove takes a solved game, a stage's result, a guard, or a file of one, not a {kind}."
        )
    if length is not None:
        raise InputError("length is for a guard: a policy's proof covers every step.")
    if isinstance(policy, str | os.PathLike):  # It is proved with no solver loaded.
        return prover.prove(statement_in(POLICIES.entry(policy, user), policy))
    from privgame.solvers.game.certificates import certified

    return prover.prove(certified(policy))
