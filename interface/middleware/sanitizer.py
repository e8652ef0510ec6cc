"""The middleware of section IV-F: it stands between a phone's sensors and its apps."""

import os
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from privgame.middleware.columns import PositionColumns
from privgame.middleware.gate import Gate, Options
from privgame.middleware.store import Store, state_beside
from privgame.models.checks import label
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.policy import Solution
from privgame.models.observer.clock import NO_READING
from privgame.solvers.observer.guard import Guard

_TRUTH = {"True": True, "1": True, "False": False, "0": False, "None": False}
_STATELESS = "Only a guard has a state: an unguarded policy decides each row by itself."


class Sanitizer:
    """Passes one user's readings through a guard, and releases nothing when in doubt.

    A policy is first guarded, as by `protect` with its defaults, unless it is to be `unguarded`.

    A guard that was loaded from a file keeps its state beside that file, under a lock, and writes
    it before each call returns. `state` names another file, or gives what `state()` returned.
    Coins come from the system's source of randomness. A `seed` is for tests, and with one no file
    is kept unless `state` names it.

    `kinds` says which sensors give "coordinates", a "number" or "names". For any other, the
    sensor's name tells, or else its first clear reading. `scales` gives a sensor's widest bin, or
    grid cell in degrees. `on_refusal` is told why, whenever a call releases nothing for doubt; the
    reason never holds the context or a reading.
    """

    def __init__(
        self,
        policy: Policy | Solution[Policy] | Guard,
        *,
        kinds: Mapping[str, str] | None = None,
        scales: Mapping[str, float] | None = None,
        seed: int | None = None,
        on_refusal: Callable[[str], object] | None = None,
        state: object = None,
        unguarded: bool = False,
    ) -> None:
        source = policy.policy if isinstance(policy, Solution) else policy
        if not isinstance(source, Policy | Guard):
            raise InputError(
                "A sanitizer needs a context game's policy, as in solve(game).policy, or a guard, "
                f"not {type(source).__name__}."
            )
        options = Options(kinds, scales, seed, unguarded)
        source = options.applied(source)
        self._store = _store(source, state, seed)
        self._gate = Gate(source, options, self._store, on_refusal or str)
        self._columns = PositionColumns(self._gate.kinds)
        if self._gate.guard:
            with self._store.held():
                self._store.walk(self._gate.guard)  # A damaged state is refused before any reading.

    @property
    def user(self) -> str | None:
        """Whose policy or guard it applies."""
        return self._gate.source.user

    @property
    def kinds(self) -> dict[str, str | None]:
        """Each sensor's kind, or None until a clear reading has shown it."""
        return dict(self._gate.kinds)

    def sanitize(
        self,
        context: object,
        readings: Mapping[str, Any],
        breached: bool | None = False,
        *,
        time: datetime | None = None,
    ) -> dict[str, Any]:
        """What may be released of each sensor of the policy; None where nothing is.

        Under a guard with a clock, only the first reading in the slot of `time`, by default now,
        can be released. Pass it on with the slot's start as its time, and nothing for a silence.
        Under any other guard, each call is one step.

        A guard with places labels a position itself, so `context` may be None. A position may be
        given as the readings "latitude" and "longitude", and such a guard returns it so.

        `breached` says whether the last attack was seen to succeed. Readings of other sensors are
        dropped. An unknown context or a malformed reading releases nothing from any sensor.
        """
        slot, pair = self._slot(time), self._columns.pair(readings)
        name, readings = (
            label("" if context is None else context),
            self._columns.joined(readings, pair),
        )
        with self._store.held():
            released = self._gate.step(name, readings, _TRUTH.get(str(breached)), slot)
            self._store.save()
        released = dict.fromkeys(self._gate.kinds) | released
        return self._columns.split(released) if pair and self._gate.places else released

    def chances(self, time: datetime | None = None) -> dict[str, float]:
        """Each context's chance of release at the next step, given the record so far.

        With a clock, that step is the slot of `time`, by default now. Asking decides nothing.
        """
        guard = self._guard()
        with self._store.held():
            chances = self._store.walk(guard).chances(self._slot(time))
        by_name = zip(guard.contexts, chances.tolist(), strict=True)
        return {name: chance for name, chance in by_name if name != NO_READING}

    def skip(self) -> None:
        """Count a step with no reading, for a reason that is not the context.

        A guard with a clock counts these by itself.
        """
        with self._store.held():
            self._gate.skip()
            self._store.save()

    def state(self) -> dict[str, Any]:
        """Where the guard stands, as plain data for the keyword `state`."""
        guard = self._guard()
        with self._store.held():
            if guard.user not in self._store.entries:
                self._store.walk(guard)
                self._store.moved(guard.user)
            return self._store.document()

    def _slot(self, time: datetime | None) -> int:
        return self._gate.clock.slot(time) if self._gate.clock else 0

    def _guard(self) -> Guard:
        if self._gate.guard is None:
            raise InputError(_STATELESS)
        return self._gate.guard


def _store(source: Policy | Guard, state: object, seed: int | None) -> Store:
    if state is None:
        path = source.path if isinstance(source, Guard) and seed is None else None
        return Store(path and state_beside(path))
    if not isinstance(source, Guard):
        raise InputError(_STATELESS)
    if isinstance(state, str | os.PathLike):
        return Store(state)
    if source.user not in (store := Store(document=state)).entries:
        raise InputError(f"The state holds nothing for this guard's user, {source.user!r}.")
    return store
