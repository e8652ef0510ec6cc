"""The stage that a game over time plays in one of its states."""

import numpy as np

from privgame.models.errors import InputError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.wording import listing
from privgame.solvers.game.once import unwrap
from privgame.solvers.game.outer_loop import solve_game

OverTime = MarkovGame | MarkovPolicy | Solution  # type: ignore[type-arg]  # for isinstance
# What has a program to explain or export.
Subject = BaseStage | StageResult | OverTime


def game_and_policy(subject: object) -> tuple[MarkovGame, MarkovPolicy | None]:
    """A game, with its policy if it has been solved."""
    game, policy = unwrap(subject)
    if policy and policy.lacks_code:
        raise InputError("This policy's file lacks its game's code. Give the game itself.")
    return game, policy


def index_of(game: MarkovGame, state: object) -> int:
    """A state's index. None is the start, if there is only one."""
    if state is not None:
        return game.index(state)
    if len(starts := np.flatnonzero(game.initial).tolist()) > 1:
        raise InputError(
            "Each state of a game has a stage and a price of its own, so no one program holds it. "
            f"Name a context with state (--state): {listing(game.states[s][0] for s in starts)}."
        )
    return int(starts[0])


def stage_of(subject: Subject, state: object = None) -> BaseStage:
    """A stage itself or its result's, or a state's at the prices that solving the game gives."""
    game, policy = game_and_policy(subject)
    if (stage := game.single_stage) is None:
        index = index_of(game, state)  # A wrong name should not have to wait for the solve.
        stage = (policy or solve_game(game).policy).stage_at(index)
    elif state is not None:
        raise InputError("state is for a game: a single stage has no states.")
    stage.refuse_overrides()
    return stage
