"""`learn`: the paper's learning algorithms, judged against the solved game."""

from collections.abc import Callable
from typing import NamedTuple

from privgame.api.solving import SolverChoice
from privgame.inputs.python_files import resolve
from privgame.models.checks import number, one_of, positive, whole
from privgame.models.context.game import Game
from privgame.models.errors import InputError
from privgame.models.progress import Progress
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.learners import DEFAULT_STEPS, Learner, run
from privgame.solvers.game.schedules import Schedule
from privgame.solvers.stage.registry import choose_for_all
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks.learned import Learning, judge

StepSizes = str | float | Callable[[int], float]


class LearnerSettings(NamedTuple):
    learner: Learner
    steps: int
    tolerance: float
    schedule: Schedule
    seed: int


def learn(
    game: Game,
    solver: SolverChoice = "auto",
    *,
    learner: str = "algorithm-1",
    steps: int = DEFAULT_STEPS,
    tolerance: float = 1e-4,
    schedule: StepSizes = "1/t",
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
    if not isinstance(game, Game):
        raise InputError(f"This takes a privgame.Game, not {type(game).__name__}.")
    settings = checked_settings(learner, steps, tolerance, schedule, seed)
    stages = [stage for stage, _ in game.stage_groups]
    chosen = choose_for_all(resolve(solver), stages, backend, settings.steps)
    gap, deadline = positive("gap", gap), Deadline.of(time_limit)
    played = run(game, chosen, **settings._asdict(), gap=gap, deadline=deadline, progress=progress)
    # The learned values deserve their policy even when learning has used up the time.
    last_call = Deadline.of(time_limit)
    return judge(game, played, str(learner), settings.tolerance, chosen, gap, last_call)


def checked_settings(
    learner: str, steps: int, tolerance: float, schedule: StepSizes, seed: int
) -> LearnerSettings:
    return LearnerSettings(
        Learner(one_of("learner", learner, [*map(str, Learner)])),
        whole("steps", steps, 1),
        number("tolerance", tolerance, 0),
        Schedule.of(schedule),
        whole("seed", seed, 0),
    )
