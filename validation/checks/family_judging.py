"""Judging a formula's reply about whatever a family builds: a stage or a game, of any kind."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats, numbers
from privgame.models.context.game import Game
from privgame.models.context.policy import Solution
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, PrivgameError
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.maxmin.strategies import StochasticSolution
from privgame.solvers.game.state_solvers import solver_for
from privgame.solvers.game.stochastic import solve_stochastic
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.solver import AnyResult
from privgame.validation.checks.game_judging import as_claim, game_trial, solve_by_program
from privgame.validation.checks.stage_judging import Fault, stage_trial
from privgame.validation.checks.stochastic import evaluate_stochastic

Built = Stage | DeclaredStage | Game | MarkovGame
Solved = AnyResult | Solution | StochasticSolution


class Judgement(NamedTuple):
    """`optimal` is the true figure where the fault lies, or else the value of the game."""

    fault: Fault | None
    optimal: float
    solved: Solved

    @property
    def error_bound(self) -> float | None:
        if isinstance(self.solved, Solution | StochasticSolution):
            return self.solved.error_bound
        return self.solved.gap


def judged(built: Built, reply: object, tolerance: float) -> Judgement:
    """With None as the reply, the game is only solved."""
    if isinstance(built, Game):
        return _of_game(built, reply, tolerance)
    if isinstance(built, MarkovGame):
        return _of_stochastic_game(built, reply, tolerance)
    return _of_stage(built, reply, tolerance)


def _of_stage(stage: Stage | DeclaredStage, reply: object, tolerance: float) -> Judgement:
    claim, failure = None, None
    try:
        claim = None if reply is None else checked_claim(stage, reply)
    except (TypeError, ValueError, OverflowError) as error:
        failure = Fault(f"it returned {error}")
    fault, solved = stage_trial(stage, claim, tolerance)
    return Judgement(failure or fault, solved.value, solved)


def _of_game(game: Game, reply: object, tolerance: float) -> Judgement:
    if reply is None:
        found, solved = None, solve_by_program(game, tolerance)
    else:
        found, solved = game_trial(game, reply, tolerance)
    if found is None:
        return Judgement(None, solved.value, solved)
    return Judgement(Fault(found.reason, found.claimed), found.optimal, solved)


def _of_stochastic_game(game: MarkovGame, reply: object, tolerance: float) -> Judgement:
    solved = solve_stochastic(game, solver_for(game), tolerance / 10)
    if reply is None or solved.error_bound is None:
        return Judgement(None, solved.value, solved)
    claim, best, allowed = as_claim(reply), solved.values, tolerance + solved.error_bound
    for name in ("attack", "prices", "upper_bound"):
        if getattr(claim, name) is not None:
            raise InputError(
                f"A claim about a stochastic game may state releases, value and values, not {name}."
            )
    policies = [each for each in (claim.releases, claim.release, claim.mixture) if each is not None]
    try:
        stated = [
            _by_state(game, best, each) for each in (claim.value, claim.values) if each is not None
        ]
        played = [evaluate_stochastic(game, each, None).values for each in policies]
        if not (stated or played):
            raise InputError("It states no releases or values.")
    except PrivgameError as error:
        fault = Fault(f"its answer is unusable. {str(error).rstrip('.')}")
        return Judgement(fault, solved.value, solved)
    for text, given in (("the value that it states", stated), ("its policy's value", played)):
        for values in given:
            place = int(np.abs(values - best).argmax())
            if abs(miss := values[place] - best[place]) > allowed:
                reason = f"in state {game.states[place]!r:.100}, {text} is off by {miss:+.3g}"
                return Judgement(Fault(reason, float(values[place])), float(best[place]), solved)
    return Judgement(None, solved.value, solved)


def _by_state(game: MarkovGame, best: Floats, given: object) -> Floats:
    """The start's value, a table of some states' values, or all. The rest are taken as right."""
    if np.isscalar(given):
        given = {game.start: given}
    if callable(given):
        try:
            given = [given(state) for state in game.states]
        except Exception as error:
            raise InputError(f"Reading its values raised {error!r}.") from error
    if isinstance(given, Mapping):
        values = best.copy()
        values[[*map(game.index, given)]] = numbers("its values", [*given.values()])
        return values
    if (values := numbers("its values", given)).shape != best.shape:
        raise InputError(f"It needs a value for each of the {len(best):,} states.")
    return values
