"""Solving many small stages that differ only in numbers as one batch of arrays."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from privgame.formulations.maxmin.curved import Smoothed
from privgame.formulations.maxmin.saddle import pattern_of
from privgame.models.checks import frozen
from privgame.models.maxmin.form import StandardForm
from privgame.models.maxmin.results import Draw
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.problem import Problem, problem_of
from privgame.solvers.stage.saddle_search import SaddleSearch
from privgame.solvers.stage.solver import DEFAULT_GAP, Solver, absolute_gap, wanted_gap

METHOD = "interior-point"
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
                allowed = gap if absolute else gap * problem.scale(value)
                draws = (Draw(1.0, point),)
                result = self.result(problem.stage, draws, attack, value, bound, allowed, METHOD)
                if bound - value <= wanted_gap(problem, result, gap, absolute):
                    yield at, result


def _batches(stages: Sequence[BaseStage]) -> list[list[Member]]:
    patterns: dict[StandardForm, Hashable] = {}
    batches: dict[Hashable, list[Member]] = {}
    for at, stage in enumerate(stages if len(stages) >= _LEAST_STAGES else ()):
        if "declared" in stage.extensions and sum(map(len, stage.names)) <= _MOST_VARIABLES:
            problem = problem_of(stage)
            smooth = Smoothed.of(problem.form, problem.payoff)
            if smooth.form not in patterns:
                patterns[smooth.form] = pattern_of(smooth.form)
            xy = smooth.payoff.xy
            key = (patterns[smooth.form], xy.rows.tobytes(), xy.columns.tobytes(), stage.mixed)
            batches.setdefault(key, []).append((at, problem, smooth))
    return [each for each in batches.values() if len(each) >= _LEAST_STAGES]
