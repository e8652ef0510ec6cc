"""The solvers that run the compact program."""

import math
from collections.abc import Iterator

from privgame.formulations.maxmin.compact import Removal
from privgame.models.maxmin.certificate import Multipliers, Split
from privgame.models.maxmin.form import Structure
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.backends.run import BRANCHED_FOR, MARGINS
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.mixed import FormSolver, Found
from privgame.solvers.stage.problem import Problem, problem_of
from privgame.solvers.stage.relaxation import Route, started
from privgame.solvers.stage.search import Search

LIBRARY_NAMES = {"pyomo": "Pyomo", "cvxpy": "CVXPY", "highs": "highspy"}
# On highspy our own branching usually ends before a MIP solver has started. Past this many leaves,
# times the square of the number of curves, that solver's cuts are worth their time.
_PATIENCE = 500


class ProgramSolver(FormSolver):
    """Branch and bound on the compact program, written in one library and run by one back end."""

    takes = frozenset(Structure) - {Structure.CURVED_TERMS}
    removal = Removal.DUALITY

    def __init__(self, library: str, backend: str = "highs") -> None:
        self.library, self.backend = library, backend.lower()
        self.name = "highs" if library == "highs" else f"{library}-dual"
        self.summary = f"branch and bound on the compact program, in {LIBRARY_NAMES[library]}"
        self.accepts = "every game whose only curves are the user's sigmoids"
        self.proves = self.backend in MARGINS[library]

    def declines(self, stage: BaseStage) -> str | None:
        if self.library == "cvxpy" and self.backend != "highs":
            from privgame.solvers.backends.cvxpy import takes_integers

            integers = Structure.INTEGERS in problem_of(stage).form.structure
            if integers and not takes_integers(self.backend):
                return f"its back end {self.backend} does not take {Structure.INTEGERS}"
        return super().declines(stage)

    def maximise(self, problem: Problem, gap: float, deadline: Deadline) -> Found:
        removal = self.removal if problem.attack is None else Removal.FIXED_ATTACK
        # Whether we branch on the integers ourselves, and for how many leaves.
        attempts = [(self.backend in BRANCHED_FOR, math.inf)]
        if self.library == "highs" and Structure.INTEGERS in problem.form.structure:
            attempts.insert(0, (True, _PATIENCE * max(len(problem.form.terms), 1) ** 2))
        search, bound = Search(problem, gap, deadline), math.inf
        for branching, most_leaves in attempts:
            with started(problem, Route(self.library, self.backend, removal, branching)) as built:
                bound = min(bound, search.maximise(built, most_leaves))
            if search.closes(bound):
                break
        return Found(search.best_point(bound), bound, search.attack)

    def tree(
        self, problem: Problem, value: float, gap: float, most_leaves: int
    ) -> Iterator[Split | Multipliers | None]:
        """The tree of a search that knows a `value`. A leaf that has no multipliers is None."""
        removal = Removal.DUALITY if problem.attack is None else Removal.FIXED_ATTACK
        with started(problem, Route(removal=removal, branching=True)) as built:
            search = Search(problem, gap, value=value)
            search.maximise(built, most_leaves, certifies=True)
        return search.root.in_order()
