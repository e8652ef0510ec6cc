import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest

import privgame as pg


@pytest.mark.parametrize(
    ("settings", "name"),
    [({}, "limited"), ({"power": "unlimited"}, "unlimited"), ({"adversary": "offline"}, "offline")],
)
@pytest.mark.parametrize("form", ["subsets", "dual"])
def test_each_adversary_has_its_own_program(settings, name, form):
    stage = pg.Stage(**settings)
    assert pg.program(stage, form).name == name
    assert pg.program(stage, form, library="cvxpy").is_dpp()


def test_the_compact_program_grows_in_proportion_to_the_sensors():
    small, large = (pg.program(pg.Stage(np.ones(count), count // 2)) for count in (10, 100))
    assert large.nconstraints() - small.nconstraints() == 90
    assert large.nvariables() - small.nvariables() == 180


def test_a_handed_out_model_solves_in_another_solver():
    pytest.importorskip("pyscipopt")
    model = pg.program(pg.Stage([0.5, 0.3, 0.2], 1, 0.9), "subsets")
    pyo.SolverFactory("scip_direct").solve(model)
    assert pyo.value(model.payoff) == pytest.approx(0.52224978804, abs=1e-5)


@pytest.mark.parametrize(
    ("solver", "model"), [("pyomo-subsets", pyo.ConcreteModel), ("cvxpy-subsets", cp.Problem)]
)
def test_a_model_is_built_once_for_all_prices(monkeypatch, solver, model):
    built, make = [], model.__init__
    monkeypatch.setattr(model, "__init__", lambda *given: built.append(1) or make(*given))
    counts = []
    for price in (0.3, 0.9, 2.0):
        pg.solve_stage(pg.Stage([0.123, 0.456, 0.789], 2, price), solver)
        counts.append(len(built))
    assert 0 < counts[0] == counts[-1]
