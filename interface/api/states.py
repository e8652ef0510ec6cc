"""The stage that a game over time plays in one of its states."""

from privgame.models.errors import InputError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.wording import listing
from privgame.solvers.game.once import unwrap
from privgame.solvers.game.outer_loop import solve_game

# What has a program to explain or export. It is for isinstance too, so takes no type argument.
Subject = BaseStage | StageResult | MarkovGame | MarkovPolicy | Solution  # type: ignore[type-arg]


def game_and_policy(subject: object) -> tuple[MarkovGame, MarkovPolicy | None]:
    """A game, with its policy if it has been solved."""
    game, policy = unwrap(subject)
    if policy and policy.lacks_code:
        raise InputError("This policy's file lacks its game's code. Give the game itself.")
    return game, policy


def stage_of(subject: Subject, state: object = None) -> BaseStage:
    """A stage itself or its result's, or a state's at the prices that solving the game gives."""
    game, policy = game_and_policy(subject)
    if game.single_stage and state is not None:
        raise InputError("state is for a game: a single stage has no states.")
    states = game.initial.nonzero()[0].tolist() if state is None else [game.index(state)]
    if len(states) > 1:
        raise InputError(
            "Each state of a game has a stage and a price of its own, so no one program holds it. "
            f"Name a context with state (--state): {listing(game.states[s][0] for s in states)}."
        )
    stage: BaseStage = game.single_stage or (policy or solve_game(game).policy).stage_at(states[0])
    stage.refuse_unseen_changes()
    return stage
