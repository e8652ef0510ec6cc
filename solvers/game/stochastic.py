"""Solving a stochastic game: by the Bellman loop, or backwards from its horizon.

Between two steps the loop extrapolates. If both players kept their last strategies, whose moves
have the matrix P, a step's change d would go on to add γP·d, (γP)²·d and so on. Adding all of that
at once is Newton's method (Pollatschek and Avi-Itzhak), which is very fast near the solution and
may cycle far from it. So the sum is taken at a discount of its own, which rises after a step that
shrank the change, and falls after one that did not. At 0 this is value iteration.
"""

import math
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.errors import InputError
from privgame.models.maxmin.dynamics import Arrays
from privgame.models.maxmin.form import Bilinear
from privgame.models.maxmin.results import status_of
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.maxmin.strategies import StochasticPolicy, StochasticSolution
from privgame.models.progress import Progress, silent
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.loop import DEFAULT_TOLERANCE, Loop, iterate, stage_gap
from privgame.solvers.game.state_solvers import SolvedStates, StateSolver
from privgame.solvers.game.worst_case import for_ever, worst_case, worth_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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
    deadline, progress = deadline or Deadline(), progress or silent
    # With payoffs in tiny units, any policy at all would be within an absolute tolerance.
    sought = tolerance * _payoff_unit(game)
    if game.horizon is None:
        gap = min(gap, stage_gap(sought, game.discount))
        operator = _Shapley(game, solver, gap, deadline, progress)
        start, accelerated = np.zeros(len(game.states)), loop is not Loop.VALUE_ITERATION
        last, bound, history = iterate(operator, start, sought, accelerated, deadline)
        steps = [last]
    elif loop is not Loop.AUTO:
        raise InputError("A game with a horizon is solved backwards, so it has no loop to choose.")
    else:
        gap = min(gap, sought / 2 / sum(game.discount**step for step in range(game.horizon)))
        (steps, bound), history = _backwards(game, solver, gap, deadline, progress), []
    profiles, values = tuple(each.profile for each in steps), [each.values for each in steps]
    if bound is None:  # With no bound to stand behind the iterate, state what the actions earn.
        values = worst_case(game, profiles)[1]
    bound = None if game.doubt else bound
    status = status_of(bound, tolerance, solver.proves)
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

    def __post_init__(self) -> None:
        self._change, self._size = np.zeros(len(self.game.states)), math.inf
        self._reach = 1 / (1 - self.discount)  # how many steps an extrapolation looks ahead

    @property
    def discount(self) -> float:
        """The factor by which a step contracts, allowing for rounding in the chances."""
        return self.game.discount * (1 + self.game.excess)

    def step(self, values: Floats) -> SolvedStates:
        (places,) = self.game.schedule
        worth = worth_of(self.game, places, values)
        taken = self.solver(places, worth, self.gap, self.deadline, self.progress)
        self._change = taken.values - values
        return taken

    def extrapolate(self, taken: SolvedStates) -> Floats:
        size = float(np.linalg.norm(self._change))
        reach = self._reach * (2 if size < self._size else 1 / 4)
        self._size, self._reach = size, min(max(reach, 1.0), 1 / (1 - self.game.discount))
        _, moves = self.game.dynamics.outcomes(taken.profile).expected()
        return taken.values - self._change + _carried(moves, 1 - 1 / self._reach, self._change)

    def error_bound(self, values: Floats, residual: float) -> float:
        return (residual + _rounding(self.game, values)) / (1 - self.discount)


def _carried(moves: "csr_array", discount: float, change: Floats) -> Floats:
    """Σ_k (discount·moves)^k·change. A few digits suffice, which Krylov steps find cheaply."""
    from scipy.sparse import eye_array, linalg

    system, unit = eye_array(len(change), format="csr") - discount * moves, np.abs(change).max()
    with np.errstate(all="ignore"):
        total, _ = linalg.bicgstab(system, change / unit, change / unit, rtol=1e-8, maxiter=300)
        if np.abs(system @ total - change / unit).max() <= 1e-3:
            return np.asarray(unit * total)
    return for_ever(moves, discount, change)


def _backwards(
    game: MarkovGame, solver: StateSolver, gap: float, deadline: Deadline, progress: Progress
) -> tuple[list[SolvedStates], float | None]:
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


def _payoff_unit(game: MarkovGame) -> float:
    """About the most that one step can pay, or 1 if that is less."""
    if isinstance(game.dynamics, Arrays):
        return min(float(np.abs(game.dynamics.rewards).max()), 1.0) or 1.0
    largest = 0.0
    for stage in game.dynamics.stages:
        x, y = (
            np.maximum(-each.lower, each.upper) for each in (stage.form.user, stage.form.adversary)
        )
        base, curves = stage.form.base, sum(term.weight for term in stage.form.terms)
        sizes = Bilinear(
            abs(base.constant), abs(base.x), abs(base.y), base.xy.with_values(abs(base.xy.values))
        )
        if (largest := max(largest, curves + sizes(x, y))) >= 1:
            break
    return min(largest, 1.0) or 1.0


def _rounding(game: MarkovGame, values: Floats) -> float:
    terms = 32 + game.dynamics.most_moves / 2
    return terms * sys.float_info.epsilon * float(np.abs(values).max(initial=0.0))
