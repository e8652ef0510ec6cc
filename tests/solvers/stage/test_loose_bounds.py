"""A huge bound, written for "no limit", may cost precision, but makes no poor play optimal."""

import math
import warnings

import pyomo.environ as pyo
import pytest

import privgame as pg

# The best releases make 0.3·x₀ = 0.2·x₁, so a total s costs 0.12·s, and 5·q·(1 − q) = 0.12.
QUALITY = (1 + math.sqrt(1 - 4 * 0.12 / 5)) / 2
PAYOFFS = {
    "linear": (2 / 3, lambda x, y, over: 2 * x[0] * y[0] + x[1] * y[1] - 3 * over),
    "sigmoid": (
        QUALITY - 0.12 * (1 + math.log(QUALITY / (1 - QUALITY)) / 5),
        lambda x, y, _: pg.sigmoid(5 * (x[0] + x[1] - 1)) - 0.3 * x[0] * y[0] - 0.2 * x[1] * y[1],
    ),
    "quadratic": (
        -1.75,
        lambda x, y, _: -((x[0] - 1) ** 2) - (x[1] - 2) ** 2 - x[0] * y[0] - x[1] * y[1],
    ),
}


def stage_of(payoff, bound, moves=None, unit=1):
    model = pyo.ConcreteModel()
    model.x, model.over = pyo.Var([0, 1], bounds=(0, bound)), pyo.Var(bounds=(0, bound))
    model.y = pyo.Var([0, 1], bounds=(0, 1))
    model.budget = pyo.Constraint(expr=model.x[0] + model.x[1] <= 1 + model.over)
    model.one_target = pyo.Constraint(expr=model.y[0] + model.y[1] == 1)
    expression = unit * payoff(model.x, model.y, model.over)
    model.payoff = pyo.Objective(expr=expression, sense=pyo.maximize)
    return pg.declare(model, adversary=[model.y], moves=moves)


def game_of(payoff, bound):
    """Each step is the same stage, so the game is worth ten times as much."""
    return pg.StochasticGame(lambda state: stage_of(payoff, bound, {1 - state: 1}), 0, discount=0.9)


@pytest.mark.parametrize("bound", [1e6, 1e9])
@pytest.mark.parametrize("name", PAYOFFS)
def test_ordinary_loose_bounds_change_no_answer(name, bound):
    value, payoff = PAYOFFS[name]
    result, solution = pg.solve(stage_of(payoff, bound)), pg.solve(game_of(payoff, bound))
    assert (result.status, result.value) == ("optimal", pytest.approx(value, abs=1e-6))
    assert (solution.status, solution.value) == ("optimal", pytest.approx(10 * value, abs=1e-5))
    assert max(result.tolerance, solution.policy.tolerance / 10) < 1e-4
    assert pg.prove(result).passed


@pytest.mark.parametrize("bound", [1e9, 1e12, 1e15])
@pytest.mark.parametrize("solver", ["auto", "interior-point", "scip"])
@pytest.mark.parametrize("name", ["linear", "sigmoid"])
def test_an_answer_is_right_or_says_that_the_bounds_are_too_loose(name, solver, bound):
    value, payoff = PAYOFFS[name]
    for problem, length in ((stage_of(payoff, bound), 1), (game_of(payoff, bound), 10)):
        with warnings.catch_warnings(record=True, action="always") as heard:
            found = pg.solve(problem, solver)
        assert found.lower_bound - 1e-9 <= length * value <= found.upper_bound + 1e-9
        if found.status == "optimal":
            assert found.value == pytest.approx(length * value, abs=length * 2e-5)
        elif bound > 1e9:
            assert any("Tighten them" in str(each.message) for each in heard)


def test_a_deviation_is_found_within_loose_bounds():
    idle = {"x[0]": 0, "x[1]": 0, "over": 0}
    payoff = PAYOFFS["sigmoid"][1]
    tight, loose = (pg.deviations(stage_of(payoff, bound), idle) for bound in (10, 1e12))
    assert loose.user_gain == pytest.approx(tight.user_gain, abs=1e-5)
    assert tight.user_gain > 0.7


@pytest.mark.parametrize("solver", ["auto", "interior-point", "scip"])
def test_large_units_are_no_loose_bounds_even_where_the_best_play_is_nothing(solver):
    stage = stage_of(lambda x, y, over: -x[0] * y[0] - x[0] - x[1] - over, 1, unit=1e12)
    result = pg.solve(stage, solver)
    assert (result.status, result.value) == ("optimal", pytest.approx(0, abs=1e5))


def test_compare_fails_a_poor_solver_within_loose_bounds():
    class Idle:
        def declines(self, stage):
            return None

        def solve(self, stage, **_):
            return [0, 0, 0]

    payoff = PAYOFFS["linear"][1]
    games = {"stage": stage_of(payoff, 1e9), "game": game_of(payoff, 1e9)}
    results = pg.compare({"idle": Idle, "highs": "highs"}, games)
    verdicts = results.groupby("solver")["verdict"].agg(set).to_dict()
    assert verdicts == {"idle": {"wrong"}, "highs": {"right"}}


def test_a_huge_price_is_no_loose_bound():
    """The least leak at an accuracy of a half releases half of each sensor."""
    result = pg.solve(pg.Stage([0.5, 0.3, 0.2], 2, 1e12, levels=[0, 0.5, 1], min_accuracy=0.5))
    assert (result.status, result.value) == ("optimal", pytest.approx(-0.4e12))
