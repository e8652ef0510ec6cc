"""`prove`."""

import os
from typing import TYPE_CHECKING

from privgame.inputs.paths import PathLike
from privgame.models.context.policy import Statement
from privgame.models.errors import InputError
from privgame.models.maxmin.statements import StageStatement

if TYPE_CHECKING:
    from privgame.saved.policies import AnyStatement, Solved
    from privgame.validation.proof.findings import Proof


def prove(policy: "Solved | PathLike", user: str | None = None) -> "Proof":
    """Prove a policy's stated bounds in interval arithmetic. A file of many users needs a name."""
    from privgame.saved.policies import Solved, certified, load_statement

    if isinstance(policy, str | os.PathLike):
        return prove_statement(load_statement(policy, user))
    if not isinstance(policy, Solved):
        kind = type(policy).__name__
        raise InputError(
            f"prove takes a solved game, a declared stage's result, or a file of one, not a {kind}."
        )
    return prove_statement(certified(policy))


def prove_statement(statement: "AnyStatement") -> "Proof":
    from privgame.validation.proof import policies, stages, stochastic

    if isinstance(statement, Statement):
        return policies.prove(statement)
    if isinstance(statement, StageStatement):
        return stages.prove(statement)
    return stochastic.prove(statement)
