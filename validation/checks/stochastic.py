"""Judging a policy in a stochastic game: its exact values, and play by Monte Carlo."""

import sys
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from privgame.models.checks import Floats, Integers, frozen, whole
from privgame.models.display import Displayed
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.maxmin.strategies import StochasticPolicy, StochasticSolution
from privgame.solvers.game.state_solvers import solver_for
from privgame.solvers.game.stochastic import solve_stochastic
from privgame.solvers.game.worst_case import pair_values, worst_case
from privgame.solvers.sampling import Sampler
from privgame.validation.checks.given_strategies import as_profiles, with_attacks
from privgame.validation.checks.simulation import NEGLIGIBLE_TAIL, Simulation


@dataclass(frozen=True, eq=False)
class StochasticEvaluation(Displayed):
    """A policy's exact values. `policy` holds it, beside the adversary's actions behind them."""

    game: MarkovGame = field(repr=False)
    value: float
    values: Floats = field(repr=False)
    policy: StochasticPolicy = field(repr=False)

    def __float__(self) -> float:
        return self.value

    @cached_property
    def optimum(self) -> StochasticSolution:
        """The solved game, on first use. Its `error_bound` is that of `regret`."""
        return solve_stochastic(self.game, solver_for(self.game))

    @property
    def regret(self) -> Floats:
        """How much worse than the optimal value the policy is, in each state."""
        return self.game.sense * (self.optimum.values - self.values)


def evaluate_stochastic(game: MarkovGame, policy: object, against: object) -> StochasticEvaluation:
    profiles = as_profiles(game, policy)
    if against is None:
        profiles, values = worst_case(game, profiles)
    else:
        profiles = with_attacks(game, profiles, against)
        values = pair_values(game, profiles)
    stated = tuple(frozen(game.sense * each + 0.0) for each in values)
    pair = StochasticPolicy(game, tuple(profiles), stated, None, Status.FEASIBLE, "evaluate")
    return StochasticEvaluation(game, pair.value, pair.values, pair)


def simulate_stochastic(
    game: MarkovGame, policy: object, against: object, episodes: int, seed: int
) -> Simulation:
    """Play from the start, drawing each player's action and the next state."""
    count, random = whole("episodes", episodes, 2), np.random.default_rng(whole("seed", seed))
    profiles = as_profiles(game, policy)
    if against is None:
        profiles = worst_case(game, profiles)[0]
    else:
        profiles = with_attacks(game, profiles, against)
    totals, running, places = np.zeros(count), np.arange(count), np.zeros(count, np.intp)
    step, weight, tail = 0, 1.0, 0.0
    while len(running) and step != game.horizon:
        if step < len(profiles):
            table = _Table(game, profiles[step])
        if game.horizon is None:
            tail = weight * table.largest / (1 - game.discount)
            if tail <= NEGLIGIBLE_TAIL * min(table.largest, 1.0):
                break
        payoffs, places = table.play(places, random)
        totals[running] += game.sense * weight * payoffs
        going = places < len(game.states)
        running, places = running[going], places[going]
        step, weight = step + 1, weight * game.discount
    # Where nothing is random, the interval is all rounding.
    rounding = 64 * sys.float_info.epsilon * step * float(np.abs(totals).max())
    return Simulation.of(totals, rounding + (tail if len(running) else 0.0))


class _Table:
    """One profile, ready for drawing. The place after the last state stands for the game's end."""

    def __init__(self, game: MarkovGame, profile: Profile) -> None:
        from scipy import sparse

        entries, chances, self._payoffs, moves = game.dynamics.outcomes(profile)
        ending = sparse.csr_array(np.maximum(1 - moves.sum(axis=1), 0.0)[:, None])
        laws = sparse.hstack([moves.maximum(0.0), ending], format="csr").tocoo()
        self._places, self._targets = profile.places, laws.col
        self._outcome, self._move = Sampler(entries, chances), Sampler(laws.row, laws.data)
        self.largest = float(np.abs(self._payoffs).max())

    def play(self, places: Integers, random: np.random.Generator) -> tuple[Floats, Integers]:
        outcomes = self._outcome(np.searchsorted(self._places, places), random)
        return self._payoffs[outcomes], self._targets[self._move(outcomes, random)].astype(np.intp)
