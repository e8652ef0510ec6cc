import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import privgame as pg

HEADER = "context,gps,wifi\n"


@pytest.fixture(scope="module")
def policies(tmp_path_factory):
    """At home u1 releases all, or half after a breach, and u2 only Wi-Fi. The clinic, nothing."""
    game = pg.Game(pg.Chain.fit(["home", "clinic"]), "clinic", {"gps": 1, "wifi": 1})

    def of(*home):
        return pg.evaluate(game, [home, [(0, 0)] * 2]).policy

    path = tmp_path_factory.mktemp("policies") / "policies.json"
    pg.save_policy({"u1": of((1, 1), (0.5, 0.5)), "u2": of((0, 1), (0, 1))}, path)
    return path


@pytest.fixture
def run(policies, sanitize):
    def released(content, users=1, keep=()):
        user = "u1" if users == 1 else None
        text = sanitize(policies, content, user=user, keep=list(keep), unguarded=True)
        released.notes = [line.partition(": ")[2] for line in sanitize.said.splitlines()]
        return text

    return released


@pytest.fixture
def saved(cli, root):
    cli("solve", root / "examples/four-places.toml", "-o", "policy.json")
    return "policy.json"


def test_the_example_runs_unguarded(cli, root, saved, tmp_path):
    readings = root / "examples/readings.csv"
    cli("sanitize", saved, readings, "-o", "out.csv", "--unguarded")
    before = list(csv.DictReader(readings.read_text().splitlines()))
    after = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    policy = pg.load_policy(tmp_path / saved)
    for raw, released in zip(before, after, strict=True):
        assert list(released) == ["gps", "wifi", "bluetooth"]
        gps, wifi, _ = policy.release(raw["context"], raw["breached"] == "yes").round(9)
        assert (released["gps"] == raw["gps"], released["gps"] == "") == (gps == 1, gps == 0)
        names = raw["wifi"].split(";")
        assert released["wifi"] == ";".join(names[: int(wifi * len(names))])
    assert {bool(row["gps"]) for row in after} == {True, False}
    assert "overwrite" in cli("sanitize", saved, "out.csv", "-o", "out.csv", status=2).stderr


def test_a_live_pipe_gets_each_line_before_the_next_is_sent(saved, tmp_path):
    command = [Path(sys.executable).with_name("privgame"), "sanitize", saved, "-", "--unguarded"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, encoding="utf-8", **pipes) as process:
        # The first line, by which the encoding is told, has no accent.
        for context, name in (("home", "a"), ("elsewhere", "a"), ("home", "café")):
            line = json.dumps({"context": context, "bluetooth": [name]}, ensure_ascii=False)
            print(line, file=process.stdin, flush=True)
            released = json.loads(process.stdout.readline())["bluetooth"]
            assert released == ([name] if context == "home" else None)
        assert "released nothing from 1 row" in process.communicate()[1]


@pytest.mark.parametrize(
    "content",
    [
        'context,gps,wifi\nhome,"-1.25,2.5",é;b\n',
        'Log\n\nWiFi ; GPS ; Context;\r\n---\r\n"é;b";-1.25,2.5; home;\r\n\r\n'.encode("cp1252"),
        "context\tgps\twifi\nhome\t-1.25,2.5\té;b\t".encode("utf-16"),
    ],
)
def test_ordinary_forms_give_one_result(run, content):
    assert run(content) == 'gps,wifi\n"-1.25,2.5",é;b\n'


def test_each_row_follows_its_user_and_whether_they_were_breached(run):
    rows = ["u1,no", "u1,TRUE", "u2,", "eve,0", ",0", "u1,maybe"]
    text = "user,breached," + HEADER + "".join(f"{row},home,1.0 2.0,a;b\n" for row in rows)
    assert run(text, users=2).splitlines()[1:] == [
        "1.0 2.0,a;b",
        '"1.00390625,2.00390625",a',
        ",a;b",
        *[","] * 3,
    ]
    assert run.notes[1:] == [
        "released nothing from 1 row: the user has no policy (line 5)",
        "released nothing from 1 row: it names no user (line 6)",
        "released nothing from 1 row: breached is neither true nor false (line 7)",
    ]
    # u1's policy is not u2's, nor that of a row which may be anyone's.
    assert run(text).splitlines()[3:6] == [","] * 3


@pytest.mark.parametrize(
    "line",
    ["secret,1.5 2.5,a", "home,1.5,2.5,secret", "home,1.5,2.5,", "home,secret", 'home,,"secret'],
)
def test_a_doubtful_line_releases_nothing_and_costs_no_other(run, line):
    assert run(f'{HEADER}{line}\nclinic,,x"\nhome,,a\n') == "gps,wifi\n,\n,\n,a\n"
    assert "released nothing from 1 row" in run.notes[-1]
    assert "secret" not in str(run.notes)


def test_no_row_of_joined_files_is_read_by_another_files_header(run):
    first, second = "context,last,wifi\nhome,clinic,a\n", "Last,Context,WiFi\nhome,clinic,ward\n"
    assert run(first + second + first).replace('""', "").split() == ["wifi", "a", "a"]
    assert "1 header with other columns. Sanitize each file by itself (line 3)" in str(run.notes)


def test_json_lines_keep_their_types(run):
    lines = [
        "// a log",
        '{"context": "home", "breached": true, "gps": [1, 2], "wifi": ["a", "b"], "pin": 1}',
        '{"context": "clinic", "context": "home", "wifi": ["a"]}',
        '{"context": "home", "gps": [1e999, 2]}',
        '{"wifi": ["a"]}',
        "[1]",
    ]
    first, *others = map(json.loads, run("\n".join(lines)).splitlines())
    assert first == {"gps": [1 + 1 / 256, 2 + 1 / 256], "wifi": ["a"]}
    assert others == [{"gps": None, "wifi": None}] * 4


def test_another_column_is_released_only_when_asked_for(run):
    text = "time," + HEADER + "7,home,,a\n8,elsewhere,,a\n"
    assert run(text) == "gps,wifi\n,a\n,\n"
    assert "dropped the columns 'time'" in run.notes[0]
    assert run(text, keep=["time"]) == "time,gps,wifi\n7,,a\n,,\n"


def test_a_networks_name_drives_no_spreadsheet_or_terminal(run):
    assert run(HEADER + "home,,=SUM(A1)\x1b[2J\n") == "gps,wifi\n,'=SUM(A1)\ufffd[2J\n"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("secret,1.5 2.5,a\n", {}, "header that names `context` or `time`, and a sensor"),
        ("context,user\n", {}, "no column for any of the sensors"),
        ("user,gps\n", {}, "no `context` column"),
        ("context,gps,gps\n", {}, "two columns for 'gps'"),
        (HEADER, {"users": 2}, "choose with --user"),
        (HEADER, {"keep": ["Context"]}, "--keep cannot name 'Context'"),
        (HEADER, {"keep": ["gps"]}, "--keep cannot name 'gps'"),
        (HEADER, {"keep": ["time"]}, "no column 'time' to keep"),
    ],
)
def test_a_file_that_cannot_be_sanitized_is_an_error(run, text, options, message):
    with pytest.raises(pg.InputError, match=message) as caught:
        run(text, **options)
    assert "secret" not in str(caught.value)


pieces = st.sampled_from([*',,;"\n\n{}[]:\0 ', "home", "1.5", "a", '"gps":', '"context":'])


@settings(max_examples=100)
@given(st.booleans(), st.lists(pieces, max_size=30).map("".join))
def test_whatever_surrounds_it_a_sensitive_row_stays_in_and_the_next_goes_out(run, as_json, noise):
    lines = [HEADER, 'clinic,"7.5,8.5",ward', "home,,kitchen"]
    if as_json:
        clinic = {"context": "clinic", "gps": [7.5, 8.5], "wifi": ["ward"]}
        lines = list(map(json.dumps, [{}, clinic, {"context": "home", "wifi": ["kitchen"]}]))
    released = run(f"\n{noise}\n".join([lines[0] + "\n" * 100, *lines[1:]]) + "\n")
    assert [each for each in ("clinic", "7.5", "ward") if each in released] == []
    assert "kitchen" in released.splitlines()[-1]
