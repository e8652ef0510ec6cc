"""A policy of the context game, in the paper's words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from privgame.models.checks import Floats, frozen, label
from privgame.models.context.game import Game
from privgame.models.context.missing_code import stood_in_for
from privgame.models.errors import InputError
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.results import Mixture, Status

if TYPE_CHECKING:
    import pandas as pd

# The user's play in each state, by context and then by breached. A single release is one draw.
Plays = tuple[tuple[Mixture, ...], ...]


@dataclass(frozen=True, eq=False)
class Policy(MarkovPolicy):
    """A policy of the context game. Arrays run over contexts, then breached, then sensors.

    Loaded from a file, `game` has the user's constraints as rows. It lacks a quality curve of the
    user's own, and whatever needs that curve raises an error.
    """

    game: Game
    """The game that it is for."""
    prices: Floats = field(repr=False, kw_only=True)
    """The price of a leak in each state."""
    custom_code: tuple[str, ...] = field(default=(), kw_only=True)
    """Which of "constraints" and "quality" the game took from the user's code."""

    @property
    def contexts(self) -> tuple[str, ...]:
        """The names of the contexts."""
        return self.game.contexts

    @property
    def sensors(self) -> tuple[str, ...]:
        """The names of the sensors."""
        return self.game.stage.sensors

    @property
    def self_contained(self) -> bool:
        """Whether plain data describes the game, with none of the user's code."""
        return not self.custom_code

    @property
    def lacks_code(self) -> bool:
        """Whether `game` is without a part of the game that was solved, as a file held no code."""
        return bool({*self.custom_code} - self.game.extensions or stood_in_for(self.game))

    @cached_property
    def releases(self) -> Floats:
        """The release in every state; for a mixed policy, its mean."""
        return frozen(np.reshape(self.profiles[0].points, (*self.game.shape, -1)))

    @cached_property
    def attacks(self) -> Floats:
        """The attack in every state."""
        return frozen(np.reshape(self.profiles[0].attacks, (*self.game.shape, -1)))

    @cached_property
    def plays(self) -> Plays:
        """The (probability, release) pairs of every state."""
        flat = list(map(self.profiles[0].draws, range(self.values.size)))
        columns = self.game.shape[1]
        return tuple(zip(*(flat[column::columns] for column in range(columns)), strict=True))

    def mixture(self, context: object, breached: bool | None = False) -> Mixture:  # type: ignore[override]
        """The (probability, release) pairs to draw from. An offline policy ignores `breached`."""
        return self.plays[self.game.chain.index(context)][-1 if breached else 0]

    def release(self, context: object, breached: bool | None = False) -> Floats:
        """Each sensor's granularity in one state, where the policy does not randomise."""
        draws = self.mixture(context, breached)
        if len(draws) > 1:
            raise InputError(
                f"The policy randomises in {label(context)!r}: draw from policy.mixture(...)."
            )
        return draws[0].release

    def exposed(self) -> list[str]:
        """The sensitive contexts in which some data is still released."""
        weights = np.array([stage.weights + stage.exposures for stage in self.game.stages]) / 2
        accuracies = (self.releases * weights[:, None]).sum(axis=2).max(axis=1)
        return [
            name for name in self.game.sensitive if accuracies[self.game.chain.index(name)] > 1e-6
        ]

    def to_frame(self) -> "pd.DataFrame":
        """One row for each state, or for each draw where the policy is mixed."""
        import pandas as pd

        game, sensitive, rows = self.game, set(self.game.sensitive), []
        columns = [f"{side}_{name}" for side in ("release", "attack") for name in self.sensors]
        for context, column in np.ndindex(game.shape):
            stage, attack = game.stages[context], self.attacks[context, column]
            rows += [
                {
                    "user": self.user,
                    "context": self.contexts[context],
                    "breached": game.breach_states[column],
                    "sensitive": self.contexts[context] in sensitive,
                    "prior": game.chain.prior[context],
                    "sensitivity": game.sensitivity[context],
                    "price": self.prices[context, column],
                    "value": self.values[context, column],
                    "probability": probability,
                    "accuracy": stage.accuracy(release),
                    "leak": stage.leak_against(release, attack),
                    **dict(zip(columns, [*release, *attack], strict=True)),
                }
                for probability, release in self.plays[context][column]
            ]
        return pd.DataFrame(rows)


def policy_of(
    game: MarkovGame,
    profiles: Sequence[Profile],
    values: Sequence[Floats],
    error_bound: float | None,
    status: Status,
    solver: str,
    tolerance: float | None = None,
    worth: Floats | None = None,
) -> MarkovPolicy:
    """A policy in its game's own words, from values in the sense of the standard form.

    Its prices are those that its attacks answer: from `worth` if given, and else from the values.
    """
    stated = tuple(frozen(game.sense * each + 0.0) for each in values)
    parts = (tuple(profiles), stated, error_bound, status, solver, None, tolerance)
    if not isinstance(game, Game):
        return MarkovPolicy(game, *parts)
    code = tuple(each for each in ("constraints", "quality") if each in game.extensions)
    prices = game.dynamics.prices(game.worth(stated[0].ravel()) if worth is None else worth)
    return Policy(game, *parts, prices=frozen(prices.reshape(game.shape)), custom_code=code)
