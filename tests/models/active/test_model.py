import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from privgame import InputError, PrivgameWarning
from privgame.active import Model, Problem, load_model, paper_model
from privgame.models.active import beliefs as bayes

COIN = [[[[0.5, 0.5]], [[0.9, 0.1]]]]


def test_the_paper_instance_is_the_reference_one(data):
    reference = json.loads((data / "active-paper.json").read_text())
    np.testing.assert_allclose(paper_model().likelihood, reference["likelihood"], rtol=1e-12)
    assert np.abs(paper_model(1).likelihood - paper_model().likelihood).max() > 0.01


def test_an_update_is_bayes_rule(data):
    model = load_model(data / "active-tiny.json")
    weights = np.array([[0.3 * 0.6, 0.2 * 0.55], [0.2 * 0.1, 0.3 * 0.15]])
    np.testing.assert_allclose(model.update(model.prior, "a1", 0), weights / 0.355)


def test_an_impossible_observation_names_the_mechanism_and_the_belief():
    model = Model([[0.5], [0.5]], [[[[1, 0]], [[0.5, 0.5]]]], mechanisms=["gps"])
    with pytest.raises(InputError, match=r"Observation 1 of mechanism 'gps'.*\[\[1\.\] \[0\.\]\]"):
        model.update([[1], [0]], "gps", 1)


@pytest.mark.parametrize("observation", [-1, 2, 0.5, True, "1", None, float("nan")])
def test_an_observation_is_an_index(observation):
    with pytest.raises(InputError, match="whole number from 0 to 1"):
        Model([[0.5], [0.5]], COIN).update([[0.5], [0.5]], 0, observation)


@given(st.integers(0, 10**6))
def test_information_is_equation_6_whatever_the_chances_of_the_mechanisms(seed):
    rng = np.random.default_rng(seed)
    q = rng.dirichlet(np.ones(4), (2, 3, 2))
    belief, chances = rng.dirichlet(np.ones(6)).reshape(3, 2), rng.dirichlet(np.ones(2))
    joint = np.einsum("asuz,a,su->uaz", q, chances, belief)
    expected = (joint * np.log(joint / belief.sum(axis=0)[:, None, None] / joint.sum(axis=0))).sum()
    gains = bayes.information(belief[None], bayes.outlook(q, belief[None]))
    assert gains[0] @ chances == pytest.approx(expected, abs=1e-12)


def test_mechanisms_may_differ_in_their_number_of_observations():
    model = Model([[0.5], [0.5]], [*COIN, [[[0.2, 0.3, 0.5]], [[0.1, 0.1, 0.8]]]])
    assert model.likelihood[0, 1, 0].tolist() == [0.9, 0.1, 0]


def test_rounded_rows_are_scaled_with_a_warning():
    with pytest.warns(PrivgameWarning, match="prior sums to 0.99"):
        model = Model([[0.33, 0.33, 0.33]], [[[[1], [1], [1]]]])
    np.testing.assert_allclose(model.prior, 1 / 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prior": [[0.5], [0.4]]}, "prior sums to 0.9"),
        ({"prior": [0.5, 0.5]}, r"table \[secret\]\[useful\]"),
        ({"prior": [[1.5], [-0.5]]}, "at least 0"),
        ({"likelihood": [[[[0.5, 0.5]], [[0.9, 0.3]]]]}, r"likelihood\[0\]\[1\]\[0\].*'s1'.*1\.2"),
        ({"likelihood": [[[[0.5, 0.5]]]]}, "calls for .2 secrets"),
        ({"likelihood": []}, "at least one mechanism"),
        ({"likelihood": COIN * 10_001}, "limit of 10,000 mechanisms"),
        ({"likelihood": 3}, "must be a list"),
        ({"secrets": ["x", "x"]}, "repeats 'x'"),
        ({"mechanisms": ["a", "b"]}, "2 names where 1"),
    ],
)
def test_a_bad_model_is_explained(changes, message):
    with pytest.raises(InputError, match=message):
        Model(**{"prior": [[0.5], [0.5]], "likelihood": COIN, **changes})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence_limit": 0.7}, "prior is already at or past.*'s1'"),
        ({"confidence_limit": 80}, "between 0 and 1"),
        ({"utility": "informaton"}, "Did you mean 'information'"),
        ({"horizon": 0}, "horizon must be a whole number"),
        ({"risk": -0.1}, "risk must be between"),
        ({"risk_per_secret": float("nan")}, "risk per secret must be a finite"),
    ],
)
def test_a_bad_problem_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        Problem(Model([[0.3], [0.7]], COIN), **{"confidence_limit": 0.9, **options})


def test_beliefs_that_differ_only_in_tiny_entries_are_not_merged():
    beliefs = np.array([[[1, 1e-30]], [[1, 1e-40]], [[1, 1e-30 * (1 + 1e-15)]]])
    _, groups = bayes.merge(beliefs)
    assert groups[0] == groups[2] != groups[1]
