"""The occupancy-measure linear program of active release.

Sets
    N        the beliefs at which the user chooses, one for each step at which they can arise
    C ⊂ N×A  the choices; A is the mechanisms and, under a risk, stopping
    K        the risk constraints: one overall, one for each secret, or both

Data
    P(n | m, a)  the chance that choice (m, a) leads on to belief n
    r(n, a)      the mean payoff over the outcomes of (n, a) that end the episode
    c_k(n, a)    the chance that (n, a) crosses; for one secret, the chance given that secret
    δ_k          the budget

Program, in x(n, a), the chance that an episode comes to n and chooses a
    maximise    Σ r(n, a) x(n, a)
    subject to  Σ_a x(n, a) = [n is the prior] + Σ P(n | m, a) x(m, a)    for n in N    (flow)
                Σ c_k(n, a) x(n, a) ≤ δ_k                                 for k in K    (risk)
                x ≥ 0

The policy chooses a at n with the chance x(n, a) / Σ_b x(n, b).
"""

import networkx as nx
import numpy as np
import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Component, Expression
from privgame.models.active.graph import Layer
from privgame.models.checks import Floats

_PRIOR = (0, 0)


def belief_network(graph: list[Layer]) -> "nx.MultiDiGraph[tuple[int, int]]":
    """Nodes are (step, index), with the `pay` and `risks` of each allowed action.

    An edge is keyed by its mechanism, and has a `chance`.
    """
    network: nx.MultiDiGraph[tuple[int, int]] = nx.MultiDiGraph()
    for step, layer in enumerate(graph):
        for node, allowed in enumerate(layer.allowed):
            actions = np.flatnonzero(allowed).tolist()
            network.add_node(
                (step, node),
                pay=dict(zip(actions, layer.pay[node, allowed].tolist(), strict=True)),
                risks=dict(zip(actions, layer.risks[node, allowed].tolist(), strict=True)),
            )
        nodes, mechanisms = np.divmod(layer.sources, layer.pay.shape[1])
        columns = (each.tolist() for each in (nodes, layer.targets, mechanisms, layer.chances))
        for node, target, mechanism, chance in zip(*columns, strict=True):
            edge = ((step, node), (step + 1, target), mechanism)
            # Two observations may lead to the same belief.
            earlier = network.get_edge_data(*edge, default={"chance": 0.0})
            network.add_edge(*edge, chance=earlier["chance"] + chance)
    return network


def occupancy_program(network: "nx.MultiDiGraph[tuple[int, int]]", budgets: Floats) -> Component:
    pay, risks = (nx.get_node_attributes(network, name) for name in ("pay", "risks"))
    m = pyo.ConcreteModel("Active release")
    m.N = pyo.Set(initialize=list(network), dimen=2, doc="beliefs, as (step, index)")
    m.C = pyo.Set(initialize=[(*n, a) for n in network for a in pay[n]], dimen=3, doc="choices")
    m.K = pyo.Set(initialize=range(len(budgets)), doc="risk constraints")
    m.x = pyo.Var(m.C, domain=pyo.NonNegativeReals, doc="the chance of making each choice")

    def utility(m: Component) -> Expression:
        return pyo.quicksum(pay[t, i][a] * m.x[t, i, a] for t, i, a in m.C)

    def flow(m: Component, step: int, index: int) -> Expression:
        n = (step, index)
        arriving = pyo.quicksum(
            edge["chance"] * m.x[source, a]
            for source, edges in network.pred[n].items()
            for a, edge in edges.items()
        )
        return pyo.quicksum(m.x[n, a] for a in pay[n]) == float(n == _PRIOR) + arriving

    def risk(m: Component, k: int) -> Expression:
        terms = [risks[t, i][a][k] * m.x[t, i, a] for t, i, a in m.C if risks[t, i][a][k]]
        return pyo.quicksum(terms) <= float(budgets[k]) if terms else pyo.Constraint.Skip

    m.utility = pyo.Objective(rule=utility, sense=pyo.maximize)
    m.flow = pyo.Constraint(m.N, rule=flow)
    m.risk = pyo.Constraint(m.K, rule=risk)
    return m


def read_occupancy(program: Component, graph: list[Layer]) -> list[Floats]:
    """The solved x, as an array [node, action] for each layer."""
    occupancy = [np.zeros_like(layer.pay) for layer in graph]
    for (step, node, action), variable in program.x.items():
        occupancy[step][node, action] = max(variable.value or 0.0, 0.0)
    return occupancy
