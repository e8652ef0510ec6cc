"""One episode as it happens: give it each observation, and it says what to release next."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from privgame.models.active import beliefs as bayes
from privgame.models.active.model import generator
from privgame.models.active.policy import Policy
from privgame.models.active.simulation import draw
from privgame.models.checks import Floats, label
from privgame.models.errors import InputError

Ending = Literal["limit", "horizon", "policy"]


class LiveRelease:
    """`mechanism` names the next release, or is None once it is time to stop::

        live = LiveRelease(policy)
        while live.mechanism is not None:
            live.observe(release(live.mechanism))

    A policy's risk holds over its own random choices, so give a seed only in tests.
    """

    def __init__(self, policy: Policy, *, seed: int | None = None) -> None:
        if not isinstance(policy, Policy):
            raise InputError(f"A live release needs a policy, not {policy!r:.60}.")
        self.policy = policy
        self._rng = generator(seed)
        self._model = policy.problem.model
        self._logs = [bayes.logarithm(self._model.prior)]
        self._choice = self._choose()

    @property
    def mechanism(self) -> str | None:
        return None if self._choice is None else self._model.mechanisms[self._choice]

    @property
    def steps(self) -> int:
        return len(self._logs) - 1

    @property
    def belief(self) -> Floats:
        """The adversary's belief now, [s, u]."""
        return np.exp(self._logs[-1])

    @property
    def beliefs(self) -> Floats:
        """The adversary's belief at each step, from the prior on: [steps + 1, s, u]."""
        return np.exp(self._logs)

    @property
    def ended_by(self) -> Ending | None:
        return None if self._choice is not None else self._forced_ending() or "policy"

    def observe(self, observation: int | Mapping[str, object]) -> str | None:
        """Take what `mechanism` released, and return the next mechanism, or None to stop.

        The observation is its index; for a fitted model it may be the readings, by column.
        One that is refused changes nothing.
        """
        if self._choice is None:
            raise InputError(f"This episode has ended, by the {self.ended_by}: release no more.")
        index = self.quantise(observation) if isinstance(observation, Mapping) else observation
        self._logs.append(self._model.log_update(self._logs[-1], self._choice, index))
        self._choice = self._choose()
        return self.mechanism

    def quantise(self, readings: Mapping[str, object]) -> int:
        """The observation that `mechanism` makes of readings. Release this, not the readings."""
        if self._choice is None or not self._model.quantisers:
            raise InputError("Readings need a running episode, and a model fitted to a table.")
        row = {label(column): [label(cell)] for column, cell in readings.items()}
        return int(self._model.quantisers[self._choice].observations(row)[0])

    def _forced_ending(self) -> Ending | None:
        if self.policy.problem.crosses(self.belief.sum(axis=1)):
            return "limit"
        return "horizon" if self.steps == self.policy.problem.horizon else None

    def _choose(self) -> int | None:
        if self._forced_ending():
            return None
        choice = int(draw(self.policy.decide(self.belief[None], self.steps), self._rng)[0])
        return choice if choice < len(self._model.mechanisms) else None
