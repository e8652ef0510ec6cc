"""`StochasticGame`: a game over time that the user declares, checked as it is built."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from privgame.api.declaring import as_state
from privgame.models.checks import whole
from privgame.models.errors import InputError, PrivgameWarning
from privgame.models.interception import Intercepted, intercepted
from privgame.models.limits import DEFAULT_MAX_BUILT_STATES, MAX_STATES
from privgame.models.maxmin.arrays import Arrays, Transitions
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.game import checked_time
from privgame.models.maxmin.moves import explore, linked
from privgame.models.maxmin.stage import BaseStage
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.solvers.game.chances import check_chances


class StochasticGame(MarkovGame, Intercepted):
    """A zero-sum game in which each state has its own stage, and the actions move the state.

    `build(state)` returns `declare(model, adversary, moves={next state: chance})`. A state is a
    string, an integer, or a tuple of those. States are found by following the moves from `start`,
    up to `max_states`, and `build` is called once for each and not kept. With `horizon=T` the game
    lasts T steps, and the discount may be 1.
    """

    def __init__(
        self,
        build: Callable[[Any], DeclaredStage],
        start: State,
        discount: float = 0.9,
        horizon: int | None = None,
        *,
        max_states: int | None = None,
    ) -> None:
        if not callable(build):
            raise InputError(f"build must be a function of the state, not {build!r:.60}.")
        discount, horizon = checked_time(discount, horizon)
        if max_states is None:
            # Only a game with no horizon can be endless, and each state takes a model to build.
            max_states = DEFAULT_MAX_BUILT_STATES // (4 if horizon is None else 1)
        most = whole("max_states", max_states, 1, MAX_STATES)
        self._hold(explore(build, as_state(start), horizon, most), discount, horizon)

    @classmethod
    @intercepted
    def from_arrays(
        cls,
        rewards: ArrayLike,
        transitions: Transitions,
        discount: float = 0.9,
        horizon: int | None = None,
    ) -> Self:
        """A finite game in which both players may randomise. The user maximises, from state 0.

        `rewards[s, a, b]` is for the state s and the actions a of the user and b of the adversary.
        `transitions` is `[s, a, b, next]`, or a matrix, dense or sparse, whose row (s·A + a)·B + b
        is the law of the next state. What a law lacks of 1 is the chance that the game ends.
        """
        game, arrays = cls.__new__(cls), Arrays.of(rewards, transitions)
        MarkovGame.__init__(game, range(len(arrays)), arrays, discount, horizon, arrays.excess)
        return game

    @classmethod
    @intercepted
    def from_stages(
        cls,
        stages: Mapping[State, DeclaredStage],
        discount: float = 0.9,
        horizon: int | None = None,
    ) -> Self:
        """From every state's stage, nearest to the start first, as a saved game lists them."""
        game = cls.__new__(cls)
        game._hold(stages, *checked_time(discount, horizon))
        return game

    def stage(self, state: State) -> BaseStage:
        """The stage that is played in a state, with nothing at stake in its moves."""
        return self.dynamics.stage(self.index(state))

    def _hold(
        self, stages: Mapping[State, DeclaredStage], discount: float, horizon: int | None
    ) -> None:
        dynamics = linked(stages, horizon)
        super().__init__(tuple(stages), dynamics, discount, horizon, *check_chances(stages))
        if self.doubt:
            message = f"{self.doubt} So a solution will have no error bound, and not be optimal."
            warnings.warn(message, PrivgameWarning, stacklevel=3)
