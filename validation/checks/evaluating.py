"""Judging whole policies: exact values, regret, gains from deviating, and play by Monte Carlo."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import overload

import numpy as np

from privgame.models.checks import Floats, frozen, whole
from privgame.models.context.game import Game
from privgame.models.context.policy import Plays, Policy, Solution
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Draw
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.solvers.game.evaluation import best_reply_values, outcomes, values_of, worst_case
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.sampling import Sampler
from privgame.solvers.stage.problem import AnyStage
from privgame.solvers.stage.registry import choose_for_game
from privgame.validation.checks.given_policies import as_attacks, as_plays
from privgame.validation.checks.simulation import NEGLIGIBLE_TAIL, Simulation
from privgame.validation.checks.single_stage import StageEvaluation, evaluate_stage, simulate_stage
from privgame.validation.checks.stochastic import (
    StochasticEvaluation,
    evaluate_stochastic,
    simulate_stochastic,
)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A policy's exact values, by context and then by breached, and the attacks behind them."""

    game: Game = field(repr=False)
    value: float
    values: Floats = field(repr=False)
    attacks: Floats = field(repr=False)

    def __float__(self) -> float:
        return self.value

    @cached_property
    def optimum(self) -> Solution:
        """The solved game, on first use. Its `error_bound` is that of `regret`."""
        return solve_game(self.game, choose_for_game("auto", self.game))

    @property
    def regret(self) -> Floats:
        """How far below the optimal value the policy is, in each state."""
        return self.optimum.values - self.values


@overload
def evaluate(game: Game, policy: object, against: object = ...) -> Evaluation: ...


@overload
def evaluate(game: MarkovGame, policy: object, against: object = ...) -> StochasticEvaluation: ...


@overload
def evaluate(game: AnyStage, policy: object, against: object = ...) -> StageEvaluation: ...


def evaluate(
    game: Game | MarkovGame | AnyStage, policy: object, against: object = None
) -> Evaluation | StochasticEvaluation | StageEvaluation:
    """The exact value of a policy against its own worst-case adversary, or against a given one.

    A policy is a solved or saved one; "fixed", "myopic" or "reduced"; a function of (context,
    breached); a table keyed by context or by (context, breached); a DataFrame; or an array.
    `against` gives attacks in the same ways. In a `StochasticGame` there are no baselines, and a
    function or a table is of the state. In a single stage, it is a result, an action, or a list of
    (probability, action) pairs.
    """
    if isinstance(game, AnyStage):
        return evaluate_stage(game, policy, against)
    if isinstance(game, MarkovGame):
        return evaluate_stochastic(game, policy, against)
    plays = as_plays(game, policy)
    if against is None:
        values, attacks = worst_case(game, plays)
    else:
        attacks = as_attacks(game, against)
        values = _pair_values(game, plays, attacks)
    return Evaluation(game, float(game.chain.prior @ values[:, 0]), frozen(values), frozen(attacks))


@dataclass(frozen=True, eq=False)
class Deviations:
    """What each side gains in each state by changing its policy while the other keeps its own.

    At an equilibrium both are 0. The user's gain is good to `error_bound`; the other is exact.
    """

    values: Floats
    user_gain: Floats
    adversary_gain: Floats
    error_bound: float


def deviations(game: Game, policy: object, against: object = None) -> Deviations:
    """Test a pair of policies. `against` defaults to the attacks that come with the policy."""
    if not isinstance(game, Game):
        raise InputError(f"This takes a privgame.Game, not {type(game).__name__}.")
    plays = as_plays(game, policy)
    worst, attacks = worst_case(game, plays)
    if against is not None or isinstance(policy, Policy | Solution):
        attacks = as_attacks(game, policy if against is None else against)
    values = _pair_values(game, plays, attacks)
    best, bound = best_reply_values(game, attacks, values)
    return Deviations(values, best - values, values - worst, bound)


def simulate(
    game: Game | MarkovGame | AnyStage,
    policy: object,
    against: object = None,
    *,
    episodes: int = 10_000,
    seed: int = 0,
) -> Simulation:
    """Play the game, drawing contexts, releases and the outcome of each attack."""
    if isinstance(game, AnyStage):
        return simulate_stage(game, policy, against, episodes, seed)
    if isinstance(game, MarkovGame):
        return simulate_stochastic(game, policy, against, episodes, seed)
    count = whole("episodes", episodes, 2)
    plays = as_plays(game, policy)
    attacks = worst_case(game, plays)[1] if against is None else as_attacks(game, against)
    random, columns = np.random.default_rng(whole("seed", seed)), game.shape[1]
    draws = [(c * columns + r, *draw) for c, r in np.ndindex(game.shape) for draw in plays[c][r]]
    pick_draw = Sampler([each[0] for each in draws], [each[1] for each in draws])
    qualities, leaks = np.array(
        [
            game.stages[state // columns].outcome(
                (Draw(1.0, release),), attacks[divmod(state, columns)]
            )
            for state, _, release in draws
        ]
    ).T
    origins, targets, chances = map(np.array, zip(*game.chain.transitions(), strict=True))
    pick_move = Sampler(origins, chances)

    largest = float(np.abs(qualities).max() + (game.leak_prices + game.breach_charges).max())
    context = random.choice(len(game.chain), size=count, p=game.chain.prior)
    breached, totals, weight = np.zeros(count, dtype=np.intp), np.zeros(count), 1.0
    while (tail := weight * largest / (1 - game.discount)) > NEGLIGIBLE_TAIL:
        draw = pick_draw(context * columns + breached, random)
        leaked = random.random(count) < leaks[draw]
        costs = (
            game.leak_prices[context, breached] * leaked + game.breach_charges[context, breached]
        )
        totals += weight * (qualities[draw] - costs)
        breached = (leaked & game.online).astype(np.intp)
        context, weight = targets[pick_move(context, random)], weight * game.discount
    return Simulation.of(totals, tail)


def _pair_values(game: Game, plays: Plays, attacks: Floats) -> Floats:
    return values_of(game, *outcomes(game, plays, attacks))
