"""Keeping a learned policy within its risk: price the crossings, then confirm on fresh episodes.

The multipliers rise while simulated episodes cross too often, and fall otherwise. The final
policy is then tested once, on episodes that played no part in choosing it, for a Clopper–Pearson
bound b on its risk. If b exceeds the budget δ, the policy takes part with only δ / b of its former
chance, which scales the risk by the same factor. So the test is never repeated until it passes.
"""

import warnings
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.special import betaincinv, ndtri

from privgame.models.active.network import ValuePolicy
from privgame.models.active.problem import Problem
from privgame.models.active.results import RISK_CONFIDENCE
from privgame.models.active.simulation import Episodes, Progress, sample
from privgame.models.checks import Floats
from privgame.models.errors import PrivgameWarning

# No affordable sample can confirm a smaller risk, so below this the policy takes none at all.
SMALLEST_RISK = 1e-4
_TUNING_ROUNDS = 10
_SETTLED = 0.003
_GLIMPSE = 60  # steps: while training, the few long episodes are not worth waiting for
_FEWEST_IN_TRIAL = 300
_CROSSINGS_WANTED = 6000
_FEWEST_EPISODES, _MOST_EPISODES = 4000, 400_000
_MOST_WORK = 3e11  # multiplications in the confirming run: about ten seconds
_SHARE_WHILE_TRAINING, _SHARE_WHILE_TUNING = 1 / 40, 1 / 6


@dataclass(frozen=True)
class Confirmed:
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
        self._fewest = max(episodes, _FEWEST_EPISODES)
        self._mean_steps, self._participation = 20.0, 1.0
        self._tail = (1 - RISK_CONFIDENCE) / len(self._budgets)  # so that all hold together

    @property
    def prices(self) -> Floats:
        """The price of crossing, for each true secret."""
        return np.asarray(self._multipliers @ self._weights)

    def adjust(self, policy: ValuePolicy, done: float) -> None:
        """Move the multipliers after a round of training, by less as `done` goes from 0 to 1."""
        count = self._trial_count(_SHARE_WHILE_TRAINING)
        _, push = self._judge(sample(policy, count, self._rng, longest=_GLIMPSE))
        self._multipliers *= np.exp(0.8 * 0.1**done * push)

    def tune(self, policy: ValuePolicy, progress: Progress) -> ValuePolicy:
        """With the network fixed, find the prices and participation that earn the most."""
        seed = self._rng.integers(2**63)
        # Episodes now run to their end, so what a sample costs must be measured afresh.
        self._mean_steps = float(sample(policy, _FEWEST_IN_TRIAL, self._rng).steps.mean())
        count = self._trial_count(_SHARE_WHILE_TUNING)
        strides, last = np.full(len(self._budgets), 0.3), np.zeros(len(self._budgets))
        candidates = []
        for turn in range(_TUNING_ROUNDS):
            trial = replace(policy, prices=self.prices)
            gain, push = self._judge(sample(trial, count, np.random.default_rng(seed)))
            strides, last = np.where(push * last < 0, 0.4, 1) * strides, push
            self._multipliers *= np.exp(strides * push)
            candidates.append((self._participation * gain, self._participation, trial))
            progress(turn + 1, _TUNING_ROUNDS)
            if np.abs(strides * push).max() < _SETTLED:
                break
        _, self._participation, best = max(candidates, key=lambda candidate: candidate[0])
        return replace(best, participation=self._participation)

    def confirm(self, policy: ValuePolicy, progress: Progress) -> Confirmed:
        count = self._confirming_count()
        episodes = sample(policy, count, self._rng, progress)
        bounds = upper_limit(*self._tally(episodes), self._tail)
        kept = _scale_to(self._budgets, bounds)
        if kept == 1:
            return Confirmed(policy, episodes, bounds)
        if kept < 0.9:
            warnings.warn(
                f"{count:,} episodes could not confirm the risk, so the policy releases nothing in "
                f"{1 - kept:.0%} more of its episodes. More episodes may allow a better one.",
                PrivgameWarning,
                stacklevel=2,
            )
        played = int(kept * count)
        idle = sample(replace(policy, participation=0), count - played, self._rng)
        names = (each.name for each in fields(Episodes))
        joined = (np.append(getattr(episodes, n)[:played], getattr(idle, n)) for n in names)
        return Confirmed(
            replace(policy, participation=policy.participation * kept),
            Episodes(*joined),
            np.minimum(bounds * kept, self._budgets),
        )

    def _confirming_count(self) -> int:
        model = self._problem.model
        wanted = _CROSSINGS_WANTED / (self._budgets * self._shares).min()
        step = len(model.mechanisms) * model.observations * (3000 + 150 * model.prior.size)
        affordable = _MOST_WORK / (step * max(self._mean_steps * self._participation, 1))
        return int(max(self._fewest, min(max(wanted, 60_000), affordable, _MOST_EPISODES)))

    def _aims(self) -> Floats:
        """Risks far enough inside the budgets for the confirming test to pass as a rule."""
        counts = self._confirming_count() * self._shares
        error = np.sqrt(self._budgets * (1 - self._budgets) / counts)
        margin = -ndtri(self._tail) + 1 / np.sqrt(_SHARE_WHILE_TUNING)
        result: Floats = np.maximum(self._budgets - margin * error, self._budgets / 2)
        return result

    def _trial_count(self, share: float) -> int:
        return max(int(share * self._participation * self._confirming_count()), _FEWEST_IN_TRIAL)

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
