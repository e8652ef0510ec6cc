"""Solved games as JSON: the format `privgame-policy`, which docs/proofs.md describes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypeVar

from privgame.inputs.documents import validated
from privgame.inputs.paths import PathLike
from privgame.models.context.policy import Policy, Solution
from privgame.models.context.results import StageResult
from privgame.models.context.settings import OF_GAME
from privgame.models.context.statements import ContextStageStatement, PolicyStatement
from privgame.models.errors import InputError, located
from privgame.models.maxmin.declared import DeclaredResult
from privgame.models.maxmin.statements import GameStatement, StageStatement
from privgame.models.maxmin.strategies import StochasticPolicy, StochasticSolution
from privgame.saved import declared_schema, policy_schema
from privgame.saved.form_schema import Json, Open
from privgame.saved.formats import POLICY
from privgame.saved.settings_schema import version_of
from privgame.saved.users import UsersFormat, source
from privgame.saved.writing import write_json

POLICIES = UsersFormat(POLICY, max(each.version for each in OF_GAME), "policy", "policies", "solve")
Solved = Policy | Solution | StageResult | DeclaredResult | StochasticPolicy | StochasticSolution
AnyStatement = PolicyStatement | ContextStageStatement | StageStatement | GameStatement
Schema = TypeVar("Schema", bound=Open)


class _Kind(Open):
    kind: Literal["context_game", "context_stage", "stage", "stochastic_game"] = "context_game"


def save_policy(policies: Solved | Iterable[Solved] | Mapping[Any, Solved], path: PathLike) -> None:
    """Save a policy with the certificate that `prove` checks. A mapping saves one for each user.

    A stage's result and a stochastic game's solution are saved in the same way.
    """
    named = POLICIES.by_user(policies, Solved)
    entries = [user_entry(each, user) for user, each in named.items()]
    write_json(path, POLICIES.document(entries, max(each.get("version", 1) for each in entries)))


def certified(solved: Solved, user: str | None = None) -> AnyStatement:
    """All that a file would state. Finding the certificate may take a solver."""
    if isinstance(solved, Policy | Solution):
        from privgame.solvers.game.context_certificates import certified_policy

        policy = solved.policy if isinstance(solved, Solution) else solved
        return PolicyStatement.of(certified_policy(replace(policy, user=user or policy.user)))
    from privgame.solvers.game.certificates import certified_game
    from privgame.solvers.stage import certificates

    if isinstance(solved, StageResult):
        return replace(certificates.certified_context_stage(solved), user=user)
    if isinstance(solved, DeclaredResult):
        return replace(certificates.certified_stage(solved), user=user)
    played = solved.policy if isinstance(solved, StochasticSolution) else solved
    return replace(certified_game(played), user=user)


def user_entry(solved: Solved, user: str | None) -> Json:
    """An entry that version 1 cannot hold begins with the version that it needs."""
    statement = certified(solved, user)
    if isinstance(statement, ContextStageStatement):
        version = max(version_of(statement.result.stage.settings()), 2)
        return {"version": version, **policy_schema.stage_entry(statement)}
    if isinstance(statement, StageStatement):
        return {"version": 2, **declared_schema.stage_entry(statement)}
    if isinstance(statement, GameStatement):
        return {"version": 2, **declared_schema.game_entry(statement)}
    version = version_of(statement.policy.game.settings())
    entry = policy_schema.policy_entry(statement.policy) | {"user": user}
    return entry if version == 1 else {"version": version, **entry}


def stage_document(result: StageResult) -> Json:
    return {
        "value": result.value,
        "upper_bound": result.upper_bound,
        "gap": result.gap,
        **policy_schema.play_entry(result.draws, result.stage.mixed),
        "attack": result.attack.tolist(),
        "accuracy": result.accuracy,
        "leak": result.leak,
        "status": str(result.status),
        "solver": result.solver,
        "sensors": list(result.stage.sensors),
    }


def load_context_policies(path: PathLike, users: Iterable[str]) -> list[Policy]:
    return [context_policy(statement, path) for statement in load_statements(path, users)]


def load_statements(path: PathLike, users: Iterable[str] = ()) -> list[AnyStatement]:
    """All that a file says, checked for form alone, so that a proof can name what is wrong."""
    return [_statement_in(entry, path) for entry in POLICIES.entries(path, users).values()]


def load_statement(path: PathLike, user: str | None) -> AnyStatement:
    return _statement_in(POLICIES.entry(path, user), path)


def context_policy(statement: AnyStatement, path: PathLike) -> Policy:
    """Releases are checked to be feasible; `prove` checks the rest."""
    if not isinstance(statement, PolicyStatement):
        held = (
            "a single stage, which has no contexts"
            if isinstance(statement, ContextStageStatement)
            else "a game that was declared in Python, which has no contexts or sensors"
        )
        raise InputError(f"{path} holds {held}. This takes a policy of the context game.")
    policy = statement.policy
    for context, column in policy.states():
        if fault := policy.fault(context, column):
            place = policy.game.state_name(context, column)
            raise InputError(f"{source(path, policy.user)}: {place}: {fault}.")
    return policy


def _statement_in(given: Json, path: PathLike) -> AnyStatement:
    where = source(path, given["user"])

    def decoded(schema: type[Schema], read: Callable[[Schema], AnyStatement]) -> AnyStatement:
        entry = validated(schema, given, where)
        with located(where):
            return read(entry)

    match validated(_Kind, given, where).kind:
        case "context_game":
            return decoded(policy_schema.Entry, policy_schema.statement_of)
        case "context_stage":
            return decoded(policy_schema.StageEntry, policy_schema.stage_statement)
        case "stage":
            return decoded(declared_schema.StageEntry, declared_schema.stage_statement)
        case "stochastic_game":
            return decoded(declared_schema.GameEntry, declared_schema.game_statement)
