"""One user's readings, one at a time: labelling them, asking the guard, and coarsening them."""

import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from privgame.middleware.coarsening import (
    COORDINATES,
    KINDS,
    MalformedError,
    coarsen,
    is_absent,
    kind_by_form,
    kind_by_name,
    position_in,
)
from privgame.middleware.names import pattern_of
from privgame.middleware.store import Store
from privgame.models.checks import label, number, one_of
from privgame.models.context.places import locate
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Mixture
from privgame.models.observer.clock import ELSEWHERE
from privgame.models.observer.signals import SOLVER_NOISE
from privgame.models.wording import nearest
from privgame.solvers.observer.guard import Guard
from privgame.solvers.observer.walk import DECIDED

MARGIN = 100
"""The metres around a sensitive place that count as that place, since a fix may be off."""


@dataclass(frozen=True)
class Options:
    """The keywords of `Sanitizer` that all of a stream's users share."""

    kinds: Mapping[str, str] | None = None
    scales: Mapping[str, float] | None = None
    seed: int | None = None
    unguarded: bool = False

    def sensor_kinds(self, sensors: Iterable[str]) -> dict[str, str | None]:
        kinds = {sensor: kind_by_name(sensor) for sensor in sensors}
        chosen = (self.kinds or {}).items()
        return kinds | {_sensor(name, kinds): one_of("kind", kind, KINDS) for name, kind in chosen}

    def applied(self, source: Policy | Guard) -> Policy | Guard:
        """A policy is guarded, unless the user has opted out."""
        if self.unguarded and isinstance(source, Guard):
            raise InputError("Only a policy can be applied unguarded, and this is a guard.")
        if self.unguarded or isinstance(source, Guard):
            return source
        from privgame.api.observing import protect

        try:
            return protect(source)
        except InputError as error:
            raise InputError(
                f"The policy cannot be guarded at δ = 0.1. {error} Guard it with protect, or apply "
                "it as it is with --unguarded (in Python, unguarded=True)."
            ) from None


class Gate:
    """The caller holds the `store` during each call, and saves it before passing a release on."""

    def __init__(
        self,
        source: Policy | Guard,
        options: Options,
        store: Store,
        refuse: Callable[[str], object],
    ) -> None:
        self.source, self._store, self._on_refusal = source, store, refuse
        self.guard = guard = source if isinstance(source, Guard) else None
        self.clock, self.places = (guard.clock, guard.places) if guard else (None, ())
        self.sensitive = (*(source if isinstance(source, Guard) else source.game).sensitive,)
        self.kinds = options.sensor_kinds(source.sensors)
        self._sensors, self._secrets = source.sensors, pattern_of(self.sensitive)
        self._contexts = {name: position for position, name in enumerate(source.contexts)}
        self._draws = [list(map(_granularities, row)) for row in source.plays]
        self._scales = {
            _sensor(sensor, self.kinds): number(f"The scale of {sensor}", scale, 1e-9, 1e18)
            for sensor, scale in (options.scales or {}).items()
        }
        self._located = [name for name, kind in self.kinds.items() if kind == COORDINATES]
        if self.places and not self._located:
            raise InputError(
                "The guard has places, and no sensor of coordinates. Name one with --kind, or "
                "call it gps."
            )
        # Users who share a seed must not share their draws.
        seed = None if options.seed is None else ascii((options.seed, source.user))
        self._random = random.SystemRandom() if seed is None else random.Random(seed)

    def step(
        self, context: str, readings: Mapping[str, Any], breached: bool | None, slot: int
    ) -> dict[str, Any]:
        """The sensors that release something. `breached` is None if that is unclear."""
        context = self._label(context, readings) if self.places else context
        at = self._contexts.get(context)
        if self.guard:
            # The guard moves first, whatever becomes of the readings. A release that is withheld
            # then only hides part of a safe record, but counted as silent it would mislead.
            passes = self._store.walk(self.guard).step(at, self._random.random, slot)
            if passes is not DECIDED:
                self._store.moved(self.guard.user)
            if isinstance(passes, str):
                return self._refuse(passes)
            if (at is not None and not passes) or (self.places and context in self.sensitive):
                return {}
        if at is None:
            is_unplaced = self.places and not context
            return self._refuse(
                "it has no position" if is_unplaced else "the context is not in the policy"
            )
        if breached is None:
            return self._refuse("breached is neither true nor false")
        chances, draws = self._draws[at][-1 if breached else 0]
        draw = self._random.choices(draws, chances)[0] if len(draws) > 1 else draws[0]
        released, kinds = {}, {}
        for sensor, granularity in zip(self._sensors, draw, strict=True):
            if is_absent(reading := readings.get(sensor)):
                continue
            try:
                kinds[sensor] = kind = self.kinds[sensor] or kind_by_form(reading)
                value = coarsen(reading, kind, granularity, self._scales.get(sensor), self._secrets)
            except MalformedError as error:
                # One bad value may mean that the others stand in the wrong columns.
                return self._refuse(f"the reading of {sensor!r} {error}")
            if value is not None:
                released[sensor] = value
        self.kinds.update(kinds)
        return released

    def skip(self) -> None:
        if self.guard and not self.clock:
            self._store.walk(self.guard).skip()
            self._store.moved(self.guard.user)

    def _label(self, given: str, readings: Mapping[str, Any]) -> str:
        """The context of a reading by its position. Any sign of a sensitive place prevails."""
        positions = [each for name in self._located if (each := position_in(readings.get(name)))]
        for place in (each for each in self.places if each.name in self.sensitive):
            if any(place.distance(*each) <= place.radius + MARGIN for each in positions):
                return place.name
        if not positions or given in self.sensitive:
            return given
        found = locate(self.places, *positions[0])
        return found.name if found else ELSEWHERE

    def _refuse(self, reason: str) -> dict[str, Any]:
        self._on_refusal(reason)
        return {}


def _sensor(name: str, known: Mapping[str, object]) -> str:
    if label(name) not in known:
        raise InputError(f"The policy has no sensor {name!r}.{nearest(label(name), known)}")
    return label(name)


def _granularities(draws: Mixture) -> tuple[list[float], list[list[float]]]:
    """Each draw's chance, and its granularities with a solver's noise rounded off."""
    releases = [draw.release.tolist() for draw in draws]
    rounded = [[round(x) if min(x, 1 - x) < SOLVER_NOISE else x for x in xs] for xs in releases]
    return [draw.probability for draw in draws], rounded
