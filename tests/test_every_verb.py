"""Every verb, on every kind of stage and game, against a value that is known by hand."""

import math

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from matplotlib.axes import Axes

import privgame as pg

FULL_QUALITY = 1 / (1 + math.exp(-3))
CHAIN = pg.Chain([[0.75, 0.25], [0.25, 0.75]], ["home", "clinic"])


def guarding(moves=None):
    """One guard and two sites, which are worth 3 and 1: the least harm is 3/4."""
    model = pyo.ConcreteModel()
    x = model.x = pyo.Var(bounds=(0, 1))
    y = model.y = pyo.Var(bounds=(0, 1))
    model.harm = pyo.Objective(expr=3 * y * (1 - x) + (1 - y) * x)
    return pg.declare(model, adversary=[y], moves=moves)


def searching(moves=None):
    """Two cells and one unit of effort: the target is found with the chance 1 − exp(−1/2)."""
    x, y = cp.Variable(2, name="x", nonneg=True), cp.Variable(2, name="y", nonneg=True)
    problem = cp.Problem(cp.Maximize(y @ (1 - cp.exp(-x))), [cp.sum(x) == 1, cp.sum(y) == 1])
    return pg.declare(problem, adversary=[y], moves=moves)


def over_time(stage, chance, **time):
    return pg.StochasticGame(lambda state: stage({1 - state: chance}), 0, **time)


def from_arrays():
    return pg.StochasticGame.from_arrays([[[2, -1], [-1, 1]]], np.ones((1, 2, 2, 1)), 0.5)


FOUND = 1 - math.exp(-0.5)
# At these prices all is released, and the adversary takes two thirds of it.
STAGES = {
    "paper's stage": (lambda: pg.Stage(price=0.3), FULL_QUALITY - 0.2),
    "mixed stage": (lambda: pg.Stage(price=0.3, mixed=True), FULL_QUALITY - 0.2),
    "bilinear stage": (guarding, 0.75),
    "curved stage": (searching, FOUND),
}
# Both contexts have the sensitivity Σ 0.5ᵗ · 0.5ᵗ⁺¹ = 2/3, so ω = 0.45 gives the same price.
GAMES = {
    "context game": (
        lambda: pg.Game(CHAIN, ["clinic"], discount=0.5, omega=0.45),
        2 * (FULL_QUALITY - 0.2),
    ),
    "offline game": (
        lambda: pg.Game(CHAIN, ["clinic"], discount=0.5, omega=0.45, adversary="offline"),
        2 * (FULL_QUALITY - 0.2),
    ),
    "declared game": (lambda: over_time(guarding, 1, discount=0.5), 1.5),
    "horizon": (lambda: over_time(guarding, 1, discount=1, horizon=3), 2.25),
    "game that ends": (lambda: over_time(guarding, 0.5, discount=1), 1.5),
    "curved game": (lambda: over_time(searching, 1, discount=0.5), 2 * FOUND),
    "arrays": (from_arrays, 0.4),
}
KINDS = STAGES | GAMES


class Case:
    def __init__(self, name):
        self.name, (self.build, self.known) = name, KINDS[name]
        self.game, self.value = self.build(), pytest.approx(self.known, abs=3e-6)
        self.answer = pg.solve(self.game)
        self.policy = getattr(self.answer, "policy", self.answer)


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    return Case(request.param)


def test_solve(case):
    answer = case.answer
    assert (answer.value, answer.status) == (case.value, "optimal")
    assert answer.lower_bound - 1e-12 <= case.known <= answer.upper_bound + 1e-12
    assert pg.solve_many({"only": case.game}).to_frame().loc["only", "value"] == case.value


def test_sweep(case):
    table = pg.sweep(lambda label: case.build(), over={"label": [1, 2]})
    assert table["value"].tolist() == [case.value] * 2


def test_bellman_step(case):
    values = getattr(case.answer, "values", None)
    stepped = pg.bellman_step(case.game, values).values
    if case.name == "horizon":  # One step more, from the values of steps 0 and 1.
        assert stepped == pytest.approx(0.75 + values[::-1])
    else:
        assert stepped.ravel()[0] == case.value


def test_evaluate_deviations_and_simulate(case):
    assert pg.evaluate(case.game, case.policy).value == case.value
    gains = pg.deviations(case.game, case.policy)
    assert [np.max(gains.user_gain), np.max(gains.adversary_gain)] == pytest.approx(
        [0, 0], abs=1e-4
    )
    played = pg.simulate(case.game, case.policy, episodes=2000)
    assert played.value == pytest.approx(case.known, abs=4 * played.standard_error + 1e-4)


def test_save_load_and_prove(case, tmp_path):
    pg.save_policy(case.answer, tmp_path / "policy.json")
    assert pg.load_policy(tmp_path / "policy.json").value == case.value
    assert pg.prove(tmp_path / "policy.json").passed


def test_verify(case):
    def verdict(value):
        family = {"of": lambda label: case.build(), "over": {"label": [1]}}
        return pg.verify(lambda label: value, **family).verdict

    assert (verdict(case.known), verdict(case.known + 0.001)) == ("proved", "refuted")


def test_compare(case):
    assert pg.compare(["auto"], [case.game])[["verdict", "value"]].values.tolist() == [
        ["right", case.value]
    ]


def test_explain_program_and_export(case, tmp_path):
    state = {"state": case.game.states[0]} if case.name in GAMES else {}
    assert "adversary" in pg.explain(case.game, "maxmin", **state)
    if case.name != "mixed stage":  # It is solved by a sequence of programs.
        assert len(list(pg.program(case.game, **state).component_objects(pyo.Objective))) == 1
        pg.export(case.game, tmp_path / "stage.nl", **state)
        assert (tmp_path / "stage.nl").read_text().startswith("g3")


def test_report_notebook_and_plot(case, tmp_path):
    pg.write_report(case.answer, tmp_path / "report.html")
    digits = f"{case.known:.3f}"[:4]
    assert digits in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert digits in case.answer._repr_markdown_()
    assert isinstance(pg.plots.policy_map(case.answer), Axes)
