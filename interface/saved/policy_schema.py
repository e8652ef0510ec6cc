"""One policy of the context game, as JSON: written, checked and read back."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field, create_model

from privgame.inputs.documents import Listed
from privgame.models.checks import Floats, numbers
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.policy import Certificate, Policy, Statement
from privgame.models.context.restrictions import OwnRows
from privgame.models.context.settings import OF_CONTEXT, OF_GAME, Kind, Setting
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.certificate import Tree
from privgame.models.maxmin.results import Draw, Mixture, Status
from privgame.saved.form_schema import (
    Closed,
    Entries,
    Json,
    Number,
    Numbers,
    Open,
    Place,
    SavedDraw,
    SavedPolytope,
    SavedTree,
    StatusName,
    array,
    check_places,
    mixture_entry,
    polytope_entry,
    read_mixture,
    read_tree,
    tree_entry,
    vector,
)

_CODE = tuple(each.name for each in OF_GAME if each.kind is Kind.CODE)
# Every release has written these, so a file without one is damaged, and no default stands in.
_ALWAYS = {"sensitive", "weights", "power", "steepness", "threshold", "discount", "omega"}
_ALWAYS |= {"carryover", "escalation"}


def _keys(settings: Iterable[Setting], required: set[str], **more: object) -> dict[str, Any]:
    types: dict[Kind, Any] = {
        Kind.NUMBER: float | None,
        Kind.PER_SENSOR: Numbers | None,
        Kind.LEVELS: Listed[Numbers | None] | None,
        Kind.POWER: Number | Literal["unlimited"],
        Kind.SWITCH: bool | None,
        Kind.ADVERSARY: str,
        Kind.SENSORS: Listed[str] | None,
        Kind.SENSITIVE: Listed[str] | dict[str, Number],
        Kind.BY_CONTEXT: more.get("by_context"),
    }
    return {
        each.name: (types[each.kind], ... if each.name in required else None)
        for each in settings
        if each.kind is not Kind.CODE
    }


class _Chain(Closed):
    prior: Numbers
    transitions: Entries


class _Rows(Closed):
    constraints: SavedPolytope | None = None


_Own: Any = create_model("_Own", __base__=_Rows, **_keys(OF_CONTEXT, set()))
_Game: Any = create_model(
    "_Game", __base__=_Chain, **_keys(OF_GAME, _ALWAYS, by_context=dict[str, _Own])
)


class _State(Open):
    breached: bool | None
    price: Number
    release: Numbers | None
    mixture: Listed[SavedDraw] | None = None
    attack: Numbers
    value: Number


class _Context(Open):
    name: str
    sensitive: bool
    prior: Number
    sensitivity: Number
    states: Listed[_State]


class _Evidence(Open):
    """For one context. `trees` and `witnesses` have an entry for each of its states."""

    attacks: Listed[Numbers] | None = None
    trees: Listed[Place | None] = Field(default_factory=list)
    witnesses: Listed[Listed[Numbers]] = Field(default_factory=list)


class _Certificate(Open):
    attacks: Listed[Numbers]
    trees: Listed[SavedTree] = Field(default_factory=list)
    contexts: Listed[_Evidence] = Field(default_factory=list)


class Entry(Open):
    user: str | None
    value: Number
    error_bound: float | None
    omega: Number
    status: StatusName
    solver: str
    sensors: Listed[str]
    contexts: Listed[_Context] = Field(min_length=1)
    self_contained: bool | None = None
    custom_code: Listed[Literal["constraints", "quality"]]
    game: _Game
    constraints: SavedPolytope | None = None
    certificate: _Certificate | None = None


def version_of(game: Game) -> int:
    """The first version of the format that holds this game."""
    settings = game.settings()
    versions = [each.version for each in OF_GAME if each.name in settings]
    return max(*versions, 2 if isinstance(settings["sensitive"], Mapping) else 1)


def policy_entry(policy: Policy) -> Json:
    """Of a policy that has its certificate, and its constraints as rows."""
    game, sensitive = policy.game, set(policy.game.sensitive)
    code = [name for name in _CODE if name in {*policy.custom_code, *game.extensions}]
    settings = _without_code(game.settings())
    if "quality" in code:
        settings["omega"] = game.omega  # [7] cannot be recomputed without the curve
    for name, own in game.by_context.items():
        rows = _rows_entry(game.stages[game.chain.index(name)])
        settings["by_context"][name] = _without_code(own) | (
            {"constraints": rows} if "constraints" in own else {}
        )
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
                "states": [_state_entry(policy, context, r) for r in range(game.shape[1])],
            }
            for context, name in enumerate(game.contexts)
        ],
        "self_contained": not code,
        "custom_code": code,
        "game": {
            **settings,
            "prior": game.chain.prior.tolist(),
            "transitions": game.chain.transitions(),
        },
        # Beside the game and not in it, where a reader of version 1 would refuse the key.
        **({"constraints": _rows_entry(game.stage)} if game.stage.constraints else {}),
        "certificate": policy.certificate and _certificate_entry(policy.certificate, game),
    }


def play_entry(draws: Mixture, mixed: bool) -> Json:
    if mixed:
        return {"release": None, "mixture": mixture_entry(draws)}
    return {"release": draws[0].release.tolist()}


def statement_of(entry: Entry, game: Game | None = None) -> Statement:
    """`game` spares the building of one, where the entry is known to have been made from it."""
    game = game or _game(entry)
    if entry.self_contained == bool(entry.custom_code) or (
        "constraints" in game.extensions and "constraints" not in entry.custom_code
    ):
        raise InputError(
            f"it is inconsistent: custom_code is {entry.custom_code}, self_contained is "
            f"{str(entry.self_contained).lower()}, and it holds "
            f"{'' if 'constraints' in game.extensions else 'no '}constraints."
        )
    if tuple(entry.sensors) != game.stage.sensors:
        raise InputError("its sensors are not those of its game.")
    for context in entry.contexts:
        if tuple(state.breached for state in context.states) != game.breach_states:
            raise InputError(f"{context.name!r} needs the states breached = {game.breach_states}.")
    rows, count = [context.states for context in entry.contexts], len(entry.sensors)
    policy = Policy(
        game,
        tuple(
            tuple(_draws(state, stage) for state in row)
            for row, stage in zip(rows, game.stages, strict=True)
        ),
        numbers("attacks", [_attacks([state.attack for state in row], count) for row in rows]),
        numbers("prices", [[state.price for state in row] for row in rows]),
        numbers("values", [[state.value for state in row] for row in rows]),
        entry.error_bound,
        Status(entry.status),
        entry.solver,
        entry.user,
        entry.certificate and _certificate(entry.certificate, count),
        tuple(entry.custom_code),
    )
    return Statement(
        policy,
        entry.value,
        entry.omega,
        np.array([context.prior for context in entry.contexts]),
        np.array([context.sensitivity for context in entry.contexts]),
        tuple(context.name for context in entry.contexts if context.sensitive),
    )


def _without_code(settings: Mapping[str, Any]) -> Json:
    return {name: value for name, value in settings.items() if name not in _CODE}


def _rows_entry(stage: Stage) -> Json | None:
    if not stage.constraints:
        return None
    (rows,) = stage.constraints
    assert isinstance(rows, OwnRows)
    return polytope_entry(rows.polytope)


def _state_entry(policy: Policy, context: int, column: int) -> Json:
    return {
        "breached": policy.game.breach_states[column],
        "price": float(policy.prices[context, column]),
        **play_entry(policy.plays[context][column], policy.game.stages[context].mixed),
        "attack": policy.attacks[context, column].tolist(),
        "value": float(policy.values[context, column]),
    }


def _certificate_entry(certificate: Certificate, game: Game) -> Json:
    """States that share a tree name it by its position."""
    entry: Json = {"attacks": [] if certificate.attacks is None else certificate.attacks.tolist()}
    trees: dict[int, Tree] = {id(tree): tree for tree in certificate.trees.values()}
    places = {key: place for place, key in enumerate(trees)}
    contexts: list[Json] = [{} for _ in game.contexts]
    for context, attacks in certificate.own_attacks.items():
        contexts[context]["attacks"] = attacks.tolist()
    for (context, column), tree in certificate.trees.items():
        contexts[context].setdefault("trees", [None] * game.shape[1])[column] = places[id(tree)]
    for (context, column), witnesses in certificate.witnesses.items():
        listed = [each.tolist() for each in witnesses]
        contexts[context].setdefault("witnesses", [[]] * game.shape[1])[column] = listed
    if any(contexts):
        entry |= {"trees": list(map(tree_entry, trees.values())), "contexts": contexts}
    return entry


def _certificate(saved: _Certificate, count: int) -> Certificate:
    trees, contexts = list(map(read_tree, saved.trees)), list(enumerate(saved.contexts))
    places = {
        (c, r): at for c, each in contexts for r, at in enumerate(each.trees) if at is not None
    }
    check_places("the certificate's choice of a tree", places.values(), len(trees))
    return Certificate(
        _attacks(saved.attacks, count),
        {state: trees[at] for state, at in places.items()},
        {(c, r): list(map(array, w)) for c, each in contexts for r, w in enumerate(each.witnesses)},
        {c: _attacks(each.attacks, count) for c, each in contexts if each.attacks is not None},
    )


def _game(entry: Entry) -> Game:
    saved, count = entry.game, len(entry.sensors)
    settings = saved.model_dump(exclude={"prior", "transitions"}, exclude_unset=True)
    for name, own in (saved.by_context or {}).items():
        if "constraints" in own.model_fields_set:
            settings["by_context"][name]["constraints"] = _constraints(own.constraints, count)
    return Game(_chain(entry), **settings, constraints=_constraints(entry.constraints, count))


def _constraints(saved: SavedPolytope | None, count: int) -> tuple[OwnRows, ...]:
    if saved is None:
        return ()
    rows = saved.read()
    ours = [each[1:] for each in rows.variables[: count + 2]]
    if rows.names[count : count + 2] != ("accuracy", "leak") or {*ours} != {(0, 1, False)}:
        raise InputError(
            "the variables of its constraints must begin with the releases, the accuracy and the "
            "leak, each from 0 to 1."
        )
    return (OwnRows("saved constraints", rows),)


def _chain(entry: Entry) -> Chain:
    from scipy import sparse

    size, moves = len(entry.contexts), entry.game.transitions
    if not moves or not all(start < size and end < size for start, end, _ in moves):
        raise InputError(f"its transitions must join contexts numbered from 0 to {size - 1}.")
    starts, ends, chances = zip(*moves, strict=True)
    matrix = sparse.coo_array((chances, (starts, ends)), shape=(size, size))
    return Chain(matrix, [context.name for context in entry.contexts], entry.game.prior)


def _draws(state: _State, stage: Stage) -> Mixture:
    count = len(stage.weights)
    if stage.mixed and state.mixture and state.release is None:
        return read_mixture(state.mixture, count, "sensors")
    if stage.mixed or state.release is None or state.mixture is not None:
        raise InputError(
            "each state needs a mixture if the game is mixed, and otherwise a release."
        )
    return (Draw(1.0, vector("a release", state.release, count, "sensors")),)


def _attacks(rows: list[list[float]], count: int) -> Floats:
    return np.array([vector("an attack", row, count, "sensors") for row in rows]).reshape(-1, count)
