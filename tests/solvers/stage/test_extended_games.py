import itertools
import math

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import privgame as pg

THREE = {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}


def random_stage(seed, **fixed):
    random = np.random.default_rng(seed)
    count = int(random.integers(1, 4))
    options = {
        "attack_costs": random.integers(0, 5, count) / 2,
        "at_least": random.choice([0, 0, 0.25], count),
        "at_most": random.choice([1, 1, 0.75], count),
        "levels": [
            [0, 0.5, random.uniform(0.5, 1)] if random.random() < 0.7 else None
            for _ in range(count)
        ],
        "min_accuracy": random.uniform(0, 0.7),
        "max_leak": random.uniform(0.2, 0.8),
    }
    chosen = {name: value for name, value in options.items() if random.random() < 0.45}
    shape = random.uniform(0, count), random.uniform(0, 3), random.uniform(3, 25), random.random()
    return pg.Stage(random.random(count) + 0.05, *shape, **chosen, **fixed)


def grid_of(stage, points):
    """Feasible releases on a grid, with their quality and leak, by arithmetic of the test's own."""
    least = np.zeros(len(stage.weights)) if stage.at_least is None else stage.at_least
    most = np.ones(len(stage.weights)) if stage.at_most is None else stage.at_most
    levels = stage.levels or [None] * len(least)
    axes = [
        np.linspace(low, high, points) if steps is None else steps[(steps >= low) & (steps <= high)]
        for low, high, steps in zip(least, most, levels, strict=True)
    ]
    signals = np.array(list(itertools.product(*axes))) * stage.weights
    leaks = (signals @ vertex_attacks(stage).T).max(axis=1)
    accuracies = signals.sum(axis=1)
    allowed = (accuracies >= (stage.min_accuracy or 0)) & (leaks <= (stage.max_leak or 1))
    qualities = 1 / (1 + np.exp(-stage.steepness * (accuracies - stage.threshold)))
    return signals[allowed], qualities[allowed], leaks[allowed]


def vertex_attacks(stage):
    attacks = []
    for order in itertools.permutations(range(len(stage.weights))):
        attack, left = np.zeros(len(order)), stage.power
        for sensor in order:
            cost = stage.costs[sensor]
            attack[sensor] = min(1, left / cost) if cost else 1
            left -= attack[sensor] * cost
        attacks.append(attack)
    return np.array(attacks)


@settings(max_examples=50)
@given(st.integers(0, 100_000))
def test_extended_games_agree_with_brute_force_and_with_scip(seed):
    stage = random_stage(seed)
    _, qualities, leaks = grid_of(stage, 41)
    assume(len(leaks))
    brute_force = (qualities - stage.price * leaks).max()
    results = [
        pg.solve_stage(stage, name) for name in ("highs", "pyomo-dual", "cvxpy-dual", "scip")
    ]
    for name in ("closed-form", "frontier", "pyomo-subsets", "cvxpy-subsets"):
        try:
            results.append(pg.solve_stage(stage, name))
        except pg.InputError as error:
            if "declines" not in str(error):
                raise
    for result in results:
        assert stage.violation(result.release) is None
        assert result.upper_bound >= max(brute_force, *(each.value for each in results)) - 1e-12
        assert result.gap < 1e-6 if result.solver == "scip" else result.status == "optimal"
        # The grid is exact where every sensor has levels, and within one step elsewhere.
        step = 0 if len(stage.choices) == len(stage.weights) else (stage.steepness / 4 + 3) / 40
        assert result.value <= brute_force + step + 1e-9


@given(st.integers(0, 100_000))
def test_mixed_extended_games_are_equilibria_on_a_grid(seed):
    stage = random_stage(seed, mixed=True)
    signals, qualities, _ = grid_of(stage, 21)
    assume(len(signals))
    result = pg.solve_stage(stage)
    mean = sum(chance * release for chance, release in result.mixture) * stage.weights
    quality = sum(chance * stage.quality.at(stage.accuracy(x)) for chance, x in result.mixture)
    assert result.status == "optimal"
    assert all(stage.violation(release) is None for _, release in result.mixture)
    assert quality - stage.price * (vertex_attacks(stage) @ mean).max() == pytest.approx(
        result.value, abs=1e-12
    )
    assert (qualities - stage.price * signals @ result.attack).max() <= result.upper_bound + 1e-12


@pytest.mark.parametrize(
    ("restrictions", "named", "innocent"),
    [
        (
            {"min_accuracy": 0.9, "max_leak": 0.5, "at_most": [1, 1, 0.99]},
            ["min_accuracy", "max_leak"],
            "at_most",
        ),
        (
            {"min_accuracy": 0.9, "at_most": [0.5, 1, 1], "max_leak": 0.9},
            ["min_accuracy", "at_most"],
            "max_leak",
        ),
        (
            {"max_leak": 0.1, "at_least": [0.5, 0, 0], "levels": [0, 1]},
            ["max_leak", "at_least"],
            "levels",
        ),
        (
            {"min_accuracy": 0.6, "max_leak": 0.45, "levels": [0, 1]},
            ["min_accuracy", "max_leak", "levels"],
            "at_most",
        ),
    ],
)
@pytest.mark.parametrize("solver", ["auto", "cvxpy-subsets", "scip"])
def test_conflicting_restrictions_are_named(restrictions, named, innocent, solver):
    with pytest.raises(pg.InputError, match="cannot all hold") as raised:
        pg.solve_stage(pg.Stage(THREE, 2, **restrictions), solver)
    assert all(name in str(raised.value) for name in named)
    assert innocent not in str(raised.value)


@pytest.mark.parametrize("solver", ["highs", "pyomo-dual", "cvxpy-dual"])
def test_a_steep_game_with_levels_on_which_presolve_loses_the_optimum(solver):
    weights = [
        0.11450858764592148,
        0.5498244451018622,
        0.015849090334397024,
        0.0013769605164592725,
        0.31844091640136,
    ]
    shape = 3.7072147321455655, 0.25810911190784946, 499.9081429398548, 0.9403715986975031
    steps = [0, 0.5, 1]
    stage = pg.Stage(
        weights,
        *shape,
        attack_costs=[2.5, 0, 1, 0.3, 0.3],
        levels=[steps, steps, None, steps, steps],
    )
    assert pg.solve_stage(stage, solver).value == pytest.approx(
        stage.payoff([1, 1, 0, 0, 1]), abs=1e-7
    )


def test_a_solver_declines_with_the_reason_and_auto_finds_another():
    stage = pg.Stage(THREE, attack_costs=[2, 1, 1])
    for solver in ("closed-form", "pyomo-subsets"):
        with pytest.raises(pg.InputError, match=r"declines.*attack_costs.*highs takes it"):
            pg.solve_stage(stage, solver)
    assert pg.solve_stage(stage).solver == "highs"
    assert pg.solve_stage(pg.Stage(THREE)).solver == "closed-form"


def one_radio_in_pyomo(model):
    model.wifi_on = pyo.Var(domain=pyo.Binary)
    model.wifi = pyo.Constraint(expr=model.release["wifi"] <= model.wifi_on)
    model.bluetooth = pyo.Constraint(expr=model.release["bluetooth"] <= 1 - model.wifi_on)


def one_radio_in_cvxpy(program):
    wifi_on = cp.Variable(boolean=True)
    return [program.release[1] <= wifi_on, program.release[2] <= 1 - wifi_on]


@pytest.mark.parametrize("solver", ["auto", "pyomo-subsets", "cvxpy-subsets", "cvxpy-dual", "scip"])
@pytest.mark.parametrize("price", [0.2, 1.5])
def test_a_users_own_variables_and_constraints(solver, price):
    rule = pg.Constraint("one radio", one_radio_in_pyomo, one_radio_in_cvxpy)
    result = pg.solve_stage(pg.Stage(THREE, 1, price, threshold=0.4, constraints=[rule]), solver)
    either = [
        pg.Stage(THREE, 1, price, threshold=0.4, at_most=most) for most in ([1, 1, 0], [1, 0, 1])
    ]
    assert result.value == pytest.approx(
        max(pg.solve_stage(each).value for each in either), abs=2e-7
    )


@pytest.mark.parametrize("library", ["pyomo", "cvxpy"])
def test_a_users_constraint_goes_through_the_whole_game(four_places, library, tmp_path):
    gps = {"pyomo": "gps", "cvxpy": 0}[library]
    rule = pg.Constraint("coarse gps", **{library: lambda model: [model.release[gps] <= 0.6]})
    solution = pg.solve(four_places.replace(constraints=[rule], carryover=0.2))
    same = pg.solve(four_places.replace(at_most=[0.6, 1, 1], carryover=0.2))
    assert np.abs(solution.values - same.values).max() <= solution.error_bound + same.error_bound
    with pytest.raises(pg.InputError, match="own constraints"):
        pg.evaluate(solution.policy.game, [1, 1, 1])
    assert pg.evaluate(solution.policy.game, solution).value == pytest.approx(same.value, abs=2e-6)
    pg.save_policy(solution, tmp_path / "policy.json")
    assert not pg.load_policy(tmp_path / "policy.json").self_contained


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (pg.Constraint("square", lambda m: m.accuracy**2 <= 0.5), "'square' is not linear"),
        (pg.Constraint("square", cvxpy=lambda p: [p.accuracy**2 <= 0.5]), "'square' is not linear"),
        (pg.Constraint("typo", lambda m: m.release["gsp"] <= 0.5), "'typo' raised"),
        (
            pg.Constraint("greedy", lambda m: m.accuracy >= 2),
            "cannot all hold: the constraint 'greedy'",
        ),
        (pg.Constraint("goal", lambda m: m.payoff.deactivate()), "'goal' changes the objective"),
    ],
)
def test_a_bad_constraint_is_named(rule, message):
    with pytest.raises(pg.InputError, match=message):
        pg.solve_stage(pg.Stage(THREE, constraints=[rule]))


CURVES = [
    pg.Curve(math.sqrt, lambda g: 0.5 / math.sqrt(g)),
    pg.Curve(lambda g: 3 * g**2 - 2 * g**3, lambda g: 6 * g - 6 * g**2, inflection=0.5),
    pg.Curve(lambda g: min(2 * g, 1), lambda g: 2.0 * (g < 0.5)),
]


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("solver", ["highs", "frontier", "pyomo-subsets", "cvxpy-dual"])
def test_a_users_own_quality_curve(curve, solver):
    accuracies = np.linspace(0, 1, 20_001)
    least_leak = np.interp(accuracies, [0, 0.6, 0.8, 1], [0, 0.2, 0.3, 0.5])
    for price in (0.1, 1.2, 2.9, 8):
        result = pg.solve_stage(pg.Stage(THREE, 1, price, quality=curve), solver)
        scanned = (curve.values(accuracies) - price * least_leak).max()
        assert result.status == "optimal"
        assert scanned - 1e-12 <= result.upper_bound <= scanned + 1e-6
