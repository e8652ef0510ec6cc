import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import privgame as pg


def test_weights_are_scaled_and_keep_their_order():
    stage = pg.Stage(weights=[2, 5, 3])
    assert stage.weights.tolist() == [0.2, 0.5, 0.3]
    assert (stage.power, stage.price, stage.steepness, stage.threshold) == (2, 1, 10, 0.7)


@pytest.mark.parametrize("power", ["unlimited", None, math.inf, 7])
def test_unlimited_power_is_the_number_of_sensors(power):
    assert pg.Stage([1, 1, 1], power).power == 3
    assert pg.Stage([1, 1, 1], power, attack_costs=[2, 2, 1]).power == 5


def test_a_stage_cannot_be_changed_but_can_be_copied():
    stage = pg.Stage({"gps": 2, "wifi": 1}, at_most={"gps": 0.5}, levels={"wifi": [1, 0]})
    with pytest.raises(AttributeError, match="replace"):
        stage.price = 2
    with pytest.raises(ValueError, match="read-only"):
        stage.weights[0] = 1
    for twin in (stage.replace(price=3), stage.at_price(3), pickle.loads(pickle.dumps(stage))):
        assert twin.key == stage.key
        assert twin.at_most.tolist() == [0.5, 1]
    assert stage.replace(power=1).key != stage.key


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weights": []}, "one number for each sensor"),
        ({"weights": [0, 0]}, "must not all be 0"),
        ({"weights": [1, -1]}, "weights must be between"),
        ({"weights": [1, math.nan]}, "finite"),
        ({"weights": [[1, 2], [3]]}, "list of numbers"),
        ({"weights": np.ones(100_001)}, "limit is 100,000"),
        ({"power": -1}, "power must be at least 0"),
        ({"price": math.inf}, "price must be a finite"),
        ({"steepness": 0}, "steepness must be above 0"),
        ({"threshold": 1.5}, "threshold must be between 0 and 1"),
        ({"mixed": "no"}, "mixed must be True or False, not 'no'"),
        ({"adversary": "sideways"}, "'online' or 'offline'"),
        ({"adversary": "offline", "mixed": True}, "offline"),
        ({"at_least": [0.1, 0.2]}, "each of the 3 sensors"),
        ({"at_most": {"sensr1": 1}}, "Did you mean 'sensor1'"),
        ({"at_least": [0.6, 0, 0], "at_most": [0.5, 1, 1]}, "at_least 0.6 and at_most 0.5"),
        ({"levels": [0, 1], "at_least": [0.2] * 3, "at_most": [0.8] * 3}, "levels .* at_least"),
        ({"levels": []}, "levels is empty"),
        ({"sensors": ["a", "a ", "b"]}, "repeats 'a'"),
        ({"quality": math.sqrt}, "Curve"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(pg.InputError, match=message):
        pg.Stage(**settings)


def test_ties_share_the_attack_equally():
    stage = pg.Stage([0.4, 0.2, 0.2, 0.2], power=2)
    assert stage.best_attack(np.ones(4)) == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3])


@given(st.integers(0, 10_000), st.booleans())
def test_the_best_attack_solves_the_adversarys_lp(seed, with_costs):
    random = np.random.default_rng(seed)
    count = int(random.integers(1, 7))
    costs = random.integers(0, 4, count) if with_costs else None
    stage = pg.Stage(random.integers(1, 4, count), random.uniform(0, count), attack_costs=costs)
    release = random.integers(0, 3, count) / 2
    optimum = linprog(-stage.weights * release, [stage.costs], [stage.power], bounds=(0, 1))
    assert stage.leak(release) == pytest.approx(-optimum.fun, abs=1e-12)
    assert stage.costs @ stage.best_attack(release) <= stage.power + 1e-12


@pytest.mark.parametrize(
    ("function", "derivative", "message"),
    [
        (lambda g: 1 - g, lambda g: -1, "never fall"),
        (lambda g: g * g, lambda g: 2 * g, "concave above"),
        (math.sqrt, lambda g: 1.0, "match its derivative"),
        (math.log, lambda g: 1 / g, "raised"),
    ],
)
def test_a_curve_of_the_wrong_shape_is_refused(function, derivative, message):
    with pytest.raises(pg.InputError, match=message):
        pg.Curve(function, derivative)


def test_replacing_keeps_the_power_that_was_asked_for():
    unlimited = pg.Stage([5, 3, 2], "unlimited")
    assert unlimited.replace(weights=[1] * 5).power == 5
    assert unlimited.replace(attack_costs=[2, 2, 2]).power == 6
    assert pg.Stage([1], power=2).replace(weights=[5, 3, 2]).power == 2


def test_a_series_names_the_sensors_if_its_index_is_text():
    assert pg.Stage(pd.Series({"gps": 1, "wifi": 1})).sensors == ("gps", "wifi")
    assert pg.Stage(pd.Series([3, 1]), at_most=pd.Series([1, 0.5])).at_most.tolist() == [1, 0.5]


def test_extensions_name_everything_beyond_the_papers_maximin_game():
    assert pg.Stage(mixed=True, levels=[[0, 1], "any", None]).extensions == ("mixed", "levels")
