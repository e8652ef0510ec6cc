"""Branch and bound over the curves' arguments, which is where the non-convexity lives.

A node is a range for each argument, and bounds on any integers that we branch on ourselves. Its
linear relaxation gives a bound, and the relaxation's point, at its true payoff, an incumbent. Where
the point lies under tangents they are crowded around it; where it lies under a chord the range is
split there. Both make the envelope exact there (Udell and Boyd, Maximizing a Sum of Sigmoids).
"""

import heapq
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from privgame.models.maxmin.decomposition import Decomposition
from privgame.formulations.maxmin.compact import Removal
from privgame.formulations.maxmin.envelope import Envelope
from privgame.formulations.maxmin.program import Box
from privgame.models.checks import Floats
from privgame.models.errors import SolverError
from privgame.models.maxmin.certificate import Multipliers, Split, Tree
from privgame.models.maxmin.lagrangian import lagrangian, most_of_curves
from privgame.solvers.backends.run import Stop
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.problem import Problem
from privgame.solvers.stage.relaxation import Relaxation, Relaxed, Route, relaxation

_MOST_SOLVES = 200_000  # A guard on memory; the bound stays valid if it is reached.
_MOST_REFINEMENTS = 60  # of one node, after which only noise is left
# Attacks and points may miss their rows by rounding, and this share of the payoff covers that.
_ALLOWANCE = 1e-11
_WHOLE = 1e-9
_WORTH_NARROWING = 0.7


@dataclass(eq=False, slots=True)
class Node:
    """`multipliers` are the reason for `bound`. They may be inherited, being valid on any part."""

    envelopes: tuple[Envelope, ...]
    box: Box | None
    bound: float = math.inf
    multipliers: Multipliers | None = None
    refinements: int = 0
    split: Split | None = None
    children: tuple["Node", ...] = ()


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
        if self.point is not None and self.settles(bound):
            return self.point
        if not (self._answered or self.deadline.passed):
            feasible_point(self.problem.stage)
            raise SolverError(
                f"The back end solved no program for {self.problem.stage!r}: {self._complaint}"
            )
        fallback = feasible_point(self.problem.stage)
        self.offer(fallback)
        return fallback if self.point is None else self.point

    def settles(self, bound: float) -> bool:
        return bound <= self.value + self.gap

    def ceiling(self) -> float:
        """A bound that takes no program: each curve at its highest, against one attack."""
        problem, form = self.problem, self.problem.form
        attack = problem.attack
        if attack is None:
            attack = problem.answer_to(feasible_point(problem.stage))
        constant, gains = problem.payoff.against(attack)
        ends = np.where(gains > 0, form.user.upper, form.user.lower)[gains != 0]
        tops = zip(form.terms, form.ranges, strict=True)
        parts = [
            constant,
            *gains[gains != 0] * ends,
            *(t.weight * t.curve.at(r[1]) for t, r in tops),
        ]
        return float(sum(parts) + _ALLOWANCE * sum(map(abs, parts)))

    def maximise(
        self, built: Relaxation, most_leaves: float = math.inf, recorded: bool = False
    ) -> float:
        """Improve the incumbent over one posed program, and return a bound on its optimum.

        If `recorded`, every bound is one that a certificate can hold, and `root` keeps the tree.
        """
        form, program = self.problem.form, built.program
        self._integers = np.flatnonzero(form.user.integer & program.branching)
        whole = (form.user.lower[self._integers], form.user.upper[self._integers])
        envelopes = tuple(
            Envelope.over(term.curve, low, high, program.lines)
            for term, (low, high) in zip(form.terms, form.ranges, strict=True)
        )
        root = Node(envelopes, whole if len(self._integers) else None)
        self.root = root if recorded else None
        self._decomposes = len(form.terms) > 1 and not recorded and Decomposition.fits(form)
        self._cut_off = -math.inf
        order, leaves, closed = itertools.count(0, -1), 1, -math.inf
        heap = [(-root.bound, next(order), root)]
        del root
        for _ in range(_MOST_SOLVES):
            if (
                not heap
                or self.settles(-heap[0][0])
                or self.deadline.passed
                or leaves > most_leaves
            ):
                break
            node = heapq.heappop(heap)[2]
            successors = self._visit(node, built)
            if not successors:
                closed = max(closed, node.bound)
            leaves += len(successors) > 1
            for each in successors:
                heapq.heappush(heap, (-each.bound, next(order), each))
        bound = max(closed, self._cut_off, -heap[0][0] if heap else -math.inf)
        return bound if self.settles(bound) else min(bound, self.ceiling())

    def _visit(self, node: Node, built: Relaxation) -> tuple[Node, ...]:
        """Solve a node, and return what is still to be searched of it."""
        relaxed = built.solve(node.envelopes, node.box, self.deadline, self.gap / 4)
        self._answered |= relaxed.run.stop is Stop.SOLVED
        self._complaint = relaxed.run.message
        if relaxed.run.stop is Stop.INFEASIBLE:
            node.bound, node.multipliers = -math.inf, relaxed.multipliers
            return ()
        allowance = _ALLOWANCE * built.program.unit
        bound, profiles = self._bound(node, relaxed)
        if bound + allowance < node.bound:
            node.bound, node.multipliers = bound + allowance, relaxed.multipliers
        if relaxed.point is None:
            return ()
        # No point of this node earns more than its bound, so one that cannot win is not valued.
        point = self.problem.settled(relaxed.point) if node.bound > self.value else None
        if point is not None and self.offer(point) and relaxed.multipliers:
            self.attack = relaxed.multipliers.attack
        if self.settles(node.bound):
            return ()
        lines = built.program.lines
        if profiles is not None and self._narrow(node, profiles, bound + allowance, lines):
            return (node,)
        return self._refine(node, relaxed, relaxed.point, lines)

    def _bound(self, node: Node, relaxed: Relaxed) -> tuple[float, Decomposition | None]:
        form, given = self.problem.form, relaxed.multipliers
        if given is None or not form.user.bounded:
            return relaxed.bound, None
        lower, upper = form.user.lower, form.user.upper
        if node.box is not None:
            lower, upper = lower.copy(), upper.copy()
            lower[self._integers], upper[self._integers] = node.box
        ranges = [(each.low, each.high) for each in node.envelopes]
        rest, gains = lagrangian(form, self.problem.payoff, given, lower, upper)
        if not self._decomposes:
            return rest + most_of_curves(form, given.slopes, ranges), None
        profiles = Decomposition(form, given.slopes, gains, ranges, lower, upper)
        return rest + float(profiles.most.sum()) + profiles.rounding, profiles

    def _narrow(self, node: Node, profiles: Decomposition, bound: float, lines: int) -> bool:
        """Cut off arguments at which the incumbent cannot be beaten, if that is worth new lines."""
        cutoff = self.value + self.gap / 2
        if cutoff == -math.inf:
            return False
        envelopes, terms, matters = list(node.envelopes), self.problem.form.terms, False
        lows, highs = (each.tolist() for each in profiles.ranges_within(bound - cutoff))
        for at, (old, low, high) in enumerate(zip(node.envelopes, lows, highs, strict=True)):
            weight, curve = terms[at][1:]
            if old.low < curve.inflection and high - low < _WORTH_NARROWING * (old.high - old.low):
                envelopes[at] = Envelope.over(curve, low, high, lines)
                middle = (old.low + min(old.high, curve.inflection)) / 2
                matters |= weight * (old.at(middle) - curve.at(middle)) > (bound - cutoff) / 20
                self._cut_off = cutoff
        node.envelopes = tuple(envelopes)
        return matters

    def _refine(self, node: Node, relaxed: Relaxed, point: Floats, lines: int) -> tuple[Node, ...]:
        terms, envelopes = self.problem.form.terms, list(node.envelopes)
        arguments = [
            min(max(argument, each.low), each.high)
            for argument, each in zip(self.problem.form.arguments_at(point), envelopes, strict=True)
        ]
        slopes = relaxed.multipliers.slopes.tolist() if relaxed.multipliers else None
        shortfall = node.bound - self.value if self.value > -math.inf else 0.0
        # How far the envelopes are above the curves: under tangents, and at the worst chord.
        crowded, widest, chord = 0.0, 0.0, 0
        for at, ((_, weight, curve), argument) in enumerate(zip(terms, arguments, strict=True)):
            envelope = envelopes[at]
            excess = weight * (envelope.at(argument) - curve.at(argument))
            if excess <= max(1e-14 * weight, 1e-3 * max(shortfall, self.gap) / len(terms)):
                continue
            if envelope.has_tangents_around(argument):
                slope = None if slopes is None else slopes[at] / weight
                envelopes[at] = envelope.closer(curve, argument, slope, lines)
                crowded += excess
            elif excess > widest and envelope.low < argument < envelope.high:
                widest, chord = excess, at
        node.envelopes = tuple(envelopes)

        fraction = self._fractional(node, point)
        if fraction is not None and max(widest, crowded) < shortfall / 2 + self.gap:
            return self._branch(node, fraction, lines)
        if widest > crowded / 2:
            return self._branch(node, Split(False, chord, arguments[chord]), lines)
        if crowded and node.refinements < _MOST_REFINEMENTS:
            node.refinements += 1
            return (node,)
        if fraction is not None:
            return self._branch(node, fraction, lines)
        # What is left of the gap is the back end's tolerance, which only a steep line's shorter
        # range can reduce.
        for at, each in enumerate(envelopes):
            if each.stiffness > 2:
                return self._branch(node, Split(False, at, (each.low + each.high) / 2), lines)
        return ()

    def _fractional(self, node: Node, point: Floats) -> Split | None:
        if node.box is None:
            return None
        values = np.clip(point[self._integers], *node.box)
        distances = np.abs(values - np.rint(values))
        at = int(distances.argmax())
        which = int(self._integers[at])
        return Split(True, which, math.floor(values[at])) if distances[at] > _WHOLE else None

    def _branch(self, node: Node, split: Split, lines: int) -> tuple[Node, ...]:
        parts: list[tuple[tuple[Envelope, ...], Box | None]]
        if split.integer:
            assert node.box is not None
            (lower, upper), chosen = node.box, self._integers == split.which
            below, above = np.where(chosen, split.at, upper), np.where(chosen, split.at + 1, lower)
            parts = [(node.envelopes, (lower, below)), (node.envelopes, (above, upper))]
        else:
            at, curve = split.which, self.problem.form.terms[split.which].curve
            before, old, after = node.envelopes[:at], node.envelopes[at], node.envelopes[at + 1 :]
            parts = [
                ((*before, Envelope.over(curve, low, high, lines), *after), node.box)
                for low, high in ((old.low, split.at), (split.at, old.high))
            ]
        node.split = split
        node.children = tuple(Node(*part, node.bound, node.multipliers) for part in parts)
        return node.children


def proof_tree(problem: Problem, value: float, gap: float, most_leaves: int) -> Tree | None:
    """Multipliers that show that nothing earns much more than `gap` over a known `value`.

    None if that takes too many leaves. Nothing here is trusted: a prover checks the tree.
    """
    removal = Removal.DUALITY if problem.attack is None else Removal.FIXED_ATTACK
    search = Search(problem, gap, value=value)
    with relaxation(problem.stage, Route(removal=removal, branching=True)) as built:
        built.start(problem)
        search.maximise(built, most_leaves, recorded=True)
    assert search.root is not None
    listed = list(_in_order(search.root))
    tree = tuple(each for each in listed if each is not None)
    return tree if len(tree) == len(listed) < 2 * most_leaves else None


def _in_order(root: Node) -> Iterator[Split | Multipliers | None]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node.split or node.multipliers
        waiting += reversed(node.children)
