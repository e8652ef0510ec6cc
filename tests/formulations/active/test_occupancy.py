import networkx as nx
import numpy as np
import pytest

from privgame.active import Model, Problem
from privgame.formulations.active.occupancy import belief_network, occupancy_program
from privgame.models.active.graph import build

# Observations 0 and 1 say the same, and 2 crosses.
MODEL = Model([[0.5], [0.5]], [[[[0.2, 0.2, 0.6]], [[0.5, 0.5, 0]]]])


def test_observations_that_lead_to_one_belief_share_an_edge():
    network = belief_network(build(Problem(MODEL, 0.9, horizon=2, risk=0.1)))
    assert nx.is_directed_acyclic_graph(network)
    assert list(network.edges(data="chance")) == [((0, 0), (1, 0), pytest.approx(0.7))]
    np.testing.assert_allclose(list(network.nodes[0, 0]["risks"].values()), [[0.3], [0]])


@pytest.mark.parametrize(
    ("options", "sizes"),
    [({}, (2, 0)), ({"risk": 0.1}, (4, 1)), ({"risk": 0.1, "risk_per_secret": 0.1}, (4, 2))],
)
def test_the_program_has_a_variable_a_choice_and_a_row_a_budget_at_stake(options, sizes):
    problem = Problem(MODEL, 0.9, horizon=2, **options)
    program = occupancy_program(belief_network(build(problem)), problem.budgets.limits)
    assert (len(program.x), len(program.risk), len(program.flow)) == (*sizes, 2)
