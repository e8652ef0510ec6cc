"""`learn`: the paper's learning algorithms, and how far each really is from the solved game."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np

from privgame.api.solving import SolverChoice
from privgame.inputs.python_files import resolve
from privgame.models.checks import Floats, number, one_of, positive, whole
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy, policy_of
from privgame.models.errors import InputError
from privgame.models.maxmin.policy import Solution
from privgame.models.maxmin.results import Status
from privgame.models.progress import Progress, silent
from privgame.solvers.deadline import Deadline
from privgame.solvers.game import learners
from privgame.solvers.game.bellman import bellman_of
from privgame.solvers.game.fixed_play import worst_case
from privgame.solvers.game.learners import DEFAULT_STEPS, Learner, Schedule
from privgame.solvers.game.once import papers_game
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.stage.registry import choose_for_all
from privgame.solvers.stage.solver import DEFAULT_GAP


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


def learn(
    game: Game,
    solver: SolverChoice = "auto",
    *,
    learner: str = "algorithm-1",
    steps: int = DEFAULT_STEPS,
    tolerance: float = 1e-4,
    schedule: Schedule = "1/t",
    seed: int = 0,
    backend: str | None = None,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Learning:
    """Learn a game by playing it, and measure the result against the solved game.

    `learner` is "algorithm-1", "update-both" or "traditional". It stops after `steps`, at
    `time_limit`, or once the last update of each value is below `tolerance`; with 0 it never is.
    `schedule` is "1/t", "1/t^0.6", the same with n for a value's own updates, a constant, or a
    function of the step.

    Prices barely move between steps, so stages are solved on a fine grid of prices, and an answer
    is reused wherever that loses less than `gap`. With `attack_fees` it can lose up to √(gap / 2).
    The learned policy, its value error and its regret are still computed to `gap` itself.
    """
    if papers_game(game, "learn")[1]:
        raise InputError(f"learn takes a privgame.Game, not a {type(game).__name__}.")
    settings = checked_settings(learner, steps, tolerance, schedule, seed)
    stages = [stage for stage, _ in game.stage_groups]
    chosen = choose_for_all(resolve(solver), stages, backend, settings["steps"])
    gap = positive("gap", gap)
    settings |= {"gap": gap, "deadline": Deadline.of(time_limit), "progress": progress or silent}
    run = learners.run(game, chosen, **settings)
    last = run.history[-1]

    # The learned values deserve their policy even when learning has used up the time.
    bellman = bellman_of(game, chosen, None, Deadline.of(time_limit))
    worth = game.worth(np.broadcast_to(last.values, game.shape).ravel())
    profiles, name = [bellman.step(worth, gap).profile], f"{learner} with {chosen.name}"
    _, earned = worst_case(game, profiles)
    policy = policy_of(game, profiles, earned, None, Status.FEASIBLE, name, worth=worth)
    optimum = solve_game(game)  # by our own solver, so that a learner's wrong one shows as regret
    solved = learners.solved_like(last.values, optimum)
    history = [Snapshot(*each, float(np.abs(each.values - solved).max())) for each in run.history]
    return Learning(
        learner=str(learner),
        steps=last.step,
        settled=settings["tolerance"] in run.reached,
        last_step=run.last_step,
        last_update=last.last_update,
        unvisited=run.latest.count(math.inf),
        value_error=history[-1].value_error,
        regret=max(float((optimum.values - policy.values).max()), 0.0),
        values=last.values,
        solved_values=solved,
        policy=cast(Policy, policy),
        optimum=optimum,
        history=tuple(history),
    )


def checked_settings(
    learner: str, steps: int, tolerance: float, schedule: Schedule, seed: int
) -> dict[str, Any]:
    learners.step_sizes(schedule, 1)
    return {
        "learner": Learner(one_of("learner", learner, [*map(str, Learner)])),
        "steps": whole("steps", steps, 1),
        "tolerance": number("tolerance", tolerance, 0),
        "schedule": schedule,
        "seed": whole("seed", seed, 0),
    }
