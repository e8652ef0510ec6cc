"""Curved payoffs where Newton's method has trouble, and batches of stages."""

import numpy as np
import pyomo.environ as pyo
import pytest
import stress_declared

import privgame as pg
from privgame.solvers.stage import interior


def declared(payoff, bounds=(0, 1), rows=lambda x, y: [], mixed=False):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(range(2), bounds=bounds), pyo.Var(range(2), bounds=(0, 1))
    model.rows = pyo.ConstraintList(rule=rows(model.x, model.y))
    model.payoff = pyo.Objective(expr=payoff(model.x, model.y), sense=pyo.maximize)
    return pg.declare(model, adversary=[model.y], mixed=mixed)


def simplices(x, y):
    return [x[0] + x[1] == 1, y[0] + y[1] == 1]


CASES = {
    "kinks for both": (0.18, lambda x, y: x[0] * y[0] - 2 * abs(x[0] - 0.3) + 3 * abs(y[0] - 0.6)),
    "a weight on a kink": (0, lambda x, y: x[1] * abs(y[0] - 0.5) - y[1] * abs(x[0] - 0.2)),
    "loose bounds": (0, lambda x, y: -((x[0] - 1) ** 2), (-1e6, 1e6)),
    "a steep start": (5 * np.log(5) - 5, lambda x, y: 5 * x[0] - pyo.exp(x[0]), (0, 100)),
    "roots": (
        0.8**0.5,
        lambda x, y: y[0] * x[0] ** 0.5 + 2 * y[1] * x[1] ** 0.5,
        (0, 1),
        simplices,
    ),
    "a root held at 0": (
        1,
        lambda x, y: (x[0] - x[1]) ** 2 * -1 + x[0] ** 0.5 + (1 - x[0]) ** 0.5,
        (0, 1),
        lambda x, y: [x[0] + x[1] <= 0],
    ),
    "a ridge of optima": (0, lambda x, y: -((x[0] - x[1]) ** 2) + (y[0] - y[1]) ** 2),
    "a row twice": (
        2 * np.log(1.5),
        lambda x, y: pyo.log(1 + x[0]) + pyo.log(1 + x[1]),
        (0, 1),
        lambda x, y: [x[0] + x[1] == 1, 2 * x[0] + 2 * x[1] == 2, x[0] + x[1] >= 1],
    ),
    "convex gains": (0.25, lambda x, y: y[0] * x[0] ** 2 + y[1] * x[1] ** 2, (0, 1), simplices),
    "mixed": (0.5, lambda x, y: y[0] * x[0] ** 2 + y[1] * x[1] ** 2, (0, 1), simplices, True),
    "mixed against a curve": (
        0.5 - np.log(2),
        lambda x, y: sum(y[i] * x[i] ** 2 + y[i] * pyo.log(y[i]) for i in range(2)),
        (0, 1),
        simplices,
        True,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_hard_case_is_solved_and_proved(name):
    value, *game = CASES[name]
    result = pg.solve_stage(declared(*game))
    assert (result.status, result.solver) == ("optimal", "interior-point")
    assert result.value - 1e-11 <= value <= result.upper_bound + 1e-11
    assert result.gap < 1e-7
    assert pg.prove(result).passed


@pytest.mark.parametrize("solver", ["highs", "pyomo-dual", "cvxpy-subsets", "scip", "local"])
def test_a_solver_of_sigmoids_declines_a_curve(solver):
    with pytest.raises(pg.InputError, match=r"curved terms.*interior-point takes it"):
        pg.solve_stage(declared(*CASES["roots"][1:]), solver)


@pytest.mark.parametrize("steps", [1, 3])
def test_the_bounds_hold_wherever_newtons_method_stops(monkeypatch, steps):
    monkeypatch.setattr(interior, "_MOST_STEPS", steps)
    value, *game = CASES["roots"]
    result = pg.solve_stage(declared(*game))
    assert result.status == "feasible"
    assert result.value <= value <= result.upper_bound


@pytest.mark.parametrize("seed", [1, 3, 5, 9, 22])
def test_it_agrees_with_the_linear_search(seed):
    assert stress_declared.check_declared(seed, ["highs", "interior-point"]) == ([], [])


@pytest.mark.parametrize("mixed", [False, True])
def test_a_batch_agrees_with_the_papers_own_solvers(mixed):
    def build(price):
        def payoff(x, y):
            leak = 0.8 * x[0] * y[0] + 0.2 * x[1] * y[1]
            return pg.sigmoid(10 * (0.8 * x[0] + 0.2 * x[1] - 0.5)) - price * leak

        return declared(payoff, rows=lambda x, y: [y[0] + y[1] <= 1], mixed=mixed)

    prices = np.linspace(0.1, 3, 30)
    swept = pg.sweep(build, over={"price": prices})
    exact = pg.sweep(pg.Stage([0.8, 0.2], 1, threshold=0.5, mixed=mixed), prices).values
    assert set(swept["status"]) == {"optimal"}
    assert swept["value"].to_numpy() == pytest.approx(exact, abs=2e-7)
    assert (swept["upper_bound"] >= exact - 1e-11).all()


def test_a_batch_of_curved_stages_with_other_numbers_everywhere():
    def build(budget):
        def payoff(x, y):
            return sum(y[i] * (1 - pyo.exp(-(i + budget) * x[i])) for i in range(2))

        return declared(payoff, (0, 9), lambda x, y: [x[0] + x[1] == budget, y[0] + y[1] == 1])

    budgets = np.linspace(0.5, 3, 20)
    swept = pg.sweep(build, over={"budget": budgets})
    exact = 1 - np.exp(-budgets / (1 / budgets + 1 / (1 + budgets)))
    assert swept["value"].to_numpy() == pytest.approx(exact, abs=1e-9)


@pytest.mark.parametrize("name", ["kinks for both", "convex gains", "mixed against a curve"])
def test_a_time_limit_leaves_valid_bounds(name):
    value, *game = CASES[name]
    result = pg.solve_stage(declared(*game), time_limit=1e-9)
    assert result.value <= value + 1e-11
    assert result.bound is None or value <= result.bound
