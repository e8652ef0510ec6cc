"""Both players' strategies in a stochastic game, and a solved game with its bound."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from privgame.models.checks import Floats, frozen, whole
from privgame.models.display import Displayed
from privgame.models.errors import InputError
from privgame.models.maxmin.declared import State
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.solution import BaseSolution
from privgame.models.maxmin.stochastic import MarkovGame

if TYPE_CHECKING:
    import pandas as pd

OWN_COLUMNS = ("step", "state", "value", "probability")


class Decision(NamedTuple):
    """One draw of the user in one state at one step, with both players' variables by name."""

    step: int
    state: State
    value: float
    probability: float
    user: dict[str, float]
    adversary: dict[str, float]


@dataclass(frozen=True, eq=False)
class StochasticPolicy(Displayed):
    """`profiles[k]` and `step_values[k]` are for the states `game.schedule[k]`, at step k.

    Values are in the sense of the game's own objective. Both the optimal values and this policy's
    own worst-case values lie within `error_bound` of them, in every state and at every step.
    """

    game: MarkovGame
    profiles: tuple[Profile, ...] = field(repr=False)
    step_values: tuple[Floats, ...] = field(repr=False)
    error_bound: float | None
    status: Status
    solver: str

    @property
    def states(self) -> tuple[State, ...]:
        return self.game.states

    @property
    def value(self) -> float:
        """The value of the start."""
        return float(self.step_values[0][0])

    @cached_property
    def values(self) -> Floats:
        """In the order of `states`. With a horizon, at the first step that each is in play."""
        values = np.empty(len(self.states))
        for places, known in zip(self.game.schedule[::-1], self.step_values[::-1], strict=True):
            values[places] = known
        return frozen(values)

    def value_at(self, state: State, step: int | None = None) -> float:
        step, entry = self.locate(state, step)
        return float(self.step_values[step][entry])

    def actions(self, state: State, step: int | None = None) -> dict[str, float]:
        """Both players' variables by name. Where the user randomises, the user's are means."""
        user, adversary = self.game.dynamics.players(self.game.index(state))
        point, attack = self.strategies(state, step)
        return user.named(point) | adversary.named(attack)

    def strategies(self, state: State, step: int | None = None) -> tuple[Floats, Floats]:
        """The same as two arrays. In a game from arrays, each player's chances of its actions."""
        step, entry = self.locate(state, step)
        profile = self.profiles[step]
        return profile.points[entry].copy(), profile.attacks[entry].copy()

    def mixture(
        self, state: State, step: int | None = None
    ) -> list[tuple[float, dict[str, float]]]:
        """The (probability, the user's variables) pairs to draw from."""
        step, entry = self.locate(state, step)
        user, _ = self.game.dynamics.players(self.game.index(state))
        return [(chance, user.named(point)) for chance, point in self.profiles[step].draws(entry)]

    def locate(self, state: State, step: int | None = None) -> tuple[int, int]:
        """The profile, and its entry, for a state at a step; by default its first."""
        game, place = self.game, self.game.index(state)
        if step is None:
            step = int(game.first_steps[place])
        step = whole("step", step, 0, np.inf if game.horizon is None else game.horizon - 1)
        if game.horizon is None:
            return 0, place
        places = game.schedule[step]
        entry = int(np.searchsorted(places, place))
        if entry == len(places) or places[entry] != place:
            raise InputError(f"The game cannot be in {game.where(place, step)}.")
        return step, entry

    @property
    def randomises(self) -> bool:
        return any(profile.mixtures for profile in self.profiles)

    def decisions(self) -> Iterator[Decision]:
        for step, profile in enumerate(self.profiles):
            values = self.step_values[step].tolist()
            for entry, place in enumerate(profile.places.tolist()):
                user, adversary = self.game.dynamics.players(place)
                state, attack = self.states[place], adversary.named(profile.attacks[entry])
                for chance, point in profile.draws(entry):
                    yield Decision(step, state, values[entry], chance, user.named(point), attack)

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


def column_of(variable: str, taken: tuple[str, ...] = OWN_COLUMNS) -> str:
    """A variable's column, which must not hide one of the table's own."""
    return f"variable {variable}" if variable in taken else variable


def as_columns(
    actions: Mapping[str, float], taken: tuple[str, ...] = OWN_COLUMNS
) -> dict[str, float]:
    return {column_of(name, taken): value for name, value in actions.items()}


@dataclass(frozen=True, eq=False)
class StochasticSolution(BaseSolution[StochasticPolicy]):
    """A policy, with the work that it took."""
