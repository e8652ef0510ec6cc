"""Stochastic games from a function of the state."""

import itertools
import json
import pickle
import time

import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg
from privgame.examples.gallery import paper_game


def small(moves, payoff=lambda m: m.x, sense=pyo.maximize, top=1):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, top))
    model.payoff = pyo.Objective(expr=payoff(model), sense=sense)
    return pg.declare(model, adversary=[model.y], moves=moves(model))


def sensors(weights, power, price, sign=1, release_costs=0, attack_fees=0, threshold=0.7):
    """The model of the paper's stage, and its leak."""
    model, each = pyo.ConcreteModel(), range(len(weights))
    model.x, model.y = pyo.Var(each, bounds=(0, 1)), pyo.Var(each, bounds=(0, 1))
    model.power = pyo.Constraint(expr=sum(model.y.values()) <= power)
    x, y = np.array(list(model.x.values())), np.array(list(model.y.values()))
    leak = sum(x * y * weights)
    model.gain = pyo.Expression(
        expr=pg.sigmoid(10 * (sum(x * weights) - threshold))
        - price * leak
        + sum(y * attack_fees - x * release_costs)
    )
    sense = pyo.maximize if sign > 0 else pyo.minimize
    model.payoff = pyo.Objective(expr=sign * model.gain, sense=sense)
    return model, leak


def context_game(game, losses, settings=lambda context: {}, mixed=False, sign=1, **keywords):
    def build(state):
        here, breached = game.contexts.index(state[0]), state[1]
        stage = {"weights": game.stage.weights, "power": game.stage.power} | settings(state[0])
        price = losses[here] * (1 + game.escalation * breached)
        model, leak = sensors(price=price, sign=sign, **stage)
        model.payoff.expr -= sign * game.carryover * losses[here] * breached
        moves = {
            (context, hit): chance * (leak if hit else 1 - leak)
            for context, chance in zip(game.contexts, game.chain.matrix[here], strict=True)
            for hit in (False, True)
        }
        return pg.declare(model, adversary=[model.y], mixed=mixed, moves=moves)

    return pg.StochasticGame(build, (game.contexts[0], False), game.discount, **keywords)


def by_context(game, solution):
    places = [[(name, hit) for hit in (False, True)] for name in game.contexts]
    return np.array([[solution.policy.value_at(state) for state in row] for row in places])


def test_the_reference_game_with_costs_fees_and_settings_by_context(data, four_places):
    known = json.loads((data / "variations.json").read_text())["four_places"]
    game = four_places.replace(carryover=known["carryover"], escalation=known["escalation"])
    grades = np.array([known["sensitive"].get(name, 0) for name in game.contexts])
    powers = (np.linalg.matrix_power(game.chain.matrix, t) for t in range(200))
    sensitivity = sum(0.8**t * abs(p - game.chain.prior) @ grades for t, p in enumerate(powers))
    shared = {name: known[name] for name in ("release_costs", "attack_fees")}
    declared = context_game(
        game, known["omega"] * sensitivity, lambda name: shared | known["by_context"].get(name, {})
    )
    solution = pg.solve(declared, tolerance=1e-8)
    assert solution.status == "optimal"
    assert by_context(game, solution) == pytest.approx(np.array(known["values"]), abs=1e-8)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("mixed", [False, True])
def test_mixing_and_minimising_agree_with_the_context_game(mixed, sign):
    chain = pg.Chain([[0.7, 0.3], [0.5, 0.5]], ["home", "clinic"])
    settings = {"carryover": 0.1, "escalation": 0.1, "omega": 2.3, "mixed": mixed}
    game = pg.Game(chain, ["clinic"], [0.6, 0.2, 0.2], 1, **settings)
    declared = context_game(game, game.loss, mixed=mixed, sign=sign)
    solution, expected = pg.solve(declared), pg.solve(game).values
    assert (solution.status, solution.policy.randomises) == ("optimal", mixed)
    assert by_context(game, solution) == pytest.approx(sign * expected, abs=2e-6)
    for form in (solution, solution.policy.to_frame(), solution.policy.mixture):
        assert pg.evaluate(declared, form).values == pytest.approx(solution.values, abs=1e-6)
    assert pg.evaluate(declared, lambda _: [1, 1, 1]).regret.min() > 0.1
    low, high = pg.simulate(declared, solution, episodes=3000).interval
    assert low < solution.value < high


def test_an_endless_game_is_refused_unless_it_has_a_horizon():
    built = []

    def build(count):
        built.append(count)
        return small(lambda m: {count + 1: m.x}, lambda m: (count - 1) * m.x)

    with pytest.raises(pg.InputError, match="more than 20 states, such as 20"):
        pg.StochasticGame(build, 0, max_states=20)
    built.clear()
    game = pg.StochasticGame(build, 0, discount=1, horizon=4)
    solution = pg.solve(game)
    assert built == list(game.states) == [0, 1, 2, 3]
    assert solution.values == pytest.approx([2, 3, 3, 2])
    assert solution.policy.to_frame()["step"].tolist() == [0, 1, 2, 3]
    with pytest.raises(pg.InputError, match="cannot be in state 3 at step 1"):
        solution.policy.actions(3, step=1)
    assert pg.evaluate(game, lambda state, step: [step < 3]).value == pytest.approx(0)


def test_a_game_that_ends_before_its_horizon_and_a_move_that_never_happens():
    def build(left):
        return small(lambda m: {left - 1: 1 if left else 0})

    game = pg.StochasticGame(build, 2, discount=1, horizon=9)
    assert game.states == (2, 1, 0)
    assert pg.solve(game).values == pytest.approx([3, 2, 1])
    assert pg.simulate(game, lambda _: [0.5]).interval == pytest.approx((1.5, 1.5), abs=1e-12)


def test_a_built_game_holds_no_code():
    game = pg.StochasticGame(lambda _: small(lambda m: {"a": m.x * (1 - m.y / 2)}), "a")
    assert pg.solve(pickle.loads(pickle.dumps(game))).value == pytest.approx(1 / 0.55, abs=1e-6)


@pytest.mark.parametrize("horizon", [None, 6])
def test_past_the_time_limit_the_bound_still_holds(horizon):
    game = pg.StochasticGame(paper_game.build, ("home", False), 0.8, horizon)
    exact, calls = pg.solve(game), itertools.count()
    early = pg.solve(game, time_limit=0.3, progress=lambda *_: time.sleep(0.3 * (next(calls) == 9)))
    assert early.status == "feasible"
    assert early.stage_solves <= 10 < exact.stage_solves
    for other in (exact, pg.evaluate(game, early)):
        assert np.abs(early.values - other.values).max() <= (early.error_bound or np.inf)


def test_a_plug_in_gets_no_bound_and_its_policy_is_valued_exactly():
    class Half:
        def declines(self, stage):
            return None

        def solve(self, stage, *, gap, time_limit):
            return pg.Claim(release=[0.5])

    game = pg.StochasticGame(lambda _: small(lambda m: {"a": 1 - m.x * m.y}), "a")
    solution = pg.solve(game, Half)
    assert (solution.error_bound, solution.status) == (None, "feasible")
    assert solution.value == pytest.approx(0.5 / 0.55, abs=1e-12)


@pytest.mark.parametrize(
    ("build", "start", "message"),
    [
        (lambda s: None, "a", "state 'a', build returned NoneType"),
        (lambda s: 1 / 0, "a", "state 'a' raised ZeroDivisionError"),
        (lambda s: small(lambda m: {}, lambda m: pyo.sin(m.x)), 4, "In state 4: .*payoff"),
        (lambda s: small(lambda m: {1: 1}, sense=(1, -1)[s]), 0, "same sense"),
        (lambda s: small(lambda m: {}), 0.5, "a string, an integer or a tuple"),
        (lambda s: small(lambda m: {}), ["a"], "a string, an integer or a tuple"),
        ("build", "a", "must be a function"),
        (lambda s: small(lambda m: {0: 0.6, 1: 0.6}), 0, "state 0, .* sum to 1.2"),
        (lambda s: small(lambda m: {0: m.x - m.y}), 0, "to 0 is -1 when x = 0, y = 1"),
        (
            lambda s: small(lambda m: {1: m.x * m.y}, top=s + 1),
            0,
            "state 1, .* 2 when x = 1, y = 2",
        ),
        (lambda s: small(lambda m: {0: m.x * m.y * (1 + 1e-7)}), 0, "sum to 1.0000001"),
    ],
)
def test_a_bad_game_is_refused_by_name(build, start, message):
    with pytest.raises(pg.InputError, match=message):
        pg.StochasticGame(build, start)


def test_a_solver_that_declines_names_the_state():
    with pytest.raises(pg.InputError, match=r"In state \('home', False\): .*declines"):
        pg.solve(paper_game.game(), "closed-form")


def budgeted(matrix, budgets, top, integer=False, linear=0):
    """The chance (xᵀ·matrix·y + linear·(x[0] + y[0])) / top, where each spends a budget."""
    model, domain = pyo.ConcreteModel(), pyo.Binary if integer else pyo.Reals
    model.x = pyo.Var(range(len(matrix)), bounds=(0, 1), domain=domain)
    model.y = pyo.Var(range(len(matrix.T)), bounds=(0, 1))
    model.own = pyo.Constraint(expr=sum(model.x.values()) <= budgets[0])
    model.power = pyo.Constraint(expr=sum(model.y.values()) <= budgets[1])
    model.payoff = pyo.Objective(expr=model.x[0], sense=pyo.maximize)
    chance = sum(a * model.x[i] * model.y[j] for (i, j), a in np.ndenumerate(matrix / top) if a)
    chance += linear * (model.x[0] + model.y[0]) / top
    return lambda _: pg.declare(model, adversary=[model.y], moves={0: chance})


@given(st.integers(0, 999), st.booleans())
def test_the_check_of_chances_agrees_with_brute_force(seed, integer):
    matrix = np.random.default_rng(seed).uniform(0.1, 1, (3, 4))
    levels = (0, 1) if integer else (0, 0.5, 1)
    xs = np.array([each for each in itertools.product(levels, repeat=3) if sum(each) <= 1.5])
    ys = np.array([each for each in itertools.product((0, 1), repeat=4) if sum(each) <= 2])
    top = (xs @ matrix @ ys.T).max()
    assert pg.StochasticGame(budgeted(matrix, (1.5, 2), top, integer), 0).doubt is None
    with pytest.raises(pg.InputError, match=r"sum to 1\.000001"):
        pg.StochasticGame(budgeted(matrix, (1.5, 2), top / 1.000001, integer), 0)


@pytest.mark.parametrize(("size", "linear"), [(90, 0), (24, 0.2)])
def test_sets_with_too_many_corners_to_try_are_decided_by_linear_programs(size, linear):
    matrix, first = np.random.default_rng(0).uniform(0, 1, (size, size)), np.eye(1, size)
    top = (matrix + linear * (first + first.T)).max()
    assert pg.StochasticGame(budgeted(matrix, (1, 1), top, linear=linear), 0).doubt is None
    with pytest.raises(pg.InputError, match=r"\] = 1, y\[\d+\] = 1, every other variable is 0"):
        pg.StochasticGame(budgeted(matrix, (1, 1), top / 1.00001, linear=linear), 0)


def test_chances_that_cannot_be_decided_are_never_called_optimal():
    matrix = np.random.default_rng(0).uniform(0, 1, (24, 24))
    triples = np.array(list(itertools.combinations(range(24), 3)))
    top = np.sort(matrix[triples].sum(axis=1))[:, -3:].sum(axis=1).max()
    with pytest.warns(pg.PrivgameWarning, match="In state 0 it could not be decided"):
        game = pg.StochasticGame(budgeted(matrix, (3, 3), top), 0)
    solution = pg.solve(game)
    assert (solution.value, solution.error_bound, solution.status) == (1, None, "feasible")


def test_tiny_units_change_no_value():
    def declared(unit):
        def build(state):
            return small(lambda m: {1: m.x, 0: 1 - m.x}, lambda m: unit * (3 * state - m.x))

        return pg.StochasticGame(build, 0)

    def from_arrays(unit):
        rewards = unit * np.array([[[2, -1], [-1, 1]]])
        return pg.StochasticGame.from_arrays(rewards, np.ones((1, 2, 2, 1)))

    for game, value in ((declared, 17), (from_arrays, 2)):
        assert pg.solve(game(1e-9)).value == pytest.approx(1e-9 * value, abs=1e-15)


def test_one_action_for_every_state():
    game = pg.StochasticGame(lambda s: small(lambda m: {1 - s: 1}, lambda m: m.x), 0, 0.5)
    assert pg.evaluate(game, {"x": 0.25}).value == pytest.approx(0.5)


def test_chances_are_checked_on_a_set_that_holds_only_within_a_tolerance():
    def build(_):
        model = pyo.ConcreteModel()
        model.x, model.y = pyo.Var([0, 1], bounds=(0, 1)), pyo.Var([0, 1], bounds=(0, 1))
        x, y, model.rows = model.x, model.y, pyo.ConstraintList()
        for row in (x[0] + x[1] == 1, y[0] + y[1] == 1, y[0] + y[1] >= 1 + 1e-11):
            model.rows.add(row)
        model.payoff = pyo.Objective(expr=x[0] * y[0], sense=pyo.maximize)
        moves = {0: x[0] * y[0] + x[1] * y[1], 1: x[0] * y[1] + x[1] * y[0]}
        return pg.declare(model, [y], moves=moves)

    assert pg.StochasticGame(build, 0).doubt is None
