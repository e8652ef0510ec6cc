"""One episode as it happens: give it each observation, and it says what to release next."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from privgame.models.active import beliefs as bayes
from privgame.models.active.model import generator
from privgame.models.active.policy import (
    FunctionPolicy,
    LookaheadPolicy,
    Policy,
    RandomPolicy,
    TablePolicy,
)
from privgame.models.active.simulation import draw
from privgame.models.checks import Floats, label, numbers
from privgame.models.errors import InputError

Ending = Literal["limit", "horizon", "policy", "guard"]
FORMAT, VERSION = "privgame-live-state", 1


class LiveRelease:
    """Follows one episode as it happens, and stops before a release that is too risky.

    `mechanism` names the next release, or is None once it is time to stop::

        live = LiveRelease(policy)
        while live.mechanism is not None:
            live.observe(release(live.mechanism))

    The chance that the adversary ever reaches the confidence limit is at most the problem's risk,
    and 0 if it has none: the episode stops before a release that would break that. To follow the
    policy whatever comes of it, say `unguarded`.

    A solved policy spends its whole risk on its first episode. So if the same adversary sees
    another episode about the same secret, give it the earlier one's `state()`. It then starts from
    the adversary's belief, and with only the risk that is left.

    A risk holds over the policy's own random choices, so give a `seed` only in tests.
    """

    policy: Policy
    """The policy that was given."""

    def __init__(
        self,
        policy: Policy,
        *,
        seed: int | None = None,
        state: Mapping[str, Any] | None = None,
        unguarded: bool = False,
    ) -> None:
        if not isinstance(policy, Policy):
            raise InputError(f"A live release needs a policy, not {policy!r:.60}.")
        self.policy, problem = policy, policy.problem
        self._rng, self._model, self._chooser = generator(seed), problem.model, policy
        # Risks are kept overall, and then given each secret.
        risks = [problem.risk, *[problem.risk_per_secret] * len(self._model.secrets)]
        unset = np.inf if problem.may_stop else 0.0
        self._risks = np.array([unset if each is None else each for each in risks])
        self._logs, self._spent = [bayes.logarithm(self._model.prior)], np.zeros(len(risks))
        heeds_risk = not isinstance(policy, RandomPolicy | LookaheadPolicy | FunctionPolicy)
        self._is_planned = problem.may_stop and heeds_risk and state is None
        if self._is_planned:
            self._spent = np.minimum(self._risks, 1)
        if state is not None:
            self._resume(state)
        self._is_guarded, self._is_stopped = not unguarded, False
        self._choice = self._choose()

    @property
    def mechanism(self) -> str | None:
        """The name of the next release, or None if the episode has ended."""
        return None if self._choice is None else self._model.mechanisms[self._choice]

    @property
    def steps(self) -> int:
        """The number of releases in this episode."""
        return len(self._logs) - 1

    @property
    def belief(self) -> Floats:
        """The adversary's belief now, [s, u]."""
        return np.exp(self._logs[-1])

    @property
    def beliefs(self) -> Floats:
        """The adversary's belief at each step of this episode: [steps + 1, s, u]."""
        return np.exp(self._logs)

    @property
    def ended_by(self) -> Ending | None:
        """The "limit", the "horizon", the "policy", or the "guard" against too risky a release."""
        if self._choice is not None:
            return None
        return self._forced_ending() or ("guard" if self._is_stopped else "policy")

    def state(self) -> dict[str, Any]:
        """The adversary's belief and the risk spent, as plain data for a later episode."""
        logs = np.maximum(self._logs[-1], -1e300).tolist()  # JSON has no infinity.
        about = {"format": FORMAT, "version": VERSION}
        return about | {"log_belief": logs, "spent": self._spent.tolist()}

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

    def _resume(self, state: Mapping[str, Any]) -> None:
        stated = (state.get("format"), state.get("version")) if isinstance(state, Mapping) else None
        if stated != (FORMAT, VERSION):
            raise InputError(
                f"state must be from LiveRelease.state(): {FORMAT}, version {VERSION}."
            )
        logs = numbers("The state's log_belief", state.get("log_belief"), -1e300, 1e-9)
        spent = numbers("The state's spent risk", state.get("spent"), 0)
        if (logs.shape, spent.shape) != (self._model.prior.shape, self._spent.shape):
            raise InputError("The state is from a model with other secrets or useful values.")
        if abs(np.exp(logs).sum() - 1) > 1e-6:
            raise InputError("The state is damaged: its belief does not sum to 1.")
        self._logs, self._spent = [np.where(logs > -1e300, logs, -np.inf)], spent
        if isinstance(self.policy, TablePolicy):  # Its table holds only beliefs from the prior.
            self._chooser = LookaheadPolicy(self.policy.problem)

    def _choose(self) -> int | None:
        if self._forced_ending():
            return None
        choice = int(draw(self._chooser.decide(self.belief[None], self.steps), self._rng)[0])
        if choice >= len(self._model.mechanisms):
            return None
        if not self._is_planned:
            risk = self._risk_of(choice)
            if self._is_guarded and ((risk > 0) & (self._spent + risk > self._risks)).any():
                self._is_stopped = True
                return None
            self._spent = self._spent + risk
        return choice

    def _risk_of(self, mechanism: int) -> Floats:
        """The chance that this release reaches the limit: overall, and then given each secret.

        If these sum to at most r along every path, the chance of ever reaching it is at most r.
        """
        joint = np.einsum("su,suz->sz", self.belief, self._model.likelihood[mechanism])
        chances, secrets = joint.sum(axis=0), joint.sum(axis=1)
        crosses = self.policy.problem.crosses(joint / np.where(chances > 0, chances, 1))
        crossing = joint[:, crosses].sum(axis=1)
        return np.append(crossing.sum(), crossing / np.where(secrets > 0, secrets, 1))
