import shlex

import pytest

import privgame as pg
from privgame.inputs.scenarios import read_scenario
from privgame.saved.scenarios import scenario_text


def test_a_counterexample_comes_with_the_command_that_repeats_it(cli, tmp_path):
    cli("example", "formula")
    found = cli(
        "verify", "formula.py:above_the_threshold", "--json", "--plot", "both.png", status=1
    ).json
    example = found["counterexample"]
    assert (found["verdict"], found["passed"]) == ("refuted", False)
    assert example["optimal"] > example["claimed"] + 1e-6
    assert (tmp_path / "both.png").read_bytes().startswith(b"\x89PNG")
    again = cli(*shlex.split(example["command"])[1:], "--json", status=1).json
    assert (again["games"], again["counterexample"]) == (1, example)
    assert "optimal release" in cli(*shlex.split(example["command"])[1:], status=1).stdout


def test_a_pass_says_what_was_tried_and_that_it_is_no_proof(cli):
    cli("example", "formula")
    narrowed = [
        "--sensors",
        3,
        "--power",
        2,
        "--price",
        "0:2",
        "--steepness",
        10,
        "--threshold",
        0.7,
    ]
    shown = cli(
        "verify", "formula.py:above_the_threshold", *narrowed, "--games", 200, "--time-limit", 300
    ).stdout
    assert "all 200 games" in shown
    assert "no proof" in shown
    assert (
        "range such as"
        in cli("verify", "formula.py:water_filling", "--price", "0-2", status=2).stderr
    )


@pytest.mark.parametrize(("solver", "status"), [("highs", 0), ("local", 1)])
def test_conform_exits_1_on_a_wrong_answer(cli, solver, status):
    assert (
        f"{solver} {'fails' if status else 'passes'}"
        in cli("conform", solver, status=status).stdout
    )


def test_solvers_says_how_to_install_what_is_missing(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    listed = cli("solvers").stdout
    assert "pyomo-subsets" in listed
    assert "Not installed: glpk. apt-get install glpk-utils" in listed
    assert (
        "apt-get install coinor-cbc"
        in cli("stage", "--solver", "pyomo-dual", "--backend", "cbc", status=2).stderr
    )


def test_a_whole_games_counterexample_is_a_scenario_that_solve_reads(cli, tmp_path):
    cli("example", "game_formula")
    (tmp_path / "counterexample.toml").write_text("mine")
    search = ["verify", "game_formula.py:closed_form", "--of", "game", "--escalation", "0:1"]
    found = cli(*search, "--json", "--plot", "omega.png", "--time-limit", 1, status=1).json
    found = found["counterexample"]
    assert (tmp_path / "counterexample.toml").read_text() == "mine"
    assert (tmp_path / "omega.png").read_bytes().startswith(b"\x89PNG")
    cli("solve", found["scenario"], "-o", "policy.json")
    policy = pg.load_policy(tmp_path / "policy.json")
    (state,) = (at for at in range(policy.values.size) if policy.game.where(at) == found["state"])
    assert policy.prices.flat[state] == pytest.approx(found["optimal"], abs=1e-5)
    assert found["reason"] in cli(*shlex.split(found["command"])[1:], status=1).stdout


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_a_written_scenario_is_the_same_game(tmp_path, suffix):
    chain = pg.Chain([[1, 0], [0, 1]], ['caf"é', "a\\b"], prior=[0.25, 0.75])
    settings = {
        "levels": [[0, 1], None],
        "by_context": {'caf"é': {"threshold": 0.9}},
        "mixed": True,
    }
    game = pg.Game(chain, {"a\\b": 0.5}, {"gps": 0.75, "wi fi": 0.25}, "unlimited", **settings)
    path = tmp_path / f"game.{suffix}"
    path.write_text(scenario_text(game, suffix == "json"), encoding="utf-8")
    read = read_scenario(path)
    again = pg.Game(read.chains[None], **read.settings)
    assert (again.settings(), again.chain.prior.tolist()) == (game.settings(), [0.25, 0.75])


def test_a_familys_counterexample_repeats(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import privgame as pg\n"
        "def build(price, sensors): return pg.Stage([1] * sensors, 1, price)\n"
        "def everything(price, sensors): return pg.sigmoid(3) - price / sensors\n"
    )
    search = ["verify", "mine.py:everything", "--of", "mine.py:build", "--over", "sensors=2,3"]
    assert "no proof" in cli(*search, "--over", "price=0:0.5", "--games", 20, "--no-prove").stdout
    found = cli(*search, "--over", "price=0:2", "--json", "--plot", "map.svg", status=1).json
    assert found["counterexample"]["parameters"] == {"sensors": 2, "price": 1.0}
    assert "formula fails" in (tmp_path / "map.svg").read_text()
    again = cli(*shlex.split(found["counterexample"]["command"])[1:], "--json", status=1).json
    assert (again["games"], again["counterexample"]) == (1, found["counterexample"])


def test_an_inconclusive_search_exits_1(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import privgame as pg\n"
        "def build(floor): return pg.Stage(price=0, at_most=[0.5] * 3, min_accuracy=floor)\n"
        "def half(floor): return pg.sigmoid(-2)\n"
    )
    search = ["verify", "mine.py:half", "--of", "mine.py:build", "--over", "floor=0.4,0.6,0.7"]
    shown = cli(*search, status=1).stdout
    assert "Verdict: inconclusive" in shown
    assert "No game for floor=0.6 or 0.7" in shown.replace("0.7 or 0.6", "0.6 or 0.7")


def test_compare_writes_its_tables_with_names_as_text(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import privgame as pg\n"
        "def stages(): return [pg.Stage(price=each) for each in (0, 1)]\n"
        "def everything(stage): print('noise'); return [1, 1, 1]\n"
        "everything.name = '=a|b_c&'\n"
    )
    solvers = ["highs", "mine.py:everything"]
    done = cli("compare", *solvers, "--stages", "mine.py:stages", "-o", "out", "--json").json
    assert [(each["right"], each["wrong"]) for each in done["summary"]] == [(2, 0), (1, 1)]
    written = {each.name: each.read_bytes() for each in (tmp_path / "out").iterdir()}
    assert b"\n'=a|b_c&,stage 2,wrong," in written["results.csv"]
    assert rb"| =a\|b\_c\& | 1 | 1 | 0 | 0 |" in written["summary.md"]
    assert rb"=a\textbar{}b\_c\& & 1 & 1 & 0 & 0 &" in written["summary.tex"]
    assert written["profile.pdf"].startswith(b"%PDF")
