"""`solve` on many users: failures, resuming, processes and a local cluster."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import pytest
import typer

import privgame as pg
from privgame.cli import cohort

# Only u2's game has a price in this band. What happens there is up to the files in the folder.
PLUG_IN = """
import os, pathlib, time
import privgame as pg

HERE = pathlib.Path(__file__).parent

def rule(stage):
    print("chatter")
    if abs(stage.price - {price}) < 1e-9:
        if (HERE / "raise").exists():
            raise RuntimeError("not today")
        if (HERE / "die-once").exists():
            (HERE / "die-once").unlink()
            os._exit(1)
        if (HERE / "die").exists():
            os._exit(1)
        if (HERE / "hang").exists():
            (HERE / "pid.tmp").write_text(str(os.getpid()))
            (HERE / "pid.tmp").rename(HERE / "pid")
            time.sleep(120)
    return pg.solve_stage(stage).release
"""


@pytest.fixture
def command(root):
    return ["solve", root / "examples/trace.csv", "--sensitive", "clinic"]


@pytest.fixture
def plugged(command, tmp_path):
    u2 = pg.read_traces(command[1], report=lambda _: None)[1]
    price = pg.Game(pg.Chain.fit(u2), ["clinic"]).loss.max()
    (tmp_path / "mine.py").write_text(PLUG_IN.format(price=price))
    return [*command, "--solver", "mine.py:rule"]


def users_in(path):
    return [policy.user for policy in pg.load_policies(path)]


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_results_are_the_same_bytes_for_any_number_of_workers(cli, command, tmp_path, solver):
    alone = cli(*command, "--solver", solver, "-o", "alone.json", "--json")
    cli(*command, "--solver", solver, "-o", "shared.json", "--jobs", 2)
    assert (tmp_path / "alone.json").read_bytes() == (tmp_path / "shared.json").read_bytes()
    assert json.loads((tmp_path / "alone.json").read_text()) == alone.json
    assert sorted(os.listdir(tmp_path)) == ["alone.json", "shared.json"]


def test_a_failure_spares_the_others_and_the_older_file_and_then_resumes(cli, plugged, tmp_path):
    (tmp_path / "raise").touch()
    (tmp_path / "out.json").write_text("older")
    done = cli(*plugged, "-o", "out.json", "--json", status=3)
    assert [each["user"] for each in done.json["users"]] == ["u1", "u3"]
    assert [each["user"] for each in done.json["failures"]] == ["u2"]
    assert "User 'u2'" in done.stderr
    assert "out.partial.json" in done.stderr
    assert (tmp_path / "out.json").read_text() == "older"
    assert users_in(tmp_path / "out.partial.json") == ["u1", "u3"]

    (tmp_path / "raise").unlink()
    resumed = cli(*plugged, "-o", "out.json")
    fresh = cli(*plugged, "-o", "fresh.json")
    assert "Reused 2 of 3 users" in resumed.stderr
    assert resumed.stderr.count("chatter") < fresh.stderr.count("chatter") / 2
    assert resumed.stdout == fresh.stdout
    assert (tmp_path / "out.json").read_bytes() == (tmp_path / "fresh.json").read_bytes()
    assert not list(tmp_path.glob("*.checkpoint"))


def test_a_changed_plug_in_or_setting_reuses_nothing(cli, plugged, tmp_path):
    (tmp_path / "raise").touch()
    cli(*plugged, "-o", "out.json", status=3)
    assert users_in(tmp_path / "out.json") == ["u1", "u3"]
    assert "Reused 0 of" in cli(*plugged, "-o", "out.json", "--power", 1, status=3).stderr
    with (tmp_path / "mine.py").open("a") as file:
        file.write("# changed")
    assert "Reused 0 of" in cli(*plugged, "-o", "out.json", status=3).stderr


def test_nothing_is_written_if_all_fail(cli, command, tmp_path):
    (tmp_path / "bad.py").write_text("def rule(stage): return None")
    done = cli(*command, "--solver", "bad.py:rule", "-o", "out.json", status=3)
    assert all(user in done.stderr for user in ("u1", "u2", "u3"))
    assert os.listdir(tmp_path) == ["bad.py"]


@pytest.mark.parametrize(("other", "status"), [(pg.InputError, 2), (pg.SolverError, 3)])
def test_the_exit_status_is_2_only_if_every_failure_is_bad_input(other, status):
    def fail(kind):
        raise kind("no")

    pieces = {"a": partial(fail, pg.InputError), "b": partial(fail, other), "c": list}
    with pytest.raises(typer.Exit) as stopped:
        cohort.run_cohort("working", pieces, cohort.Workers(), None).finish()
    assert stopped.value.exit_code == status


@pytest.mark.parametrize(
    "flags",
    [
        ["--against", "higs"],
        ["--tolerance", 0],
        ["--min-accuracy", 0.9, "--max-leak", 0.1],
        ["--jobs", 2, "--scheduler", "tcp://127.0.0.1:1"],
        ["--scheduler", "bogus://127.0.0.1:1"],
    ],
)
def test_a_mistake_common_to_all_is_said_once(cli, command, flags):
    done = cli(*command, *flags, status=2)
    assert done.stderr.count("error:") == 1
    assert "u1" not in done.stderr


def test_warnings_come_back_once_with_their_users(cli, tmp_path):
    stays = {"a": "cc", "b": "cc", "safe": "hw", "usual": "hcch"}
    rows = [f"{user},{each}" for user, path in stays.items() for each in path]
    (tmp_path / "t.csv").write_text("\n".join(["user,context", *rows]))
    lines = cli("solve", "t.csv", "--sensitive", "c", "--jobs", 2).stderr.splitlines()
    (warning,) = [line for line in lines if line.startswith("warning")]
    assert warning.startswith("warning: Users 'a', 'b': No context")


def test_a_solver_with_no_bound_fails_on_regret(cli, command, tmp_path):
    (tmp_path / "all.py").write_text("def rule(stage): return [1, 1, 1]")
    done = cli(*command, "--against", "all.py:rule", "-o", "out.json", status=1)
    assert "largest regret" in done.stdout
    assert "a regret of" in done.stderr
    assert os.listdir(tmp_path) == ["all.py"]


def test_a_killed_worker_loses_nothing(cli, plugged, tmp_path):
    (tmp_path / "die-once").touch()
    assert len(cli(*plugged, "--jobs", 2, "--json").json["users"]) == 3
    assert not (tmp_path / "die-once").exists()


def test_a_user_who_always_kills_the_worker_fails_alone(cli, plugged, tmp_path):
    (tmp_path / "die").touch()
    done = cli(*plugged, "--jobs", 1, "--json", status=3).json
    assert [each["user"] for each in done["users"]] == ["u1", "u3"]
    assert "died" in done["failures"][0]["error"]


def wait_until(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_resumes(cli, plugged, tmp_path, stop):
    (tmp_path / "hang").touch()
    checkpoint = tmp_path / "out.json.checkpoint"
    arguments = [sys.executable, "-m", "privgame", *plugged, "-o", "out.json", "--jobs", "1"]

    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": heed_interrupts}
    with subprocess.Popen(arguments, cwd=tmp_path, **options) as running:
        wait_until(lambda: (tmp_path / "pid").exists() and checkpoint.exists())
        wait_until(lambda: checkpoint.read_text().endswith("[]}}"))
        running.send_signal(stop)
        # The worker shares this pipe, so it ends only when the worker has gone too.
        assert "Traceback" not in running.communicate(timeout=60)[1]
    assert not (tmp_path / "out.json").exists()
    (tmp_path / "hang").unlink()
    assert "Reused 1 of 3" in cli(*plugged, "-o", "out.json").stderr
    assert users_in(tmp_path / "out.json") == ["u1", "u2", "u3"]


def test_a_cluster_gives_the_same_bytes_though_a_worker_dies(cli, plugged, tmp_path):
    distributed = pytest.importorskip("distributed")
    expected = cli(*plugged, "--json").stdout
    (tmp_path / "die-once").touch()
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster:
        assert cli(*plugged, "--json", "--scheduler", cluster.scheduler_address).stdout == expected
        (tmp_path / "flat.py").write_text("from level import X\nrule = lambda stage: [X] * 3")
        for level in (0.25, 0.125):  # The workers have imported the first when the second comes.
            (tmp_path / "level.py").write_text(f"X = {level}")
            flat = *plugged[:-1], "flat.py:rule", "-o", "flat.json"
            cli(*flat, "--scheduler", cluster.scheduler_address)
            policies = pg.load_policies(tmp_path / "flat.json")
            assert {share for each in policies for share in each.release("home")} == {level}
        game = pg.Game(pg.Chain.fit(list("hhwchw")), ["c"])
        with distributed.Client(cluster) as client:
            assert pg.solve_many({1: game}, executor=client)[1].value == pg.solve(game).value
    assert not (tmp_path / "die-once").exists()


def test_an_absent_scheduler_is_an_input_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cohort, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        with (
            pytest.raises(pg.InputError, match="Cannot reach"),
            cohort.Workers(scheduler=address).executor(),
        ):
            pass
