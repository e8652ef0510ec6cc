"""The solvers that search a standard form, and among them those that run the compact program."""

import math
from abc import abstractmethod
from collections.abc import Iterator

from privgame.formulations.maxmin.compact import Removal
from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Multipliers, Split
from privgame.models.maxmin.form import Structure
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.backends.run import BRANCHED_FOR, MARGINS
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.mixed import Found, LinearMaster, Master, equilibrium
from privgame.solvers.stage.nodes import Node
from privgame.solvers.stage.problem import Problem, problem_of
from privgame.solvers.stage.relaxation import Route, relaxation
from privgame.solvers.stage.search import Search
from privgame.solvers.stage.solver import Solver

LIBRARY_NAMES = {"pyomo": "Pyomo", "cvxpy": "CVXPY", "highs": "highspy"}
# On highspy our own branching usually ends before a MIP solver has started. Past this many leaves,
# times the square of the number of curves, that solver's cuts are worth their time.
_PATIENCE = 500


class FormSolver(Solver):
    """Whatever can maximise a problem can also mix."""

    @abstractmethod
    def maximise(self, problem: Problem, gap: float, deadline: Deadline) -> Found: ...

    def master(self, problem: Problem, start: Floats) -> Master:
        return LinearMaster(problem, start)

    def answer(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        problem = problem_of(stage)
        feasible_point(stage)
        if stage.mixed and problem.contested:
            return equilibrium(problem, self.maximise, self.master, gap, deadline)
        point, bound, attack = self.maximise(problem, gap, deadline)
        return Claim(problem.action(point), attack=attack, upper_bound=bound)


class ProgramSolver(FormSolver):
    """Branch and bound on the compact program, written in one library and run by one back end."""

    takes = frozenset(
        {
            Structure.MIXING,
            Structure.INTEGERS,
            Structure.OTHER_CURVE_COUNTS,
            Structure.OWN_CURVE,
            Structure.UNPRICED_TERMS,
        }
    )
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
            route = Route(self.library, self.backend, removal, branching)
            with relaxation(problem.stage, route) as built:
                built.start(problem)
                bound = min(bound, search.maximise(built, most_leaves))
            if search.closes(bound):
                break
        return Found(search.best_point(bound), bound, search.attack)

    def tree(
        self, problem: Problem, value: float, gap: float, most_leaves: int
    ) -> Iterator[Split | Multipliers | None]:
        """The tree of a search that knows a `value`. A leaf that has no multipliers is None."""
        removal = Removal.DUALITY if problem.attack is None else Removal.FIXED_ATTACK
        with relaxation(problem.stage, Route(removal=removal, branching=True)) as built:
            built.start(problem)
            root = Node.root(problem.form, built.program.lines, branching=True)
            Search(problem, gap, value=value).explore(root, built, most_leaves, decomposes=False)
        return root.in_order()
