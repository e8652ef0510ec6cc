import contextlib
import copy
import dataclasses
import errno
import json
import os
from functools import partial

import pyomo.environ as pyo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import privgame as pg


def test_the_saved_file_of_version_1_opens_whole(data, tmp_path):
    policies = pg.load_policies(data / "policy-v1.json")
    assert [each.user for each in policies] == ["paper", "offline", "mixed", "extended"]
    assert policies[0].value == pytest.approx(1.0527126796, abs=1e-7)
    assert len(policies[2].mixture("cafe")) == 2
    assert policies[3].game.stage.levels[1] is None
    assert all(map(pg.prove, policies))
    pg.save_policy(policies, tmp_path / "again.json")
    for old, new in zip(policies, pg.load_policies(tmp_path / "again.json"), strict=True):
        assert new.game.settings() == old.game.settings()
        assert new.to_frame().equals(old.to_frame())


def test_a_policy_reloads_bit_for_bit_with_its_labels(tmp_path):
    names = ["NA", "001", "1", '<b>"R&D"</b>\n$', "café"]
    game = pg.Game(pg.Chain.fit([*names, "1", "NA"]), "001", {"=gps": 2, "wifi": 1}, 1)
    policy = dataclasses.replace(pg.solve(game).policy, user="007")
    pg.save_policy(policy, tmp_path / "policy.json")
    loaded = pg.load_policy(tmp_path / "policy.json", "007")
    assert loaded.contexts == tuple(names)
    assert loaded.to_frame().equals(policy.to_frame())


def test_many_users_need_a_name(data):
    with pytest.raises(pg.InputError, match="4 users"):
        pg.load_policy(data / "policy-v1.json")
    with pytest.raises(pg.InputError, match="Did you mean 'mixed'"):
        pg.load_policy(data / "policy-v1.json", "mixd")


def test_two_policies_for_one_user_are_refused(four_places, tmp_path):
    with pytest.raises(pg.InputError, match="its own user"):
        pg.save_policy([pg.solve(four_places)] * 2, tmp_path / "policy.json")


def test_a_mapping_of_solutions_is_saved_by_its_keys(four_places, tmp_path):
    pg.save_policy(
        {"a": pg.solve(four_places), 7: pg.solve(four_places.replace(power=1))},
        tmp_path / "both.json",
    )
    assert pg.load_policy(tmp_path / "both.json", "7").game.stage.power == 1


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda document: document.update(version=4), "version 4"),
        (lambda document: document.update(format="other"), "privgame-policy"),
        (lambda document: document["users"][0].update(keys=1), "unknown key 'keys'"),
        (
            lambda document: document["users"][0]["contexts"][0]["states"][0].update(
                release=[2, 0, 0]
            ),
            "'home'.*infeasible",
        ),
        (lambda document: document["users"][0]["contexts"][0]["states"].pop(), "needs the states"),
        (
            lambda document: document["users"][0]["game"]["transitions"].append([0, 9, 1]),
            "numbered from 0 to 3",
        ),
    ],
)
def test_a_damaged_file_names_the_damage(data, tmp_path, alter, message):
    document = json.loads((data / "policy-v1.json").read_text())
    alter(document)
    (tmp_path / "policy.json").write_text(json.dumps(document))
    with pytest.raises(pg.InputError, match=message):
        pg.load_policies(tmp_path / "policy.json")


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.filterwarnings("ignore::privgame.PrivgameWarning")
@settings(max_examples=200)
@given(st.integers(0, 99), st.randoms(use_true_random=False), junk)
def test_only_our_errors_come_out_of_a_fuzzed_file(data, tmp_path, user, random, value):
    """And what passes earns what it says, by the solvers' own evaluation."""
    document = json.loads((data / f"policy-v{1 + user % 3}.json").read_text())
    document["users"] = [document["users"][user // 3 % len(document["users"])]]
    holder, key = document["users"], 0
    while isinstance(holder[key], dict | list) and holder[key] and random.random() < 0.9:
        holder = holder[key]
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = copy.deepcopy(value)
    (tmp_path / "policy.json").write_text(json.dumps(document))
    proof = policy = None
    with contextlib.suppress(pg.InputError):
        proof = pg.prove(tmp_path / "policy.json")
    with contextlib.suppress(pg.InputError):
        policy = pg.load_policy(tmp_path / "policy.json")
    if proof and isinstance(policy, pg.Policy):
        earned = pg.evaluate(policy.game, policy).values
        assert (policy.values - earned).max() <= proof.shortfall + 1e-9


@pytest.mark.parametrize("user", range(4))
def test_a_released_file_with_one_value_raised_is_not_proved(data, tmp_path, user):
    """A breached state's value is in no other figure, so only the bounds can catch it."""
    document = json.loads((data / "policy-v1.json").read_text())
    document["users"] = [entry := document["users"][user]]
    for rise, passes in ((0, True), (1e-3, False)):
        entry["contexts"][0]["states"][-1]["value"] += rise
        (tmp_path / "policy.json").write_text(json.dumps(document))
        assert ("lower_bound" in pg.prove(tmp_path / "policy.json").proved) is passes


@pytest.mark.parametrize(
    "changes",
    [
        {"levels": [0, 0.5, 1], "max_leak": 0.5, "sensitive": {"clinic": 1, "cafe": 0.3}},
        {"release_costs": [0.1, 0, 0], "leak_weights": [0.1, 0.5, 0.2], "attack_fees": [0.1, 0, 0]},
        {"max_leak": 0.5, "by_context": {"work": {"max_leak": None, "mixed": True}}},
    ],
)
def test_every_setting_is_saved(four_places, tmp_path, changes):
    policy = pg.solve(four_places.replace(**changes)).policy
    pg.save_policy(policy, tmp_path / "policy.json")
    assert json.loads((tmp_path / "policy.json").read_text())["version"] == 3
    loaded = pg.load_policy(tmp_path / "policy.json")
    assert loaded.game.settings() == policy.game.settings()
    assert loaded.to_frame().equals(policy.to_frame())
    pg.save_policy(loaded, tmp_path / "again.json")
    first, second = ((tmp_path / name).read_text() for name in ("policy.json", "again.json"))
    assert json.loads(second) == json.loads(first)


def test_constraints_load_back_as_rows_for_each_contexts_weights(four_places, tmp_path):
    rule = pg.Constraint("faint gps", pyomo=lambda m: [m.signal["gps"] <= 0.3])
    game = four_places.replace(constraints=[rule])
    for by_context in ({}, {"work": {"weights": [8, 1, 1]}}):
        solution = pg.solve(game.replace(by_context=by_context))
        pg.save_policy(solution, tmp_path / "policy.json")
        document = json.loads((tmp_path / "policy.json").read_text())
        (entry,) = document["users"]
        assert entry["custom_code"] == ["constraints"]
        assert "constraints" not in entry["game"]
        again = pg.solve(pg.load_policy(tmp_path / "policy.json").game)
        assert again.values == pytest.approx(solution.values, abs=2e-6)
        assert pg.prove(again).not_proved == pg.prove(tmp_path / "policy.json").not_proved == ()


def numbers_in(part):
    """Those of the game and the answer. A certificate is found anew, and may differ."""
    if isinstance(part, dict):
        anew = {"version", "certificate", "tree", "reply", "witnesses"}
        return numbers_in([item for key, item in part.items() if key not in anew])
    if isinstance(part, list):
        return sorted(each for item in part for each in numbers_in(item))
    return [part] * isinstance(part, int | float)


@pytest.mark.parametrize("file", ["policy-v2.json", "policy-v2-kinds.json", "policy-v3.json"])
def test_a_saved_file_of_every_kind_opens_whole_and_proves(data, tmp_path, file):
    for entry in json.loads((data / file).read_text())["users"]:
        loaded = pg.load_policy(data / file, entry["user"])
        again = pg.solve(loaded.game) if hasattr(loaded, "game") else pg.solve_stage(loaded.stage)
        assert again.value == pytest.approx(entry["value"], abs=5e-6)
        pg.save_policy({entry["user"]: loaded}, path := tmp_path / "again.json")
        (saved,) = json.loads(path.read_text())["users"]
        assert numbers_in(saved) == pytest.approx(numbers_in(entry), rel=1e-14, abs=0)
        for proof in (pg.prove(data / file, entry["user"]), pg.prove(path)):
            assert proof
            assert ("optimal" in proof.proved) == (entry["status"] == "optimal")


@pytest.mark.parametrize(("file", "setting"), [("curve", "quality"), ("constraints",) * 2])
def test_a_game_without_its_code_refuses_to_be_solved(data, tmp_path, file, setting):
    policy = pg.load_policy(path := data / f"policy-v1-{file}.json")
    for verb in (pg.solve, pg.learn, lambda game: pg.deviations(game, policy)):
        with pytest.raises(pg.InputError, match=f"lacks the Python code of its {setting}"):
            verb(policy.game)
    assert pg.prove(policy).proved == pg.prove(path).proved
    pg.save_policy(policy, tmp_path / "again.json")
    again = pg.load_policy(tmp_path / "again.json")
    assert (again.lacks_code, again.custom_code) == (True, (setting,))
    pg.write_report(again, tmp_path / "report.html")


def test_a_loaded_game_is_valued_only_once_it_has_its_curve_again(four_places, tmp_path):
    straight = pg.Curve(lambda g: g, lambda _: 1.0)
    pg.save_policy(pg.solve(four_places.replace(quality=straight)), tmp_path / "policy.json")
    policy = pg.load_policy(tmp_path / "policy.json")
    with pytest.raises(pg.InputError, match=r"replace\(quality="):
        pg.evaluate(policy.game, policy)
    whole = policy.game.replace(quality=straight)
    assert pg.evaluate(whole, policy).value == pytest.approx(policy.value, abs=2e-6)


@pytest.mark.parametrize("declared", [False, True])
def test_the_policies_in_a_stages_evaluation_save_and_prove(tmp_path, declared):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    model.cost = pyo.Objective(expr=model.x * model.y - model.x / 2 + 3)
    stage = pg.declare(model, [model.y]) if declared else pg.Stage()
    played = pg.evaluate(stage, [0.5] if declared else [1, 1, 1])
    for answer in (played.optimum, played.policy):
        pg.save_policy(answer, path := tmp_path / "stage.json")
        assert pg.load_policy(path).value == answer.value
        for proof in (pg.prove(answer), pg.prove(path)):
            assert proof
            assert ("optimal" in proof.proved) is (answer is played.optimum)


def test_a_mixture_that_its_file_could_not_hold_is_not_saved(four_places, tmp_path):
    played = pg.evaluate(four_places, lambda *_: [(0.5, [1, 1, 1]), (0.5, [0, 0, 0])])
    with pytest.raises(pg.InputError, match="mixed=True"):
        pg.save_policy(played.policy, tmp_path / "policy.json")


def test_a_policy_with_a_curve_in_code_opens(data):
    policy = pg.load_policy(data / "policy-v1-curve.json")
    assert (policy.contexts, policy.self_contained) == (("home", "clinic"), False)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, "No space left on device"), pg.InputError),
    ],
)
def test_an_interrupted_write_leaves_the_older_file_whole(
    four_places, tmp_path, monkeypatch, failure, raised
):
    def fail(_):
        raise failure

    (tmp_path / "policy.json").write_text("older")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        pg.save_policy(pg.solve(four_places), tmp_path / "policy.json")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [
        ("policy.json", "older")
    ]


@pytest.mark.parametrize(
    "command",
    [["solve", "four-places.toml", "-o", "old.lp"], ["export", "limited", "-o", "old.lp"]],
)
def test_a_write_that_runs_out_of_room_leaves_the_older_file_whole(cli, tmp_path, command):
    resource = pytest.importorskip("resource")
    cli("example", "four-places")
    cli(*command)  # Python caches its bytecode now, which the limit would cut short.
    (tmp_path / "old.lp").write_text("older")
    done = cli(
        *command, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
    )
    assert "Cannot write" in done.stderr
    assert (tmp_path / "old.lp").read_text() == "older"


@pytest.mark.parametrize("path", [None, 3, "a\0.lp"])
def test_something_that_is_no_path_is_our_error(path):
    game = pg.Game(pg.Chain.fit(["home", "clinic", "home"]), ["clinic"])
    solved = pg.solve(game)
    for call in (
        pg.load_policy,
        pg.load_policies,
        pg.load_active_policy,
        pg.prove,
        pg.read_traces,
        pg.active.load_model,
        partial(pg.save_policy, solved),
        partial(pg.write_report, solved),
        partial(pg.export, game.stage),
        partial(pg.active.save_model, pg.active.paper_model()),
    ):
        with pytest.raises(pg.InputError):
            call(path)
