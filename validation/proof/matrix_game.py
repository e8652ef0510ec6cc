"""One state of a game from arrays: a matrix game, in which both players randomise."""

from collections.abc import Sequence
from itertools import pairwise

from flint import arb

from privgame.models.maxmin.arrays import Arrays
from privgame.models.maxmin.certificate import Multipliers
from privgame.validation.proof.findings import FileClaim
from privgame.validation.proof.intervals import ZERO, Vector, dot, exact, largest, normalised, total
from privgame.validation.proof.plays import Judged, Play, distribution


class ExactMatrix:
    """Each entry of the state's transitions is a move, which leads to one of `successors`."""

    def __init__(self, arrays: Arrays, state: int) -> None:
        self._rewards, moves = arrays.rewards[state], arrays.transitions
        size = self._rewards.size
        ends = moves.indptr[state * size : (state + 1) * size + 1]
        self._laws = [slice(*each) for each in pairwise((ends - ends[0]).tolist())]
        self._chances = exact(moves.data[ends[0] : ends[-1]])
        self.successors = moves.indices[ends[0] : ends[-1]]

    def judge(self, play: Play, prices: Sequence[arb]) -> Judged:
        """The stated attack gives the bound, unless it is a mere best answer beside a tree."""
        play.chances(mixed=False)
        x = distribution(play.draws[0].release.tolist(), FileClaim.ACTIONS)
        y = distribution(play.attack.tolist(), FileClaim.ATTACKS)
        pairs = zip(exact(self._rewards.ravel()), self._expected(prices), strict=True)
        payoffs = [reward + later for reward, later in pairs]
        facing = [dot(x, payoffs[b :: len(y)]) for b in range(len(y))]
        earned, missed = -largest(-each for each in facing), None
        match play.evidence.tree:
            case [Multipliers(attack=attack)] if attack is not None and len(attack) == len(y):
                missed, y = dot(facing, y) - earned, normalised(attack.clip(min=0))
        most = largest(dot(y, payoffs[a * len(y) :][: len(y)]) for a in range(len(x)))
        return Judged(earned, most, missed)

    def chance_errors(self, judged: Judged) -> tuple[arb, arb]:
        """How far the negative chances sum below 0, and all the chances above 1."""
        laws = [self._chances[law] for law in self._laws]
        negative = largest(-total(each for each in law if each < 0) for law in laws)
        return negative, (largest(map(total, laws)) - 1).max(ZERO)

    def most_expected(self, judged: Judged, numbers: Vector) -> arb:
        """The most that the chances of the moves, times these numbers, sum to."""
        return largest(self._expected(numbers))

    def _expected(self, numbers: Sequence[arb]) -> Vector:
        return [dot(self._chances[law], numbers[law]) for law in self._laws]
