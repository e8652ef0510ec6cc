"""The belief graph: one layer a step, one node a belief at which the user must choose.

Histories with the same counts of (a, z) have the same belief, and are one node; so are any
others whose beliefs agree. A node's actions are the mechanisms, then stopping.
"""

import math
from dataclasses import dataclass

import numpy as np

from privgame.models.active import beliefs as bayes
from privgame.models.active.problem import Problem
from privgame.models.checks import Flags, Floats, Integers

_SHARPNESS = 30
_FULL_LAYERS = 8
_DEEPEST_RELAXATION = 200


@dataclass(frozen=True)
class Layer:
    beliefs: Floats  # [node, s, u]
    allowed: Flags  # [node, action]
    pay: Floats  # [node, action]: the mean payoff over the outcomes that end the episode here
    risks: Floats  # [node, action, constraint]: what crossing here takes from each budget
    # The edges to the next layer.
    sources: Integers  # node × actions + action
    targets: Integers
    chances: Floats

    def pull(self, values: Floats) -> Floats:
        """The mean over edges, [node, action], of values on the next layer."""
        sums = np.bincount(self.sources, self.chances * values[self.targets], self.pay.size)
        return sums.reshape(self.pay.shape).astype(np.float64)

    def push(self, occupancy: Floats) -> Floats:
        """The chance of each node of the next layer, given that of each action here."""
        flow = self.chances * occupancy.ravel()[self.sources]
        return np.bincount(self.targets, flow).astype(np.float64)


def most_nodes(problem: Problem, horizon: int) -> int:
    """The number of ways to count fewer than `horizon` outcomes, which no graph exceeds."""
    model = problem.model
    outcomes = int(model.likelihood[:, model.prior > 0].any(axis=1).sum())
    return math.comb(outcomes + horizon - 1, outcomes)


def build(problem: Problem, size: int | None = None) -> list[Layer]:
    """The whole graph; or, given a size in nodes, a relaxation of it.

    The relaxation follows only the edges of each layer that matter most. An episode that leaves
    it is paid the ceiling at no risk, which nothing can beat.
    """
    model = problem.model
    evidence = bayes.logarithm(model.likelihood.transpose(0, 3, 1, 2))
    logs, reach = bayes.logarithm(model.prior)[None], np.ones(1)
    graph: list[Layer] = []
    while len(logs):
        beliefs = np.exp(logs)
        step = len(graph) + 1
        pay, risks, allowed, onward, stakes = _choices(problem, beliefs, step == problem.horizon)
        followed = np.flatnonzero(onward)
        if size is not None:
            promise = _promise(problem, pay[:, :-1] + problem.ceiling * onward.sum(axis=2), allowed)
            weights = reach[:, None, None] * promise[..., None] * onward
            room = size - sum(len(layer.pay) for layer in graph) - len(pay)
            most = max(0, min(size // _FULL_LAYERS, room)) if step < _DEEPEST_RELAXATION else 0
            followed = _largest(followed, (weights * stakes).take(followed), most)
        chances = onward.take(followed)
        onward.put(followed, 0)
        pay[:, :-1] += problem.ceiling * onward.sum(axis=2)

        nodes, mechanisms, observations = np.unravel_index(followed, onward.shape)
        logs = bayes.normalised(logs[nodes] + evidence[mechanisms, observations])
        distinct, targets = bayes.merge(np.exp(logs))
        logs = logs[distinct]
        if size is not None:
            reach = np.bincount(targets, weights.take(followed)).astype(np.float64)
        sources = nodes * pay.shape[1] + mechanisms
        graph.append(Layer(beliefs, allowed, pay, risks, sources, targets, chances))
    return graph


def _choices(
    problem: Problem, beliefs: Floats, last: bool
) -> tuple[Floats, Floats, Flags, Floats, Floats]:
    """A layer's pay, risks and allowed actions; then, as [node, a, z], the chance of going on by
    each outcome, and the utility that is still to be won after it."""
    model, budgets = problem.model, problem.budgets
    shape = (len(beliefs), len(model.mechanisms) + 1)
    pay, risks = np.zeros(shape), np.zeros((*shape, len(budgets.limits)))
    onward, stakes = np.zeros((2, len(beliefs), len(model.mechanisms), model.observations))
    pay[:, -1] = problem.payoff(bayes.useful_marginal(beliefs))
    for rows in bayes.batches(len(beliefs), model.likelihood.size):
        ahead = bayes.outlook(model.likelihood, beliefs[rows])
        crossed, payoff = problem.crosses(ahead.secret), problem.payoff(ahead.useful)
        pay[rows, :-1] = ahead.expected(payoff if last else payoff * crossed)
        if problem.may_stop:
            exposed = ahead.expected(ahead.secret * crossed)
            risks[rows, :-1] = exposed.transpose(1, 2, 0) @ budgets.weights.T
        if not last:
            onward[rows], stakes[rows] = ahead.chance * ~crossed, problem.ceiling - payoff
    # A budget of 0 is kept by leaving risky actions out, which no tolerance can blur.
    allowed = risks[..., budgets.limits == 0].sum(axis=2) == 0
    allowed[:, -1] = problem.may_stop
    return pay, risks, allowed, onward * allowed[:, :-1, None], stakes


def _promise(problem: Problem, hopes: Floats, allowed: Flags) -> Floats:
    """A guess at how likely each mechanism is to be the best, from its bound after one step."""
    hopes = np.where(allowed[:, :-1], hopes, 0)
    behind = (hopes.max(axis=1, keepdims=True) - hopes) / (problem.ceiling or 1)
    result: Floats = np.exp(-_SHARPNESS * behind)
    return result


def _largest(items: Integers, sizes: Floats, most: int) -> Integers:
    return items if len(items) <= most else items[np.argpartition(-sizes, most)[:most]]
