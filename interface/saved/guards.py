"""Guards as JSON: the format `privgame-guard`, which docs/formats.md describes.

A file holds what decides a guard's programs, and not their answers, of which there is no end.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from privgame.inputs.documents import Listed, validated
from privgame.inputs.paths import PathLike
from privgame.models.checks import labels
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError, located
from privgame.models.maxmin.polytope import FEASIBILITY
from privgame.models.maxmin.results import Mixture, distribution_fault
from privgame.models.observer.promise import Caution, Promise, check_size
from privgame.saved.form_schema import Json, Open, Place, SavedDraw, mixture_entry, read_mixture
from privgame.saved.formats import GUARD, declared_format
from privgame.saved.policies import load_context_policies
from privgame.saved.settings_schema import read_chain
from privgame.saved.users import UsersFormat, source
from privgame.saved.writing import write_json
from privgame.solvers.observer.guard import Guard, offered_contexts
from privgame.solvers.observer.rule import Rule
from privgame.solvers.observer.shares import Multiplier

GUARDS = UsersFormat(GUARD, 1, "guard", "guards", "protect")
Probability = Annotated[float, Field(ge=0, le=1 + FEASIBILITY)]


class _Draw(SavedDraw):
    probability: Probability
    release: Listed[Annotated[float, Field(ge=-FEASIBILITY, le=1 + FEASIBILITY)]]


class _Context(Open):
    name: str
    prior: Probability
    states: Listed[Listed[_Draw]] = Field(min_length=1, max_length=2)


class _Caution(Open, extra="forbid"):
    ahead: float = Field(ge=0.01, le=1)
    behind: float = Field(ge=0.01, le=1)
    patience: float = Field(ge=0, lt=1)
    cover: float = Field(ge=0, lt=1)


class _Multiplier(Open):
    context: str
    lag: int = Field(ge=0)
    value: float = Field(ge=0, le=1e100)


class _Entry(Open):
    user: str | None
    delta: float
    observer: Literal["online", "offline"]
    released: Probability
    upper_bound: Probability
    sensitive: Listed[str]
    sensors: Listed[str] = Field(min_length=1)
    contexts: Listed[_Context] = Field(min_length=1)
    transitions: Listed[Annotated[tuple[Place, Place, Probability], Field(strict=False)]]
    caution: _Caution
    certificate: Listed[_Multiplier]


def save_guard(guard: Guard | Iterable[Guard] | Mapping[Any, Guard], path: PathLike) -> None:
    """Save a guard, with the certificate of its bound. A mapping saves one for each user."""
    named = GUARDS.by_user(guard, Guard)
    write_json(path, guard_document(guard_entry(each, user) for user, each in named.items()))


def load_guard(path: PathLike, user: str | None = None) -> Guard:
    """Load a saved guard. A file with many users needs the name of one."""
    return _guard_in(GUARDS.entry(path, user), path)


def load_guards(path: PathLike, users: Iterable[str] = ()) -> list[Guard]:
    return [_guard_in(entry, path) for entry in GUARDS.entries(path, users).values()]


def load_policies_or_guards(path: PathLike, users: Sequence[str]) -> list[Policy] | list[Guard]:
    """What either kind of file holds for these users, or for all if none is named."""
    if declared_format(path) == GUARD:
        return load_guards(path, users)
    return load_context_policies(path, users)


def guard_document(entries: Iterable[Json]) -> Json:
    return GUARDS.document(entries, GUARDS.newest)


def guard_entry(guard: Guard, user: str | None) -> Json:
    chain = guard.rule.promise.chain
    return {
        "user": user,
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
                "states": list(map(mixture_entry, row)),
            }
            for name, prior, row in zip(
                chain.contexts, chain.prior.tolist(), guard.plays, strict=True
            )
        ],
        "transitions": chain.transitions(),
        "caution": guard.rule.caution._asdict(),
        "certificate": [each._asdict() for each in guard.certificate],
    }


def _guard_in(given: Json, path: PathLike) -> Guard:
    entry = validated(_Entry, given, where := source(path, given["user"]))
    with located(where):
        sensors = labels("sensors", entry.sensors, len(entry.sensors))
        plays = tuple(
            tuple(_mixture(draws, context.name, len(sensors)) for draws in context.states)
            for context in entry.contexts
        )
        check_size(len(entry.contexts))
        names, prior = zip(*((each.name, each.prior) for each in entry.contexts), strict=True)
        chain = read_chain(entry.transitions, names, prior)
        promise = Promise(chain, entry.sensitive, entry.delta, entry.observer)
    rule = Rule(promise, offered_contexts(plays), Caution(**entry.caution.model_dump()))
    certificate = tuple(Multiplier(**each.model_dump()) for each in entry.certificate)
    return Guard(rule, sensors, plays, entry.released, entry.upper_bound, certificate, entry.user)


def _mixture(saved: list[_Draw], context: str, sensors: int) -> Mixture:
    with located(f"in {context!r:.60}"):
        draws = read_mixture(saved, sensors, "sensors")
        if fault := distribution_fault(draws):
            raise InputError(f"{fault}.")
    return draws
