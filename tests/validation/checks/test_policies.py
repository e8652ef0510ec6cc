import itertools

import numpy as np
import pandas as pd
import pytest

import privgame as pg


def test_every_form_of_a_policy_has_the_same_value(four_places):
    game = four_places.replace(carryover=0.3, escalation=1)
    policy = pg.solve(game).policy
    by_state = {
        (name, breached): policy.release(name, breached)
        for name in game.contexts
        for breached in (False, True)
    }
    forms = [policy, policy.release, by_state, policy.releases, policy.to_frame()]
    assert [pg.evaluate(game, each).value for each in forms] == pytest.approx(
        [1.0527126796] * 5, abs=1e-7
    )


def test_a_table_by_context_may_name_its_sensors(four_places):
    table = {name: {"bluetooth": 1, "wifi": 0.5, "gps": 0} for name in four_places.contexts}
    expected = pg.evaluate(four_places, [0, 0.5, 1]).value
    assert pg.evaluate(four_places, table).value == expected
    assert pg.evaluate(four_places, pd.DataFrame(table).T).value == expected


def test_releasing_nothing_is_worth_a_geometric_series(four_places):
    assert pg.evaluate(four_places, [0, 0, 0]).values == pytest.approx(
        np.full((4, 2), 0.000911051194 / 0.2)
    )


def test_the_baselines_and_their_regret(four_places):
    game = four_places.replace(carryover=1)
    assert pg.evaluate(game, "reduced").value == pytest.approx(0.0046, abs=5e-5)
    assert pg.evaluate(game, "fixed").value == pg.evaluate(game, [1 / 3] * 3).value
    assert pg.evaluate(game, "myopic").regret.min() > 0.01
    assert np.abs(pg.evaluate(four_places, "myopic").regret).max() < 1e-9


def test_the_worst_adversary_abstains_where_a_breach_would_help_the_user(four_places):
    game = four_places.replace(omega=0.05)

    def generous_after_a_breach(context, breached):
        return [1, 1, 1] if breached else [0.2, 0.2, 0.2]

    worst = pg.evaluate(game, generous_after_a_breach)
    choices = itertools.product([[0, 0, 0], [1, 1, 0]], repeat=8)
    played = [
        pg.evaluate(game, generous_after_a_breach, np.reshape(each, (4, 2, 3))).values
        for each in choices
    ]
    assert worst.values == pytest.approx(np.min(played, axis=0))
    assert not worst.attacks[:, 0].any()


def test_each_sides_gain_from_deviating(four_places):
    gains = pg.deviations(four_places, [1, 1, 1], against=[0, 0, 0])
    assert np.abs(gains.user_gain).max() <= gains.error_bound < 1e-7
    assert gains.values - gains.adversary_gain == pytest.approx(
        pg.evaluate(four_places, [1, 1, 1]).values
    )
    shy = pg.deviations(four_places, [0, 0, 0], against=[0, 0, 0])
    assert shy.user_gain == pytest.approx(np.full((4, 2), (0.952574126822 - 0.000911051194) / 0.2))


@pytest.mark.parametrize(
    "changes",
    [
        {"carryover": 0.3, "escalation": 1},
        {"adversary": "offline"},
        {"weights": [6, 2, 2], "power": 1, "omega": 4, "mixed": True},
    ],
)
def test_monte_carlo_play_agrees_with_the_exact_value(four_places, changes):
    game = four_places.replace(**changes)
    for policy in (pg.solve(game), "fixed"):
        played = pg.simulate(game, policy, episodes=20_000, seed=1)
        assert (
            abs(played.value - pg.evaluate(game, policy).value) < 3 * played.standard_error < 0.06
        )


def test_the_interval_covers_the_exact_value_about_95_times_in_100(four_places):
    policy = pg.solve(four_places)
    intervals = [
        pg.simulate(four_places, policy, episodes=200, seed=seed).interval for seed in range(100)
    ]
    assert 88 <= sum(low <= policy.value <= high for low, high in intervals) < 100


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("myopc", "Did you mean 'myopic'"),
        ({"home": [1, 1, 1]}, "'work', not breached.*no entry"),
        ({"hom": [1, 1, 1]}, "Did you mean 'home'"),
        ([2, 0, 0], "context 'home', not breached.*infeasible"),
        (lambda context, breached: [1, 1], "wrong length"),
        (lambda context: [1, 1, 1], "raised TypeError"),
        (np.ones((5, 3)), "an array that fits"),
    ],
)
def test_a_bad_policy_names_the_place(four_places, policy, message):
    with pytest.raises(pg.InputError, match=message):
        pg.evaluate(four_places, policy)
