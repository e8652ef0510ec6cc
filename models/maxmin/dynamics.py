"""How a game's states are linked: prices from values, and moves and rewards under given play.

States are known here by their indices, and payoffs are in the sense of the standard form, which the
user maximises. `worth` is the discounted value of arriving in each state. It enters a state's
Bellman equation only through the prices of its stage, and through a constant:

    V(s) = value of stage(s) at prices(worth) + constants(worth)[s]
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.markov import Matrix
from privgame.models.maxmin.results import Draw, Mixture, mean_release
from privgame.models.maxmin.stage import BaseStage

# One vector for each of some states. It is a matrix where they all have the same variables.
Vectors = Sequence[Floats] | Floats


@dataclass(frozen=True, eq=False)
class Profile:
    """Both players' actions at one step. Entry k of each part is for the state `states[k]`.

    `points` holds the user's actions. Where the user randomises they are means, and `mixtures[k]`
    has the draws.
    """

    states: Integers
    points: Vectors
    attacks: Vectors
    mixtures: Mapping[int, Mixture] = field(default_factory=dict)

    @classmethod
    def of(cls, states: Integers, plays: Sequence[Mixture], attacks: Vectors) -> Self:
        """From the user's mixture in each state. A single action is a mixture of one draw."""
        mixtures = {entry: draws for entry, draws in enumerate(plays) if len(draws) > 1}
        return cls(states, tuple(map(mean_release, plays)), attacks, mixtures)

    def draws(self, entry: int) -> Mixture:
        return self.mixtures.get(entry) or (Draw(1.0, self.points[entry]),)

    def each_draw(self) -> tuple[Integers, Floats, Vectors]:
        """Every draw of every entry, in order: its entry, its probability and its action."""
        count = len(self.states)
        if not self.mixtures:
            return np.arange(count), np.ones(count), self.points
        draws = [(entry, *draw) for entry in range(count) for draw in self.draws(entry)]
        entries, chances, points = zip(*draws, strict=True)
        return np.array(entries), np.array(chances), points


class Outcomes(NamedTuple):
    """What the players' draws can come to, entry by entry of a profile.

    Outcome i belongs to `entries[i]`, and row i of `moves` is the law of the state after it.
    """

    entries: Integers
    chances: Floats
    payoffs: Floats
    moves: Matrix

    def expected(self) -> tuple[Floats, Matrix]:
        """Each entry's mean payoff, and the law of its next state."""
        if self.entries[-1] + 1 == len(self.entries):
            return self.payoffs, self.moves
        from scipy.sparse import csr_array

        weights = csr_array((self.chances, (self.entries, np.arange(len(self.entries)))))
        return np.asarray(weights @ self.payoffs), weights @ self.moves


class Dynamics(ABC):
    """Each price of a stage multiplies something that lies within [−1, 1], such as a chance."""

    sense = 1
    starts: Integers
    """State s has the prices from `starts[s]` up to `starts[s + 1]`."""
    most_moves = 0
    """The most states that one step can lead to, which bounds the rounding of a sum over them."""
    least_price = -np.inf
    """A stage has the same answer at any price below this one."""
    reward_error = 0.0
    """A bound on the error in any reward, where rewards are themselves computed."""

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    @abstractmethod
    def scale(self) -> float:
        """The typical size of one step's payoff. It moves in step with the units."""

    @abstractmethod
    def stage(self, state: int) -> BaseStage:
        """A state's stage, whatever its prices. States that play the same one share the object."""

    def names(self, state: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of the user's variables in a state, and of the adversary's."""
        return self.stage(state).names

    @abstractmethod
    def prices(self, worth: Floats) -> Floats:
        """The prices of all states' stages, one state after another."""

    def constants(self, worth: Floats) -> Floats:
        """What each state is worth besides the value of its stage."""
        return np.zeros(len(self))

    @abstractmethod
    def outcomes(self, profile: Profile) -> Outcomes:
        """The rewards and the moves of one step of this play."""

    def stages_at(self, states: Iterable[int], worth: Floats) -> Iterator[BaseStage]:
        """These states' stages, at the prices that `worth` gives."""
        prices, starts = self.prices(worth), self.starts
        for state in states:
            yield self.stage(state).at_prices(prices[starts[state] : starts[state + 1]].tolist())

    def same_attacks(self, worth: Floats, other: Floats) -> bool:
        """Whether the best answers to any play are known to be the same at both."""
        return False

    def matrices(self, worth: Floats) -> Floats | None:
        """Every state's matrix game, if all stages are matrix games of one shape."""
        return None

    def schedule(self, horizon: int) -> Iterator[Integers]:
        """The states in play at each step."""
        return repeat(np.arange(len(self)), horizon)

    @property
    def condensed(self) -> "Dynamics":
        """The same game with as few distinct stages and prices as can be found."""
        return self
