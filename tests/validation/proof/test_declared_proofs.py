import json

import forgeries
import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import privgame as pg


def staged(**options):
    return lambda state: forgeries.stage(state=state, **options)


def endless(state):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    m.payoff = pyo.Objective(expr=m.x - 0.3 * state * m.x * m.y, sense=pyo.maximize)
    return pg.declare(m, adversary=[m.y], moves={state + 1: m.x * m.y, state: 0.5 * (1 - m.x)})


def rock_paper_scissors(**time):
    rewards = [[[0, -1, 1], [1, 0, -1], [-1, 1, 0]]]
    return pg.StochasticGame.from_arrays(rewards, np.ones((1, 3, 3, 1)), **time)


SOLVED = {
    "stage": lambda: pg.solve_stage(forgeries.stage()),
    "mixed": lambda: pg.solve_stage(forgeries.stage(mixed=True)),
    "minimised": lambda: pg.solve_stage(forgeries.stage(whole=True, sense=-1)),
    "game": lambda: pg.solve(pg.StochasticGame(staged(), 0, 0.9)),
    "mixed game": lambda: pg.solve(pg.StochasticGame(staged(mixed=True, sense=-1), 0, 0.5)),
    "horizon": lambda: pg.solve(pg.StochasticGame(endless, 0, 1, horizon=4)),
    "arrays": lambda: pg.solve(rock_paper_scissors()),
    "arrays with a horizon": lambda: pg.solve(rock_paper_scissors(discount=1, horizon=3)),
}


@pytest.fixture
def prove_altered(tmp_path):
    def run(name, alter):
        path = tmp_path / "solved.json"
        pg.save_policy(SOLVED[name](), path)
        document = json.loads(path.read_text())
        alter(document["users"][0])
        path.write_text(json.dumps(document))
        return pg.prove(path)

    return run


@pytest.mark.parametrize("name", SOLVED)
def test_it_saves_loads_and_is_proved_whole(name, tmp_path):
    solved = SOLVED[name]()
    pg.save_policy(solved, tmp_path / "solved.json")
    loaded = pg.load_policy(tmp_path / "solved.json")
    assert (loaded.value, loaded.status) == (solved.value, "optimal")
    if hasattr(solved, "policy"):
        assert loaded.to_frame().equals(solved.policy.to_frame())
        assert isinstance(loaded.game, pg.StochasticGame)
    else:
        assert (loaded.actions, loaded.mixture) == (solved.actions, solved.mixture)
    for proof in map(pg.prove, (solved, loaded, tmp_path / "solved.json")):
        assert (proof.failures, proof.not_proved) == ((), ())


def random_stage(seed):
    """Rows in any units, around a point that meets them, and sigmoids of either sign."""
    random = np.random.default_rng(seed)
    m = pyo.ConcreteModel()
    m.rows, players = pyo.ConstraintList(), []
    for name in "xy":
        count = int(random.integers(1, 5))
        m.add_component(name, v := pyo.Var(range(count), bounds=(-1, 2)))
        centre = random.integers(0, 2, count) * 1.0
        for _ in range(random.integers(0, 4)):
            a = random.normal(size=count).round(1) + 0.05
            unit, total = 10.0 ** random.choice([-9, 0, 6]), sum(a[i] * v[i] for i in v)
            slack = random.choice([0, 0.3, 1])
            equal = not slack and random.random() < 0.5
            left, right = unit * total, unit * (a @ centre + slack)
            m.rows.add(left == right if equal else left <= right)
        players.append(list(v.values()))
    xs, ys = players
    xs[0].domain = pyo.Integers if random.random() < 0.4 else pyo.Reals

    def linear(variables):
        return sum(random.normal() * each for each in variables)

    payoff = linear(xs) / 5 + linear(ys) / 5 + sum(linear(xs) * y for y in ys) / 3
    payoff += sum(
        random.normal() * pg.sigmoid(3 * linear(xs)) for _ in range(random.integers(0, 4))
    )
    m.payoff = pyo.Objective(expr=payoff, sense=random.choice([pyo.maximize, pyo.minimize]))
    return pg.declare(m, adversary=[m.y], mixed=random.random() < 0.3)


@given(st.integers(0, 100_000))
@example(661)  # Splits leave a sigmoid no argument.
def test_every_declared_stage_is_proved(seed):
    proof = pg.prove(pg.solve_stage(random_stage(seed)))
    assert (proof.failures, proof.not_proved) == ((), ())


def test_rows_that_hold_in_decimals_hold():
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var([0, 1], within=pyo.Binary), pyo.Var([0, 1], bounds=(0, 1))
    m.sack = pyo.Constraint(expr=0.1 * m.x[0] + 0.2 * m.x[1] <= 0.3)
    m.first, m.second = pyo.Constraint(expr=m.y[0] == 0.1), pyo.Constraint(expr=m.y[1] == 0.2)
    m.both = pyo.Constraint(expr=m.y[0] + m.y[1] == 0.3)
    m.payoff = pyo.Objective(expr=sum(m.x[i] * m.y[i] for i in m.x), sense=pyo.maximize)
    result = pg.solve_stage(pg.declare(m, adversary=[m.y]))
    assert result.value == pytest.approx(0.3)
    proof = pg.prove(result)
    assert proof.not_proved == ()
    assert "rows loosened" in proof.caveats[0]


@pytest.mark.parametrize(("most", "taken"), [(1e-8, 1e-8), (1, 1.9e-7)])
def test_huge_terms_that_cancel_hide_no_small_one(tmp_path, most, taken):
    """The forged row holds z to 0, and the file claims what z would earn."""
    m = pyo.ConcreteModel()
    m.a, m.b, m.z = pyo.Var(bounds=(1, 1)), pyo.Var(bounds=(1, 1)), pyo.Var(bounds=(0, most))
    m.cap = pyo.Constraint(expr=m.a - m.b + m.z <= 1)
    m.payoff = pyo.Objective(expr=1e10 * m.z, sense=pyo.maximize)
    pg.save_policy(pg.solve_stage(pg.declare(m)), path := tmp_path / "solved.json")
    document = json.loads(path.read_text())
    (entry,) = document["users"]
    assert [each["name"] for each in entry["stage"]["user"]["variables"]] == ["a", "b", "z"]
    entry["stage"]["user"]["rows"][0].update(terms=[[0, 1e30], [1, -1e30], [2, 1]], upper=0)
    entry.update(action=[1, 1, taken], value=1e10 * min(taken, 1e-7))
    path.write_text(json.dumps(document))
    assert "infeasible" in pg.prove(path).failures[0]


def test_a_state_within_the_horizon_needs_a_stage(prove_altered):
    def with_a_short_cut_listed_last(entry):
        game = entry["game"]
        game["states"].append("short cut")
        game["stages"].append(json.loads(json.dumps(game["stages"][0])))
        game["stages"][0]["moves"][1]["to"] = "short cut"
        game["stages"][-1]["moves"][0]["to"] = 3

    with pytest.raises(pg.InputError, match="a state that has no stage"):
        prove_altered("horizon", with_a_short_cut_listed_last)


def shift(entry, amount):
    for each in (entry, *(state for step in entry.get("steps", ()) for state in step)):
        each.update({key: each[key] + amount for key in ("value", "bound") if key in each})


def chance(entry, move):
    return entry["game"]["stages"][0]["moves"][move]["chance"]


def past_a_row_in_a_wide_range(entry):
    entry["stage"]["user"]["variables"][0].update(upper=1e30)
    entry.update(action=[500, 0])


ALTERATIONS = [
    ("stage", lambda e: shift(e, 1e-7), "lower_bound", "not shown to earn"),
    ("stage", lambda e: e.update(bound=e["value"] - 1e-6), "upper_bound", "may do better"),
    ("minimised", lambda e: shift(e, -1e-7), "upper_bound", "not shown to earn"),
    ("minimised", lambda e: e["tree"].pop(), "lower_bound", "may do better"),
    ("minimised", lambda e: e.update(action=[0, 0.5]), "actions", "must be a whole number"),
    ("stage", past_a_row_in_a_wide_range, "actions", "misses the row energy"),
    ("stage", lambda e: e.update(attack=[1, 1]), "attacks", "misses the row power"),
    ("stage", lambda e: e.update(attack=[0, 0]), "attacks", "no best answer"),
    ("stage", lambda e: e.update(bound=None), "figures", "status"),
    ("game", lambda e: shift(e, 1e-5), "lower_bound", "not shown to earn"),
    ("game", lambda e: shift(e, -1e-5), "upper_bound", "may do better"),
    ("game", lambda e: e.update(value=3), "figures", "value is stated"),
    ("game", lambda e: chance(e, 0).update(constant=1.5), "chances", "may sum to"),
    ("game", lambda e: chance(e, 1).update(constant=-0.01), "chances", "as low as"),
    ("horizon", lambda e: e["steps"][2][1].update(value=9), "lower_bound", "state 1 at step 2"),
    ("arrays", lambda e: e["steps"][0][0].update(action=[1, 0, 0]), "lower_bound", "not shown"),
    ("arrays", lambda e: e["steps"][0][0].update(attack=[1, 0, 0]), "upper_bound", "do better"),
    ("arrays", lambda e: e["steps"][0][0].update(attack=[0, 0, 0]), "attacks", "no distribution"),
]


@pytest.mark.parametrize(("name", "alter", "claim", "said"), ALTERATIONS)
def test_an_alteration_fails_with_its_claim_named(prove_altered, name, alter, claim, said):
    proof = prove_altered(name, alter)
    assert claim in proof.not_proved
    assert any(said in failure for failure in proof.failures), proof.failures


def test_without_a_tree_the_output_says_what_is_left(prove_altered, cli):
    assert not prove_altered("stage", lambda entry: entry.update(tree=None))
    printed = cli("prove", "solved.json", status=1).stdout
    proved, left = printed.split("Not proved:")
    assert "the lower bound holds" in proved
    assert "the upper bound holds" in left
    (user,) = cli("prove", "solved.json", "--json", status=1).json["users"]
    assert (user["unsupported"], user["excess"]) == (["upper_bound", "optimal"], None)
    assert (
        "no contexts or sensors" in cli("sanitize", "solved.json", "-", stdin="", status=2).stderr
    )


def test_loading_checks_the_chances_again(prove_altered, tmp_path):
    prove_altered("game", lambda entry: chance(entry, 0).update(constant=1.5))
    with pytest.raises(pg.InputError, match="the chances of the moves sum to"):
        pg.load_policy(tmp_path / "solved.json")


def holders(part):
    """Every JSON object in an entry."""
    inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return [part] * isinstance(part, dict) + [each for item in inner for each in holders(item)]


@pytest.mark.parametrize("file", ["policy-v2.json", "policy-v2-kinds.json", "policy-v3.json"])
def test_no_part_of_a_file_takes_an_unknown_key(data, tmp_path, file):
    document, seen = json.loads((data / file).read_text()), set()
    for entry in document["users"]:
        alone = document | {"users": [entry]}
        for holder in holders(alone):
            if (keys := tuple(holder)) not in seen:
                seen.add(keys)
                holder["bonus"] = 1
                (tmp_path / "file.json").write_text(json.dumps(alone))
                with pytest.raises(pg.InputError, match=r"bonus|by_context"):
                    pg.prove(tmp_path / "file.json")
                del holder["bonus"]


def test_a_price_on_a_games_move_is_refused(prove_altered):
    with pytest.raises(pg.InputError, match="a move has a price"):
        prove_altered("game", lambda entry: entry["game"]["stages"][0]["moves"][0].update(price=5))


def test_an_answer_is_optimal_to_the_tolerance_that_was_asked_for(tmp_path):
    game = pg.StochasticGame(staged(), 0, 0.9)
    solution = pg.solve(game, tolerance=0.5, loop="value-iteration")
    pg.save_policy(solution, path := tmp_path / "loose.json")
    proof = pg.prove(path)
    assert (solution.status, proof.passed) == ("optimal", True)
    assert "optimal" in proof.not_proved
    document = json.loads(path.read_text())
    del document["users"][0]["tolerance"]
    path.write_text(json.dumps(document))
    assert pg.prove(path).unsupported == ("optimal",)
