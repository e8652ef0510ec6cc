"""Both players' strategies in a game, and a solved game with its bound."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from privgame.models.checks import Floats, frozen, whole
from privgame.models.display import Displayed
from privgame.models.errors import InputError
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.stage import BaseStage

if TYPE_CHECKING:
    import pandas as pd

OWN_COLUMNS = ("step", "state", "value", "probability")


class Decision(NamedTuple):
    """One draw of the user in one state at one step, with both players' variables by name."""

    step: int
    """The step, which is 0 where there is no horizon."""
    state: Any
    """The state."""
    value: float
    """Its value at that step."""
    probability: float
    """The chance of this draw."""
    user: dict[str, float]
    """The user's variables."""
    adversary: dict[str, float]
    """The adversary's variables."""


@dataclass(frozen=True, eq=False)
class MarkovPolicy(Displayed):
    """What both players do in each state of a game, and with a horizon at each step.

    Values are in the sense of the game's own objective. A method that takes a `step` defaults to
    the first at which the state is in play.
    """

    game: MarkovGame
    """The game that it is for."""
    profiles: tuple[Profile, ...] = field(repr=False)
    """For each step of `game.schedule`, the actions in the states that are then in play."""
    step_values: tuple[Floats, ...] = field(repr=False)
    """The values of those states."""
    error_bound: float | None
    """The optimal values, and this policy's worst-case ones, all lie this close to those stated."""
    status: Status
    """Whether `error_bound` met the tolerance, and who says so."""
    solver: str
    """The name of the solver that found it."""
    user: str | None = None
    """Whose policy it is, in a cohort."""
    tolerance: float | None = field(default=None, repr=False)
    """The largest `error_bound` that counted as optimal, in the units of the payoff."""

    @property
    def states(self) -> Any:
        """The game's states."""
        return self.game.states

    @property
    def value(self) -> float:
        """The expected value at the start of play."""
        return float(self.game.initial @ self.values.ravel())

    @cached_property
    def values(self) -> Floats:
        """An array of `game.shape`. With a horizon, each state is taken when first in play."""
        values = np.empty(len(self.game.dynamics))
        for states, known in zip(self.game.schedule[::-1], self.step_values[::-1], strict=True):
            values[states] = known
        return frozen(values.reshape(self.game.shape))

    @property
    def lacks_code(self) -> bool:
        """Whether `game` is without a part of the game that was solved, as a file held no code."""
        return False

    @property
    def randomises(self) -> bool:
        """Whether the user draws from a mixture anywhere."""
        return any(profile.mixtures for profile in self.profiles)

    def value_at(self, state: Any, step: int | None = None) -> float:
        """The value of one state."""
        step, entry = self.locate(state, step)
        return float(self.step_values[step][entry])

    def actions(self, state: Any, step: int | None = None) -> dict[str, float]:
        """Both players' variables by name. Where the user randomises, the user's are means."""
        user, adversary = self.game.dynamics.names(self.game.index(state))
        point, attack = self.strategies(state, step)
        return _named(user, point) | _named(adversary, attack)

    def strategies(self, state: Any, step: int | None = None) -> tuple[Floats, Floats]:
        """The same as two arrays. In a game from arrays, each player's chances of its actions."""
        step, entry = self.locate(state, step)
        profile = self.profiles[step]
        return profile.points[entry].copy(), profile.attacks[entry].copy()

    def mixture(self, state: Any, step: int | None = None) -> list[tuple[float, dict[str, float]]]:
        """The (probability, the user's variables) pairs to draw from."""
        step, entry = self.locate(state, step)
        user, _ = self.game.dynamics.names(self.game.index(state))
        return [(chance, _named(user, point)) for chance, point in self.profiles[step].draws(entry)]

    def locate(self, state: Any, step: int | None = None) -> tuple[int, int]:
        """Which of `profiles` holds a state at a step, and which entry of it."""
        game, index = self.game, self.game.index(state)
        if step is None:
            step = int(game.first_steps[index])
        step = whole("step", step, 0, np.inf if game.horizon is None else game.horizon - 1)
        if game.horizon is None:
            return 0, index
        states = game.schedule[step]
        entry = int(np.searchsorted(states, index))
        if entry == len(states) or states[entry] != index:
            raise InputError(f"The game cannot be in {game.where(index, step)}.")
        return step, entry

    def worth_after(self, step: int = 0) -> Floats:
        """What arriving in each state is worth at a step, by this policy's own values."""
        game, following = self.game, 0 if self.game.horizon is None else step + 1
        if following == game.horizon:
            return game.worth(0.0)
        return game.worth(game.sense * self.step_values[following], game.schedule[following])

    def stage_at(self, index: int) -> BaseStage:
        """The stage of the state with this index, at the prices of this policy's own values."""
        return self.game.stage_at(index, self.worth_after(int(self.game.first_steps[index])))

    def decisions(self) -> Iterator[Decision]:
        """Each draw of the user, step by step and state by state."""
        for step, profile in enumerate(self.profiles):
            values = self.step_values[step].tolist()
            for entry, index in enumerate(profile.states.tolist()):
                user, adversary = self.game.dynamics.names(index)
                state, attack = self.game.states[index], _named(adversary, profile.attacks[entry])
                for chance, point in profile.draws(entry):
                    yield Decision(step, state, values[entry], chance, _named(user, point), attack)

    def rows(self) -> Iterator[dict[str, object]]:
        """The rows of `to_frame`."""
        timed, randomises = self.game.horizon is not None, self.randomises
        for each in self.decisions():
            yield {
                **({"step": each.step} if timed else {}),
                "state": each.state,
                "value": each.value,
                **({"probability": each.probability} if randomises else {}),
                **as_columns(each.user | each.adversary),
            }

    def to_frame(self) -> "pd.DataFrame":
        """One row for each state and step, or for each draw, and a column for each variable."""
        import pandas as pd

        return pd.DataFrame(self.rows())


class Iteration(NamedTuple):
    """One step of the Bellman loop: the largest change in a value, and the bound that it gives."""

    change: float
    """The largest change in any state's value."""
    error_bound: float | None
    """The bound that would be reported if the loop stopped here."""


AnyPolicy = TypeVar("AnyPolicy", bound=MarkovPolicy, covariant=True)


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Displayed, Generic[AnyPolicy]):
    """A solved game: its policy, with the work that it took."""

    policy: AnyPolicy
    """What to do in each state."""
    history: tuple[Iteration, ...] = ()
    """The `change` in the values and the `error_bound`, at each step of the Bellman loop."""
    stage_solves: int = 0
    """How many stages were solved."""

    def __repr__(self) -> str:
        shown = ("value", "error_bound", "status", "solver", "stage_solves")
        return f"Solution({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @property
    def value(self) -> float:
        """The expected value at the start of play."""
        return self.policy.value

    @property
    def values(self) -> Floats:
        """The value of each state, as an array of `game.shape`."""
        return self.policy.values

    @property
    def error_bound(self) -> float | None:
        """How far the optimal values, and the policy's worst-case ones, can be from `values`."""
        return self.policy.error_bound

    @property
    def lower_bound(self) -> float | None:
        """The game's value is at least this."""
        return None if self.error_bound is None else self.value - self.error_bound

    @property
    def upper_bound(self) -> float | None:
        """The game's value is at most this."""
        return None if self.error_bound is None else self.value + self.error_bound

    @property
    def status(self) -> Status:
        """Whether `error_bound` met the tolerance, and who says so."""
        return self.policy.status

    @property
    def solver(self) -> str:
        """The name of the solver."""
        return self.policy.solver


def column_of(variable: str, taken: tuple[str, ...] = OWN_COLUMNS) -> str:
    """A variable's column, which must not hide one of the table's own."""
    return f"variable {variable}" if variable in taken else variable


def as_columns(
    actions: Mapping[str, float], taken: tuple[str, ...] = OWN_COLUMNS
) -> dict[str, float]:
    return {column_of(name, taken): value for name, value in actions.items()}


def _named(names: tuple[str, ...], action: Floats) -> dict[str, float]:
    return dict(zip(names, action.tolist(), strict=True))
