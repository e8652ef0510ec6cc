import dataclasses
import json
import math
import subprocess
import sys

import numpy as np
import pytest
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
    assert proof.excess <= solution.error_bound if not proof.caveats else proof.excess is None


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
    "cafe', not breached: the release is not shown": lambda u: state(u).update(
        value=state(u)["value"] + 1e-9
    ),
    "cafe', breached: more than": lambda u: state(u, 2, 1).update(
        value=state(u, 2, 1)["value"] - 1e-9
    ),
    "home', not breached: the release is not shown": lambda u: state(u, 0).update(
        release=[0.9, 1, 1]
    ),
    "gps is 1.5": lambda u: state(u).update(release=[1.5, 1, 1]),
    "the attack spends 3": lambda u: state(u).update(attack=[1, 1, 1]),
    "no best answer": lambda u: state(u, 0).update(attack=[0, 1, 1]),
    "cafe', not breached: the price": lambda u: state(u).update(price=1.0),
    "not shown to earn": lambda u: shift_all(u, 1e-8),
    "may be earned": lambda u: shift_all(u, -1e-8),
    "value is stated": lambda u: u.update(value=u["value"] + 1e-9),
    "omega is stated": lambda u: u.update(omega=3),
    "work': the sensitivity": lambda u: u["contexts"][1].update(sensitivity=0.15),
    "work': the prior": lambda u: u["contexts"][1].update(prior=0.5),
    "work': it is marked sensitive": lambda u: u["contexts"][1].update(sensitive=True),
    "and 0 is stated": lambda u: u.update(error_bound=0),
    "it is negative": lambda u: u.update(error_bound=-1),
    "status": lambda u: u.update(error_bound=None),
    "may be earned;": lambda u: u.update(certificate=None),
    "certificate: attack 1 spends": lambda u: u["certificate"]["attacks"].insert(0, [1, 1, 1]),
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


def test_a_consistent_but_suboptimal_policy_fails(four_places):
    game = four_places.replace(carryover=0.5)
    honest = pg.solve(game, lambda stage: pg.solve_stage(stage).release * 0.999).policy
    assert pg.prove(honest).caveats
    proof = pg.prove(dataclasses.replace(honest, error_bound=1e-6, status=pg.Status.OPTIMAL))
    assert proof.shortfall < 1e-12
    assert all("more than the stated value" in failure for failure in proof.failures)
    assert not proof


def test_a_maximin_policy_passed_off_as_an_equilibrium_fails(prove_altered):
    def as_mixed(user):
        user["game"]["mixed"] = True
        for each in (each for context in user["contexts"] for each in context["states"]):
            each.update(mixture=[{"probability": 1, "release": each["release"]}], release=None)

    assert not prove_altered(as_mixed, weights=[0.6, 0.2, 0.2], power=1, omega=4, carryover=0)


def test_with_levels_only_the_lower_bound_is_proved(prove_altered):
    proof = prove_altered(lambda user: None, levels=[0, 0.5, 1])
    assert proof
    assert proof.excess is None
    assert "rests on the solver" in proof.caveats[0]
    assert not prove_altered(lambda user: shift_all(user, 1e-4), levels=[0, 0.5, 1])


def test_a_curve_in_code_cannot_be_proved(four_places, tmp_path):
    curve = pg.Curve(math.sqrt, lambda g: 0.5 / math.sqrt(g))
    pg.save_policy(pg.solve(four_places.replace(quality=curve)), tmp_path / "policy.json")
    assert "Python code" in pg.prove(tmp_path / "policy.json").failures[0]


def test_a_proof_loads_no_solver(data):
    script = (
        "import sys; from privgame.saved.policies import load_statements;"
        "from privgame.validation.proof.policies import prove;"
        f"assert prove(load_statements({str(data / 'policy-v1.json')!r})[0]);"
        "solving = ('privgame.solvers', 'highspy', 'pyomo', 'cvxpy');"
        "print([each for each in sys.modules if each.startswith(solving)])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
