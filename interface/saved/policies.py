"""Policies as JSON: the format `privgame-policy`, which docs/formats.md describes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from privgame.inputs.documents import check_format, read_document, validated
from privgame.inputs.paths import PathLike
from privgame.models.checks import label
from privgame.models.context.policy import Policy, Solution, Statement
from privgame.models.context.results import StageResult
from privgame.models.errors import InputError, nearest
from privgame.models.maxmin.results import Mixture
from privgame.saved.policy_schema import Document, Entry, Named, statement_of
from privgame.saved.writing import write_json

FORMAT, VERSION = "privgame-policy", 1
Solved = Policy | Solution


def save_policy(policies: Solved | Iterable[Solved] | Mapping[Any, Solved], path: PathLike) -> None:
    """Save a policy with the certificate that `prove` checks. A mapping saves one for each user."""
    if isinstance(policies, Mapping):
        listed = [
            replace(_policy(each), user=None if user is None else label(user))
            for user, each in policies.items()
        ]
    else:
        listed = list(map(_policy, policies if isinstance(policies, Iterable) else [policies]))
    if not listed or len({each.user for each in listed}) < len(listed):
        raise InputError("Each policy in a file needs its own user: pass a mapping {user: policy}.")
    write_json(path, policy_document([user_entry(each) for each in listed]))


def _policy(solved: Solved) -> Policy:
    policy = solved.policy if isinstance(solved, Solution) else solved
    if not isinstance(policy, Policy):
        raise InputError(f"Only a solved policy can be saved, not {solved!r:.100}.")
    return policy


def load_policy(path: PathLike, user: str | None = None) -> Policy:
    """Load a saved policy. A file with many users needs the name of one."""
    return _feasible(load_statement(path, user).policy, path)


def load_policies(path: PathLike) -> list[Policy]:
    """Load every user's policy. Releases are checked to be feasible; `prove` checks the rest."""
    return [_feasible(statement.policy, path) for statement in load_statements(path)]


def load_statements(path: PathLike) -> list[Statement]:
    """All that a file says, checked for form alone, so that a proof can name what is wrong."""
    return [_statement_in(entry, path) for entry in _entries(path)]


def load_statement(path: PathLike, user: str | None) -> Statement:
    entries = _entries(path)
    users = [entry.user for entry in entries]
    if user is None and len(users) > 1:
        raise InputError(
            f"{path} has policies for {len(users)} users: name one, such as {users[0]!r}."
        )
    if user is not None and label(user) not in users:
        advice = nearest(label(user), filter(None, users))
        raise InputError(f"There is no policy for the user {user!r}.{advice}")
    return _statement_in(entries[0 if user is None else users.index(label(user))], path)


def _entries(path: PathLike) -> list[Named]:
    """Each user's entry is checked only when it is wanted, as a file may hold thousands."""
    document = read_document(path)
    check_format(document, FORMAT, VERSION, path)
    return validated(Document, document, path).users


def _statement_in(entry: Named, path: PathLike) -> Statement:
    where = f"{path}{_whose(entry.user)}"
    checked = validated(Entry, {"user": entry.user, **(entry.model_extra or {})}, where)
    try:
        return statement_of(checked)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def _feasible(policy: Policy, path: PathLike) -> Policy:
    for context, column in policy.states():
        if fault := policy.fault(context, column):
            place = policy.game.state_name(context, column)
            raise InputError(f"{path}{_whose(policy.user)}: {place}: {fault}.")
    return policy


def _whose(user: str | None) -> str:
    return "" if user is None else f", user {user!r}"


def policy_document(users: list[dict[str, Any]]) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, "users": users}


def user_entry(policy: Policy) -> dict[str, Any]:
    from privgame.solvers.stage.certificates import certified

    game, certificate = policy.game, certified(policy).certificate
    sensitive = set(game.sensitive)
    settings = {
        name: value for name, value in game.settings().items() if name not in policy.custom_code
    }
    if "quality" in policy.custom_code:
        settings["omega"] = game.omega  # [7] cannot be recomputed without the curve
    return {
        "user": policy.user,
        "value": policy.value,
        "error_bound": policy.error_bound,
        "omega": game.omega,
        "status": str(policy.status),
        "solver": policy.solver,
        "sensors": list(policy.sensors),
        "contexts": [
            {
                "name": name,
                "sensitive": name in sensitive,
                "prior": float(game.chain.prior[context]),
                "sensitivity": float(game.sensitivity[context]),
                "states": [
                    _state_entry(policy, context, column) for column in range(game.shape[1])
                ],
            }
            for context, name in enumerate(game.contexts)
        ],
        "self_contained": policy.self_contained,
        "custom_code": list(policy.custom_code),
        "game": {
            **settings,
            "prior": game.chain.prior.tolist(),
            "transitions": game.chain.transitions(),
        },
        "certificate": None if certificate is None else {"attacks": certificate.attacks.tolist()},
    }


def stage_document(result: StageResult) -> dict[str, Any]:
    return {
        "value": result.value,
        "upper_bound": result.upper_bound,
        "gap": result.gap,
        **_play_entry(result.draws, result.stage.mixed),
        "attack": result.attack.tolist(),
        "accuracy": result.accuracy,
        "leak": result.leak,
        "status": str(result.status),
        "solver": result.solver,
        "sensors": list(result.stage.sensors),
    }


def _state_entry(policy: Policy, context: int, column: int) -> dict[str, Any]:
    return {
        "breached": policy.game.breach_states[column],
        "price": float(policy.prices[context, column]),
        **_play_entry(policy.plays[context][column], policy.game.stage.mixed),
        "attack": policy.attacks[context, column].tolist(),
        "value": float(policy.values[context, column]),
    }


def _play_entry(draws: Mixture, mixed: bool) -> dict[str, Any]:
    if not mixed:
        return {"release": draws[0].release.tolist()}
    mixture = [{"probability": chance, "release": release.tolist()} for chance, release in draws]
    return {"release": None, "mixture": mixture}
