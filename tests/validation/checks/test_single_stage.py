"""`evaluate` and `simulate` on one stage."""

import pyomo.environ as pyo
import pytest

import privgame as pg

STAGE = pg.Stage({"gps": 0.6, "wifi": 0.4}, power=1, price=0.5, release_costs=[0.1, 0])
ALL_IN = pg.sigmoid(3) - 0.1


def declared(sense=pyo.maximize, mixed=False):
    model = pg.program(STAGE, "maxmin")
    if sense is pyo.minimize:
        model.payoff.expr, model.payoff.sense = -model.payoff.expr, sense
    return pg.declare(model, adversary=[model.y], mixed=mixed)


@pytest.mark.parametrize(
    ("stage", "action", "sign"),
    [
        (STAGE, {"gps": 1, "wifi": 1}, 1),
        (declared(), {"x[gps]": 1, "x[wifi]": 1}, 1),
        (declared(pyo.minimize), [1, 1], -1),
    ],
)
def test_an_action_against_its_worst_attack_and_a_given_one(stage, action, sign):
    worst, best = pg.evaluate(stage, action), pg.solve_stage(stage)
    assert worst.value == pytest.approx(sign * (ALL_IN - 0.5 * 0.6))
    assert worst.actions == {"x[gps]": 1, "x[wifi]": 1, "y[gps]": 1, "y[wifi]": 0}
    assert worst.regret == pytest.approx(sign * (best.value - worst.value))
    assert worst.regret > 0
    assert pg.evaluate(stage, action, [0, 1]).value == pytest.approx(sign * (ALL_IN - 0.5 * 0.4))
    assert pg.evaluate(stage, best, against=best).value == pytest.approx(best.value)
    low, high = pg.simulate(stage, best).interval
    assert low <= best.value <= high < low + 1e-9
    assert pg.explain(best) == pg.explain(stage)


def test_the_adversary_does_not_see_a_draw():
    either = [(0.5, [1, 0]), (0.5, [0, 1])]
    expected = (pg.sigmoid(-1) - 0.1 + pg.sigmoid(-3)) / 2 - 0.5 * 0.3
    assert pg.evaluate(declared(mixed=True), either).value == pytest.approx(expected)
    played = pg.simulate(declared(mixed=True), either)
    assert abs(played.value - expected) < 4 * played.standard_error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((declared(), [(0.5, [1, 0]), (0.5, [0, 1])]), "needs a stage with mixed=True"),
        ((declared(), {"x[gps]": 1}), "without the variables 'x.wifi.'"),
        ((STAGE, [1, 2]), "user's play has an infeasible release"),
        ((STAGE, [1, 1], [1, 1]), "adversary's play has an infeasible attack"),
        (("game", [1, 1]), "takes a stage or a game"),
    ],
)
def test_a_play_that_is_not_allowed_is_named(arguments, message):
    with pytest.raises(pg.InputError, match=message):
        pg.evaluate(*arguments)
