import shlex

import pytest


def test_a_counterexample_comes_with_the_command_that_repeats_it(cli, tmp_path):
    cli("example", "formula")
    found = cli(
        "verify", "formula.py:above_the_threshold", "--json", "--plot", "both.png", status=1
    ).json
    example = found["counterexample"]
    assert not found["passed"]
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
