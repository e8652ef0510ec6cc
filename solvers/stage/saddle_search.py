"""Branch and bound whose nodes are saddle problems, for many stages and many nodes at once.

A concave payoff with no integers is one node. Both bounds are tangent planes: against a feasible
attack the relaxed payoff lies under its tangent in x, and at a feasible action the true payoff lies
over its tangent in y.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from privgame.formulations.maxmin.curved import Smoothed
from privgame.formulations.maxmin.saddle import Saddles
from privgame.models.checks import Flags, Floats, Integers
from privgame.models.maxmin.certificate import Multipliers, Split
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.interior import Solution, solve_saddles

_PRECISION = 1e-4  # of the gap, to which each node is solved
_ALWAYS = 1e-11  # or to this, rounding allowing, since loose bounds inflate a scale and its gap
_MOST_NUMBERS = 20_000  # variables in one round's nodes
_STEEP = 1e3  # times a weight, in place of an infinite slope
_WHOLE = 1e-6
_ROUNDING = 2e-15


class _Nodes(NamedTuple):
    owners: Integers
    numbers: Integers
    """Counted in the order in which they were made."""
    lower: Floats
    upper: Floats
    bounds: Floats

    def take(self, chosen: Integers | Flags) -> "_Nodes":
        return _Nodes(*(each[chosen] for each in self))  # type: ignore[arg-type]

    def joined(self, other: "_Nodes") -> "_Nodes":
        return _Nodes(*map(np.concatenate, zip(self, other, strict=True)))  # type: ignore[arg-type]


class _Tangents(NamedTuple):
    """For each node, the best that one player can do once the other has chosen."""

    bounds: Floats
    z: Floats
    """The point of the tangent. It holds the other's choice."""
    gains: Floats
    """What the player could gain on z."""
    slopes: Floats


Improve = Callable[[Floats], tuple[float, Floats] | None]


class SaddleSearch:
    """Each array has an entry for each stage. `points` and `attacks` hold any variables for kinks.

    A point earns at least its value, and against its attack no more than its `slack` above that.
    """

    def __init__(self, stages: Sequence[Smoothed], gaps: Floats, deadline: Deadline) -> None:
        self._stages, self._gaps, self._deadline = stages, gaps, deadline
        self._root = root = Saddles.of([s.form for s in stages], [s.payoff for s in stages])
        self._layout, count = root.layout, len(stages)
        self.values, self.slacks = np.full(count, -np.inf), np.full(count, np.inf)
        self.points = root.lower[:, root.layout.x].copy()
        self.attacks = root.lower[:, root.layout.y].copy()
        self.slopes = np.zeros_like(root.factors)
        """Of the terms, at the best point's tangent."""
        self._closed, self.nodes = np.full(count, -np.inf), count
        each = np.arange(count)
        self._open = _Nodes(each, each, root.lower, root.upper, np.full(count, np.inf))
        # Kept only for a certificate, by node: its multipliers, and its split and first child.
        self._certifies = False
        self._reasons: dict[int, Multipliers] = {}
        self._branches: dict[int, tuple[Split, int]] = {}

    @property
    def bounds(self) -> Floats:
        bounds = self._closed.copy()
        np.maximum.at(bounds, self._open.owners, self._open.bounds)
        return bounds

    def run(self, most_nodes: float = math.inf, improve: Improve | None = None) -> None:
        """For one stage, `improve` gives a feasible point near a node's, and its exact value."""
        width = max(_MOST_NUMBERS // max(self._layout.size, 1), len(self.values))
        while len(self._open.owners):
            order = np.argsort(-self._open.bounds, kind="stable")
            chosen = min(width, max(8, len(self.values) * 2, len(order) // 4))
            nodes, self._open = self._open.take(order[:chosen]), self._open.take(order[chosen:])
            with np.errstate(all="ignore"):
                self._visit(nodes, improve)
            if self.nodes > most_nodes or self._deadline.passed:
                break

    def tree(self, most_leaves: int) -> Iterator[Split | Multipliers | None]:
        """Search one stage, and list its tree as a certificate does."""
        self._certifies = True
        self.run(2 * most_leaves)
        waiting: list[tuple[int, Multipliers | None]] = [(0, None)]
        while waiting:
            number, inherited = waiting.pop()  # Multipliers that bound a node bound its parts too.
            reason = self._reasons.get(number, inherited)
            split, first = self._branches.get(number, (None, 0))
            waiting += [(first + 1, reason), (first, reason)] if split else []
            yield split or reason

    def _visit(self, nodes: _Nodes, improve: Improve | None) -> None:
        exact, layout = self._root.take(nodes.owners), self._layout
        relaxed = exact.relaxed(nodes.lower, nodes.upper)
        aims = np.minimum(_PRECISION * self._gaps[nodes.owners], _ALWAYS)
        found = solve_saddles(relaxed, aims, self._deadline)
        above = _tangents(relaxed, found, layout.users, aims)
        self._keep_best(nodes, found, above, _tangents(exact, found, ~layout.users, aims))
        empty = relaxed.most_gain(found.inner, 0 * found.inner, found.multipliers, layout.users) < 0
        if self._certifies:
            slopes, rows = self._slopes(found, above.slopes, empty), found.multipliers
            for at in np.flatnonzero(empty | (above.bounds < nodes.bounds)).tolist():
                attack = None if empty[at] else above.z[at, layout.y]
                self._reasons[int(nodes.numbers[at])] = Multipliers(attack, slopes[at], rows[at])
        nodes = nodes._replace(bounds=np.where(empty, -np.inf, np.fmin(nodes.bounds, above.bounds)))

        top = int(nodes.bounds.argmax())
        if improve and not self._pruned(nodes)[top]:
            nearby = improve(found.inner[top, layout.x])
            if nearby is not None and nearby[0] > self.values[0]:
                self.values[0], self.slacks[0] = nearby[0], np.inf
                self.points[0, : len(nearby[1])] = nearby[1]

        variables, cuts = self._splits(relaxed, found.inner)
        split = ~self._pruned(nodes) & (variables >= 0)
        np.maximum.at(self._closed, nodes.owners[~split], nodes.bounds[~split])
        children = self._children(nodes.take(split), variables[split], cuts[split])
        waiting = self._open.joined(children)
        pruned = self._pruned(waiting) & (not self._certifies)
        np.maximum.at(self._closed, waiting.owners[pruned], waiting.bounds[pruned])
        self._open = waiting.take(~pruned)

    def _keep_best(
        self, nodes: _Nodes, found: Solution, above: _Tangents, below: _Tangents
    ) -> None:
        """Each stage's best action among these nodes, if it is better than the one so far."""
        order = np.argsort(-below.bounds, kind="stable")
        owners, first = np.unique(nodes.owners[order], return_index=True)
        better = below.bounds[order[first]] > self.values[owners]
        owners, best = owners[better], order[first[better]]
        self.values[owners], self.points[owners] = below.bounds[best], below.z[best, self._layout.x]
        self.attacks[owners] = above.z[best, self._layout.y]
        self.slacks[owners] = np.where(np.isfinite(above.bounds[best]), below.gains[best], np.inf)
        self.slopes[owners] = self._slopes(found, below.slopes)[best]

    def _pruned(self, nodes: _Nodes) -> Flags:
        values = self.values[nodes.owners]
        rounding = 10 * _ROUNDING * np.abs(np.nan_to_num(values, neginf=0.0))
        return np.asarray(nodes.bounds <= values + np.maximum(self._gaps[nodes.owners], rounding))

    def _splits(self, relaxed: Saddles, z: Floats) -> tuple[Integers, Floats]:
        """For each node, the variable to split and where. It is −1 if none would help."""
        layout, each = self._layout, np.arange(len(z))
        variables, cuts = np.full(len(z), -1), np.zeros(len(z))
        if len(layout.branched):
            excesses = relaxed.excesses(z)
            held = layout.holders[excesses.argmax(1)]
            low, high = relaxed.lower[each, held], relaxed.upper[each, held]
            cuts = np.clip(z[each, held], low + 1e-3 * (high - low), high - 1e-3 * (high - low))
            worthwhile = (excesses.max(1) > 10 * _PRECISION * self._gaps.min()) & (low < cuts)
            variables = np.where(worthwhile & (cuts < high), held, -1)
        if len(whole := layout.integers):
            free = relaxed.lower[:, whole] < relaxed.upper[:, whole]
            distances = np.where(free, np.abs(z[:, whole] - np.rint(z[:, whole])), -1.0)
            at = whole[distances.argmax(1)]
            chosen = (distances.max(1) > _WHOLE) | (free.any(1) & (variables < 0))
            low, high = relaxed.lower[each, at], relaxed.upper[each, at]
            floors = np.clip(np.floor(z[each, at]), low, high - 1)
            variables, cuts = np.where(chosen, at, variables), np.where(chosen, floors, cuts)
        return np.where(np.isfinite(cuts), variables, -1), cuts

    def _children(self, nodes: _Nodes, variables: Integers, cuts: Floats) -> _Nodes:
        count, layout = len(cuts), self._layout
        below, whole = 2 * np.arange(count), variables < layout.x.stop
        children = nodes.take(np.repeat(np.arange(count), 2))
        children.upper[below, variables], children.lower[below + 1, variables] = cuts, cuts + whole
        children.numbers[:] = self.nodes + np.arange(2 * count)
        self.nodes += 2 * count
        for at in range(count if self._certifies else 0):
            which = variables[at] if whole[at] else (layout.holders == variables[at]).argmax()
            split = Split(bool(whole[at]), int(which), float(cuts[at]))
            self._branches[int(nodes.numbers[at])] = split, int(children.numbers[2 * at])
        return children

    def _slopes(self, found: Solution, slopes: Floats, empty: Flags | None = None) -> Floats:
        """Where a range or a kink holds an argument back, its row's multiplier is its slope."""
        layout, links = self._layout, self._stages[0].links
        signed = found.multipliers * layout.signs[layout.sums]
        # An infinite slope is that of an argument held at an end of its domain.
        steep = _STEEP * np.abs(self._root.weights).max(initial=0.0)
        slopes = np.nan_to_num(slopes, posinf=steep, neginf=-steep)
        if empty is not None:
            slopes[empty] = 0.0
        held = signed[:, layout.holders[layout.narrowed] - layout.sums.start]
        slopes[:, layout.narrowed] = np.where(held != 0, -held, slopes[:, layout.narrowed])
        if len(links):
            slopes[:, links.rows] = -np.array([links @ each for each in signed])[:, links.rows]
        return slopes


def _tangents(saddles: Saddles, found: Solution, player: Flags, tolerances: Floats) -> _Tangents:
    """The other's choice is put on the bounds that it is close to, unless that does worse."""
    layout, sign = saddles.layout, 1.0 if player is saddles.layout.users else -1.0
    tried = []
    for choice in (found.outer, found.inner):
        z = np.where(player, found.inner, choice)
        if sign < 0:
            z[:, layout.integers] = np.rint(z[:, layout.integers])
        z, missed = saddles.completed(z + 0.0, found.multipliers, ~player)
        value, gradient, _, slopes = saddles.derivatives(z)
        gain = saddles.most_gain(z, np.where(player, gradient, 0.0), found.multipliers, player)
        gain += missed + _ROUNDING * (np.abs(value) + np.abs(saddles.constant))
        bound = np.where(np.isfinite(value + gain), sign * value + gain, np.inf)
        tried.append(_Tangents(bound, z, gain, slopes))
        if (np.isfinite(bound) & (gain <= 10 * tolerances)).all():
            break
    first = tried[0].bounds <= tried[-1].bounds + 10 * tolerances
    bound, *rest = (np.where(first, a.T, b.T).T for a, b in zip(tried[0], tried[-1], strict=True))
    return _Tangents(sign * bound, *rest)
