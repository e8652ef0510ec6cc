"""A stage with both players in one model, declared again."""

import pyomo.environ as pyo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import privgame as pg
from privgame.examples.gallery import battery, two_apps


def one_radio(model):
    model.on = pyo.Var(domain=pyo.Binary)
    model.first = pyo.Constraint(expr=model.release["b, c"] <= model.on)
    model.second = pyo.Constraint(expr=model.release["x[1]"] <= 1 - model.on)


def taken_names(model):
    model.x, model.y, model.power = (pyo.Var(bounds=(0, 0.4)) for _ in range(3))
    model.budget = pyo.Constraint(expr=model.leak + 0.2 * model.accuracy <= model.x + model.power)


def per_sensor(*values):
    return st.lists(st.sampled_from(values), min_size=3, max_size=3)


RULES = [pg.Constraint(each.__name__, pyomo=each) for each in (one_radio, taken_names)]
SETTINGS = st.fixed_dictionaries(
    {
        "weights": per_sensor(0, 0.1, 0.3, 0.5, 1).filter(any),
        "power": st.sampled_from([0, 0.5, 1, 1.7, 2, "unlimited"]),
        "price": st.sampled_from([-1, 0, 0.3, 0.9, 1.8, 40]),
    },
    optional={
        "steepness": st.sampled_from([2, 60]),
        "threshold": st.sampled_from([0, 0.4, 1]),
        "mixed": st.booleans(),
        "attack_costs": per_sensor(0, 0.5, 1, 2),
        "at_least": per_sensor(0, 0, 0.1),
        "at_most": per_sensor(0.6, 1, 1),
        "levels": per_sensor(None, (0, 0.5, 1), (0.2, 0.3)),
        "min_accuracy": st.sampled_from([0.1, 0.4]),
        "max_leak": st.sampled_from([0, 0.15, 0.4]),
        "release_costs": per_sensor(0, 0.05, 0.2),
        "leak_weights": per_sensor(0, 0.1, 0.33),
        "attack_fees": per_sensor(0, 0.05, 0.3),
        "constraints": st.lists(st.sampled_from(RULES), unique=True),
    },
)


def declared_again(stage):
    model = pg.program(stage, "maxmin")
    return pg.declare(model, adversary=[model.y], mixed=stage.mixed)


@settings(max_examples=80)
@given(SETTINGS)
def test_the_model_declared_again_has_the_stages_value(chosen):
    stage = pg.Stage(**chosen, sensors=["a", "b, c", "x[1]"])
    try:
        known = pg.solve_stage(stage).value
    except pg.InputError:
        with pytest.raises(pg.InputError, match="set is empty"):
            declared_again(stage)
        return
    result = pg.solve_stage(declared_again(stage))
    assert (result.status, result.value) == ("optimal", pytest.approx(known, abs=2e-7))


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_a_cap_holds_in_any_unit_of_power(unit):
    usual = pg.Stage([5, 3, 2], 1.5, 0.3, attack_costs=[2, 1, 1], max_leak=0.3, adversary="offline")
    stage = usual.replace(power=1.5 * unit, attack_costs=[2 * unit, unit, unit])
    known = pg.solve_stage(usual).value
    assert pg.solve_stage(declared_again(stage)).value == pytest.approx(known, abs=2e-7)


def test_an_edit_changes_the_game():
    stage = pg.Stage({"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}, 1, 0.5)
    model = pg.program(stage, "maxmin")
    model.payoff.expr -= 0.3 * model.x["bluetooth"]
    result = pg.solve_stage(pg.declare(model, adversary=[model.y]))
    assert result.value == pytest.approx(0.49257831967, abs=1e-7)
    assert list(result.actions)[::3] == ["x[gps]", "y[gps]"]


@pytest.mark.parametrize(("form", "library"), [("maxmin", "pyomo"), ("dual", "cvxpy")])
def test_a_program_has_its_own_stages_price(form, library):
    stage = pg.Stage([0.11, 0.89], 1, 0.3)
    pg.program(stage, form, library)
    built = pg.program(stage.at_price(0.7), form, library)
    assert (built.price if library == "pyomo" else built.param_dict["price"]).value == 0.7


def test_a_declared_stage_gives_its_model_back():
    for stage in (two_apps.build(), battery.build((9, 3)).at_prices([2.0, 1.5])):
        model = pg.program(stage, "maxmin")
        again = pg.solve_stage(pg.declare(model, adversary=[model.y]))
        assert again.value == pytest.approx(pg.solve_stage(stage).value, abs=2e-7)
