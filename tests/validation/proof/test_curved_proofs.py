"""Curved payoffs, and games that end by themselves: proved whole, and caught when changed."""

import json

import forgeries
import numpy as np
import pyomo.environ as pyo
import pytest

import privgame as pg

PAYOFFS = [
    # Each kind, for each player.
    "log(0.1 + x) - log(0.2 + y) - 2 * x + x * y + y",
    "2 * x - exp(x) + exp(y) - 1.5 * y - x * y / 4",
    "x * y - x**2 + y**2 + 1 / (1 + w) + w / 2 - z**3 + z",
    "x - log(1 + exp(4 * x)) / 3 + log(1 + exp(y - w)) - x * y",
    "(x + 0.1) / (x + 0.1 + y) - 0.8 * x + 0.7 * y - (w + 0.1) / (z + w + 0.1) - z + w",
    "log(1 + x / (0.2 + y)) - x + y - log(1 + w / (0.5 + z)) - z + w",
    "y * (1 - exp(-2 * x)) + (1 - y) * (1 - exp(-z)) - (x + z) / 3 + z * exp(-w) + w / 3",
    # Kinks, and the ends of domains.
    "x * y / 2 - abs(x - 0.3) + abs(y - 0.6)",
    "y * sqrt(x) - x + z - z * log(z) + w * log(w) + 60 * w",
    "-x * log(x / (x + z)) - z * log(z / (x + z)) - x - z + y * log(y / (y + w)) + y + w",
    "x * (1 - y) - x * log(x / (x + z)) - z - sqrt(w) - x**1.5",
    "-(1 - x - z) * log(1 - x - z) + 90 * x + x * y",
    # Branched on.
    "exp(2 * x) - 3 * x - x * y + (y - 0.5) ** 2 + abs(z - 0.4)",
    "y * sigmoid(8 * x - 4) + (1 - y) * sigmoid(8 * z - 4) + y * log(y)",
    "sigmoid(9 * x - 5) + log(1 + z / (0.3 + y)) - x * y + y",
]
FUNCTIONS = {"log": pyo.log, "exp": pyo.exp, "sqrt": pyo.sqrt, "sigmoid": pg.sigmoid}


def declared(text, whole=False, **options):
    """The user has x and z, and the adversary y and w."""
    m = pyo.ConcreteModel()
    named = {name: pyo.Var(bounds=(0, 1)) for name in "xzyw"}
    for name, variable in named.items():
        m.add_component(name, variable)
    m.z.domain = pyo.Binary if whole else pyo.Reals
    m.budget = pyo.Constraint(expr=m.x + m.z <= 1)
    m.payoff = pyo.Objective(expr=eval(text, FUNCTIONS | named), sense=pyo.maximize)
    return pg.declare(m, adversary=[m.y, m.w], **options)


@pytest.fixture
def prove_altered(tmp_path):
    def run(solved, alter=lambda entry: None):
        pg.save_policy(solved, path := tmp_path / "solved.json")
        document = json.loads(path.read_text())
        alter(document["users"][0])
        path.write_text(json.dumps(document))
        return pg.prove(path)

    return run


@pytest.mark.parametrize("text", PAYOFFS)
@pytest.mark.parametrize("options", [{}, {"whole": True, "mixed": True}], ids=["plain", "mixed"])
def test_a_curved_stage_saves_loads_and_is_proved_whole(prove_altered, tmp_path, text, options):
    result = pg.solve_stage(declared(text, **options))
    proof = prove_altered(result)
    assert (proof.failures, proof.not_proved) == ((), ())
    assert "terms" in proof.proved
    loaded = pg.load_policy(tmp_path / "solved.json")
    assert loaded.stage.form.terms == result.stage.form.terms
    assert (loaded.value, loaded.actions) == (result.value, result.actions)


def term(entry, at=0):
    return entry["stage"]["terms"][at]


def both_the_users(entry):
    second = term(entry)["arguments"][1]
    second["x"] = second.pop("y")


JAMMING = "log(1 + x / (0.2 + y)) - x + y"
FAULTS = [
    (JAMMING, lambda e: term(e)["arguments"][1].update(offset=-0.01), "terms"),
    (JAMMING, both_the_users, "terms"),
    (JAMMING, lambda e: term(e)["function"].update(kind="contest"), "lower_bound"),
    (JAMMING, lambda e: term(e).update(weight=1.000001), "upper_bound"),
    (JAMMING, lambda e: term(e).update(weight=0.999999), "lower_bound"),
    (JAMMING, lambda e: e.pop("reply"), "lower_bound"),
    (JAMMING, lambda e: e.pop("tree"), "upper_bound"),
    (JAMMING, lambda e: e.update(reply=[[0, 0]]), "lower_bound"),
    (JAMMING, lambda e: e["tree"][0].update(slopes=[0.99, 0]), "upper_bound"),
    (JAMMING, lambda e: e.update(attack=[0.9, 0]), "attacks"),
    (
        "(x + 0.1) / (x + 0.1 + y)",
        lambda e: [a.update(offset=0) for a in term(e)["arguments"]],
        "terms",
    ),
    ("sqrt(1 - x - z) + x", lambda e: e["stage"]["user"]["rows"][0].update(upper=1.01), "terms"),
    ("sqrt(1 - x - z) + x", lambda e: e["stage"].pop("ranges"), "terms"),
    # The same value at the stated play, and the wrong curvature away from it.
    ("(y - 0.5) ** 2", lambda e: term(e).update(weight=-term(e)["weight"]), "lower_bound"),
    ("-((x - 0.5) ** 2)", lambda e: term(e).update(weight=-term(e)["weight"]), "upper_bound"),
    ("-x * log(x / (x + z)) - x - z", lambda e: term(e).update(weight=1.0), "upper_bound"),
]


@pytest.mark.parametrize(("text", "alter", "claim"), FAULTS)
def test_a_fault_in_a_curved_file_is_caught(prove_altered, text, alter, claim):
    assert claim in prove_altered(pg.solve_stage(declared(text)), alter).unsupported


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ({"kind": "tanh"}, "no kind of term"),
        ({"kind": "log"}, "needs 1 of its arguments"),
        ({"kind": "capacity", "base": 2}, "wrong parameters"),
        ({"kind": "weighted", "inner": 3}, "a curve of one argument"),
        (
            {"kind": "weighted", "inner": {"kind": "sigmoid", "steepness": {"kind": "exp"}}},
            "steepness",
        ),
    ],
)
def test_a_term_that_is_not_understood_is_refused(prove_altered, function, message):
    with pytest.raises(pg.InputError, match=message):
        prove_altered(
            pg.solve_stage(declared(JAMMING)), lambda e: term(e).update(function=function)
        )


def test_a_fault_in_the_solvers_own_term_is_caught(monkeypatch):
    capacity = type(declared(JAMMING).form.terms[0].curve)
    for name in ("values", "gradient", "hessian"):
        right = getattr(capacity, name)
        monkeypatch.setattr(capacity, name, lambda *given, f=right: 0.999 * np.array(f(*given)))
    result = pg.solve_stage(declared(JAMMING + " + 1e-3 * z"))
    assert result.status == "optimal"
    assert "upper_bound" in pg.prove(result).unsupported


def test_loading_checks_the_curvature_again(prove_altered, tmp_path):
    prove_altered(pg.solve_stage(declared(JAMMING)), lambda entry: term(entry).update(weight=-1))
    with pytest.raises(pg.InputError, match="must be convex"):
        pg.load_policy(tmp_path / "solved.json")


def ending(curved=None, **time):
    return pg.StochasticGame(lambda s: forgeries.stage(state=s, curved=curved), 0, **time)


def gamble():
    """State 0 never ends the game itself, and leads to state 1, which may."""
    moves = np.zeros((2, 2, 2, 2))
    moves[0, :, :, 1], moves[1, :, :, 0] = 1, [[0.5, 0.9], [0.7, 0]]
    rewards = [[[1, 0], [0, 2]], [[0, 1], [3, -1]]]
    return pg.StochasticGame.from_arrays(rewards, moves, discount=1)


@pytest.mark.parametrize(
    "game",
    [
        lambda: ending(forgeries.CURVED[0], discount=0.9),
        lambda: ending(forgeries.CURVED[3], discount=1, horizon=3),
        lambda: ending(forgeries.search, discount=1),
        lambda: ending(discount=1),
        gamble,
    ],
)
def test_a_game_over_time_is_proved_whole(prove_altered, tmp_path, game):
    solution = pg.solve(game())
    proof, game = prove_altered(solution), solution.policy.game
    assert (proof.failures, proof.not_proved) == ((), ())
    assert ("ends" in proof.proved) == (game.discount == 1 and game.horizon is None)
    assert pg.load_policy(tmp_path / "solved.json").to_frame().equals(solution.policy.to_frame())


@pytest.mark.parametrize("lengths", [[1, 1], [5, 1], [-20, -21], [0, 0]])
def test_lengths_that_do_not_bound_the_game_are_caught(prove_altered, lengths):
    proof = prove_altered(pg.solve(gamble()), lambda entry: entry["game"].update(lengths=lengths))
    assert "ends" in proof.unsupported


def test_a_game_that_need_not_end_is_not_proved(prove_altered):
    """Its rewards are 0, so any constant solves its Bellman equation."""

    def endless(entry):
        arrays = entry["game"]["arrays"]
        arrays.update(rewards=[0] * 8, rows=list(range(8)), next_states=[0] * 8, chances=[1] * 8)
        for each in (entry, *entry["steps"][0]):
            each["value"] = 7

    assert "ends" in prove_altered(pg.solve(gamble()), endless).unsupported


def test_an_error_counts_for_each_step_that_the_game_may_last(prove_altered):
    def raised(entry):
        for each in (entry, *entry["steps"][0]):
            each["value"] += 0.01
        entry.update(error_bound=0.009, status="feasible")

    assert "lower_bound" in prove_altered(pg.solve(gamble()), raised).unsupported
