"""Branch and bound over the curves' arguments, which is where the non-convexity lives.

A node's linear relaxation gives multipliers, from which its bound is computed on the standard form
itself. The relaxation's point, at its true payoff, is an incumbent. The node with the highest bound
is always the next.
"""

import heapq
import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import SolverError
from privgame.models.maxmin.certificate import Multipliers
from privgame.solvers.backends.run import Stop
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.nodes import MOST_REFINEMENTS, Node
from privgame.solvers.stage.plays import LOOSENESS
from privgame.solvers.stage.problem import Problem
from privgame.solvers.stage.relaxation import Relaxation, Relaxed

_MOST_SOLVES = 200_000  # A guard on memory; the bound stays valid if it is reached.
# Attacks and points may miss their rows by rounding, and this share of the payoff covers that.
_MARGIN = 1e-11
_LAST_DIGITS = 1e-15
_ROUNDING = 2e-14


@dataclass(eq=False)
class Search:
    """The best point found so far, across one program or many."""

    problem: Problem
    gap: float
    deadline: Deadline = field(default_factory=Deadline)
    value: float = -math.inf
    point: Floats | None = None
    attack: Floats | None = None
    """The attack in the multipliers that came with the best point."""
    _answered: bool = False
    _complaint: str = ""

    def offer(self, point: Floats) -> bool:
        """Whether this feasible point is the best so far."""
        value = self.problem.value(point)
        if better := value > self.value:
            self.point, self.value = point, value
        return better

    def best_point(self, bound: float = math.inf) -> Floats:
        """The incumbent, or a plain feasible point if that is better.

        It can be when time ran out, and at a price so high that a back end's tolerance on a tiny
        release costs more than releasing nothing.
        """
        if self.point is not None and self.closes(bound):
            return self.point
        if not (self._answered or self.deadline.passed):
            feasible_point(self.problem.stage)
            raise SolverError(
                f"The back end solved no program for {self.problem.stage!r}: {self._complaint}"
            )
        fallback = feasible_point(self.problem.stage)
        self.offer(fallback)
        return fallback if self.point is None else self.point

    def closes(self, bound: float) -> bool:
        """A gap below the rounding of the payoff cannot be closed, and is not chased."""
        rounding = _ROUNDING * abs(self.value) if self.value > -math.inf else 0.0
        return bound <= self.value + max(self.gap, rounding)

    def ceiling(self) -> float:
        """A bound that takes no program: each curve at its highest, against one attack."""
        problem, form = self.problem, self.problem.form
        attack = problem.attack
        if attack is None:
            attack = problem.answer_to(feasible_point(problem.stage))
        constant, gains = problem.payoff.against(attack)
        ends = np.where(gains > 0, form.user.upper, form.user.lower)[gains != 0]
        parts = [constant, *gains[gains != 0] * ends]
        for (_, weight, curve), (_, high) in zip(form.s_curves, form.ranges, strict=True):
            parts.append(weight * curve.at(high))
        return float(sum(parts) + _MARGIN * sum(map(abs, parts)))

    def maximise(
        self, built: Relaxation, most_leaves: float = math.inf, certifies: bool = False
    ) -> float:
        """Improve the incumbent over one posed program, and return a bound on its optimum.

        If it `certifies`, every bound under `root` is one that a certificate can hold.
        """
        form, count = self.problem.form, len(self.problem.form.terms)
        self.root = root = Node.root(form, built.program.lines, built.program.branching)
        # A decomposition needs one curve for all terms. With two it costs more than it saves.
        decomposes = not certifies and count > 2 and len(form.groups) == 1
        decomposes = decomposes and len(np.unique(form.arguments.rows)) == count
        # Where loose bounds inflate the unit, the margin need only cover the effects' rounding.
        least = max(_MARGIN * LOOSENESS, _LAST_DIGITS * self.problem.stage.size.total)
        self._margin = min(_MARGIN * built.program.unit, max(self.gap / 8, least))
        self.gap = max(self.gap, 3 * self._margin)
        order, leaves, self._closed = itertools.count(0, -1), 1, -math.inf
        heap = [(-root.bound, next(order), root)]
        for _ in range(_MOST_SOLVES):
            if not heap or self.closes(-heap[0][0]) or self.deadline.passed or leaves > most_leaves:
                break
            node = heapq.heappop(heap)[2]
            successors = self._visit(node, built, decomposes)
            if not successors:
                self._closed = max(self._closed, node.bound)
            if not certifies:  # No one will read this tree, which could otherwise fill the memory.
                node.children = ()
            leaves += len(successors) > 1
            for each in successors:
                heapq.heappush(heap, (-each.bound, next(order), each))
        bound = max(self._closed, -heap[0][0]) if heap else self._closed
        return bound if self.closes(bound) else min(bound, self.ceiling())

    def _visit(self, node: Node, built: Relaxation, decomposes: bool) -> tuple[Node, ...]:
        """Solve a node, and return what is still to be searched of it."""
        relaxed = built.solve(node.envelopes, node.box, self.deadline, self.gap / 4)
        self._answered |= relaxed.run.stop is Stop.SOLVED
        self._complaint = relaxed.run.message
        if relaxed.run.stop is Stop.INFEASIBLE:
            node.bound, node.multipliers = -math.inf, relaxed.multipliers
            return ()
        form, bound = self.problem.form, relaxed.bound
        given = relaxed.multipliers if form.user.bounded else None
        if given is not None:
            rest, _ = node.lagrangian(self.problem.payoff, given)
            bound = rest + node.most_of_curves(given.slopes)
        if (bound := bound + self._margin) < node.bound:
            node.bound, node.multipliers = bound, relaxed.multipliers
        # No point of this node earns more than its bound, so one that cannot win is not valued.
        if node.bound > self.value:
            self._take(built, relaxed)
        if relaxed.point is None or self.closes(node.bound):
            return ()
        shortfall = node.bound - self.value if self.value > -math.inf else 0.0
        slopes = given.slopes if given else None
        excess = node.add_tangents(relaxed.point, slopes, max(shortfall, self.gap))
        left = self._decompose(node, given, built) if decomposes and given and shortfall else None
        if left is not None:
            return left
        return node.successors(relaxed.point, excess, shortfall, self.gap)

    def _take(self, built: Relaxation, relaxed: Relaxed) -> None:
        point = built.feasible(relaxed)
        if point is not None and self.offer(point) and relaxed.multipliers:
            self.attack = relaxed.multipliers.attack

    def _decompose(
        self, node: Node, given: Multipliers, built: Relaxation
    ) -> tuple[Node, ...] | None:
        """Bound, narrow and split a node by its decomposition. None leaves it to the relaxation."""
        from privgame.solvers.stage.decomposition import sharpened

        inflection, margin = node.form.s_curves[0].curve.inflection, self._margin
        if not any(low < min(high, inflection) for low, high in node.ranges):
            return None
        best, split = sharpened(self.problem, node, given, self.value + self.gap / 2)
        node.bound, node.hint = min(node.bound, best.bound + margin), best.attack
        if not self.closes(node.bound):
            self._take(built, built.solve(node.near(best.arguments), node.box, self.deadline))
        cutoff = self.value + self.gap / 2
        if self.closes(node.bound) or best.bound <= cutoff:
            return ()
        narrowed = node.narrow(*best.ranges_above(cutoff))
        self._closed = max(self._closed, cutoff + margin)
        if split is not None and node.gains_from(split, node.bound - self.value):
            return node.branched(split)
        node.refinements += 1
        return (node,) if narrowed and node.refinements < MOST_REFINEMENTS // 2 else None
