"""Keeping a learned policy within its risk: price the crossings, then confirm on fresh episodes.

The multipliers rise while simulated episodes cross too often, and fall otherwise. The final
policy is then tested once, on episodes that played no part in choosing it, for a Clopper–Pearson
bound b on its risk. If b exceeds the budget δ, the policy takes part only with the chance δ / b,
which scales the risk by the same factor. So the test is never repeated until it passes.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

from privgame.models.active.network import ValuePolicy
from privgame.models.active.problem import Problem
from privgame.models.active.results import RISK_CONFIDENCE
from privgame.models.active.simulation import Episodes, sample
from privgame.models.checks import Floats
from privgame.models.errors import warn
from privgame.models.progress import Progress

# No affordable sample can confirm a smaller risk, so below this the policy takes none at all.
SMALLEST_RISK = 1e-4
_TUNING_ROUNDS = 10
_CONVERGED = 0.003
_GLIMPSE = 60  # steps: while training, the few long episodes are not worth waiting for
_FEWEST_IN_TRIAL, _MOST_IN_TRAINING = 300, 5000
_CROSSINGS_WANTED = 6000
_EPISODES = (60_000, 400_000)
_MOST_WORK = 3e11  # multiplications in the confirming run: about ten seconds
_EFFORT_IN_TRAINING, _EFFORT_IN_TUNING = 1 / 40, 1 / 6
_COSTLY = 0.75


class Confirmed(NamedTuple):
    policy: ValuePolicy
    episodes: Episodes
    bounds: Floats  # one for each constraint


class Pricing:
    """The Lagrange multipliers of a problem's risk constraints, and the search for them."""

    def __init__(self, problem: Problem, episodes: int, rng: np.random.Generator) -> None:
        self._problem, self._rng = problem, rng
        self._weights, self._budgets = problem.budgets
        self._covered = self._weights > 0  # [constraint, secret]
        self._shares = self._covered @ problem.model.prior.sum(axis=1)
        self._multipliers: Floats = 0.5 * self._shares / self._shares.sum()
        self._asked = episodes
        self._mean_steps, self._participation = 20.0, 1.0
        self._tail = (1 - RISK_CONFIDENCE) / len(self._budgets)  # so that all hold together

    @property
    def prices(self) -> Floats:
        """The price of crossing, for each true secret."""
        return np.asarray(self._multipliers @ self._weights)

    def adjust(self, policy: ValuePolicy, done: float) -> None:
        """Move the multipliers after a round of training, by less as `done` goes from 0 to 1."""
        count = min(self._count(_EFFORT_IN_TRAINING), _MOST_IN_TRAINING)
        _, push = self._judge(sample(policy, count, self._rng, longest=_GLIMPSE))
        self._multipliers *= np.exp(0.8 * 0.1**done * push)

    def tune(self, policy: ValuePolicy, progress: Progress) -> ValuePolicy:
        """With the network fixed, find the prices that earn the most."""
        seed = self._rng.integers(2**63)
        # Episodes now run to their end, so what a sample costs must be measured afresh.
        self._mean_steps = float(sample(policy, _FEWEST_IN_TRIAL, self._rng).steps.mean())
        count = self._count(_EFFORT_IN_TUNING)
        strides, last = np.full(len(self._budgets), 0.3), np.zeros(len(self._budgets))
        candidates = []
        for turn in range(_TUNING_ROUNDS):
            trial = replace(policy, prices=self.prices)
            gain, push = self._judge(sample(trial, count, np.random.default_rng(seed)))
            strides, last = np.where(push * last < 0, 0.4, 1) * strides, push
            self._multipliers *= np.exp(strides * push)
            candidates.append((self._participation * gain, self._participation, trial))
            progress(turn + 1, _TUNING_ROUNDS)
            if np.abs(strides * push).max() < _CONVERGED:
                break
        _, self._participation, best = max(candidates, key=lambda candidate: candidate[0])
        return best

    def confirm(self, policy: ValuePolicy, progress: Progress) -> Confirmed:
        """Test a policy that always takes part, and let it do so as often as its bounds allow."""
        count = self._count(1)
        played = sample(policy, count, self._rng, progress)
        crossings, trials = self._tally(played)
        bounds = upper_limit(crossings, trials, self._tail)
        abstaining = math.ceil(count / _scale_to(self._budgets, bounds)) - count
        if not abstaining:
            return Confirmed(policy, played, bounds)
        participation = count / (count + abstaining)
        if participation < _COSTLY * _scale_to(self._budgets, crossings / trials.clip(1)):
            warn(
                f"{count:,} episodes bound the risk only loosely, so the policy releases less "
                "often than it might. More episodes may allow a better one."
            )
        idle = sample(replace(policy, participation=0), abstaining, self._rng)
        return Confirmed(
            replace(policy, participation=participation),
            Episodes._make(map(np.append, played, idle)),
            np.minimum(bounds * participation, self._budgets),
        )

    def _count(self, effort: float) -> int:
        """The episodes to play, for a share of the work that the confirming run may take."""
        model = self._problem.model
        wanted = np.clip(_CROSSINGS_WANTED / (self._budgets * self._shares).min(), *_EPISODES)
        step = len(model.mechanisms) * model.observations * (3000 + 150 * model.prior.size)
        affordable = effort * _MOST_WORK / (step * max(self._mean_steps, 1))
        asked = effort * self._asked * self._participation
        return int(max(_FEWEST_IN_TRIAL, asked, min(wanted * self._participation, affordable)))

    def _aims(self) -> Floats:
        """Risks far enough inside the budgets for the confirming test to pass as a rule."""
        confirming, tuning = self._count(1), self._count(_EFFORT_IN_TUNING)
        spread = np.sqrt(self._budgets * (1 - self._budgets) * self._participation / self._shares)
        margin = -ndtri(self._tail) / np.sqrt(confirming) + np.sqrt(1 / confirming + 1 / tuning)
        result: Floats = np.maximum(self._budgets - margin * spread, self._budgets / 2)
        return result

    def _tally(self, episodes: Episodes) -> tuple[Floats, Floats]:
        """For each constraint, the crossings and the episodes that it covers."""
        secrets = self._covered.shape[1]
        crossings = np.bincount(episodes.secret, episodes.crossed, secrets).astype(np.float64)
        trials = np.bincount(episodes.secret, minlength=secrets).astype(np.float64)
        return self._covered @ crossings, self._covered @ trials

    def _judge(self, episodes: Episodes) -> tuple[float, Floats]:
        """From episodes that all took part: their gain over releasing nothing, and the way to push
        each multiplier, from −1 to 1."""
        problem = self._problem
        self._mean_steps = (self._mean_steps + episodes.steps.mean()) / 2
        if problem.utility == "belief":
            gain = episodes.useful_confidence.mean() - problem.model.prior.sum(axis=0).max()
        else:
            gain = problem.ceiling - episodes.useful_entropy.mean()
        crossings, trials = self._tally(episodes)
        risks, aims = crossings / trials.clip(1) + 1e-12, self._aims()
        self._participation = _scale_to(aims, risks)
        # Prices rise together only until they eat the whole gain. From there, the first step's
        # risk cannot be priced away, and it is best to take part less often.
        worth = max(gain, 1e-12) / (self._multipliers @ risks)
        excess = np.log(risks / aims * min(1, worth * self._participation))
        return float(gain), (3 * excess).clip(-1, 1)


def upper_limit(events: Floats, trials: Floats, tail: float) -> Floats:
    """Clopper and Pearson's upper confidence limit for a chance, wrong with the chance `tail`."""
    misses = trials - events
    return np.where(misses > 0, betaincinv(events + 1, misses.clip(1), 1 - tail), 1.0)


def _scale_to(limits: Floats, risks: Floats) -> float:
    """The largest factor, up to 1, that brings every risk within its limit."""
    return float(np.min(limits / np.maximum(risks, limits)))
