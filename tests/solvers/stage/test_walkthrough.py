import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg
from privgame.solvers.stage import walkthrough

weights = st.lists(st.floats(0.01, 1), min_size=2, max_size=4)


@given(weights, st.floats(0, 4), st.floats(0, 3))
def test_both_walks_end_at_the_closed_form(weights, power, price):
    stage = pg.Stage(weights, power, price)
    optimum = pg.solve_stage(stage, "closed-form").value
    sets, by_sets = walkthrough.by_sets(stage)
    ranges, by_ranges = walkthrough.by_ranges(stage)
    assert len(sets) == math.comb(len(weights), math.floor(stage.power))
    assert all(step.value <= step.bound + 1e-9 for step in sets)
    assert ranges[0].bound >= optimum
    for result in (by_sets, by_ranges):
        assert result.value == pytest.approx(optimum, abs=1e-7)
        assert result.status == "optimal"


def test_a_losing_set_is_solved_to_the_end():
    """With the lightest sensor on top, no signal exceeds 0.2: at best σ(0.6) − 0.2."""
    steps, _ = walkthrough.by_sets(pg.Stage([0.5, 0.3, 0.2], 1))
    assert steps[-1].attacked.tolist() == [0, 0, 1]
    assert steps[-1].value == pytest.approx(1 / (1 + math.e) - 0.2, abs=1e-7)


@given(weights, st.floats(0, 4), st.booleans(), st.integers(0, 999))
def test_the_duals_are_a_best_attack(weights, power, costly, seed):
    random = np.random.default_rng(seed)
    costs = random.choice([0, 0.5, 1, 2], len(weights)) if costly else None
    stage = pg.Stage(weights, power, attack_costs=costs)
    release = random.random(len(weights)).round(1)
    attack, leak = walkthrough.reply_from_duals(stage, release)
    assert attack.max() <= 1 + 1e-9
    assert stage.costs @ attack <= stage.power + 1e-9
    assert [leak, stage.accuracy(attack * release)] == pytest.approx(
        [stage.leak(release)] * 2, abs=1e-9
    )
