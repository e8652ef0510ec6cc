import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import privgame as pg
from privgame.models.context import chain as chains

REFERENCE = json.loads((Path(__file__).parents[2] / "data" / "four-places-values.json").read_text())
ROUNDED_TO = 1e-10


@pytest.mark.parametrize("case", REFERENCE)
@pytest.mark.parametrize(
    ("solver", "loop"),
    [
        ("closed-form", "auto"),
        ("closed-form", "value-iteration"),
        ("pyomo-subsets", "auto"),
        ("cvxpy-subsets", "auto"),
        ("highs", "policy-iteration"),
        ("frontier", "value-iteration"),
    ],
)
def test_the_reference_values_lie_within_the_stated_bound(four_places, case, solver, loop):
    game = four_places.replace(**{key: case[key] for key in ("power", "carryover", "escalation")})
    solution = pg.solve(game, solver, loop=loop)
    assert solution.status == "optimal"
    assert solution.error_bound <= 1e-6
    assert np.abs(solution.values - case["values"]).max() <= solution.error_bound + ROUNDED_TO
    assert abs(solution.value - case["value"]) <= solution.error_bound + ROUNDED_TO
    assert solution.policy.prices == pytest.approx(np.array(case["prices"]), abs=2e-6)
    assert game.omega == pytest.approx(case["omega"], abs=ROUNDED_TO)
    assert game.sensitivity == pytest.approx(case["sensitivity"], abs=ROUNDED_TO)


@given(st.integers(0, 10_000), st.sampled_from([1e-1, 1e-3, 1e-6]))
def test_the_bound_covers_the_optimum_and_the_policys_own_value(seed, tolerance):
    random = np.random.default_rng(seed)
    chain = pg.Chain(random.dirichlet(np.full(4, 0.5), 4))
    carryover, escalation = random.choice([0, 0.4, 2], 2)
    game = pg.Game(
        chain,
        "0",
        random.random(3),
        1.5,
        carryover=carryover,
        escalation=escalation,
        discount=random.choice([0, 0.5, 0.9]),
    )
    rough, exact = pg.solve(game, "highs", tolerance=tolerance), pg.solve(game, tolerance=1e-10)
    assert rough.error_bound <= tolerance
    assert np.abs(rough.values - exact.values).max() <= rough.error_bound + exact.error_bound
    assert np.abs(rough.values - pg.evaluate(game, rough).values).max() <= rough.error_bound


def test_equal_prices_are_solved_once(four_places):
    # Home and work are equally sensitive, and a breach changes no price.
    solution = pg.solve(four_places, "highs", loop="value-iteration")
    assert len(solution.history) > 50
    assert solution.stage_solves == 3


def test_the_public_bellman_step_converges_to_the_solution(four_places):
    game, values = four_places.replace(carryover=0.3, escalation=1), None
    for _ in range(100):
        values = pg.bellman_step(game, values).values
    assert values == pytest.approx(np.array(REFERENCE[-1]["values"]), abs=1e-8)


def test_acceleration_gives_the_same_answer_in_few_steps(four_places):
    game = four_places.replace(carryover=0.3, escalation=1, discount=0.999)
    plain, fast = (pg.solve(game, "highs", loop=each) for each in ("value-iteration", "auto"))
    assert (plain.status, fast.status) == ("optimal", "optimal")
    assert np.abs(plain.values - fast.values).max() <= plain.error_bound + fast.error_bound
    assert len(fast.history) < 10 < 10_000 < len(plain.history)


def test_offline_has_one_state_and_the_value_of_the_papers_online_game(four_places):
    offline = pg.solve(four_places.replace(adversary="offline"), "pyomo-subsets")
    assert offline.values.shape == (4, 1)
    assert offline.value == pytest.approx(REFERENCE[0]["value"], abs=1e-6)


def test_at_the_time_limit_the_bound_is_still_valid(four_places):
    solution = pg.solve(four_places.replace(carryover=0.5), "pyomo-dual", time_limit=1e-9)
    assert solution.status == "feasible"
    assert 1e-6 < np.abs(solution.values - REFERENCE[3]["values"]).max() <= solution.error_bound


def test_a_solver_with_no_bound_states_what_its_policy_earns(four_places):
    solution = pg.solve(four_places, lambda stage: np.ones(3))
    assert (solution.status, solution.error_bound) == ("feasible", None)
    assert solution.values == pytest.approx(pg.evaluate(four_places, [1, 1, 1]).values)


def test_a_solver_with_no_bound_has_the_prices_that_its_attacks_answer(four_places):
    class Fickle:
        def declines(self, stage):
            return None

        def solve(self, stage, **_):
            return [int(stage.price * 1000) % 2] * 3

    game = four_places.replace(attack_fees=[0.8, 0.4, 0.2], carryover=0.3, escalation=1)
    policy = pg.solve(game, Fickle()).policy
    for at, _ in np.ndenumerate(policy.prices):
        answer = game.stage.at_price(policy.prices[at]).best_attack(policy.releases[at])
        assert policy.attacks[at] == pytest.approx(answer)
    assert pg.prove(policy)


def test_a_solver_that_never_settles_does_not_hang_the_loop(four_places):
    random = np.random.default_rng(0)
    solution = pg.solve(four_places.replace(escalation=1), lambda stage: random.random(3))
    assert solution.status == "feasible"


@pytest.mark.parametrize("escalation", [0, 1])
def test_sparse_and_dense_chains_agree(monkeypatch, escalation):
    size, random = 450, np.random.default_rng(0)
    moves = (
        np.repeat(range(size), 3),
        np.column_stack([np.roll(range(size), 1), random.integers(0, size, (size, 2))]).ravel(),
    )
    matrix = sparse.coo_array((random.dirichlet(np.ones(3), size).ravel(), moves))
    settings = {"sensitive": range(20), "carryover": 0.5, "escalation": escalation}
    thin = pg.solve(pg.Game(pg.Chain(matrix), **settings))
    monkeypatch.setattr(chains, "DENSE_UP_TO", size)
    full = pg.solve(pg.Game(pg.Chain(matrix), **settings))
    assert sparse.issparse(thin.policy.game.chain.matrix) != sparse.issparse(
        full.policy.game.chain.matrix
    )
    assert np.abs(thin.values - full.values).max() <= thin.error_bound + full.error_bound <= 2e-6
