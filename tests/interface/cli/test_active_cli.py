import csv
import inspect
import json
import sys

import pytest

import privgame as pg
from privgame import InputError, PrivgameWarning
from privgame.cli import active as commands
from privgame.models.active.policy import RandomPolicy

TABLE = "who,doing,x\n" + "".join(f"p{i % 2},a{i % 3},{i % 3 + i % 5 / 4}\n" for i in range(90))
FIT = ("active", "fit", "t.csv", "--secret", "who", "--useful", "doing", "--mechanism")


@pytest.fixture
def solving(cli, data):
    tiny = data / "active-tiny.json"
    return lambda *flags, **options: cli(
        "active", "solve", tiny, "--confidence-limit", *flags, **options
    )


@pytest.fixture
def no_jax(monkeypatch):
    for name in ("jax", "optax", "gymnasium"):
        monkeypatch.setitem(sys.modules, name, None)


def test_solve_prints_json_and_saves_a_policy(solving, tmp_path):
    flags = ("--horizon", 6, "--risk", 0.05, "--method", "lp", "--backend", "highs")
    answer = solving(0.8, *flags, "-o", "p.json", "--json").json
    assert answer["value"] == pytest.approx(0.6608181906, abs=1e-9)
    assert answer["upper_bound"] == pytest.approx(answer["value"], abs=1e-9)
    assert (answer["standard_error"], answer["status"]) == (0, "optimal")
    assert 0.0499 < answer["crossing_probability"] <= 0.05
    policy = pg.load_active_policy(tmp_path / "p.json")
    again = pg.active.simulate(policy.problem, policy, episodes=50_000)
    assert again.steps.mean == pytest.approx(answer["mean_steps"], abs=0.03)
    assert again.secret_confidence.mean == pytest.approx(answer["secret_confidence"], abs=0.003)


def test_solve_says_how_far_past_the_limit_the_adversary_gets(solving):
    """Only mechanism a1 is used. Its observations 0 and 2 cross, at 0.29/0.355 and 0.295/0.355."""
    text = solving(0.8, "--horizon", 1, "--method", "random", "--probabilities", "0,1").stdout
    assert "the adversary ends at 0.82" in text
    assert "0.8310 at worst" in text
    assert "--risk" in text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((0.5,), "prior is already"),
        ((0.8, "--method", "exact"), "too large"),
        ((0.8, "--horizon", 2, "--backend", "nonesuch"), "nonesuch"),
        ((0.8, "-o", "absent/p.json"), "does not exist"),
    ],
)
def test_bad_input_exits_with_2(solving, flags, message):
    assert message in solving(*flags, status=2).stderr


def test_fit_then_solve(cli, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    assert "real accuracy" in cli(*FIT, "motion=x", "-o", "m.json").stdout
    assert json.loads((tmp_path / "m.json").read_text())["useful"] == ["a0", "a1", "a2"]
    done = cli("active", "solve", "m.json", "--confidence-limit", 0.8, "--horizon", 2, "--json")
    assert done.json["method"] == "exact"
    assert done.json["value"] > 0.6


def test_fit_never_overwrites_its_table_and_needs_no_replay(cli, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    assert "overwrite" in cli(*FIT, "x", "-o", "t.csv", status=2).stderr
    assert "NAME=COLUMN" in cli(*FIT, "x=", status=2).stderr
    assert cli(*FIT, "x", "--confidence-limit", 0.4, "--json").json["replay"] is None
    assert (tmp_path / "t.csv").read_text() == TABLE


@pytest.mark.parametrize(
    ("command", "functions"),
    [(commands.solve, (pg.active.Problem, pg.active.solve)), (commands.fit, (pg.active.fit,))],
)
def test_the_commands_have_the_defaults_of_the_library(command, functions):
    flags = inspect.signature(command).parameters
    for function in functions:
        for name, parameter in inspect.signature(function).parameters.items():
            if name in flags:
                assert flags[name].default == parameter.default, name


def test_without_the_extra_learners_say_how_to_get_it(no_jax):
    problem = pg.active.Problem(pg.active.paper_model(), 0.65)
    for needs_it in (lambda: pg.active.solve(problem, "a2c"), lambda: pg.active.ReleaseEnv):
        with pytest.raises(InputError, match=r"privgame\[rl\]"):
            needs_it()
    with pytest.warns(PrivgameWarning, match="Using the method 'lookahead'"):
        assert pg.active.solve(problem, episodes=10).method == "lookahead"


def test_reproduce_works_without_the_extra(no_jax, tmp_path, capsys):
    with pytest.warns(PrivgameWarning, match="learners are left out"):
        commands.reproduce(tmp_path / "new" / "folder", quick=True)
    assert "random, uniform" in capsys.readouterr().out
    files = {path.name: path for path in (tmp_path / "new" / "folder").iterdir()}
    assert files["figure-1.png"].read_bytes().startswith(b"\x89PNG")
    assert files["utility-risk.png"].read_bytes().startswith(b"\x89PNG")
    times, curve = (
        list(csv.DictReader(files[name].read_text().splitlines()))
        for name in ("stopping-times.csv", "utility-risk.csv")
    )
    uniform = [float(row["steps"]) for row in times if row["policy"] == "random, uniform"]
    assert uniform == pytest.approx([2.7, 3.9, 5.3, 6.4], rel=0.12)
    values = [round(float(row["belief"]), 9) for row in curve]
    assert values == sorted(values)
    assert values[0] == pytest.approx(1 / 3)  # every first release could cross


def test_belief_path_draws_both_confidences_and_the_limit(data, tmp_path):
    tiny = pg.active.load_model(data / "active-tiny.json")
    model = pg.active.Model(tiny.prior, tiny.likelihood, secrets=[r"$\oops$", "b"])
    live = pg.active.LiveRelease(
        RandomPolicy(pg.active.Problem(model, 0.8), [0, 1]), unguarded=True
    )
    live.observe(0)
    ax = pg.active.belief_path(live)
    useful, secret, limit = (list(line.get_ydata()) for line in ax.lines)
    assert useful == pytest.approx([0.5, 0.2 / 0.355])
    assert secret == pytest.approx([0.5, 0.29 / 0.355])
    assert limit == [0.8, 0.8]
    ax.figure.savefig(tmp_path / "path.png")  # which fails if a label is read as mathematics


def test_every_public_name_exists():
    assert all(callable(getattr(pg.active, name)) for name in pg.active.__all__)
