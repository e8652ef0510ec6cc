import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg

ELEVEN = pg.Stage([0.5] + [0.05] * 10, 1, 2)


def payoffs(stage):
    """The line of the payoff, and the accuracies and payoffs of its marked optima."""
    curve, *marks, _ = pg.plots.payoff_curve(stage).lines
    return curve, np.concatenate([each.get_data() for each in marks], axis=1)


def switches(ax):
    return [each.get_xdata()[0] for each in ax.lines if each.get_linestyle() == "--"]


def test_eleven_sensors_have_three_peaks():
    peak = 0.7 + np.log((1 + np.sqrt(0.2)) / (1 - np.sqrt(0.2))) / 10
    assert sorted(payoffs(ELEVEN)[1][0]) == pytest.approx([0, 0.55, peak])


def test_a_flat_top_is_one_peak():
    assert len(payoffs(pg.Stage(price=0, steepness=500))[1][0]) == 1


@given(
    st.lists(st.floats(0.01, 1), min_size=1, max_size=5),
    st.floats(0, 5),
    st.floats(0, 4),
    st.sampled_from([None, 0.3]),
)
def test_the_highest_peak_is_the_programs_optimum(weights, power, price, floor):
    stage = pg.Stage(weights, power, price, min_accuracy=floor)
    optimum = pg.solve_stage(stage, "highs").value
    assert payoffs(stage)[1][1].max() == pytest.approx(optimum, abs=2e-7)


def test_levels_give_only_the_accuracies_that_they_reach():
    stage = pg.Stage([0.75, 0.25], 1, levels=[0, 1])
    accuracies, values = (curve := payoffs(stage)[0]).get_data()
    assert curve.get_linestyle() == "None"
    assert accuracies.tolist() == [0, 0.25, 0.75, 1]
    assert stage.quality.values(accuracies) - values == pytest.approx([0, 0.25, 0.75, 0.75])


def test_with_costs_and_fees_the_curve_holds_the_best_payoff_of_each_accuracy(data):
    cases = json.loads((data / "variations.json").read_text())["stages"][:8]
    for case in cases:
        stage = pg.Stage(**{name: case[name] for name in case.keys() - {"maximin", "mixed"}})
        assert payoffs(stage)[0].get_ydata().max() == pytest.approx(case["maximin"], abs=2e-7)

    stage = pg.Stage([0.5, 0.5], 1, 0.8, release_costs=[0.4, 0], attack_fees=[0, 0.3])
    curve, _ = payoffs(stage)
    assert curve.get_linestyle() == "-"
    for accuracy, value in curve.get_xydata()[::10]:
        firsts = np.linspace(max(2 * accuracy - 1, 0), min(2 * accuracy, 1), 101)
        tried = max(stage.payoff([first, 2 * accuracy - first]) for first in firsts)
        assert tried - 1e-7 <= value <= tried + 0.003


def test_a_switch_between_sensors_at_one_accuracy_is_found():
    """The second sensor costs 0.2 more, and leaks 0.4 less."""
    own = {"release_costs": [0, 0.2], "leak_weights": [0.5, 0.1], "min_accuracy": 0.5}
    stage = pg.Stage([1, 1], 2, steepness=1e-3, **own)
    assert switches(pg.plots.price_path(stage))[-1] == pytest.approx(0.2 / 0.4, rel=1e-4)


def test_a_switch_is_where_two_releases_earn_the_same():
    ax, quality = pg.plots.price_path(ELEVEN), ELEVEN.quality.at
    _, last = switches(ax)
    assert last == pytest.approx((quality(0.55) - quality(0)) / 0.05, rel=1e-5)
    assert ax.lines[0].get_ydata()[[0, -1]].tolist() == [pytest.approx(1), 0]


@pytest.mark.parametrize(
    "stage", [pg.Stage(power=0), pg.Stage(threshold=0), pg.Stage(threshold=0, steepness=1000)]
)
def test_a_smooth_path_has_no_switch(stage):
    assert switches(pg.plots.price_path(stage)) == []
