"""Where each user's stream stands in a guard, as plain data: the format `privgame-guard-state`.

It holds the last release and the chances of each silent step since. Any guard can work out what its
own observers believe from those, so a refitted guard takes the state over.
"""

import hashlib
import json
from datetime import timedelta
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from privgame.inputs.documents import Listed, check_format, validated
from privgame.models.errors import InputError
from privgame.models.observer.clock import Clock
from privgame.models.observer.promise import Events, Knowledge, Promise
from privgame.saved.form_schema import Closed, Json
from privgame.saved.guards import Hours, Probability, SavedClock, clock_entry
from privgame.solvers.observer.guard import Guard
from privgame.solvers.observer.rule import RECALLED_STEPS, Position, Rule
from privgame.solvers.observer.walk import MAX_SPANS, Span, Walk

FORMAT, VERSION = "privgame-guard-state", 2
_Slot = Annotated[int, Field(ge=-(2**40), le=2**40)]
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


class _Document(Closed):
    format: str
    version: float
    users: Listed[_User]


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
        past = [
            {"context": each.context, "lag": -1, "ceilings": None}
            | {
                "chances": [
                    [
                        both and both / max(b, both)
                        for both, b in zip(each.joint, self.belief, strict=False)
                    ]
                ]
            }
            for each in self.past
        ]
        origin = {"belief": [self.belief], "past": past}
        span = {"last": self.last, "silent": self.silent, "origin": origin}
        return {"user": self.user, "guard": self.guard, "spans": [span]}


class _FirstDocument(_Document):
    users: Listed[_FirstUser]  # type: ignore[assignment]


def state_document(entries: list[Json]) -> Json:
    return {"format": FORMAT, "version": VERSION, "users": entries}


def state_entries(document: Any, source: str) -> dict[str | None, Json]:
    check_format(document, FORMAT, VERSION, source)
    if document["version"] == 1:
        users = validated(_FirstDocument, document, source).users
        document = state_document([each.migrated() for each in users])
    entries = {
        each.user: each.model_dump() for each in validated(_Document, document, source).users
    }
    if len(entries) < len(document["users"]):
        raise InputError(f"{source} has two states for one user.")
    return entries


def state_entry(guard: Guard, walk: Walk, fingerprint: str) -> Json:
    return {
        "user": guard.user,
        "guard": fingerprint,
        "contexts": list(guard.contexts),
        "clock": clock_entry(guard.clock),
        "silent_hours": sorted(walk.rule.silent_hours),
        "doubted": walk.doubted,
        "spans": [_span_entry(guard, each) for each in walk.spans],
    }


def _span_entry(guard: Guard, span: Span) -> Json:
    at, origin = span.position, None
    if at.silent > len(at.recalled):
        belief, past = at.origin
        rows = zip(
            past.about,
            past.lags.tolist(),
            past.chances.swapaxes(0, 1),
            past.ceilings.T,
            strict=True,
        )
        events = [
            {"context": guard.sensitive[about], "lag": lag}
            | {"chances": np.minimum(chances, 1).tolist(), "ceilings": ceilings.tolist()}
            for about, lag, chances, ceilings in rows
        ]
        origin = {"belief": belief.tolist(), "past": events}
    return {
        "last": None if at.last is None else guard.contexts[at.last],
        "silent": at.silent,
        "first": span.first,
        "step": at.step if guard.clock else 0,
        "pause": at.pause,
        "recalled": [each.tolist() for each in at.recalled],
        "origin": origin,
    }


def resumed(guard: Guard, saved: Json) -> Walk:
    """The walk that a state leaves, under its own guard or under one that takes over."""
    entry, rule = _User.model_validate(saved), guard.rule
    clock = Clock(**dict(entry.clock)) if entry.clock else None
    # Two draws of silent hours would share only the routine, so the first draw stands.
    if guard.clock and (hours := frozenset(entry.silent_hours)):
        hours |= frozenset() if hours >= guard.routine else guard.silent_hours
        if hours != rule.silent_hours:
            rule = Rule(rule.promise, rule.offered, rule.caution, hours)
    if bool(clock) != bool(guard.clock):
        return Walk(rule, rule.promise.memory)
    walk, is_own = Walk(rule), entry.guard == fingerprint_of(rule.promise)
    spans = []
    for span in entry.spans:
        first, step = span.first, span.step
        if clock and guard.clock and clock != guard.clock:
            end = clock.start(step) - timedelta(seconds=1)
            first, step = guard.clock.slot(clock.start(first)), guard.clock.slot(end) + 1
        try:
            position = _replayed(rule, entry, span, is_own) if clock == guard.clock else None
        except ValueError:
            whose = "The state" if entry.user is None else f"The state of {entry.user!r:.60}"
            raise InputError(f"{whose} is damaged: no guard can have reached it.") from None
        # Where the silence cannot be recounted, a pause lets the observers forget it.
        known, pause = rule.promise.at_start(step), rule.promise.memory if not position else 0
        spans.append(Span(first, position or Position(rule, step, None, 0, known, pause)))
    walk.spans = sorted(spans, key=lambda each: each.first) or walk.spans
    walk.doubted = entry.doubted if clock == guard.clock else None
    return walk


def _replayed(rule: Rule, entry: _User, span: _Span, is_own: bool) -> Position | None:
    """Bayes' rule over the recalled steps, with the chances that were really used."""
    promise, contexts = rule.promise, rule.promise.chain.contexts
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


def fingerprint_of(promise: Promise) -> str:
    """In single precision, since saving and loading a chain may change its last digit."""
    about = [promise.chain.contexts, promise.sensitive, promise.delta, promise.observer]
    digest, observers = hashlib.sha256(json.dumps(about).encode()), promise.observers
    arrays = [observers.moves(0)[0], promise.chain.prior]
    for array in arrays + [each.counts + each.shrinkage for each in observers.habits]:
        digest.update(array.astype("<f4").tobytes())
    return digest.hexdigest()[:32]
