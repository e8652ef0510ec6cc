"""Branch and bound over the accuracy, which is where the sigmoid's non-convexity lives.

A node is a range of accuracies. Its linear relaxation gives a bound, and the relaxation's release,
at its true payoff, an incumbent. Where the solution lies under tangents they are crowded around
it; where it lies under a chord the range is split there. Both make the envelope exact there.
"""

import heapq
import itertools
import math
from collections.abc import Callable

import numpy as np

from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.errors import SolverError
from privgame.solvers.backends import Stop
from privgame.solvers.stage.feasibility import accuracy_range, feasible_release
from privgame.solvers.stage.relaxation import Relaxation
from privgame.solvers.stage.solver import Deadline

_ROUNDING = 1e-15  # of a sum of weights, which a steep curve magnifies
_MOST_SOLVES = 2000  # A guard against stalling; the bound stays valid if it is reached.

# A range, and where to crowd its tangents.
Node = tuple[float, float, tuple[float, float, float] | None]


class Search:
    """The best release found so far, across one program or many."""

    def __init__(
        self,
        stage: Stage,
        gap: float,
        deadline: Deadline,
        payoff: Callable[[Floats], float] | None = None,
    ) -> None:
        self.stage, self.gap, self.deadline = stage, gap, deadline
        self.price = max(stage.price, 0.0)
        self._payoff = payoff or stage.payoff
        self.release: Floats | None = None
        self.value = -math.inf
        self._answered, self._complaint = False, ""

    def offer(self, release: Floats) -> None:
        value = self._payoff(release)
        if value > self.value:
            self.release, self.value = release, value

    def best_release(self) -> Floats:
        """The incumbent, or a plain feasible release if that is better.

        It can be when time ran out, and at a price so high that a back end's tolerance on a tiny
        signal costs more than releasing nothing.
        """
        fallback = feasible_release(self.stage)
        if not (self._answered or self.deadline.passed):
            raise SolverError(
                f"The back end solved no program for {self.stage!r}: {self._complaint}"
            )
        self.offer(fallback)
        return fallback if self.release is None else self.release

    def settles(self, bound: float) -> bool:
        return bound <= self.value + self.gap

    def maximise(self, relaxation: Relaxation) -> float:
        """Improve the incumbent over one program, and return a bound on that program's optimum."""
        quality, (low, high) = self.stage.quality, accuracy_range(self.stage)
        order, ceiling = itertools.count(), quality.at(high + _ROUNDING) - min(self.price, 0.0)
        heap: list[tuple[float, int, Node]] = [(-ceiling, next(order), (low, high, None))]
        closed = -math.inf
        for _ in range(_MOST_SOLVES):
            if not heap or self.settles(-heap[0][0]) or self.deadline.passed:
                break
            negated, _, node = heapq.heappop(heap)
            envelope = Envelope.over(quality, *node)
            relaxed = relaxation.solve(self.price, envelope, self.deadline, self.gap / 4)
            self._answered |= relaxed.run.stop is Stop.SOLVED
            self._complaint = relaxed.run.message
            if relaxed.run.stop is Stop.INFEASIBLE:
                continue
            if relaxed.release is not None:
                self.offer(relaxed.release)
            bound = min(-negated, relaxed.bound)
            children = []
            if not self.settles(bound):
                children = self._refine(node, envelope, relaxed.accuracy, bound)
            if not children:
                closed = max(closed, bound)
            for child in children:
                heapq.heappush(heap, (-bound, next(order), child))
        return max(closed, -heap[0][0]) if heap else closed

    def _refine(
        self, node: Node, envelope: Envelope, accuracy: float | None, bound: float
    ) -> list[Node]:
        low, high, focus = node
        if accuracy is None:
            return []
        point = min(max(accuracy, low), high)
        excess = envelope.at(point) - self.stage.quality.at(point)
        shortfall = bound - self.value if self.release is not None else 0.0
        if excess <= max(1e-14, 0.01 * shortfall):
            # What is left of the gap is the back end's tolerance, which only a steep line's
            # shorter range can reduce.
            middle = (low + high) / 2
            return [(low, middle, None), (middle, high, None)] if envelope.stiffness > 2 else []
        tangents = envelope.points
        if len(tangents):
            first, last = (tangents[0], tangents[-1]) if focus is None else (focus[0], focus[2])
            if first < point < last:
                right = int(np.searchsorted(tangents, point))
                return [(low, high, (float(tangents[right - 1]), point, float(tangents[right])))]
        return [(low, point, None), (point, high, None)] if low < point < high else []
