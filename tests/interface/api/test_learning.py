import json

import numpy as np
import pytest

import privgame as pg

FOUR_PLACES_VALUE = 2.1352543447


@pytest.fixture(scope="module")
def game(four_places):
    return four_places


def test_a_tiny_last_step_hides_a_large_error(game):
    learned = pg.learn(game)
    assert learned.settled
    assert learned.last_step <= learned.last_update < 1e-4
    assert learned.value_error == pytest.approx(np.abs(learned.values - FOUR_PLACES_VALUE).max())
    assert learned.relative_error > 0.1


def test_regret_is_that_of_the_learned_policy(game):
    game = game.replace(carryover=1)
    learned = pg.learn(game, schedule="1/n^0.75")
    assert learned.policy.value == pytest.approx(0.0046, abs=0.01)  # the reduced policy's
    assert learned.regret == pytest.approx(pg.evaluate(game, learned.policy).regret.max())
    assert (learned.policy.status, learned.policy.error_bound) == ("feasible", None)


def test_a_learned_policy_has_the_prices_that_its_attacks_answer(game):
    game = game.replace(attack_fees=[0.2, 0.1, 0.05])
    learned = pg.learn(game, steps=40, gap=1e-5)
    assert learned.policy.prices == pytest.approx(game.prices(np.tile(learned.values, (4, 1))))
    assert pg.prove(learned.policy)


def test_a_seed_decides_the_run(game):
    first, again, other = (pg.learn(game, seed=seed, steps=200).values for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("solver", ["highs", "frontier", "cvxpy-dual"])
def test_any_solver_learns_the_same_values(game, solver):
    expected = pg.learn(game, steps=8).values
    assert pg.learn(game, solver, steps=8).values == pytest.approx(expected, abs=1e-3)


def test_a_wrong_formula_shows_as_regret(game):
    assert pg.learn(game, lambda stage: [1, 1, 1], steps=20).regret > 1


@pytest.mark.parametrize("changes", [{"adversary": "offline"}, {"mixed": True}, {"levels": [0, 1]}])
def test_other_games_are_learned(game, changes):
    options = {"learner": "update-both", "schedule": 1, "tolerance": 1e-8}
    assert pg.learn(game.replace(**changes), **options).value_error < 1e-5


def test_the_traditional_learner_reaches_the_reference_with_the_new_settings(varied):
    game, known = varied
    learned = pg.learn(game, learner="traditional", schedule="1/n^0.7", steps=30_000, gap=1e-4)
    assert learned.values == pytest.approx(np.array(known["values"]), abs=0.12)
    assert learned.policy.values == pytest.approx(pg.evaluate(game, learned.policy).values)


@pytest.mark.parametrize("learner", ["algorithm-1", "update-both"])
@pytest.mark.parametrize("changes", [{}, {"mixed": True}, {"max_leak": 0.4}])
def test_the_new_settings_are_learned_offline_and_online(varied, learner, changes):
    timeless = {"carryover": 0, "escalation": 0, "leak_weights": [0.6, 0.1, 0.2]}
    adversary = "offline" if learner == "algorithm-1" else "online"
    changes = {"adversary": adversary, **changes, **timeless}
    if "mixed" in changes and adversary == "offline":
        changes |= {"mixed": False, "levels": [0, 0.5, 1]}
    # With steps of size 1 and no chance left to sample, the learner is value iteration.
    learned = pg.learn(varied[0].replace(**changes), learner=learner, schedule=1, tolerance=1e-8)
    assert max(learned.value_error, learned.regret) < 1e-5


def test_the_time_limit_ends_a_run(game):
    assert pg.learn(game, steps=10**12, tolerance=0, time_limit=0.05).steps < 10**12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": "tradition"}, "Did you mean 'traditional'"),
        ({"steps": 0}, "steps must be a whole number from 1 up"),
        ({"steps": 2.5}, "whole number"),
        ({"seed": -1}, "seed"),
        ({"tolerance": -1}, "tolerance"),
        ({"schedule": lambda step: step}, "size at step 2"),
        ({"schedule": lambda step: 1 / (step - 1)}, "ZeroDivisionError"),
    ],
)
def test_bad_settings_are_named(game, options, message):
    with pytest.raises(pg.InputError, match=message):
        pg.learn(game, **options)


def test_the_command_saves_a_policy_with_its_history(cli, data, tmp_path, game):
    done = cli("learn", data / "four-places.toml", "--seed", 3, "--json", "-o", "learned.json")
    assert json.loads((tmp_path / "learned.json").read_text()) == done.json
    learning, expected = done.json["users"][0]["learning"], pg.learn(game, seed=3)
    assert learning["values"] == expected.values.tolist()
    assert learning["history"][-1]["value_error"] == expected.value_error
    saved = pg.load_policy(tmp_path / "learned.json")
    assert pg.evaluate(game, saved).regret.max() == pytest.approx(learning["regret"], abs=1e-9)


def test_the_command_learns_a_cohort_alike_on_any_number_of_workers(cli, root):
    command = ["learn", root / "examples/trace.csv", "--sensitive", "clinic", "--steps", 300]
    alone = cli(*command).stdout
    assert all(word in alone for word in ("u3", "last step", "value error", "regret"))
    assert cli(*command, "--jobs", 2).stdout == alone


def test_the_command_leaves_a_scenarios_loop_and_tolerance_to_solve(cli, data, tmp_path):
    scenario = (data / "four-places.toml").read_text()
    (tmp_path / "s.toml").write_text(f'loop = "value-iteration"\ntolerance = 0.5\n{scenario}')
    (user,) = cli("learn", "s.toml", "--steps", 50, "--json").json["users"]
    assert (user["learning"]["steps"], user["learning"]["tolerance"]) == (50, 1e-4)


def test_the_command_refuses_a_bad_schedule_once(cli, root):
    trace = root / "examples/trace.csv"
    done = cli("learn", trace, "--sensitive", "clinic", "--schedule", "soon", status=2)
    assert done.stderr.count("error:") == 1
    assert "1/t" in done.stderr
