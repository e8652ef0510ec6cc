"""The solver for curved payoffs, and for many small stages that differ only in numbers."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from privgame.formulations.maxmin.curved import Smoothed, against
from privgame.formulations.maxmin.saddle import pattern_of
from privgame.models.checks import Floats, frozen
from privgame.models.maxmin.certificate import Multipliers, Split
from privgame.models.maxmin.form import StandardForm, Structure
from privgame.models.maxmin.results import Draw, Mixture
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.mixed import FormSolver, Found, Master
from privgame.solvers.stage.problem import Problem, problem_of
from privgame.solvers.stage.saddle_search import SaddleSearch
from privgame.solvers.stage.solver import DEFAULT_GAP, Solver, absolute_gap, wanted_gap

METHOD = "interior-point"
_MOST_NODES = 200_000  # A guard on memory; the bound stays valid if it is reached.
_LEAST_STAGES, _MOST_STAGES = 12, 1000
_MOST_VARIABLES = 40
_NODES_PER_STAGE = 4  # on average. A stage that needs many more is solved alone.

Member = tuple[int, Problem, Smoothed]


class Batching(Solver):
    """A solver whose batches go to the interior-point method. It solves what that leaves open."""

    def solve_many(
        self,
        stages: Sequence[BaseStage],
        gap: float = DEFAULT_GAP,
        deadline: Deadline | None = None,
        *,
        absolute: bool = False,
    ) -> Iterator[StageResult]:
        for first in range(0, len(stages), _MOST_STAGES):
            some, results = stages[first : first + _MOST_STAGES], dict[int, StageResult]()
            for batch in _batches(some):
                results.update(self._together(batch, gap, deadline or Deadline(), absolute))
            for at, stage in enumerate(some):
                yield results.get(at) or self.solve(stage, gap, deadline, absolute=absolute)

    def _together(
        self, batch: list[Member], gap: float, deadline: Deadline, absolute: bool
    ) -> Iterator[tuple[int, StageResult]]:
        """The stages that come out optimal, each with its place."""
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
            point, attack = frozen(point[: len(user)]), attack[: len(adversary)]
            exact = slack <= max(sought / 100, 1e-10 * abs(value))
            if exact and 0 <= bound - value <= sought and user.holds(point):
                draws = (Draw(1.0, point),)
                allowed = gap if absolute else gap * problem.scale_at(value, draws, attack)
                result = self.result(problem.stage, draws, attack, value, bound, allowed, METHOD)
                if bound - value <= wanted_gap(problem, result, gap, absolute):
                    yield at, result


class InteriorPoint(Batching, FormSolver):
    name = METHOD
    summary = "Newton's method on the saddle point, with branch and bound where that is needed"
    accepts = "every declared stage"
    takes = frozenset(Structure) - {Structure.OWN_CURVE}

    def declines(self, stage: BaseStage) -> str | None:
        if not problem_of(stage).newton_applies:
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
        return _Master(problem)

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
                rows = user.usable(each.rows[: len(user.row_names)])
                attack = None if each.attack is None else each.attack[:count]
                each = replace(each, attack=attack, rows=rows)
            yield each


def _search(problem: Problem, gap: float, deadline: Deadline) -> SaddleSearch:
    form = problem.form if problem.attack is None else against(problem.form, problem.attack)
    return SaddleSearch([Smoothed.of(form, problem.payoff)], np.array([gap]), deadline)


class _Master:
    """The best mixture is itself a saddle point, in the chances and the attack."""

    by_blocks = False

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def best(self, points: list[Floats], deadline: Deadline) -> tuple[Mixture, Floats] | None:
        search, _ = self._problem.mixing(np.array(points), None, deadline)
        if search.slacks[0] == math.inf:
            return None
        chances = search.points[0, : len(points)]
        used = np.flatnonzero(chances > 1e-11)
        draws = (Draw(float(chances[at] / chances[used].sum()), points[at]) for at in used)
        return tuple(draws), search.attacks[0, : len(self._problem.form.adversary)]


def _batches(stages: Sequence[BaseStage]) -> list[list[Member]]:
    patterns: dict[StandardForm, Hashable] = {}
    batches: dict[Hashable, list[Member]] = {}
    for at, stage in enumerate(stages if len(stages) >= _LEAST_STAGES else ()):
        problem = problem_of(stage)
        if problem.newton_applies and sum(map(len, stage.names)) <= _MOST_VARIABLES:
            smooth = Smoothed.of(problem.form, problem.payoff)
            if smooth.form not in patterns:
                patterns[smooth.form] = pattern_of(smooth.form)
            xy = smooth.payoff.xy
            key = (patterns[smooth.form], xy.rows.tobytes(), xy.columns.tobytes(), stage.mixed)
            batches.setdefault(key, []).append((at, problem, smooth))
    return [each for each in batches.values() if len(each) >= _LEAST_STAGES]
