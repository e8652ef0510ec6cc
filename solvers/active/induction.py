"""Backward induction on the belief graph, with the risk priced by Lagrange multipliers.

For multipliers λ ≥ 0, induction finds the plan with the most utility − λ · risk, and that most,
plus λ · budgets, bounds every plan that keeps the budgets. A small linear program mixes the plans
found so far and gives the next λ (Dantzig and Wolfe), until the mixture meets the bound.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from privgame.models.active.graph import Layer
from privgame.models.active.problem import Problem
from privgame.models.checks import Floats, Integers
from privgame.models.errors import SolverError

Occupancy = list[Floats]  # for each layer, the chance of [node, action]

_GAP = 1e-11
_MOST_ROUNDS = 2000
_SMALLEST_SCALE = 1e-6


class Plan(NamedTuple):
    occupancy: Occupancy
    upper_bound: float


def optimise(problem: Problem, graph: list[Layer], rounds: int = _MOST_ROUNDS) -> Plan:
    """The best plan on a graph. If the rounds run out first, the bound still holds."""
    budgets = problem.budgets.limits
    multipliers = np.zeros(len(budgets))
    bound, choices = backward(graph, multipliers)
    if not problem.may_stop:
        return Plan(_follow(graph, choices), bound)

    plans: list[list[Integers]] = [
        [np.full(len(layer.pay), -1) for layer in graph]
    ]  # stopping at once
    columns = [totals(graph, _follow(graph, plans[0]))]
    for _ in range(rounds):
        plans.append(choices)
        columns.append(totals(graph, _follow(graph, choices)))
        tried = multipliers
        value, weights, multipliers = _best_mixture(columns, budgets)
        if bound - value <= _GAP or np.array_equal(multipliers, tried):
            break
        priced, choices = backward(graph, multipliers)
        bound = min(bound, priced + float(multipliers @ budgets))

    mixture = [np.zeros_like(layer.pay) for layer in graph]
    for index in np.flatnonzero(weights > 0):
        for total, part in zip(mixture, _follow(graph, plans[index]), strict=True):
            total += weights[index] * part
    return Plan(mixture, bound)


def backward(graph: list[Layer], multipliers: Floats) -> tuple[float, list[Integers]]:
    """Bellman's equation, from the last layer to the first: the value, and each node's choice."""
    values = np.zeros(0)
    choices = []
    for layer in reversed(graph):
        worth = layer.pay - layer.risks @ multipliers + layer.pull(values)
        worth[~layer.allowed] = -np.inf
        best = worth.argmax(axis=1)
        values = worth[np.arange(len(worth)), best]
        choices.append(best)
    return float(values[0]), choices[::-1]


def forward(graph: list[Layer], chances: list[Floats]) -> Occupancy:
    """How often each action is taken, given its chance at each node."""
    reach, occupancy = np.ones(1), []
    for layer, rule in zip(graph, chances, strict=True):
        occupancy.append(reach[:, None] * rule)
        reach = layer.push(occupancy[-1])
    return occupancy


def totals(graph: list[Layer], occupancy: Occupancy) -> tuple[float, Floats]:
    """A plan's utility, and its risks."""
    pairs = list(zip(graph, occupancy, strict=True))
    value = sum(float(np.vdot(layer.pay, flow)) for layer, flow in pairs)
    return value, np.sum([np.tensordot(flow, layer.risks, axes=2) for layer, flow in pairs], axis=0)


def _follow(graph: list[Layer], choices: list[Integers]) -> Occupancy:
    actions = np.arange(graph[0].pay.shape[1])
    return forward(graph, [np.equal.outer(each % len(actions), actions) for each in choices])


def _best_mixture(
    columns: list[tuple[float, Floats]], budgets: Floats
) -> tuple[float, Floats, Floats]:
    """The value of the best mixture that keeps the budgets, its weights, and their prices."""
    values, risks = zip(*columns, strict=True)
    scale = budgets.clip(_SMALLEST_SCALE)
    answer = linprog(
        -np.array(values),
        A_ub=(np.array(risks) / scale).T,
        b_ub=budgets / scale,
        A_eq=np.ones((1, len(values))),
        b_eq=[1.0],
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if answer.fun is None or answer.x is None or not answer.success:
        raise SolverError(f"HiGHS could not mix the plans: {answer.message}")
    return -answer.fun, answer.x, (-answer.ineqlin.marginals).clip(0) / scale
