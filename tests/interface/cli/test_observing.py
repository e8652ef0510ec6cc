import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

import privgame as pg


@pytest.fixture
def guard(four_places, tmp_path):
    pg.save_guard(pg.protect(four_places), tmp_path / "guard.json")
    return "guard.json"


def test_from_a_trace_to_guarded_readings(cli, root, tmp_path):
    trace = root / "examples/trace.csv"
    sensors = ("--weights", "gps=.5,wifi=.3,bluetooth=.2")
    made = cli("protect", trace, "--sensitive", "clinic", *sensors, "-o", "guards.json", "--json")
    users = made.json["users"]
    assert len(users) > 1
    for each in users:
        assert (each["delta"], each["observer"]) == (0.1, "online")
        assert 0 < each["released"] <= each["upper_bound"]

    checked = cli("prove", "guards.json", "--length", 30, "--json").json
    assert checked["passed"]
    assert max(each["largest_rise"] for each in checked["users"]) == pytest.approx(0.1, abs=1e-9)

    seen = cli("infer", "guards.json", "--trace", trace, "--steps", 1, "--json").json["users"]
    assert [each["user"] for each in seen] == [each["user"] for each in users]
    for context in (context for each in seen for context in each["contexts"]):
        assert context["belief"] <= context["worst_belief"] <= context["prior"] + 0.1 + 1e-9

    rows = "".join(f"{each['user']},clinic,a\n" for each in users)
    (tmp_path / "in.csv").write_text(f"user,context,wifi\n{rows}")
    for _ in range(2):
        released = cli("sanitize", "guards.json", "in.csv", "--state", "state.json").stdout
        assert released.split() == ["wifi", *['""'] * len(users)]
    state = json.loads((tmp_path / "state.json").read_text())["users"]
    assert [each["silent"] for each in state] == [2] * len(users)


def test_solve_warns_and_infer_measures(cli, data, tmp_path):
    said = cli("solve", data / "four-places.toml", "-o", "policy.json").stderr
    assert "warning: A sensitive context stands out" in said
    assert all(each in said for each in ("from 0.082 to 0.467", "infer", "protect"))
    shown = cli("infer", "policy.json", "--observer", "offline", "--plot", "belief.svg").stdout
    assert float(shown.split("clinic")[1].split()[1]) == pytest.approx(0.632, abs=0.008)
    assert (tmp_path / "belief.svg").stat().st_size > 1_000
    assert "drop --sensitive" in cli("protect", "policy.json", "--sensitive", "x", status=2).stderr


def test_prove_fails_a_guard_that_overstates_its_share(cli, guard, tmp_path):
    document = json.loads((tmp_path / guard).read_text())
    document["users"][0]["released"] = 0.54
    (tmp_path / guard).write_text(json.dumps(document))
    said = cli("prove", guard, status=1).stdout
    assert "It states a share of 0.54" in said
    assert "up to 200 steps" in said


def test_explain_prints_a_guards_step(cli, guard):
    assert "a release of 'home' and 2 silent" in cli(
        "explain", guard, "--last", "home", "--silent", 2
    ).stdout.replace("\n", " ")


def test_standard_input_needs_no_path_and_the_state_is_saved_before_each_row(guard, tmp_path):
    script = (
        "import sys; from privgame.cli import main\n"
        "def refuse(event, details):\n"
        "    assert event != 'open' or not str(details[0]).startswith('/dev/std')\n"
        "sys.addaudithook(refuse); main()"
    )
    command = [sys.executable, "-c", script, "sanitize", guard, "-", "--state", "state.json"]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        for silent in (1, 2):
            print('{"context": "clinic", "wifi": ["a"]}', file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["wifi"] is None
            state = json.loads((tmp_path / "state.json").read_text())
            assert state["users"][0]["silent"] == silent
        process.communicate()
    assert process.returncode == 0


def test_standard_input_may_be_gzipped(guard, tmp_path):
    command = [Path(sys.executable).with_name("privgame"), "sanitize", guard, "-"]
    zipped = gzip.compress(b"context,wifi\nclinic,a\n")
    assert subprocess.check_output(command, cwd=tmp_path, input=zipped).split() == [b"wifi", b'""']
