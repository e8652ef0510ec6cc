import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg
from privgame.solvers.stage import landscape

ELEVEN = pg.Stage([0.5] + [0.05] * 10, 1, 2)


def test_eleven_sensors_have_three_peaks():
    curve = landscape.payoffs(ELEVEN)
    peak = 0.7 + np.log((1 + np.sqrt(0.2)) / (1 - np.sqrt(0.2))) / 10
    assert curve.accuracies[curve.peaks] == pytest.approx([0, 0.55, peak])


def test_a_flat_top_is_one_peak():
    assert len(landscape.payoffs(pg.Stage(price=0, steepness=500)).peaks) == 1


@given(
    st.lists(st.floats(0.01, 1), min_size=1, max_size=5),
    st.floats(0, 5),
    st.floats(0, 4),
    st.sampled_from([None, 0.3]),
)
def test_the_highest_peak_is_the_programs_optimum(weights, power, price, floor):
    stage = pg.Stage(weights, power, price, min_accuracy=floor)
    curve = landscape.payoffs(stage)
    optimum = pg.solve_stage(stage, "highs").value
    assert curve.values[curve.peaks].max() == pytest.approx(optimum, abs=2e-7)


def test_levels_give_only_the_accuracies_that_they_reach():
    curve = landscape.payoffs(pg.Stage([0.75, 0.25], 1, levels=[0, 1]))
    assert curve.sampled
    assert curve.accuracies.tolist() == [0, 0.25, 0.75, 1]
    assert curve.leaks.tolist() == [0, 0.25, 0.75, 0.75]


def test_with_costs_and_fees_the_curve_holds_the_best_payoff_of_each_accuracy(data):
    cases = json.loads((data / "variations.json").read_text())["stages"][:8]
    for case in cases:
        stage = pg.Stage(**{name: case[name] for name in case.keys() - {"maximin", "mixed"}})
        assert landscape.payoffs(stage).values.max() == pytest.approx(case["maximin"], abs=2e-7)

    stage = pg.Stage([0.5, 0.5], 1, 0.8, release_costs=[0.4, 0], attack_fees=[0, 0.3])
    curve = landscape.payoffs(stage)
    assert not curve.sampled
    for accuracy, value in zip(curve.accuracies[::10], curve.values[::10], strict=True):
        firsts = np.linspace(max(2 * accuracy - 1, 0), min(2 * accuracy, 1), 101)
        tried = max(stage.payoff([first, 2 * accuracy - first]) for first in firsts)
        assert tried - 1e-7 <= value <= tried + 0.003


def test_a_switch_between_sensors_at_one_accuracy_is_found():
    """The second sensor costs 0.2 more, and leaks 0.4 less."""
    own = {"release_costs": [0, 0.2], "leak_weights": [0.5, 0.1], "min_accuracy": 0.5}
    stage = pg.Stage([1, 1], 2, steepness=1e-3, **own)
    assert landscape.price_path(stage).switches[-1] == pytest.approx(0.2 / 0.4, rel=1e-4)


def test_a_switch_is_where_two_releases_earn_the_same():
    results, switches = landscape.price_path(ELEVEN)
    quality = ELEVEN.quality.at
    assert len(switches) == 2
    assert switches[1] == pytest.approx((quality(0.55) - quality(0)) / 0.05, rel=1e-5)
    assert (results[0].accuracy, results[-1].accuracy) == (pytest.approx(1), 0)


@pytest.mark.parametrize(
    "stage", [pg.Stage(power=0), pg.Stage(threshold=0), pg.Stage(threshold=0, steepness=1000)]
)
def test_a_smooth_path_has_no_switch(stage):
    assert landscape.price_path(stage).switches == []
