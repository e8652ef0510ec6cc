"""The optimum that formulas and solvers are held to, from a program that none of our solvers uses.

At each accuracy g, the least that a release can cost the user is a linear program, written here by
hand with the adversary's knapsack replaced by its dual:

    h(g) = min  e·x + L·t + Σu    with  κ·x = g,  u_i + w_i·t ≥ C·λ_i·x_i − f_i,  t, u ≥ 0

h is convex and piecewise linear, so a few LPs find all of its vertices. On each piece σ(g) − h(g)
is largest at the start or at its one peak. Without release costs and fees h is C times the least
leak, and one tracing answers every price.
"""

import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.errors import SolverError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage
from privgame.models.maxmin.terms.function import SCurve
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.shared import exclusively, per_stage
from privgame.solvers.stage.problem import moved_inside
from privgame.solvers.stage.registry import choose
from privgame.solvers.stage.replies import best_reply
from privgame.solvers.stage.solver import ContextSolver, Solver, context_stage

_MOST_SENSORS, _MOST_COMBINATIONS = 300, 1024
_ROUNDING, _ON_A_LEVEL = 1e-13, 1e-9

Box = tuple[Floats, Floats]
Vertex = tuple[float, float, Floats]  # an accuracy, its cost, and the release


class CostCurve(NamedTuple):
    """The vertices of h, at least two, by rising accuracy."""

    quality: SCurve
    accuracies: Floats
    costs: Floats
    slopes: Floats
    releases: Floats

    def best(self, factor: float) -> tuple[Floats, float]:
        """The release that maximises σ(g) − factor·h(g), and that maximum."""
        starts, ends = self.accuracies[:-1], self.accuracies[1:]
        peaks = self.quality.where_slope_is(factor * self.slopes)
        tried = np.array([starts, np.minimum(np.maximum(peaks, starts), ends)])
        costs = self.costs[:-1] + self.slopes * (tried - starts)
        values = self.quality.values(tried) - factor * costs
        row, piece = divmod(int(values.argmax()), len(starts))
        width = ends[piece] - starts[piece]
        share = (tried[row, piece] - starts[piece]) / width if width > 0 else 0.0
        left, right = self.releases[piece : piece + 2]
        return left + share * (right - left), float(values[row, piece])


class ByAccuracy(ContextSolver):
    name = "by-accuracy"
    settings = (
        *("attack_costs", "at_least", "at_most", "levels", "min_accuracy", "max_leak"),
        *("release_costs", "leak_weights", "attack_fees", "quality"),
    )

    def declines(self, stage: BaseStage) -> str | None:
        return None if _taken(stage) else "it is too large, or has other settings"

    def best(self, stage: Stage, deadline: Deadline) -> Claim:
        release, value = _optimum(stage)
        return Claim(release, upper_bound=max(value, stage.payoff(release)) + _ROUNDING)


BY_ACCURACY = ByAccuracy()


def reference_for(stage: BaseStage, built_in_on_trial: bool = False) -> Solver:
    return choose(_wanted(stage, built_in_on_trial), stage)


def solve_by_program(game: MarkovGame, tolerance: float) -> Solution[MarkovPolicy]:
    """The Bellman loop, with the reference in every state: never the paper's closed form."""
    solver = _wanted(game.dynamics.stage(0))
    stages = map(game.dynamics.stage, range(len(game.dynamics)))
    if solver is BY_ACCURACY and any(_wanted(each) is not solver for each in set(stages)):
        solver = "highs"
    return solve_game(game, solver, tolerance)


def most_against(stage: BaseStage, attack: Floats, gap: float) -> Floats:
    """The user's best reply to an attack that is known."""
    taken = _taken(stage.replace(mixed=False))
    return (_optimum(taken, attack) if taken else best_reply(stage, attack, gap))[0]


def traced_once(stage: Stage) -> bool:
    """Whether the optimum at one more price costs no LP."""
    dear = {"levels", "release_costs", "attack_fees"}.intersection(stage.extensions)
    return not dear and _taken(stage) is not None


@per_stage
def least_leak(stage: Stage) -> CostCurve:
    """The least leak at each accuracy, with levels, costs, fees and constraints left out."""
    plain = stage.replace(price=1, release_costs=None, attack_fees=None)
    if (curve := _traced(plain, stage.box, None)) is None:
        raise SolverError(f"The reference found no feasible release of {stage!r}.")
    return curve


def _taken(stage: BaseStage) -> Stage | None:
    taken = context_stage(stage, ByAccuracy.settings)
    if taken is None or len(taken.weights) > _MOST_SENSORS:
        return None
    return taken if math.prod(map(len, taken.choices.values())) <= _MOST_COMBINATIONS else None


def _wanted(stage: BaseStage, built_in_on_trial: bool = False) -> Solver | str:
    """With levels `highs` is much faster, so it stands in unless it might judge itself."""
    if _taken(stage) and (built_in_on_trial or "levels" not in stage.extensions):
        return BY_ACCURACY
    return "highs" if context_stage(stage, stage.extensions) else "auto"


def _optimum(stage: Stage, attack: Floats | None = None) -> tuple[Floats, float]:
    """The best release and its payoff, against the best answer to it or against one attack."""
    stage = stage if stage.price >= 0 else stage.at_price(0.0)
    if attack is None and traced_once(stage):
        release, value = least_leak(stage).best(stage.price)
        return moved_inside(stage, release), value
    # Best first: a box whose continuous optimum lies between two levels is split there.
    waiting: list[tuple[float, int, Floats, Box]] = []
    boxes, order = [stage.box], itertools.count()
    while boxes:
        for box in boxes:
            if curve := _traced(stage, box, attack):
                release, value = curve.best(1.0)
                heapq.heappush(waiting, (-value, next(order), release, box))
        if not waiting:
            raise SolverError(f"The reference found no feasible release of {stage!r}.")
        negated, _, release, box = heapq.heappop(waiting)
        boxes = _split(stage, release, box)
    return moved_inside(stage, release), -negated


def _split(stage: Stage, release: Floats, box: Box) -> list[Box]:
    for sensor, levels in stage.choices.items():
        if np.abs(levels - release[sensor]).min() > _ON_A_LEVEL:
            above = np.searchsorted(levels, release[sensor])
            least, most = box[0].copy(), box[1].copy()
            most[sensor], least[sensor] = levels[above - 1 : above + 1]
            return [(box[0], most), (least, box[1])]
    return []


def _traced(stage: Stage, box: Box, attack: Floats | None) -> CostCurve | None:
    with exclusively():
        vertices = _Program(stage, box, attack).vertices()
    if not vertices:
        return None
    accuracies, costs, releases = map(np.array, zip(*vertices, strict=True))
    widths = np.diff(accuracies := np.maximum.accumulate(accuracies))
    slopes = np.diff(costs) / np.where(widths > 0, widths, np.inf)
    return CostCurve(stage.quality, accuracies, costs, slopes, releases)


class _Program:
    """The columns are x, then t and u, then a second t and u that bound the leak for `max_leak`."""

    def __init__(self, stage: Stage, box: Box, attack: Floats | None) -> None:
        import highspy

        from privgame.solvers.backends.highs import HIGHS_OPTIONS

        self._stage, self._box, self._attack = stage, box, attack
        count, zeros = len(stage.weights), np.zeros(len(stage.weights))
        self._outlay = zeros if stage.release_costs is None else stage.release_costs
        self._fees = zeros if stage.attack_fees is None else stage.attack_fees
        unit = stage.costs.max() or 1.0
        dual = np.column_stack([stage.costs / unit, np.eye(count)])
        budget, none = np.append(stage.power / unit, np.ones(count)), np.zeros(count + 1)
        # Rows are measured in leak, so that a high price does not swamp the LP's tolerance.
        per_leak, exposed = max(stage.price, 1.0), np.diag(stage.exposures)
        blocks = [[stage.weights, none, none], [-stage.price / per_leak * exposed, dual, 0 * dual]]
        floors = [stage.min_accuracy or 0.0, *-self._fees / per_leak]
        if stage.max_leak is not None:
            blocks += [[-exposed, 0 * dual, dual], [zeros, none, -budget]]
            floors += [*zeros, -stage.max_leak]
        if attack is None:
            self._costs = np.hstack([self._outlay, per_leak * budget, none])
        else:
            self._costs = np.hstack([self._outlay + stage.price * exposed @ attack, none, none])
        matrix = np.block(blocks)
        self._accuracy, self._floor = matrix[0], floors[0]

        self._highs = highs = highspy.Highs()
        for option in HIGHS_OPTIONS.items():
            highs.setOptionValue(*option)
        highs.addVars(count, *box)
        highs.addVars(2 * len(none), np.zeros(2 * len(none)), np.full(2 * len(none), np.inf))
        for floor, row in zip(floors, matrix, strict=True):
            (columns,) = row.nonzero()
            highs.addRow(floor, np.inf, len(columns), columns, row[columns])

    def vertices(self) -> list[Vertex]:
        """Between two vertices, one LP finds the point that lies furthest below their chord."""
        costs, size = self._costs, np.abs(self._costs).max() or 1.0
        if (first := self._vertex(costs / size)) is None:
            return []
        top = self._vertex(-self._accuracy) or first
        self._highs.changeRowBounds(0, top[0], np.inf)
        done, ahead = [first], [self._vertex(costs / size) or top]
        self._highs.changeRowBounds(0, self._floor, np.inf)
        while ahead:
            (low, cheap, _), (high, dear, _) = done[-1], ahead[-1]
            if high - low > _ROUNDING and dear > cheap:
                slope = max((dear - cheap) / (high - low), 1e-9 * size)
                accuracy, cost, _ = found = self._vertex(costs / slope - self._accuracy) or done[-1]
                if low < accuracy < high and accuracy - low - (cost - cheap) / slope > _ROUNDING:
                    ahead.append(found)
                    continue
            done.append(ahead.pop())
        return done

    def _vertex(self, costs: Floats) -> Vertex | None:
        """The accuracy and the cost are recomputed from the release."""
        highs, stage = self._highs, self._stage
        highs.changeColsCost(len(costs), np.arange(len(costs)), costs)
        highs.run()
        if highs.getModelStatus().name not in ("kOptimal", "kInfeasible"):
            highs.clearSolver()
            highs.run()
        if highs.getModelStatus().name != "kOptimal":
            return None
        release = np.clip(highs.getSolution().col_value[: len(stage.weights)], *self._box)
        attack = stage.answer_to(release) if self._attack is None else self._attack
        cost = self._outlay @ release - self._fees @ attack
        cost += stage.price * stage.leak_against(release, attack)
        return stage.accuracy(release), float(cost), release
