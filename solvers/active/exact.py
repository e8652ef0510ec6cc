"""The methods that work on the whole belief graph, `exact` and `lp`, and the bound for the rest.

The bound of `lp` comes from induction, and so does not trust the back end. For the other methods,
only the part of the graph that matters most is built, and an episode that leaves it is taken to
earn the full utility at no risk. No policy does better, and nothing is sampled.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from privgame.models.active import graph as graphs
from privgame.models.active.graph import Layer
from privgame.models.active.policy import TablePolicy
from privgame.models.active.problem import Problem
from privgame.models.active.results import Result
from privgame.models.checks import Floats
from privgame.models.errors import DeclinedError, SolverError
from privgame.solvers.active import induction
from privgame.solvers.active.evaluation import evaluate_exactly

# Work is counted in numbers touched: for each node and outcome, a belief and a few more.
_OVERHEAD = 6
_MOST_WORK = 150_000_000
_MOST_LP_NODES = 50_000
_BOUND_WORK = 500_000_000
_MOST_BOUND_NODES = 400_000
_BOUND_ROUNDS = 25
_SMALL_TABLE = 200_000
_RISK_MARGIN = 1e-13


def declines(problem: Problem, method: str = "exact") -> str | None:
    """Why the graph is too large, judged without building it."""
    most = _MOST_WORK // _work_per_node(problem)
    if method == "lp":
        most = min(most, _MOST_LP_NODES)
    longest = next(
        (h for h in range(problem.horizon) if graphs.most_nodes(problem, h + 1) > max(most, 1)),
        None,
    )
    if longest is None:
        return None
    return (
        f"The belief graph is too large for the method {method!r}: at the horizon "
        f"{problem.horizon:,} it may have more than {most:,} nodes. Use a horizon of at most "
        f"{longest:,} (--horizon), or the method 'fitted'."
    )


def solve_exact(problem: Problem) -> Result:
    graph = _whole_graph(problem, "exact")
    plan = induction.optimise(problem, graph)
    return _result("exact", problem, graph, plan.occupancy, plan.upper_bound)


def solve_lp(problem: Problem, backend: str) -> Result:
    """The policy comes from the back end; the bound, from induction, does not trust it."""
    graph = _whole_graph(problem, "lp")

    from privgame.formulations.active import occupancy
    from privgame.solvers.backends.pyomo import PyomoBackend
    from privgame.solvers.shared import exclusively

    with exclusively():
        solver = PyomoBackend(backend)
        network = occupancy.belief_network(graph)
        program = occupancy.occupancy_program(network, problem.budgets.limits)
        run = solver.run(program)
        if not run.has_point:
            raise SolverError(
                f"The back end {backend!r} gave no answer to the occupancy program "
                f"({run.message}). Try another back end, or the method 'exact'."
            )
        flows = occupancy.read_occupancy(program, graph)
    return _result("lp", problem, graph, flows, induction.optimise(problem, graph).upper_bound)


@lru_cache(maxsize=16)  # Methods are often compared on the same few problems.
def upper_bound(problem: Problem) -> float:
    """A bound on every policy, from a graph that is cut down to a fixed amount of work."""
    size = min(_BOUND_WORK // _work_per_node(problem), _MOST_BOUND_NODES)
    graph = graphs.build(problem, size if declines(problem) else None)
    return min(induction.optimise(problem, graph, _BOUND_ROUNDS).upper_bound, problem.ceiling)


def _work_per_node(problem: Problem) -> int:
    model = problem.model
    return len(model.mechanisms) * model.observations * (model.prior.size + _OVERHEAD)


def _whole_graph(problem: Problem, method: str) -> list[Layer]:
    if reason := declines(problem, method):
        raise DeclinedError(reason)
    return graphs.build(problem)


def _result(
    method: str, problem: Problem, graph: list[Layer], flows: induction.Occupancy, bound: float
) -> Result:
    """Turn flows into a policy, and report what that policy achieves rather than the flows."""
    policy = _table(problem, graph, list(_chances(problem, graph, flows)))
    summary = evaluate_exactly(policy)
    worst = max(each.mean for each in summary.crossing_by_secret.values())
    value = summary.belief if problem.utility == "belief" else summary.information
    if value.mean > bound + 1e-9:
        raise SolverError(f"The policy's value {value.mean!r} is above its bound {bound!r}.")
    return Result(
        method,
        policy,
        summary,
        upper_bound=max(bound, value.mean),
        risk_bound=None if problem.risk is None else summary.crossing.mean,
        risk_per_secret_bound=None if problem.risk_per_secret is None else worst,
    )


def _chances(problem: Problem, graph: list[Layer], flows: induction.Occupancy) -> Iterator[Floats]:
    """Each node's chances, made to keep the budgets whatever tolerance the flows were found to."""
    budgets = problem.budgets.limits
    # Where no flow comes, act as well as can be done without spending any risk.
    _, spare = induction.backward(graph, np.full(len(budgets), 1e30))
    rules = []
    for flow, choices in zip(flows, spare, strict=True):
        rule = flow.copy()
        unreached = ~rule.any(axis=1)
        rule[unreached, choices[unreached]] = 1
        rules.append(rule / rule.sum(axis=1, keepdims=True))
    _, risks = induction.totals(graph, induction.forward(graph, rules))
    kept = np.min(budgets[risks > 0] * (1 - _RISK_MARGIN) / risks[risks > 0], initial=1)
    for layer, rule in zip(graph, rules, strict=True):
        # Stopping instead of taking a risk lowers every risk by at least the same factor.
        given_up = (1 - kept) * rule * layer.risks.any(axis=2)
        rule -= given_up
        rule[:, -1] += given_up.sum(axis=1)
        yield rule


def _table(problem: Problem, graph: list[Layer], rules: list[Floats]) -> TablePolicy:
    """A small table keeps every belief; a large one only those that its policy can reach."""
    small = sum(layer.beliefs.size for layer in graph) <= _SMALL_TABLE
    beliefs, chances = [], []
    for layer, rule, flow in zip(graph, rules, induction.forward(graph, rules), strict=True):
        kept = flow.any(axis=1) | small
        if kept.any():
            beliefs.append(layer.beliefs[kept])
            chances.append(rule[kept])
    return TablePolicy(problem, tuple(beliefs), tuple(chances))
