"""Active release as a Gymnasium environment, for learners of your own."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from privgame.models.active import beliefs as bayes
from privgame.models.active.problem import Problem
from privgame.models.checks import Floats, number, whole
from privgame.models.errors import InputError

State = NDArray[np.float32]


class ReleaseEnv(gymnasium.Env[State, np.int64]):
    """Active release as a Gymnasium environment.

    The state is the belief, flattened, and then the share of the horizon that has passed.

    An action is a mechanism's index; under a risk one more, the last, stops. The belief utility is
    paid at the end, and information step by step. Crossing costs `crossing_price`, and is also
    reported as `info["cost"]` for learners that keep a budget themselves. The horizon is part of
    the problem, so reaching it terminates an episode rather than truncating it.
    """

    def __init__(self, problem: Problem, *, crossing_price: float = 0.0) -> None:
        self.problem = problem
        self.crossing_price = number("crossing_price", crossing_price, least=0)
        self._model = problem.model
        self._actions = len(self._model.mechanisms) + problem.may_stop
        self.action_space = gymnasium.spaces.Discrete(self._actions)
        self.observation_space = gymnasium.spaces.Box(0, 1, (self._model.prior.size + 1,))
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[State, dict[str, Any]]:
        """Draw a secret and a useful value from the prior, and return (state, info)."""
        super().reset(seed=seed)
        prior = self._model.prior
        self._truth = divmod(self.np_random.choice(prior.size, p=prior.ravel()), prior.shape[1])
        self._logs, self._steps, self._running = bayes.logarithm(prior), 0, True
        return self._state(), {}

    def step(
        self, action: np.int64 | int | NDArray[np.int64]
    ) -> tuple[State, float, bool, bool, dict[str, Any]]:
        """Release or stop, and return (state, reward, terminated, truncated, info)."""
        if not self._running:
            raise InputError("No episode is running: call reset() first.")
        problem, model = self.problem, self._model
        # The action space holds arrays of no dimension too, and learners pass them.
        scalar = np.asarray(action).item() if getattr(action, "shape", None) == () else action
        choice = whole("The action", scalar, 0, self._actions - 1)
        stopped = choice == len(model.mechanisms)
        reward = 0.0
        if not stopped:
            if problem.utility == "information":
                before = self._belief[None]
                ahead = bayes.outlook(model.likelihood[[choice]], before)
                reward = float(bayes.information(before, ahead)[0, 0])
            chances = model.likelihood[choice][self._truth]
            released = int(self.np_random.choice(model.observations, p=chances))
            self._logs = model.log_update(self._logs, choice, released)
            self._steps += 1
        crossed = bool(problem.crosses(self._belief.sum(axis=1)))
        ended = stopped or crossed or self._steps == problem.horizon
        self._running = not ended
        if ended and problem.utility == "belief":
            reward = float(problem.payoff(self._belief.sum(axis=0)))
        reward -= self.crossing_price * crossed
        return self._state(), reward, ended, False, {"cost": float(crossed)}

    @property
    def _belief(self) -> Floats:
        return np.exp(self._logs)

    def _state(self) -> State:
        return np.append(self._belief, self._steps / self.problem.horizon).astype(np.float32)
