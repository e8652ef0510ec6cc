import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from importlib import metadata

import pytest

import privgame as pg

THREE = ["--weights", ".5,.3,.2"]


def test_the_version(cli):
    assert cli("--version").stdout == f"privgame {metadata.version('privgame')}\n"


def test_a_stage_as_json_and_as_a_table(cli):
    document = cli("stage", *THREE, "--price", 0.9, "--solver", "cvxpy-subsets", "--json").json
    assert document["value"] == pytest.approx(0.25224978804, abs=1e-7)
    assert (document["status"], document["solver"]) == ("optimal", "cvxpy-subsets")
    assert document.keys() >= {"upper_bound", "release", "attack", "accuracy", "leak"}
    shown = cli(
        "stage", "--weights", "[b]gps=6,wifi=2,bluetooth=2", "--power", 1, "--price", 1.8, "--gain"
    )
    assert "[b]gps" in shown.stdout
    assert "gain between 0.01835" in shown.stdout
    assert "scaled" in shown.stderr


def test_a_mixed_stage_has_a_mixture_and_no_release(cli):
    document = cli(
        "stage", "--weights", ".6,.2,.2", "--power", 1, "--price", 1.8, "--mixed", "--json"
    ).json
    assert document["release"] is None
    assert sum(each["probability"] for each in document["mixture"]) == pytest.approx(1)
    assert document["value"] == pytest.approx(0.03090057, abs=1e-7)


def test_every_restriction_has_a_flag(cli):
    flags = shlex.split(
        "--attack-costs 2,1,1 --at-least 0,.1,0 --at-most 1,.9,1 --levels '0,.5,1;any;0,1' "
        "--min-accuracy .2 --max-leak .45 --steepness 8 --threshold .6 --price .4 --json"
    )
    stage = pg.Stage(
        [5, 3, 2],
        2,
        0.4,
        8,
        0.6,
        attack_costs=[2, 1, 1],
        at_least=[0, 0.1, 0],
        at_most=[1, 0.9, 1],
        levels=[[0, 0.5, 1], None, [0, 1]],
        min_accuracy=0.2,
        max_leak=0.45,
    )
    assert cli("stage", *THREE, *flags).json["value"] == pytest.approx(pg.solve_stage(stage).value)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--weights", "a,b"], "--weights takes numbers"),
        (["--power", "lots"], "--power"),
        (["--price", "nan"], "finite"),
        (["--time-limit", "0"], "above 0"),
        (["--levels", "0,1", "--solver", "closed-form"], "declines"),
        (["--levels", "sensor1=0,1;0,1"], "Name the sensor of each list once"),
        (["--levels", "sensor1=0,1,sensor2=0,1"], "Name the sensor of each list once"),
        (["--min-accuracy", "1", "--max-leak", ".1"], "min_accuracy = 1.0; max_leak = 0.1"),
        (["--backend", "nothing"], "no solver called 'nothing'"),
    ],
)
def test_bad_input_exits_2_with_the_cause(cli, flags, message):
    assert message in cli("stage", *flags, status=2).stderr


def test_a_plug_in_that_prints_and_fails_exits_3_and_keeps_the_json_clean(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "print('hello')\n"
        "def chatty(stage):\n    print('solving')\n    return [1, 1, 1]\n"
        "def broken(stage):\n    raise KeyError('x')\n"
    )
    assert cli("stage", "--solver", "mine.py:chatty", "--json").json["upper_bound"] is None
    assert "'broken' raised KeyError" in cli("stage", "--solver", "mine.py:broken", status=3).stderr


def test_flags_override_a_scenario_and_the_saved_policy_loads(cli, data, tmp_path):
    done = cli(
        "solve", data / "four-places.toml", "--carryover", 0.5, "--json", "-o", "policy.json"
    )
    (user,) = done.json["users"]
    assert done.json == json.loads((tmp_path / "policy.json").read_text())
    assert (user["sensors"], user["status"]) == (["gps", "wifi", "bluetooth"], "optimal")
    assert user["value"] == pytest.approx(1.2649482977, abs=1e-9)
    assert [state["breached"] for state in user["contexts"][0]["states"]] == [False, True]
    assert pg.load_policy(tmp_path / "policy.json").to_frame().shape[0] == 8
    assert "Proved" in cli("prove", "policy.json").stdout

    user["contexts"][0]["states"][0]["release"] = [0, 0, 0]
    (tmp_path / "altered.json").write_text(json.dumps(done.json))
    assert "context 'home', not breached" in cli("prove", "altered.json", status=1).stdout


def test_offline_has_one_state_with_breached_null(cli, data):
    (user,) = cli("solve", data / "four-places.toml", "--adversary", "offline", "--json").json[
        "users"
    ]
    assert [state["breached"] for state in user["contexts"][0]["states"]] == [None]


def test_a_sensitive_context_that_still_releases_is_named(cli, data):
    done = cli(
        "solve",
        data / "four-places.toml",
        "--power",
        1,
        "--sensitive",
        "clinic",
        "--sensitive",
        "home",
    )
    assert "'clinic' still releases" in done.stderr
    assert "--omega" in done.stderr


def test_against_fails_a_wrong_solver_and_keeps_the_older_file(cli, data, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import privgame as pg\n"
        "def right(stage):\n    return pg.solve_stage(stage).release\n"
        "def liar(stage):\n    return pg.Claim([0, 0, 0], upper_bound=stage.payoff([0, 0, 0]))\n"
    )
    (tmp_path / "old.json").write_text("old")
    scenario = data / "four-places.toml"
    assert (
        "regret" in cli("solve", scenario, "--solver", "mine.py:right", "--against", "highs").stdout
    )
    cli(
        "solve",
        scenario,
        "--solver",
        "mine.py:liar",
        "--against",
        "highs",
        "-o",
        "old.json",
        status=1,
    )
    assert (tmp_path / "old.json").read_text() == "old"


def test_users_are_kept_apart_and_one_who_is_never_sensitive_is_noted(cli, tmp_path):
    rows = ["a,home", "a,clinic", "a,home", "b,gym", "b,home", "b,gym"]
    (tmp_path / "trace.csv").write_text("\n".join(["user,context", *rows]))
    done = cli("solve", "trace.csv", "--sensitive", "clinic", "--json")
    assert [[each["name"] for each in user["contexts"]] for user in done.json["users"]] == [
        ["home", "clinic"],
        ["gym", "home"],
    ]
    assert "Never in a sensitive context" in done.stderr
    assert (
        "Did you mean 'clinic'"
        in cli("solve", "trace.csv", "--sensitive", "Clinc", status=2).stderr
    )


def test_labels_stay_text_in_the_terminal(cli, tmp_path):
    (tmp_path / "trace.csv").write_text("context\n[red]x[/red]\n:smile:\n\x1b[2Jy\n[red]x[/red]\n")
    shown = cli("solve", "trace.csv", "--sensitive", ":smile:").stdout
    assert all(label in shown for label in ("[red]x[/red]", ":smile:", r"\x1b[2Jy"))
    assert "\x1b" not in shown


def test_all_48_real_users_agree_across_solvers_and_are_proved(cli, real_data):
    trace = real_data / "studentlife" / "buildings_hourly_48users.csv"
    sensitive = ["--sensitive", "in[sudikoff]", "--sensitive", "in[baker-berry]"]
    solvers = ["--solver", "pyomo-subsets", "--against", "closed-form"]
    assert (
        "agree within" in cli("solve", trace, *sensitive, *THREE, *solvers, "-o", "all.json").stdout
    )
    proofs = cli("prove", "all.json", "--json").json["users"]
    assert [each["passed"] for each in proofs] == [True] * 48


@pytest.mark.parametrize(
    ("file", "flags", "users"),
    [
        ("studentlife/wifi_location_u39.csv", "--sensitive in[sudikoff]", 1),
        (
            "studentlife/dinning_u01.txt",
            "--context-column 2 --time-column 1 --sensitive '53 Commons'",
            1,
        ),
        ("foursquare/venues_94users.csv", "--context-column location_id --sensitive 203", 94),
        ("foursquare/categories_94users.csv", "--context-column POI_catname --sensitive Bar", 94),
        ("kasteren/kasterenActData.txt", "--context-column ID --slot 30min --sensitive 10", 1),
        ("wisdm/WISDM_ar_v1.1_transformed.csv", "--context-column class --sensitive Sitting", 36),
    ],
)
def test_every_other_real_trace_solves(cli, real_data, file, flags, users):
    solved = cli("solve", real_data / file, *shlex.split(flags), "--json").json["users"]
    assert [each["status"] for each in solved] == ["optimal"] * users


@pytest.mark.parametrize(
    ("source", "bar"), [("four-places.toml", b"stages"), ("trace.csv", b"solving")]
)
def test_a_terminal_shows_one_progress_bar(root, source, bar):
    screen, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "privgame", "solve", root / "examples" / source]
    with subprocess.Popen(
        [*command, "--sensitive", "clinic"],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
    ):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal with an error.
            while block := os.read(screen, 4096):
                shown += block
    os.close(screen)
    assert set(re.findall(rb"stages|solving", shown)) == {bar}


def test_an_example_never_overwrites_the_users_changes(cli, tmp_path):
    cli("example", "four-places")
    cli("example", "four-places")
    (tmp_path / "four-places.toml").write_text("mine")
    assert "--force" in cli("example", "four-places", status=2).stderr
    assert (tmp_path / "four-places.toml").read_text() == "mine"
    assert "Did you mean 'trace'" in cli("example", "trac", status=2).stderr


def test_two_solvers_with_no_bound_cannot_vouch_for_each_other(cli, data, tmp_path):
    (tmp_path / "mine.py").write_text("def ones(stage):\n    return [1, 1, 1]\n")
    both = ["--solver", "mine.py:ones", "--against", "mine.py:ones"]
    assert "regret of 4.37" in cli("solve", data / "four-places.toml", *both, status=1).stderr


@pytest.mark.parametrize(
    "flags",
    [["-o", "four-places.toml"], ["--report", "./four-places.toml"], ["-o", "x", "--report", "x"]],
)
def test_no_output_overwrites_the_input_or_another_output(cli, flags):
    cli("example", "four-places")
    assert "would overwrite" in cli("solve", "four-places.toml", *flags, status=2).stderr


def test_a_scenario_may_spell_things_as_the_flags_and_python_do(cli, tmp_path):
    text = 'sensitive = "b"\nlevels = [[0, 1], "any", [0, 0.5]]\npower = "unlimited"\n'
    (tmp_path / "s.toml").write_text(
        text + '[chain]\ncontexts = ["a", "b"]\nmatrix = [[0.8, 0.2], [0.5, 0.5]]'
    )
    cli("solve", "s.toml", "-o", "policy.json")
    stage = pg.load_policy(tmp_path / "policy.json").game.stage
    assert (list(stage.choices), stage.replace(weights=[1] * 4, levels=None).power) == ([0, 2], 4)
    assert "once for each" in cli("solve", "s.toml", "--sensitive", "a,b", status=2).stderr


def test_levels_may_go_by_the_sensors_names(cli):
    command = ["stage", "--weights", "gps=.5,wifi=.3,bluetooth=.2", "--json", "--levels"]
    named = cli(*command, "bluetooth=0,.4", "--levels", "gps = 0,.9").json
    assert named == cli(*command, "0,.9;any;0,.4").json
