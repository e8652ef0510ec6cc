"""What the checks ask of the global solvers: a best reply to an attack, and a tree for a proof."""

from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Tree
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.curved import InteriorPoint
from privgame.solvers.stage.problem import Problem, problem_of
from privgame.solvers.stage.programs import ProgramSolver

REPLY_GAP = 1e-9


def best_reply(stage: BaseStage, attack: Floats, gap: float = REPLY_GAP) -> tuple[Floats, float]:
    """The best action against one attack, and an upper bound on its payoff. `gap` is absolute."""
    problem = problem_of(stage).against(attack)
    found = _solver(problem).maximise(problem, gap, Deadline())
    return problem.action(found.point), found.bound


def proof_tree(problem: Problem, value: float, gap: float, most_leaves: int) -> Tree | None:
    """Multipliers that show that nothing earns much more than `gap` over a known `value`.

    None if that takes too many leaves. Nothing here is trusted: a prover checks the tree.
    """
    listed = list(_solver(problem).tree(problem, value, gap, most_leaves))
    tree = tuple(each for each in listed if each is not None)
    return tree if len(tree) == len(listed) < 2 * most_leaves else None


def _solver(problem: Problem) -> InteriorPoint | ProgramSolver:
    return InteriorPoint() if problem.form.curved else ProgramSolver("highs")
