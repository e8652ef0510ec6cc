"""Where each user's stream stands in a guard, in memory or in a file: `privgame-guard-state`.

It holds the last release and the chances of each silent step since. Any guard can work out what its
own observers believe from those, so a refitted guard takes the state over.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path
from threading import RLock
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
from filelock import FileLock
from pydantic import Field

from privgame.inputs.decoding import explaining
from privgame.inputs.documents import Listed, check_format, read_document, validated
from privgame.inputs.paths import PathLike, as_path
from privgame.middleware.walk import MAX_SPANS, Span, Walk
from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.observer.clock import Clock
from privgame.models.observer.promise import Events, Knowledge, Promise
from privgame.saved.form_schema import Closed, Json
from privgame.saved.guards import Hours, Probability, SavedClock
from privgame.saved.writing import check_destination, write_json
from privgame.solvers.observer.guard import Guard
from privgame.solvers.observer.rule import RECALLED_STEPS, Position, Rule

FORMAT, VERSION = "privgame-guard-state", 2
_Slot = Annotated[int, Field(ge=-(2**40), le=2**40)]
_Entry = TypeVar("_Entry")
_ByObserver = Listed[Listed[Probability]]


class _Event(Closed):
    context: str
    lag: int = Field(lt=0, gt=-(2**40))
    chances: _ByObserver
    ceilings: Listed[float] | None


class _Origin(Closed):
    belief: _ByObserver
    past: Listed[_Event]


class _Span(Closed):
    last: str | None
    silent: int = Field(ge=0, le=2**62)
    first: _Slot = 0
    step: _Slot = 0
    pause: int = Field(0, ge=0)
    recalled: Listed[Listed[Probability]] = Field([], max_length=RECALLED_STEPS)
    origin: _Origin | None = None


class _User(Closed):
    user: str | None
    guard: str
    contexts: Listed[str] = Field([])
    clock: SavedClock | None = None
    silent_hours: Hours = Field([])
    doubted: _Slot | None = None
    spans: Listed[_Span] = Field(max_length=MAX_SPANS)


class _Document(Closed, Generic[_Entry]):
    format: str
    version: float
    users: Listed[_Entry]


class _FirstEvent(Closed):
    context: str
    joint: Listed[Probability]


class _FirstUser(Closed):
    user: str | None
    guard: str
    last: str | None
    silent: int
    belief: Listed[Probability]
    past: Listed[_FirstEvent]

    def migrated(self) -> Json:
        """Version 1 had one observer, and held each event jointly with the context."""
        past = []
        for event in self.past:
            pairs = zip(event.joint, self.belief, strict=False)
            given = [joint and joint / max(belief, joint) for joint, belief in pairs]
            past.append({"context": event.context, "lag": -1, "chances": [given], "ceilings": None})
        origin = {"belief": [self.belief], "past": past}
        span = {"last": self.last, "silent": self.silent, "origin": origin}
        return {"user": self.user, "guard": self.guard, "spans": [span]}


class Store:
    """Walks are good only while the store is `held`, as another run may move them in between."""

    def __init__(self, path: PathLike | None = None, document: object = None) -> None:
        self.path = None if path is None else Path(os.path.realpath(as_path(path)))
        self.entries = {} if document is None else _entries(document, "The state")
        self._walks: dict[str | None, Walk] = {}
        self._text: bytes | None = None
        self._threads = RLock()
        self._lock = self.path and FileLock(f"{self.path}.lock", mode=0o600)
        if self.path:
            check_destination(self.path)

    def walk(self, guard: Guard) -> Walk:
        if guard.user not in self._walks:
            saved = self.entries.get(guard.user)
            self._walks[guard.user] = _resumed(guard, saved) if saved else Walk(guard.rule)
        return self._walks[guard.user]

    def document(self) -> Json:
        """Where every user stands now, with those who sent nothing."""
        for user, walk in self._walks.items():
            if walk.has_moved or user not in self.entries:
                self.entries[user] = _entry(user, walk)
        return {"format": FORMAT, "version": VERSION, "users": list(self.entries.values())}

    @contextmanager
    def held(self) -> Iterator[None]:
        """Wait for the lock and catch up. Then save what was done, or forget it after an error."""
        with self._threads, ExitStack() as stack:
            try:
                if self._lock:
                    stack.enter_context(self._lock)
            except OSError as error:
                raise InputError(
                    f"Cannot keep the guard's state in {self.path}: {error.strerror}. Name another "
                    "file with --state."
                ) from None
            if self.path and ((text := _read(self.path)) != self._text or self._has_moved()):
                # A file that was deleted under a running guard must not make it forget.
                if text is not None:
                    self.entries = _entries(read_document(self.path), str(self.path))
                self._walks, self._text = {}, text
            yield
            self.save()

    def save(self) -> None:
        """This must come before anyone can see the releases that the state accounts for."""
        if self.path and self._has_moved():
            write_json(self.path, self.document())
            self._text = _read(self.path)
            for walk in self._walks.values():
                walk.has_moved = False

    def _has_moved(self) -> bool:
        return any(walk.has_moved for walk in self._walks.values())


def state_beside(path: PathLike) -> Path:
    """The state of `guard.json` is `guard.state.json`."""
    own = Path(os.path.realpath(path))
    return own.with_name(f"{own.name.removesuffix('.json')}.state.json")


def _read(path: Path) -> bytes | None:
    with explaining(path):
        return path.read_bytes() if path.exists() else None


def _entries(document: Any, source: str) -> dict[str | None, Json]:
    check_format(document, FORMAT, VERSION, source)
    if document["version"] == 1:
        first = validated(_Document[_FirstUser], document, source).users
        document = document | {"users": [each.migrated() for each in first]}
    users = validated(_Document[_User], document, source).users
    if len(entries := {each.user: each.model_dump() for each in users}) < len(users):
        raise InputError(f"{source} has two states for one user.")
    return entries


def _entry(user: str | None, walk: Walk) -> Json:
    promise = walk.rule.promise
    return {
        "user": user,
        "guard": promise.fingerprint,
        "contexts": list(promise.chain.contexts),
        "clock": promise.clock and asdict(promise.clock),
        "silent_hours": sorted(walk.rule.silent_hours),
        "doubted": walk.doubted,
        "spans": [_span_entry(promise, each.first, each.position) for each in walk.spans],
    }


def _span_entry(promise: Promise, first: int, at: Position) -> Json:
    return {
        "last": None if at.last is None else promise.chain.contexts[at.last],
        "silent": at.silent,
        "first": first,
        "step": at.step if promise.clock else 0,
        "pause": at.pause,
        "recalled": [each.tolist() for each in at.recalled],
        "origin": _origin_entry(promise, *at.origin) if at.silent > len(at.recalled) else None,
    }


def _origin_entry(promise: Promise, belief: Floats, past: Events) -> Json:
    events = [
        {
            "context": promise.sensitive[about],
            "lag": past.lags.item(row),
            "chances": np.minimum(past.chances[:, row], 1).tolist(),
            "ceilings": past.ceilings[:, row].tolist(),
        }
        for row, about in enumerate(past.about)
    ]
    return {"belief": belief.tolist(), "past": events}


def _resumed(guard: Guard, saved: Json) -> Walk:
    """The walk that a state leaves, under its own guard or under one that takes over."""
    entry, rule = _User.model_validate(saved), guard.rule
    clock = Clock(**dict(entry.clock)) if entry.clock else None
    # Two draws of silent hours would share only the routine, so the first draw stands.
    if guard.clock and (hours := frozenset(entry.silent_hours)):
        hours |= frozenset() if hours >= guard.routine else guard.silent_hours
        rule = rule if hours == rule.silent_hours else replace(rule, silent_hours=hours)
    if bool(clock) != bool(guard.clock):
        return Walk(rule, rule.promise.memory)
    walk, spans = Walk(rule), []
    for span in entry.spans:
        first, step, position = span.first, span.step, None
        if clock and guard.clock and clock != guard.clock:
            end = clock.start(step) - timedelta(seconds=1)
            first, step = guard.clock.slot(clock.start(first)), guard.clock.slot(end) + 1
        else:
            try:
                position = _replayed(rule, entry, span)
            except ValueError:
                whose = "The state" if entry.user is None else f"The state of {entry.user!r:.60}"
                raise InputError(f"{whose} is damaged: no guard can have reached it.") from None
        # Where the silence cannot be recounted, a pause lets the observers forget it.
        spans.append(Span(first, position or rule.position(None, step, rule.promise.memory)))
    walk.spans = sorted(spans, key=lambda each: each.first) or walk.spans
    walk.doubted = entry.doubted if clock == guard.clock else None
    return walk


def _replayed(rule: Rule, entry: _User, span: _Span) -> Position | None:
    """Bayes' rule over the recalled steps, with the chances that were really used."""
    promise, contexts = rule.promise, rule.promise.chain.contexts
    is_own = entry.guard == promise.fingerprint
    if span.last not in (None, *contexts):
        if is_own:
            raise ValueError(span.last)
        return None
    last = None if span.last is None else contexts.index(span.last)
    step, forgotten = span.step - len(span.recalled), span.silent - len(span.recalled)
    if not forgotten:
        known = rule.position(last, step).known
    elif forgotten > 0 and is_own and span.origin:
        known = _knowledge(promise, span.origin)
    elif forgotten > 0 and len(span.recalled) == RECALLED_STEPS:
        known = promise.after_endless_silence(step)
    else:
        return None
    position = Position(rule, step, last, forgotten, known)
    for chances in span.recalled:
        by_name = dict(zip(entry.contexts, chances, strict=True))
        position = position.after_silence(np.array([min(by_name.get(c, 0.0), 1) for c in contexts]))
    position.pause = span.pause
    return position


def _knowledge(promise: Promise, origin: _Origin) -> Knowledge:
    """A ValueError unless the arrays fit the guard, and hold beliefs."""
    shape = (len(promise.observers.names), len(promise.chain))
    belief, parts = np.reshape(origin.belief, shape), []
    if np.abs(belief.sum(axis=1) - 1).max() > 1e-9:
        raise ValueError(belief)
    for event in origin.past:
        about = promise.sensitive.index(event.context)
        ceilings = np.reshape(event.ceilings or promise.ceilings[0, :, about], (shape[0], 1))
        chances = np.reshape(event.chances, shape)[:, None]
        parts.append(Events(chances, ceilings, np.array([about]), np.array([event.lag])))
    return Knowledge(belief, Events.joined([promise.knowing(belief).past, *parts]))
