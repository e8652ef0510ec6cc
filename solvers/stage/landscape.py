"""A stage seen whole, for plots: its payoff along the accuracy, and its answer along the price."""

from itertools import pairwise
from typing import cast

import numpy as np

from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats, Integers
from privgame.models.context.stage import ContextResult, Stage
from privgame.models.maxmin.results import mean_release
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.closed_form import ClosedForm, water_filling
from privgame.solvers.stage.frontier import Frontier, least_leak
from privgame.solvers.stage.leak_curve import LeakCurve, accuracy_range
from privgame.solvers.stage.problem import problem_of
from privgame.solvers.stage.registry import choose
from privgame.solvers.stage.relaxation import Route, started

_SMALLEST_JUMP = 0.01
_FADED = 0.15
_CURVE_POINTS = 401
_SAMPLED_POINTS = 101
_FIRST_PRICES = 33
_HIGHEST_PRICE = 1024.0


def peaks(values: Floats) -> Integers:
    """The places of the local optima, which include an end that the values fall away from."""
    # Only steps above rounding count, so that a flat stretch is one level.
    steps = np.diff(values, prepend=-np.inf, append=-np.inf)
    moves = np.flatnonzero(np.abs(steps) > 1e-13)
    rising = steps[moves] > 0
    return moves[:-1][rising[:-1] & ~rising[1:]]


def payoffs(stage: Stage) -> tuple[Floats, Floats, bool]:
    """Rising accuracies, the best payoff at each, and whether there are gaps between them."""
    stage, price = stage.replace(mixed=False), max(stage.price, 0.0)
    if (curve := _least_leak(stage)) is None:
        return _solved_payoffs(stage)
    # Every local optimum is a knot or the one peak of a piece, so all of them are points.
    knots = curve.accuracies
    tops = np.clip(stage.quality.where_slope_is(price * curve.slopes), knots[:-1], knots[1:])
    grid = np.linspace(knots[0], knots[-1], _CURVE_POINTS)
    accuracies = np.unique(np.concatenate([grid, knots, tops]).round(12))
    leaks = np.interp(accuracies, knots, curve.leaks)
    return accuracies, stage.quality.values(accuracies) - price * leaks, False


def only_leaks_cost(stage: Stage) -> bool:
    """Whether the best release of an accuracy is the one that leaks least, at every price."""
    return stage.release_costs is None and stage.attack_fees is None


def price_path(stage: Stage, up_to: float | None) -> tuple[list[ContextResult], list[float]]:
    """Answers at rising prices, and the prices at which 0.01 or more of the signal jumps.

    By default they run to a little past the price from which the answer stays the same.
    Halving a range whose ends differ either smooths a change out or pins a jump down. If only leaks
    cost, the best accuracy never rises with the price, so a range whose ends agree hides nothing.
    With release costs or fees it may rise, and signal may move between sensors while it stays.
    """
    solver = choose("auto", stage, prices=4 * _FIRST_PRICES)

    def at(price: float) -> ContextResult:
        return cast(ContextResult, solver.solve(stage.at_price(price)))

    def differ(first: ContextResult, second: ContextResult, by: float = _SMALLEST_JUMP) -> bool:
        if only_leaks_cost(stage):
            return first.accuracy - second.accuracy >= by
        moved = np.abs(mean_release(first.draws) - mean_release(second.draws))
        return stage.accuracy(moved) >= by

    if up_to is None:
        last, up_to = at(_HIGHEST_PRICE), 1.0
        # With fees the release only tends to its last, in a long tail that would hide the rest.
        tail = _SMALLEST_JUMP if stage.attack_fees is None else _FADED
        while up_to < _HIGHEST_PRICE and differ(at(up_to), last, tail):
            up_to *= 2
        up_to *= 1.25
    # At a price of exactly 0 the adversary stays away, which would draw a leak of 0.
    ahead = [at(price) for price in np.linspace(up_to, up_to * 1e-6, _FIRST_PRICES).tolist()]
    results, switches = [ahead.pop()], []
    while ahead:
        low, high = results[-1].stage.price, ahead[-1].stage.price
        jumps = differ(results[-1], ahead[-1])
        if jumps and high - low > 1e-6 * high:
            ahead.append(at((low + high) / 2))
            continue
        switches += [(low + high) / 2] * jumps
        results.append(ahead.pop())
    return results, switches


def _least_leak(stage: Stage) -> LeakCurve | None:
    if ClosedForm().declines(stage) is None:
        filling = water_filling(stage)
        return LeakCurve(stage.quality, filling.accuracies, filling.leaks)
    return least_leak(stage, Deadline()) if Frontier().declines(stage) is None else None


def _solved_payoffs(stage: Stage) -> tuple[Floats, Floats, bool]:
    """The optimum, and the release that costs least in each narrow range of accuracies."""
    releases = [choose("auto", stage).solve(stage).release]
    edges = np.linspace(*accuracy_range(stage), _SAMPLED_POINTS).tolist()
    problem = problem_of(stage.at_price(1.0) if only_leaks_cost(stage) else stage)
    with started(problem, Route()) as built:
        for low, high in pairwise([*edges, edges[-1]]):
            if (point := built.feasible(built.solve([Envelope.line(low, high, 0.0)]))) is not None:
                releases.append(problem.action(point))
    found = [each for each in releases if each is not None]
    accuracies, first = np.unique(np.round([*map(stage.accuracy, found)], 9), return_index=True)
    values = np.array([stage.payoff(found[at]) for at in first])
    return accuracies, values, bool(problem.form.user.integer.any())
