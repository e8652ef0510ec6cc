"""Formulas for the gallery's games. Each right one is derived by hand, in its docstring."""

import functools
import math
import pkgutil
import re
import subprocess
import sys

import numpy as np
import pyomo.environ as pyo
import pytest
import sympy

import privgame as pg
from privgame.examples.formula import above_the_threshold, water_filling
from privgame.examples.game_formula import closed_form

PATIENT = {"time_limit": 600, "prove": False}
WEIGHTS = [0.5, 0.3, 0.2]


def gallery(reference):
    return pkgutil.resolve_name(f"privgame.examples.gallery.{reference}")


def stage_value(weights, power, price):
    stage = pg.Stage(weights, power, price)
    return stage.payoff(water_filling(stage))


def paper(power, price, rule=water_filling):
    return pg.Claim(release=rule(pg.Stage(WEIGHTS, power, price)))


def apps(map_share, price, antenna=True):
    """At these low prices everything is released, and the adversary takes GPS and Wi-Fi."""
    quality = map_share * pg.sigmoid(4) + (1 - map_share) * pg.sigmoid(6)
    return quality - price * (0.8 if antenna else 1)


def hidden(first, second):
    return gallery("hidden_context:build")((0.5, 0.5), (first, second), (1.0,), 1)


def each_alone(first, second):
    """An adversary who can attack everything has nothing to gain from seeing the context."""
    return (stage_value([1], 1, first) + stage_value([1], 1, second)) / 2


def two_places(budget, home):
    return gallery("location_privacy:build")(budget, (home, 1 - home), 2)


def short_day(bars):
    return gallery("battery:game")(bars, hours=2)


def night(bars):
    """Two hours at the night's price. With a second bar, the first hour cannot end the day."""
    return 2 * stage_value(WEIGHTS, 1, 0.4)


PAPER = gallery("paper_stage:build"), {"power": (0, 3), "price": (0, 3)}
APPS = (
    functools.partial(gallery("two_apps:build"), power=3),
    {"map_share": (0.3, 0.7), "price": (0, 0.005)},
)
HIDDEN = hidden, {"first": (0, 2), "second": [0.3, 1.0]}
PLACES = two_places, {"budget": (0, 1), "home": (0.05, 0.95)}
budget, home = sympy.symbols("budget home")
RARER = sympy.Min(home, 1 - home)

RIGHT = {
    "the paper's stage": (paper, *PAPER),
    "two apps": (apps, *APPS),
    "a hidden context": (each_alone, *HIDDEN),
    # The adversary can believe the report, or always guess the likelier place.
    "two places": (sympy.Piecewise((budget, budget < RARER), (RARER, True)), *PLACES),
    "a battery": (night, short_day, {"bars": [2, 3]}),
}
WRONG = {
    "only above the threshold": (
        lambda power, price: paper(power, price, lambda stage: above_the_threshold(stage) > 0),
        *PAPER,
    ),
    "whole powers": (lambda power, price: paper(math.ceil(power), price), *PAPER),
    "no shared antenna": (lambda map_share, price: apps(map_share, price, False), *APPS),
    "the mean price": (lambda first, second: stage_value([1], 1, (first + second) / 2), *HIDDEN),
    "home taken for the rarer": (sympy.Min(budget, home), *PLACES),
    "a switch slightly late": (
        sympy.Piecewise((budget, budget < RARER + 2e-4), (RARER, True)),
        *PLACES,
    ),
    "a branch missing": (sympy.Piecewise((budget, budget < RARER)), *PLACES),
    "a battery that never dies": (night, short_day, {"bars": [3, 2, 1]}),
    "a policy that spends freely": (
        lambda bars: pg.Claim(releases=lambda state: [1, 1, 1]),
        short_day,
        {"bars": [1]},
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_the_right_formulas_pass(name):
    formula, build, over = RIGHT[name]
    result = pg.verify(formula, of=build, over=over, games=60, **PATIENT)
    assert result, result


@pytest.mark.parametrize("name", WRONG)
def test_each_wrong_formula_is_caught_and_shrunk(name):
    formula, build, over = WRONG[name]
    found = pg.verify(formula, of=build, over=over, **PATIENT).counterexample
    assert found.parameters.keys() == over.keys()
    assert "raised" not in found.reason
    assert all(float(f"{each:.4g}") == each for each in found.parameters.values())
    again = pg.verify(formula, of=build, over=found.parameters)
    assert (again.passed, again.games) == (False, 1)


def priced(price, power=2, sensors=3):
    return pg.Stage([1] * sensors, power, price)


def value_of(price, power=2, sensors=3):
    return pg.solve_stage(priced(price, power, sensors)).value


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("scan_sees_it", [True, False])
def test_a_hundredth_of_one_range_is_never_missed(seed, scan_sees_it):
    """A policy that is a function has no numbers to scan, so the samples alone must catch it."""
    start = np.random.default_rng(seed).uniform(0, 1.98)
    over = {"price": (0, 2), "power": (0.5, 3), "sensors": [2, 3]}

    class Opaque:
        def __init__(self, stated):
            self.release, self.upper_bound = None, stated

    def formula(price, power, sensors):
        stated = value_of(price, power, sensors) - 1e-4 * (start < price < start + 0.02)
        return stated if scan_sees_it else Opaque(stated)

    result = pg.verify(formula, of=priced, over=over, seed=seed, games=220, **PATIENT)
    assert start < result.counterexample.parameters["price"] < start + 0.02


def test_the_optimums_own_changes_of_regime_are_closed_in_on():
    seen = []

    def build(budget):
        seen.append(budget)
        return two_places(budget, 0.3137)

    result = pg.verify(
        lambda budget: {"upper_bound": 1.0}, of=build, over={"budget": (0, 1)}, games=240, **PATIENT
    )
    offsets = np.array(seen) - 0.3137
    assert offsets[offsets > 0].min() < 1e-4
    assert offsets[offsets < 0].max() > -1e-4
    assert result.untried["budget"] < 0.01


def test_a_family_of_whole_games(four_places):
    def build(carryover, escalation):
        return four_places.replace(carryover=carryover, escalation=escalation)

    def formula(**parameters):
        return closed_form(build(**parameters))

    assert pg.verify(formula, of=build, over={"carryover": (0, 1), "escalation": 0}, games=20)
    found = pg.verify(formula, of=build, over={"carryover": (0, 1), "escalation": [0, 1]})
    assert found.counterexample.parameters["escalation"] == 1


def test_a_minimised_objective_is_judged_in_its_own_sense():
    def build(a):
        model = pyo.ConcreteModel()
        model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
        model.loss = pyo.Objective(expr=a * (1 - model.x) + model.x * model.y)
        return pg.declare(model, adversary=[model.y])

    search = functools.partial(pg.verify, of=build, over={"a": (0, 2)}, games=30)
    assert search(lambda a: pg.Claim({"x": float(a > 1)}, min(a, 1), {"y": 1}))
    found = search(lambda a: {"x": 0}).counterexample
    assert (found.parameters, found.claimed, found.optimal) == ({"a": 2}, 2, 1)
    assert not search(lambda a: -min(a, 1))


def test_sympy_has_a_value_where_floats_fail():
    price = sympy.Symbol("price")
    stated = pg.sigmoid(3) - 2 / 3 * price + 1 / (1 + sympy.exp(1000 * (1 + price)))
    search = functools.partial(pg.verify, of=priced, over={"price": {0, 0.1, 0.2}})
    assert search(stated)
    assert search(sympy.Lambda(price, stated))
    assert "not a real number" in search(sympy.I * (price - 1)).counterexample.reason


def test_each_listed_value_is_tried_before_the_combinations():
    def formula(price, sensors):
        return value_of(price, sensors=sensors) + (price == 77)

    over = {"price": range(100), "sensors": range(1, 9)}
    found = pg.verify(formula, of=priced, over=over, games=130).counterexample
    assert found.parameters == {"price": 77, "sensors": 1}


def test_a_slow_family_still_covers_its_range(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])

    def slow(price):
        now[0] += 0.5
        return priced(price)

    search = functools.partial(
        pg.verify, lambda: {"upper_bound": 1}, of=slow, over={"price": (0, 2)}, prove=False
    )
    assert search().untried["price"] < 0.01
    assert "with no trial in" in repr(search(time_limit=5))


def test_values_with_no_game_are_skipped_and_counted():
    def build(floor):
        return pg.Stage(price=0, at_most=[0.5] * 3, min_accuracy=floor)

    result = pg.verify(lambda floor: pg.sigmoid(-2), of=build, over={"floor": [0, 0.5, 0.9]})
    assert (result.passed, result.games, result.skipped) == (True, 2, 1)
    nothing = pg.verify(lambda floor: 0, of=build, over={"floor": (0.6, 1)}, games=3)
    assert (nothing.verdict, bool(nothing), nothing.games) == ("inconclusive", False, 0)
    assert "cannot all hold" in nothing.gaps[0]


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (value_of, {}, "Say which parameters"),
        (value_of, {"over": {"price": 1, "powre": 1}}, "Did you mean 'power'"),
        (value_of, {"over": {"power": 1}}, "needs 'price'"),
        (value_of, {"over": {"price": (2, 1)}}, "backwards"),
        (value_of, {"over": {"price": (1, 2, 3)}}, "in a list"),
        (value_of, {"over": {"price": 1, "sensors": (2, 5)}}, "list the values"),
        (value_of, {"over": {"price": 1}, "power": 2}, "cannot use 'power'"),
        (water_filling, {"over": {"price": 1}}, "formula needs 'stage'"),
        (sympy.Symbol("cost"), {"over": {"price": 1}}, "formula needs 'cost'"),
    ],
)
def test_a_mismatch_is_explained(formula, options, message):
    with pytest.raises(pg.InputError, match=message):
        pg.verify(formula, of=priced, **options)


def test_sympy_is_not_imported_for_a_plain_formula():
    code = "pg.verify(lambda price: 0, of=lambda price: pg.Stage(price=price), over={'price': 1})"
    script = f"import sys, privgame as pg; {code}; assert 'sympy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def targets(losses, guards):
    model, each = pyo.ConcreteModel(), range(len(losses))
    model.x, model.y = pyo.Var(each, bounds=(0, 1)), pyo.Var(each, bounds=(0, 1))
    model.guards = pyo.Constraint(expr=sum(model.x.values()) <= guards)
    model.one = pyo.Constraint(expr=sum(model.y.values()) == 1)
    model.loss = pyo.Objective(expr=sum(losses[i] * (1 - model.x[i]) * model.y[i] for i in each))
    return pg.declare(model, adversary=[model.y])


@pytest.mark.parametrize("unit", [1e-9, 1e-7, 1, 1e4, 1e12])
@pytest.mark.parametrize("over_time", [False, True])
def test_a_search_gives_the_same_verdict_in_any_units(unit, over_time):
    losses = unit * np.array([5, 3, 2])

    def build(guards):
        stage = targets(losses, guards)
        return pg.StochasticGame(lambda _: stage, "once") if over_time else stage

    def verdict(factor):
        def formula(guards):
            return factor * (3 - guards) / (1 / losses).sum()

        return pg.verify(formula, of=build, over={"guards": (1, 2)}, games=6, **PATIENT).verdict

    assert [*map(verdict, (1 + 1e-8, 1 + 1e-4, 2))] == ["unrefuted", "refuted", "refuted"]


def capped(most, bug=False):
    def state(name):
        model = pyo.ConcreteModel()
        model.x = pyo.Var(bounds=(0, most))
        model.cap = pyo.Constraint(expr=model.x >= 2 * most - 0.6)
        payoff = model.x - (misspelt if bug and most > 0.55 else 0)  # noqa: F821
        model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)
        return pg.declare(model, adversary=[], moves={name: 1})

    return pg.StochasticGame(state, "on", discount=0.5)


def test_a_bug_in_the_build_is_shown_with_its_line():
    with pytest.raises(pg.InputError, match=r"NameError.*misspelt.* line \d+ of test_family"):
        pg.verify(lambda most: 2 * most, of=capped, over={"most": (0.5, 2), "bug": True})


def test_a_search_of_too_little_is_inconclusive_and_says_where_and_why():
    result = pg.verify(lambda most: 2 * most, of=capped, over={"most": (0.5, 2)}, games=5)
    assert (result.verdict, bool(result), result.counterexample) == ("inconclusive", False, None)
    (gap,) = result.gaps
    assert re.match(r"No game for most from 0\.6\d* to 2: .*cap", gap)
    assert pg.verify(lambda most: 2 * most, of=capped, over={"most": (0, 0.7)}, games=30)


def test_an_attack_in_a_game_with_a_saddle_point_must_be_an_equilibrium_strategy():
    """Every attack is a best answer to the optimal coverage, and only one holds the user."""

    def verdict(attack):
        stated = dict(zip(["x[0]", "x[1]", "y[0]", "y[1]"], [0.75, 0.25, *attack], strict=True))
        return pg.verify(lambda: stated, of=targets, over={"losses": [(3, 1)], "guards": 1})

    assert verdict([0.25, 0.75]).verdict == "proved"
    assert "no equilibrium strategy" in verdict([0.3, 0.7]).why


def test_a_solvers_own_actions_pass_in_a_curved_family():
    build = gallery("contest:build")

    def solved(defence):
        return pg.solve(build(defence)).actions

    assert pg.verify(solved, of=build, over={"defence": (1, 3)}, games=8, **PATIENT)


def in_clinic(**settings):
    chain = pg.Chain([[0.7, 0.3], [0.4, 0.6]], ["home", "clinic"])
    return pg.Game(chain, "clinic", WEIGHTS, by_context={"clinic": settings})


def test_the_settings_of_every_context_are_part_of_the_build():
    def search(build):
        return pg.verify(lambda: {"upper_bound": 5}, of=build, over={"floor": [0.1, 0.2, 0.9]})

    def constrained(floor):
        def rule(model):
            if floor > 0.5:
                raise pg.InputError("The floor is too high.")
            return model.accuracy >= floor

        return in_clinic(constraints=[pg.Constraint("floor", rule)])

    def misspelt(floor):
        return in_clinic(constraints=[pg.Constraint("floor", lambda model: model.acuracy >= floor)])

    (gap,) = search(lambda floor: in_clinic(at_most=[0.5] * 3, min_accuracy=floor)).gaps
    assert "cannot all hold" in gap
    assert search(constrained).gaps == ("No game for floor=0.9: The floor is too high.",)
    with pytest.raises(pg.InputError, match=r"floor=0.1 .*acuracy.* line \d+ of test_family"):
        search(misspelt)


@pytest.mark.parametrize("part", ["number", "value", "release", "listed"])
def test_an_imaginary_part_is_a_fault(part):
    def formula(price):
        stage, i = priced(price), np.complex128(1j)
        release = water_filling(stage)
        value = stage.payoff(release) + i
        replies = {"number": value, "value": pg.Claim(value=value), "release": release + i}
        return replies.get(part, list(release + i))

    assert pg.verify(formula, of=priced, over={"price": (0, 1)}, games=5).verdict == "refuted"


def test_a_stage_and_a_policy_take_no_imaginary_part(four_places):
    for call in (
        lambda: pg.Stage(price=np.complex128(1 + 1j)),
        lambda: pg.Stage(np.array([1, 1j + 1])),
        lambda: pg.evaluate(four_places, np.ones(3) + 1j),
    ):
        with pytest.raises(pg.InputError):
            call()


def test_a_formula_that_computes_in_complex_numbers_is_scanned():
    def release(price):
        return water_filling(priced(price)) * (not 0.3101 < price < 0.3121) + 0j

    found = pg.verify(release, of=priced, over={"price": (0, 1)}, games=40, **PATIENT)
    assert 0.3101 < found.counterexample.parameters["price"] < 0.3121


@pytest.mark.parametrize("width", [0.001, 0.002, 0.0025, 0.003, 0.0035, 0.004])
def test_two_jumps_close_together_do_not_hide_each_other(width):
    def release(price):
        return water_filling(priced(price)) * (not 0.3101 < price < 0.3101 + width)

    assert not pg.verify(release, of=priced, over={"price": (0, 1)}, games=40, **PATIENT)
