"""`derive`: its answers against published ones and numeric solves, its refusals, and its files."""

import copy
import itertools
import math
import os
import pickle
import runpy
import shutil
import subprocess
import time
from dataclasses import replace

import closed_forms as games
import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
import stress_closed_forms as stress
import sympy
from published_formulas import big_match, matrix_game, matrix_value, private_channel

import privgame as pg
from privgame.examples.gallery import information, investment, jamming
from privgame.solvers.symbolic import logic, regions


def alone(payoff, low=0, high=1, **options):
    model = pyo.ConcreteModel()
    model.z = pyo.Var(bounds=(low, high), **options)
    model.payoff = pyo.Objective(expr=payoff(model.z), sense=pyo.maximize)
    return pg.declare(model)


def grid(over, steps):
    axes = [np.linspace(*each, steps).tolist() for each in over.values()]
    return [dict(zip(over, each, strict=True)) for each in itertools.product(*axes)]


def equal(expression, text):
    return sympy.simplify(expression - sympy.S(text)) == 0


@pytest.fixture(scope="module")
def guarding():
    return pg.derive(games.guarding, {"v0": (1, 5), "v1": (1, 5), "v2": 2})


def test_any_two_by_two_game_with_all_its_ties():
    over = dict.fromkeys("abcd", (-1, 1))
    form = pg.derive(matrix_game, over)
    assert form.proved
    assert [str(each.value) for each in form.regions[-1:]] == ["(a*d - b*c)/(a - b - c + d)"]
    assert sorted(str(each.value) for each in form.regions[:-1]) == [*"abcd"]
    for at in grid(over, 3):
        assert form(**at).value == pytest.approx(matrix_value(**at))


def test_a_region_has_its_condition_value_actions_and_binding_rows(guarding):
    (region,) = (each for each in guarding.regions if each.actions["x[v2]"] == 0)
    assert equal(region.value, "v0*v1/(v0 + v1)")
    assert equal(region.actions["y[v0]"], "v1/(v0 + v1)")
    assert region.binding == ("guards", "one", "x[v2] ≥ 0", "y[v2] ≥ 0")
    assert region.condition.is_Relational
    assert region.condition.subs({"v0": 5, "v1": 5})
    assert not region.condition.subs({"v0": 3, "v1": 5})
    assert guarding.value.subs({"v0": 5, "v1": 5}) == sympy.Rational(5, 2)
    assert pickle.loads(pickle.dumps(guarding))(v0=5, v1=5).value == 2.5


def test_a_form_is_a_formula_that_verify_proves(guarding):
    over = {"v0": (1, 5), "v1": (1, 5), "v2": 2}
    assert pg.verify(guarding, of=games.guarding, over=over, games=20).verdict == "proved"


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ({"v0": 6, "v1": 1}, "v0 must"),
        ({"v0": 2}, "needs 'v1'"),
        ({"v0": 2, "v1": 2, "v2": 3}, "not derived for"),
        ({"v0": 2, "v1": 2, "v3": 3}, "no parameter 'v3'"),
    ],
)
def test_a_form_answers_only_for_what_was_derived(guarding, at, message):
    with pytest.raises(pg.InputError, match=message):
        guarding(**at)


def test_gordon_and_loeb():
    form = pg.derive(investment.build, {"loss": (1, 20), "productivity": (0.1, 2)})
    assert form.proved
    assert len(form.regions) == 2
    assert form(loss=10, productivity=1).release["z"] == pytest.approx(math.sqrt(6) - 1, abs=1e-15)
    assert form(loss=1, productivity=0.1).release["z"] == 0


def test_both_players_water_fill():
    form = pg.derive(jamming.build, {"power": (0.1, 4), "jammer": (0, 3)})
    claim = form(power=2, jammer=1)
    assert (form.proved, len(form.regions)) == (True, 6)
    assert claim.value == pytest.approx(2 * math.log(104 / 51) + math.log(52 / 45), abs=1e-14)
    assert claim.attack == pytest.approx({"y[0]": 0.65, "y[1]": 0.35, "y[2]": 0})


def test_the_least_leak_down_to_no_distortion():
    form = pg.derive(information.build, {"distortion": (0, 0.75)})
    assert form.proved
    values = [form(distortion=each).value for each in (0, 0.1, 0.6)]
    assert values == pytest.approx([math.log(2), information.formula(0.1), 0])


def test_randomised_response_for_listed_sizes():
    form = pg.derive(private_channel, {"epsilon": (0, 3), "size": [2, 3]})
    assert form.proved
    for size in (2, 3):
        assert equal(form.value.subs("size", size), f"exp(epsilon)/(exp(epsilon) + {size - 1})")
        assert form(epsilon=1, size=size).value == pytest.approx(math.e / (math.e + size - 1))


def test_the_big_match_over_its_discount():
    form = pg.derive(big_match, {"discount": (0, 0.99)})
    assert form.proved
    assert equal(form.value, "1/(2 - 2*discount)")
    assert pg.evaluate(big_match(0.5), form(discount=0.5).releases).value == pytest.approx(1)
    with pytest.raises(pg.InputError, match="discounted or ends, at discount=1"):
        pg.derive(big_match, {"discount": (0, 1)})


@pytest.mark.parametrize("horizon", [None, 2])
def test_a_parameter_in_the_moves(horizon):
    def build(stay):
        def stage(state):
            model = pyo.ConcreteModel()
            model.x, model.y = x, y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
            model.cost = pyo.Objective(expr=2 * x * y + (1 - x) * (1 - y))
            return pg.declare(model, adversary=[y], moves={state: stay * x * y})

        return pg.StochasticGame(stage, "start", 1, horizon, may_end=True)

    form = pg.derive(build, {"stay": (0, 0.9)})
    assert form.proved
    for stay in (0, 0.4, 0.9):
        assert form(stay=stay).value == pytest.approx(pg.solve(build(stay)).value, abs=1e-5)


@pytest.mark.parametrize(("power", "prices"), [(2, (0, 5)), ("unlimited", (-1, 3))])
def test_the_papers_closed_form(power, prices):
    form = pg.derive(games.paper, {"price": prices, "power": power})
    assert form.proved
    assert "Otherwise:" in str(form)
    for price in np.linspace(*prices, 41).tolist():
        stage, claim = games.paper(price, power), form(price=price)
        best = pg.solve(stage, "closed-form").value
        assert claim.value == pytest.approx(best, abs=1e-12)
        assert stage.payoff(claim.release) == pytest.approx(best, abs=1e-12)
        conceded = pg.evaluate(stage, claim.release, against=claim.attack).value
        assert conceded == pytest.approx(best, abs=1e-12)
        assert float(form.value.subs("price", price)) == pytest.approx(best, abs=1e-9)


def test_the_settings_of_the_papers_stage_may_be_symbols():
    def build(power, fee):
        stage = pg.Stage({"gps": 3, "wifi": 1}, power, at_most={"wifi": 0.5}, min_accuracy=0.8)
        return stage.replace(price=2, attack_fees={"gps": fee}, attack_costs=[2, 1])

    form = pg.derive(build, over := {"power": (0, 1), "fee": 0.5})
    assert form.proved
    assert not [*stress.faults(form, build, [over | {"power": each} for each in (0, 0.1, 0.5, 1)])]


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_random_families_against_numeric_solves(seed):
    assert stress.check(seed, count=3) == ("proved", "")


def in_cvxpy(a, b):
    x, y = cp.Variable(2, nonneg=True), cp.Variable(2, bounds=[0, 1 + b])
    weight = cp.Parameter(value=np.sqrt(a))
    payoff = x @ np.array([[a, 1], [0, b]]) @ y + weight**2 * cp.sum_squares(x)
    return pg.declare(cp.Problem(cp.Minimize(payoff), [cp.sum(x) == 1, cp.sum(y) == 1]), [y])


def with_params(a, b):
    assert a > 0
    model, losses = pyo.ConcreteModel(), np.array([a, b]) / (1 + np.array([a, b]).sum())
    model.loss = pyo.Param([0, 1], initialize=dict(enumerate(losses)), within=pyo.NonNegativeReals)
    model.cap = pyo.Param(initialize=min(b, 5), mutable=True)
    model.x = pyo.Var([0, 1], bounds=(0, model.cap))
    model.y = pyo.Var(bounds=(0, 1))
    model.sum = pyo.Constraint(expr=pyo.inequality(0, model.x[0] + model.x[1], a))
    kept = model.loss[0] * model.x[0] * model.y + model.loss[1] * model.x[1] * (1 - model.y)
    model.kept = pyo.Objective(expr=kept, sense=pyo.maximize)
    return pg.declare(model, adversary=model.y)


@pytest.mark.parametrize(
    "build",
    [
        in_cvxpy,
        with_params,
        lambda a, b: games.square(lambda x, y: b * x * y - y / 2 - abs(x - a / 2)),
        lambda a, b: games.square(lambda x, y: -y * pyo.exp(-a * x) - b * x + y / 4),
        lambda a, b: games.square(lambda x, y: b * pyo.sqrt(x) - a * x + y),
        lambda a, b: games.square(lambda x, y: -b / (a * x + 1) ** 2 - x + y),
    ],
    ids=["CVXPY", "Params and arrays", "a kink", "exp", "a root", "a cube root"],
)
def test_builds_as_people_write_them(build):
    form = pg.derive(build, over := {"a": (0.5, 2), "b": (0, 2)})
    assert form.proved
    assert not [*stress.faults(form, build, grid(over, 3))]


def swallowing(a):
    try:
        a = math.sqrt(a)
    except Exception:
        a = 1
    return alone(lambda z: a * z)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda a: alone(lambda z: math.exp(a) * z),
            r"into a float on line \d+ of test_closed_forms",
        ),
        (swallowing, "into a float"),
        (lambda a: alone(lambda z: (2 if a == 0.3 else 1) * z), r"asks whether Eq\(a, 3/10\)"),
        (lambda a: alone(lambda z: {0.3: 2}.get(a, 1) * z), "looks a up"),
        (lambda a: alone(lambda z: round(a) * z), "whole number"),
        (lambda a: alone(lambda z: (1 + isinstance(a, float)) * z), "differs between numbers and"),
        (lambda a: alone(lambda z: (a - 1.999) * z**2), "not proved that the payoff is concave"),
        (lambda a: alone(lambda z: pyo.log(z + 1.999 - a)), "stays inside its function's domain"),
        (lambda a: alone(lambda z: a * z, within=pyo.Integers), "integer variables"),
        (lambda a: alone(lambda z: abs(z - a)), "never a gain"),
        (lambda a: alone(lambda z: (a - 1) * pg.sigmoid(4 * z - 2)), "changes sign"),
        (lambda a: alone(lambda z: a * z, low=3, high=2 + a / 9), "there is no game"),
        (lambda a: pg.Stage(price=a, mixed=True), "mixed stage with a sigmoid"),
        (lambda a: pg.Stage(price=a, mixed="no"), "mixed must"),
        (lambda a: pg.Stage(price=a, max_leak=0.5), "with 'max_leak'"),
        (lambda a: pg.Game(pg.Chain.fit([*"abab"]), ["a"], omega=a), "A Game is not read"),
        (lambda a: undefined_name, r"NameError.* on line \d+"),  # noqa: F821
        (lambda a: alone(lambda z: pg.sigmoid(9 * z - 2) + pg.sigmoid(5 * z - 4)), "one sigmoid"),
        (lambda a: pg.StochasticGame(lambda _: alone(abs), 0, discont=a), "argument 'discont'"),
        (lambda a: range(a), "list the values of an integer"),
        (lambda a: a, "returned a"),
        (lambda b: b, "needs 'b'"),
    ],
)
def test_what_it_cannot_take_is_refused_by_name(build, message):
    with pytest.raises(pg.InputError, match=message):
        pg.derive(build, {"a": (0, 2)})


def test_an_incomplete_form_says_so():
    form = pg.derive(lambda a: alone(lambda z: a * pyo.log(1 + z) - pyo.exp(z)), {"a": (0, 4)})
    assert not form.proved
    assert form.share == pytest.approx(0.25, abs=0.02)
    assert "no closed form was found" in form.why
    assert f"{form.share:.1%} of sampled points" in str(form)
    with pytest.raises(pg.InputError, match="No region holds"):
        form(a=2)


def test_a_tiny_part_with_no_game_is_found():
    form = pg.derive(lambda a: alone(lambda z: z, low=1e-9, high=a), {"a": (0, 1)})
    assert not form.proved
    assert "there is no game" in form.why


def cancelled_in_cvxpy(a):
    z = cp.Variable(name="z", bounds=[0, 1])
    return pg.declare(cp.Problem(cp.Maximize((a - 0.3) * (z / (a - 0.3)))))


@pytest.mark.parametrize(
    "build",
    [
        lambda a: alone(lambda z: (a - 0.3) / (a - 0.3) * z),
        lambda a: alone(lambda z: (a - 0.3) * (z / (a - 0.3))),
        lambda a: alone(lambda z: z + pyo.sqrt((a - 0.3) ** 2 - 1e-12) ** 2 - (a - 0.3) ** 2),
        cancelled_in_cvxpy,
    ],
    ids=["in Python", "in Pyomo", "a root in Pyomo", "in CVXPY"],
)
def test_a_point_with_no_game_is_not_covered_though_the_algebra_cancels(build):
    form = pg.derive(build, {"a": (0, 1)})
    assert not form.proved
    assert "own numbers are undefined" in form.why
    assert form(a=0.5).value == pytest.approx(1)
    with pytest.raises(pg.InputError, match="No region holds"):
        form(a=0.3)
    assert pg.derive(build, {"a": (0.5, 1)}).proved


def test_a_region_that_sampling_misses_is_found():
    form = pg.derive(lambda a: alone(lambda z: (1e-18 - (a - 0.3) ** 2) * z), {"a": (0, 1)})
    assert form.proved
    assert [form(a=each).release["z"] for each in (0.29, 0.3, 0.31)] == [0, 1, 0]


@pytest.mark.parametrize("fault", ["formula", "condition"])
def test_a_planted_fault_in_the_algebra_is_not_proved(monkeypatch, fault):
    solve, tiny = regions.solve, sympy.Rational(1, 10**60)
    if fault == "formula":
        monkeypatch.setattr(
            regions, "solve", lambda *given: {k: v + tiny for k, v in solve(*given).items()}
        )
    else:
        monkeypatch.setattr(regions, "simplified", lambda *_: sympy.true)
    with pytest.raises(pg.InputError, match="could not be proved"):
        pg.derive(games.quadratic, {"gain": (0.5, 4), "coupling": (0.5, 2)})


def test_the_time_limit_stops_the_work(tmp_path):
    def endless(a):
        (tmp_path / "pid").write_text(str(os.getpid()))
        time.sleep(600)

    form = pg.derive(endless, {"a": (0, 1)}, time_limit=1)
    assert (form.proved, form.why, form.share) == (False, "The time ran out.", 0)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_the_python_function_stands_alone(guarding, tmp_path):
    guarding.save(tmp_path)
    assert "privgame" not in guarding.to_python().split('"""', 4)[-1]
    function = runpy.run_path(tmp_path / "closed_form.py")["closed_form"]
    # Both pairs lie on a border, where rounding decides.
    for at in [*grid(guarding.ranges, 5), {"v0": 10 / 3, "v1": 5}, {"v0": 1.2, "v1": 3}]:
        assert function(**at)["value"] == pytest.approx(guarding(**at).value)
    with pytest.raises(ValueError, match="v0 must lie between"):
        function(v0=0, v1=1)


def partly_undefined():
    """Conditions that SymPy would simplify, with a point where that changes them, and the truth."""
    a = sympy.Symbol("a")
    above, below = 1 / a >= 0, 1 / a < 0
    return [
        (logic.negation(above), 0, True),
        (logic.any_of([above, below]), 0, False),
        (logic.any_of([logic.negation(sympy.log(a + 2) < 9), below]), -2, True),
        (logic.negation(sympy.sqrt(a) >= 1), -1, True),
        (logic.negation(sympy.cbrt(a) >= 1), -1, True),
        (sympy.Eq(1 / a, 1 / a, evaluate=False), 0, False),
    ]


@pytest.mark.parametrize(("condition", "at", "holds"), partly_undefined(), ids=str)
def test_an_undefined_relation_stays_false_wherever_a_form_goes(condition, at, holds):
    form = pg.derive(lambda a: alone(lambda z: z + a), {"a": (-2, 2)})
    (case,), (region,) = form.cases, form.cases[0].regions
    both = replace(region, condition=condition, value=sympy.S(7)), region
    form = replace(form, cases=(case._replace(regions=both),))
    exec(form.to_python(), space := {})
    found = [space["closed_form"](a=at)["value"]]
    found += [each(a=at).value for each in (pickle.loads(pickle.dumps(form)), copy.deepcopy(form))]
    assert found == [7 if holds else 1 + at] * 3
    assert copy.copy(pg.Case({}, condition, {}, {})).condition == condition
    assert pickle.loads(pickle.dumps(pg.Case({}, condition, {}, {}))).condition == condition


def test_the_map_numbers_the_regions(guarding):
    ax = pg.plots.regions(guarding)
    for label in ax.texts:
        region = guarding.regions[int(label.get_text()) - 1]
        assert region.condition.subs(dict(zip(guarding.ranges, label.xy, strict=True)))
    assert len(ax.texts) == len(guarding.regions)
    assert pg.plots.regions(guarding, at={"v1": 3}).get_ylabel() == "value"


@pytest.fixture(scope="module")
def oddly_named():
    def build(math, slack, π_1, label):
        model, names = pyo.ConcreteModel(), [r"\input{x}$%", "<b>é日", "a_b^"]
        model.x = pyo.Var(names, bounds=(0, np.sqrt(slack)))
        model.add_component("50% & #1", pyo.Constraint(expr=sum(model.x.values()) <= math))
        model.gain = pyo.Objective(expr=π_1 * sum(model.x.values()), sense=pyo.maximize)
        return pg.declare(model)

    return pg.derive(build, {"math": (1, 5), "slack": (1, 2), "π_1": (1, 2), "label": ["}'", "$"]})


def test_users_names_stay_text(oddly_named):
    assert "<b>" not in oddly_named._repr_markdown_()
    assert r"\input{" not in oddly_named.to_latex()
    exec(oddly_named.to_python(), space := {})
    assert space["closed_form"](math=5, slack=1, π_1=2, label="}'")["value"] == 6


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(oddly_named, guarding, tmp_path):
    for form in (oddly_named, guarding):
        (tmp_path / "form.tex").write_text(form.to_latex(), encoding="utf-8")
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "form.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1500:]


def test_the_command(cli, tmp_path):
    shutil.copy(investment.__file__, tmp_path / "closed_form.py")
    arguments = ["derive", "closed_form.py:build", "--over", "loss=1:20"]
    assert "would overwrite" in cli(*arguments, "-o", ".", status=2).stderr
    document = cli(*arguments, "--over", "productivity=1,2", "-o", "out", "--json").json
    assert (document["proved"], len(document["regions"])) == (True, 3)
    value = sympy.S(document["value"]).subs({"loss": 10, "productivity": 1})
    assert float(value) == pytest.approx(7 - 2 * math.sqrt(6))
    assert all((tmp_path / each).stat().st_size for each in document["files"])
    assert "Not proved" in cli(*arguments, "--time-limit", "0.001", status=1).stdout
