"""The context game's arithmetic again, in Arb's ball arithmetic, sharing nothing with the solvers.

Every result encloses the exact real number. Floats only pick points, such as where a tangent
touches, and any choice of those gives a valid bound.
"""

import math
from collections.abc import Iterable
from functools import reduce
from itertools import pairwise

import numpy as np
from flint import arb, arb_mat

from privgame.models.checks import Floats
from privgame.models.context.game import NEGLIGIBLE_SENSITIVITY, Game
from privgame.models.context.stage import Stage
from privgame.models.maxmin.results import Mixture

_TAIL = 1e-17
_ZERO = arb(0)

# A stretch of accuracies, with the slope and intercept of a line that the leak is not below.
Piece = tuple[arb, arb, arb, arb]


class ExactStage:
    """A stage's stored numbers taken as exact, with the weights scaled to sum to exactly 1."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._weights = normalised(stage.weights)
        self._least, self._most = (self._signal(bound) for bound in stage.box)
        self._costs = stage.costs.tolist()

    def quality(self, accuracy: arb) -> arb:
        return 1 / (1 + (self._stage.steepness * (self._stage.threshold - accuracy)).exp())

    def play(self, draws: Mixture) -> tuple[arb, arb]:
        """The expected quality of a mixture, and an upper bound on what any attack takes."""
        chances = normalised(np.array([draw.probability for draw in draws]))
        signals = [self._signal(np.clip(draw.release, *self._stage.box)) for draw in draws]
        quality = total(p * self.quality(total(z)) for p, z in zip(chances, signals, strict=True))
        mean = [
            total(p * z for p, z in zip(chances, column, strict=True))
            for column in zip(*signals, strict=True)
        ]
        # By duality, each level t ≥ 0 bounds the leak. The best is where the power runs out.
        spent, level = 0.0, 0.0
        paid = [(float(z) / cost, cost) for z, cost in zip(mean, self._costs, strict=True) if cost]
        for worth, cost in sorted(paid, reverse=True):
            if (spent := spent + cost) > self._stage.power:
                level = max(worth, 0.0)
                break
        excess = total(
            (z - arb(level) * cost).max(_ZERO) for z, cost in zip(mean, self._costs, strict=True)
        )
        return quality, arb(level) * self._stage.power + excess

    def pieces(self, attacks: Floats) -> list[Piece]:
        """Lines under the leak, from leak ≥ y·z, that together cover every feasible accuracy."""
        lines = [(_ZERO, _ZERO), *(line for attack in attacks for line in self._lines(attack))]
        low = total(self._least).max(arb(self._stage.min_accuracy or 0)).lower()
        high = total(self._most)
        if self._stage.max_leak is not None:
            for slope, intercept in lines:
                if slope > 0:
                    high = high.min((self._stage.max_leak - intercept) / slope)
        high = high.upper().max(low)
        hull = _upper_hull(lines)
        corners = [arb(_crossing(*pair)).max(low).min(high) for pair in pairwise(hull)]
        ends = [low, *(corner.mid() for corner in corners), high]
        return [
            (left, right, *line)
            for (left, right), line in zip(pairwise(ends), hull, strict=True)
            if left != right or len(hull) == 1 or low == high
        ]

    def most_payoff(self, pieces: list[Piece], price: arb) -> arb:
        """An upper bound on σ(g) − price·leak over all the pieces."""
        eta, bounds = arb(self._stage.threshold), []
        for left, right, slope, intercept in pieces:
            cost, offset = price * slope, price * intercept
            if not left >= eta:  # convex here, so the most is at an end
                bounds += [self.quality(g) - cost * g - offset for g in (left, right.min(eta))]
            if not right <= eta or left >= eta:  # concave here, so under any tangent
                start = left.max(eta)
                touch = arb(self._peak(float(start), float(right), float(cost))).max(eta)
                height = self.quality(touch)
                rise = self._stage.steepness * height * (1 - height)
                bounds += [height + rise * (g - touch) - cost * g - offset for g in (start, right)]
        return largest(bounds)

    def _peak(self, low: float, high: float, slope: float) -> float:
        for _ in range(60):
            middle = (low + high) / 2
            low, high = (
                (middle, high) if self._stage.quality.slope_at(middle) > slope else (low, middle)
            )
        return high

    def _lines(self, attack: Floats) -> list[tuple[arb, arb]]:
        """For any slope s, y·z = s·g + Σ (y_i − s)·z_i, and each term is least at an end of z_i."""
        entries = np.clip(attack, 0.0, 1.0).tolist()
        spent = total(arb(y) * cost for y, cost in zip(entries, self._costs, strict=True))
        # Rounding can put an attack a hair over the power, and then it is scaled back.
        scale = arb(1) if spent <= self._stage.power else (self._stage.power / spent).min(arb(1))
        ys = [scale * y if cost else arb(y) for y, cost in zip(entries, self._costs, strict=True)]
        terms = list(zip(ys, self._least, self._most, strict=True))
        return [
            (arb(s), total(((y - s) * least).min((y - s) * most) for y, least, most in terms))
            for s in sorted(set(entries))
        ]

    def _signal(self, release: Floats) -> list[arb]:
        return [weight * x for weight, x in zip(self._weights, release.tolist(), strict=True)]


class ExactGame:
    """The chain with its rows scaled to sum to exactly 1, and equations [8] and [7] on it."""

    def __init__(self, game: Game) -> None:
        self.game, self.stage = game, ExactStage(game.stage)
        self.discount = arb(game.discount)
        matrix = game.chain.matrix
        dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        self._matrix = arb_mat([normalised(row) for row in dense])
        self.prior = normalised(game.chain.prior)
        self.sensitivity = self._sensitivity()
        leaks = not largest(self.sensitivity) < NEGLIGIBLE_SENSITIVITY
        self.omega = arb(game.given_omega or 0)
        if leaks and game.given_omega is None:
            span = self.stage.quality(arb(1)) - self.stage.quality(_ZERO)
            self.omega = span / self.mean(self.sensitivity)
        self.loss = [self.omega * each * int(leaks) for each in self.sensitivity]

    def mean(self, values: list[arb]) -> arb:
        return total(chance * each for chance, each in zip(self.prior, values, strict=True))

    def look_ahead(self, values: Floats) -> dict[tuple[int, int], tuple[arb, arb]]:
        """For each state, the price of a leak, and what it is worth besides its stage value."""
        game, ahead = self.game, self._matrix * arb_mat(values[:, [0, -1]].tolist())
        return {
            (c, r): (
                loss * (1 + arb(game.escalation) * r) + self.discount * (ahead[c, 0] - ahead[c, 1]),
                self.discount * ahead[c, 0] - loss * game.carryover * r,
            )
            for c, loss in enumerate(self.loss)
            for r in range(game.shape[1])
        }

    def _sensitivity(self) -> list[arb]:
        game, size = self.game, len(self.game.chain)
        sums = [_ZERO] * size
        if not game.sensitive:
            return sums
        reach = arb_mat([[int(name == each) for each in game.sensitive] for name in game.contexts])
        prior, weight = arb_mat([self.prior]), arb(1)
        while True:
            means, rows = (prior * reach).entries(), reach.tolist()
            terms = [
                total(abs(p - mean) for p, mean in zip(row, means, strict=True)) for row in rows
            ]
            sums = [so_far + weight * term for so_far, term in zip(sums, terms, strict=True)]
            weight *= self.discount
            # Later rows and means are all averages of these rows, and no two of these rows are
            # further apart than twice the largest term.
            tail = 2 * largest(terms) * weight / (1 - self.discount)
            if tail < _TAIL:
                return [so_far.union(so_far + tail) for so_far in sums]
            reach = self._matrix * reach


def total(terms: Iterable[arb]) -> arb:
    return sum(terms, _ZERO)


def largest(terms: Iterable[arb]) -> arb:
    return reduce(arb.max, terms)


def normalised(numbers: Floats) -> list[arb]:
    exact = [arb(each) for each in numbers.tolist()]
    whole = total(exact)
    return [each / whole for each in exact]


def above(ball: arb) -> float:
    """A float that is certainly not below the ball; infinity if the ball is undefined."""
    return math.nextafter(float(ball.upper()), math.inf) if ball.is_finite() else math.inf


def _upper_hull(lines: list[tuple[arb, arb]]) -> list[tuple[arb, arb]]:
    highest = {
        float(line[0]): line for line in sorted(lines, key=lambda line: tuple(map(float, line)))
    }
    hull: list[tuple[arb, arb]] = []
    for line in highest.values():
        while len(hull) > 1 and _crossing(hull[-2], line) <= _crossing(hull[-2], hull[-1]):
            hull.pop()
        hull.append(line)
    return hull


def _crossing(flatter: tuple[arb, arb], steeper: tuple[arb, arb]) -> float:
    return float((flatter[1] - steeper[1]) / (steeper[0] - flatter[0]))
