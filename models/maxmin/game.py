"""The one model of a game: states, a stage for each, and the dynamics that link them.

In state s the players meet in a stage, and their actions x and y set both the payoff and the
chance of each next state. The chances sum to at most 1, and the rest ends the game. With the
discount γ, the values solve Shapley's equation

    V(s) = max over x, min over y:   payoff_s(x, y) + γ·Σ_t chance_s,t(x, y)·V(t)

With a horizon of T steps, V at step k has V at step k + 1 on its right, and V at step T is 0.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from privgame.models.checks import Floats, Integers, frozen, number, whole
from privgame.models.display import Displayed
from privgame.models.errors import InputError
from privgame.models.limits import MAX_DECISIONS, MAX_HORIZON
from privgame.models.maxmin.dynamics import Dynamics
from privgame.models.maxmin.stage import BaseStage
from privgame.models.wording import counted, nearest

_MOST_SUGGESTIONS = 200


class MarkovGame(Displayed):
    """A zero-sum game over time. Build one as a `Game` or a `StochasticGame`."""

    states: Sequence[Any]
    """The states, in the order of arrays over them."""
    dynamics: Dynamics
    """Each state's stage, and how the states are linked."""
    discount: float
    """What a payoff one step later is worth now."""
    horizon: int | None = None
    """The number of steps, if it is fixed."""
    excess: float = 0.0
    """Through rounding, the sizes of one state's chances may sum to 1 + `excess`."""
    doubt: str | None = None
    """What could not be shown, unless the chances are known to be probabilities."""
    lengths: Floats | None = None
    """With no discount and no horizon, a bound on the expected number of steps from each state.

    For all actions, L(s) ≥ 1 + Σ_t chance_s,t(x, y)·L(t).
    """
    single_stage: BaseStage | None = None
    """The stage, if the game is only that, played once."""
    hides_draws = False
    """Whether the user may play a mixture in a stage that is not `mixed`."""

    def __init__(
        self,
        states: Sequence[Any],
        dynamics: Dynamics,
        discount: float,
        horizon: int | None = None,
        excess: float = 0.0,
        doubt: str | None = None,
        lengths: Floats | None = None,
    ) -> None:
        self.discount, self.horizon = checked_time(discount, horizon)
        self.states, self.dynamics = tuple(states), dynamics
        self.excess, self.doubt, self.lengths = excess, doubt, lengths
        if self.horizon is None and lengths is None and self.discount * (1 + excess) >= 1:
            raise InputError(
                f"At a discount of {self.discount:.15g}, with chances that sum to as much as "
                f"{1 + excess:.15g}, the values need not be finite."
            )
        self.schedule  # noqa: B018  (so that a game that is too long is refused at once)

    def __repr__(self) -> str:
        return f"<stochastic game: {self.description}>"

    @property
    def description(self) -> str:
        """The number of states, the discount and the horizon, in words."""
        horizon = "" if self.horizon is None else f", horizon {self.horizon:,}"
        return f"{counted(len(self.states), 'state')}, discount {self.discount:g}{horizon}"

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array over states."""
        return (len(self.states),)

    @property
    def start(self) -> Any:
        """The first of `states`."""
        return self.states[0]

    @cached_property
    def initial(self) -> Floats:
        """The chance that play begins in each of `states`."""
        return frozen(np.eye(1, len(self.states))[0])

    @property
    def sense(self) -> int:
        """1 if the user maximises, and −1 if the user minimises."""
        return self.dynamics.sense

    @property
    def length(self) -> float:
        """The longest expected number of steps, each counted at its discount."""
        if self.lengths is not None:
            return float(self.lengths.max())
        factor = self.discount * (1 + self.excess)
        if self.horizon is None:
            return 1 / (1 - factor)
        return float((factor ** np.arange(self.horizon)).sum())

    @cached_property
    def schedule(self) -> tuple[Integers, ...]:
        """The indices of the states in play at each step. Without a horizon there is one step."""
        schedule, decisions = [], 0
        for states in self.dynamics.schedule(self.horizon or 1):
            schedule.append(frozen(states))
            if (decisions := decisions + len(states)) > MAX_DECISIONS:
                raise InputError(
                    f"Over its horizon the game has more than {MAX_DECISIONS:,} pairs of a step "
                    "and a state, which is the limit. Shorten the horizon, or use a discount in "
                    "its place."
                )
        return tuple(schedule)

    @cached_property
    def first_steps(self) -> Integers:
        """The first step at which each state is in play."""
        first = np.zeros(len(self.states), np.intp)
        for step, states in reversed(list(enumerate(self.schedule))):
            first[states] = step
        return frozen(first)

    def index(self, state: Any) -> int:
        """A state's position in `states`."""
        try:
            return self._indices[state]
        except (KeyError, TypeError):
            near = nearest(str(state), map(str, self.states[:_MOST_SUGGESTIONS]))
            raise InputError(f"The game has no state {state!r:.100}.{near}") from None

    @property
    def row_names(self) -> Sequence[Any]:
        """What the first axis of an array over states runs over."""
        return self.states

    def indices(self, key: Any) -> Sequence[int]:
        """The positions in `states` that one key of a user's table stands for."""
        return [self.index(key)]

    def arguments(self, index: int) -> tuple[Any, ...]:
        """What a user's function of the state is called with."""
        return (self.states[index],)

    def key_of(self, row: Mapping[Any, Any], label: Any) -> Any:
        """The key, for `indices`, of a row of a policy's DataFrame that has this label."""
        return row.get("state", label)

    def with_mixing(self) -> Self:
        """The game that a mixture is a claim about."""
        return self

    def where(self, index: int, step: int | None = None) -> str:
        """A state's name, for messages."""
        when = "" if self.horizon is None or step is None else f" at step {step}"
        return f"state {self.states[index]!r:.100}{when}"

    def prices(self, values: Floats) -> Any:
        """The prices of each state's stage, when the future is worth `values`."""
        prices = self.dynamics.prices(self.worth(self.sense * values.ravel()))
        return np.split(prices, self.dynamics.starts[1:-1])

    def worth(self, values: Floats | float, states: Integers | slice = slice(None)) -> Floats:
        """What arriving in each state is worth one step before, given the values of `states`."""
        worth = np.zeros(len(self.dynamics))
        worth[states] = self.discount * values
        return worth

    def stage_at(self, index: int, worth: Floats | None = None) -> BaseStage:
        """A state's stage at the prices that `worth` gives; by default, as if nothing followed."""
        return next(self.dynamics.stages_at([index], self.worth(0.0) if worth is None else worth))

    @cached_property
    def _indices(self) -> dict[Any, int]:
        return {state: index for index, state in enumerate(self.states)}


def checked_time(discount: object, horizon: object) -> tuple[float, int | None]:
    checked = number("discount", discount, 0, 1)
    return checked, None if horizon is None else whole("horizon", horizon, 1, MAX_HORIZON)
