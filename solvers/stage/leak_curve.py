"""A convex, piecewise-linear leak as a function of accuracy, and the best accuracy on it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.context.stage import Stage
from privgame.models.maxmin.terms.function import SCurve
from privgame.solvers.stage.blocks import Optima, in_blocks

_DIRECT_WORK = 4096  # pairs of a price and a piece that are simply all tried
_THINNING = 32


@dataclass(frozen=True, eq=False)
class LeakCurve:
    """The vertices, at least two, in rising order of accuracy."""

    quality: SCurve
    accuracies: Floats
    leaks: Floats

    @classmethod
    def under_attacks(cls, stage: Stage, attacks: list[Floats]) -> Self:
        """A curve that no feasible release's leak is below, since leak ≥ y·z for every attack y."""
        lines = [(0.0, 0.0), *(line for attack in attacks for line in _lines_of(stage, attack))]
        hull: list[tuple[float, float]] = []
        for line in sorted(dict(sorted(lines)).items()):
            while len(hull) > 1 and _crossing(hull[-2], line) <= _crossing(hull[-2], hull[-1]):
                hull.pop()
            hull.append(line)
        slopes, intercepts = np.array(hull).T
        low, high = accuracy_range(stage)
        if stage.max_leak is not None:
            rising = slopes > 0
            reach = (stage.max_leak - intercepts[rising]) / slopes[rising]
            high = max(low, float(reach.min(initial=high)))
        corners = [_crossing(*pair) for pair in pairwise(hull)]
        accuracies = np.array([low, *(each for each in corners if low < each < high), high])
        leaks = (np.outer(accuracies, slopes) + intercepts).max(axis=1)
        return cls(stage.quality, accuracies, leaks)

    @cached_property
    def slopes(self) -> Floats:
        widths = np.diff(self.accuracies)
        return np.divide(np.diff(self.leaks), widths, out=np.zeros(len(widths)), where=widths > 0)

    def best(self, prices: Floats) -> Optima:
        """The optimal accuracy, its leak and the value, at each of these prices of 0 or more."""
        if len(prices) == 1:  # Trying every piece has found the answer, with no second pass.
            accuracies, leaks, values = self._best_on(np.arange(len(self.slopes)), prices)
            winner = values.argmax(axis=0, keepdims=True)
            return accuracies[winner], leaks[winner], values[winner]
        return in_blocks(self._best_on, self._winning_pieces(prices), prices)

    def switching_prices(self) -> Floats:
        """The prices at which the best accuracy reaches a vertex, leaves one, or jumps."""

        def regimes(prices: Floats) -> Integers:
            best, knots = self.best(prices)[0], self.accuracies
            return knots.searchsorted(best) + knots.searchsorted(best, "right")

        grid = np.geomspace(1e-9, 1e9, 4000)
        seen = regimes(grid)
        changes = np.flatnonzero(np.diff(seen))
        low, high = grid[changes], grid[changes + 1]
        for _ in range(32):
            middle = (low + high) / 2
            same = regimes(middle) == seen[changes]
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        return np.asarray(high, dtype=np.float64)

    def _winning_pieces(self, prices: Floats) -> Integers:
        """The best accuracy never rises with the price, so a sample of prices brackets the rest."""
        pieces = np.arange(len(self.slopes))
        if len(prices) * len(pieces) <= _DIRECT_WORK or len(prices) <= _THINNING:
            return np.asarray(self._best_on(pieces, prices[:, None])[2].argmax(axis=1))
        ordered = np.sort(prices)
        sample = np.append(ordered[::_THINNING], ordered[-1])
        winners = self._winning_pieces(sample)
        # Only the sampled prices next to a change of winner bracket anything.
        changes = np.flatnonzero(np.diff(winners))
        kept = np.unique(np.concatenate([[0, len(sample) - 1], changes, changes + 1]))
        sample, winners = sample[kept], winners[kept]
        above = np.maximum(np.searchsorted(sample, prices), 1)
        best = np.minimum(winners[:-1], winners[1:])[above - 1]
        last = np.maximum(winners[:-1], winners[1:])[above - 1]
        open_ = np.flatnonzero(last > best)
        trial, values = best[open_], np.full(len(open_), -np.inf)
        while len(open_):
            tried = self._best_on(trial, prices[open_])[2]
            better = tried > values
            best[open_[better]] = trial[better]
            more = trial < last[open_]
            open_, trial, values = open_[more], trial[more] + 1, np.maximum(tried, values)[more]
        return np.asarray(best)

    def _best_on(self, piece: Integers, prices: Floats) -> Optima:
        """On one piece the payoff is convex and then concave: its start or its one peak wins."""
        start, slope, base = self.accuracies[piece], self.slopes[piece], self.leaks[piece]
        end = self.accuracies[piece + 1]
        peak = np.clip(self.quality.where_slope_is(prices * slope), start, end)
        leak = base + slope * (peak - start)
        at_peak = self.quality.values(peak) - prices * leak
        at_start = self._qualities[piece] - prices * base
        stays = at_start > at_peak
        accuracy = np.where(stays, start, peak)
        return accuracy, np.where(stays, base, leak), np.maximum(at_start, at_peak)

    @cached_property
    def _qualities(self) -> Floats:
        return self.quality.values(self.accuracies)


def accuracy_range(stage: Stage) -> tuple[float, float]:
    """Accuracies that no feasible release lies outside."""
    low, high = (min(stage.accuracy(bound), 1.0) for bound in stage.box)
    return min(max(low, stage.min_accuracy or 0.0), high), high


def _lines_of(stage: Stage, attack: Floats) -> list[tuple[float, float]]:
    """(slope, intercept) of each piece of the least y·z, which fills the least attacked first."""
    least, most = (stage.weights * bound for bound in stage.box)
    slopes, groups = np.unique(attack, return_inverse=True)
    rooms = np.bincount(groups, weights=most - least)
    accuracies = least.sum() + np.concatenate([[0.0], np.cumsum(rooms)[:-1]])
    leaks = attack @ least + np.concatenate([[0.0], np.cumsum(slopes * rooms)[:-1]])
    return list(zip(slopes.tolist(), (leaks - slopes * accuracies).tolist(), strict=True))


def _crossing(flatter: tuple[float, float], steeper: tuple[float, float]) -> float:
    return (flatter[1] - steeper[1]) / (steeper[0] - flatter[0])
