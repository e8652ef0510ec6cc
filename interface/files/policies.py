"""Policies as JSON: the format `privgame-policy`, which docs/formats.md describes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from privgame.files.documents import Listed, check_format, read_document, validated
from privgame.files.writing import PathLike, write_json
from privgame.models.checks import Floats, frozen, label, numbers
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.policy import Certificate, Policy, Solution, Statement, policy_of
from privgame.models.context.results import Draw, Mixture, StageResult, Status
from privgame.models.errors import InputError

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
    return policy_of(load_policies(path), user)


def load_policies(path: PathLike) -> list[Policy]:
    """Load every user's policy. Releases are checked to be feasible; `prove` checks the rest."""
    policies = [statement.policy for statement in load_statements(path)]
    for policy in policies:
        for context, column in policy.states():
            if fault := policy.fault(context, column):
                place = policy.game.state_name(context, column)
                raise InputError(f"{path}: {_whose(policy.user)}{place}: {fault}.")
    return policies


def load_statements(path: PathLike) -> list[Statement]:
    """All that a file says, checked for form alone, so that a proof can name what is wrong."""
    document = read_document(path)
    check_format(document, FORMAT, VERSION, path)
    statements = []
    for entry in validated(_Document, document, path).users:
        try:
            statements.append(_statement(entry))
        except InputError as error:
            raise InputError(f"{path}: {_whose(entry.user)}{error}") from error
    return statements


def policy_document(users: list[dict[str, Any]]) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, "users": users}


def user_entry(policy: Policy) -> dict[str, Any]:
    from privgame.solvers.context.certificates import certified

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


class _Strict(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, strict=True)


_Number = Annotated[float, Field(ge=-1e100, le=1e100)]


class _Draw(_Strict):
    probability: _Number
    release: Listed[_Number]


class _State(_Strict):
    breached: bool | None
    price: _Number
    release: Listed[_Number] | None
    mixture: Listed[_Draw] | None = None
    attack: Listed[_Number]
    value: _Number


class _Context(_Strict):
    name: str
    sensitive: bool
    prior: _Number
    sensitivity: _Number
    states: Listed[_State]


class _Game(_Strict):
    model_config = ConfigDict(extra="forbid")

    prior: Listed[_Number]
    transitions: Listed[Annotated[tuple[int, int, _Number], Field(strict=False)]]
    sensitive: Listed[str]
    weights: Listed[_Number]
    sensors: Listed[str] | None = None
    power: _Number | Literal["unlimited"]
    steepness: float
    threshold: _Number
    discount: _Number
    omega: _Number | None
    carryover: _Number
    escalation: _Number
    adversary: str = "online"
    mixed: bool = False
    attack_costs: Listed[_Number] | None = None
    at_least: Listed[_Number] | None = None
    at_most: Listed[_Number] | None = None
    levels: Listed[Listed[_Number] | None] | None = None
    min_accuracy: _Number | None = None
    max_leak: _Number | None = None


class _Certificate(_Strict):
    attacks: Listed[Listed[_Number]]


class _User(_Strict):
    user: str | None
    value: _Number
    error_bound: float | None
    omega: _Number
    status: Literal["optimal", "claimed", "feasible"]
    solver: str
    sensors: Listed[str]
    contexts: Listed[_Context] = Field(min_length=1)
    custom_code: Listed[Literal["constraints", "quality"]]
    game: _Game
    certificate: _Certificate | None = None


class _Document(_Strict):
    users: Listed[_User] = Field(min_length=1)


def _statement(entry: _User) -> Statement:
    settings = entry.game.model_dump(exclude={"prior", "transitions"})
    game = Game(_chain(entry), **settings)
    if tuple(entry.sensors) != game.stage.sensors:
        raise InputError("its sensors are not those of its game.")
    for context in entry.contexts:
        if tuple(state.breached for state in context.states) != game.breach_states:
            raise InputError(f"{context.name!r} needs the states breached = {game.breach_states}.")
    rows = [context.states for context in entry.contexts]
    count = len(entry.sensors)
    attacks = (
        [_vector("an attack", each, count) for each in entry.certificate.attacks]
        if entry.certificate
        else []
    )
    policy = Policy(
        game,
        tuple(tuple(_draws(state, game) for state in row) for row in rows),
        numbers(
            "attacks",
            [[_vector("an attack", state.attack, count) for state in row] for row in rows],
        ),
        numbers("prices", [[state.price for state in row] for row in rows]),
        numbers("values", [[state.value for state in row] for row in rows]),
        entry.error_bound,
        Status(entry.status),
        entry.solver,
        entry.user,
        custom_code=tuple(entry.custom_code),
    )
    if entry.certificate is not None:
        policy = replace(policy, certificate=Certificate(np.array(attacks).reshape(-1, count)))
    return Statement(
        policy,
        entry.value,
        entry.omega,
        np.array([context.prior for context in entry.contexts]),
        np.array([context.sensitivity for context in entry.contexts]),
        tuple(context.name for context in entry.contexts if context.sensitive),
    )


def _chain(entry: _User) -> Chain:
    from scipy import sparse

    size, moves = len(entry.contexts), entry.game.transitions
    if not moves or not all(0 <= start < size and 0 <= end < size for start, end, _ in moves):
        raise InputError(f"its transitions must join contexts numbered from 0 to {size - 1}.")
    starts, ends, chances = zip(*moves, strict=True)
    matrix = sparse.coo_array((chances, (starts, ends)), shape=(size, size))
    return Chain(matrix, [context.name for context in entry.contexts], entry.game.prior)


def _draws(state: _State, game: Game) -> Mixture:
    count = len(game.stage.weights)
    if game.stage.mixed and state.mixture and state.release is None:
        return tuple(
            Draw(each.probability, _vector("a release", each.release, count))
            for each in state.mixture
        )
    if game.stage.mixed or state.release is None or state.mixture is not None:
        raise InputError(
            "each state needs a mixture if the game is mixed, and otherwise a release."
        )
    return (Draw(1.0, _vector("a release", state.release, count)),)


def _vector(what: str, entries: list[float], count: int) -> Floats:
    if len(entries) != count:
        raise InputError(f"{what} has {len(entries)} entries, and there are {count} sensors.")
    return frozen(np.array(entries, dtype=np.float64))


def _whose(user: str | None) -> str:
    return "" if user is None else f"user {user!r}: "
