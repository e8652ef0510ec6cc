from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from privgame import PrivgameWarning
from privgame.active import Model, Problem, load_model, paper_model, solve
from privgame.solvers.active import a2c, risk
from privgame.solvers.active.evaluation import evaluate_exactly

ITERATIONS = 1500  # the same in every test, so that a learner is compiled once


@pytest.fixture(scope="module")
def tiny(data):
    return load_model(data / "active-tiny.json")


@pytest.mark.parametrize(
    "options",
    [{}, {"utility": "information"}, {"risk": 0}, {"risk": 0.05}, {"risk_per_secret": 0.1}],
    ids=str,
)
def test_fitted_comes_within_a_hundredth_of_exact_and_keeps_its_risk(tiny, options):
    problem = Problem(tiny, 0.8, horizon=6, **options)
    best, learned = solve(problem, "exact"), solve(problem, "fitted", iterations=ITERATIONS)
    truth = evaluate_exactly(learned.policy)
    value = getattr(truth, problem.utility).mean
    assert best.value - 0.01 <= value <= best.value + 1e-9
    assert learned.value == pytest.approx(value, abs=4 * learned.standard_error)
    assert learned.upper_bound == pytest.approx(best.value)
    if problem.risk is not None:
        assert truth.crossing.mean <= learned.risk_bound <= problem.risk
    if problem.risk_per_secret is not None:
        worst = max(each.mean for each in truth.crossing_by_secret.values())
        assert worst <= learned.risk_per_secret_bound <= problem.risk_per_secret


def test_a_policy_that_fails_its_test_is_thinned_until_it_is_safe(tiny):
    loose = solve(Problem(tiny, 0.8, horizon=6, risk=0.5), "fitted", iterations=ITERATIONS).policy
    strict = replace(loose, problem=replace(loose.problem, risk=0.05), participation=1)
    pricing = risk.Pricing(strict.problem, 4000, np.random.default_rng(0))
    confirmed = pricing.confirm(strict, lambda *_: None)
    truth = evaluate_exactly(confirmed.policy).crossing.mean
    assert 0.048 < truth <= confirmed.bounds[0] <= 0.05
    assert confirmed.episodes.crossed.mean() == pytest.approx(truth, abs=0.003)


def test_a_secret_too_rare_to_test_is_protected_all_the_same(tiny):
    prior = [[0.25, 0.25], [0.25, 0.25 - 2e-6], [1e-6, 1e-6]]
    model = Model(prior, tiny.likelihood[:, [0, 1, 1]])
    problem = Problem(model, 0.8, horizon=3, risk_per_secret=0.2)
    with pytest.warns(PrivgameWarning, match="bound the risk only loosely"):
        result = solve(problem, "fitted", iterations=2)
    assert result.policy.participation == pytest.approx(0.2, abs=0.06)
    assert evaluate_exactly(result.policy).crossing_by_secret["s2"].mean <= 0.2


@pytest.mark.parametrize("events", [0, 3, 200])
def test_the_confidence_limit_is_clopper_and_pearsons(events):
    interval = stats.binomtest(events, 200, alternative="less").proportion_ci(0.99)
    limit = risk.upper_limit(np.array([events]), np.array([200]), 0.01)
    assert limit == pytest.approx(interval.high)


def test_fitted_does_not_idle_on_a_mechanism_that_has_no_more_to_tell():
    """The first mechanism says whether u is 0. The second reveals s, and hints at u = 1 or 2."""
    first = [[[1, 0, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0]]] * 2
    hints = np.array([[0.5, 0.5], [0.6, 0.4], [0.4, 0.6]])
    second = [np.hstack([hints, 0 * hints]), np.hstack([0 * hints, hints])]
    problem = Problem(Model(np.full((2, 3), 1 / 6), [first, second]), 0.8, horizon=300)
    result = solve(problem, "fitted", iterations=ITERATIONS)
    assert result.value == pytest.approx(1 / 3 + 2 / 3 * 0.6, abs=0.01)


def test_a_seed_repeats_a_run_and_progress_is_reported(tiny):
    seen = {}

    @contextmanager
    def progress(phase):
        yield lambda done, total: seen.update({phase: (done, total)})

    problem = Problem(tiny, 0.8, horizon=6)
    runs = [
        solve(problem, "fitted", iterations=ITERATIONS, seed=seed, progress=progress).value
        for seed in (1, 1, 2)
    ]
    assert runs[0] == runs[1] != runs[2]
    assert seen == {"training": (ITERATIONS, ITERATIONS), "episodes": (4000, 4000)}
    policy = solve(problem, "fitted", iterations=ITERATIONS).policy
    with pytest.warns(PrivgameWarning, match="depends on the step"):
        policy.probabilities(np.full((1, 2, 2), 0.25))


@pytest.mark.parametrize("utility", ["belief", "information"])
def test_a2c_beats_random(utility):
    problem = Problem(paper_model(), 0.65, utility, horizon=4)
    learned = solve(problem, "a2c", iterations=3 * ITERATIONS)
    assert solve(problem, "random").value + 0.03 < learned.value
    assert learned.value < learned.upper_bound + 4 * learned.standard_error


def test_the_actors_draws_are_dirichlet():
    rng, shapes, count = np.random.default_rng(0), np.array([0.2, 0.8, 2.0]), 20_000
    draws = a2c.draw_log_dirichlet(
        np.tile(shapes[:, None], count),
        rng.standard_normal((a2c.TRIES, 3, count)),
        rng.random((a2c.TRIES + 1, 3, count)),
    )
    for shape, logs in zip(shapes, np.asarray(draws, dtype=float), strict=True):
        assert stats.kstest(np.exp(logs), stats.beta(shape, 3 - shape).cdf).pvalue > 0.001
