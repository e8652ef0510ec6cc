"""Stochastic games from arrays, against one SciPy LP for each state and step."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import privgame as pg
from privgame.solvers.deadline import Deadline
from privgame.solvers.game import matrix_games


def matrix_value(game):
    rows, columns = game.shape
    covers = np.hstack([-game.T, np.ones((columns, 1))])
    bounds = [(0, 1)] * rows + [(None, None)]
    return -linprog([0] * rows + [-1], covers, [0] * columns, [[1] * rows + [0]], [1], bounds).fun


def shapley_step(rewards, transitions, discount, values):
    return np.array([matrix_value(each) for each in rewards + discount * transitions @ values])


def random_arrays(seed, shape=(4, 3, 2)):
    """With ties, moves that never happen, and a chance of ending."""
    random = np.random.default_rng(seed)
    weights = random.integers(0, 3, (*shape, shape[0])) * random.integers(0, 2, (*shape, 1))
    totals = weights.sum(axis=3, keepdims=True) + random.integers(0, 2, (*shape, 1))
    return random.integers(-2, 3, shape), weights / np.maximum(totals, 1)


shapes = st.tuples(*[st.integers(1, 4)] * 3)


@given(st.integers(0, 999), shapes, st.sampled_from([0, 0.5, 0.9, 0.999]))
def test_the_values_solve_shapleys_equation(seed, shape, discount):
    arrays = random_arrays(seed, shape)
    game = pg.StochasticGame.from_arrays(*arrays, discount)
    solution = pg.solve(game)
    assert (solution.status, game.states) == ("optimal", tuple(range(shape[0])))
    residual = shapley_step(*arrays, discount, solution.values) - solution.values
    assert np.abs(residual).max() <= 2 * solution.error_bound + 1e-9 <= 3e-6
    earned = pg.evaluate(game, solution).values
    assert np.abs(earned - solution.values).max() <= solution.error_bound + 1e-12


@pytest.mark.parametrize("tolerance", [1, 0.1, 1e-3])
@pytest.mark.parametrize("loop", ["auto", "value-iteration"])
def test_a_loose_bound_still_holds(tolerance, loop):
    game = pg.StochasticGame.from_arrays(*random_arrays(1))
    rough, exact = pg.solve(game, tolerance=tolerance, loop=loop), pg.solve(game, tolerance=1e-11)
    assert np.abs(rough.values - exact.values).max() <= rough.error_bound + 1e-11 <= tolerance


def test_a_horizon_is_solved_backwards():
    arrays, counted = random_arrays(2), []
    game = pg.StochasticGame.from_arrays(*arrays, discount=1, horizon=3)
    solution, values = pg.solve(game, progress=lambda *each: counted.append(each)), np.zeros(4)
    for step in (2, 1, 0):
        values = shapley_step(*arrays, 1, values)
        assert [solution.policy.value_at(s, step) for s in range(4)] == pytest.approx(values)
    assert solution.values == pytest.approx(values)
    assert (solution.status, counted) == ("optimal", [(4, 12), (8, 12), (12, 12)])
    with pytest.raises(pg.InputError, match="solved backwards"):
        pg.solve(game, loop="policy-iteration")


def test_the_game_on_which_newtons_method_cycles():
    """Van der Wal's example (1978)."""
    rewards, transitions = np.zeros((2, 2, 2)), np.zeros((2, 2, 2, 2))
    rewards[0], transitions[1, :, :, 1] = [[3, 6], [2, 1]], 1
    transitions[0, :, :, 0] = [[1, 1 / 3], [1, 1]]
    transitions[0, 0, 1, 1] = 2 / 3
    solution = pg.solve(pg.StochasticGame.from_arrays(rewards, transitions, 0.75))
    assert solution.values == pytest.approx([8, 0], abs=1e-6)  # 6 / (1 − 0.75/3), a saddle point
    assert len(solution.history) < 15


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.coo_matrix, np.array, "4-d", "list"])
def test_every_layout_of_the_transitions_is_one_game(layout):
    rewards, full = random_arrays(3)
    special = {"4-d": sparse.coo_array(full), "list": full.tolist()}
    laid = special[layout] if layout in special else layout(full.reshape(-1, 4))
    solved = [pg.solve(pg.StochasticGame.from_arrays(rewards, each)) for each in (laid, full)]
    assert solved[0].values.tolist() == solved[1].values.tolist()


def test_the_arrays_are_copied():
    rewards, transitions = np.ones((1, 1, 1)), sparse.csr_array([[1.0]])
    game = pg.StochasticGame.from_arrays(rewards, transitions, 0.5)
    rewards[:], transitions.data[:] = 7, 0.5
    assert pg.solve(game).value == pytest.approx(2)


def test_a_stage_solver_takes_the_same_game():
    game = pg.StochasticGame.from_arrays(*random_arrays(4, (5, 3, 3)))
    first, second = pg.solve(game), pg.solve(game, "highs")
    assert (first.solver, second.solver, second.status) == ("matrix-simplex", "highs", "optimal")
    assert second.values == pytest.approx(first.values, abs=2e-6)
    assert pg.solve(game, first.solver).value == first.value


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_both_strategies_are_an_equilibrium(solver):
    game = pg.StochasticGame.from_arrays([[[2, -1], [-1, 1]]], np.ones((1, 2, 2, 1)))
    policy = pg.solve(game, solver).policy
    expected = {"x[0]": 0.4, "x[1]": 0.6, "y[0]": 0.4, "y[1]": 0.6}
    assert policy.actions(0) == pytest.approx(expected)
    (row,) = policy.to_frame().to_dict("records")
    assert row == pytest.approx({"state": 0, "value": 2, **expected})


@pytest.mark.parametrize("horizon", [None, 5])
def test_past_the_time_limit_the_bound_still_holds(horizon):
    game = pg.StochasticGame.from_arrays(*random_arrays(5, (6, 3, 3)), horizon=horizon)
    early = pg.solve(game, time_limit=0.01, progress=lambda *_: time.sleep(0.01))
    assert early.status == "feasible"
    for exact in (pg.solve(game), pg.evaluate(game, early)):
        assert np.abs(early.values - exact.values).max() <= early.error_bound


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_the_units_of_the_rewards_do_not_matter(unit):
    rewards, transitions = random_arrays(6)
    plain = pg.solve(pg.StochasticGame.from_arrays(rewards, transitions))
    scaled = pg.StochasticGame.from_arrays(unit * rewards, transitions)
    solution = pg.solve(scaled)
    assert solution.status == "optimal"
    assert solution.values / unit == pytest.approx(plain.values, abs=2e-6)


def test_huge_penalties_can_forbid_actions():
    rewards = [[[2, -1, 1e12], [-1, 1, 1e12], [-1e12, -1e12, 0]]]
    solution = pg.solve(pg.StochasticGame.from_arrays(rewards, np.ones((1, 3, 3, 1))))
    assert (solution.value, solution.status) == (pytest.approx(2), "optimal")


@pytest.mark.parametrize("broken", [False, True])
def test_matrix_games_with_near_ties_are_closed_even_if_the_simplex_fails(monkeypatch, broken):
    if broken:
        monkeypatch.setattr(matrix_games, "_pivot", lambda *_: None)
    random = np.random.default_rng(0)
    games = random.integers(-1, 2, (40, 5, 4)) + 1e-9 * random.normal(size=(40, 5, 4))
    found = matrix_games.solve_matrix_games(games, 1e-8, Deadline())
    assert (found.upper - found.lower).max() <= 1e-8
    assert found.lower == pytest.approx([matrix_value(each) for each in games], abs=1e-7)


def changed(entry, chance):
    transitions = np.full((2, 2, 3, 2), 0.5)
    transitions[entry] = chance
    return transitions


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"transitions": changed((1, 0, 2, 1), 0.6)}, "state 1, .* plays 0 .* 2, .* sum to 1.1"),
        ({"transitions": changed((0, 1, 0, 1), -0.1)}, "state 0, .* plays 1 .* state 1 is -0.1"),
        ({"transitions": changed((0, 0, 0, 0), np.nan)}, "is nan"),
        ({"transitions": np.zeros((2, 3, 2, 2))}, r"shape \(2, 2, 3, 2\), or \(12, 2\)"),
        ({"transitions": [[1], [1, 2]]}, "regular array"),
        ({"transitions": None}, "regular array"),
        ({"rewards": np.zeros((2, 2))}, "indexed by state"),
        ({"rewards": np.zeros((0, 2, 3))}, "at least one"),
        ({"rewards": np.full((2, 2, 3), np.inf)}, "finite"),
        ({"rewards": np.full((2, 2, 3), 1e308)}, "too large"),
        ({"rewards": np.broadcast_to(0.0, (10**7, 1, 1))}, "limit is 1,000,000"),
        ({"rewards": np.broadcast_to(0.0, (2, 10**5, 10**5))}, "limit is 50,000,000"),
        ({"discount": 1}, "stay for ever among the states"),
        ({"discount": -0.1}, "between 0 and 1"),
        ({"horizon": 0}, "horizon must be a whole number"),
        ({"horizon": 2.5}, "horizon must be a whole number"),
    ],
)
def test_bad_arrays_are_refused_by_name(keywords, message):
    fine = {"rewards": np.zeros((2, 2, 3)), "transitions": np.full((2, 2, 3, 2), 0.5)}
    with pytest.raises(pg.InputError, match=message):
        pg.StochasticGame.from_arrays(**fine | keywords)


def test_too_many_steps_times_states_are_refused():
    with pytest.raises(pg.InputError, match="pairs of a step and a state"):
        pg.StochasticGame.from_arrays(np.zeros((100, 1, 1)), np.eye(100), horizon=100_000)
