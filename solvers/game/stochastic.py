"""Solving a stochastic game: by the Bellman loop, or backwards from its horizon.

Between two steps the loop leaps. Newton's leap (Pollatschek and Avi-Itzhak) goes to what both
players' last strategies earn for ever. It is very fast near the solution, and may cycle far from
it. So it is taken only from a step that beat every earlier one by the discount's factor. Any other
leap goes to what the user's strategy earns against its worst case (Hoffman and Karp), and a run of
those always converges.
"""

import math
import sys
from dataclasses import dataclass

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.maxmin.results import Iteration, Status
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.maxmin.strategies import StochasticPolicy, StochasticSolution
from privgame.solvers.deadline import Deadline, Progress
from privgame.solvers.game.loop import DEFAULT_TOLERANCE, Loop, iterate, stage_gap
from privgame.solvers.game.state_solvers import Solved, StateSolver
from privgame.solvers.game.worst_case import for_ever, worst_case, worst_for_ever, worth_of


def solve_stochastic(
    game: MarkovGame,
    solver: StateSolver,
    tolerance: float = DEFAULT_TOLERANCE,
    *,
    loop: Loop = Loop.AUTO,
    gap: float = math.inf,
    deadline: Deadline | None = None,
    progress: Progress | None = None,
) -> StochasticSolution:
    deadline, progress = deadline or Deadline(), progress or (lambda done, total: None)
    if game.horizon is None:
        gap = min(gap, stage_gap(tolerance, game.discount))
        operator = _Shapley(game, solver, gap, deadline, progress)
        start, accelerated = np.zeros(len(game.states)), loop is not Loop.VALUE_ITERATION
        last, bound, history = iterate(operator, start, tolerance, accelerated, deadline)
        steps = [last]
    else:
        gap = min(gap, tolerance / 2 / sum(game.discount**step for step in range(game.horizon)))
        (steps, bound), history = _backwards(game, solver, gap, deadline, progress), []
    profiles, values = tuple(each.profile for each in steps), [each.values for each in steps]
    if bound is None:  # With no bound to stand behind the iterate, state what the actions earn.
        values = worst_case(game, profiles)[1]
    bound = None if game.doubt else bound
    status = Status.OPTIMAL if solver.proves else Status.CLAIMED
    status = status if bound is not None and bound <= tolerance else Status.FEASIBLE
    stated = tuple(frozen(game.sense * each + 0.0) for each in values)
    policy = StochasticPolicy(game, profiles, stated, bound, status, solver.name)
    return StochasticSolution(
        policy, policy.value, bound, status, solver.name, tuple(history), solver.solves
    )


@dataclass(eq=False)
class _Shapley:
    game: MarkovGame
    solver: StateSolver
    gap: float
    deadline: Deadline
    progress: Progress
    _change: float = math.inf
    _record: float = math.inf

    @property
    def discount(self) -> float:
        """The factor by which a step contracts, allowing for rounding in the chances."""
        return self.game.discount * (1 + self.game.excess)

    def step(self, values: Floats) -> Solved:
        (places,) = self.game.schedule
        worth = worth_of(self.game, places, values)
        taken = self.solver(places, worth, self.gap, self.deadline, self.progress)
        self._record = min(self._record, self._change)
        self._change = float(np.abs(taken.values - values).max())
        return taken

    def leap(self, taken: Solved) -> Floats:
        if self._change <= self.discount * self._record:
            return for_ever(self.game, taken.profile)
        return worst_for_ever(self.game, taken.profile, taken.values, self.deadline)[1]

    def error_bound(self, values: Floats, residual: float) -> float:
        return (residual + _rounding(self.game, values)) / (1 - self.discount)


def _backwards(
    game: MarkovGame, solver: StateSolver, gap: float, deadline: Deadline, progress: Progress
) -> tuple[list[Solved], float | None]:
    """A step's error is its own gap, and the discounted error of the step after it."""
    steps, worth = [], worth_of(game, slice(None), 0.0)
    error, bound, before, total = 0.0, 0.0, 0, sum(map(len, game.schedule))

    def advance(done: int, _: int) -> None:
        progress(before + done, total)

    for places in reversed(game.schedule):
        taken = solver(places, worth, gap, deadline, advance)
        own = math.inf if taken.gap is None else taken.gap
        rounding = max(_rounding(game, taken.values), _rounding(game, worth))
        error = own + rounding + (game.discount and game.discount * (1 + game.excess) * error)
        worth, bound = worth_of(game, places, taken.values), max(bound, error)
        steps.append(taken)
        before += len(places)
    return steps[::-1], bound if bound < math.inf else None


def _rounding(game: MarkovGame, values: Floats) -> float:
    terms = 32 + game.dynamics.most_moves / 2
    return terms * sys.float_info.epsilon * float(np.abs(values).max(initial=0.0))
