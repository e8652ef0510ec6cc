"""`StochasticGame`: a game over time that the user declares, checked as it is built."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike

from privgame.api.declaring import as_state
from privgame.models.checks import whole
from privgame.models.errors import InputError, warn
from privgame.models.interception import Intercepted, intercepted
from privgame.models.limits import DEFAULT_MAX_BUILT_STATES, MAX_STATES
from privgame.models.markov import rounding_divisors
from privgame.models.maxmin.arrays import Arrays, Transitions
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.dynamics import Dynamics
from privgame.models.maxmin.game import MarkovGame, checked_time
from privgame.models.maxmin.moves import Stages, explore, linked
from privgame.models.maxmin.stage import BaseStage
from privgame.models.progress import Progress, silent
from privgame.solvers.game.chances import check_chances, without_rounding
from privgame.solvers.game.lengths import longest_lengths, prolong_arrays, prolong_stages

# Whom a build reports to, if it is given no one. The command sets it while a user's file runs.
building: ContextVar[Progress] = ContextVar("building", default=silent)


class StochasticGame(MarkovGame, Intercepted):
    """A zero-sum game in which each state has its own stage, and the actions move the state.

    `build(state)` returns `declare(model, adversary, moves={next state: chance})`. A state is a
    string, an integer, or a tuple of those. States are found by following the moves from `start`,
    up to `max_states`, and `build` is called once for each and not kept. `progress(built, found)`
    counts them. With `horizon=T` the game lasts T steps. Without one, the discount may be 1 only if
    the game must end whatever is played.

    What a state's chances lack of 1 is the chance that the game ends. If rounding explains it, as
    for three times 0.33, they are scaled to sum to 1, with a warning. `may_end=True` takes every
    shortfall as meant, and `may_end=False` none: one of more than 0.02 is then an error.
    """

    def __init__(
        self,
        build: Callable[[Any], DeclaredStage],
        start: State,
        discount: float = 0.9,
        horizon: int | None = None,
        *,
        may_end: bool | None = None,
        max_states: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        if not callable(build):
            raise InputError(f"build must be a function of the state, not {build!r:.60}.")
        discount, horizon = checked_time(discount, horizon)
        if max_states is None:
            # Only a game with no horizon can be endless, and each state takes a model to build.
            max_states = DEFAULT_MAX_BUILT_STATES // (4 if horizon is None else 1)
        most = whole("max_states", max_states, 1, MAX_STATES)
        stages = explore(build, as_state(start), horizon, most, progress or building.get())
        stages = without_rounding(stages, may_end)
        self._hold(tuple(stages), linked(stages, horizon), discount, horizon)

    @classmethod
    @intercepted
    def from_arrays(
        cls,
        rewards: ArrayLike,
        transitions: Transitions,
        discount: float = 0.9,
        horizon: int | None = None,
        *,
        may_end: bool | None = None,
    ) -> Self:
        """A finite game in which both players may randomise. The user maximises, from state 0.

        `rewards[s, a, b]` is for the state s and the actions a of the user and b of the adversary.
        `transitions` is `[s, a, b, next]`, or a matrix, dense or sparse, whose row (s·A + a)·B + b
        is the law of the next state. The other arguments are as for the class.
        """
        game, time = cls.__new__(cls), checked_time(discount, horizon)
        arrays = Arrays.of(rewards, transitions, partial(rounding_divisors, may_end=may_end))
        game._hold(range(len(arrays)), arrays, *time)
        return game

    @classmethod
    def checked(cls, game: MarkovGame) -> Self:
        """A game that was read from a file, exactly as it is, once it has passed our checks."""
        twin = cls.__new__(cls)
        twin._hold(game.states, game.dynamics, game.discount, game.horizon)
        return twin

    def stage(self, state: State) -> BaseStage:
        """The stage that is played in a state, with nothing at stake in its moves."""
        return self.dynamics.stage(self.index(state))

    def _hold(
        self, states: Sequence[State], dynamics: Dynamics, discount: float, horizon: int | None
    ) -> None:
        if isinstance(dynamics, Arrays):
            excess, doubt, prolong = dynamics.excess, None, partial(prolong_arrays, dynamics)
        else:
            assert isinstance(dynamics, Stages)
            excess, doubt = check_chances(zip(states, dynamics.stages, strict=True))
            prolong = partial(prolong_stages, dynamics)
            dynamics.condensed  # noqa: B018  (once, here, and not within each solve's time limit)
        lengths = longest_lengths(states, prolong) if (discount, horizon) == (1, None) else None
        super().__init__(states, dynamics, discount, horizon, excess, doubt, lengths)
        if doubt:
            message = f"{doubt} So a solution will have no error bound, and not be optimal."
            warn(message)
