"""A true equilibrium of a stage game, by column generation.

The best mixture of the points found so far gives a lower bound and, from its multipliers, an
attack. The user's best reply to that attack gives an upper bound and one more point.
"""

import math
from abc import abstractmethod
from typing import NamedTuple, Protocol

from privgame.models.checks import Floats
from privgame.models.maxmin.results import Claim, Draw, Mixture
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.problem import Problem, problem_of
from privgame.solvers.stage.solver import Solver

_MOST_ROUNDS = 5000
_NEGLIGIBLE = 1e-13
# The multipliers swing wildly between rounds, so replies are sought close to the best attack so
# far. When that finds nothing new, the multipliers are answered as they are.
_TRUST_IN_BEST = 0.8


class Found(NamedTuple):
    """A feasible point, a bound on the problem, and an attack that is likely to hold the user."""

    point: Floats
    bound: float
    attack: Floats | None = None


class Master(Protocol):
    by_blocks: bool
    """Whether a point stands for all with the same arguments."""

    def best(self, points: list[Floats], deadline: Deadline) -> tuple[Mixture, Floats] | None:
        """The best mixture of these points, of which the last is new, and an attack to hold it."""


class FormSolver(Solver):
    """Whatever can maximise a standard form can also mix."""

    @abstractmethod
    def maximise(self, problem: Problem, gap: float, deadline: Deadline) -> Found: ...

    def master(self, problem: Problem, start: Floats) -> Master:
        from privgame.solvers.stage.mixtures import LinearMaster

        return LinearMaster(problem, start)

    def answer(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        problem = problem_of(stage)
        feasible_point(stage)
        if stage.mixed and problem.contested:
            return self._equilibrium(problem, gap, deadline)
        point, bound, attack = self.maximise(problem, gap, deadline)
        return Claim(problem.action(point), attack=attack, upper_bound=bound)

    def _equilibrium(self, problem: Problem, gap: float, deadline: Deadline) -> Claim:
        """It starts from the maximin point, which is often an equilibrium already."""
        start, _, hint = self.maximise(problem, gap / 2, deadline)
        mixture: Mixture = (Draw(1.0, start),)
        lower, upper = problem.value(start), math.inf
        best_attack = multipliers = problem.answer_to(start) if hint is None else hint
        points, master, trust = [start], None, 0.0
        for _ in range(_MOST_ROUNDS):
            attack = trust * best_attack + (1 - trust) * multipliers
            reply = self.maximise(problem.against(attack), gap / 4, deadline)
            if reply.bound < upper:
                upper, best_attack = reply.bound, attack
            if upper - lower <= gap or deadline.passed:
                break
            payoff, slight = problem.against(multipliers).value, _NEGLIGIBLE * problem.scale()
            if master and payoff(reply.point) <= max(map(payoff, points)) + slight:
                if trust == 0:
                    break
                trust = 0.0
                continue
            master = master or self.master(problem, start)
            points.append(reply.point)
            if (solved := master.best(points, deadline)) is None:
                break
            found, multipliers = solved
            trust = 0.0 if master.by_blocks else _TRUST_IN_BEST
            if (value := problem.mixed_value(found)) > lower + _NEGLIGIBLE * abs(lower):
                lower, mixture = value, found
        plays = [(chance, problem.action(point)) for chance, point in mixture]
        return Claim(mixture=plays, attack=best_attack, upper_bound=upper)
