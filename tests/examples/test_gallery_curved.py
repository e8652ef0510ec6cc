"""Curved games with known answers, from both libraries, through every verb that takes a stage."""

import math

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
import stress_curved
from scipy.optimize import minimize_scalar

import privgame as pg
from privgame.examples.gallery import contest, information, investment, jamming, search


def in_pyomo(payoff, x, y=(), sense=pyo.maximize, rows=lambda x, y: (), **keywords):
    """`x` and `y` list each variable's bounds."""
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(len(x)), bounds=dict(enumerate(x)))
    model.y = pyo.Var(range(len(y)), bounds=dict(enumerate(y)))
    both = list(model.x.values()), list(model.y.values())
    model.rows = pyo.ConstraintList(rule=list(rows(*both)))
    model.payoff = pyo.Objective(expr=payoff(*both), sense=sense)
    return pg.declare(model, adversary=[model.y], **keywords)


def jamming_in_pyomo():
    def capacity(x, y):
        return sum(pyo.log(1 + x[i] / (n + y[i])) for i, n in enumerate((0.2, 0.5, 1.5)))

    free = [(0, None)] * 3
    return in_pyomo(capacity, free, free, rows=lambda x, y: [sum(x) == 2, sum(y) == 1])


def information_in_pyomo():
    """As a difference of entropies, in each secret's chance of a wrong report."""

    def leak(x, _):
        def entropy(p):
            return -p * pyo.log(p) - (1 - p) * pyo.log(1 - p)

        return entropy((x[0] + 1 - x[1]) / 2) - (entropy(x[0]) + entropy(x[1])) / 2

    return in_pyomo(leak, [(0, 1)] * 2, (), pyo.minimize, lambda x, _: [sum(x) / 2 <= 0.1])


def in_cvxpy(payoff, least, totals):
    x, y = cp.Variable(3, name="x"), cp.Variable(3, name="y")
    rows = [x >= least, y >= least, cp.sum(x) == totals[0], cp.sum(y) == totals[1]]
    return pg.declare(cp.Problem(cp.Maximize(payoff(x, y)), rows), adversary=[y])


def contest_in_cvxpy():
    return in_cvxpy(lambda x, y: np.array([5, 3, 2]) @ (x / (x + y)), 0.001, (2, 1))


def search_in_cvxpy():
    return in_cvxpy(lambda x, y: y @ (1 - cp.exp(-cp.multiply([1, 2, 4], x))), 0, (2, 1))


def investment_in_cvxpy():
    z = cp.Variable(name="z", bounds=[0, 10])
    return pg.declare(cp.Problem(cp.Maximize(6 - 6 * cp.inv_pos(z + 1) - z)))


JAMMED = 2 * math.log(104 / 51) + math.log(52 / 45)
KNOWN = {
    (jamming.build, jamming_in_pyomo): (JAMMED, {"y[0]": 0.65, "y[2]": 0, "x[2]": 26 / 15 - 1.5}),
    (contest.build, contest_in_cvxpy): (20 / 3, {"x[0]": 1, "x[2]": 0.4, "y[1]": 0.3}),
    (search.build, search_in_cvxpy): (1 - math.exp(-2 / 1.75), {"x[0]": 8 / 7, "y[0]": 4 / 7}),
    (investment.build, investment_in_cvxpy): (7 - 2 * 6**0.5, {"z": 6**0.5 - 1}),
    (information.build, information_in_pyomo): (math.log(2 * 0.1**0.1 * 0.9**0.9), {}),
}


def proved(problem):
    solved = pg.solve(problem)
    proof = pg.prove(solved)
    assert (solved.status, proof.passed, list(proof.not_proved)) == ("optimal", True, [])
    return solved


@pytest.mark.parametrize(
    ("build", "value", "actions"), [(b, *known) for builds, known in KNOWN.items() for b in builds]
)
def test_a_known_answer_is_found_proved_and_saved(build, value, actions, tmp_path):
    stage = build()
    assert not stage.form.nonconcave
    result = proved(stage)
    assert result.value == pytest.approx(value, abs=1e-6)
    assert {name: result.actions[name] for name in actions} == pytest.approx(actions, abs=1e-6)
    assert pg.evaluate(stage, result).value == pytest.approx(value, abs=1e-6)
    assert proved(stage.replace(mixed=True)).value == pytest.approx(value, abs=1e-6)
    pg.save_policy(result, tmp_path / "answer.json")
    assert pg.prove(tmp_path / "answer.json").passed
    assert pg.solve(pg.load_policy(tmp_path / "answer.json").stage).value == result.value


@pytest.mark.parametrize(
    ("module", "over"),
    [
        (jamming, {"power": (0.5, 3), "jammer": (0.5, 3)}),
        (contest, {"defence": (1, 3)}),
        (search, {"time": (0.5, 3)}),
        (investment, {"loss": (1, 10)}),
        (information, {"distortion": (0.01, 0.5)}),
    ],
)
def test_each_files_formula_holds(module, over):
    assert pg.verify(module.formula, of=module.build, over=over, games=10, prove=False).passed


def test_an_action_is_valued_against_its_best_answer():
    """Against power on the first channel alone, the jammer puts all of its own there."""
    judged = pg.evaluate(jamming.build(), {"x[0]": 2, "x[1]": 0, "x[2]": 0})
    assert judged.value == pytest.approx(math.log(1 + 2 / 1.2), abs=1e-8)
    assert judged.regret == pytest.approx(JAMMED - judged.value, abs=1e-6)


@pytest.mark.parametrize(("distortion", "leak"), [(0, math.log(2)), (0.5, 0), (0.9, 0)])
def test_the_ends_of_entropys_domain_are_ordinary(distortion, leak):
    assert proved(information.build(distortion)).value == pytest.approx(leak, abs=1e-6)


@pytest.mark.parametrize(
    ("prior", "distortion"),
    [
        ([0.5, 0.3, 0.15, 0.05], 0.3),
        ([0.4, 0.3, 0.2, 0.05, 0.05], 0.4),
        (np.arange(10, 0, -1) / 55, 0.5),
        (np.arange(10, 0, -1) ** 2 / 385, 0.3),
    ],
)
def test_rare_secrets_are_never_reported(prior, distortion):
    """Erokhin's reverse water-filling. An unused report puts its relative entropies at (0, 0)."""
    for used in range(len(prior), 1, -1):
        kept = np.array(prior[:used])
        if (level := (distortion - 1 + kept.sum()) / (used - 1)) < kept[-1]:
            break
    right = (1 - distortion) * math.log(1 - distortion) + (used - 1) * level * math.log(level)
    found = proved(information.build(distortion, prior))
    assert found.value == pytest.approx(right - kept @ np.log(kept), abs=1e-6)


def test_the_worst_of_two_apps_and_what_mixing_gains():
    def payoff(x, y):
        return y[0] * pg.sigmoid(10 * x[0] - 7) + (1 - y[0]) * pg.sigmoid(3 - 10 * x[0])

    assert proved(in_pyomo(payoff, [(0, 1)], [(0, 1)])).value == pytest.approx(pg.sigmoid(-2))
    mixed = proved(in_pyomo(payoff, [(0, 1)], [(0, 1)], mixed=True))
    assert mixed.value == pytest.approx((pg.sigmoid(3) + pg.sigmoid(-7)) / 2, abs=1e-6)


def test_integers_with_fractional_bounds_beside_curves():
    def solved(low, high):
        n, y = cp.Variable(integer=True, bounds=[low, high]), cp.Variable(bounds=[0.1, 5])
        payoff = 8 * n / (n + y) - n + y + pg.sigmoid(4 * n - 10)
        return proved(pg.declare(cp.Problem(cp.Maximize(payoff)), adversary=[y]))

    best = max(2 * (8 * n) ** 0.5 - 2 * n + pg.sigmoid(4 * n - 10) for n in (1, 2, 3))
    assert solved(0.2, 3.9).value == pytest.approx(best, abs=1e-6)
    with pytest.raises(pg.InputError, match="empty"):
        solved(1.2, 1.8)


def test_a_far_tail_under_a_huge_weight_keeps_its_digits():
    def cost(z):
        return 6 * math.exp(40) * pg.sigmoid(-0.51 * z - 40) + z

    known = minimize_scalar(cost, bounds=(0, 6)).fun
    stage = in_pyomo(lambda x, _: cost(x[0]), [(0, 6)], sense=pyo.minimize)
    assert proved(stage).value == pytest.approx(known, abs=1e-6)


@pytest.mark.parametrize(("discount", "stay"), [(0.9, 1), (1, 0.9)])
def test_a_curved_game_over_time(discount, stay):
    """Effort x earns log(1 + x) against the attack y², and risks the end of the game."""

    def build(state):
        x, y = cp.Variable(name="x", bounds=[0, 1]), cp.Variable(name="y", bounds=[0, 1])
        problem = cp.Problem(cp.Maximize(cp.log1p(4 * x) - x * y + y**2))
        moves = {state: stay * (1 - x / 2), "over": 1 - stay * (1 - x / 2)}
        if state == "over":
            problem, moves = cp.Problem(cp.Maximize(0 * x + 0 * y)), {}
        return pg.declare(problem, adversary=[y], moves=moves)

    def total(x):
        return (math.log1p(4 * x) - x * x / 4) / (1 - 0.9 * (1 - x / 2))

    known = -minimize_scalar(lambda x: -total(x), bounds=(0, 1), options={"xatol": 1e-9}).fun
    game = pg.StochasticGame(build, "on", discount=discount)
    assert proved(game).value == pytest.approx(known, abs=2e-6)


@pytest.mark.parametrize("seed", range(12))
def test_random_games_have_no_false_bound_and_no_false_proof(seed):
    assert stress_curved.check(seed) == ([], [])
