"""The middleware of section IV-F: it stands between a phone's sensors and its apps."""

import os
import random
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from privgame.middleware import DoubtError
from privgame.middleware.coarsening import Sensors, position_in
from privgame.middleware.state import Store, state_beside
from privgame.models.checks import label
from privgame.models.context.places import locate
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.policy import Solution
from privgame.models.maxmin.results import Mixture
from privgame.models.observer.clock import ELSEWHERE, NO_READING
from privgame.models.observer.signals import SOLVER_NOISE
from privgame.solvers.game.once import papers_game
from privgame.solvers.observer.guard import Guard

MARGIN = 100
"""The metres around a sensitive place that count as that place, since a fix may be off."""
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
        source = policy if isinstance(policy, Guard) else papers_game(policy, "Sanitizer")[1]
        if source is None:
            raise InputError("Sanitizer takes a policy, as in solve(game).policy, or a guard.")
        guard = guard_of(source, unguarded)
        self._store, self._on_refusal = _store(guard, state, seed), on_refusal
        self._gate = Gate(guard or source, self._store, seed, kinds, scales)
        if guard:
            with self._store.held():
                self._store.walk(guard)  # A damaged state is refused before any reading.

    @property
    def user(self) -> str | None:
        """Whose policy or guard it applies."""
        return self._gate.user

    @property
    def kinds(self) -> dict[str, str | None]:
        """Each sensor's kind, or None until a clear reading has shown it."""
        return dict(self._gate.sensors.kinds)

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
        sensors, slot = self._gate.sensors, self._slot(time)
        name, pair = label("" if context is None else context), sensors.pair(readings)
        released, readings = dict.fromkeys(sensors.kinds), sensors.joined(readings, pair)
        with self._store.held():
            try:
                released |= self._gate.step(name, readings, _TRUTH.get(str(breached)), slot)
            except DoubtError as doubt:
                if self._on_refusal:
                    self._on_refusal(str(doubt))
        return sensors.split(released) if pair and self._gate.places else released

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
        if guard := self._gate.guard:
            with self._store.held():
                self._store.walk(guard).skip()

    def state(self) -> dict[str, Any]:
        """Where the guard stands, as plain data for the keyword `state`."""
        guard = self._guard()
        with self._store.held():
            self._store.walk(guard)
            return self._store.document()

    def _slot(self, time: datetime | None) -> int:
        return self._gate.clock.slot(time) if self._gate.clock else 0

    def _guard(self) -> Guard:
        if self._gate.guard is None:
            raise InputError(_STATELESS)
        return self._gate.guard


class Gate:
    """One user's readings, one at a time: labelling them, asking the guard, and coarsening them.

    The caller holds the `store` during each step, and saves it before passing a release on.
    """

    def __init__(
        self,
        source: Policy | Guard,
        store: Store,
        seed: int | None,
        kinds: Mapping[str, str] | None,
        scales: Mapping[str, float] | None,
    ) -> None:
        self.user, self._store = source.user, store
        self.guard = guard = source if isinstance(source, Guard) else None
        self.clock, self.places = (guard.clock, guard.places) if guard else (None, ())
        self.sensitive = (*(source if isinstance(source, Guard) else source.game).sensitive,)
        self.sensors = Sensors(source.sensors, kinds, scales, self.sensitive)
        self._contexts = {name: position for position, name in enumerate(source.contexts)}
        self._draws = [list(map(_granularities, row)) for row in source.plays]
        if self.places and not self.sensors.located:
            raise InputError(
                "The guard has places, and no sensor of coordinates. Name one with --kind, or "
                "call it gps."
            )
        # Users who share a seed must not share their draws.
        own_seed = ascii((seed, source.user))
        self._random = random.SystemRandom() if seed is None else random.Random(own_seed)

    def step(
        self, context: str, readings: Mapping[str, Any], breached: bool | None, slot: int
    ) -> dict[str, Any]:
        """The sensors that release something. `breached` is None if that is unclear."""
        context = self._label(context, readings) if self.places else context
        at = self._contexts.get(context)
        # The guard moves first, whatever becomes of the readings. A release that is withheld then
        # only hides part of a safe record, but counted as silent it would mislead.
        passes = not self.guard or self._store.walk(self.guard).step(at, self._random.random, slot)
        if (at is not None and not passes) or (self.places and context in self.sensitive):
            return {}
        if self.places and not context:
            raise DoubtError("it has no position")
        if at is None:
            raise DoubtError("the context is not in the policy")
        if breached is None:
            raise DoubtError("breached is neither true nor false")
        chances, draws = self._draws[at][-1 if breached else 0]
        draw = self._random.choices(draws, chances)[0] if len(draws) > 1 else draws[0]
        return self.sensors.coarsened(readings, draw)

    def _label(self, given: str, readings: Mapping[str, Any]) -> str:
        """The context of a reading by its position. Any sign of a sensitive place prevails."""
        positions = [at for name in self.sensors.located if (at := position_in(readings.get(name)))]
        strays = self.sensors.stray_positions(readings)
        signs = [*positions, *filter(None, strays)]
        for place in (each for each in self.places if each.name in self.sensitive):
            if any(place.distance(*each) <= place.radius + MARGIN for each in signs):
                return place.name
        if given in self.sensitive:
            return given
        if not positions:
            return "" if None in strays else given
        found = locate(self.places, *positions[0])
        return found.name if found else ELSEWHERE


def guard_of(source: Policy | Guard, unguarded: bool) -> Guard | None:
    """A policy is guarded, unless the user has opted out."""
    if isinstance(source, Guard):
        if unguarded:
            raise InputError("Only a policy can be applied unguarded, and this is a guard.")
        return source
    from privgame.api.observing import protect

    try:
        return None if unguarded else protect(source)
    except InputError as error:
        raise InputError(
            f"The policy cannot be guarded at δ = 0.1. {error} Guard it with protect, or apply "
            "it as it is with --unguarded (in Python, unguarded=True)."
        ) from None


def _store(guard: Guard | None, state: object, seed: int | None) -> Store:
    if state is None:
        return Store(state_beside(guard.path) if guard and guard.path and seed is None else None)
    if guard is None:
        raise InputError(_STATELESS)
    if isinstance(state, str | os.PathLike):
        return Store(state)
    if guard.user not in (store := Store(document=state)).entries:
        raise InputError(f"The state holds nothing for this guard's user, {guard.user!r}.")
    return store


def _granularities(draws: Mixture) -> tuple[list[float], list[list[float]]]:
    """Each draw's chance, and its granularities with a solver's noise rounded off."""
    releases = [draw.release.tolist() for draw in draws]
    rounded = [[round(x) if min(x, 1 - x) < SOLVER_NOISE else x for x in xs] for xs in releases]
    return [draw.probability for draw in draws], rounded
