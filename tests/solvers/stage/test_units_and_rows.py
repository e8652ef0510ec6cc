"""No infeasible action is returned, and no status depends on units."""

import shutil

import numpy as np
import pyomo.environ as pyo
import pytest

import privgame as pg

GLOBAL = ["auto", "pyomo-dual", "cvxpy-dual", "pyomo-subsets", "scip", "interior-point"]


def cost(n, k):
    gains = 3.44 * pg.sigmoid(6 * k - 5.1 * n + 1) + 3 * pg.sigmoid(4 * n - 4 * k + 0.22)
    return gains - 2.75 * pg.sigmoid(1.7 - 2.03 * n - 4.34 * k) + 1.85 * n + 1.3 * k + 6.37


@pytest.mark.parametrize("solver", GLOBAL)
def test_integers_with_fractional_bounds(solver):
    model = pyo.ConcreteModel()
    model.n = pyo.Var(domain=pyo.Integers, bounds=(-2.3, 2.1))
    model.k = pyo.Var(domain=pyo.Integers, bounds=(-3.8, 0.5))
    model.cost = pyo.Objective(expr=cost(model.n, model.k))
    result = pg.solve_stage(pg.declare(model, adversary=[]), solver)
    least = min(cost(n, k) for n in range(-2, 3) for k in range(-3, 1))
    assert result.value == pytest.approx(least, abs=1e-9)
    assert result.status == "optimal" or solver == "scip"


def test_a_range_that_holds_no_integer_is_empty():
    model = pyo.ConcreteModel()
    model.n = pyo.Var(domain=pyo.Integers, bounds=(0.2, 0.8))
    model.cost = pyo.Objective(expr=model.n)
    with pytest.raises(pg.InputError, match="set is empty: no integer value of n"):
        pg.declare(model, adversary=[])


def switched(big, domain=pyo.Binary, most=1, payoff=lambda x, y: 2 * x - x * y, reverse=False):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, most)), pyo.Var(bounds=(0, 1))
    model.switch = pyo.Var(domain=domain, bounds=(0, 1))
    on = 1 - model.switch if reverse else model.switch
    model.needs = pyo.Constraint(expr=model.x <= big * on)
    model.payoff = pyo.Objective(expr=payoff(model.x, model.y) - 0.5 * on, sense=pyo.maximize)
    return pg.declare(model, adversary=[model.y])


@pytest.mark.parametrize("solver", GLOBAL)
@pytest.mark.parametrize(("big", "reverse"), [(1e9, False), (1e15, False), (1e9, True)])
def test_a_big_m_is_paid_for(solver, big, reverse):
    result = pg.solve_stage(switched(big, reverse=reverse), solver)
    assert (result.status, result.value) == ("optimal", pytest.approx(0.5))
    assert pg.prove(result).passed


@pytest.mark.parametrize("big", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("gain", [lambda f, x: 4 * pg.sigmoid(x), lambda f, x: 2 * f.log(1 + x)])
def test_a_big_m_that_is_a_variables_only_bound(big, gain):
    result = pg.solve_stage(switched(big, most=None, payoff=lambda x, y: gain(pyo, x) - x * y / 2))
    grid = np.linspace(0, 9, 90_001)
    best = max((gain(np, grid) - grid / 2).max() - 0.5, gain(np, 0.0))
    assert (result.status, result.value) == ("optimal", pytest.approx(best, abs=1e-6))


@pytest.mark.parametrize("domain", [pyo.Binary, pyo.Reals])
@pytest.mark.parametrize("most", [1, None])
def test_a_large_coefficient_on_an_unused_variable_widens_no_tolerance(domain, most):
    stage = switched(1e9, domain, most)
    for switch in (0, -1e-9, *[1e-9] * (domain is pyo.Binary)):
        with pytest.raises(pg.InputError, match="misses the row needs"):
            pg.evaluate(stage, {"x": 0.9, "switch": switch})
    assert pg.evaluate(stage, {"x": 1e-12, "switch": 0}).value == pytest.approx(0)


def test_a_continuous_variable_beside_a_big_m_is_not_left_at_0():
    result = pg.solve_stage(switched(1e12, pyo.Reals))
    assert (result.status, result.value) == ("optimal", pytest.approx(1))
    assert result.actions["x"] <= 1e12 * result.actions["switch"] * (1 + 1e-9)


def test_a_big_m_in_a_stages_own_constraint():
    def fee(model):
        model.on = pyo.Var(domain=pyo.Binary)
        return [
            model.release["sensor1"] <= 1e10 * model.on,
            model.release["sensor2"] <= 1 - model.on,
        ]

    stage = pg.Stage([0.5, 0.5], price=0.1, constraints=[pg.Constraint("one", fee)])
    assert sorted(pg.solve_stage(stage).release) == [0, 1]


@pytest.mark.parametrize("solver", GLOBAL)
@pytest.mark.parametrize("unit", [1e-9, 1e4, 1e12])
def test_the_status_does_not_depend_on_the_unit(solver, unit):
    model, losses = pyo.ConcreteModel(), [5 * unit, 3 * unit, 2 * unit]
    model.x, model.y = pyo.Var(range(3), bounds=(0, 1)), pyo.Var(range(3), bounds=(0, 1))
    model.guards = pyo.Constraint(expr=sum(model.x.values()) <= 1.2)
    model.one = pyo.Constraint(expr=sum(model.y.values()) == 1)
    model.loss = pyo.Objective(
        expr=sum(losses[i] * (1 - model.x[i]) * model.y[i] for i in range(3))
    )
    result = pg.solve_stage(pg.declare(model, adversary=[model.y]), solver)
    assert (result.status, result.value / unit) == ("optimal", pytest.approx(1.8 * 30 / 31))
    assert result.gap <= result.tolerance <= 1e-6 * unit


def test_huge_penalties_do_not_widen_the_gap():
    result = pg.solve_stage(switched(1, payoff=lambda x, y: 1 + 1e9 * (y - x)))
    assert (result.status, result.value) == ("optimal", 1)
    assert result.tolerance < 1e-5


@pytest.mark.parametrize("least", [0, -200])
def test_a_far_tail_under_a_huge_weight_is_right_or_refused(least):
    model = pyo.ConcreteModel()
    model.z = pyo.Var(bounds=(least, 6))
    model.cost = pyo.Objective(expr=6 * np.exp(40) * pg.sigmoid(-0.51 * model.z - 40) + model.z)
    if least:
        with pytest.raises(pg.InputError, match="far tail"):
            pg.solve_stage(pg.declare(model, adversary=[]))
    else:
        result = pg.solve_stage(pg.declare(model, adversary=[]))
        assert result.lower_bound <= (1 + np.log(3.06)) / 0.51 <= result.upper_bound + 1e-12
        assert result.status == "optimal"


@pytest.mark.skipif(not shutil.which("glpsol"), reason="GLPK is not installed")
def test_glpk_closes_a_branch_that_is_infeasible():
    model = pyo.ConcreteModel()
    model.n = pyo.Var(range(2), domain=pyo.Integers, bounds=(0, 4))
    model.row = pyo.Constraint(expr=(6.5, 2 * model.n[0] + 3 * model.n[1], 7.5))
    model.payoff = pyo.Objective(expr=model.n[0] + 2 * model.n[1], sense=pyo.maximize)
    result = pg.solve_stage(pg.declare(model, adversary=[]), backend="glpk")
    assert (result.status, result.value) == ("optimal", 4)


@pytest.mark.parametrize(
    ("solver", "penalty"), [("auto", 1e12), ("highs", 1e9), ("pyomo-dual", 1e9), ("scip", 1e9)]
)
def test_an_action_that_a_huge_penalty_bars(solver, penalty):
    table = np.array([[3, -1], [-2, 1], [5, -penalty]])
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(range(3), bounds=(0, 1)), pyo.Var(range(2), bounds=(0, 1))
    model.rows = pyo.ConstraintList(rule=[sum(each.values()) == 1 for each in (model.x, model.y)])
    payoff = sum(table[i, j] * model.x[i] * model.y[j] for i, j in np.ndindex(3, 2))
    model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)
    result = pg.solve_stage(pg.declare(model, adversary=[model.y]), solver)
    assert result.value - 1e-8 <= 1 / 7 <= result.upper_bound + 1e-12
    assert result.status == "optimal" or solver == "scip"


def test_tiny_chances_do_not_set_the_unit():
    random = np.random.default_rng(0)
    moves = random.dirichlet(np.full(8, 0.02), (8, 3, 3))
    game = pg.StochasticGame.from_arrays(random.normal(size=(8, 3, 3)), moves, discount=0.5)
    solution = pg.solve(game, "highs")
    assert (solution.status, solution.value) == (
        "optimal",
        pytest.approx(pg.solve(game).value, abs=1e-5),
    )
