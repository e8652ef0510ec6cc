"""One state of a game from arrays: a matrix game, in which both players randomise."""

from itertools import pairwise

import numpy as np
from flint import arb

from privgame.models.checks import Floats
from privgame.models.maxmin.arrays import Arrays
from privgame.models.maxmin.certificate import Multipliers
from privgame.validation.proof.findings import FileClaim
from privgame.validation.proof.games import Judged, Play, distribution
from privgame.validation.proof.intervals import ZERO, Vector, dot, exact, largest, normalised, total


class ExactMatrix:
    """A `State`, in which each entry of the transitions is a move."""

    mixed = False

    def __init__(self, arrays: Arrays, state: int) -> None:
        self._rewards, moves = arrays.rewards[state].ravel(), arrays.transitions
        ends = moves.indptr[state * self._rewards.size :][: self._rewards.size + 1]
        self._laws = [slice(*each) for each in pairwise((ends - ends[0]).tolist())]
        self._chances = exact(moves.data[ends[0] : ends[-1]])
        self.successors: list[int] = moves.indices[ends[0] : ends[-1]].tolist()

    def judge(self, play: Play, prices: Vector) -> Judged:
        """The stated attack gives the bound, unless it is a mere best answer beside a tree."""
        x = distribution(play.actions[0], FileClaim.ACTIONS)
        y = distribution(play.attack.tolist(), FileClaim.ATTACKS)
        pairs = zip(self._rewards.tolist(), self._expected(prices), strict=True)
        payoffs = [later + reward for reward, later in pairs]
        facing = [dot(x, payoffs[b :: len(y)]) for b in range(len(y))]
        earned, missed = -largest(-each for each in facing), None
        match play.evidence.tree:
            case [Multipliers(attack=attack)] if attack is not None and len(attack) == len(y):
                missed, y = dot(facing, y) - earned, normalised(attack.clip(min=0))
        most = largest(dot(y, payoffs[a * len(y) :][: len(y)]) for a in range(len(x)))
        return Judged(earned, most, missed)

    def sizes(self, play: Play) -> Floats:
        used = self._rewards * np.outer(play.actions, play.attack).ravel()
        return np.abs([self._rewards, used]).T

    def chance_errors(self) -> tuple[arb, arb]:
        laws = [self._chances[law] for law in self._laws]
        negative = largest(-total(each for each in law if each < 0) for law in laws)
        return negative, (largest(map(total, laws)) - 1).max(ZERO)

    def most_expected(self, numbers: Vector) -> arb:
        return largest(self._expected(numbers))

    def _expected(self, numbers: Vector) -> Vector:
        return [dot(self._chances[law], numbers[law]) for law in self._laws]
