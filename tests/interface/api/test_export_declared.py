"""Files for the stages that the paper's programs cannot hold, solved by other solvers."""

import json
import re
import shutil
import subprocess

import highspy
import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import privgame as pg
from privgame.examples.gallery import (
    battery,
    contest,
    information,
    investment,
    jamming,
    location_privacy,
    paper_game,
    search,
    two_apps,
)

THREE = {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}


def by_highs(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("mip_rel_gap", 1e-6)
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    highs.run()
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getObjectiveValue()


def by_glpk(path):
    kind, report = "--lp" if path.suffix == ".lp" else "--freemps", path.with_suffix(".out")
    subprocess.run(["glpsol", kind, path, "-o", report], check=True, capture_output=True)
    return float(re.search(r"OPTIMAL\nObjective:.* = (\S+)", report.read_text())[1])


def by_cbc(path):
    report = path.with_suffix(".out")
    said = subprocess.check_output(["cbc", path, "solve", "solution", report], text=True)
    assert not re.search(r"[1-9]\d* errors|###", said), said
    return float(re.match(r"Optimal - objective value (\S+)", report.read_text())[1])


def by_scip(path, nodes=-1):
    scip = pytest.importorskip("pyscipopt").Model()
    scip.hideOutput()
    scip.readProblem(str(path))
    scip.setParam("limits/absgap", 1e-6)
    scip.setParam("limits/nodes", nodes)
    scip.optimize()
    return scip.getObjVal()


def needing(program, *arguments):
    missing = pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")
    return pytest.param(*arguments, marks=missing)


def random_stage(seed, sigmoids=1, sense=pyo.minimize):
    """An adversary with every kind of row, bounds away from 0, and names that are ours or LP's."""
    random, model = np.random.default_rng(seed), pyo.ConcreteModel()
    model.worst, model.end, model.payoff = (pyo.Var(bounds=(-1, 1)) for _ in range(3))
    model.part = pyo.Block([1])
    model.part[1].inflow = pyo.Var(["a b", "a_b"], bounds=(-1, 2), domain=pyo.Integers)
    model.info, model.NAME = (pyo.Var(bounds=(0.5, 2)) for _ in range(2))
    model.y = pyo.Var(range(4), bounds=lambda _, i: (i - 2, i - 0.5))
    x = [model.worst, model.end, model.payoff, *model.part[1].inflow.values(), model.info]

    def linear(variables):
        return sum(round(random.normal(), 2) * each for each in variables)

    y = list(model.y.values())
    inside = [each - (i - 1.25) for i, each in enumerate(y)]
    model.sigmoid = pyo.Constraint(expr=linear(x[:5]) <= 0.5)
    model.ranged = pyo.Constraint(expr=(-0.2, linear(inside), 0.3))
    model.equal = pyo.Constraint(expr=1e-11 * linear(inside) == 0)
    model.floor = pyo.Constraint(expr=1e8 * linear(inside) >= -1e7)
    payoff = 3 + model.NAME + linear(x) + linear(y) + sum(0.3 * each * linear(y) for each in x)
    payoff += sum(random.choice([-1, 1]) * pg.sigmoid(linear(x)) for _ in range(sigmoids))
    model.aim = pyo.Objective(expr=payoff, sense=sense)
    return pg.declare(model, adversary=[model.y])


def tiny(adversary):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(-1, 2)), pyo.Var(bounds=(1, 2))
    model.o = pyo.Objective(expr=1 + model.x + 2 * model.y, sense=pyo.maximize)
    return pg.declare(model, adversary=[getattr(model, each) for each in adversary])


ALL_SETTINGS = pg.Stage(
    THREE,
    1.5e-12,
    1.2,
    attack_costs=[2e-12, 1e-12, 1e-12],
    levels={"gps": [0, 0.5, 1]},
    max_leak=0.35,
    release_costs=[0.02, 0, 0.1],
    leak_weights=[0.6, 0.3, 0.1],
    attack_fees=[0.3, 0.1, 0],
    constraints=[pg.Constraint("mine", pyomo=lambda m: m.leak + m.release["wifi"] <= 1.2)],
)
STAGES = {
    "paper": lambda: pg.Stage(THREE, 2, 0.9),
    "all settings": lambda: ALL_SETTINGS,
    "linear": location_privacy.build,
    "minimising": lambda: random_stage(1),
    "short names": lambda: tiny("y"),
    "no adversary": lambda: tiny(""),
    "no user": lambda: tiny("xy"),
}


@pytest.mark.parametrize("name", STAGES)
@pytest.mark.parametrize(
    ("reader", "suffix"),
    [
        (by_highs, "mps"),
        *(needing("glpsol", by_glpk, suffix) for suffix in ("lp", "mps")),
        *(needing("cbc", by_cbc, suffix) for suffix in ("lp", "mps")),
    ],
)
def test_every_reader_solves_a_minimisation(tmp_path, name, suffix, reader):
    stage, path = STAGES[name](), tmp_path / f"stage.{suffix}"
    pg.export(stage, path, minimize=True)
    known = -stage.sense * pg.solve_stage(stage).value
    assert reader(path) == pytest.approx(known, abs=3e-5)


@pytest.mark.parametrize("name", STAGES)
def test_an_nl_file_is_exact_and_in_the_stages_own_sense(tmp_path, name):
    stage = STAGES[name]()
    pg.export(stage, tmp_path / "stage.nl")
    assert by_scip(tmp_path / "stage.nl") == pytest.approx(pg.solve_stage(stage).value, abs=5e-6)


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([pyo.minimize, pyo.maximize]))
def test_the_dual_of_any_adversary_has_the_value_of_its_vertices(tmp_path, seed, sense):
    stage = random_stage(seed, 0, sense)
    pg.export(stage, tmp_path / "stage.mps")
    known = pg.solve_stage(stage, "pyomo-subsets").value
    assert by_highs(tmp_path / "stage.mps") == pytest.approx(known, abs=1e-5)


@pytest.mark.parametrize("case", [0, 1, 2, 4])
def test_the_new_settings_have_their_known_values(data, tmp_path, case):
    chosen = json.loads((data / "variations.json").read_text())["stages"][case]
    known = chosen.pop("maximin")
    pg.export(pg.Stage(**chosen), tmp_path / "stage.lp")
    assert by_highs(tmp_path / "stage.lp") == pytest.approx(known, abs=3e-5)
    assert "released_sensor1" in (tmp_path / "stage.lp").read_text()


def test_several_sigmoids_each_get_their_pieces(tmp_path):
    pg.export(two_apps.build(), tmp_path / "stage.lp")
    known = pg.solve_stage(two_apps.build()).value
    assert by_highs(tmp_path / "stage.lp") == pytest.approx(known, abs=3e-5)


def test_an_own_curve_is_written_as_pieces(tmp_path):
    curve = pg.Curve(lambda g: 2 * g - g * g, lambda g: 2 - 2 * g)
    stage = pg.Stage(THREE, 1, 0.9, release_costs=[0.1] * 3, quality=curve)
    pg.export(stage, tmp_path / "stage.lp")
    assert by_highs(tmp_path / "stage.lp") == pytest.approx(pg.solve_stage(stage).value, abs=3e-5)
    with pytest.raises(pg.InputError, match="no algebraic form"):
        pg.export(stage, tmp_path / "stage.nl")


def test_cvxpy_gets_a_relaxation_which_without_sigmoids_is_exact():
    linear = random_stage(2, 0)
    assert pg.program(linear, library="cvxpy").solve("HIGHS") == pytest.approx(
        pg.solve_stage(linear).value, abs=1e-5
    )
    bound = pg.program(two_apps.build(), library="cvxpy").solve("HIGHS")
    assert 0 <= bound - pg.solve_stage(two_apps.build()).value < 1e-3


def costly_walk(state):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    model.cost = pyo.Objective(expr=state + (1 - model.x) * model.y + 0.3 * model.x)
    return pg.declare(model, [model.y], moves={1: 0.5 * model.x, 0: 1 - 0.5 * model.x})


@pytest.mark.parametrize(
    ("game", "state"),
    [
        (paper_game.game, ("clinic", True)),
        (lambda: battery.game(2, 3), (1, 2)),
        (lambda: battery.game(2, 3), (2, 1)),
        (lambda: pg.StochasticGame(costly_walk, 0), None),
        (lambda: pg.StochasticGame.from_arrays([[[2, -1], [-1, 1]]], np.ones((1, 2, 2, 1))), 0),
    ],
)
def test_a_states_file_has_that_states_value(tmp_path, game, state):
    game = game()
    pg.export(game, tmp_path / "state.lp", state=state)
    known = pg.solve(game).policy.value_at(game.start if state is None else state)
    assert by_highs(tmp_path / "state.lp") == pytest.approx(known, abs=3e-5)


def test_a_context_has_its_own_stage_at_its_solved_price(tmp_path, four_places):
    game = four_places.replace(carryover=0.3, escalation=0.5, by_context={"work": {"power": 1}})
    solution = pg.solve(game)
    pg.export(solution, tmp_path / "work.lp", state=("work", True))
    values = solution.values.ravel()
    known = (values - game.dynamics.constants(game.worth(values)))[game.index(("work", True))]
    assert by_highs(tmp_path / "work.lp") == pytest.approx(known, abs=3e-5)
    with pytest.raises(pg.InputError, match="Name a context with state"):
        pg.export(game, tmp_path / "game.lp")


@pytest.mark.parametrize(
    ("stage", "keywords", "message"),
    [
        (two_apps.build().replace(mixed=True), {}, "no single program"),
        (two_apps.build(), {"form": "subsets"}, "does not take a declared stage"),
        (two_apps.build(), {"form": "maxmin"}, "one player"),
        (two_apps.build(), {"state": 0}, "has no states"),
        (pg.Stage(attack_fees=[0, 0, 1]), {"form": "subsets"}, "does not take attack fees"),
        (pyo.ConcreteModel(), {}, "privgame.declare"),
    ],
)
def test_what_no_file_can_hold_is_refused(tmp_path, stage, keywords, message):
    with pytest.raises(pg.InputError, match=message):
        pg.export(stage, tmp_path / "stage.lp", **keywords)
    assert not list(tmp_path.iterdir())


def test_the_command(cli, root, tmp_path):
    source = f"{root}/examples/gallery/paper_game.py:game"
    done = cli("export", source, "--state", "work,True", "--minimize", "-o", "work.mps")
    assert "minimised, is minus the payoff" in done.stderr
    known = pg.solve(paper_game.game()).policy.value_at(("work", True))
    assert by_highs(tmp_path / "work.mps") == pytest.approx(-known, abs=3e-5)
    refused = cli("export", source, "--price", 1, "--power", 1, "-o", "a.lp", status=2).stderr
    assert "--power, --price do not apply" in refused


def curved(payoff):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0.05, 1))
    model.payoff = pyo.Objective(expr=payoff(model.x, model.y), sense=pyo.maximize)
    return pg.declare(model, adversary=[model.y])


def kinked():
    return curved(lambda x, y: abs(y - 0.4) - 0.5 * abs(x - 0.7) + abs(x - 0.2) - 1.5 * x * y)


CURVED = [
    *(contest.build, information.build, investment.build, jamming.build, search.build, kinked),
    lambda: curved(lambda x, y: x * abs(y - 0.4) + y * pyo.log(y) - (x - y) * x),
    lambda: curved(lambda x, y: y * pg.sigmoid(8 * x - 4) - pyo.sqrt(y) * x + x**2 / 4),
]


@pytest.mark.parametrize("build", CURVED)
def test_curved_terms_are_exact_in_an_nl_file_and_in_the_maxmin_form(tmp_path, build):
    stage = build()
    known = pg.solve(stage).value
    model = pg.program(stage, "maxmin")
    again = pg.declare(model, adversary=[model.y] if len(stage.form.adversary) else [])
    assert pg.solve(again).value == pytest.approx(known, abs=1e-6)
    pg.export(stage, tmp_path / "stage.nl")
    assert by_scip(tmp_path / "stage.nl", nodes=150) == pytest.approx(known, abs=1e-5)


def test_a_linear_file_holds_kinks_exactly_and_refuses_smooth_curves(tmp_path):
    with pytest.raises(pg.InputError, match=r"capacity term 1\. End the file's name in \.nl"):
        pg.export(jamming.build(), tmp_path / "stage.lp")
    assert not list(tmp_path.iterdir())
    pg.export(kinked(), tmp_path / "stage.lp")
    assert by_highs(tmp_path / "stage.lp") == pytest.approx(pg.solve(kinked()).value, abs=1e-7)
