"""Judging given play in any stage or game: exact values, gains from deviating, and Monte Carlo."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from privgame.models.checks import Floats, Integers, frozen, whole
from privgame.models.context.policy import policy_of
from privgame.models.display import Displayed
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.game.fixed_play import best_reply, pair_values, worst_case
from privgame.solvers.game.once import as_game, policy_in
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.sampling import Sampler
from privgame.validation.checks.given_policies import as_attacks, as_profiles

Subject = BaseStage | MarkovGame
# An endless game is cut off once all later steps add no more than this share of one step's payoff.
_NEGLIGIBLE_TAIL = 1e-6


@dataclass(frozen=True, eq=False)
class Evaluation(Displayed):
    """What given play earns, in the sense of the game's own objective.

    A figure by state is an array of `game.shape`. For a single stage it is one number.
    """

    game: Subject = field(repr=False)
    """The stage or game that was played."""
    value: float
    """The expected value at the start of play."""
    policy: MarkovPolicy = field(repr=False)
    """The play, with the attacks that it meets."""

    def __float__(self) -> float:
        return self.value

    @property
    def values(self) -> Any:
        """The value in each state."""
        return _by_state(self.policy.game, self.policy.values)

    @property
    def actions(self) -> dict[str, float]:
        """Both players' variables by name, in the first state. A mixture's are its means."""
        return self.policy.actions(self.policy.game.start)

    @cached_property
    def attacks(self) -> Any:
        """The attack in each state: an array, or a list where the states' variables differ."""
        listed = [self.policy.strategies(state)[1] for state in self.policy.game.states]
        if len({len(each) for each in listed}) > 1:
            return listed
        return frozen(np.reshape(listed, (*np.shape(self.values), len(listed[0]))))

    @cached_property
    def optimum(self) -> Solution[MarkovPolicy]:
        """The solved game, on first use. Its `error_bound` is that of `regret`."""
        return solve_game(self.policy.game)

    @property
    def regret(self) -> Any:
        """How much worse than the optimal value the play is, in each state."""
        return _gain(self.optimum.policy, self.policy)


@dataclass(frozen=True, eq=False)
class Deviations:
    """What each side gains in each state by changing its policy while the other keeps its own.

    At an equilibrium both gains are 0. For a single stage each figure is one number.
    """

    values: Any
    """The values when both keep to their policies."""
    user_gain: Any
    """What the user's best reply gains."""
    adversary_gain: Any
    """What the adversary's best reply gains."""
    error_bound: float
    """How much more than `user_gain` the user might gain."""


@dataclass(frozen=True)
class Simulation:
    """A value, as estimated by playing."""

    value: float
    """The mean over the episodes."""
    standard_error: float
    """The standard error of that mean."""
    interval: tuple[float, float]
    """A 95% confidence interval, which also allows for the steps that were cut off."""
    episodes: int
    """How many times the game was played."""


def evaluate(game: Subject, policy: object, against: object = None) -> Evaluation:
    """The exact value of a policy against its own worst-case adversary, or against a given one.

    A policy is a solved or saved one, a function of the state, a table by state, a DataFrame, or an
    array. With a horizon, a function may take the step too. In a `Game`, a function takes (context,
    breached), a table or an array may go by context alone, and "fixed", "myopic" and "reduced" name
    the baselines. In a single stage, it is a result or an action. Wherever an action goes, a list
    of (probability, action) pairs is a mixture. `against` gives attacks in the same ways.
    """
    markov = as_game(game)
    pair = played(markov, _paired(markov, policy, against), worst=against is None)
    return Evaluation(game, pair.value, pair)


def deviations(game: Subject, policy: object, against: object = None) -> Deviations:
    """Test a pair of policies, which are given as to `evaluate`.

    `against` defaults to the attacks that come with a solved policy, or else to the worst case.
    """
    game, against = as_game(game), policy_in(policy) if against is None else against
    worst = played(game, profiles := _paired(game, policy, against))
    pair = worst if against is None else played(game, profiles, worst=False)
    replies, values, bound = best_reply(game, pair.profiles)
    best = policy_of(game, replies, values, None, Status.FEASIBLE, "evaluate")
    return Deviations(_by_state(game, pair.values), _gain(best, pair), _gain(pair, worst), bound)


def simulate(
    game: Subject, policy: object, against: object = None, *, episodes: int = 10_000, seed: int = 0
) -> Simulation:
    """Play from the start many times, drawing the actions and the next states.

    The policies are given as to `evaluate`.
    """
    count, random = whole("episodes", episodes, 2), np.random.default_rng(whole("seed", seed))
    game = as_game(game)
    profiles = _paired(game, policy, against)
    profiles = worst_case(game, profiles)[0] if against is None else profiles
    states = Sampler(np.zeros(len(game.initial), int), game.initial)(np.zeros(count, int), random)
    totals, running, step, weight, tail = np.zeros(count), np.arange(count), 0, 1.0, 0.0
    while len(running) and step != game.horizon:
        if step < len(profiles):
            table = _Table(game, profiles[step])
        if game.horizon is None and weight * game.length <= _NEGLIGIBLE_TAIL:
            tail = weight * game.length * table.largest
            break
        payoffs, states = table.play(states, random)
        totals[running] += game.sense * weight * payoffs
        going = states < len(game.dynamics)
        running, states = running[going], states[going]
        step, weight = step + 1, weight * game.discount
    mean, error = float(totals.mean()), float(totals.std(ddof=1)) / math.sqrt(count)
    # Where nothing is random, the interval is all rounding.
    margin = 1.96 * error + tail + 64 * sys.float_info.epsilon * step * float(np.abs(totals).max())
    return Simulation(mean, error, (mean - margin, mean + margin), count)


def played(game: MarkovGame, profiles: Sequence[Profile], worst: bool = True) -> MarkovPolicy:
    """The user's play with what it earns: against the `worst` attacks, or else its own."""
    found = worst_case(game, profiles) if worst else (profiles, pair_values(game, profiles))
    return policy_of(game, *found, None, Status.FEASIBLE, "evaluate")


def _paired(game: MarkovGame, policy: object, against: object) -> list[Profile]:
    profiles = as_profiles(game, policy)
    if against is None:
        return profiles
    pairs = zip(profiles, as_attacks(game, against), strict=True)
    return [replace(profile, attacks=attacks) for profile, attacks in pairs]


def _gain(better: MarkovPolicy, worse: MarkovPolicy) -> Any:
    return _by_state(worse.game, worse.game.sense * (better.values - worse.values) + 0.0)


def _by_state(game: MarkovGame, figures: Floats) -> Any:
    return figures.item() if game.single_stage else figures


class _Table:
    """One profile, ready for drawing. The index after the last state stands for the game's end."""

    def __init__(self, game: MarkovGame, profile: Profile) -> None:
        from scipy import sparse

        entries, chances, self._payoffs, moves = game.dynamics.outcomes(profile)
        moves = sparse.csr_array(moves).maximum(0.0)
        ending = sparse.csr_array(np.maximum(1 - moves.sum(axis=1), 0.0)[:, None])
        laws = sparse.hstack([moves, ending], format="csr").tocoo()
        self._entries, self._targets = np.empty(len(game.dynamics), np.intp), laws.col
        self._entries[profile.states] = np.arange(len(profile.states))
        self._outcome, self._move = Sampler(entries, chances), Sampler(laws.row, laws.data)
        self.largest = float(np.abs(self._payoffs).max())

    def play(self, states: Integers, random: np.random.Generator) -> tuple[Floats, Integers]:
        outcomes = self._outcome(self._entries[states], random)
        return self._payoffs[outcomes], self._targets[self._move(outcomes, random)].astype(np.intp)
