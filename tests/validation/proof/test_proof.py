import copy
import dataclasses
import json
import math
import subprocess
import sys
from functools import partial

import forgeries
import numpy as np
import pyomo.environ as pyo
import pytest
import saved_truth
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg


@pytest.fixture
def prove_altered(four_places, tmp_path):
    def run(alter, **changes):
        path = tmp_path / "policy.json"
        pg.save_policy(pg.solve(four_places.replace(**{"carryover": 0.5, **changes})), path)
        document = json.loads(path.read_text())
        alter(document["users"][0])
        path.write_text(json.dumps(document))
        return pg.prove(path)

    return run


@given(st.integers(0, 100_000), st.sampled_from(["auto", "highs"]))
def test_every_solved_policy_is_proved(seed, solver):
    random = np.random.default_rng(seed)
    count = int(random.integers(1, 9))
    options = {
        "carryover": 0.5,
        "escalation": 1,
        "mixed": True,
        "omega": 10 ** random.uniform(-2, 3),
        "steepness": 10 ** random.uniform(-1, 3),
        "threshold": random.random(),
        "discount": random.choice([0, 0.99]),
        "attack_costs": random.integers(0, 4, count),
        "at_least": random.random(count) * 0.2,
        "at_most": 0.7 + random.random(count) * 0.3,
        "min_accuracy": 0.3,
        "max_leak": 0.45,
    }
    chosen = {name: value for name, value in options.items() if random.random() < 0.3}
    chain = pg.Chain(random.dirichlet(np.full(4, 0.4), 4))
    solution = pg.solve(
        pg.Game(chain, "0", random.random(count), random.uniform(0, count), **chosen), solver
    )
    proof = pg.prove(solution)
    assert proof.failures == ()
    assert proof.shortfall <= solution.error_bound
    assert proof.excess <= solution.error_bound


@pytest.mark.parametrize(
    "changes",
    [
        {"adversary": "offline"},
        {"weights": np.arange(1, 300), "sensors": None, "power": 60, "omega": 20},
    ],
)
def test_offline_games_and_many_sensors_are_proved(four_places, changes):
    assert pg.prove(pg.solve(four_places.replace(**changes))).excess < 1e-9


def state(user, context=2, breached=0):
    return user["contexts"][context]["states"][breached]


def shift_all(user, amount):
    user["value"] += amount
    for context in user["contexts"]:
        for each in context["states"]:
            each["value"] += amount


ALTERATIONS = {
    "cafe', not breached: the action is not shown": lambda u: state(u).update(
        value=state(u)["value"] + 1e-9
    ),
    "cafe', breached: a policy may do better": lambda u: state(u, 2, 1).update(
        value=state(u, 2, 1)["value"] - 1e-9
    ),
    "home', not breached: the action is not shown": lambda u: state(u, 0).update(
        release=[0.9, 1, 1]
    ),
    "gps is 1.5": lambda u: state(u).update(release=[1.5, 1, 1]),
    "the attack spends 3": lambda u: state(u).update(attack=[1, 1, 1]),
    "no best answer": lambda u: state(u, 0).update(attack=[0, 1, 1]),
    "cafe', not breached: the price": lambda u: state(u).update(price=1.0),
    "not shown to earn": lambda u: shift_all(u, 1e-8),
    "may do better": lambda u: shift_all(u, -1e-8),
    "value is stated": lambda u: u.update(value=u["value"] + 1e-9),
    "omega is stated": lambda u: u.update(omega=3),
    "work': the sensitivity": lambda u: u["contexts"][1].update(sensitivity=0.15),
    "work': the prior": lambda u: u["contexts"][1].update(prior=0.5),
    "work': it is marked sensitive": lambda u: u["contexts"][1].update(sensitive=True),
    "where 0 is allowed": lambda u: u.update(error_bound=0),
    "it is negative": lambda u: u.update(error_bound=-1),
    "status": lambda u: u.update(error_bound=None),
    "may do better than": lambda u: u["certificate"].update(attacks=[]),
    "an attack in the certificate spends": lambda u: u["certificate"]["attacks"].insert(
        0, [1, 1, 1]
    ),
    "the sensitivity is stated": lambda u: u["game"].update(discount=0.81),
    "not shown to earn the": lambda u: u["game"].update(power=2.001),
}


@pytest.mark.parametrize("place", ALTERATIONS)
def test_an_alteration_fails_with_the_place_named(prove_altered, place):
    proof = prove_altered(ALTERATIONS[place])
    assert not proof
    assert any(place in failure for failure in proof.failures), proof.failures


def test_loosening_the_bound_is_no_fault(prove_altered):
    assert prove_altered(lambda user: user.update(error_bound=0.1))


def test_a_lost_certificate_leaves_the_upper_bound_unsupported(prove_altered):
    proof = prove_altered(lambda user: user.update(certificate=None))
    assert not proof
    assert (proof.failures, proof.unsupported) == ((), ("upper_bound", "optimal"))


def test_a_consistent_but_suboptimal_policy_fails(four_places):
    game = four_places.replace(carryover=0.5)
    honest = pg.solve(game, lambda stage: pg.solve_stage(stage).release * 0.999).policy
    assert pg.prove(honest).caveats
    proof = pg.prove(dataclasses.replace(honest, error_bound=1e-6, status=pg.Status.OPTIMAL))
    assert proof.shortfall < 1e-12
    assert all("may do better" in failure for failure in proof.failures)
    assert not proof


def test_a_learners_policy_is_proved_as_far_as_it_claims(four_places):
    proof = pg.prove(pg.learn(four_places.replace(attack_fees=[0.3, 0, 0]), steps=30).policy)
    assert proof
    assert "lower_bound" in proof.proved
    assert "upper_bound" in proof.not_proved


def as_mixed(user):
    user["game"]["mixed"] = True
    for each in (each for context in user["contexts"] for each in context["states"]):
        each.update(mixture=[{"probability": 1, "release": each["release"]}], release=None)


def test_a_maximin_policy_passed_off_as_an_equilibrium_fails(prove_altered):
    assert not prove_altered(as_mixed, weights=[0.6, 0.2, 0.2], power=1, omega=4, carryover=0)


def one_of_two(m):
    m.on = pyo.Var(within=pyo.Binary)
    return [m.release["gps"] <= m.on, m.release["wifi"] <= 1.4 - m.on, m.leak <= 0.6]


def unbounded(m):
    m.t, m.u = pyo.Var(), pyo.Var(within=pyo.NonNegativeReals)
    return [m.t - m.u >= m.release["gps"], 0.3 * m.t - 0.3 * m.u <= 0.2]


BEYOND_ATTACKS = {
    "free variables": {"constraints": [pg.Constraint("unbounded", pyomo=unbounded)]},
    "levels": {"levels": [0, 0.5, 1]},
    "ten sensors": {"weights": np.arange(3, 13), "sensors": None, "levels": [0, 0.5, 1]},
    "mixed levels": {"levels": [0, 0.5, 1], "mixed": True, "power": 1, "omega": 4},
    "mixed cap": {"mixed": True, "power": 1, "max_leak": 0.3},
    "constraint": {"constraints": [pg.Constraint("one of two", pyomo=one_of_two)]},
    "costs": {"release_costs": [0.1, 0, 0.02], "adversary": "offline", "carryover": 0},
    "leak weights": {"leak_weights": [0.2, 0.6, 0.3], "escalation": 1},
    "fees": {"attack_fees": [0.2, 0.05, 0], "mixed": True, "power": 1},
    "by context": {
        "sensitive": {"clinic": 1, "cafe": 0.3},
        "by_context": {"work": {"power": 1}, "home": {"levels": [0, 0.7], "mixed": True}},
    },
}


@pytest.mark.parametrize("name", BEYOND_ATTACKS)
def test_trees_prove_the_upper_bound_of_any_stage(prove_altered, name):
    proof = prove_altered(lambda user: None, **BEYOND_ATTACKS[name])
    assert (proof.failures, proof.not_proved) == ((), ())
    assert proof.regret < 2e-6


@given(st.integers(0, 100_000))
def test_every_combination_of_settings_is_proved_whole(seed):
    random = np.random.default_rng(seed)
    count = int(random.integers(1, 5))
    options = {
        "mixed": True,
        "escalation": 1,
        "omega": 10 ** random.uniform(-1, 2),
        "steepness": 10 ** random.uniform(0, 2),
        "attack_costs": random.integers(0, 4, count) * 10.0 ** random.choice([-12, 0, 9]),
        "levels": [0, random.uniform(0.3, 0.4), 1],
        "min_accuracy": 0.2,
        "max_leak": 0.45,
        "release_costs": random.random(count) * 0.2,
        "leak_weights": random.random(count) / count,
        "attack_fees": random.random(count) * 0.2,
        "by_context": {"1": {"threshold": 0.4, "weights": random.random(count)}},
        "constraints": [pg.Constraint("rule", pyomo=lambda m: [m.accuracy + m.leak <= 1.2])],
    }
    chosen = {name: value for name, value in options.items() if random.random() < 0.4}
    chain = pg.Chain(random.dirichlet(np.ones(3), 3))
    game = pg.Game(chain, {"0": 2, "2": 0.1}, random.random(count), random.uniform(0, 2), **chosen)
    proof = pg.prove(pg.solve(game))
    assert (proof.failures, proof.not_proved) == ((), ())


def leaves(user):
    return [item for tree in user["certificate"]["trees"] for item in tree if "slopes" in item]


def branch_cut(user):
    tree = max(user["certificate"]["trees"], key=len)
    tree[:] = [next(item for item in tree if "slopes" in item)]


TREE_FAULTS = {
    "a leaf is missing": lambda u: max(u["certificate"]["trees"], key=len).pop(),
    "one leaf stands for all": branch_cut,
    "every leaf is called empty": lambda u: [each.update(attack=None) for each in leaves(u)],
    "the attacks pass the power": lambda u: [each.update(attack=[9, 9, 9]) for each in leaves(u)],
    "a release is branched on": lambda u: [
        item.update(which=0) for t in u["certificate"]["trees"] for item in t if "at" in item
    ],
    "a level is added": lambda u: u["game"].update(levels=[[0, 0.9, 1]] * 3),
}


@pytest.mark.parametrize("fault", TREE_FAULTS)
def test_a_tree_that_proves_nothing_fails(prove_altered, fault):
    proof = prove_altered(TREE_FAULTS[fault], levels=[0, 0.1, 1], power=1)
    assert not proof
    assert {"upper_bound", "optimal"} <= set(proof.not_proved)


def test_a_mixture_cannot_borrow_an_attack_for_each_leaf(prove_altered):
    changes = {"weights": [0.6, 0.2, 0.2], "power": 1, "omega": 4, "release_costs": [1e-3] * 3}
    assert "upper_bound" in prove_altered(as_mixed, **changes, carryover=0).not_proved


def test_a_fault_in_the_compiler_is_caught(four_places, monkeypatch):
    from privgame.models.context.compiler import Compiled

    right = Compiled._user

    def too_tight(self):
        user = right(self)
        return user.within(user.lower, 0.9 * user.upper)

    monkeypatch.setattr(Compiled, "_user", too_tight)
    solution = pg.solve(four_places.replace(release_costs=[0.0123, 0, 0]), "highs")
    assert solution.status == "optimal"
    assert "may do better" in pg.prove(solution).failures[0]


def test_past_the_limit_on_leaves_the_lower_bound_stands_alone(prove_altered, monkeypatch):
    monkeypatch.setattr("privgame.solvers.game.certificates.MAX_LEAVES", 1)
    proof = prove_altered(lambda user: None, levels=[0, 0.5, 1], power=1)
    assert not proof
    assert "lower_bound" in proof.proved
    assert (proof.excess, proof.not_proved) == (None, ("upper_bound", "optimal"))
    assert "rests on the solver" in proof.caveats[0]
    for move in (1e-4, -1e-4):
        assert prove_altered(partial(shift_all, amount=move), levels=[0, 0.5, 1], power=1).failures


def test_a_release_must_meet_the_saved_rows(prove_altered):
    proof = prove_altered(
        lambda user: state(user, 0).update(release=[0.5, 0.5, 0]), **BEYOND_ATTACKS["constraint"]
    )
    assert "'home', not breached: the release breaks the constraints" in proof.failures[0]


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("limits", ""),
        ("mixed", ""),
        ("offline", ""),
        ("levels", "upper_bound optimal"),
        ("mixed-cap", "upper_bound optimal attacks"),
        ("constraints", "actions upper_bound optimal"),
    ],
)
def test_files_of_version_1_still_prove(data, name, left):
    proof = pg.prove(data / f"policy-v1-{name}.json")
    assert (bool(proof), proof.failures) == (not left, ())
    assert list(proof.unsupported) == left.split()
    again = pg.prove(pg.load_policy(data / f"policy-v1-{name}.json"))
    assert bool(again) == (name != "constraints")


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [
        ("inflated", 1, "not shown to earn the stated value"),
        ("wrong-price", 0, "The prices were not checked"),
        ("optimal-with-wide-bound", 1, "another policy may do better by up to"),
        ("pretends-custom-code", 2, "inconsistent"),
        ("endless", 2, "does not mix"),
    ],
)
def test_a_file_cannot_talk_its_way_to_a_proof(cli, data, name, status, said):
    done = cli("prove", data / "claims" / f"{name}.json", status=status)
    assert said in done.stdout + done.stderr
    assert "is optimal" not in done.stdout


def test_a_wide_bound_hides_neither_the_regret_nor_a_price(data, four_places, prove_altered):
    path = data / "claims" / "optimal-with-wide-bound.json"
    assert pg.prove(path).regret >= pg.evaluate(four_places, [1, 1, 1]).regret.max() > 1

    def alter(user):
        user.update(error_bound=1000)
        state(user).update(price=-77)

    assert prove_altered(alter).not_proved == ("prices",)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    return forgeries.originals(folder), folder / "originals.json"


def test_whatever_passes_of_forged_files_is_true(originals, tmp_path):
    counts, lies = forgeries.run(originals[0], range(400), tmp_path)
    assert lies == []
    assert min(counts["passed"], counts["failed"], counts["refused"]) > 20


def test_the_check_on_forged_files_sees_a_lenient_prover(originals):
    """It is shown each file's true proof, beside a file that has since been changed."""
    entries, path = originals
    for at, entry in enumerate(copy.deepcopy(entries)):
        proof = pg.prove(path, str(at))
        assert proof
        assert list(saved_truth.lies(entry, proof)) == []
        first = state(entry, 0) if "contexts" in entry else entry.get("steps", [[entry]])[0][0]
        value = first["value"]
        for factor in (0.999, 1.001) if proof.stated_bound is not None else ():
            first["value"] = factor * value
            assert list(saved_truth.lies(entry, proof)), (at, factor)


def test_a_curve_in_code_cannot_be_proved(four_places, tmp_path):
    curve = pg.Curve(math.sqrt, lambda g: 0.5 / math.sqrt(g))
    pg.save_policy(pg.solve(four_places.replace(quality=curve)), tmp_path / "policy.json")
    assert "Python code" in pg.prove(tmp_path / "policy.json").failures[0]


def test_a_proof_loads_no_solver_and_not_the_compiler(data):
    script = (
        f"import json, sys, privgame as pg; path = {str(data / 'policy-v2.json')!r};"
        "users = [each['user'] for each in json.load(open(path))['users']];"
        "assert not any(pg.prove(path, user).not_proved for user in users);"
        "solving = ('privgame.solvers', 'privgame.formulations', 'highspy', 'pyomo', 'cvxpy');"
        "solving += ('privgame.models.context.compiler', 'scipy.optimize');"
        "print([each for each in sys.modules if each.startswith(solving)])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
