"""A program that follows a released manual keeps working.

Each folder here holds the examples of one release's pages, and the flags that they describe.
"""

import inspect
import operator
import tomllib
from pathlib import Path

import pytest
import typer.main

import privgame as pg
from privgame.cli import app
from privgame.examples.formula import above_the_threshold

HERE = Path(__file__).parent
SOLVED = "value values error_bound policy status solver history stage_solves"
STAGE = pg.Stage()
# How to get an object from a game of four places and a declared one, and what its reference shows.
SHOWN = [
    (
        lambda *_: STAGE,
        "weights sensors power price steepness threshold adversary mixed attack_costs at_least "
        "at_most levels min_accuracy max_leak release_costs leak_weights attack_fees constraints "
        "replace accuracy leak payoff best_attack violation quality.at at_price extensions box "
        "choices",
    ),
    (
        lambda *_: pg.Chain.fit(["a", "b", "a"]),
        "matrix contexts prior index closed_classes graph visits",
    ),
    (
        lambda game, _: game,
        "chain sensitive discount carryover escalation by_context replace contexts grades "
        "sensitivity omega stage stages shape prices",
    ),
    (lambda _, own: own, "states index stage from_arrays"),
    (lambda _, own: own.stage("here"), "mixed sense moves replace form"),
    (
        lambda *_: pg.solve_stage(STAGE),
        "value upper_bound gap release mixture attack accuracy leak status solver",
    ),
    (
        lambda _, own: pg.solve_stage(own.stage("here")),
        "value lower_bound upper_bound gap actions mixture status solver",
    ),
    (lambda game, _: pg.solve(game), SOLVED),
    (lambda _, own: pg.solve(own), SOLVED),
    (lambda *_: pg.sweep(STAGE, [1, 2]), "values upper_bounds accuracies leaks"),
    (lambda game, _: pg.bellman_step(game), "values prices"),
    (lambda game, _: pg.solve_many({1: game}), "failures to_frame"),
    (
        lambda game, _: pg.solve(game).policy,
        "release mixture to_frame exposed releases attacks prices values value error_bound status "
        "solver user game contexts sensors self_contained",
    ),
    (lambda _, own: pg.solve(own).policy, "actions mixture strategies value_at to_frame"),
    (
        lambda game, _: pg.infer(pg.solve(game).policy, steps=500)["clinic"],
        "prior belief standard_error worst_belief visits",
    ),
    (
        lambda game, _: pg.protect(game),
        "released upper_bound delta observer contexts sensitive chances",
    ),
    (lambda game, _: pg.Sanitizer(pg.protect(game)), "sanitize skip state"),
    (
        lambda *_: pg.verify(above_the_threshold),
        "passed games tried counterexample.reason counterexample.claimed counterexample.optimal "
        "counterexample.stage",
    ),
    (
        lambda game, _: pg.prove(pg.solve(game).policy),
        "passed proved not_proved failures caveats shortfall excess regret",
    ),
    (lambda game, _: pg.prove(pg.protect(game)), "passed failures largest_rise released"),
    (lambda game, _: pg.evaluate(game, pg.solve(game).policy), "value values regret attacks"),
    (
        lambda game, _: pg.deviations(game, pg.solve(game).policy),
        "user_gain adversary_gain values error_bound",
    ),
    (
        lambda game, _: pg.simulate(game, pg.solve(game).policy, episodes=10),
        "value standard_error interval",
    ),
    (lambda *_: pg.conform("closed-form"), "passed counts failures cases"),
    (lambda *_: pg.audit("top-sensors")[0], "id statement verdict scope evidence"),
]
# The arguments that may go by position, and after a star those that go by name.
SIGNATURES = {
    "Stage": "weights power price steepness threshold * sensors adversary mixed",
    "Chain": "matrix contexts prior",
    "Game": "chain sensitive weights power * discount omega carryover escalation by_context",
    "Constraint": "name pyomo cvxpy",
    "Curve": "function derivative inflection",
    "Claim": "release value attack mixture upper_bound status releases values prices",
    "declare": "model adversary mixed moves",
    "StochasticGame": "build start discount horizon * max_states",
    "StochasticGame.from_arrays": "rewards transitions discount",
    "solve_stage": "stage solver * backend gap time_limit",
    "solve": "game solver * backend gap time_limit tolerance loop progress",
    "sweep": "stage prices solver * backend gap time_limit",
    "bellman_step": "game values solver * backend gap",
    "solve_many": "games solver * executor backend gap time_limit tolerance loop progress",
    "save_policy": "policies path",
    "load_policy": "path user",
    "write_report": "policies path * source",
    "infer": "policy observer sees",
    "protect": "game_or_policy delta observer",
    "load_guard": "path user",
    "verify": "formula * of over",
    "prove": "policy user",
    "evaluate": "game policy against",
    "deviations": "game policy against",
    "simulate": "game policy against * episodes seed",
    "compare": "solvers stages",
    "program": "stage form library * state",
    "export": "stage path form * minimize state",
    "explain": "stage form * format steps state last silent",
}
JSON_KEYS = {
    "stage --gain": "value upper_bound gap release attack accuracy leak status solver sensors "
    "randomising_gain",
    "solve four-places.toml --against highs": "format version users against",
    "verify formula.py:above_the_threshold": "passed games tried tolerance timed_out swept "
    "skipped untried counterexample",
}


@pytest.mark.parametrize(
    "page", sorted(HERE.glob("*/*.txt")), ids=lambda page: f"{page.parent.name}-{page.stem}"
)
def test_its_examples_still_run(page, run_examples):
    examples, today = page.read_text(encoding="utf-8"), HERE.parents[1] / f"docs/{page.stem}.md"
    blocks = examples.strip().split("```\n\n")
    if today.exists() and all(each in today.read_text(encoding="utf-8") for each in blocks):
        pytest.skip("today's page has the same examples")
    run_examples(examples)


@pytest.fixture(scope="module")
def own_game():
    import pyomo.environ as pyo

    def build(state):
        model = pyo.ConcreteModel()
        model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
        model.payoff = pyo.Objective(expr=2 * model.x - model.x * model.y, sense=pyo.maximize)
        return pg.declare(model, adversary=[model.y], moves={state: 1})

    return pg.StochasticGame(build, "here")


@pytest.mark.parametrize(("make", "names"), SHOWN, ids=[names[:30] for _, names in SHOWN])
def test_its_attributes_are_still_there(make, names, four_places, own_game):
    assert len(operator.attrgetter(*names.split())(make(four_places, own_game))) > 1


@pytest.mark.parametrize("name", SIGNATURES)
def test_its_calls_still_bind(name):
    by_position, _, by_name = (each.split() for each in SIGNATURES[name].partition("*"))
    signature = inspect.signature(operator.attrgetter(name)(pg))
    bound = signature.bind(*by_position, **dict.fromkeys(by_name))
    assert [*bound.arguments][: len(by_position)] == by_position


@pytest.mark.parametrize("file", sorted(HERE.glob("*/flags.toml")), ids=lambda f: f.parent.name)
def test_its_flags_are_still_taken(file):
    gone = {}
    for words, flags in tomllib.loads(file.read_text()).items():
        command = typer.main.get_command(app)
        for word in words.split():
            command = command.commands[word]
        now = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        gone[words] = set(flags.split()) - now
    assert {words: flags for words, flags in gone.items() if flags} == {}


@pytest.mark.parametrize("words", JSON_KEYS)
def test_its_json_keys_are_still_printed(words, cli, root, tmp_path):
    for name in ("four-places.toml", "formula.py"):
        (tmp_path / name).write_bytes((root / "examples" / name).read_bytes())
    printed = cli(*words.split(), "--json", status=int(words.startswith("verify"))).json
    assert set(JSON_KEYS[words].split()) - printed.keys() == set()
