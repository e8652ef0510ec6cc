"""Solved games as JSON: the format `privgame-policy`, which docs/formats.md describes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from privgame.inputs.documents import validated
from privgame.inputs.paths import PathLike
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError, located, no_such
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import StageResult
from privgame.models.maxmin.statements import Statement
from privgame.saved.context_schema import ContextEntry, context_entry
from privgame.saved.form_schema import Json
from privgame.saved.formats import POLICY
from privgame.saved.game_schema import GameEntry, game_entry
from privgame.saved.migration import migrated
from privgame.saved.play_schema import Entry
from privgame.saved.result_schema import ContextStageEntry, StageEntry, result_entry
from privgame.saved.users import UsersFormat, source
from privgame.saved.writing import write_json

POLICIES = UsersFormat(POLICY, 3, "policy", "policies", "solve")
Solved = StageResult | MarkovPolicy | Solution  # type: ignore[type-arg]  # It is also for isinstance.
_KINDS: dict[str, type[Entry]] = {
    "context_game": ContextEntry,
    "context_stage": ContextStageEntry,
    "stage": StageEntry,
    "stochastic_game": GameEntry,
}


def save_policy(policies: Solved | Iterable[Solved] | Mapping[Any, Solved], path: PathLike) -> None:
    """Save a solved game or stage as JSON, with the certificate that `prove` checks.

    A mapping saves one for each user. The file is written whole or not at all.
    """
    entries = [user_entry(each, user) for user, each in POLICIES.by_user(policies, Solved).items()]
    write_json(path, POLICIES.document(entries, POLICIES.newest))


def user_entry(solved: Solved, user: str | None) -> Json:
    from privgame.solvers.game.certificates import certified

    statement = certified(solved, user)
    if statement.result is not None:
        return result_entry(statement, statement.result)
    if isinstance(statement.policy, Policy):
        return context_entry(statement, statement.policy)
    return game_entry(statement)


def load_statements(path: PathLike, users: Iterable[str] = ()) -> list[Statement]:
    """All that a file says, checked for form alone, so that a proof can name what is wrong."""
    return [_statement_in(entry, path) for entry in POLICIES.entries(path, users).values()]


def load_statement(path: PathLike, user: str | None) -> Statement:
    return _statement_in(POLICIES.entry(path, user), path)


def load_context_policies(path: PathLike, users: Iterable[str]) -> list[Policy]:
    return [context_policy(statement, path) for statement in load_statements(path, users)]


def context_policy(statement: Statement, path: PathLike) -> Policy:
    """Releases are checked to be feasible; `prove` checks the rest."""
    if not isinstance(policy := statement.policy, Policy):
        raise InputError(
            f"{path} holds a {'single stage' if statement.result else 'game declared in Python'}, "
            "which has no contexts or sensors to follow. This takes a policy of the context game."
        )
    for index, (context, column) in enumerate(np.ndindex(policy.game.shape)):
        if fault := policy.fault(context, column):
            raise InputError(f"{source(path, policy.user)}: {policy.game.where(index)}: {fault}.")
    return policy


def _statement_in(given: Json, path: PathLike) -> Statement:
    where, kind = source(path, given["user"]), str(given.get("kind", "context_game"))
    with located(where):
        if kind not in _KINDS:
            raise no_such("kind of entry", kind, _KINDS)
    entry = validated(_KINDS[kind], migrated(given), where)
    with located(where):
        return entry.read()
