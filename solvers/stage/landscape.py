"""A stage seen whole, for plots: its payoff along the accuracy, and its answer along the price."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats, Integers
from privgame.models.context.results import StageResult
from privgame.models.context.stage import Stage
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.closed_form import ClosedForm, water_filling
from privgame.solvers.stage.feasibility import accuracy_range
from privgame.solvers.stage.frontier import Frontier, least_leak
from privgame.solvers.stage.leak_curve import LeakCurve
from privgame.solvers.stage.problem import problem_of
from privgame.solvers.stage.registry import choose
from privgame.solvers.stage.relaxation import Route, relaxation

_SMALLEST_JUMP = 0.01
_CURVE_POINTS = 401
_SAMPLED_POINTS = 101
_FIRST_PRICES = 33
_HIGHEST_PRICE = 1024.0


@dataclass(frozen=True, eq=False)
class Payoffs:
    """The least leak, and so the best payoff, at rising accuracies.

    With integer variables the points are samples: some accuracies between them cannot be reached.
    """

    accuracies: Floats
    leaks: Floats
    values: Floats
    sampled: bool

    @property
    def peaks(self) -> Integers:
        """The places of the local optima, which include an end that the payoff falls away from."""
        # Only steps above rounding count, so that a flat stretch is one level.
        steps = np.diff(self.values, prepend=-np.inf, append=-np.inf)
        moves = np.flatnonzero(np.abs(steps) > 1e-13)
        rising = steps[moves] > 0
        return moves[:-1][rising[:-1] & ~rising[1:]]


def payoffs(stage: Stage) -> Payoffs:
    stage, price = stage.replace(mixed=False), max(stage.price, 0.0)
    curve = _least_leak(stage)
    if curve is None:
        accuracies, leaks = _sampled_leaks(stage)
    else:
        # Every local optimum is a knot or the one peak of a piece, so all of them are points.
        knots = curve.accuracies
        peaks = np.clip(stage.quality.where_slope_is(price * curve.slopes), knots[:-1], knots[1:])
        grid = np.linspace(knots[0], knots[-1], _CURVE_POINTS)
        accuracies = np.unique(np.concatenate([grid, knots, peaks]).round(12))
        leaks = np.interp(accuracies, knots, curve.leaks)
    values = stage.quality.values(accuracies) - price * leaks
    return Payoffs(accuracies, leaks, values, sampled=curve is None)


class PricePath(NamedTuple):
    """Answers at rising prices, and the prices where the accuracy jumps by 0.01 or more."""

    results: list[StageResult]
    switches: list[float]


def price_path(stage: Stage, up_to: float | None = None) -> PricePath:
    """By default, up to a little past the price from which the answer stays the same.

    The best accuracy never rises with the price. So a range whose ends agree hides nothing, and
    halving the others either smooths a drop out or pins a jump down.
    """
    solver = choose("auto", stage, prices=4 * _FIRST_PRICES)

    def at(price: float) -> StageResult:
        return solver.solve(stage.at_price(price))

    if up_to is None:
        floor, up_to = at(_HIGHEST_PRICE).accuracy + _SMALLEST_JUMP, 1.0
        while up_to < _HIGHEST_PRICE and at(up_to).accuracy > floor:
            up_to *= 2
        up_to *= 1.25
    # At a price of exactly 0 the adversary stays away, which would draw a leak of 0.
    ahead = [at(price) for price in np.linspace(up_to, up_to * 1e-6, _FIRST_PRICES).tolist()]
    results, switches = [ahead.pop()], []
    while ahead:
        low, high = results[-1].stage.price, ahead[-1].stage.price
        drops = results[-1].accuracy - ahead[-1].accuracy >= _SMALLEST_JUMP
        if drops and high - low > 1e-6 * high:
            ahead.append(at((low + high) / 2))
            continue
        switches += [(low + high) / 2] * drops
        results.append(ahead.pop())
    return PricePath(results, switches)


def _least_leak(stage: Stage) -> LeakCurve | None:
    if ClosedForm().declines(stage) is None:
        filling = water_filling(stage)
        return LeakCurve(stage.quality, filling.accuracies, filling.leaks)
    return least_leak(stage, Deadline()) if Frontier().declines(stage) is None else None


def _sampled_leaks(stage: Stage) -> tuple[Floats, Floats]:
    """The optimum, and the release with the least leak in each narrow range of accuracies."""
    releases = [choose("auto", stage).solve(stage).release]
    edges = np.linspace(*accuracy_range(stage), _SAMPLED_POINTS).tolist()
    problem = problem_of(stage.at_price(1.0))
    with relaxation(stage, Route()) as built:
        built.start(problem)
        for low, high in pairwise([*edges, edges[-1]]):
            point = built.solve([Envelope.line(low, high, 0.0)]).point
            if point is not None and (point := problem.settled(point)) is not None:
                releases.append(problem.play(point))
    found = [each for each in releases if each is not None]
    accuracies, first = np.unique(np.round([*map(stage.accuracy, found)], 9), return_index=True)
    return accuracies, np.array([*map(stage.leak, found)])[first]
