"""Where each user's stream stands in a guard, as plain data: the format `privgame-guard-state`.

It holds only what the observer knows already: the last release, and the belief since.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic import Field

from privgame.inputs.documents import Listed, check_format, validated
from privgame.models.errors import InputError
from privgame.models.observer.promise import Knowledge, Promise
from privgame.saved.form_schema import Open
from privgame.saved.guards import Probability
from privgame.solvers.observer.guard import Guard, Walk

FORMAT, VERSION = "privgame-guard-state", 1
_TOLERANCE = 1e-9


class _Earlier(Open):
    context: str
    joint: Listed[Probability]


class UserState(Open):
    user: str | None
    guard: str
    last: str | None
    silent: int = Field(ge=0, le=2**62)
    belief: Listed[Probability]
    past: Listed[_Earlier]


class _Document(Open):
    users: Listed[UserState]


def state_document(entries: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, "users": list(entries)}


def state_entries(document: object, source: str) -> dict[str | None, UserState]:
    check_format(document, FORMAT, VERSION, source)
    users = validated(_Document, document, source).users
    entries = {each.user: each for each in users}
    if len(entries) < len(users):
        raise InputError(f"{source} has two states for one user.")
    return entries


def state_entry(guard: Guard, walk: Walk) -> dict[str, Any]:
    return {
        "user": guard.user,
        "guard": _fingerprint(guard.rule.promise),
        "last": None if walk.last is None else guard.contexts[walk.last],
        "silent": walk.silent,
        "belief": walk.known.belief.tolist(),
        "past": [
            {"context": guard.sensitive[about], "joint": joint}
            for about, joint in zip(walk.known.about, walk.known.past.tolist(), strict=True)
        ],
    }


def resumed(guard: Guard, entry: UserState) -> Walk:
    promise = guard.rule.promise
    whose = "The state" if entry.user is None else f"The state of {entry.user!r:.60}"
    if entry.guard != _fingerprint(promise):
        raise InputError(
            f"{whose} belongs to a guard with another chain, δ, observer or sensitive contexts. "
            "Use that guard, or start a new state after a long pause."
        )
    known = _knowledge(promise, entry)
    if known is None or entry.last not in (None, *guard.contexts):
        raise InputError(f"{whose} is damaged: this guard cannot have reached it.")
    last = None if entry.last is None else promise.chain.index(entry.last)
    return Walk(guard.rule, last, entry.silent, known)


def _knowledge(promise: Promise, entry: UserState) -> Knowledge | None:
    """None unless the entry holds beliefs, and they keep the promise."""
    size, rows = len(promise.matrix), [each.joint for each in entry.past]
    if any(len(each) != size for each in (entry.belief, *rows)):
        return None
    if not {each.context for each in entry.past} <= set(promise.sensitive):
        return None
    belief, past = np.array(entry.belief, dtype=np.float64), np.array(rows).reshape(-1, size)
    about = np.array([promise.sensitive.index(each.context) for each in entry.past], dtype=np.intp)
    is_sound = (
        abs(belief.sum() - 1) <= _TOLERANCE
        and (promise.observer == "offline" or not rows)
        and (past <= belief * (1 + _TOLERANCE) + 1e-300).all()
        and (past.sum(axis=1) <= promise.ceilings[about] + _TOLERANCE).all()
        and (promise.forecasts @ belief <= promise.ceilings[promise.about] + _TOLERANCE).all()
    )
    return Knowledge(belief, past, about) if is_sound else None


def _fingerprint(promise: Promise) -> str:
    """In single precision, since saving and loading a chain may change its last digit."""
    about = [promise.chain.contexts, promise.sensitive, promise.delta, promise.observer]
    digest = hashlib.sha256(json.dumps(about).encode())
    for array in (promise.matrix, promise.chain.prior):
        digest.update(array.astype("<f4").tobytes())
    return digest.hexdigest()[:32]
