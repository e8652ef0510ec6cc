import json

import numpy as np
import pytest

from privgame import InputError, PrivgameWarning
from privgame.active import LiveRelease, Model, Problem, load_model, simulate, solve
from privgame.models.active.policy import RandomPolicy

# Observations tell of the useful variable and nothing of the secret, so no episode crosses.
HARMLESS = Model(np.full((2, 2), 0.25), [[[[0.99, 0.01], [0.01, 0.99]]] * 2])


@pytest.fixture(scope="module")
def tiny(data):
    return load_model(data / "active-tiny.json")


def first_mechanism(beliefs, step):
    return np.eye(2)[np.zeros(len(beliefs), dtype=int)]


@pytest.mark.parametrize("risk", [None, 0.1])
def test_the_simulator_agrees_with_exact_evaluation(tiny, risk):
    problem = Problem(tiny, 0.8, horizon=6, risk=risk)
    exact = solve(problem, "exact")
    sampled = simulate(problem, exact.policy, episodes=200_000)
    for name in ("belief", "information", "steps", "cut_off", "crossing", "secret_confidence"):
        mean, error = getattr(sampled, name)
        assert 0 < error < 0.01
        assert mean == pytest.approx(getattr(exact.summary, name).mean, abs=4 * error), name
    for secret, (mean, error) in sampled.crossing_by_secret.items():
        assert mean == pytest.approx(exact.summary.crossing_by_secret[secret].mean, abs=4 * error)
    assert sampled.median_steps == exact.summary.median_steps
    assert sampled.worst_secret_confidence == pytest.approx(exact.summary.worst_secret_confidence)


def test_standard_errors_describe_the_spread_between_seeds(tiny):
    problem = Problem(tiny, 0.8, horizon=6)
    runs = [simulate(problem, first_mechanism, episodes=300, seed=s).belief for s in range(80)]
    means, errors = np.transpose(runs)
    assert means.std() == pytest.approx(errors.mean(), rel=0.25)
    assert simulate(problem, first_mechanism, episodes=300, seed=0).belief == runs[0]


def test_long_episodes_are_cut_off_without_underflow():
    problem = Problem(HARMLESS, 0.8, horizon=1000)
    summary = simulate(problem, RandomPolicy(problem, [1]), episodes=20)
    assert (summary.cut_off.mean, summary.steps.mean, summary.belief.mean) == (1, 1000, 1)
    assert summary.information.mean == pytest.approx(np.log(2))
    assert summary.secret_confidence.mean == pytest.approx(0.5)
    assert summary.secret_confidence_if_crossed is None


def test_a_hypothesis_below_the_smallest_float_comes_back():
    live = LiveRelease(RandomPolicy(Problem(HARMLESS, 0.8), [1]))
    for observation in [0] * 300 + [1] * 300:
        live.observe(observation)
    assert live.beliefs[300, 0, 1] == 0
    np.testing.assert_allclose(live.belief, 0.25)


@pytest.mark.parametrize("answer", [[[0.5, 0.4]], [[1.5, -0.5]], [[1]], "a0", [[np.nan, 1]]])
def test_a_function_that_gives_no_chances_is_refused(tiny, answer):
    with pytest.raises(InputError, match="policy's answer"):
        simulate(Problem(tiny, 0.8), lambda beliefs, step: answer)


def test_a_policy_can_be_tried_on_another_problem(tiny):
    policy = solve(Problem(tiny, 0.8, horizon=2), "exact").policy
    assert simulate(Problem(tiny, 0.99, horizon=9), policy).steps.mean <= 2
    with pytest.raises(InputError, match="policy is for"):
        simulate(Problem(HARMLESS, 0.8), policy)


def test_a_live_release_ends_at_the_limit_and_survives_a_bad_observation(tiny):
    live = LiveRelease(RandomPolicy(Problem(tiny, 0.8), [0, 1]), unguarded=True)
    assert (live.mechanism, live.ended_by) == ("a1", None)
    with pytest.raises(InputError, match="from 0 to 2"):
        live.observe(3)
    assert live.observe(1) == "a1"
    assert live.observe(0) is None
    assert (live.steps, live.ended_by) == (2, "limit")
    np.testing.assert_allclose(live.belief, tiny.update(tiny.update(tiny.prior, 1, 1), 1, 0))
    with pytest.raises(InputError, match="has ended"):
        live.observe(0)


def test_a_live_release_may_stop_before_its_first_step_or_at_the_horizon():
    revealing = Model([[0.5], [0.5]], [[[[1, 0]], [[0, 1]]]])
    live = LiveRelease(solve(Problem(revealing, 0.8, horizon=2, risk=0)).policy)
    assert (live.mechanism, live.ended_by) == (None, "policy")
    live = LiveRelease(RandomPolicy(Problem(HARMLESS, 0.8, horizon=1), [1]))
    assert (live.observe(0), live.ended_by) == (None, "horizon")


def crossed(policy, episodes, random, **options):
    """Whether one person's run of episodes, each carrying on from the last, reaches the limit."""
    model, state = policy.problem.model, None
    truth = np.unravel_index(
        random.choice(model.prior.size, p=model.prior.ravel()), model.prior.shape
    )
    for _ in range(episodes):
        live = LiveRelease(policy, seed=int(random.integers(2**31)), state=state, **options)
        while live.mechanism is not None:
            chances = model.likelihood[model.mechanisms.index(live.mechanism)][truth]
            live.observe(int(random.choice(len(chances), p=chances)))
        state = json.loads(json.dumps(live.state(), allow_nan=False))
    return live.ended_by == "limit"


def test_a_policy_with_no_risk_is_stopped_before_it_can_cross(tiny):
    policy, random = RandomPolicy(Problem(tiny, 0.8, horizon=30), [1, 1]), np.random.default_rng(0)
    assert not any(crossed(policy, 2, random) for _ in range(40))
    assert sum(crossed(policy, 1, random, unguarded=True) for _ in range(40)) > 20
    revealing = Model([[0.5], [0.5]], [[[[1, 0]], [[0, 1]]]])
    assert LiveRelease(RandomPolicy(Problem(revealing, 0.8), [1])).ended_by == "guard"


@pytest.mark.parametrize("is_solved", [True, False])
def test_a_risk_covers_all_the_episodes_that_carry_on_from_each_other(tiny, is_solved):
    problem, random = Problem(tiny, 0.8, horizon=4, risk=0.4), np.random.default_rng(0)
    policy = solve(problem, "exact").policy if is_solved else RandomPolicy(problem, [1, 1])
    assert 0 < sum(crossed(policy, 5, random) for _ in range(200)) < 200 * 0.4 + 18


@pytest.mark.parametrize("changes", [{"version": 2}, {"spent": [0]}, {"log_belief": [[0, 0]] * 2}])
def test_a_damaged_live_state_is_refused(tiny, changes):
    policy = RandomPolicy(Problem(tiny, 0.8), [1, 1])
    with pytest.raises(InputError, match="state"):
        LiveRelease(policy, state=LiveRelease(policy).state() | changes)


def test_a_table_policy_takes_steps_or_infers_them(tiny):
    policy = solve(Problem(tiny, 0.8, horizon=3, risk=0.05)).policy
    beliefs = np.concatenate(policy.beliefs)
    steps = np.repeat(range(3), [len(each) for each in policy.beliefs])
    expected = np.concatenate(policy.chances)
    assert np.array_equal(policy.probabilities(beliefs, steps), expected)
    assert np.array_equal(policy.probabilities(beliefs), expected)
    assert np.array_equal(policy.probabilities(beliefs.astype(np.float32), steps), expected)
    assert policy.probabilities(np.empty((0, 2, 2))).shape == (0, 3)


def test_a_policy_stops_past_the_limit_the_horizon_and_its_plan(tiny):
    policy = solve(Problem(tiny, 0.8, horizon=3, risk=0.05)).policy
    assert policy.probabilities([[[0.5, 0.4], [0.05, 0.05]]], 1).tolist() == [[0, 0, 1]]
    assert policy.probabilities([tiny.prior], 3).tolist() == [[0, 0, 1]]
    with pytest.warns(PrivgameWarning, match="cannot arise"):
        assert policy.probabilities(np.full((1, 2, 2), 0.25), 1).tolist() == [[0, 0, 1]]
    with pytest.raises(InputError, match=r"shape \[n, 2, 2\]"):
        policy.probabilities(tiny.prior)
    with pytest.raises(InputError, match="step must be a whole number"):
        policy.probabilities([tiny.prior], -1)


def test_a_saved_live_state_of_version_1_opens(tiny, data):
    """It was saved after the second mechanism had released a 0."""
    state = json.loads((data / "live-state-v1.json").read_text())
    live = LiveRelease(RandomPolicy(Problem(tiny, 0.9, risk=0.9), [0, 1]), state=state)
    assert live.belief == pytest.approx(tiny.update(tiny.prior, 1, 0))
