import gzip
import json
import shutil
import signal
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest

import privgame as pg

SANITIZE = [Path(sys.executable).with_name("privgame"), "sanitize"]


@pytest.fixture
def guard(four_places, tmp_path):
    pg.save_guard(pg.protect(four_places), tmp_path / "guard.json")
    return "guard.json"


def test_from_a_track_to_guarded_positions(cli, tmp_path):
    cli("example", "track")
    cli(
        "places",
        "track.gpx",
        "--name",
        "clinic=10.09,20.07",
        "-o",
        "trace.csv",
        "--save-places",
        "places.json",
    )
    protect = (
        "protect",
        "trace.csv",
        "--sensitive",
        "clinic",
        "--places",
        "places.json",
        "-o",
        "guard.json",
    )
    made = cli(*protect)
    assert "held-out rise" in made.stdout
    assert "slots of 1h in UTC" in made.stderr
    hours = pg.load_guard(tmp_path / "guard.json").silent_hours

    header, *rows = cli("sanitize", "guard.json", "positions.csv").stdout.splitlines()
    assert header == "time,latitude,longitude"
    assert len({row[:13] for row in rows}) == len(rows) > 10
    assert all(row[13:25] == ":00:00+00:00" and float(row.split(",")[1]) < 10.08 for row in rows)

    cli(*protect, "--delta", 0.2)
    assert pg.load_guard(tmp_path / "guard.json").silent_hours == hours
    again = cli("sanitize", "guard.json", "-", stdin=(tmp_path / "positions.csv").read_text())
    assert again.stdout == f"{header}\n"
    for name in ("guard.json", "guard.state.json"):
        assert (tmp_path / name).stat().st_mode & 0o077 == 0


def test_from_a_trace_of_several_users_to_guarded_readings(cli, root, sanitize, tmp_path):
    trace = root / "examples/trace.csv"
    sensors = ("--weights", "gps=.5,wifi=.3,bluetooth=.2")
    made = cli("protect", trace, "--sensitive", "clinic", *sensors, "-o", "guards.json", "--json")
    users = made.json["users"]
    assert len(users) > 1
    for each in users:
        assert (each["delta"], each["observer"]) == (0.1, "offline")
        assert each["clock"] == {"seconds": 3600, "zone": None}
        assert 0 < each["released"] <= each["upper_bound"]
    assert cli("prove", "guards.json", "--length", 1, "--json").json["passed"]

    seen = cli("infer", "guards.json", "--trace", trace, "--steps", 1, "--json").json["users"]
    assert [each["user"] for each in seen] == [each["user"] for each in users]
    for context in (context for each in seen for context in each["contexts"]):
        assert context["belief"] <= context["worst_belief"] <= context["prior"] + 0.1 + 1e-9

    readings = root / "examples/readings.csv"
    assert sanitize(tmp_path / "guards.json", readings, user="u1").startswith("time,gps,wifi,")
    with pytest.raises(pg.InputError, match=r"goes by the clock, and .* has no `time` column"):
        sanitize(tmp_path / "guards.json", "context,wifi\nhome,a\n", user="u1")


def test_solve_warns_and_infer_measures(cli, data, tmp_path):
    said = cli("solve", data / "four-places.toml", "-o", "policy.json").stderr
    assert "warning: A sensitive context stands out" in said
    assert all(each in said for each in ("from 0.082 to 0.467", "infer", "protect"))
    shown = cli("infer", "policy.json", "--plot", "belief.svg").stdout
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
            assert state["users"][0]["spans"][0]["silent"] == silent
        process.communicate()
    assert process.returncode == 0


def test_standard_input_may_be_gzipped(guard, tmp_path):
    zipped = gzip.compress(b"context,wifi\nclinic,a\n")
    released = subprocess.check_output([*SANITIZE, guard, "-"], cwd=tmp_path, input=zipped)
    assert released.split() == [b"wifi", b'""']


@pytest.fixture
def timed(data, tmp_path):
    """A guard with a clock and places, and three days of positions at home."""
    shutil.copy(data / "guard-v2.json", tmp_path / "guard.json")
    rows = (f"2024-05-0{1 + hour // 24}T{hour % 24:02}:10Z,10.01,20.01\n" for hour in range(72))
    return "time,lat,lon\n" + "".join(rows)


def test_two_runs_at_once_decide_each_slot_once(timed, tmp_path):
    (tmp_path / "in.csv").write_text(timed)
    command = [*SANITIZE, "guard.json", "in.csv"]
    runs = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) for _ in range(2)]
    fewer, more = sorted(len(each.communicate()[0].splitlines()) - 1 for each in runs)
    assert fewer == 0 < more


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_its_state_and_no_lock(timed, sanitize, tmp_path, stop):
    command = [*SANITIZE, "guard.json", "-", "-o", "out.csv"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, text=True) as process:
        print(timed, end="", file=process.stdin, flush=True)
        state, last = (
            tmp_path / "guard.state.json",
            pg.load_guard(tmp_path / "guard.json").clock.slot(datetime(2024, 5, 4)),
        )
        while process.poll() is None and not (state.exists() and str(last) in state.read_text()):
            time.sleep(0.05)
        process.send_signal(stop)
    assert stop == signal.SIGKILL or not [*tmp_path.glob(".*"), *tmp_path.glob("out.csv")]
    assert sanitize(tmp_path / "guard.json", timed) == "time,latitude,longitude\n"


def test_an_output_that_would_lose_something_is_refused(timed, sanitize, tmp_path):
    guard, kept = tmp_path / "guard.json", tmp_path / "kept.csv"
    (tmp_path / "dir").mkdir()
    kept.write_text("older")
    kept.chmod(0o400)
    for options, message in (
        ({"destination": tmp_path / "x.csv", "state": tmp_path / "dir/../x.csv"}, "overwrite"),
        ({"destination": tmp_path / "x.xlsx"}, "writes .csv or .jsonl"),
        ({"destination": kept}, "read-only"),
    ):
        with pytest.raises(pg.InputError, match=message):
            sanitize(guard, timed, **options)
    assert kept.read_text() == "older"
    assert not [*tmp_path.glob("x.*"), *tmp_path.glob("*.state.json")]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_full_disk_is_a_clear_error(timed, tmp_path):
    with Path("/dev/full").open("w") as full:
        options = {"input": timed, "stdout": full, "stderr": subprocess.PIPE, "text": True}
        done = subprocess.run([*SANITIZE, "guard.json", "-"], cwd=tmp_path, **options)
    assert done.returncode == 2
    assert "No space left" in done.stderr
    assert "Traceback" not in done.stderr
