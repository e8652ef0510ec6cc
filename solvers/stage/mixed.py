"""A true equilibrium of a stage game, by column generation.

The best mixture of the points found so far gives a lower bound and, from its multipliers, an
attack. The user's best reply to that attack gives an upper bound and one more point.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from privgame.models.checks import Floats
from privgame.models.maxmin.form import Structure
from privgame.models.maxmin.results import Claim, Draw, Mixture
from privgame.solvers.backends.run import Stop
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.problem import Problem
from privgame.solvers.stage.relaxation import scaling_of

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


class Master(ABC):
    """The best mixture of the points found so far."""

    by_blocks = False
    """Whether a point stands for all with the same arguments."""

    def __init__(self, problem: Problem, start: Floats) -> None:
        self.problem, self.points = problem, [start]

    def gains_from(self, point: Floats, attack: Floats) -> bool:
        payoff = self.problem.against(attack).value
        known = max(map(payoff, self.points))
        return len(self.points) == 1 or payoff(point) > known + _NEGLIGIBLE * self.problem.scale()

    @abstractmethod
    def solve_with(self, point: Floats, deadline: Deadline) -> tuple[Mixture, Floats] | None:
        """The best mixture once this point is added, and the attack that holds it."""


def equilibrium(
    problem: Problem,
    maximise: Callable[[Problem, float, Deadline], Found],
    master_of: Callable[[Problem, Floats], Master],
    gap: float,
    deadline: Deadline,
) -> Claim:
    """It starts from the maximin point, which is often an equilibrium already."""
    start = maximise(problem, gap / 2, deadline)
    mixture: Mixture = (Draw(1.0, start.point),)
    lower, upper = problem.value(start.point), math.inf
    best_attack = multipliers = (
        problem.answer_to(start.point) if start.attack is None else start.attack
    )
    master, trust = master_of(problem, start.point), 0.0
    for _ in range(_MOST_ROUNDS):
        attack = trust * best_attack + (1 - trust) * multipliers
        reply = maximise(problem.against(attack), gap / 4, deadline)
        if reply.bound < upper:
            upper, best_attack = reply.bound, attack
        if upper - lower <= gap or deadline.passed:
            break
        if not master.gains_from(reply.point, multipliers):
            if trust == 0:
                break
            trust = 0.0
            continue
        if (solved := master.solve_with(reply.point, deadline)) is None:
            break
        found, multipliers = solved
        trust = 0.0 if master.by_blocks else _TRUST_IN_BEST
        if (value := problem.mixed_value(found)) > lower + _NEGLIGIBLE * abs(lower):
            lower, mixture = value, found
    plays = [(chance, problem.action(point)) for chance, point in mixture]
    return Claim(mixture=plays, attack=best_attack, upper_bound=upper)


class LinearMaster(Master):
    """The mixture program, which is built only if the start is not an equilibrium."""

    def __init__(self, problem: Problem, start: Floats) -> None:
        super().__init__(problem, start)
        form = problem.form
        self.by_blocks = not (form.robust_rows or Structure.INTEGERS in form.structure)

    def solve_with(self, point: Floats, deadline: Deadline) -> tuple[Mixture, Floats] | None:
        from privgame.formulations.maxmin.mixtures import MixtureProgram
        from privgame.solvers.backends.highs import HighsBackend

        problem, start = self.problem, self.points[0]
        if len(self.points) == 1:
            self._program = MixtureProgram(problem.form, problem.prices, scaling_of(problem.stage))
            self._backend = HighsBackend(self._program.model)
            self._program.add(start, problem.form.curves_at(start))
        program, backend = self._program, self._backend
        self.points.append(point)
        if self.by_blocks:
            program.add_all_like(point)
        else:
            program.add(point, problem.form.curves_at(point))
        if backend.run(program.model, deadline.left).stop is not Stop.SOLVED:
            backend.forget()
            if backend.run(program.model, deadline.left).stop is not Stop.SOLVED:
                return None
        # A point that rounding has made infeasible gives way to the start.
        draws = [
            (chance, problem.feasible_near(each)) for chance, each in program.draws(_NEGLIGIBLE)
        ]
        total = sum(chance for chance, _ in draws)
        found = tuple(Draw(p / total, start if each is None else each) for p, each in draws)
        duals = backend.duals(True)
        attack = None if duals is None else problem.admissible(program.attack(duals))
        return found, problem.best_answer(found) if attack is None else attack
