"""The solver for curved payoffs."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from privgame.formulations.maxmin.curved import Smoothed, against, mixing
from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Multipliers, Split
from privgame.models.maxmin.form import Structure
from privgame.models.maxmin.results import Draw, Mixture
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.batches import METHOD, Batching
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.mixed import Found, Master
from privgame.solvers.stage.problem import Problem
from privgame.solvers.stage.programs import FormSolver
from privgame.solvers.stage.saddle_search import SaddleSearch

_MOST_NODES = 200_000  # A guard on memory; the bound stays valid if it is reached.


class InteriorPoint(Batching, FormSolver):
    name = METHOD
    summary = "Newton's method on the saddle point, with branch and bound where that is needed"
    accepts = "every declared stage"
    takes = frozenset(Structure) - {Structure.OWN_CURVE}

    def declines(self, stage: BaseStage) -> str | None:
        if "declared" not in stage.extensions:
            return "it takes only a declared stage"
        return super().declines(stage)

    def maximise(self, problem: Problem, gap: float, deadline: Deadline) -> Found:
        form = problem.form

        def nearby(point: Floats) -> tuple[float, Floats] | None:
            found = problem.feasible_near(point[: len(form.user)])
            return None if found is None else (problem.value(found), found)

        search = _search(problem, gap, deadline)
        search.run(_MOST_NODES, nearby)
        point = search.points[0, : len(form.user)]
        if not (search.values[0] > -math.inf and form.user.holds(point)):
            near = problem.feasible_near(point)
            point = feasible_point(problem.stage) if near is None else near
        attack = search.attacks[0, : len(form.adversary)]
        known = search.slacks[0] < math.inf and form.adversary.holds(attack)
        return Found(point, float(search.bounds[0]), attack if known else None)

    def master(self, problem: Problem, start: Floats) -> Master:
        return _Master(problem, start)

    def tree(
        self, problem: Problem, value: float, gap: float, most_leaves: int
    ) -> Iterator[Split | Multipliers | None]:
        """The tree of a search that knows a `value`. A leaf that has no multipliers is None."""
        user, count = problem.form.user, len(problem.form.adversary)
        # The gap also sets how exactly each node is solved.
        precision = max(gap, 1e-9 * min(problem.scale(), 1.0))
        search = _search(problem, precision, Deadline())
        search.values[0] = value + gap - precision
        for each in search.tree(most_leaves):
            if isinstance(each, Multipliers):
                rows = each.rows[: len(user.row_names)]
                sides = np.where(rows > 0, user.row_upper, user.row_lower)
                attack = None if each.attack is None else each.attack[:count]
                each = replace(each, attack=attack, rows=np.where(np.isfinite(sides), rows, 0.0))
            yield each


def _search(problem: Problem, gap: float, deadline: Deadline) -> SaddleSearch:
    form = problem.form if problem.attack is None else against(problem.form, problem.attack)
    return SaddleSearch([Smoothed.of(form, problem.payoff)], np.array([gap]), deadline)


class _Master(Master):
    """The best mixture is itself a saddle point, in the chances and the attack."""

    def solve_with(self, point: Floats, deadline: Deadline) -> tuple[Mixture, Floats] | None:
        problem = self.problem
        self.points.append(point)
        form = mixing(problem.form, problem.payoff, np.array(self.points))[0]
        gaps = np.array([1e-9 * min(problem.scale(), 1.0)])
        search = SaddleSearch([Smoothed.of(form, form.base)], gaps, deadline)
        search.run()
        if search.slacks[0] == math.inf:
            return None
        chances = search.points[0, : len(self.points)]
        used = np.flatnonzero(chances > 1e-11)
        draws = (Draw(float(chances[at] / chances[used].sum()), self.points[at]) for at in used)
        return tuple(draws), search.attacks[0, : len(form.adversary)]
