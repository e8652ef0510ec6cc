"""The solver for curved payoffs, which also solves many small stages at once."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from privgame.formulations.maxmin.curved import Smoothed, against, mixing
from privgame.formulations.maxmin.saddle import pattern_of
from privgame.models.checks import Floats, frozen
from privgame.models.maxmin.certificate import Multipliers, Split
from privgame.models.maxmin.form import StandardForm, Structure
from privgame.models.maxmin.results import Claim, Draw, Mixture
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.mixed import Found, Master
from privgame.solvers.stage.problem import Problem, problem_of
from privgame.solvers.stage.programs import FormSolver
from privgame.solvers.stage.saddle_search import SaddleSearch
from privgame.solvers.stage.solver import DEFAULT_GAP, Solver, absolute_gap

_MOST_NODES = 200_000  # A guard on memory; the bound stays valid if it is reached.
_LEAST_BATCH, _MOST_IN_BATCH = 12, 1000
_MOST_BATCHED_VARIABLES = 40
_NODES_PER_STAGE = 4  # in a batch, on average. A stage that needs many more is solved alone.
_EXACT = 1e-10  # of the scale: how far a batch's value may be from what its action earns


class InteriorPoint(FormSolver):
    name = "interior-point"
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

    def solve_many(
        self,
        stages: Sequence[BaseStage],
        gap: float = DEFAULT_GAP,
        deadline: Deadline | None = None,
        *,
        absolute: bool = False,
        alone: Solver | None = None,
    ) -> Iterator[StageResult]:
        """What no batch closes is solved `alone`, by default with this solver."""
        for first in range(0, len(stages), _MOST_IN_BATCH):
            some = stages[first : first + _MOST_IN_BATCH]
            results = self._together(some, gap, deadline or Deadline(), absolute)
            for stage, result in zip(some, results, strict=True):
                yield result or (alone or self).solve(stage, gap, deadline, absolute=absolute)

    def _together(
        self, stages: Sequence[BaseStage], gap: float, deadline: Deadline, absolute: bool
    ) -> list[StageResult | None]:
        """The optimal results of those stages that can share a batch, and None for the others."""
        results: list[StageResult | None] = [None] * len(stages)
        patterns: dict[StandardForm, Hashable] = {}
        batches: dict[Hashable, list[tuple[int, Problem, Smoothed]]] = {}
        for at, stage in enumerate(stages if len(stages) >= _LEAST_BATCH else ()):
            if self.declines(stage) is None and _is_small((problem := problem_of(stage)).form):
                smooth = Smoothed.of(problem.form, problem.payoff)
                if smooth.form not in patterns:
                    patterns[smooth.form] = pattern_of(smooth.form)
                xy = smooth.payoff.xy
                key = (patterns[smooth.form], xy.rows.tobytes(), xy.columns.tobytes(), stage.mixed)
                batches.setdefault(key, []).append((at, problem, smooth))
        for batch in (each for each in batches.values() if len(each) >= _LEAST_BATCH):
            places, problems, smooths = zip(*batch, strict=True)
            gaps = [gap if absolute else absolute_gap(gap, each.scale()) for each in problems]
            search = SaddleSearch(smooths, np.array(gaps), deadline)
            # Only a single node's bound is that of one attack, which a mixture cannot beat either.
            search.run(0 if problems[0].stage.mixed else _NODES_PER_STAGE * len(batch))
            found = (search.values.tolist(), search.bounds.tolist(), search.slacks.tolist())
            for at, problem, sought, point, attack, value, bound, slack in zip(
                places, problems, gaps, search.points, search.attacks, *found, strict=True
            ):
                user, adversary = problem.form.user, problem.form.adversary
                point, attack = point[: len(user)], attack[: len(adversary)]
                allowed = gap if absolute else gap * problem.scale(value)
                exact = slack <= max(sought / 100, _EXACT * abs(value))
                if exact and 0 <= bound - value <= sought and user.holds(point):
                    draws = (Draw(1.0, frozen(point)),)
                    results[at] = self.result(problem.stage, draws, attack, value, bound, allowed)
        return results


class Batching(Solver):
    """A solver whose batches go to the interior-point method, which is faster on many stages."""

    def __init__(self, alone: Solver) -> None:
        self._alone, self.name = alone, alone.name
        self.takes, self.summary, self.accepts = alone.takes, alone.summary, alone.accepts

    def answer(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        return self._alone.answer(stage, gap, deadline)

    def solve_many(
        self,
        stages: Sequence[BaseStage],
        gap: float = DEFAULT_GAP,
        deadline: Deadline | None = None,
        *,
        absolute: bool = False,
    ) -> Iterator[StageResult]:
        return InteriorPoint().solve_many(stages, gap, deadline, absolute=absolute, alone=self)


def _search(problem: Problem, gap: float, deadline: Deadline) -> SaddleSearch:
    form = problem.form if problem.attack is None else against(problem.form, problem.attack)
    return SaddleSearch([Smoothed.of(form, problem.payoff)], np.array([gap]), deadline)


def _is_small(form: StandardForm) -> bool:
    return len(form.user) + len(form.adversary) <= _MOST_BATCHED_VARIABLES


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
