"""The paper's enumeration of attacked sets, [21], and in general of the adversary's vertices."""

import itertools
import math
from collections.abc import Iterator
from typing import cast

import numpy as np

from privgame.formulations.context.forms import Form
from privgame.formulations.maxmin.adversary import vertices_of
from privgame.formulations.maxmin.compact import Removal
from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.limits import MAX_SUBSETS
from privgame.models.maxmin.form import Structure
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.backends.listing import LIBRARY_NAMES, backend_in
from privgame.solvers.backends.run import BRANCHED_FOR
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.leak_curve import LeakCurve
from privgame.solvers.stage.mixed import Found
from privgame.solvers.stage.problem import Problem, compiled, problem_of
from privgame.solvers.stage.programs import ProgramSolver
from privgame.solvers.stage.relaxation import Built, Relaxation, Route, started
from privgame.solvers.stage.search import Search
from privgame.solvers.stage.solver import beyond_settings, context_stage

# What the hand-written programs hold, and what else the vertices can.
_BY_HAND = ("at_least", "at_most", "levels", "min_accuracy", "max_leak", "constraints", "quality")
_BY_VERTICES = ("release_costs", "leak_weights", "attack_fees")
_MOST_PROBES = 12
_HAIR = 1e-10


class Subsets(ProgramSolver):
    removal = Removal.VERTICES
    takes = ProgramSolver.takes - {Structure.MIXING}

    def __init__(self, library: str, backend: str = "highs", prune: bool = True) -> None:
        super().__init__(library, backend)
        self.prune, self.name = prune, f"{library}-subsets"
        self.summary = f"the paper's enumeration of attacked sets, in {LIBRARY_NAMES[library]}"
        self.accepts = f"maximin games without attack costs, up to {MAX_SUBSETS:,} sets or vertices"

    def declines(self, stage: BaseStage) -> str | None:
        if "attack_costs" in stage.extensions:
            return beyond_settings(stage, _BY_HAND + _BY_VERTICES)
        if reason := super().declines(stage):
            return reason
        advice = f"{self.library}-dual scales to this"
        if (papers := self._by_hand(stage)) is None:
            if (count := _count_of_vertices(stage)) is None:
                return f"the adversary's set has too many vertices; {advice}"
            return None if count else "the adversary's rows barely hold, and leave no vertex"
        excess = too_many_sets(papers, MAX_SUBSETS)
        return excess and f"choosing {excess}; {advice}"

    def maximise(self, problem: Problem, gap: float, deadline: Deadline) -> Found:
        if (stage := self._by_hand(problem.stage)) is None:
            return super().maximise(problem, gap, deadline)
        search = Search(problem, gap, deadline)
        with started(problem, Route(self.library, self.backend), by_hand) as built:
            bound = self._enumerate(stage, search, built)
        return Found(search.best_point(), bound)

    def _by_hand(self, given: BaseStage) -> Stage | None:
        """Their variable is the signal, which cannot tell what a weightless sensor releases."""
        stage = context_stage(given, _BY_HAND)
        if stage is None or (stage.constraints and not stage.weights.all()):
            return None
        branched = self.backend in BRANCHED_FOR and compiled(stage).form.user.integer.any()
        return None if branched else stage

    def _enumerate(self, stage: Stage, search: Search, built: Relaxation) -> float:
        if takes_all(stage):
            return search.maximise(built)
        solved, unsolved, bounded_at = -math.inf, stage.quality.at(1.0), -math.inf
        for attacked in attacked_sets(stage):
            if self.prune and search.value > bounded_at:
                unsolved, bounded_at = _bound_by_attacks(stage, search, built), search.value
            if search.closes(unsolved) or search.deadline.passed:
                return max(solved, unsolved)
            choose_set(built, attacked)
            solved = max(solved, search.maximise(built))
        return solved


def attacked_sets(stage: Stage) -> Iterator[Floats]:
    """Every set of ⌊L⌋ sensors as zeros and ones. The heaviest come first, being likely to win."""
    heaviest_first = np.argsort(-stage.weights * stage.box[1], kind="stable")
    for members in itertools.combinations(heaviest_first.tolist(), math.floor(stage.power)):
        attacked = np.zeros(len(stage.weights))
        attacked[list(members)] = 1.0
        yield attacked


def too_many_sets(stage: Stage, most: int) -> str | None:
    """The words for a refusal, if there are more than `most`."""
    count, size = len(stage.weights), math.floor(stage.power)
    if math.comb(count, min(size, count - size, 20)) <= most:
        return None
    return f"{size:,} of {count:,} sensors makes more than {most:,} attacked sets"


def choose_set(built: Relaxation, attacked: Floats) -> None:
    built.program.pose(built.problem.prices, built.problem.payoff, attacked)


def takes_all(stage: Stage) -> bool:
    return stage.unlimited and stage.adversary == "online"


def by_hand(route: Route, problem: Problem) -> Built:
    """The paper's program for one attacked set."""
    stage, backend = cast(Stage, problem.stage), backend_in(route.library, route.backend)
    if route.library == "pyomo":
        from privgame.formulations.context import pyomo_games, pyomo_program

        model = pyomo_games.build(stage, Form.SUBSETS)
        return pyomo_program.PyomoProgram(model, compiled(stage)), backend
    from privgame.formulations.context import cvxpy_games

    return cvxpy_games.CvxpyProgram(compiled(stage), Form.SUBSETS), backend


@per_stage
def _count_of_vertices(stage: BaseStage) -> int | None:
    vertices = vertices_of(problem_of(stage).form.adversary)
    return None if vertices is None else len(vertices)


def _bound_by_attacks(stage: Stage, search: Search, built: Relaxation) -> float:
    """Bound all other sets at once by what the set just solved has taught the adversary.

    An attack that answers one release is open to the adversary against any other. Where the
    attacks so far leave the payoff too high, this set's least leak at that accuracy gives another.
    """
    problem = search.problem
    attacks, bound = _answers(stage, problem.action(search.best_point())), math.inf
    for _ in range(_MOST_PROBES):
        curve = LeakCurve.under_attacks(stage, attacks)
        (accuracy,), _, (value,) = curve.best(np.array(problem.prices))
        previous, bound = bound, float(value) + 1e-12
        if search.closes(bound) or bound >= previous or built.program.integer:
            break
        built.program.pose((1.0,), problem.payoff, None)
        probe = built.solve([Envelope.line(accuracy, accuracy, 0.0)], None, search.deadline)
        if (point := built.feasible(probe)) is None:
            break
        attacks += _answers(stage, problem.action(point))
    return bound


def _answers(stage: Stage, release: Floats) -> list[Floats]:
    """Best attacks on a release and on one a hair larger, where ties go to sensors with room."""
    larger = release + _HAIR / np.maximum(stage.weights, _HAIR)
    return [stage.best_attack(release), stage.best_attack(np.minimum(larger, stage.box[1]))]
