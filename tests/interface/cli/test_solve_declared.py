"""`privgame solve FILE.py:NAME`."""

import pytest

import privgame as pg
from privgame.cli import app

SOURCE = """
import numpy as np, pyomo.environ as pyo, privgame as pg

print("noise")

def stage(state=None):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    model.cost = pyo.Objective(expr=2 - 2 * model.x + model.x * model.y)
    moves = state and {("on", True): 0.5}
    return pg.declare(model, adversary=[model.y], moves=moves)

def game():
    return pg.StochasticGame(stage, ("on", False), 1, horizon=2)

class nothing:
    declines = lambda self, stage: None
    solve = lambda self, stage, **_: pg.Claim(release=[0])

needy = lambda argument: None
pennies = pg.StochasticGame.from_arrays([[[2, -1], [-1, 1]]], np.ones((1, 2, 2, 1)))
number = 3
plain = pg.Stage(release_costs=[0.1, 0, 0])
places = pg.Game(pg.Chain.fit(["home", "home", "clinic"]), "clinic", carryover=0.3)
"""


@pytest.fixture(autouse=True)
def _file(tmp_path):
    (tmp_path / "own.py").write_text(SOURCE)


def test_a_stage_is_reported_in_its_own_sense(cli):
    found = cli("solve", "own.py:stage", "--json", "--against", "pyomo-dual").json
    assert (found["sense"], found["status"]) == ("minimize", "optimal")
    assert found["lower_bound"] <= found["value"] == found["upper_bound"] == pytest.approx(1)
    assert (found["actions"], found["against"]["agree"]) == ({"x": 1, "y": 1}, True)
    assert "lower bound  " in cli("solve", "own.py:stage", "--time-limit", 30).stdout


def test_a_game_as_json(cli):
    found = cli("solve", "own.py:game", "--json").json
    assert (found["states"], found["values"]) == ([["on", False], ["on", True]], [1.5, 1.5])
    last = {"step": 1, "state": ["on", True], "value": 1, "probability": 1}
    assert found["policy"][-1] == last | {"user": {"x": 1}, "adversary": {"y": 1}}


def test_a_game_as_a_table_checked_by_another_solver(cli):
    shown = cli("solve", "own.py:pennies", "--against", "highs").stdout
    assert "value 2.0000000" in shown
    assert ["0", "2.0000", "0.4000", "0.6000", "0.4000", "0.6000"] in map(
        str.split, shown.split("\n")
    )
    assert "matrix-simplex against highs" in shown
    assert "agree within their bounds" in shown


def test_a_stage_or_game_of_the_papers_is_solved_as_from_flags(cli, tmp_path):
    flags = cli("stage", "--release-costs", ".1,0,0", "--json").json
    found = cli("solve", "own.py:plain", "--json", "--against", "pyomo-dual").json
    assert found.pop("against")["agree"]
    assert found == flags
    cli("solve", "own.py:places", "-o", "policy.json")
    assert pg.prove(tmp_path / "policy.json").not_proved == ()
    assert "The value is" in cli("explain", "policy.json", "--state", "home,True").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("own.py:game", "own.py:game: .* a privgame.Game, not a StochasticGame"),
        ("own.py:places --power 1", "--power does not apply"),
    ],
)
def test_only_the_context_game_is_learned(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(pg.InputError, match=message):
        app(["learn", *words.split()], standalone_mode=False)


@pytest.mark.parametrize("name", ["stage", "game"])
def test_solvers_that_disagree_fail_and_save_nothing(cli, tmp_path, name):
    done = cli("solve", f"own.py:{name}", "--against", "own.py:nothing", "-o", "out.json", status=1)
    assert "nothing was saved" in done.stderr
    assert not (tmp_path / "out.json").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("own.py:game --power 1 --maximin --jobs 2", "--power, --mixed/--maximin, --jobs do not"),
        ("own.py:stage --loop value-iteration", "loop is for games over time"),
        ("trace.csv own.py:game", "by itself"),
        ("own.py", "as in own.py:NAME"),
        ("own.py:number", "is of the type int"),
        ("own.py:needy", "with no arguments raised TypeError"),
        ("own.py:game -o own.py", "would overwrite own.py"),
    ],
)
def test_what_does_not_apply_is_refused_by_name(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(pg.InputError, match=message):
        app(["solve", *words.split()], standalone_mode=False)
