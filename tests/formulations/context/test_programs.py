import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg
from privgame.formulations.context import cvxpy_games, pyomo_games
from privgame.formulations.context.forms import Form
from privgame.formulations.maxmin.envelope import Envelope

fractions = st.floats(0, 1)


@given(st.floats(-2, 4), fractions, fractions, fractions)
def test_an_envelope_lies_above_the_curve_and_touches_both_ends(exponent, threshold, a, b):
    quality = pg.Stage(steepness=10**exponent, threshold=threshold).quality
    low, high = sorted((a, b))
    envelope = Envelope.over(quality, low, high)
    assert all(envelope.at(g) >= quality.at(g) - 1e-11 for g in np.linspace(low, high, 200))
    assert [envelope.at(low), envelope.at(high)] == pytest.approx(
        quality.values([low, high]), abs=1e-8
    )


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
    ("solver", "module", "builder"),
    [("pyomo-subsets", pyomo_games, "build"), ("cvxpy-subsets", cvxpy_games, "CvxpyProgram")],
)
def test_a_model_is_built_once_for_all_prices(monkeypatch, solver, module, builder):
    forms, build = [], getattr(module, builder)
    monkeypatch.setattr(
        module, builder, lambda stage, form: forms.append(form) or build(stage, form)
    )
    for price in (0.3, 0.9, 2.0):
        pg.solve_stage(pg.Stage([0.123, 0.456, 0.789], 2, price), solver)
    assert forms == [Form.SUBSETS]
