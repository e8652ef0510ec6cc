"""Finding what lets `prove` bound a stage with no solver.

Nothing here is trusted. A poor choice gives a loose bound and a failed proof, never a wrong one.
"""

from dataclasses import replace

from privgame.models.checks import Floats
from privgame.models.context.restrictions import OwnRows
from privgame.models.context.results import StageResult
from privgame.models.context.stage import Stage
from privgame.models.context.statements import ContextStageStatement
from privgame.models.limits import MAX_LEAVES, MAX_TREE_NUMBERS
from privgame.models.maxmin.certificate import Tree
from privgame.models.maxmin.declared import DeclaredResult
from privgame.models.maxmin.results import Mixture
from privgame.models.maxmin.statements import StageStatement
from privgame.solvers.stage.feasibility import witness
from privgame.solvers.stage.problem import AnyStage, compiled, problem_of
from privgame.solvers.stage.search import proof_tree

# A closed form's bound is tighter than a tree can be. A proof allows ten times this for rounding.
_LEAST_ROOM = 1e-10


class Forest:
    """The trees of one policy, which together must fit a file that can be read again."""

    def __init__(self) -> None:
        self._numbers_left = MAX_TREE_NUMBERS

    def grow(self, stage: AnyStage, draws: Mixture, attack: Floats, ceiling: float) -> Tree | None:
        """A tree that holds a stage under `ceiling`. For a mixture, `attack` alone must."""
        problem = problem_of(stage)
        form, earned = problem.form, problem.earned(draws, attack)
        attacks = len(form.adversary) * (1 + len(form.robust_rows))
        size = 10 + attacks + len(form.terms) + len(form.user.row_names)
        if not (most := min(MAX_LEAVES, self._numbers_left // size)):
            return None
        # A fifth of the room is kept for rounding. The gap is small, as it is added to the value
        # of any better action that the search comes upon.
        room, posed = (
            max(ceiling - earned, 0.0),
            problem.against(attack) if stage.mixed else problem,
        )
        tree = proof_tree(posed, earned + 0.8 * room, 1e-6 * room, most)
        # A search that gave up is charged too, or every state would take as long to do the same.
        self._numbers_left -= size * (most if tree is None else (len(tree) + 1) // 2)
        return tree


def certified_stage(result: DeclaredResult) -> StageStatement:
    if result.bound is None:
        return StageStatement(result, None)
    ceiling = result.stage.sense * result.bound
    return StageStatement(result, Forest().grow(result.stage, result.draws, result.attack, ceiling))


def certified_context_stage(result: StageResult) -> ContextStageStatement:
    stage, tree, witnesses = result.stage, None, []
    if result.upper_bound is not None and "quality" not in stage.extensions:
        priced, ceiling = stage.at_price(max(stage.price, 0.0)), result.upper_bound + _LEAST_ROOM
        tree = Forest().grow(priced, result.draws, result.attack, ceiling)
    if stage.constraints:
        found = (witness(stage, draw.release) for draw in result.draws)
        witnesses = [each for each in found if each is not None]
        result = replace(result, stage=stage.replace(constraints=as_rows(stage)))
    return ContextStageStatement(result, tree, witnesses)


def as_rows(stage: Stage) -> tuple[OwnRows, ...]:
    """A stage's constraints as a file holds them."""
    own = compiled(stage).own
    return () if own is None else (OwnRows(", ".join(c.name for c in stage.constraints), own),)
