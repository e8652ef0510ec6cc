import json
import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import privgame as pg
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.price_grid import PriceGrid
from privgame.solvers.stage.registry import choose


@pytest.fixture(scope="module")
def game(four_places):
    return four_places


@pytest.fixture(scope="module", params=["the paper's", "varied"])
def lasting(request, game):
    """A game in which a leak has lasting effects, and the number of steps to follow it for."""
    game = game.replace(carryover=0.3, escalation=1)
    if request.param == "the paper's":
        return game, 150
    # On levels, no release sits where the adversary is indifferent and the leak is a tie.
    return game.replace(
        sensitive={"clinic": 1, "cafe": 0.3},
        levels=[0, 1],
        release_costs=[0.06, 0.02, 0.01],
        leak_weights=[0.6, 0.1, 0.2],
        by_context={"home": {"attack_fees": [0.05, 0.02, 0]}, "work": {"threshold": 0.5}},
    ), 12


def play(stage, price):
    """Gross payoff and leak, solved afresh; None is the uniform play of the first step."""
    release, attack = np.full(3, 1 / 3), np.full(3, 2 / 3)
    if price is not None:
        result = pg.solve_stage(stage.at_price(price))
        release, attack = result.release, result.attack
    given = stage.settings()
    gross = 1 / (1 + math.exp(-10 * (release @ given["weights"] - given["threshold"])))
    gross += attack @ given.get("attack_fees", [0] * 3) - release @ given.get(
        "release_costs", [0] * 3
    )
    return gross, (release * attack) @ given.get("leak_weights", given["weights"])


def grid_of(stage, gap):
    """From a price to the range in which its answer serves, and the gross payoff and the leak."""
    only = [(stage, np.arange(1))], np.ones(1), np.zeros((1, 1))
    grid = PriceGrid(choose("auto", stage), gap, Deadline(), *only)

    def around(price):
        low, high, (outcome,) = grid.around(price)
        return low, high, outcome

    return around


def algorithm_1_by_the_book(game, steps, seed, both):
    random, values, breached, updates = np.random.default_rng(seed), np.ones(2), 0, []
    for step in range(1, steps + 1):
        chance, before = random.random(), values.copy()
        for state in (0, 1) if both else (breached,):
            costs = game.loss * (1 + game.escalation * state)
            prices = costs + 0.8 * (before[0] - before[1]) if step > 1 else [None] * 4
            qualities, leaks = np.array([*map(play, game.stages, prices)]).T
            rewards = qualities - costs * leaks - game.carryover * game.loss * state
            breached = int(chance < game.chain.prior @ leaks)
            target = game.chain.prior @ rewards + 0.8 * before[breached]
            values[state] = (1 - 1 / step) * before[state] + target / step
            updates.append((step, state, abs(values[state] - before[state])))
    return values, updates


@pytest.mark.parametrize("learner", ["algorithm-1", "update-both"])
def test_algorithm_1_matches_the_printed_recursion(lasting, learner):
    game, steps = lasting
    expected, updates = algorithm_1_by_the_book(game, steps, 5, learner == "update-both")
    gap = 1e-7 if game.extensions else 1e-16
    played = pg.learn(game, learner=learner, steps=steps, tolerance=0, seed=5, gap=gap)
    assert played.values == pytest.approx(expected, abs=1e-7)
    if game.extensions:
        return

    latest, largest = [math.inf, math.inf], {}
    for step, state, size in updates:
        latest[state] = size
        largest[step] = max(latest)
    assert played.last_update == pytest.approx(largest[150], abs=1e-8)
    for tolerance in (0.01, 0.02):
        stopped = pg.learn(game, learner=learner, tolerance=tolerance, seed=5, gap=1e-16)
        assert stopped.steps == min(step for step, size in largest.items() if size < tolerance)


def test_the_traditional_learner_matches_the_printed_recursion(lasting):
    game, steps = lasting
    random, values, matrix = np.random.default_rng(2), np.ones((4, 2)), game.chain.matrix
    context, breached = np.searchsorted(game.chain.prior.cumsum(), random.random()), 0
    for step in range(1, 2 * steps + 1):
        cost = game.loss[context] * (1 + breached)
        price = cost + 0.8 * matrix[context] @ (values[:, 0] - values[:, 1])
        quality, leak = play(game.stages[context], price if step > 1 else None)
        following = np.searchsorted(matrix[context].cumsum(), random.random())
        leaked = int(random.random() < leak)
        reward = quality - cost * leak - 0.3 * game.loss[context] * breached
        target = reward + 0.8 * values[following, leaked]
        values[context, breached] += (target - values[context, breached]) / step
        context, breached = following, leaked
    options = {"steps": 2 * steps, "tolerance": 0, "gap": 1e-7 if game.extensions else 1e-16}
    played = pg.learn(game, learner="traditional", seed=2, **options)
    assert played.values == pytest.approx(values, abs=1e-7)


def test_with_both_values_updated_the_error_shrinks_by_a_known_product(game):
    solved = pg.solve(game).value
    first, *_, last = pg.learn(game, learner="update-both", steps=10_000, tolerance=0).history
    shrinking = np.prod(1 - 0.2 / np.arange(2, 10_001))
    assert last.values - solved == pytest.approx((first.values - solved) * shrinking, abs=1e-7)


@pytest.mark.parametrize("case", [0, 5])
def test_with_larger_steps_the_traditional_learner_reaches_the_reference(game, data, case):
    known = json.loads((data / "four-places-values.json").read_text())[case]
    game = game.replace(carryover=known["carryover"], escalation=known["escalation"])
    played = pg.learn(game, learner="traditional", schedule="1/n^0.75", tolerance=0)
    assert played.values == pytest.approx(np.array(known["values"]), abs=0.12)


def test_with_carryover_algorithm_1_reaches_the_reduced_values(game):
    game, reduced = game.replace(carryover=0.5), np.zeros(2)
    for _ in range(100):
        reduced = game.chain.prior @ pg.bellman_step(game, np.tile(reduced, (4, 1))).values
    played = pg.learn(game, schedule="1/n^0.75", tolerance=0)
    assert played.values == pytest.approx(reduced, abs=0.03)


def test_history_holds_each_power_of_ten_and_the_last_step(game):
    steps = [record.step for record in pg.learn(game, steps=1234, tolerance=0).history]
    assert steps == sorted(set(steps))
    assert {1, 10, 100, 1000, 1234} <= set(steps)


def test_a_state_that_is_never_visited_never_settles(game):
    played = pg.learn(game.replace(power=0), steps=500, tolerance=0.1)
    assert (played.unvisited, played.settled, played.last_update) == (1, False, None)


@given(
    st.lists(st.floats(0.01, 1), min_size=1, max_size=6),
    st.floats(0, 4),
    st.floats(0, 1),
    st.sampled_from([1e-3, 1e-7]),
)
@example([0.75, 0.25, 0.25, 0.25, 0.25], 0.25, 0.0, 1e-3)  # The leak jumps up just past price 0,
@example([1.0], 1.0, 0.7, 1e-3)  # and here all the way to 1.
def test_every_answer_from_the_grid_is_within_the_gap(weights, power, threshold, gap):
    stage, prices = pg.Stage(weights, power, threshold=threshold), np.linspace(-0.1, 4, 400)
    grid = grid_of(stage, gap)
    lows, highs, outcomes = zip(*map(grid, prices), strict=True)
    assert (np.clip(prices, lows, highs) == prices).all()
    qualities, leaks = np.transpose(outcomes)
    for served in (prices, lows, highs):
        earned = qualities - np.maximum(served, 0) * leaks
        assert earned == pytest.approx(pg.sweep(stage, served).values, abs=gap)


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(
    ("setting", "allowed"),
    [({"release_costs": [0.3, 0, 0.1]}, 1e-4), ({"attack_fees": [0.3, 0.1, 0]}, math.sqrt(5e-5))],
)
def test_costs_keep_the_gap_and_fees_its_root(setting, allowed, mixed):
    stage, prices = pg.Stage([0.5, 0.3, 0.2], 1, mixed=mixed, **setting), np.linspace(-0.1, 2.5, 12)
    grid = grid_of(stage, 1e-4)
    gross, leaks = np.transpose([grid(price)[2] for price in prices])
    assert gross - prices * leaks == pytest.approx(pg.sweep(stage, prices).values, abs=allowed)


def test_with_fees_the_leak_can_rise_with_the_price():
    stage = pg.Stage([1], 1, attack_fees=[0.2], levels=[0, 1])
    assert pg.sweep(stage, [0.1, 0.3]).leaks.tolist() == [0, 1]


def test_prices_that_hover_at_a_jump_share_their_answers(monkeypatch):
    stage, solved = pg.Stage([0.5, 0.3, 0.2], power=2), []
    low, high = 1.0, 2.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        releases = pg.solve_stage(stage.at_price(middle)).accuracy > 0
        low, high = (middle, high) if releases else (low, middle)

    grid, solve = grid_of(stage, 1e-6), PriceGrid._solve
    monkeypatch.setattr(PriceGrid, "_solve", lambda *each: solved.append(each) or solve(*each))
    prices = low + np.random.default_rng(0).normal(0, 2e-5, 2000)
    qualities, leaks = np.transpose([grid(price)[2] for price in prices])
    assert qualities - prices * leaks == pytest.approx(pg.sweep(stage, prices).values, abs=1e-6)
    assert leaks.min() == 0 < 0.5 < leaks.max()
    assert len(solved) < 30


@pytest.mark.parametrize(
    ("given", "size"),
    [
        ("1/t", lambda t: 1 / t),
        ("1 / t^0.5", lambda t: t**-0.5),
        ("1/t**2", lambda t: t**-2),
        (0.1, lambda _: 0.1),
    ],
)
def test_a_schedule_in_words_is_its_function(game, given, size):
    named, spelt = (pg.learn(game, schedule=each, steps=16).values for each in (given, size))
    assert named == pytest.approx(spelt, abs=1e-12)


def test_a_schedule_in_n_takes_a_whole_step_at_each_values_first_visit(game):
    game = game.replace(
        discount=0, power=0
    )  # Each state then has one target, whatever came before.
    by_visits, by_steps = (
        pg.learn(game, learner="traditional", schedule=each, steps=200, tolerance=0).values[:, 0]
        for each in ("1/n", "1/t")
    )
    optimal = pg.solve(game).values[:, 0]
    assert np.isclose(by_visits, optimal, atol=1e-6).sum() == 3  # The very first play is uniform.
    assert not np.isclose(by_steps, optimal, atol=1e-6).any()


@pytest.mark.parametrize("given", ["fast", "0", 2, "1/t^-1", "1/t^x", "nan", None])
def test_bad_schedules_are_refused(game, given):
    with pytest.raises(pg.InputError, match="schedule"):
        pg.learn(game, schedule=given)
