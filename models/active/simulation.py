"""Many episodes at once. Finished ones are dropped, and equal histories share their arithmetic."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.active import beliefs as bayes
from privgame.models.active.model import generator
from privgame.models.active.policy import FunctionPolicy, Policy
from privgame.models.active.problem import Problem
from privgame.models.active.results import Estimate, Summary
from privgame.models.checks import Flags, Floats, Integers, whole
from privgame.models.errors import InputError
from privgame.models.limits import MAX_HORIZON
from privgame.models.progress import Progress, silent

DEFAULT_EPISODES = 4000
MAX_EPISODES = 10_000_000
_CELLS_AT_ONCE = 4_000_000

# From the episodes still running, their mechanisms and the step, to their observations.
Source = Callable[[Integers, Integers, int], Integers]


class Episodes(NamedTuple):
    """How each episode ended. `secret` and `useful` are the truth."""

    secret: Integers
    useful: Integers
    steps: Integers
    crossed: Flags
    cut_off: Flags
    secret_guess: Integers
    useful_guess: Integers
    secret_confidence: Floats
    useful_confidence: Floats
    useful_entropy: Floats

    def summary(self, problem: Problem) -> Summary:
        model = problem.model
        given = {name: self.crossed[self.secret == s] for s, name in enumerate(model.secrets)}
        past = self.secret_confidence[self.crossed]
        return Summary(
            episodes=len(self.steps),
            belief=Estimate.of(self.useful_confidence),
            information=Estimate.of(bayes.entropy(model.prior.sum(axis=0)) - self.useful_entropy),
            steps=Estimate.of(self.steps),
            median_steps=float(np.median(self.steps)),
            cut_off=Estimate.of(self.cut_off),
            crossing=Estimate.of(self.crossed),
            crossing_by_secret={
                name: Estimate.of(each) for name, each in given.items() if len(each) > 1
            },
            secret_confidence=Estimate.of(self.secret_confidence),
            secret_confidence_if_crossed=float(past.mean()) if len(past) else None,
            worst_secret_confidence=float(self.secret_confidence.max()),
        )


def simulate(
    problem: Problem,
    policy: Policy | Callable[[Floats, int], ArrayLike],
    *,
    episodes: int = DEFAULT_EPISODES,
    seed: int | None = 0,
) -> Summary:
    """Estimate what a policy achieves on a problem, which need not be the one it was made for.

    The policy may be a function from beliefs [n, s, u] and the step to chances [n, mechanisms],
    or [n, mechanisms + 1] with the chance of stopping last.
    """
    if not isinstance(policy, Policy):
        if not callable(policy):
            raise InputError(f"A policy or a function is needed, not {policy!r:.60}.")
        policy = FunctionPolicy(problem, policy)
    if policy.problem.model.likelihood.shape[:3] != problem.model.likelihood.shape[:3]:
        raise InputError(f"The policy is for {policy.problem.model}, not {problem.model}.")
    if policy.problem is not problem:
        # A policy stops at its own limit and horizon, which may come before this problem's.
        policy = FunctionPolicy(problem, policy.probabilities)
    return sample(policy, episode_count(episodes), generator(seed)).summary(problem)


def episode_count(episodes: int) -> int:
    return whole("The number of episodes", episodes, 2, MAX_EPISODES)


def sample(
    policy: Policy,
    count: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    longest: int = MAX_HORIZON,
) -> Episodes:
    """Episodes whose truth and observations are drawn from the model."""
    model = policy.problem.model
    truth = rng.choice(model.prior.size, count, p=model.prior.ravel())
    secret, useful = np.divmod(truth, len(model.useful))

    def source(running: Integers, mechanisms: Integers, _: int) -> Integers:
        return draw(model.likelihood[mechanisms, secret[running], useful[running]], rng)

    lengths = np.full(count, min(longest, policy.problem.horizon))
    return play(policy, secret, useful, source, lengths, rng, progress)


def play(
    policy: Policy,
    secret: Integers,
    useful: Integers,
    source: Source,
    lengths: Integers,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Episodes:
    """Run each episode until it crosses, stops, or has made as many releases as its length."""
    problem, model, count = policy.problem, policy.problem.model, len(secret)
    evidence = bayes.logarithm(model.likelihood.transpose(0, 3, 1, 2))
    evidence = evidence.reshape(-1, *model.prior.shape)
    steps, guesses = np.zeros(count, dtype=np.intp), np.zeros((2, count), dtype=np.intp)
    crossed, confidences, entropies = np.zeros(count, bool), np.zeros((2, count)), np.zeros(count)
    stop = len(model.mechanisms)
    at_once = max(1, _CELLS_AT_ONCE // (model.prior.size + model.observations + stop))

    for first in range(0, count, at_once):
        last = min(first + at_once, count)
        running = np.arange(first, last)
        history = np.zeros_like(running)  # each running episode's row in `logs`
        logs = bayes.logarithm(model.prior)[None]
        for step in range(problem.horizon + 1):
            beliefs = np.exp(logs)
            past = problem.crosses(bayes.secret_marginal(beliefs))
            chances = np.zeros((len(logs), stop + 1))
            chances[:, stop] = 1
            if step < problem.horizon and not past.all():
                chances[~past] = policy.decide(beliefs[~past], step)
            actions = draw(chances[history], rng)
            ending = (actions == stop) | (lengths[running] <= step)
            if ending.any():
                ended, final = running[ending], beliefs[history[ending]]
                marginals = bayes.secret_marginal(final), bayes.useful_marginal(final)
                steps[ended], crossed[ended] = step, past[history[ending]]
                guesses[:, ended] = [each.argmax(axis=0) for each in marginals]
                confidences[:, ended] = [each.max(axis=0) for each in marginals]
                entropies[ended] = bayes.entropy(marginals[1])
                running, history, actions = running[~ending], history[~ending], actions[~ending]
                progress(last - len(running), count)
                if not len(running):
                    break
            outcomes = actions * model.observations + source(running, actions, step)
            distinct, history = np.unique(history * len(evidence) + outcomes, return_inverse=True)
            parents, outcomes = np.divmod(distinct, len(evidence))
            logs = bayes.normalised(logs[parents] + evidence[outcomes])

    return Episodes(
        secret=secret,
        useful=useful,
        steps=steps,
        crossed=crossed,
        cut_off=(steps == lengths) & ~crossed,
        secret_guess=guesses[0],
        useful_guess=guesses[1],
        secret_confidence=confidences[0].clip(max=1),
        useful_confidence=confidences[1].clip(max=1),
        useful_entropy=entropies,
    )


def draw(chances: Floats, rng: np.random.Generator) -> Integers:
    """One index for each row of chances; never one whose chance is 0."""
    totals = chances.cumsum(axis=1)
    result: Integers = (totals > rng.random((len(totals), 1)) * totals[:, -1:]).argmax(axis=1)
    return result
