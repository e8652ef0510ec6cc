"""Each game over time in the gallery, against an answer obtained another way."""

import numpy as np
import pytest
from scipy.optimize import linprog

import privgame as pg
from privgame.examples.gallery import battery, paper_game, soccer


@pytest.mark.parametrize("solver", ["auto", "pyomo-dual"])
def test_the_papers_game_equals_the_built_in_one(solver):
    chain = pg.Chain(paper_game.MOVES, paper_game.PLACES)
    built_in = pg.Game(chain, ["clinic"], paper_game.WEIGHTS, 2, carryover=0.3, escalation=0.5)
    expected, game = pg.solve(built_in, "closed-form", tolerance=1e-10).values, paper_game.game()
    solution = pg.solve(game, solver)
    assert (solution.status, len(game.states)) == ("optimal", 8)
    for (place, breached), value in zip(game.states, solution.values, strict=True):
        known = expected[chain.index(place), int(breached)]
        assert abs(value - known) <= solution.error_bound + 1e-10


def test_the_battery_equals_plain_backward_induction():
    """Each sensor releases the least of a common level and its weight, or else the GPS less."""
    weights, drains = (np.array(list(each.values())) for each in (battery.WEIGHTS, battery.DRAIN))
    # At one leak the cheaper sensors release all that it allows, so two numbers fix the release.
    level, share = np.meshgrid(np.linspace(0, 0.5, 501), np.linspace(0, 1, 501))
    signals = np.minimum(level.ravel()[:, None], weights)
    signals[:, 0] *= share.ravel()
    quality, leak = 1 / (1 + np.exp(7 - 10 * signals.sum(axis=1))), signals.max(axis=1)
    drain, values = battery.IDLE + signals / weights @ drains, np.zeros(4)
    for hour in reversed(range(12)):
        now = quality - battery.price(hour) * leak
        values[1:] = [
            (now + drain * values[b - 1] + (1 - drain) * values[b]).max() for b in (1, 2, 3)
        ]
    solution = pg.solve(battery.game(bars=3, hours=12))
    assert solution.status == "optimal"
    assert -1e-6 <= solution.value - values[3] <= 2e-5


def test_soccer_equals_plain_shapley_iteration():
    game = soccer.game(rows=3, columns=2, discount=0.3)
    rewards, transitions = game.dynamics.rewards, game.dynamics.transitions
    values, bounds = np.zeros(len(rewards)), [(0, 1)] * 5 + [(None, None)]
    for _ in range(8):
        games = rewards + 0.3 * (transitions @ values).reshape(rewards.shape)
        for state, matrix in enumerate(games):
            rows = np.hstack([-matrix.T, np.ones((5, 1))])
            values[state] = -linprog(
                [0] * 5 + [-1], rows, [0] * 5, [[1] * 5 + [0]], [1], bounds
            ).fun
    assert pg.solve(game).values == pytest.approx(values, abs=0.3**8)


def test_soccer_has_the_value_of_openspiels():
    assert pg.solve(soccer.game()).value == pytest.approx(0.2184844, abs=1e-6)


def test_openspiels_own_soccer():
    pytest.importorskip("pyspiel")
    from stochastic import markov_soccer

    solution = pg.solve(pg.StochasticGame.from_arrays(*markov_soccer()))
    assert (len(solution.values), solution.status) == (1444, "optimal")
    assert sorted(solution.values[:2]) == pytest.approx([-0.2184844, 0.2184844], abs=1e-6)
