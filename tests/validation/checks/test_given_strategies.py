"""Evaluating and simulating hand-written policies of stochastic games."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg
from privgame.examples.gallery import paper_game


def arrays(seed):
    random = np.random.default_rng(seed)
    return random.normal(size=(3, 2, 3)), random.dirichlet([0.3] * 4, (3, 2, 3))[..., :3]


def earned(rewards, transitions, user, adversary):
    moves = np.einsum("sa,sb,sabt->st", user, adversary, transitions)
    return np.linalg.solve(
        np.eye(3) - 0.9 * moves, np.einsum("sa,sb,sab->s", user, adversary, rewards)
    )


@given(st.integers(0, 999))
def test_the_worst_case_is_the_least_over_every_pure_adversary(seed):
    game = pg.StochasticGame.from_arrays(*arrays(seed), may_end=True)
    user = np.random.default_rng(seed).dirichlet([1, 1], 3)
    adversaries = list(itertools.product(range(3), repeat=3))
    values = [earned(*arrays(seed), user, np.eye(3)[list(each)]) for each in adversaries]
    evaluation = pg.evaluate(game, user)
    assert evaluation.values == pytest.approx(np.min(values, axis=0), abs=1e-12)
    assert evaluation.regret.min() >= -1e-6
    assert pg.evaluate(game, user, adversaries[5]).values == pytest.approx(values[5], abs=1e-12)
    assert pg.evaluate(game, user, evaluation.policy).value == pytest.approx(evaluation.value)


@pytest.mark.parametrize(
    "policy",
    [
        [1, 0, 1],
        np.array([[0, 1], [1, 0], [0, 1]]),
        {2: 1, 1: [1, 0], 0: {"x[0]": 0, "x[1]": 1}},
        lambda state: 1 - state % 2,
        lambda state: [(0.5, 1 - state % 2), (0.5, 1 - state % 2)],
        pd.DataFrame({"x[1]": [0, 1, 1], "x[0]": [1, 0, 0]}, index=[1, 0, 2]),
    ],
)
def test_every_form_of_a_policy_means_the_same(policy):
    values = pg.evaluate(
        pg.StochasticGame.from_arrays(*arrays(0), may_end=True), policy, [2, 2, 0]
    ).values
    assert values == pytest.approx(earned(*arrays(0), np.eye(2)[[1, 0, 1]], np.eye(3)[[2, 2, 0]]))


@pytest.mark.parametrize("horizon", [None, 4])
@pytest.mark.parametrize("against", [None, lambda _: [0.2, 0.3, 0.5]])
def test_a_simulation_encloses_the_exact_value(horizon, against):
    game = pg.StochasticGame.from_arrays(*arrays(1), may_end=True, horizon=horizon)
    solution = pg.solve(game)
    played = pg.simulate(game, solution, against, episodes=40_000)
    assert (
        abs(played.value - pg.evaluate(game, solution, against).value) < 3 * played.standard_error
    )
    assert played.standard_error < 0.02
    assert played == pg.simulate(game, solution.policy.to_frame(), against, episodes=40_000)


@pytest.fixture(scope="module")
def paper():
    return paper_game.game()


def test_a_declared_game_is_evaluated_as_the_built_in_one_is(paper):
    chain = pg.Chain(paper_game.MOVES, paper_game.PLACES)
    built_in = pg.Game(chain, ["clinic"], paper_game.WEIGHTS, 2, carryover=0.3, escalation=0.5)

    def rule(context, breached):
        """So much better after a breach that the worst adversary holds back."""
        return [0.9, 1, 1] if breached == (context != "clinic") else [0.1, 0.4, 0]

    for against in (None, [1, 0, 0.5]):
        expected = pg.evaluate(built_in, rule, against).values
        found = pg.evaluate(paper, lambda state: rule(*state), against and [against] * 8).values
        assert found == pytest.approx([expected[chain.index(c), int(r)] for c, r in paper.states])


@pytest.mark.parametrize(
    ("policy", "against", "message"),
    [
        (lambda _: [1, 1, 2], None, r"state \('home', False\).*x\[bluetooth\] is 2, outside"),
        (lambda _: [1, 1], None, "wrong length 2, for 3 variables"),
        (lambda _: None, None, "no entry"),
        (lambda _: {"x[gps]": 1}, None, r"without the variables 'x\[wifi\]'"),
        (lambda _: {"x[gsp]": 1}, None, r"unknown .*'x\[gsp\]', where .* 'x\[gps\]'"),
        (lambda _: [(0.5, [1, 1, 1])], None, r"\[0.5\] are no distribution"),
        (lambda _: [(0.5, [1, 1, 1]), (0.5, [0, 0, 0])], None, "mixed=True"),
        (lambda _: 1 / 0, None, "raised ZeroDivisionError"),
        ({("home", False): [1, 1, 1]}, None, "no entry"),
        ({"home": [1, 1, 1]}, None, "no state 'home'"),
        ("myopic", None, "A policy is a solved one"),
        (pg.solve(pg.Stage()), None, "A policy is a solved one"),
        (lambda _: [1, 1, 1], lambda _: [1, 1, 1], "adversary's policy .* the row power"),
    ],
)
def test_a_bad_policy_is_refused_by_name(paper, policy, against, message):
    with pytest.raises(pg.InputError, match=message):
        pg.evaluate(paper, policy, against)


def test_notebooks_show_games_and_their_answers_with_labels_as_text():
    import pyomo.environ as pyo

    model = pyo.ConcreteModel()
    model.value = pyo.Var(bounds=(0, 3))
    model.payoff = pyo.Objective(expr=model.value, sense=pyo.maximize)
    game = pg.StochasticGame(lambda _: pg.declare(model, adversary=[]), "<b>|")
    solution = pg.solve(game)
    assert list(solution.policy.to_frame()) == ["state", "value", "variable value"]
    for thing in (game, solution, solution.policy, pg.evaluate(game, solution.policy.to_frame())):
        shown = thing._repr_markdown_()
        assert "&#60;b&#62;&#124;" in shown
        assert "<b>" not in shown
        assert thing is game or "3.0000000" in shown
