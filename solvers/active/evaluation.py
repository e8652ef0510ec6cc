"""A policy's figures without sampling, by following every outcome.

This asks the policy as a user would and never reads the graph's payoffs, so it checks a plan.
"""

import numpy as np

from privgame.models.active import beliefs as bayes
from privgame.models.active.policy import Policy
from privgame.models.active.problem import Problem
from privgame.models.active.results import Estimate, Summary
from privgame.models.checks import Floats


class _Endings:
    """Sums over the ways in which an episode can end, each weighted by its chance."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.by_step = np.zeros(problem.horizon + 1)
        self.crossed = np.zeros(len(problem.model.secrets))  # by the true secret
        self.belief = self.entropy = self.confidence = self.past = self.worst = self.cut_off = 0.0

    def add(self, step: int, chances: Floats, secret: Floats, useful: Floats) -> None:
        confidence, crossing = secret.max(axis=0), self.problem.crosses(secret)
        self.by_step[step] += chances.sum()
        self.crossed += secret @ (chances * crossing)
        self.belief += float(chances @ useful.max(axis=0))
        self.entropy += float(chances @ bayes.entropy(useful))
        self.confidence += float(chances @ confidence)
        self.past += float(chances @ (confidence * crossing))
        self.worst = float(confidence[chances > 0].max(initial=self.worst))
        if step == self.problem.horizon:
            self.cut_off += float(chances @ ~crossing)

    def summary(self) -> Summary:
        model, crossing = self.problem.model, float(self.crossed.sum())
        given = zip(model.secrets, self.crossed, model.prior.sum(axis=1), strict=True)
        return Summary(
            episodes=None,
            belief=Estimate(self.belief),
            information=Estimate(
                max(float(bayes.entropy(model.prior.sum(axis=0))) - self.entropy, 0.0)
            ),
            steps=Estimate(float(self.by_step @ np.arange(len(self.by_step)))),
            median_steps=float(np.searchsorted(self.by_step.cumsum(), 0.5)),
            cut_off=Estimate(min(self.cut_off, 1.0)),
            crossing=Estimate(min(crossing, 1.0)),
            crossing_by_secret={
                name: Estimate(min(float(both / prior), 1.0))
                for name, both, prior in given
                if prior > 0
            },
            secret_confidence=Estimate(self.confidence),
            secret_confidence_if_crossed=self.past / crossing if crossing else None,
            worst_secret_confidence=min(self.worst, 1.0),
        )


def evaluate_exactly(policy: Policy) -> Summary:
    """The caller has made sure that the belief graph is small enough."""
    problem, model = policy.problem, policy.problem.model
    evidence = bayes.logarithm(model.likelihood.transpose(0, 3, 1, 2))
    endings = _Endings(problem)
    logs, reach = bayes.logarithm(model.prior)[None], np.ones(1)
    for step in range(problem.horizon):
        beliefs = np.exp(logs)
        flow = reach[:, None] * policy.decide(beliefs, step)
        marginals = bayes.secret_marginal(beliefs), bayes.useful_marginal(beliefs)
        endings.add(step, flow[:, -1], *marginals)
        children, arrivals = [], []
        for rows in bayes.batches(len(beliefs), model.likelihood.size):
            ahead = bayes.outlook(model.likelihood, beliefs[rows])
            chances = flow[rows, :-1, None] * ahead.chance
            ends = problem.crosses(ahead.secret) | (step + 1 == problem.horizon)
            ended, going = ends & (chances > 0), ~ends & (chances > 0)
            endings.add(step + 1, chances[ended], ahead.secret[:, ended], ahead.useful[:, ended])
            nodes, mechanisms, observations = np.nonzero(going)
            children.append(logs[rows][nodes] + evidence[mechanisms, observations])
            arrivals.append(chances[going])
        logs = bayes.normalised(np.concatenate(children))
        if not len(logs):
            break
        distinct, groups = bayes.merge(np.exp(logs))
        logs, reach = logs[distinct], np.bincount(groups, np.concatenate(arrivals)).astype(float)
    return endings.summary()
