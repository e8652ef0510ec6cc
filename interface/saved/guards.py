"""Guards as JSON: the format `privgame-guard`, which docs/formats.md describes.

A file holds what decides a guard's programs, and not their answers, of which there is no end.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from privgame.inputs.documents import Listed, check_format, read_document, validated
from privgame.inputs.paths import PathLike
from privgame.models.checks import frozen, label, labels
from privgame.models.context.chain import Chain
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.polytope import FEASIBILITY
from privgame.models.maxmin.results import Draw, Mixture
from privgame.models.observer.promise import Caution, Promise, check_size
from privgame.models.wording import nearest
from privgame.saved.formats import GUARD, declared_format
from privgame.saved.policies import load_policies, load_policy
from privgame.saved.writing import write_json
from privgame.solvers.observer.guard import Guard, offered_contexts
from privgame.solvers.observer.rule import Rule
from privgame.solvers.observer.shares import Multiplier

FORMAT, VERSION = GUARD, 1
Probability = Annotated[float, Field(ge=0, le=1 + FEASIBILITY)]


class Strict(BaseModel, strict=True, allow_inf_nan=False):
    pass


class _Draw(Strict):
    probability: Probability
    release: Listed[Annotated[float, Field(ge=-FEASIBILITY, le=1 + FEASIBILITY)]]


class _Context(Strict):
    name: str
    prior: Probability
    states: Listed[Listed[_Draw]] = Field(min_length=1, max_length=2)


class _Caution(Strict, extra="forbid"):
    ahead: float = Field(ge=0.01, le=1)
    behind: float = Field(ge=0.01, le=1)
    patience: float = Field(ge=0, lt=1)
    cover: float = Field(ge=0, lt=1)


class _Multiplier(Strict):
    context: str
    lag: int = Field(ge=0)
    value: float = Field(ge=0, le=1e100)


class _Entry(Strict):
    user: str | None
    delta: float
    observer: Literal["online", "offline"]
    released: Probability
    upper_bound: Probability
    sensitive: Listed[str]
    sensors: Listed[str] = Field(min_length=1)
    contexts: Listed[_Context] = Field(min_length=1)
    transitions: Listed[Annotated[tuple[int, int, Probability], Field(strict=False)]]
    caution: _Caution
    certificate: Listed[_Multiplier]


class _Named(Strict, extra="allow"):
    """An entry of which only the name has been checked, as a file may hold thousands."""

    user: str | None


class _Document(Strict):
    users: Listed[_Named] = Field(min_length=1)


def save_guard(guard: Guard | Iterable[Guard] | Mapping[Any, Guard], path: PathLike) -> None:
    """Save a guard, with the certificate of its bound. A mapping saves one for each user."""
    given = guard.values() if isinstance(guard, Mapping) else guard
    guards = list(given) if isinstance(given, Iterable) else [given]
    for each in (each for each in guards if not isinstance(each, Guard)):
        raise InputError(f"save_guard takes what protect returns, not a {type(each).__name__}.")
    if isinstance(guard, Mapping):
        users = (None if user is None else label(user) for user in guard)
        guards = [replace(each, user=user) for each, user in zip(guards, users, strict=True)]
    if not guards or len({each.user for each in guards}) < len(guards):
        raise InputError("Each guard in a file needs its own user: pass a mapping {user: guard}.")
    write_json(path, guard_document([guard_entry(each) for each in guards]))


def load_guard(path: PathLike, user: str | None = None) -> Guard:
    """Load a saved guard. A file with many users needs the name of one."""
    entries = _entries(path)
    if user is None and len(entries) > 1:
        raise InputError(
            f"{path} has guards for {len(entries):,} users: name one, such as "
            f"{next(iter(entries))!r}."
        )
    if user is not None and label(user) not in entries:
        advice = nearest(label(user), filter(None, entries))
        raise InputError(f"There is no guard for the user {user!r}.{advice}")
    return _guard_in(entries[next(iter(entries)) if user is None else label(user)], path)


def load_guards(path: PathLike) -> list[Guard]:
    return [_guard_in(entry, path) for entry in _entries(path).values()]


def load_policies_or_guards(path: PathLike, users: Sequence[str]) -> list[Policy] | list[Guard]:
    """What either kind of file holds for these users, or for all if none is named."""
    users = list(dict.fromkeys(map(label, users)))
    if declared_format(path) == FORMAT:
        return [load_guard(path, user) for user in users] or load_guards(path)
    return [load_policy(path, user) for user in users] or load_policies(path)


def guard_document(users: list[dict[str, Any]]) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, "users": users}


def guard_entry(guard: Guard) -> dict[str, Any]:
    chain = guard.rule.promise.chain
    return {
        "user": guard.user,
        "delta": guard.delta,
        "observer": guard.observer,
        "released": guard.released,
        "upper_bound": guard.upper_bound,
        "sensitive": list(guard.sensitive),
        "sensors": list(guard.sensors),
        "contexts": [
            {
                "name": name,
                "prior": prior,
                "states": [
                    [{"probability": chance, "release": x.tolist()} for chance, x in draws]
                    for draws in row
                ],
            }
            for name, prior, row in zip(
                chain.contexts, chain.prior.tolist(), guard.plays, strict=True
            )
        ],
        "transitions": chain.transitions(),
        "caution": guard.rule.caution._asdict(),
        "certificate": [each._asdict() for each in guard.certificate],
    }


def _entries(path: PathLike) -> dict[str | None, _Named]:
    document = read_document(path)
    check_format(document, FORMAT, VERSION, path)
    users = validated(_Document, document, path).users
    entries = {each.user: each for each in users}
    if len(entries) < len(users):
        raise InputError(f"{path} has two guards for one user.")
    return entries


def _guard_in(named: _Named, path: PathLike) -> Guard:
    where = f"{path}" if named.user is None else f"{path}, user {named.user!r:.60}"
    entry = validated(_Entry, {"user": named.user, **(named.model_extra or {})}, where)
    try:
        sensors = labels("sensors", entry.sensors, len(entry.sensors))
        plays = tuple(
            tuple(_mixture(draws, context.name, len(sensors)) for draws in context.states)
            for context in entry.contexts
        )
        promise = Promise(_chain(entry), entry.sensitive, entry.delta, entry.observer)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
    rule = Rule(promise, offered_contexts(plays), Caution(**entry.caution.model_dump()))
    certificate = tuple(Multiplier(**each.model_dump()) for each in entry.certificate)
    return Guard(rule, sensors, plays, entry.released, entry.upper_bound, certificate, entry.user)


def _chain(entry: _Entry) -> Chain:
    check_size(size := len(entry.contexts))
    matrix = np.zeros((size, size))
    for start, end, chance in entry.transitions:
        if not (0 <= start < size and 0 <= end < size):
            raise InputError(f"its transitions must join contexts numbered from 0 to {size - 1}.")
        matrix[start, end] += chance
    names, prior = zip(*((each.name, each.prior) for each in entry.contexts), strict=True)
    return Chain(matrix, names, prior)


def _mixture(draws: list[_Draw], context: str, sensors: int) -> Mixture:
    if abs(sum(draw.probability for draw in draws) - 1) > FEASIBILITY:
        raise InputError(f"the probabilities of a state of {context!r:.60} do not sum to 1.")
    if any(len(draw.release) != sensors for draw in draws):
        raise InputError(f"each release in {context!r:.60} needs {sensors} entries.")
    return tuple(Draw(draw.probability, frozen(np.array(draw.release))) for draw in draws)
