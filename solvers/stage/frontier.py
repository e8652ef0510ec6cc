"""The least leak at each accuracy does not depend on the price: trace it once, by parametric LPs.

Between two known vertices, one LP finds the release that lies furthest below their chord. If there
is none, the chord is a piece of the frontier. After that every price is array work.
"""

from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats
from privgame.models.context.settings import FURTHER
from privgame.models.context.stage import Stage
from privgame.models.errors import SolverError
from privgame.models.maxmin.form import Structure
from privgame.models.maxmin.results import Claim, Sweep
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.backends.run import MARGINS
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import exclusively, per_stage
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.leak_curve import LeakCurve
from privgame.solvers.stage.problem import problem_of
from privgame.solvers.stage.relaxation import Relaxation, Route, compact_program
from privgame.solvers.stage.solver import ContextSolver, Solver

_ROUNDING = 1e-14
_FLATTEST = 1e-9
_MARGIN = MARGINS["highs"]["highs"]


class _Vertex(NamedTuple):
    accuracy: float
    leak: float
    release: Floats


class Tracing:
    """A frontier being traced. A time limit leaves it unfinished, and a later call goes on."""

    def __init__(self, stage: Stage) -> None:
        feasible_point(stage)
        self._stage, self._built = stage, Relaxation(partial(compact_program, Route(lines=1)))
        first = self._solve(1.0, Envelope.line(0.0, 1.0, 0.0))[0]
        last = self._solve(0.0, Envelope.line(0.0, 1.0, 1.0))[0]
        # HiGHS can stall if only one release has that accuracy. The bound allows for a leakier end.
        with suppress(SolverError):
            last = self._solve(1.0, Envelope.line(min(last.accuracy, 1.0), 1.0, 0.0))[0]
        self._done, self._ahead = [first], [last if last.accuracy > first.accuracy else first]
        # How far the true frontier may lie from a finished piece: below it, and to its right.
        self._below = self._beside = 0.0
        self._publish()

    def advanced(self, deadline: Deadline) -> Self:
        if not self._ahead:
            return self
        self._built.backend.forget()
        while self._ahead and not deadline.passed:
            left, right = self._done[-1], self._ahead[-1]
            between = self._vertex_between(left, right)
            if between is None:
                self._done.append(self._ahead.pop())
            else:
                self._ahead.append(between)
        self._publish()
        return self

    def release(self, accuracy: float) -> Floats:
        """The blend of the two neighbouring vertices, which is feasible as the set is convex."""
        knots = self.curve.accuracies
        right = min(max(int(np.searchsorted(knots, accuracy)), 1), len(knots) - 1)
        width = knots[right] - knots[right - 1]
        share = (accuracy - knots[right - 1]) / width if width > 0 else 1.0
        before, after = self._vertices[right - 1 : right + 1]
        return np.clip((1 - share) * before.release + share * after.release, *self._stage.box)

    def bounds(self, prices: Floats, values: Floats) -> Floats:
        quality = self._stage.quality
        steepest = quality.slope_at(quality.inflection)
        slack = np.minimum(prices * self._below, steepest * self._beside) + _MARGIN
        if not self._ahead:
            return np.asarray(values + slack)
        # Past the finished part we know only that the leak does not fall.
        untraced = quality.at(self._ahead[0].accuracy) - prices * self._done[-1].leak
        return np.asarray(np.maximum(values, untraced) + slack)

    def _vertex_between(self, left: _Vertex, right: _Vertex) -> _Vertex | None:
        width, rise = right.accuracy - left.accuracy, right.leak - left.leak
        if rise <= 0:
            return None
        if width <= _ROUNDING:
            self._below, self._beside = max(self._below, rise), max(self._beside, _ROUNDING)
            return None
        # Measured in accuracy, so that a weak adversary's leak stays above the LP's tolerance.
        slope = rise / width
        scale = 1 / max(slope, _FLATTEST)
        tilt = slope * scale
        line = Envelope.line(left.accuracy, right.accuracy, tilt, tilt * left.accuracy)
        found, bound = self._solve(scale, line)
        chord = scale * (slope * left.accuracy - left.leak)
        gain = scale * (slope * found.accuracy - found.leak) - chord
        if gain > 10 * _ROUNDING and left.accuracy < found.accuracy < right.accuracy:
            return found
        depth = (max(bound - chord, 0.0) + _ROUNDING) / scale
        self._below, self._beside = max(self._below, depth), max(self._beside, 2 * depth / slope)
        return None

    def _solve(self, price: float, line: Envelope) -> tuple[_Vertex, float]:
        stage, built = self._stage, self._built
        built.pose(problem_of(stage.at_price(price)))
        relaxed = built.solve([line], with_multipliers=False)
        point = built.feasible(relaxed)
        if point is None or relaxed.run.bound == np.inf:
            said = relaxed.run.message
            raise SolverError(f"frontier could not trace {stage!r}: HiGHS said {said}.")
        release, optimum = built.problem.action(point), built.program.offset + relaxed.run.bound
        return _Vertex(stage.accuracy(release), stage.leak(release), release), optimum

    def _publish(self) -> None:
        self._vertices = [*self._done, *reversed(self._ahead)]
        accuracies, leaks = np.array([(each.accuracy, each.leak) for each in self._vertices]).T
        self.curve = LeakCurve(self._stage.quality, accuracies.copy(), leaks.copy())


_tracing = per_stage(Tracing)


def least_leak(stage: Stage, deadline: Deadline) -> LeakCurve:
    with exclusively():
        return _tracing(stage).advanced(deadline).curve


class Frontier(ContextSolver):
    name = "frontier"
    summary = "parametric LPs once, then every price as arrays"
    accepts = "the context game, maximin, without integer variables, release costs or fees"
    settings = frozenset(each.name for each in FURTHER)
    takes = frozenset({Structure.OWN_CURVE})

    def declines(self, stage: BaseStage) -> str | None:
        return super().declines(stage) or Solver.declines(self, stage)

    def best(self, stage: Stage, deadline: Deadline) -> Claim:
        prices = np.array([max(stage.price, 0.0)])
        with exclusively():
            tracing = _tracing(stage).advanced(deadline)
            accuracies, _, values = tracing.curve.best(prices)
            bound = tracing.bounds(prices, values)[0]
            return Claim(tracing.release(accuracies[0]), upper_bound=bound)

    def sweep(self, stage: Stage, prices: Floats, gap: float, deadline: Deadline) -> Sweep:  # type: ignore[override]
        charged = np.maximum(prices, 0.0)
        with exclusively():
            tracing = _tracing(stage).advanced(deadline)
            accuracies, leaks, values = tracing.curve.best(charged)
            bounds = tracing.bounds(charged, values)
        return Sweep(prices, values, values, bounds, accuracies, leaks * (prices > 0), self.name)
