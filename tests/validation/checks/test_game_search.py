import numpy as np
import pytest

import privgame as pg
from privgame.examples.formula import above_the_threshold
from privgame.examples.game_formula import closed_form
from privgame.solvers.stage import closed_form as our_closed_form

GAME = {"of": "game", "time_limit": 600}
CARRIED = {"carryover": (0, 1), **GAME}


def at_prices(game, prices):
    return [pg.solve_stage(game.stage.at_price(each)).release for each in prices]


def carried(game, matrix=None, discount=None):
    matrix = game.chain.matrix if matrix is None else matrix
    discount = game.discount if discount is None else discount
    return game.loss + discount * game.carryover * (matrix @ game.loss)


def only_if(condition):
    """Right, but for a price that is 5% off in the games that meet the condition."""
    return lambda game: pg.Claim(prices=carried(game) * (1.05 if condition(game) else 1))


WRONG = {
    "myopic": lambda game: "myopic",
    "the paper's reduced policy": lambda game: "reduced",
    "the chain transposed": lambda game: at_prices(game, carried(game, game.chain.matrix.T)),
    "no discount": lambda game: at_prices(game, carried(game, discount=1)),
    "the usual discount": lambda game: pg.Claim(prices=carried(game, discount=0.8)),
    "the prior for the next context": lambda game: {
        "prices": carried(game, np.tile(game.chain.prior, (len(game.chain), 1)))
    },
    "a breach costs nothing": lambda game: pg.Claim(values=closed_form(game).values[:, 0]),
    "the mean value": lambda game: closed_form(game).values[:, 0].mean(),
    "a bound that is too low": lambda game: pg.Claim(upper_bound=closed_form(game).values - 1e-4),
    "no attack": lambda game: pg.Claim(
        releases=closed_form(game).releases, attack=np.zeros(len(game.stage.weights))
    ),
    "right values and a wrong policy": lambda game: pg.Claim(
        releases="fixed", values=closed_form(game).values
    ),
    "only above the threshold": lambda game: [
        above_the_threshold(game.stage.at_price(each)) for each in carried(game)
    ],
    "wrong with a rare context": only_if(lambda game: game.chain.prior.min() < 1e-3),
    "wrong with two sensitive contexts": only_if(lambda game: len(game.sensitive) > 1),
    "wrong if no context can repeat": only_if(lambda game: not game.chain.matrix.diagonal().any()),
    "infeasible": lambda game: np.full(len(game.stage.weights), 1.1),
    "raises": lambda game: at_prices(game, carried(game) * (game.discount / game.discount)),
}


@pytest.mark.parametrize("name", WRONG)
def test_each_planted_fault_is_caught_and_shrunk(name):
    found = pg.verify(WRONG[name], **CARRIED).counterexample
    game = found.game
    assert len(game.contexts) <= 3
    assert len(game.stage.weights) <= 4
    assert 0 <= game.carryover <= 1
    assert game.escalation == 0
    assert np.allclose(game.chain.matrix, game.chain.matrix.round(4), rtol=0, atol=1e-12)
    assert found.claimed is None or abs(found.claimed - found.optimal) > 1e-6
    assert not pg.verify(WRONG[name], of=game)
    assert pg.verify(closed_form, of=game)


def test_a_counterexample_names_the_state_and_its_true_figures():
    found = pg.verify(WRONG["myopic"], **CARRIED).counterexample
    assert found.state in found.reason
    game = found.game
    at = [*map(game.where, range(len(game.states)))].index(found.state)
    assert found.claimed == pytest.approx(pg.evaluate(game, "myopic").values.flat[at])
    assert found.optimal == pytest.approx(pg.solve(game).values.flat[at], abs=1e-6)


def test_the_closed_form_passes_with_carryover_and_is_refuted_with_escalation():
    result = pg.verify(closed_form, games=200, **CARRIED)
    assert (result.passed, result.games, len(result.tried)) == (True, 200, 6)
    assert pg.verify(closed_form, escalation=(0, 1), **GAME).counterexample.game.escalation > 0


def by_name(game):
    solved = pg.solve(game, tolerance=1e-8).policy
    return {
        "releases": solved.to_frame(),
        "attack": solved,
        "value": solved.value,
        "values": dict(zip(game.contexts, solved.values, strict=True)),
        "prices": lambda context, breached: solved.prices[game.chain.index(context), int(breached)],
    }


@pytest.mark.parametrize(
    ("formula", "settings"),
    [
        (lambda game: "myopic", {}),
        (lambda game: np.array(pg.solve(game).value), {"contexts": 2}),
        (lambda game: "myopic", {"adversary": "offline", "power": "unlimited", "omega": "paper"}),
        (pg.solve, {"carryover": (0, 2), "escalation": (0, 2), "attack_costs": [2, 1, 1]}),
        (by_name, {"carryover": 0.5, "escalation": (0, 1), "contexts": 3, "discount": (0.5, 0.9)}),
    ],
)
def test_true_formulas_pass(formula, settings):
    assert pg.verify(formula, games=30, **settings, **GAME)


def test_prices_are_aimed_at_the_switches():
    seen = []
    stage = {"weights": [0.5, 0.3, 0.2], "power": 2, "steepness": 10, "threshold": 0.7}
    pg.verify(
        lambda game: seen.extend(carried(game)) or closed_form(game), games=80, **stage, **CARRIED
    )
    prices = np.linspace(1.2, 1.4, 200_001)
    stops = prices[np.argmax(pg.sweep(pg.Stage(**stage), prices).accuracies == 0)]
    offsets = np.array(seen) / stops - 1
    assert ((offsets > 0) & (offsets < 1e-3)).any()
    assert ((offsets < 0) & (offsets > -1e-3)).any()


def test_the_reference_is_never_a_closed_form(monkeypatch):
    monkeypatch.delattr(our_closed_form.WaterFilling, "best")
    assert pg.verify(lambda game: pg.Claim(prices=carried(game)), games=20, **CARRIED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"of": "game", "price": 1}, "sets its own prices"),
        ({"of": "game", "discount": (0, 1)}, "below 1"),
        ({"of": "game", "carryover": 1, "adversary": "offline"}, "offline"),
        ({"of": "game", "over": {"a": 1}}, "cannot use 'over'"),
        ({"of": "game", "omega": np.array([1, 2])}, "omega must be"),
        ({"power": np.array([1, 2])}, "power must be"),
        ({"at_least": 0.1}, "at_least needs an entry for each sensor"),
        ({"weights": 3}, "weights needs an entry for each sensor"),
        ({"of": "games"}, "stage, game or"),
        ({"carryover": (0, 1)}, 'of="game"'),
    ],
)
def test_a_setting_that_does_not_apply_is_refused(options, message):
    with pytest.raises(pg.InputError, match=message):
        pg.verify(closed_form, **options)


def test_a_function_of_a_stage_gets_a_hint():
    with pytest.raises(pg.InputError, match="without --of game"):
        pg.verify(above_the_threshold, of="game")


def test_an_infinite_bound_is_true_and_hides_nothing():
    def claim(releases):
        return lambda game: pg.Claim(releases=releases(game), upper_bound=np.inf)

    assert pg.verify(claim(pg.solve), games=3, **GAME)
    assert "its policy earns" in pg.verify(claim(lambda _: "fixed"), sensors=1, **GAME).why.lower()
