"""The closed form of the paper's stage game. It shares no optimisation code with the programs.

At a given accuracy g the leak is least when z_i = min(κ_i, χ): water-filling. That least leak b(g)
is convex and piecewise linear, with a knot wherever χ passes a weight, and slope min(L, m)/m while
m sensors are below their cap. None of this depends on the price C.

Below η the payoff σ(g) − C·b(g) is convex on each piece, so only knots compete. Above η it is
concave, and peaks at a knot or where σ(g) = (1 + √(1 − 4·C·slope/θ))/2.
"""

import math
from bisect import bisect_right
from functools import cached_property

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.context.stage import Stage
from privgame.models.maxmin.results import Claim, Sweep
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.blocks import Optima, in_blocks
from privgame.solvers.stage.solver import ContextSolver


class WaterFilling:
    """The knots of one stage, from which the answer at any price is a search."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        caps, counts = np.unique(stage.weights[stage.weights > 0], return_counts=True)
        rising = counts[::-1].cumsum()[::-1]
        # Piece j runs from knot j to knot j + 1, with rising[j] sensors below their cap.
        self.levels = np.concatenate([[0.0], caps])
        steps = np.diff(self.levels)
        self.accuracies = np.concatenate([[0.0], np.cumsum(rising * steps)])
        self.accuracies[-1] = 1.0
        attacked = np.minimum(stage.power, rising)
        self.leaks = np.concatenate([[0.0], np.cumsum(attacked * steps)])
        self.slopes = attacked / rising
        self._divisors = np.where(stage.weights > 0, stage.weights, 1.0)
        self._qualities = stage.quality.values(self.accuracies)

        # The pieces that reach above η, cut at η. Piece j is entered below the price entries[j].
        below = int(np.searchsorted(self.accuracies, stage.threshold, "right"))
        self._first = min(below, len(caps)) - 1
        starts = np.maximum(self.accuracies[self._first : -1], stage.threshold)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            entries = stage.quality.slopes(starts) / self.slopes[self._first :]
        self._negated_entries = np.maximum.accumulate(-np.nan_to_num(entries, nan=np.inf))
        self._entry_list = self._negated_entries.tolist()

    def best(self, prices: Floats) -> Optima:
        """The optimal accuracy, its leak and the value, at each of these prices of 0 or more."""
        theta, eta = self._stage.steepness, self._stage.threshold
        entered = np.searchsorted(self._negated_entries, -prices, "right")
        piece = self._first + np.maximum(entered - 1, 0)
        start, slope = self.accuracies[piece], self.slopes[piece]
        with np.errstate(divide="ignore", over="ignore"):
            ratio = np.minimum(prices * slope * (4 / theta), 1.0)
            # The log-odds of (1 + √(1 − ratio))/2, arranged to keep their digits at a tiny ratio.
            peak = eta + np.log((1 + np.sqrt(1 - ratio)) ** 2 / ratio) / theta
        accuracy = np.clip(peak, start, self.accuracies[piece + 1])
        leak = self.leaks[piece] + slope * (accuracy - start)
        value = self._stage.quality.values(accuracy) - prices * leak

        knots, negated_switches = self._low_knots
        knot = knots[np.searchsorted(negated_switches, -prices)]
        low_leak = self.leaks[knot]
        low_value = self._qualities[knot] - prices * low_leak
        low = low_value > value
        accuracy = np.where(low, self.accuracies[knot], accuracy)
        return accuracy, np.where(low, low_leak, leak), np.maximum(low_value, value)

    def best_at(self, price: float) -> tuple[float, float]:
        """The accuracy and the value of `best` for one price, without the cost of arrays."""
        stage, (knots, negated_switches) = self._stage, self._low_knots
        piece = self._first + max(bisect_right(self._entry_list, -price) - 1, 0)
        start, end = self.accuracies.item(piece), self.accuracies.item(piece + 1)
        base, slope = self.leaks.item(piece), self.slopes.item(piece)
        accuracy = min(max(stage.quality.peak(price * slope), start), end)
        value = stage.quality.at(accuracy) - price * (base + slope * (accuracy - start))
        knot = knots.item(negated_switches.searchsorted(-price))
        low_value = self._qualities.item(knot) - price * self.leaks.item(knot)
        return (self.accuracies.item(knot), low_value) if low_value > value else (accuracy, value)

    def release(self, accuracy: Floats | float) -> Floats:
        """Water-filling: the release with the least leak at each accuracy."""
        level = np.asarray(np.interp(accuracy, self.accuracies, self.levels))[..., None]
        return np.asarray(np.minimum(self._stage.weights, level) / self._divisors)

    def rounding(self, price: float) -> float:
        """A margin for rounding up to this price, mostly that of g, which slopes magnify."""
        theta = self._stage.steepness
        return 1e-13 * (1 + min(max(price, 0.0), theta / 4)) + 1e-15 * theta

    @cached_property
    def _low_knots(self) -> tuple[Integers, Floats]:
        """The knots up to η that are best at some price, and minus the prices where they switch.

        They are the upper hull of the points (leak, quality).
        """
        low = slice(1, self._first + 1)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            gains = (self._qualities[low] - self._qualities[0]) / self.leaks[low]
        # No knot before the one that gains most for its leak is on the hull.
        second = 1 + int(gains.argmax()) if self._first else 1
        leak, quality = self.leaks.item, self._qualities.item
        hull, negated_switches = [0], [-math.inf]
        for knot in range(second, self._first + 1):
            while True:
                spent, gained = leak(knot) - leak(hull[-1]), quality(knot) - quality(hull[-1])
                negated = -gained / spent if spent > 0 else -math.inf
                if len(hull) == 1 or negated > negated_switches[-1]:
                    break
                hull.pop()
                negated_switches.pop()
            hull.append(knot)
            negated_switches.append(negated)
        return np.array(hull), np.array(negated_switches[1:])


water_filling = per_stage(WaterFilling)


class ClosedForm(ContextSolver):
    name = "closed-form"
    summary = "water-filling"
    accepts = "the paper's maximin game"

    def best(self, stage: Stage, deadline: Deadline) -> Claim:
        filling = water_filling(stage)
        accuracy, value = filling.best_at(max(stage.price, 0.0))
        return Claim(filling.release(accuracy), upper_bound=value + filling.rounding(stage.price))

    def sweep(self, stage: Stage, prices: Floats, gap: float, deadline: Deadline) -> Sweep:  # type: ignore[override]
        filling, charged = water_filling(stage), np.maximum(prices, 0.0)
        accuracies, leaks, values = in_blocks(filling.best, charged)
        bounds = values + filling.rounding(charged.max(initial=0.0))
        return Sweep(prices, values, values, bounds, accuracies, leaks * (prices > 0), self.name)
