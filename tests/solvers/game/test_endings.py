"""Games that end by themselves, and chances that only seem to because they were rounded."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import privgame as pg

pytestmark = pytest.mark.filterwarnings("error::privgame.PrivgameWarning")


def from_arrays(rewards, transitions, discount, **keywords):
    return pg.StochasticGame.from_arrays(rewards, transitions, discount, **keywords)


def declared(rewards, transitions, discount, **keywords):
    """The same game, with each player's chances of its actions as variables."""

    def build(state):
        model, (rows, columns) = pyo.ConcreteModel(), np.shape(rewards)[1:]
        model.x = pyo.Var(range(rows), bounds=(0, 1))
        model.y = pyo.Var(range(columns), bounds=(0, 1))
        model.one_x = pyo.Constraint(expr=sum(model.x.values()) == 1)
        model.one_y = pyo.Constraint(expr=sum(model.y.values()) == 1)

        def mean(table):
            return sum(a * model.x[i] * model.y[j] for (i, j), a in np.ndenumerate(table) if a)

        model.payoff = pyo.Objective(expr=mean(rewards[state]), sense=pyo.maximize)
        moves = {to: mean(transitions[state, :, :, to]) for to in range(len(rewards))}
        return pg.declare(model, adversary=[model.y], moves=moves)

    return pg.StochasticGame(build, 0, discount, **keywords)


def constant(law, discount, **keywords):
    """Each step pays 1, and every state has this law."""

    def build(state):
        model = pyo.ConcreteModel()
        model.x = pyo.Var(bounds=(0, 1))
        model.payoff = pyo.Objective(expr=model.x, sense=pyo.maximize)
        return pg.declare(model, adversary=[], moves=dict(enumerate(law)))

    return pg.StochasticGame(build, 0, discount, **keywords)


def repeated(make):
    def game(law, discount, **keywords):
        laws = np.tile(law, (len(law), 1, 1, 1))
        return make(np.ones((len(law), 1, 1)), laws, discount, **keywords)

    return game


each_kind = pytest.mark.parametrize("make", [from_arrays, declared])
each_way = pytest.mark.parametrize("make", [repeated(from_arrays), repeated(declared), constant])


@each_way
@pytest.mark.parametrize("law", [[0.333] * 3, [0.33] * 3, [0.666, 0.333], [0.334] * 3])
def test_rounded_chances_are_scaled_as_a_chains_are(make, law):
    with pytest.warns(pg.PrivgameWarning, match=r"In state 0, .*sum to [01]\.\d+, .*scaled to 1"):
        game = make(law, 0.9999)
    assert pg.solve(game).value == pytest.approx(10_000, abs=1e-5)


@each_way
def test_single_precision_ends_no_game(make):
    law = np.array([0.7, 0.2, 0.1], np.float32).astype(float)
    assert pg.solve(make(law.tolist(), 0.9999)).value == pytest.approx(10_000, abs=1e-5)


@each_way
@pytest.mark.parametrize(
    ("law", "may_end"),
    [([0.333] * 3, True), ([0.99], None), ([0.495, 0.495], None), ([0.3, 0.3], None)],
)
def test_a_shortfall_that_is_meant_ends_the_game(make, law, may_end):
    solution = pg.solve(make(law, 1, may_end=may_end))
    assert solution.status == "optimal"
    assert solution.value == pytest.approx(1 / (1 - sum(law)), abs=1e-6)


@each_way
def test_a_game_that_may_not_end_is_held_to_it(make):
    with pytest.raises(pg.InputError, match=r"sum to 0\.9, and with may_end=False"):
        make([0.9], 0.5, may_end=False)
    with pytest.warns(pg.PrivgameWarning, match="scaled to 1"):
        assert pg.solve(make([0.99], 0.5, may_end=False)).value == pytest.approx(2)
    with pytest.raises(pg.InputError, match="may_end must be True, False or None"):
        make([1.0], 0.5, may_end="no")


def test_rounded_chances_that_no_one_factor_mends_are_refused():
    transitions = np.full((3, 2, 1, 3), 0.333)
    transitions[:, 1] = 0.33
    with pytest.warns(pg.PrivgameWarning), pytest.raises(pg.InputError, match="sum"):
        declared(np.ones((3, 2, 1)), transitions, 0.9)


def test_a_saved_game_keeps_its_chance_of_ending(tmp_path):
    solution = pg.solve(repeated(from_arrays)([0.33] * 3, 1, may_end=True))
    pg.save_policy(solution, tmp_path / "ends.json")
    assert pg.solve(pg.load_policy(tmp_path / "ends.json").game).value == pytest.approx(100)


def ending_arrays(seed):
    """A step may have no chance of ending, but it then moves on towards the last state."""
    random = np.random.default_rng(seed)
    weights = random.uniform(size=(3, 2, 2, 3)) * random.integers(0, 2, (3, 2, 2, 3))
    weights[[0, 1], :, :, [1, 2]] += 0.3
    weights[2, :, :, 0] += 0.1
    transitions = weights / weights.sum(axis=3, keepdims=True)
    transitions[2] *= random.uniform(0.2, 0.8, (2, 2, 1))
    return random.normal(size=(3, 2, 2)), transitions


def matrix_value(game):
    covers, bounds = np.hstack([-game.T, np.ones((2, 1))]), [(0, 1), (0, 1), (None, None)]
    return -linprog([0, 0, -1], covers, [0, 0], [[1, 1, 0]], [1], bounds).fun


def longest_by_brute_force(transitions):
    laws = transitions.reshape(3, 4, 3)
    picks = itertools.product(range(4), repeat=3)
    return np.max([np.linalg.solve(np.eye(3) - laws[range(3), p], np.ones(3)) for p in picks], 0)


@given(st.integers(0, 999))
def test_shapleys_own_games_are_solved_with_a_bound(seed):
    rewards, transitions = ending_arrays(seed)
    game, longest = from_arrays(rewards, transitions, 1), longest_by_brute_force(transitions)
    assert (longest <= game.lengths).all()
    assert (game.lengths <= 1.05 * longest).all()
    exact, rough = pg.solve(game), pg.solve(game, tolerance=0.5, loop="value-iteration")
    assert exact.status == "optimal"
    stepped = [matrix_value(each) for each in rewards + transitions @ exact.values]
    assert stepped == pytest.approx(exact.values, abs=1e-6)
    for values in (exact.values, pg.evaluate(game, rough).values):
        assert np.abs(rough.values - values).max() <= rough.error_bound + 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_a_declared_game_that_must_end_is_solved_and_proved(seed):
    arrays = ending_arrays(seed)
    game, longest = declared(*arrays, 1), longest_by_brute_force(arrays[1])
    order, solution = list(game.states), pg.solve(game)
    assert (longest[order] <= game.lengths).all()
    assert solution.status == "optimal"
    expected = pg.solve(from_arrays(*arrays, 1)).values[order]
    assert solution.values == pytest.approx(expected, abs=2e-6)
    assert pg.prove(solution).passed


@each_kind
def test_play_that_can_go_on_for_ever_is_named(make):
    transitions = np.zeros((4, 2, 2, 4))
    transitions[0, :, :, 1] = transitions[0, :, :, 3] = 0.25
    transitions[1, :, :, 2] = transitions[2, :, :, 1] = 0.5
    transitions[1, 0, 1, 2] = transitions[2, 1, 1, 1] = 1
    with pytest.raises(pg.InputError, match=r"stay for ever among the states '1', '2'\. Give"):
        make(np.ones((4, 2, 2)), transitions, 1)


@pytest.mark.parametrize("loop", ["auto", "value-iteration"])
def test_a_long_corridor_is_walked_to_its_end(loop):
    solution = pg.solve(from_arrays(np.ones((60, 1, 1)), np.eye(60, k=1), 1), loop=loop)
    assert (solution.value, solution.status) == (pytest.approx(60), "optimal")


def test_a_long_random_walk_is_optimal_in_spite_of_rounding():
    walk = (np.eye(300, k=1) + np.eye(300, k=-1)) / 2
    solution = pg.solve(from_arrays(np.ones((300, 1, 1)), walk, 1))
    assert solution.status == "optimal"
    assert solution.values == pytest.approx(np.arange(1, 301) * np.arange(300, 0, -1), abs=1e-5)


@pytest.mark.parametrize(
    "use",
    [
        lambda ma: pg.StochasticGame.from_arrays(ma([[[1.0], [1000.0]]]), np.ones((1, 2, 1, 1))),
        lambda ma: pg.StochasticGame.from_arrays([[ma([1.0, 9.0])]], np.ones((1, 1, 2, 1))),
        lambda ma: pg.StochasticGame.from_arrays(np.ones((1, 2, 1)), ma([[1.0], [1.0]])),
        lambda ma: pg.Chain(ma([[0.5, 0.5], [0.5, 0.5]])),
        lambda ma: pg.Chain([[0.5, 0.5], [0.5, 0.5]], prior=ma([0.5, 0.5])),
        lambda ma: pg.Stage(ma([1, 1, 1])),
        lambda ma: pg.Stage(at_most=ma([1, 1, 1])),
        lambda ma: pg.Stage(levels=ma([0, 0.5, 1])),
        lambda ma: pg.sweep(pg.Stage(), ma([1, 2])),
        lambda ma: pg.sweep(pg.Stage, over={"price": ma([1, 2])}),
        lambda ma: pg.bellman_step(pg.Game(pg.Chain([[0, 1], [1, 0]]), ["0"]), ma(np.eye(2))),
    ],
)
def test_masked_entries_are_refused(use):
    use(np.ma.array)  # With nothing masked it is an array like any other.
    with pytest.raises(pg.InputError, match="masked"):
        use(lambda data: np.ma.array(data, mask=np.arange(np.size(data)) == 1))
