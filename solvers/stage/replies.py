"""The user's best reply to an attack that is known."""

from privgame.models.checks import Floats
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.problem import AnyStage, problem_of
from privgame.solvers.stage.programs import ProgramSolver

REPLY_GAP = 1e-9


def best_reply(stage: AnyStage, attack: Floats, gap: float = REPLY_GAP) -> tuple[Floats, float]:
    """The best play against one attack, and an upper bound on its payoff."""
    problem = problem_of(stage).against(attack)
    found = ProgramSolver("highs").maximise(problem, gap, Deadline())
    return problem.action(found.point), found.bound
