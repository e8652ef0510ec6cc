"""What a saved policy must look like, and how its entries become our objects."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from privgame.inputs.documents import Listed
from privgame.models.checks import Floats, frozen, numbers
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.policy import Certificate, Policy, Statement
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Draw, Mixture, Status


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


class Entry(_Strict):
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


class Named(_Strict):
    """An entry of which only the name has been checked."""

    model_config = ConfigDict(extra="allow")

    user: str | None


class Document(_Strict):
    users: Listed[Named] = Field(min_length=1)


def statement_of(entry: Entry) -> Statement:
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


def _chain(entry: Entry) -> Chain:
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
