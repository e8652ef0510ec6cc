"""The context game over time, in balls: equations [8] and [7], and each state's price."""

from itertools import pairwise

from flint import arb

from privgame.models.checks import Floats
from privgame.models.context.game import NEGLIGIBLE_SENSITIVITY, Game
from privgame.validation.proof.context_stage import ExactStage
from privgame.validation.proof.intervals import ONE, ZERO, dot, exact, largest, normalised, total
from privgame.validation.proof.sensitivity import sensitivity


class ExactGame:
    """The prior and each row of the chain are scaled to sum to exactly 1."""

    def __init__(self, game: Game, stages: list[ExactStage]) -> None:
        from scipy.sparse import csr_array

        self.game, self.discount = game, arb(game.discount)
        self._matrix = csr_array(game.chain.matrix)
        self.prior = normalised(game.chain.prior)
        grades = dict(zip(map(game.chain.index, game.sensitive), game.grades, strict=True))
        self.sensitivity = sensitivity(self._matrix, game.chain.prior, grades, game.discount)
        negligible = NEGLIGIBLE_SENSITIVITY * max(game.grades, default=1.0)
        leaks = not largest(self.sensitivity) < negligible
        self.omega = arb(game.given_omega or 0)
        if leaks and game.given_omega is None:
            spans = {each: each.curve.at(ONE) - each.curve.at(ZERO) for each in set(stages)}
            span = dot(self.prior, (spans[each] for each in stages))
            self.omega = span / dot(self.prior, self.sensitivity)
        self._loss = [self.omega * each * int(leaks) for each in self.sensitivity]

    def look_ahead(self, values: Floats) -> list[tuple[arb, arb]]:
        """For each state, the price of a leak, and what it is worth besides its stage value."""
        game, matrix, found = self.game, self._matrix, []
        unbreached, breached = exact(values[:, 0]), exact(values[:, -1])
        drops = [a - b for a, b in zip(unbreached, breached, strict=True)]
        for loss, (start, end) in zip(self._loss, pairwise(matrix.indptr.tolist()), strict=True):
            chances = list(map(arb, matrix.data[start:end].tolist()))
            following, scale = matrix.indices[start:end].tolist(), self.discount / total(chances)
            future, drop = (
                scale * dot(chances, map(each.__getitem__, following))
                for each in (unbreached, drops)
            )
            found += [
                (loss * (1 + arb(game.escalation) * r) + drop, future - loss * game.carryover * r)
                for r in range(game.shape[1])
            ]
        return found
