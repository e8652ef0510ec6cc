"""How far a learner really is from the solved game, which the size of its steps does not show."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy, policy_of
from privgame.models.maxmin.policy import Solution
from privgame.models.maxmin.results import Status
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.bellman import bellman_of
from privgame.solvers.game.fixed_play import worst_case
from privgame.solvers.game.learners import Run
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.stage.solver import Solver


class Snapshot(NamedTuple):
    """A recorded step of a learner."""

    step: int
    """The step's number, from 1."""
    values: Floats
    """The learned values after it."""
    last_update: float | None
    """The largest of every value's latest update, or None while some state is unvisited."""
    value_error: float
    """The largest distance of a learned value from the solved one."""


@dataclass(frozen=True, eq=False)
class Learning:
    """What a learner ended with, beside the solved game.

    `value_error` and `regret` are good to `optimum.error_bound`.
    """

    learner: str
    """The learner's name."""
    steps: int
    """How many steps it took."""
    settled: bool
    """Whether `last_update` fell below the tolerance."""
    last_step: float
    """The size of the very last update."""
    last_update: float | None
    """The largest of every value's latest update, or None while some state is unvisited."""
    unvisited: int
    """How many values were never updated."""
    value_error: float
    """The largest distance of `values` from `solved_values`."""
    regret: float
    """The most that `policy` loses to the optimal one, in any state."""
    values: Floats = field(repr=False)
    """The learned values: two for Algorithm 1, and one for each state for the traditional one."""
    solved_values: Floats = field(repr=False)
    """The solved game's values, averaged over contexts where the learner's are."""
    policy: Policy = field(repr=False)
    """What the learned values recommend, with its exact worst-case values."""
    optimum: Solution[Policy] = field(repr=False)
    """The solved game, from our own solver."""
    history: tuple[Snapshot, ...] = field(repr=False)
    """The first ten steps, twenty in each later decade, and the last."""

    @property
    def relative_error(self) -> float | None:
        """`value_error` as a share of the largest solved value, or None if all are 0."""
        scale = float(np.abs(self.solved_values).max())
        return self.value_error / scale if scale > 1e-12 else None


def judge(
    game: Game,
    run: Run,
    learner: str,
    tolerance: float,
    solver: Solver,
    gap: float,
    deadline: Deadline,
) -> Learning:
    """The optimum comes from our own solver, so that a learner's wrong one shows as regret."""
    optimum = solve_game(game)
    last = run.history[-1]
    solved = solved_like(last.values, optimum)
    history = tuple(
        Snapshot(*record, float(np.abs(record.values - solved).max())) for record in run.history
    )
    worth = game.worth(np.broadcast_to(last.values, game.shape).ravel())
    profiles = [bellman_of(game, solver, None, deadline).step(worth, gap).profile]
    earned, name = worst_case(game, profiles)[1], f"{learner} with {solver.name}"
    policy = policy_of(game, profiles, earned, None, Status.FEASIBLE, name)
    assert isinstance(policy, Policy)
    regret = max(float((optimum.values - policy.values).max()), 0.0)
    return Learning(
        learner,
        last.step,
        tolerance in run.reached,
        run.last_step,
        last.last_update,
        run.unvisited,
        history[-1].value_error,
        regret,
        last.values,
        solved,
        policy,
        optimum,
        history,
    )


def solved_like(learned: Floats, optimum: Solution[Policy]) -> Floats:
    """The solved V(c, r), or for a learner of two values their means over contexts."""
    prior = optimum.policy.game.chain.prior
    return optimum.values if learned.ndim == 2 else frozen(prior @ optimum.values)
