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


@pytest.mark.parametrize("sense", [pyo.maximize, pyo.minimize])
def test_each_sides_gain_in_a_curved_stage_and_in_a_game_of_it(sense):
    """With f = x − x² − x·y + y², the user's reply is (1 − y)/2 and the adversary's x/2."""
    model = pyo.ConcreteModel()
    model.x, model.y = x, y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    sign = 1 if sense is pyo.maximize else -1
    model.payoff = pyo.Objective(expr=sign * (x - x**2 - x * y + y**2), sense=sense)
    stage = pg.declare(model, adversary=[y], moves={"on": 1})
    once = pg.declare(model, adversary=[y])
    gains = pg.deviations(once, [1], against=[0])
    assert (gains.values, gains.user_gain, gains.adversary_gain) == pytest.approx((0, 0.25, 0.25))
    assert pg.evaluate(once, {"x": 1}).value == pytest.approx(-sign * 0.25)
    at_rest = pg.deviations(once, pg.solve(once))
    assert max(at_rest.user_gain, at_rest.adversary_gain) < 1e-6
    gains = pg.deviations(pg.StochasticGame(lambda _: stage, "on", 0.5), {"x": 1}, {"y": 0})
    assert [*gains.user_gain, *gains.adversary_gain] == pytest.approx([0.5, 0.5])


def test_a_big_m_does_not_hide_a_broken_row():
    model = pyo.ConcreteModel()
    model.x, model.on = pyo.Var(bounds=(0, 1)), pyo.Var(domain=pyo.Binary)
    model.needs = pyo.Constraint(expr=model.x <= 1e9 * model.on)
    model.payoff = pyo.Objective(expr=model.x - 0.5 * model.on, sense=pyo.maximize)
    stage = pg.declare(model, adversary=[])
    assert pg.evaluate(stage, {"x": 1, "on": 1}).value == 0.5
    for on in (0, 1e-9):
        with pytest.raises(pg.InputError, match="needs"):
            pg.evaluate(stage, {"x": 1, "on": on})


def test_an_evaluations_policy_is_a_play_of_this_stage_or_another():
    either = [(0.5, [1, 0]), (0.5, [0, 1])]
    first = pg.evaluate(mixed := STAGE.replace(mixed=True), either)
    assert pg.evaluate(mixed, first.policy, first.policy).value == pytest.approx(first.value)
    dearer = mixed.at_price(2)
    assert pg.evaluate(dearer, first.policy).value == pg.evaluate(dearer, either).value
    with pytest.raises(pg.InputError, match="mixed=True"):
        pg.evaluate(STAGE, first.policy)
