"""A stage solved in the open, with nothing pruned: each step is kept, so that it can be shown."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pyomo.contrib.solver.common.factory import SolverFactory

from privgame.formulations.context import pyomo_games
from privgame.formulations.context.forms import Form
from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.errors import DeclinedError
from privgame.models.maxmin.form import Range
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.backends.highs import HIGHS_OPTIONS
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import exclusively
from privgame.solvers.stage.mixed import Found
from privgame.solvers.stage.problem import Problem, problem_of
from privgame.solvers.stage.programs import ProgramSolver
from privgame.solvers.stage.relaxation import Relaxation, Relaxed, Route, compact_program, started
from privgame.solvers.stage.search import Search
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.solvers.stage.subsets import (
    Subsets,
    attacked_sets,
    by_hand,
    choose_set,
    takes_all,
    too_many_sets,
)

MOST_SETS = 500


class SetStep(NamedTuple):
    """One attacked set's subproblem. It has no release if the restrictions rule the set out."""

    attacked: Floats
    release: Floats | None
    value: float
    bound: float


class RangeStep(NamedTuple):
    """One linear relaxation, on a range for each curve's argument, in the standard form's sense.

    `value` is what its point really earns. It has none if it found no feasible point.
    """

    ranges: tuple[Range, ...]
    arguments: list[float]
    value: float | None
    bound: float


def by_sets(stage: Stage) -> tuple[list[SetStep], StageResult]:
    """Equation [21], with every attacked set solved to the end."""
    if excess := too_many_sets(stage, MOST_SETS):
        raise DeclinedError(
            f"Choosing {excess}, too many to walk through. Use fewer sensors, or the dual form."
        )
    problem, steps, searches = problem_of(stage), [], []
    for attacked in attacked_sets(stage):
        searches.append(search := Search(problem, DEFAULT_GAP))
        with started(problem, Route("pyomo"), by_hand) as built:
            if not takes_all(stage):
                choose_set(built, attacked)
            bound = search.maximise(built)
        release = None if search.point is None else problem.action(search.point)
        steps.append(SetStep(attacked, release, search.value, bound))
    best = max(searches, key=lambda search: search.value).best_point()
    claim = Claim(problem.action(best), upper_bound=max(step.bound for step in steps))
    return steps, Subsets("pyomo").checked(problem, claim, DEFAULT_GAP)


def by_ranges(stage: BaseStage) -> tuple[list[RangeStep], StageResult]:
    """The branch and bound on one program, with each of its relaxations in the order solved."""
    solver = _Recorded()
    return solver.recording.steps, solver.solve(stage)


def reply_from_duals(stage: Stage, release: Floats) -> tuple[Floats, float]:
    """A best attack on a release, and its leak, from the compact program with the signal fixed.

    What is left of that program is the dual of the adversary's LP, so the multipliers of its
    `cover` rows solve the adversary's LP itself. At a price of 1 they need no scaling.
    """
    bare = Stage(stage.weights, stage.power, 1.0, attack_costs=stage.attack_costs)
    with exclusively():
        model = pyomo_games.limited(bare, Form.DUAL)
        model.quality.fix(0.0)
        model.total_signal.deactivate()
        for variable, signal in zip(model.signal.values(), stage.weights * release, strict=True):
            variable.bounds = (float(signal), float(signal))
        results = SolverFactory("highs").solve(model, solver_options=HIGHS_OPTIONS)
        duals = results.solution_loader.get_duals()
        # The sign depends only on which side of the row Pyomo puts the signal.
        return np.abs([duals[row] for row in model.cover.values()]), float(model.leak.value)


class _Recorded(ProgramSolver):
    def __init__(self) -> None:
        super().__init__("pyomo")
        self.recording = _Recording()

    def maximise(self, problem: Problem, gap: float, deadline: Deadline) -> Found:
        search = Search(problem, gap, deadline)
        with exclusively():
            self.recording.start(problem)
            bound = search.maximise(self.recording)
        return Found(search.best_point(bound), bound, search.attack)


class _Recording(Relaxation):
    """Each bound is the linear program's own optimum, as a reader would find it."""

    def __init__(self) -> None:
        super().__init__(partial(compact_program, Route("pyomo")))
        self.steps: list[RangeStep] = []

    def solve(self, envelopes: Sequence[Envelope], *rest: Any) -> Relaxed:
        relaxed = super().solve(envelopes, *rest)
        problem, ranges = self.problem, tuple((each.low, each.high) for each in envelopes)
        if (point := self.feasible(relaxed)) is None:
            self.steps.append(RangeStep(ranges, [], None, relaxed.bound))
        else:
            found = problem.form.arguments_at(point), problem.value(point)
            self.steps.append(RangeStep(ranges, *found, relaxed.bound))
        return relaxed
