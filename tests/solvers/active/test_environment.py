import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from privgame import InputError
from privgame.active import Problem, ReleaseEnv, load_model, paper_model, solve


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"utility": "information"}, {"risk": 0.1}], ids=str)
def test_gymnasiums_checker_passes(options):
    check_env(ReleaseEnv(Problem(paper_model(), 0.8, **options)), skip_render_check=True)


@pytest.mark.parametrize("utility", ["belief", "information"])
def test_the_optimal_policy_earns_its_exact_value_less_the_price(data, utility):
    best = solve(Problem(load_model(data / "active-tiny.json"), 0.8, utility, 3, risk=0.2))
    env = ReleaseEnv(best.policy.problem, crossing_price=0.25)
    rng, returns, costs = np.random.default_rng(0), [], []
    for episode in range(800):
        (state, _), ended, total = env.reset(seed=episode), False, 0
        while not ended:
            chances = best.policy.probabilities(state[:-1].reshape(1, 2, 2), round(3 * state[-1]))
            state, reward, ended, _, info = env.step(rng.choice(3, p=chances[0]))
            total += reward
        returns.append(total + 0.25 * info["cost"])
        costs.append(info["cost"])
    assert np.mean(returns) == pytest.approx(best.value, abs=4 * np.std(returns) / 800**0.5)
    assert np.mean(costs) == pytest.approx(best.crossing_probability, abs=0.05)


def test_a_step_needs_a_running_episode_and_a_known_action():
    env = ReleaseEnv(Problem(paper_model(), 0.8))
    with pytest.raises(InputError, match="reset"):
        env.step(0)
    env.reset()
    with pytest.raises(InputError, match="from 0 to 2"):
        env.step(3)


@pytest.mark.parametrize("action", [1, np.int32(1), np.array(1)], ids=repr)
def test_a_step_takes_whatever_the_action_space_contains(action):
    ours, plain = (ReleaseEnv(Problem(paper_model(), 0.8)) for _ in range(2))
    for env in (ours, plain):
        env.reset(seed=0)
    assert ours.action_space.contains(action)
    assert np.array_equal(ours.step(action)[0], plain.step(1)[0])
