"""A policy on real rows: is the adversary right as often as the model believes it is?"""

from dataclasses import dataclass

import numpy as np

from privgame.models.active.model import generator
from privgame.models.active.policy import Policy
from privgame.models.active.recording import Recording
from privgame.models.active.results import Estimate
from privgame.models.active.simulation import DEFAULT_EPISODES, play
from privgame.models.checks import Flags, Floats, Integers, whole
from privgame.models.errors import InputError

_MOST_EPISODES = 100_000


@dataclass(frozen=True)
class Guesses:
    """How the adversary's final guess at one variable fares."""

    accuracy: Estimate
    """The share of episodes in which the guess is right."""
    confidence: Estimate
    """What the model says that the accuracy is."""
    baseline: float
    """The accuracy of the prior's guess, before any release."""


@dataclass(frozen=True)
class Replay:
    """A policy's `episodes` on some real `rows`, and the guesses at `secret` and `useful`."""

    episodes: int
    rows: int
    secret: Guesses
    useful: Guesses
    crossing: Estimate
    """The share of episodes that reached the confidence limit."""
    mean_steps: float
    """The mean number of releases."""
    cut_off: float
    """The share that ran out of rows, or reached the horizon."""


def replay(
    policy: Policy, recording: Recording, *, episodes: int = DEFAULT_EPISODES, seed: int | None = 0
) -> Replay:
    """Each episode takes the truth of a random row, and that pair's rows in a random order.

    No row is used twice in an episode. Episodes of one pair share its rows, so the standard errors
    count each pair once, and more episodes hardly shrink them.
    """
    model, rng = policy.problem.model, generator(seed)
    episodes = whole("The number of episodes", episodes, 2, _MOST_EPISODES)
    if not len(recording):
        raise InputError("There are no rows to replay. Hold some out when fitting.")
    seen = recording.observations
    largest = (recording.secret.max(), recording.useful.max(), seen.max())
    if seen.shape[1] != len(model.mechanisms) or np.any(
        np.array(largest) >= model.likelihood.shape[1:]
    ):
        raise InputError(f"The rows were not quantised for the policy's {model}.")
    pair_of_row = recording.secret * len(model.useful) + recording.useful
    rows_of = {pair: np.flatnonzero(pair_of_row == pair) for pair in np.unique(pair_of_row)}
    pairs = rng.choice(pair_of_row, episodes)
    lengths = np.array([min(len(rows_of[pair]), policy.problem.horizon) for pair in pairs])
    scripts = np.concatenate(
        [rng.choice(rows_of[p], n, replace=False) for p, n in zip(pairs, lengths, strict=True)]
    )
    starts = lengths.cumsum() - lengths

    def source(running: Integers, mechanisms: Integers, step: int) -> Integers:
        return np.asarray(seen[scripts[starts[running] + step], mechanisms])

    ended = play(policy, *np.divmod(pairs, len(model.useful)), source, lengths, rng)

    def guesses(truth: Integers, guess: Integers, confidence: Floats, prior: Floats) -> Guesses:
        baseline = float(np.mean(truth == prior.argmax()))
        return Guesses(_clustered(truth == guess, pairs), _clustered(confidence, pairs), baseline)

    return Replay(
        episodes=episodes,
        rows=len(recording),
        secret=guesses(
            ended.secret, ended.secret_guess, ended.secret_confidence, model.prior.sum(axis=1)
        ),
        useful=guesses(
            ended.useful, ended.useful_guess, ended.useful_confidence, model.prior.sum(axis=0)
        ),
        crossing=_clustered(ended.crossed, pairs),
        mean_steps=float(ended.steps.mean()),
        cut_off=float(ended.cut_off.mean()),
    )


def _clustered(samples: Floats | Flags, clusters: Integers) -> Estimate:
    mean = float(samples.mean())
    residuals = np.bincount(clusters, samples - mean)
    return Estimate(mean, float(np.linalg.norm(residuals)) / len(samples))
