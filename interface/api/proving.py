"""`prove`."""

import os
from typing import TYPE_CHECKING

from privgame.inputs.paths import PathLike
from privgame.models.context.policy import Policy, Solution, Statement
from privgame.models.errors import InputError

if TYPE_CHECKING:
    from privgame.validation.proof.policies import Proof


def prove(policy: Policy | Solution | PathLike, user: str | None = None) -> "Proof":
    """Prove a policy's stated bounds in interval arithmetic. A file of many users needs a name."""
    from privgame.validation.proof import policies as proof

    if isinstance(policy, str | os.PathLike):
        from privgame.saved.policies import load_statement

        return proof.prove(load_statement(policy, user))
    if not isinstance(policy, Policy | Solution):
        raise InputError(f"prove takes a solved policy or its file, not a {type(policy).__name__}.")
    from privgame.solvers.stage.certificates import certified

    return proof.prove(
        Statement.of(certified(policy.policy if isinstance(policy, Solution) else policy))
    )
