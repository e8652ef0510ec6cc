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
from privgame.models.checks import label, number
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError, nearest

_SOLVER_NOISE = 1e-7
_TRUTH = {"True": True, "1": True, "False": False, "0": False, "None": False}


class Sanitizer:
    """Coarsens readings to a policy's granularity, and releases nothing when in doubt.

    `kinds` says which sensors give "coordinates", a "number" or "names". For any other, the
    sensor's name tells, or else its first clear reading. `scales` gives a sensor's widest bin, or
    grid cell in degrees. A mixed policy is drawn from the system's source of randomness, unless
    a `seed` is given for a test. `on_refusal` is told why, whenever a call releases nothing for
    doubt; the reason never holds the context or a reading.
    """

    def __init__(
        self,
        policy: Policy,
        *,
        kinds: Mapping[str, str] | None = None,
        scales: Mapping[str, float] | None = None,
        seed: int | None = None,
        on_refusal: Callable[[str], object] | None = None,
    ) -> None:
        if not isinstance(policy, Policy):
            given = type(policy).__name__
            raise InputError(f"A sanitizer needs a policy, as in solve(game).policy, not {given}.")
        self._policy, self._on_refusal = policy, on_refusal
        self._contexts = frozenset(policy.contexts)
        self._kinds = {sensor: kind_by_name(sensor) for sensor in policy.sensors}
        for sensor, kind in (kinds or {}).items():
            if kind not in KINDS:
                raise InputError(f"There is no kind {kind!r}.{nearest(str(kind), KINDS)}")
            self._kinds[self._sensor(sensor)] = kind
        self._scales = {
            self._sensor(sensor): number(f"The scale of {sensor}", scale, 1e-9, 1e18)
            for sensor, scale in (scales or {}).items()
        }
        # Users who share a seed must not share their draws.
        self._random = (
            random.SystemRandom() if seed is None else random.Random(ascii((seed, policy.user)))
        )

    def sanitize(
        self, context: object, readings: Mapping[str, Any], breached: bool | None = False
    ) -> dict[str, Any]:
        """What may be released of each sensor of the policy; None where nothing is.

        `breached` says whether the last attack was seen to succeed. Readings of other sensors are
        dropped. An unknown context or a malformed reading releases nothing from any sensor.
        """
        if context is None or label(context) not in self._contexts:
            return self._refuse("the context is not in the policy")
        if str(breached) not in _TRUTH:
            return self._refuse("breached is neither true nor false")
        draws = self._policy.mixture(context, _TRUTH[str(breached)])
        (draw,) = self._random.choices(draws, [each.probability for each in draws])
        released = dict.fromkeys(self._policy.sensors)
        kinds = {}
        for sensor, granularity in zip(self._policy.sensors, draw.release.tolist(), strict=True):
            reading = readings.get(sensor)
            if is_absent(reading):
                continue
            if min(granularity, 1 - granularity) < _SOLVER_NOISE:
                granularity = round(granularity)
            try:
                kinds[sensor] = kind = self._kinds[sensor] or kind_by_form(reading)
                released[sensor] = coarsen(reading, kind, granularity, self._scales.get(sensor))
            except MalformedError as error:
                # One bad value may mean that the others stand in the wrong columns.
                return self._refuse(f"the reading of {sensor!r} {error}")
        self._kinds.update(kinds)
        return released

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
