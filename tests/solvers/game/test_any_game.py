"""Each verb takes every kind of stage or game, in any units, and with any kind of plug-in."""

import math
import pickle

import numpy as np
import pyomo.environ as pyo
import pytest

import privgame as pg

CHAIN = pg.Chain([[0.7, 0.3], [0.5, 0.5]], ["home", "clinic"])


def declared(payoff, moves=lambda x, y: None, sense=pyo.maximize):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    model.payoff = pyo.Objective(expr=payoff(model.x, model.y), sense=sense)
    return pg.declare(model, adversary=[model.y], moves=moves(model.x, model.y))


def watched(unit=1.0, sense=pyo.maximize, curve=lambda x: pg.sigmoid(8 * x - 4), **keywords):
    def build(state):
        return declared(
            lambda x, y: -sense * unit * (0.3 * state + (0.5 + state) * x * y - curve(x) - y / 9),
            lambda x, y: {1: x * y, 0: 1 - x * y},
            sense,
        )

    return pg.StochasticGame(build, 0, **keywords)


def big_match(unit=1.0):
    rewards, moves = np.zeros((3, 2, 2)), np.zeros((3, 2, 2, 3))
    rewards[0], rewards[2] = np.eye(2), 1
    moves[0, 0, :, 0] = moves[0, 1, 0, 1] = moves[0, 1, 1, 2] = 1
    moves[1, :, :, 1] = moves[2, :, :, 2] = 1
    return pg.StochasticGame.from_arrays(unit * rewards, moves, discount=0.9)


def bilinear(unit):
    return watched(unit, curve=lambda x: x / 2)


GAMES = {
    "context": lambda: pg.Game(CHAIN, ["clinic"], carryover=0.3, escalation=0.5),
    "declared": watched,
    "minimised": lambda: watched(sense=pyo.minimize),
    "arrays": big_match,
}
each_game = pytest.mark.parametrize("make", GAMES.values(), ids=GAMES)


@pytest.mark.parametrize("stage", [pg.Stage(price=0.9), declared(lambda x, y: x - x * y / 2)])
def test_a_stage_is_the_simplest_game(stage):
    result = pg.solve(stage, "highs", tolerance=1e-8)
    assert (result.status, result.actions) == ("optimal", pg.solve_stage(stage, "highs").actions)
    assert pg.bellman_step(stage).values == pytest.approx([result.value], abs=1e-7)
    with pytest.raises(pg.InputError, match="no loop"):
        pg.solve(stage, loop="value-iteration")


@each_game
def test_the_solution_is_the_fixed_point_of_the_bellman_step(make):
    game = make()
    solution = pg.solve(game)
    step = pg.bellman_step(game, solution.values)
    assert step.values == pytest.approx(solution.values, abs=2e-6)
    assert pg.evaluate(game, step.plays).values == pytest.approx(solution.values, abs=1e-5)
    assert np.abs(pg.bellman_step(game).values - solution.values).max() > 0.1
    assert solution.lower_bound <= pg.solve(game, tolerance=1e-8).value <= solution.upper_bound


@pytest.mark.parametrize("make", [watched, bilinear, big_match])
@pytest.mark.parametrize("solver", ["auto", "highs"])
@pytest.mark.parametrize("unit", [1e-9, 1e4, 1e12])
def test_units_change_neither_status_nor_value(make, solver, unit):
    plain, scaled = pg.solve(make(1.0)), pg.solve(make(unit), solver)
    assert scaled.status == "optimal"
    assert scaled.values / unit == pytest.approx(plain.values, abs=2e-6)
    assert pg.prove(scaled).passed


def test_a_huge_penalty_in_a_state_that_is_avoided_loosens_nothing():
    def build(state):
        if state == "caught":
            return declared(lambda x, y: -1e7 + 0 * x)
        return declared(lambda x, y: 1 + x - x * y / 2, lambda x, y: {"caught": x, "free": 1 - x})

    solution = pg.solve(pg.StochasticGame(build, "free"))
    assert (solution.value, solution.status) == (pytest.approx(10, abs=1e-5), "optimal")
    assert solution.policy.tolerance < 1e-4


@pytest.mark.parametrize(("discount", "horizon"), [(0.9, None), (1, None), (1, 4)])
def test_curved_terms_of_both_players_over_time(discount, horizon):
    """With the price p on going on, the best x is 1/(1.5 − p/4) − 1/2, and y = 1/2 throughout."""

    def build(state):
        def payoff(x, y):
            return pyo.log(x + 0.5) - 1.5 * x + (y - 0.5) ** 2 + 1

        return declared(payoff, lambda x, y: {state: 0.5 + x / 4})

    game, value = pg.StochasticGame(build, "on", discount, horizon), 0.0
    for _ in range(horizon or 200):
        x = 1 / (1.5 - discount * value / 4) - 0.5
        value = math.log(x + 0.5) - 1.5 * x + 1 + discount * value * (0.5 + x / 4)
    solution = pg.solve(game)
    assert (solution.value, solution.status) == (pytest.approx(value, abs=1e-6), "optimal")
    assert pg.evaluate(game, solution).value == pytest.approx(value, abs=1e-6)
    steps = 1 / (1 - discount / 2) if horizon is None else 2 - 2 ** (1 - horizon)
    assert pg.evaluate(game, {"x": 0}).value == pytest.approx((1 - math.log(2)) * steps)


def test_a_family_is_swept_over_every_combination():
    def build(gain, cost):
        return declared(lambda x, y: cost * x * y - gain * x, sense=pyo.minimize)

    counted, over = [], {"gain": np.array([1, 2]), "cost": (0.5, 3.0)}
    table = pg.sweep(build, over=over, progress=lambda *each: counted.append(each))
    assert table[["gain", "cost"]].to_numpy().tolist() == [[1, 0.5], [1, 3], [2, 0.5], [2, 3]]
    for column in ("value", "lower_bound", "upper_bound"):
        assert table[column].tolist() == pytest.approx([-0.5, 0, -1.5, 0], abs=1e-7)
    assert (table["x"].tolist(), set(table["status"])) == ([1, 0, 1, 0], {"optimal"})
    assert counted[-1] == (8, 8)


def test_a_family_of_games_or_of_the_papers_stages_is_swept_too():
    table = pg.sweep(big_match, over={"unit": [1, 4]})
    assert table["value"].tolist() == pytest.approx([5, 20], abs=1e-5)
    assert (table["lower_bound"] < table["upper_bound"]).all()
    table = pg.sweep(pg.Stage().replace, over={"price": [0.5, 2], "power": 2}, solver="highs")
    assert table["value"].tolist() == pytest.approx(pg.sweep(pg.Stage(), [0.5, 2]).values, abs=1e-7)


@pytest.mark.parametrize(
    ("build", "over", "message"),
    [
        (lambda cost: pg.Stage(power=1 - cost), {"cost": [1, 2]}, "At cost=2: power must be"),
        (lambda cost: 1 / cost, {"cost": [0]}, "At cost=0: .*ZeroDivisionError"),
        (lambda cost: cost, {"cost": [0]}, "At cost=0: .*stage or a game, not int"),
        (lambda cost=1: None, {"cots": [0]}, "no parameter 'cots'. Did you mean 'cost'"),
        (lambda cost: None, {"cost": []}, "no value of cost"),
        (lambda value: None, {"value": [1]}, "column 'value' of its own"),
        (lambda cost: None, None, "over="),
        (pg.Stage(), {"price": [1]}, "a function that builds"),
    ],
)
def test_a_bad_family_is_refused_by_name(build, over, message):
    with pytest.raises(pg.InputError, match=message):
        pg.sweep(build, over=over)


def test_any_stage_with_one_price_is_swept_over_it():
    stage = declared(lambda x, y: 1 - x + y, lambda x, y: {"on": x})
    swept = pg.sweep(stage, [[0.5], [3]])
    assert swept.values == pytest.approx(np.array([[1], [3]]))
    assert swept.upper_bounds == pytest.approx(swept.lower_bounds, abs=1e-7)
    with pytest.raises(pg.InputError, match="has 0 prices"):
        pg.sweep(declared(lambda x, y: x), [1])


@pytest.mark.parametrize("sense", [pyo.maximize, pyo.minimize])
def test_what_randomising_gains_in_a_declared_stage(sense):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(domain=pyo.Binary), pyo.Var(bounds=(0, 1))
    model.match = pyo.Objective(expr=(2 * model.x - 1) * (2 * model.y - 1), sense=sense)
    gain = pg.randomising_gain(pg.solve(pg.declare(model, adversary=[model.y])))
    assert gain == pytest.approx((1, 1), abs=1e-6)


class Raises:
    name = "raises"

    def declines(self, stage):
        return None

    def solve(self, stage, *, gap, time_limit):
        raise RuntimeError("no licence")


@each_game
def test_a_plug_in_that_raises_is_named_with_the_state_and_the_cause(make):
    message = (
        "In (state 0|context 'home', not breached): .*'raises' raised RuntimeError: no licence"
    )
    with pytest.raises(pg.SolverError, match=message) as caught:
        pg.solve(make(), Raises())
    assert isinstance(caught.value.__cause__, RuntimeError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


class Batch:
    def __init__(self, reply=lambda stages: list(map(pg.solve, stages))):
        self.reply, self.sizes = reply, []

    def declines(self, stage):
        return None

    def solve_many(self, stages, *, gap, time_limit):
        self.sizes.append(len(stages))
        return self.reply(stages)


def test_a_plug_in_may_take_a_batch_of_stages():
    batch, game = Batch(), watched()
    solution = pg.solve(game, batch, tolerance=1e-4)
    assert (solution.status, batch.sizes[0]) == ("claimed", 2)
    assert solution.value == pytest.approx(pg.solve(game).value, abs=1e-4)
    pg.sweep(pg.Stage(), [1, 2, 3], batch)
    assert batch.sizes[-1] == 3
    assert pg.solve(pg.Stage(), batch).status == "claimed"


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (lambda stages: [[0]], "returned 1 answer, on a batch of 2 stages"),
        (lambda stages: [[0], [2]], "In state 1: .*infeasible action"),
        (lambda stages: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_every_answer_of_a_batch_is_checked(reply, message):
    with pytest.raises(pg.SolverError, match=message):
        pg.solve(watched(), Batch(reply))


class Whole:
    def __init__(self, reply):
        self.reply = reply

    def solve_game(self, game, *, tolerance, time_limit):
        return self.reply(game)


@pytest.mark.parametrize("make", [*GAMES.values(), lambda: watched(discount=1, horizon=3)])
def test_a_plug_in_may_take_a_whole_game_and_the_bound_is_ours(make):
    game = make()
    best = pg.solve(game, tolerance=1e-8)
    solution = pg.solve(game, Whole(lambda game: best))
    assert (solution.status, solution.solver) == ("optimal", "Whole")
    assert solution.values == pytest.approx(best.values, abs=1e-6)
    assert pg.prove(solution).passed

    myopic = pg.bellman_step(game).plays
    boast = pg.Claim(releases=lambda *state: myopic[state if len(game.shape) > 1 else state[0]])
    poor = pg.solve(game, Whole(lambda game: boast))
    assert poor.status == "feasible"
    assert 1e-4 < np.abs(poor.values - best.values).max() <= poor.error_bound
    assert poor.values == pytest.approx(pg.evaluate(game, poor).values)
    assert pg.prove(poor).passed


@pytest.mark.parametrize(
    ("reply", "message"),
    [(lambda game: {"x": 2}, "no usable policy.*state 0"), (lambda game: 1 / 0, "ZeroDivision")],
)
def test_a_bad_policy_from_a_plug_in_is_its_fault(reply, message):
    with pytest.raises(pg.SolverError, match=f"'Whole' .*{message}"):
        pg.solve(watched(), Whole(reply))


def test_a_plug_in_for_whole_games_may_decline():
    class Choosy(Whole):
        def declines_game(self, game):
            return "it needs a horizon"

    with pytest.raises(pg.InputError, match="declines this game: it needs a horizon"):
        pg.solve(watched(), Choosy(None))
    with pytest.raises(pg.InputError, match="takes only whole games"):
        pg.solve(pg.Stage(), Choosy(None))
    with pytest.raises(pg.InputError, match="its own loop"):
        pg.solve(watched(), Whole(None), loop="value-iteration")


def test_a_huge_penalty_cannot_make_a_wide_bound_optimal():
    chain = pg.Chain.fit(["home", "work", "clinic", "home", "home"])
    solution = pg.solve(pg.Game(chain, ["clinic"], omega=1e12, carryover=0.3))
    assert solution.error_bound > 1e-4
    assert solution.status == "feasible"
