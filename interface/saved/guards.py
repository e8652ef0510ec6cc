"""Guards as JSON: the format `privgame-guard`, which docs/formats.md describes.

A file holds what decides a guard's programs, and not their answers, of which there is no end.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from privgame.formulations.observer.step import Caution
from privgame.inputs.documents import Listed, validated
from privgame.inputs.paths import PathLike
from privgame.models.checks import labels
from privgame.models.context.places import Place
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError, located
from privgame.models.maxmin.polytope import FEASIBILITY
from privgame.models.maxmin.results import Draw, Mixture, distribution_fault
from privgame.models.observer.clock import WEEK_HOURS, Clock
from privgame.models.observer.observers import Habits, Observers
from privgame.models.observer.promise import Promise
from privgame.models.observer.results import HeldOut
from privgame.saved.context_schema import read_chain
from privgame.saved.form_schema import Closed, Json, vector
from privgame.saved.formats import GUARD, declared_format
from privgame.saved.places import PlaceRecord
from privgame.saved.policies import load_context_policies
from privgame.saved.users import UsersFormat, source
from privgame.saved.writing import write_json
from privgame.solvers.observer.guard import Guard, Multiplier, offered_contexts
from privgame.solvers.observer.rule import Rule

GUARDS = UsersFormat(GUARD, 2, "guard", "guards", "protect")
Probability = Annotated[float, Field(ge=0, le=1 + FEASIBILITY)]
Hours = Listed[Annotated[int, Field(ge=0, lt=WEEK_HOURS)]]
_Index = Annotated[int, Field(ge=0, lt=2**31)]
_Count = Annotated[float, Field(ge=0, le=1e12)]
_MOST_OBSERVED_MOVES = 100_000_000


class _Draw(Closed):
    probability: Probability
    release: Listed[Annotated[float, Field(ge=-FEASIBILITY, le=1 + FEASIBILITY)]]


class _Context(Closed):
    name: str
    prior: Probability
    states: Listed[Listed[_Draw]] = Field(min_length=1, max_length=2)


class _Caution(Closed):
    ahead: float = Field(ge=0.01, le=1)
    behind: float = Field(ge=0.01, le=1)
    patience: float = Field(ge=0, lt=1)
    cover: float = Field(ge=0, lt=1)
    floors: Listed[Annotated[float, Field(ge=0, lt=1)]] = Field([0.0], min_length=1, max_length=24)


class _Multiplier(Closed):
    context: str
    lag: int = Field(ge=0)
    value: float = Field(ge=0, le=1e100)


class SavedClock(Closed):
    seconds: int
    zone: str | None


class _Observer(Closed):
    name: str
    cycle: Literal[24, 168]
    shrinkage: float = Field(ge=1e-3, le=1e9)
    counts: Listed[Annotated[tuple[_Index, _Index, _Index, _Count], Field(strict=False)]]


class _HeldOut(Closed):
    readings: _Index
    released: Probability
    rise: Probability


class _Entry(Closed):
    """Version 1 has none of the keys with a default."""

    user: str | None
    delta: float
    observer: Literal["online", "offline"]
    released: Probability
    upper_bound: Probability
    sensitive: Listed[str]
    sensors: Listed[str] = Field(min_length=1)
    contexts: Listed[_Context] = Field(min_length=1)
    transitions: Listed[Annotated[tuple[_Index, _Index, Probability], Field(strict=False)]]
    caution: _Caution
    certificate: Listed[_Multiplier]
    clock: SavedClock | None = None
    observers: Listed[_Observer] = Field([])
    routine: Hours = Field([])
    silent_hours: Hours = Field([])
    places: Listed[PlaceRecord] = Field([])
    held_out: _HeldOut | None = None


def save_guard(guard: Guard | Iterable[Guard] | Mapping[Any, Guard], path: PathLike) -> None:
    """Save a guard, with the certificate of its bound. A mapping saves one for each user."""
    named = GUARDS.by_user(guard, Guard)
    write_json(path, GUARDS.document(guard_entry(each, user) for user, each in named.items()))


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


def guard_entry(guard: Guard, user: str | None) -> Json:
    chain = guard.rule.promise.chain
    return {
        "user": user,
        "delta": guard.delta,
        "observer": guard.observer,
        "released": guard.released,
        "upper_bound": guard.upper_bound,
        "sensitive": guard.sensitive,
        "sensors": guard.sensors,
        "contexts": [
            {"name": name, "prior": float(prior), "states": list(map(_mixture_entry, row))}
            for name, prior, row in zip(chain.contexts, chain.prior, guard.plays, strict=True)
        ],
        "transitions": chain.transitions(),
        "caution": guard.rule.caution._asdict(),
        "certificate": [each._asdict() for each in guard.certificate],
        "clock": guard.clock and asdict(guard.clock),
        "observers": list(map(_observer_entry, guard.rule.promise.observers.habits)),
        "routine": sorted(guard.routine),
        "silent_hours": sorted(guard.silent_hours),
        "places": [each._asdict() for each in guard.places],
        "held_out": guard.held_out and guard.held_out._asdict(),
    }


def _mixture_entry(draws: Mixture) -> list[Json]:
    return [{"probability": float(chance), "release": x.tolist()} for chance, x in draws]


def _observer_entry(habits: Habits) -> Json:
    seen = np.argwhere(habits.counts).tolist()
    counts = [[*move, habits.counts.item(*move)] for move in seen]
    about = {"name": habits.name, "cycle": len(habits.counts), "shrinkage": habits.shrinkage}
    return about | {"counts": counts}


def _guard_in(given: Json, path: PathLike) -> Guard:
    entry = validated(_Entry, given, where := source(path, given["user"]))
    with located(where):
        sensors = labels("sensors", entry.sensors, len(entry.sensors))
        plays = tuple(
            tuple(_mixture(draws, context.name, len(sensors)) for draws in context.states)
            for context in entry.contexts
        )
        names, prior = zip(*((each.name, each.prior) for each in entry.contexts), strict=True)
        chain = read_chain(entry.transitions, names, prior)
        clock = Clock(**dict(entry.clock)) if entry.clock else None
        if clock is None and (entry.observers or entry.silent_hours or entry.routine):
            raise InputError("it goes by the hour, and has no clock.")
        moves = (1 + len(entry.observers)) * WEEK_HOURS * len(chain) ** 2
        if clock and moves > _MOST_OBSERVED_MOVES:
            raise InputError("it has too many contexts and observers for a guard with a clock.")
        if clock and len(chain.transitions()) < len(chain) ** 2:
            raise InputError("it has a clock, so its chain must allow every move.")
        observers = Observers(chain, clock, [_habits(each, len(chain)) for each in entry.observers])
        promise = Promise(observers, entry.sensitive, entry.delta, entry.observer)
    caution = Caution(**dict(entry.caution))._replace(floors=tuple(entry.caution.floors))
    return Guard(
        Rule(promise, offered_contexts(plays), caution, frozenset(entry.silent_hours)),
        *(sensors, plays, entry.released, entry.upper_bound),
        certificate=tuple(Multiplier(**dict(each)) for each in entry.certificate),
        user=entry.user,
        places=tuple(Place(**dict(each)) for each in entry.places),
        routine=frozenset(entry.routine),
        held_out=HeldOut(**dict(entry.held_out)) if entry.held_out else None,
        path=Path(os.path.realpath(path)),
    )


def _habits(saved: _Observer, size: int) -> Habits:
    counts = np.zeros((saved.cycle, size, size))
    for hour, start, end, count in saved.counts:
        if hour >= saved.cycle or max(start, end) >= size:
            raise InputError(f"the observer {saved.name!r:.60} counts a move that cannot be.")
        counts[hour, start, end] += count
    return Habits(saved.name, saved.shrinkage, counts)


def _mixture(saved: list[_Draw], context: str, sensors: int) -> Mixture:
    with located(f"in {context!r:.60}"):
        draws = tuple(
            Draw(each.probability, vector("a release", each.release, sensors, "sensors"))
            for each in saved
        )
        if fault := distribution_fault(draws):
            raise InputError(f"{fault}.")
    return draws
