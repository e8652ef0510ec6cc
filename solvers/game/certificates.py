"""The trees that let `prove` bound a single stage's result, or a stochastic game's policy."""

import math
from dataclasses import replace

from privgame.models.context.restrictions import OwnRows
from privgame.models.context.results import StageResult
from privgame.models.context.statements import ContextStageStatement
from privgame.models.maxmin.declared import DeclaredResult
from privgame.models.maxmin.dynamics import Arrays
from privgame.models.maxmin.statements import GameStatement, StageStatement
from privgame.models.maxmin.strategies import StochasticPolicy
from privgame.solvers.game.worst_case import worth_of
from privgame.solvers.stage.certificates import Forest
from privgame.solvers.stage.feasibility import witness
from privgame.solvers.stage.problem import compiled

# A closed form's bound is tighter than a tree can be. A proof allows ten times this for rounding.
_LEAST_ROOM = 1e-10


def certified_stage(result: DeclaredResult) -> StageStatement:
    if result.bound is None:
        return StageStatement(result, None)
    ceiling = result.stage.sense * result.bound
    return StageStatement(result, Forest().grow(result.stage, result.draws, result.attack, ceiling))


def certified_context_stage(result: StageResult) -> ContextStageStatement:
    stage, tree, witnesses = result.stage, None, []
    if result.upper_bound is not None and "quality" not in stage.extensions:
        priced, ceiling = stage.at_price(max(stage.price, 0.0)), result.upper_bound + _LEAST_ROOM
        tree = Forest().grow(priced, result.draws, result.attack, ceiling)
    if stage.constraints and (own := compiled(stage).own) is not None:
        found = (witness(stage, draw.release) for draw in result.draws)
        witnesses = [each for each in found if each is not None]
        rows = OwnRows(", ".join(each.name for each in stage.constraints), own)
        result = replace(result, stage=stage.replace(constraints=[rows]))
    return ContextStageStatement(result, tree, witnesses)


def certified_game(policy: StochasticPolicy) -> GameStatement:
    """In a game from arrays, the adversary's own strategies are the bound."""
    game, bound, forest, trees = policy.game, policy.error_bound, Forest(), {}
    if bound is None or isinstance(game.dynamics, Arrays):
        return GameStatement(policy, policy.value, {})
    values = [game.sense * each for each in policy.step_values]
    # What each step adds to the bound, if all add the same.
    steps, discount = math.inf if game.horizon is None else game.horizon, game.discount
    room = bound * (1 / steps if discount == 1 else (1 - discount) / (1 - discount**steps))
    for step, profile in enumerate(policy.profiles):
        after = step if game.horizon is None else step + 1
        future = (slice(None), 0.0) if after == steps else (game.schedule[after], values[after])
        worth = worth_of(game, *future)
        for entry, place in enumerate(profile.places.tolist()):
            stage, successors = game.dynamics.stage(place)
            priced, ceiling = (
                stage.at_prices(worth[successors].tolist()),
                values[step][entry] + room,
            )
            if tree := forest.grow(priced, profile.draws(entry), profile.attacks[entry], ceiling):
                trees[step, entry] = tree
    return GameStatement(policy, policy.value, trees)
