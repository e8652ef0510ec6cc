"""What to release in each state, and a solved game with its bounds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from privgame.models.checks import Floats, label
from privgame.models.context.game import Game
from privgame.models.display import Displayed
from privgame.models.errors import InputError
from privgame.models.maxmin.certificate import Tree
from privgame.models.maxmin.results import Mixture, Status, distribution_fault, mean_release
from privgame.models.maxmin.solution import BaseSolution

if TYPE_CHECKING:
    import pandas as pd

# The user's play in each state, by context and then by breached. A single release is one draw.
Plays = tuple[tuple[Mixture, ...], ...]


@dataclass(frozen=True, eq=False)
class Certificate:
    """What lets `prove` bound a policy with no solver. None of it is trusted.

    Each row of `attacks` is open to the adversary in the usual stage and gives leak(z) ≥ y·z, so
    together they bound the least leak at each accuracy from below. That settles every price of a
    convex stage at once. Any other stage has a tree of multipliers for each state.

    `witnesses` gives, for each draw of a state, values of the user's own variables that meet the
    user's own constraints.
    """

    attacks: Floats | None = None
    trees: Mapping[tuple[int, int], Tree] = field(default_factory=dict)
    witnesses: Mapping[tuple[int, int], Sequence[Floats]] = field(default_factory=dict)
    own_attacks: Mapping[int, Floats] = field(default_factory=dict)
    """What stands for `attacks` in a context that has a stage of its own."""

    def attacks_in(self, context: int) -> Floats:
        usual = np.empty((0, 0)) if self.attacks is None else self.attacks
        return self.own_attacks.get(context, usual)


@dataclass(frozen=True, eq=False)
class Policy(Displayed):
    """A solved policy, as plain data. Arrays run over contexts, then breached, then sensors.

    Both the optimal values and this policy's own worst-case values lie within `error_bound` of
    `values`, in every state. Loaded from a file, `game` has the user's constraints as rows, and
    lacks a quality curve of the user's own.
    """

    game: Game
    plays: Plays = field(repr=False)
    attacks: Floats = field(repr=False)
    prices: Floats = field(repr=False)
    values: Floats = field(repr=False)
    error_bound: float | None
    status: Status
    solver: str
    user: str | None = None
    certificate: Certificate | None = field(default=None, repr=False)
    custom_code: tuple[str, ...] = ()
    """Which of "constraints" and "quality" the game took from the user's code."""

    @property
    def contexts(self) -> tuple[str, ...]:
        return self.game.contexts

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.game.stage.sensors

    @property
    def value(self) -> float:
        """The expected value of starting unbreached, in a context drawn from the prior."""
        return float(self.game.chain.prior @ self.values[:, 0])

    @property
    def self_contained(self) -> bool:
        return not self.custom_code

    @property
    def lacks_code(self) -> bool:
        """Whether `game` is without a part of the game that was solved, as a file held no code."""
        return bool({*self.custom_code} - self.game.extensions)

    @cached_property
    def releases(self) -> Floats:
        """The release in every state; for a mixed policy, its mean."""
        return np.array([[mean_release(draws) for draws in row] for row in self.plays])

    def mixture(self, context: object, breached: bool | None = False) -> Mixture:
        """The (probability, release) pairs to draw from. An offline policy ignores `breached`."""
        return self.plays[self.game.chain.index(context)][-1 if breached else 0]

    def release(self, context: object, breached: bool | None = False) -> Floats:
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

    def fault(self, context: int, column: int) -> str | None:
        """Why the play in a state is not allowed, if it is not."""
        draws = self.plays[context][column]
        if fault := distribution_fault(draws):
            return fault
        violations = (self.game.stages[context].violation(draw.release) for draw in draws)
        return next((f"the release is infeasible: {each}" for each in violations if each), None)

    def states(self) -> Iterator[tuple[int, int]]:
        return product(range(self.game.shape[0]), range(self.game.shape[1]))

    def to_frame(self) -> "pd.DataFrame":
        """One row for each state, or for each draw where the policy is mixed."""
        import pandas as pd

        game, sensitive = self.game, set(self.game.sensitive)
        rows = [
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
                "accuracy": game.stages[context].accuracy(release),
                "leak": game.stages[context].leak_against(release, self.attacks[context, column]),
                **{f"release_{name}": x for name, x in zip(self.sensors, release, strict=True)},
                **{
                    f"attack_{name}": y
                    for name, y in zip(self.sensors, self.attacks[context, column], strict=True)
                },
            }
            for context, column in self.states()
            for probability, release in self.plays[context][column]
        ]
        return pd.DataFrame(rows)


@dataclass(frozen=True, eq=False)
class Solution(BaseSolution[Policy]):
    """A policy, with the work that it took."""
