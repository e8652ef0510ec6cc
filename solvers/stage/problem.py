"""`problem_of` is the one place that asks how a stage was built."""

from typing import cast

from privgame.formulations.maxmin.curved import linear_in_attack
from privgame.models.context.stage import Stage
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.stage.context_problem import ContextProblem, compiled, moved_inside
from privgame.solvers.stage.plays import NUDGE, CurvedProblem, Problem

__all__ = ["NUDGE", "Problem", "compiled", "moved_inside", "problem_of"]


def problem_of(stage: BaseStage) -> Problem:
    if isinstance(stage, Stage):
        return ContextProblem(stage)
    declared = cast(DeclaredStage, stage)
    return (Problem if linear_in_attack(declared.form) else CurvedProblem)(declared)
