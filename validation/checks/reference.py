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
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats
from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.models.errors import SolverError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.loop import Loop
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.shared import exclusively, per_stage
from privgame.solvers.stage.context_problem import moved_inside
from privgame.solvers.stage.registry import BUILT_IN, choose
from privgame.solvers.stage.replies import best_reply
from privgame.solvers.stage.solver import Solver, beyond_settings

_TAKES = (
    *("attack_costs", "at_least", "at_most", "levels", "min_accuracy", "max_leak"),
    *("release_costs", "leak_weights", "attack_fees", "quality"),
)
_MOST_SENSORS, _MOST_COMBINATIONS = 300, 1024
_ROUNDING, _ON_A_LEVEL = 1e-13, 1e-9

Box = tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class CostCurve:
    """The vertices of h, at least two, by rising accuracy."""

    stage: Stage
    accuracies: Floats
    costs: Floats
    slopes: Floats
    releases: Floats

    def best(self, factor: float) -> tuple[Floats, float]:
        """The release that maximises σ(g) − factor·h(g), and that maximum."""
        quality, starts, ends = self.stage.quality, self.accuracies[:-1], self.accuracies[1:]
        peaks = np.minimum(np.maximum(quality.where_slope_is(factor * self.slopes), starts), ends)
        tried = np.array([starts, peaks])
        values = quality.values(tried) - factor * (self.costs[:-1] + self.slopes * (tried - starts))
        row, piece = divmod(int(values.argmax()), len(starts))
        width = ends[piece] - starts[piece]
        share = (tried[row, piece] - starts[piece]) / width if width > 0 else 0.0
        left, right = self.releases[piece : piece + 2]
        return left + share * (right - left), float(values[row, piece])


class ByAccuracy(Solver):
    name = "by-accuracy"
    summary = "the least cost of each accuracy, by hand-written LPs"
    accepts = "the context game, maximin, without constraints in code"

    def declines(self, stage: BaseStage) -> str | None:
        if reason := beyond_settings(stage, _TAKES):
            return reason
        assert isinstance(stage, Stage)
        combinations = math.prod(map(len, stage.choices.values()))
        large = len(stage.weights) > _MOST_SENSORS or combinations > _MOST_COMBINATIONS
        return "it has too many sensors or levels" if large else None

    def answer(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        assert isinstance(stage, Stage)
        release, value = optimum(stage)
        return Claim(release, upper_bound=max(value, stage.payoff(release)) + _ROUNDING)


BY_ACCURACY = ByAccuracy()


class Reference(Solver):
    """`reference_for` as one solver."""

    name, summary, accepts = "reference", "what solvers are held to", "every game"

    def declines(self, stage: BaseStage) -> str | None:
        return None

    def answer(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        return reference_for(stage, built_in_on_trial=True).answer(stage, gap, deadline)


def reference_for(stage: BaseStage, built_in_on_trial: bool = False) -> Solver:
    """With levels `highs` is much faster, so it stands in unless it might judge itself."""
    slow = "levels" in stage.extensions and not built_in_on_trial
    if not (slow or BY_ACCURACY.declines(stage)):
        return BY_ACCURACY
    return choose("auto" if "declared" in stage.extensions else "highs", stage)


def second_opinion(stage: BaseStage, first: str) -> Solver | None:
    """A solver other than the one of that name, which may find a better action."""
    highs = BUILT_IN["highs"]
    return None if first == highs.name or highs.declines(stage) else highs


def solve_by_program(
    game: MarkovGame, tolerance: float, solver: object = None
) -> Solution[MarkovPolicy]:
    """The Bellman loop, with the reference in every state: never the paper's closed form."""
    if not isinstance(game, Game):
        return solve_game(game, "auto", tolerance)
    chosen = {reference_for(stage) for stage, _ in game.stage_groups}
    solver = solver or (chosen.pop() if len(chosen) == 1 else "highs")
    return solve_game(game, solver, tolerance, loop=Loop.POLICY_ITERATION)


def traced_once(stage: Stage) -> bool:
    """Whether the optimum at one more price costs no LP."""
    dear = {"levels", "release_costs", "attack_fees"}.intersection(stage.extensions)
    return not dear and BY_ACCURACY.declines(stage) is None


def optimum(stage: Stage, attack: Floats | None = None) -> tuple[Floats, float]:
    """The best release and its payoff, against the best answer to it or against one attack."""
    stage = stage if stage.price >= 0 else stage.at_price(0.0)
    if attack is None and traced_once(stage):
        release, value = least_leak(stage).best(stage.price)
        return moved_inside(stage, release), value
    # Best first: a box whose continuous optimum lies between two levels is split there.
    waiting: list[tuple[float, int, Floats, Box]] = []
    boxes, order = [stage.box], itertools.count()
    while True:
        for box in boxes:
            if curve := _Program(stage, box, attack).traced():
                release, value = curve.best(1.0)
                heapq.heappush(waiting, (-value, next(order), release, box))
        if not waiting:
            raise SolverError(f"The reference found no feasible release of {stage!r}.")
        negated, _, release, box = heapq.heappop(waiting)
        if not (boxes := _split(stage, release, box)):
            return moved_inside(stage, release), -negated


def most_against(stage: BaseStage, attack: Floats, gap: float) -> Floats:
    """The user's best reply to an attack that is known."""
    if isinstance(stage, Stage) and BY_ACCURACY.declines(stage.replace(mixed=False)) is None:
        return optimum(stage, attack)[0]
    return best_reply(stage, attack, gap)[0]


@per_stage
def least_leak(stage: Stage) -> CostCurve:
    """The least leak at each accuracy, with levels, costs, fees and constraints left out."""
    plain = stage.replace(price=1, release_costs=None, attack_fees=None)
    if (curve := _Program(plain, stage.box, None).traced()) is None:
        raise SolverError(f"The reference found no feasible release of {stage!r}.")
    return curve


def _split(stage: Stage, release: Floats, box: Box) -> list[Box]:
    for sensor, levels in stage.choices.items():
        if np.abs(levels - release[sensor]).min() > _ON_A_LEVEL:
            above = int(np.searchsorted(levels, release[sensor]))
            least, most = box[0].copy(), box[1].copy()
            most[sensor], least[sensor] = levels[above - 1 : above + 1]
            return [(box[0], most), (least, box[1])]
    return []


class _Program:
    """The columns are x, then t and u, then a second t and u that bound the leak for `max_leak`."""

    def __init__(self, stage: Stage, box: Box, attack: Floats | None) -> None:
        self._stage, self._box, self._attack = stage, box, attack
        count, zeros = len(stage.weights), np.zeros(len(stage.weights))
        self._outlay = zeros if stage.release_costs is None else stage.release_costs
        self._fees = zeros if stage.attack_fees is None else stage.attack_fees
        unit = stage.costs.max() or 1.0
        dual = np.column_stack([stage.costs / unit, np.eye(count)])
        budget = np.append(stage.power / unit, np.ones(count))
        # Rows are measured in leak, so that a high price does not swamp the LP's tolerance.
        per_leak = max(stage.price, 1.0)
        exposed, idle = np.diag(stage.exposures), np.zeros_like(dual)
        blocks = [
            [stage.weights, 0 * budget, 0 * budget],
            [-stage.price / per_leak * exposed, dual, idle],
        ]
        floors: list[ArrayLike] = [[stage.min_accuracy or 0.0], -self._fees / per_leak]
        if stage.max_leak is not None:
            blocks += [[-exposed, idle, dual], [zeros, 0 * budget, -budget]]
            floors += [zeros, [-stage.max_leak]]
        self._rows = np.vstack([np.hstack(each) for each in blocks])
        self._floors = np.hstack(floors)
        self._costs = np.hstack([self._outlay, per_leak * budget, 0 * budget])
        if attack is not None:
            direct = self._outlay + stage.price * stage.exposures * attack
            self._costs = np.hstack([direct, 0 * budget, 0 * budget])

    def traced(self) -> CostCurve | None:
        """Between two vertices, one LP finds the point that lies furthest below their chord."""
        with exclusively():
            self._load()
            accuracy, size = self._rows[0], np.abs(self._costs).max() or 1.0
            if (first := self._vertex(self._costs / size)) is None:
                return None
            top = self._vertex(-accuracy) or first
            self._highs.changeRowBounds(0, top[0], np.inf)
            done, ahead = [first], [self._vertex(self._costs / size) or top]
            self._highs.changeRowBounds(0, self._floors[0], np.inf)
            while ahead:
                (low, cheap, _), (high, dear, _) = done[-1], ahead[-1]
                if high - low > _ROUNDING and dear > cheap:
                    slope = max((dear - cheap) / (high - low), 1e-9 * size)
                    found = self._vertex(self._costs / slope - accuracy)
                    inside = found is not None and low < found[0] < high
                    if found and inside and found[0] - low - (found[1] - cheap) / slope > _ROUNDING:
                        ahead.append(found)
                        continue
                done.append(ahead.pop())
        accuracies, costs, releases = map(np.array, zip(*done, strict=True))
        accuracies = np.maximum.accumulate(accuracies)
        widths = np.diff(accuracies)
        slopes = np.divide(np.diff(costs), widths, out=np.zeros(len(widths)), where=widths > 0)
        return CostCurve(self._stage, accuracies, costs, slopes, releases)

    def _load(self) -> None:
        import highspy

        self._highs = highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("presolve", "off")
        highs.setOptionValue("small_matrix_value", 1e-12)
        for side in ("primal", "dual"):
            highs.setOptionValue(f"{side}_feasibility_tolerance", 1e-10)
        (height, width), (least, most) = self._rows.shape, self._box
        duals = np.zeros(width - len(least))
        highs.addVars(width, np.append(least, duals), np.append(most, duals + np.inf))
        rows, columns = self._rows.nonzero()
        starts, entries = np.searchsorted(rows, np.arange(height)), self._rows[rows, columns]
        ceilings = np.full(height, np.inf)
        highs.addRows(height, self._floors, ceilings, len(entries), starts, columns, entries)

    def _vertex(self, costs: Floats) -> tuple[float, float, Floats] | None:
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
