"""Proofs in any units, and of models whose numbers differ by many orders of magnitude."""

import itertools
import json
import math
from dataclasses import replace

import forgeries
import numpy as np
import pyomo.environ as pyo
import pytest

import privgame as pg

UNITS = [1e-9, 1e-3, 1e5, 1e12]


def assert_whole(solved):
    proof = pg.prove(solved)
    assert (proof.failures, proof.not_proved) == ((), ())


@pytest.fixture
def prove_as(tmp_path):
    """Prove an answer's file with some of its keys replaced."""

    def run(solved, **changes):
        pg.save_policy(solved, path := tmp_path / "solved.json")
        document = json.loads(path.read_text())
        document["users"][0].update(changes)
        path.write_text(json.dumps(document))
        return pg.prove(path)

    return run


def big_match(unit=1.0):
    rewards, moves = np.zeros((3, 2, 2)), np.zeros((3, 2, 2, 3))
    rewards[0], rewards[2] = np.eye(2), 1
    moves[0, 0, :, 0] = moves[0, 1, 0, 1] = moves[0, 1, 1, 2] = 1
    moves[1, :, :, 1] = moves[2, :, :, 2] = 1
    return pg.StochasticGame.from_arrays(unit * rewards, moves, discount=0.9)


def switched(payoff, big=1.0, most=1.0):
    m = pyo.ConcreteModel()
    m.x, m.on, m.y = pyo.Var(bounds=(0, most)), pyo.Var(domain=pyo.Binary), pyo.Var(bounds=(0, 1))
    m.needs = pyo.Constraint(expr=m.x <= big * m.on)
    m.payoff = pyo.Objective(expr=payoff(m), sense=pyo.maximize)
    return pg.declare(m, adversary=[m.y])


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("curved", [None, forgeries.CURVED[0]])
def test_a_stage_has_the_same_proof_in_any_units(prove_as, unit, curved):
    result = pg.solve_stage(forgeries.stage(unit=unit, curved=curved))
    assert_whole(result)
    for move, claim in ((1e-7 * unit, "lower_bound"), (-1e-6 * unit, "upper_bound")):
        proof = prove_as(result, value=result.value + move, bound=result.bound + move)
        assert claim in proof.unsupported


@pytest.mark.parametrize("unit", UNITS)
def test_a_game_has_the_same_proof_in_any_units(prove_as, unit):
    assert_whole(pg.solve(pg.StochasticGame(lambda s: forgeries.stage(state=s, unit=unit), 0, 0.9)))
    assert_whole(solution := pg.solve(big_match(unit)))
    steps = [
        [
            {"value": value + 1e-4 * unit, "action": x.tolist(), "attack": y.tolist()}
            for value, (x, y) in zip(
                solution.values, map(solution.policy.strategies, range(3)), strict=True
            )
        ]
    ]
    proof = prove_as(solution, steps=steps, value=steps[0][0]["value"], error_bound=unit)
    assert proof.unsupported == ("optimal",)


@pytest.mark.parametrize("solver", ["scip", "highs", "pyomo-dual", "cvxpy-dual"])
def test_the_big_match_is_proved_whichever_solver_found_it(solver):
    assert_whole(pg.solve(big_match(), solver))


def test_a_best_answer_that_is_no_equilibrium_gets_a_tree():
    solution = pg.solve(big_match())
    profile = solution.policy.profiles[0]
    attacks = np.array([[0.0, 1.0], *profile.attacks[1:]])
    assert_whole(replace(solution.policy, profiles=(replace(profile, attacks=attacks),)))


@pytest.mark.parametrize("epsilon", [1, 22, 25, 30, 40])
def test_randomised_response_is_proved_at_any_epsilon(epsilon):
    m, values = pyo.ConcreteModel(), range(4)
    m.q, m.y = pyo.Var(values, values, bounds=(0, 1)), pyo.Var(values, bounds=(0, 1))
    m.rows = pyo.ConstraintList(rule=[sum(m.y.values()) == 1])
    for i in values:
        m.rows.add(sum(m.q[i, :]) == 1)
    for i, k in itertools.permutations(values, 2):
        for j in values:
            m.rows.add(m.q[i, j] <= math.exp(epsilon) * m.q[k, j])
    m.right = pyo.Objective(expr=sum(m.y[i] * m.q[i, i] for i in values), sense=pyo.maximize)
    result = pg.solve_stage(pg.declare(m, adversary=[m.y]))
    assert result.value == pytest.approx(1 / (1 + 3 * math.exp(-epsilon)), abs=1e-8)
    assert_whole(result)


def test_a_big_m_lets_no_action_through(prove_as):
    result = pg.solve_stage(switched(lambda m: 2 * m.x - m.x * m.y - 0.5 * m.on, big=1e9))
    assert result.value == pytest.approx(0.5)
    assert_whole(result)
    for on in (0, 1e-9):
        assert "actions" in prove_as(result, action=[1, on], value=1, bound=1).unsupported


@pytest.mark.parametrize("size", [1e6, 1e9])
def test_neither_a_penalty_nor_a_constant_makes_optimal_vacuous(prove_as, size):
    for extra, constant in ((lambda m: size * (m.on - 1), 0), (lambda m: size / 100, size / 100)):
        result = pg.solve_stage(switched(lambda m, extra=extra: 2 * m.x - m.x * m.y + extra(m)))
        assert_whole(result)
        proof = prove_as(
            result, action=[0.99, 1], value=constant + 0.99, status="optimal", tolerance=None
        )
        assert proof.unsupported == ("optimal",)


def test_penalties_that_outnumber_the_gains_make_no_bound_vacuous(prove_as):
    result = pg.solve_stage(switched(lambda m: m.on + 1e9 * (m.y - m.x)))
    assert result.value == pytest.approx(1)
    assert "lower_bound" in prove_as(result, value=1.0001, bound=1.0001).unsupported


def test_a_wide_range_makes_no_bound_vacuous(prove_as):
    result = pg.solve_stage(switched(lambda m: m.y - m.x, big=1e15, most=1e15))
    assert "lower_bound" in prove_as(result, value=1e-6, bound=1e-6).unsupported


def test_integers_with_fractional_bounds(prove_as):
    m = pyo.ConcreteModel()
    m.n = pyo.Var(domain=pyo.Integers, bounds=(-2.3, 2.1))
    m.k = pyo.Var(domain=pyo.Integers, bounds=(-3.8, 0.5))
    gains = 3.44 * pg.sigmoid(6 * m.k - 5.1 * m.n + 1) + 3 * pg.sigmoid(4 * m.n - 4 * m.k + 0.22)
    m.cost = pyo.Objective(expr=gains + 1.85 * m.n + 1.3 * m.k)
    assert_whole(result := pg.solve_stage(pg.declare(m)))
    for action in ([-2.3, -3], [-2, -4]):
        assert "actions" in prove_as(result, action=action).unsupported


def test_the_far_tail_of_a_sigmoid(prove_as):
    m = pyo.ConcreteModel()
    m.z = pyo.Var(bounds=(0, 6))
    m.cost = pyo.Objective(expr=6 * math.exp(40) * pg.sigmoid(-0.51 * m.z - 40) + m.z)
    assert_whole(result := pg.solve_stage(pg.declare(m)))
    assert result.value == pytest.approx((1 + math.log(3.06)) / 0.51)
    assert "lower_bound" in prove_as(result, action=[0], value=6, bound=6).unsupported
