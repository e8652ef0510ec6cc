"""`problem_of` is the one place that asks how a stage was built. The rest judges declared ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from privgame.formulations.maxmin.curved import Smoothed, attack_costs, linear_in_attack, mixing
from privgame.models.checks import Floats, Integers
from privgame.models.context.stage import Stage
from privgame.models.errors import SolverError
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.results import Mixture, mean_release
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.context_problem import ContextProblem, compiled
from privgame.solvers.stage.plays import NUDGE, Problem, in_order, vector
from privgame.solvers.stage.responder import Responder
from privgame.solvers.stage.saddle_search import SaddleSearch

__all__ = ["Problem", "compiled", "problem_of"]


class DeclaredProblem(Problem):
    stage: DeclaredStage

    def __init__(self, stage: DeclaredStage) -> None:
        self.stage, self.form = stage, stage.form
        self.prices = stage.prices
        self.payoff = stage.bilinear

    @property
    def has_saddle_point(self) -> bool:
        return not (self.form.nonconcave or self.form.user.integer.any())

    def scale_near(self, action: Floats, attack: Floats) -> float:
        form, payoff, x, y = self.form, self.payoff, np.abs(action), np.abs(attack)
        curves = form.term_values(form.argument_values(action, attack))
        parts = [payoff.constant], payoff.x * x, payoff.y * y, payoff.xy.scaled(x, y).values, curves
        return float(np.abs(np.concatenate(parts)).sum()) or 1e-8 * self.scale()

    def rounding(self) -> float:
        return 2e-16 * abs(self.payoff.constant) if self.form.terms else 0.0

    def checked_action(self, given: Any) -> Floats:
        return _checked_point("action", given, self.form.user, self.form.adversary)

    def checked_attack(self, given: Any) -> Floats:
        return _checked_point("attack", given, self.form.adversary, self.form.user)

    def violation(self, action: Floats) -> str | None:
        return self.form.user.violation(action)

    def feasible_near(self, point: Floats) -> Floats | None:
        return self.form.user.near(point)

    def best_answer(self, draws: Mixture) -> Floats:
        costs = sum(p * attack_costs(self.form, self.payoff, point) for p, point in draws)
        return _responder(self.stage).minimiser(np.asarray(costs))

    def earned(self, draws: Mixture, attack: Floats) -> float:
        curves = sum(chance * self.form.curves_at(point, attack) for chance, point in draws)
        return curves + self.payoff(mean_release(draws), attack)

    def answered(self, draws: Mixture, offered: Floats | None) -> tuple[float, Floats]:
        """Among best answers, that of the multipliers also holds the user, where one can."""
        value, attack = super().answered(draws, offered)
        if offered is not None and self.earned(draws, offered) <= value + 1e-9 * self.scale(value):
            return value, offered
        return value, attack


class CurvedProblem(DeclaredProblem):
    """The payoff is curved in the attack, so the best answer takes a convex program."""

    def best_answer(self, draws: Mixture) -> Floats:
        return self.worst_case(draws)[1]

    def worst_case(self, draws: Mixture) -> tuple[float, Floats]:
        """The value is that of a tangent plane, and so is never too high."""
        search = self._answering(draws)[0]
        return float(search.values[0]), search.attacks[0, : len(self.form.adversary)]

    def reply_slopes(self, draws: Mixture) -> Floats:
        search, places = self._answering(draws)
        chances = np.array([[chance or 1.0] for chance, _ in draws])
        return np.where(self.form.attacked, search.slopes[0, places] / chances, 0.0)

    def _answering(self, draws: Mixture) -> tuple[SaddleSearch, Integers]:
        chances, points = zip(*draws, strict=True)
        form, places = mixing(self.form, self.payoff, np.array(points), chances)
        gaps = np.array([1e-9 * min(self.scale(), 1.0)])
        search = SaddleSearch([Smoothed.of(form, form.base)], gaps, Deadline())
        search.run()
        doubt = max(1e-6 * self.scale(search.values[0]), 1e-9 * self.stage.size.total)
        if not search.slacks[0] < doubt:
            raise SolverError(f"The adversary's best answer was not found, in {self.stage!r}.")
        return search, places


def problem_of(stage: BaseStage) -> Problem:
    if isinstance(stage, Stage):
        return ContextProblem(stage)
    assert isinstance(stage, DeclaredStage)
    return (DeclaredProblem if linear_in_attack(stage.form) else CurvedProblem)(stage)


@per_stage
def _responder(stage: DeclaredStage) -> Responder:
    return Responder(stage.form.adversary)


def _checked_point(what: str, given: Any, own: Polytope, others: Polytope) -> Floats:
    """A table by name may leave out fixed variables, and may hold the other player's too."""
    if isinstance(given, Mapping):
        fixed = {each.name: each.lower for each in own.variables if each.lower == each.upper}
        given = in_order(f"an {what}", given, own.names, others.names, fixed)
    point = vector(f"an {what}", given, len(own), "variables")
    if violation := own.violation(point, NUDGE):
        raise ValueError(f"an infeasible {what}: {violation}")
    return own.rounded(point) if (moved := own.near(point)) is None else moved
