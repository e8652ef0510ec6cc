"""The middleware of section IV-F: it stands between a phone's sensors and its apps."""

import random
from collections.abc import Callable, Mapping
from typing import Any

from privgame.middleware.coarsening import (
    KINDS,
    MalformedError,
    coarsen,
    is_absent,
    kind_by_form,
    kind_by_name,
)
from privgame.middleware.state import resumed, state_document, state_entries, state_entry
from privgame.models.checks import label, number, one_of
from privgame.models.context.policy import Policy, Solution
from privgame.models.errors import InputError
from privgame.models.observer.signals import SOLVER_NOISE
from privgame.models.wording import nearest
from privgame.solvers.observer.guard import Guard, Walk

_TRUTH = {"True": True, "1": True, "False": False, "0": False, "None": False}
_STATELESS = "Only a guard has a state: a policy decides each row by itself."


class Sanitizer:
    """Coarsens readings to a policy's granularity, and releases nothing when in doubt.

    `kinds` says which sensors give "coordinates", a "number" or "names". For any other, the
    sensor's name tells, or else its first clear reading. `scales` gives a sensor's widest bin, or
    grid cell in degrees. Coins come from the system's source of randomness, unless a `seed` is
    given for a test. `on_refusal` is told why, whenever a call releases nothing for doubt; the
    reason never holds the context or a reading.

    Given a guard, it serves one user, and each call is one step. `state` resumes from what an
    earlier sanitizer's `state()` returned.
    """

    def __init__(
        self,
        policy: Policy | Solution | Guard,
        *,
        kinds: Mapping[str, str] | None = None,
        scales: Mapping[str, float] | None = None,
        seed: int | None = None,
        on_refusal: Callable[[str], object] | None = None,
        state: object = None,
    ) -> None:
        if isinstance(policy, Solution):
            policy = policy.policy
        if not isinstance(policy, Policy | Guard):
            raise InputError(
                "A sanitizer needs a context game's policy, as in solve(game).policy, or a guard, "
                f"not {type(policy).__name__}."
            )
        self._policy, self._on_refusal = policy, on_refusal
        self._contexts = {name: position for position, name in enumerate(policy.contexts)}
        self._walk = _walk(policy, state)
        self._kinds = {sensor: kind_by_name(sensor) for sensor in policy.sensors}
        for sensor, kind in (kinds or {}).items():
            self._kinds[self._sensor(sensor)] = one_of("kind", kind, KINDS)
        self._scales = {
            self._sensor(sensor): number(f"The scale of {sensor}", scale, 1e-9, 1e18)
            for sensor, scale in (scales or {}).items()
        }
        # Users who share a seed must not share their draws.
        self._random = (
            random.SystemRandom() if seed is None else random.Random(ascii((seed, policy.user)))
        )

    @property
    def user(self) -> str | None:
        return self._policy.user

    @property
    def kinds(self) -> dict[str, str | None]:
        """Each sensor's kind, or None until a clear reading has settled it."""
        return dict(self._kinds)

    def sanitize(
        self, context: object, readings: Mapping[str, Any], breached: bool | None = False
    ) -> dict[str, Any]:
        """What may be released of each sensor of the policy; None where nothing is.

        `breached` says whether the last attack was seen to succeed. Readings of other sensors are
        dropped. An unknown context or a malformed reading releases nothing from any sensor.
        """
        position = None if context is None else self._contexts.get(label(context))
        # The guard moves first, whatever becomes of the readings. A release that is then withheld
        # only hides part of a safe record, but counted as silent it would mislead the guard.
        passes = self._walk is None or self._walk.step(position, self._random.random())
        if position is None:
            return self._refuse("the context is not in the policy")
        if not passes:
            return dict.fromkeys(self._policy.sensors)
        if str(breached) not in _TRUTH:
            return self._refuse("breached is neither true nor false")
        draws = self._policy.plays[position][-1 if _TRUTH[str(breached)] else 0]
        (draw,) = self._random.choices(draws, [each.probability for each in draws])
        released = dict.fromkeys(self._policy.sensors)
        kinds = {}
        for sensor, granularity in zip(self._policy.sensors, draw.release.tolist(), strict=True):
            reading = readings.get(sensor)
            if is_absent(reading):
                continue
            if min(granularity, 1 - granularity) < SOLVER_NOISE:
                granularity = round(granularity)
            try:
                kinds[sensor] = kind = self._kinds[sensor] or kind_by_form(reading)
                released[sensor] = coarsen(reading, kind, granularity, self._scales.get(sensor))
            except MalformedError as error:
                # One bad value may mean that the others stand in the wrong columns.
                return self._refuse(f"the reading of {sensor!r} {error}")
        self._kinds.update(kinds)
        return released

    def skip(self) -> None:
        """Count a step that went by with no reading, for a reason that is not the context."""
        if self._walk:
            self._walk.skip()

    def state(self) -> dict[str, Any]:
        """Where the guard stands, as plain data. Store it before passing each release on."""
        if not isinstance(self._policy, Guard) or self._walk is None:
            raise InputError(_STATELESS)
        return state_document([state_entry(self._policy, self._walk)])

    def _sensor(self, name: str) -> str:
        if label(name) not in self._kinds:
            raise InputError(
                f"The policy has no sensor {name!r}.{nearest(label(name), self._kinds)}"
            )
        return label(name)

    def _refuse(self, reason: str) -> dict[str, Any]:
        if self._on_refusal:
            self._on_refusal(reason)
        return dict.fromkeys(self._policy.sensors)


def _walk(policy: Policy | Guard, state: object) -> Walk | None:
    if isinstance(policy, Policy):
        if state is not None:
            raise InputError(_STATELESS)
        return None
    if state is None:
        return Walk(policy.rule)
    entries = state_entries(state, "The state")
    if policy.user not in entries:
        raise InputError(f"The state holds nothing for this guard's user, {policy.user!r}.")
    return resumed(policy, entries[policy.user])
