import json

import numpy as np
import pytest

import privgame as pg


@pytest.mark.parametrize("solver", ["auto", "pyomo-dual", "cvxpy-dual"])
def test_mixed_values_match_the_reference(data, solver):
    for case in json.loads((data / "stages.json").read_text()):
        shape = [case[key] for key in ("weights", "power", "price", "steepness", "threshold")]
        result = pg.solve_stage(pg.Stage(*shape, mixed=True), solver)
        assert (result.status, result.release) == ("optimal", None)
        assert result.value - 1e-8 <= case["mixed"] <= result.upper_bound + 1e-8, case
        assert sum(chance for chance, _ in result.mixture) == pytest.approx(1)
        assert result.attack.sum() <= case["power"] + 1e-12


@pytest.mark.parametrize("price", [2.0, 4.2, 4.5])
def test_column_generation_closes_on_many_sensors(price):
    stage = pg.Stage(np.random.default_rng(0).random(200), 40, price, mixed=True)
    result = pg.solve_stage(stage)
    assert result.status == "optimal"
    assert result.upper_bound >= pg.solve_stage(stage.replace(mixed=False)).value


def test_a_maximin_result_can_say_what_randomising_would_gain():
    least, most = pg.randomising_gain(pg.solve_stage(pg.Stage([0.6, 0.2, 0.2], 1, 1.8)))
    assert least - 1e-8 <= 0.03090057 - 0.012548008151 <= most + 1e-8 <= least + 2e-7


def test_a_whole_mixed_game_is_an_equilibrium_where_maximin_is_not(four_places):
    game = four_places.replace(weights=[0.6, 0.2, 0.2], power=1, omega=4.0, escalation=0.1)
    maximin, mixed = pg.solve(game), pg.solve(game.replace(mixed=True))
    assert mixed.value > maximin.value + 1e-3
    assert pg.deviations(game, maximin).user_gain.max() > 1e-3
    gains = pg.deviations(mixed.policy.game, mixed)
    assert max(gains.user_gain.max(), gains.adversary_gain.max()) < 2e-6
    with pytest.raises(pg.InputError, match="randomises"):
        mixed.policy.release("cafe")
