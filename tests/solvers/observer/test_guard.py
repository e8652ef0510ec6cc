import dataclasses
import json
import pickle
import re
from types import SimpleNamespace

import numpy as np
import pyomo.environ as pyo
import pytest
import stress_guards

import privgame as pg
from privgame.formulations.observer import pyomo_step
from privgame.solvers.observer import rule

OBSERVERS = ["online", "offline"]
BIPARTITE = [[0, 0, 0.5, 0.5], [0, 0, 0.9, 0.1], [0.9, 0.1, 0, 0], [0.8, 0.2, 0, 0]]


def game_of(moves, *sensitive, prior=None):
    return pg.Game(pg.Chain(moves, prior=prior), sensitive)


def largest_rise(guard, game, **options):
    about = (game.contexts, game.chain.matrix, game.chain.prior, game.sensitive)
    return stress_guards.largest_rise(*about, guard.observer, guard.chances, **options)


def test_the_bounds_match_the_reference(four_places, data):
    reference = json.loads((data / "observer.json").read_text())
    for delta, bound in reference["upper_bound_by_delta"].items():
        guard = pg.protect(four_places, float(delta), "online")
        assert guard.upper_bound == pytest.approx(bound, abs=1e-9)
        assert 0.8 * bound < guard.released <= guard.upper_bound


def test_with_independent_steps_the_guard_hides_the_clinic_among_just_enough_others():
    guard = pg.protect(game_of([[0.7, 0.2, 0.1]] * 3, "2"), 0.15, "online")
    silence = 0.1 / (0.1 + 0.15)
    assert (guard.released, guard.upper_bound) == pytest.approx((1 - silence, 1 - silence))


@pytest.mark.parametrize("observer", OBSERVERS)
@pytest.mark.parametrize("seed", range(4))
def test_no_record_lifts_a_belief_past_delta(seed, observer):
    game = stress_guards.random_game(seed)
    guard = pg.protect(game, 0.3, observer)
    assert guard.released > 0.1
    assert 0.1 < largest_rise(guard, game, steps=5) <= 0.3 + 1e-9


def test_a_context_that_the_belief_rules_out_gets_no_chance():
    guard = pg.protect(
        game_of([[0.5, 0.5, 0], [0.45, 0.45, 0.1], [0.5, 0.5, 0]], "2"), 0.2, "online"
    )
    assert guard.chances("0", 0).tolist() == [1, 1, 0]
    # That silence cannot be explained, so the belief stays as predicted.
    assert guard.position("0", 1).known.belief[0] == pytest.approx([0.475, 0.475, 0.05])


def test_a_policys_guard_releases_only_where_the_policy_always_does(four_places):
    policy = pg.solve(four_places).policy
    free, tied = (pg.protect(each, 0.5, "online") for each in (four_places, policy))
    assert free.chances(None, 0)[2] > 0 == tied.chances(None, 0)[2]
    assert tied.plays is policy.plays
    assert tied.upper_bound == pytest.approx(four_places.chain.prior[:2].sum())


def test_a_games_guard_keeps_each_contexts_own_limits(four_places):
    limits = {"work": {"at_most": [0.5, 1, 1]}, "home": {"at_most": [0, 0, 0]}}
    game = four_places.replace(by_context=limits, sensitive={"clinic": 0.3})
    guard = pg.protect(game, 0.2, "online")
    assert guard.plays[1][0][0].release.tolist() == [0.5, 1, 1]
    assert guard.chances(None, 0).tolist() == [0, 1, 0, 0]
    with pytest.raises(pg.InputError, match="protect its policy"):
        pg.protect(four_places.replace(by_context={"work": {"max_leak": 0.1}}))


@pytest.mark.parametrize("observer", OBSERVERS)
def test_where_nothing_can_be_released_a_delta_that_works_is_given(observer):
    game = game_of(np.eye(8) / 2 + np.roll(np.eye(8), 1, axis=1) / 2, "0")
    with pytest.warns(pg.PrivgameWarning, match="Nothing can be released") as caught:
        assert pg.protect(game, 0.01, observer).released == 0
    delta = float(re.findall(r"δ = ([\d.]+\d)", str(caught[0].message))[-1])
    assert pg.protect(game, delta, observer).released > 0
    with pytest.warns(pg.PrivgameWarning, match="Nothing can be released"):
        pg.protect(game, 0.85 * delta, observer)


@pytest.mark.parametrize("observer", OBSERVERS)
def test_a_long_silence_costs_bounded_memory_and_release_resumes(four_places, observer):
    sanitizer = pg.Sanitizer(pg.protect(four_places, 0.1, observer), seed=0)
    sizes = []
    for _ in range(2):
        for _ in range(400):
            sanitizer.sanitize("clinic", {})
        sizes.append(len(json.dumps(sanitizer.state())))
    assert sizes[1] < 1.2 * sizes[0]
    assert any(sanitizer.sanitize("home", {"wifi": ["a"]})["wifi"] for _ in range(30))


def test_too_many_open_events_in_the_past_call_for_total_silence(four_places, monkeypatch):
    guard = pg.protect(four_places)
    position = guard.position("home", 3)
    assert position.chances.any()
    monkeypatch.setattr(rule, "_SPARE_PAST_EVENTS", -100)
    assert not guard.rule.decide(position.known, 0).any()


def test_a_sort_finds_the_optimum_that_the_simplex_method_does(monkeypatch):
    random = np.random.default_rng(0)
    guard = pg.protect(game_of(random.dirichlet(np.ones(12), 12) / 2 + np.eye(12) / 2, "0"))
    known = [
        guard.position(last, silent).known for last in guard.contexts[1:] for silent in range(4)
    ]
    steps = [guard.rule.program(each, 0) for each in known]
    costs = [step.weights * step.belief @ rule.best_chances(step) for step in steps]
    programs = [each for each in map(rule.HighsStep, steps) if each.is_needed]
    assert any(program.knapsack() is not None for program in programs)
    monkeypatch.setattr(rule, "_WIDE", 1)
    assert [s.weights * s.belief @ rule.best_chances(s) for s in steps] == pytest.approx(costs)


@pytest.mark.parametrize(
    ("game", "observer", "message"),
    [
        (game_of(np.roll(np.eye(3), 1, axis=1), "0"), "online", "does not mix"),
        (game_of(BIPARTITE, "1"), "offline", "the chain is periodic"),
        (
            game_of(np.kron(np.eye(2), [[0.5, 0.5], [0.1, 0.9]]), "0", prior=[1 / 12, 5 / 12] * 2),
            "online",
            "separate parts",
        ),
        (game_of([[0.5, 0.5], [0, 1]], "0", prior=[0.05, 0.95]), "offline", "is transient"),
        (game_of([[0.5, 0.5]] * 2, "0", prior=[0.1, 0.9]), "online", "not the chain's stationary"),
    ],
)
def test_a_chain_that_allows_no_lasting_guard_is_refused_with_the_reason(game, observer, message):
    with pytest.raises(pg.InputError, match=message):
        pg.protect(game, 0.1, observer)


def test_a_share_above_the_bound_is_a_fault_and_is_not_clipped(four_places, monkeypatch):
    monkeypatch.setattr("privgame.solvers.observer.guard.upper_bound", lambda *_: (0.1, ()))
    with pytest.raises(
        pg.SolverError, match=r"none that keeps its promise releases more than 0\.1"
    ):
        pg.protect(four_places)


def test_a_periodic_chain_may_get_a_true_online_guard():
    game = game_of(BIPARTITE, "1")
    guard = pg.protect(game, 0.1, "online")
    assert guard.released > 0.2
    assert largest_rise(guard, game, ahead=8) <= 0.1 + 1e-9


@pytest.mark.parametrize("delta", [0, -0.1, 2, float("nan"), "a"])
def test_a_bad_delta_is_refused(four_places, delta):
    with pytest.raises(pg.InputError, match="delta"):
        pg.protect(four_places, delta)


@pytest.mark.parametrize("observer", OBSERVERS)
@pytest.mark.parametrize("fault", [None, 0.0, 0.9])
def test_a_solver_that_fails_or_lies_cannot_break_the_promise(
    four_places, monkeypatch, observer, fault
):
    made, honest = pg.protect(four_places, 0.1, observer), rule._solved

    def solved(program):
        if fault is not None:
            return SimpleNamespace(col_value=fault * np.array(honest(program).col_value))
        return None

    monkeypatch.setattr(rule, "_solved", solved)
    assert largest_rise(pickle.loads(pickle.dumps(made)), four_places) <= 0.1 + 1e-9


@pytest.mark.parametrize("observer", OBSERVERS)
def test_the_program_that_is_explained_has_the_optimum_that_is_run(four_places, observer):
    guard = pg.protect(four_places, 0.2, observer)
    for last, silent in ((None, 0), ("home", 0), ("home", 2), ("work", 3)):
        step = guard.rule.program(guard.position(last, silent).known, 0)
        model = pyomo_step.build(step, guard.contexts)
        pyo.SolverFactory("highs").solve(model)
        withheld = (step.weights * step.belief) @ (1 - rule.best_chances(step))
        assert withheld == pytest.approx(pyo.value(model.withheld), abs=1e-7)
    text = pg.explain(guard, last="home", silent=2)
    assert re.search(r"minimise +meaning", text)
    assert f"{1 - guard.chances('home', 2)[0]:.4f}" in text.split("The answer")[1]


def test_real_users_get_most_of_the_bound_and_pass_the_check(real_data):
    traces = pg.read_traces(real_data / "studentlife/buildings_hourly_48users.csv")
    for trace in traces[:2]:
        chain = pg.Chain.fit(dataclasses.replace(trace, timeline=None))
        game = pg.Game(chain, chain.contexts[np.argsort(-chain.prior)[2]])
        guard = pg.protect(game, observer="online")
        assert guard.released > 0.9 * guard.upper_bound
        assert pg.prove(guard, length=50)
