"""Bounds that are far too wide must not widen what counts as right."""

import pyomo.environ as pyo
import pytest

import privgame as pg


def quadratic(a, bound, domain=pyo.Reals, moves=None):
    """For a real x, the saddle point is x = 2a/5 and y = −a/5, and the value a²/5."""
    model = pyo.ConcreteModel()
    x = model.x = pyo.Var(bounds=(-bound, bound), domain=domain)
    y = model.y = pyo.Var(bounds=(-bound, bound))
    model.payoff = pyo.Objective(expr=a * x - x**2 + x * y + y**2, sense=pyo.maximize)
    return pg.declare(model, adversary=[y], moves=moves)


def repeated(a, bound):
    return pg.StochasticGame(lambda state: quadratic(a, bound, moves={state: 1}), 0, discount=0.5)


@pytest.mark.parametrize(
    ("build", "steps", "bound"), [(quadratic, 1, 1e3), (quadratic, 1, 1e6), (repeated, 2, 1e3)]
)
@pytest.mark.parametrize(("slip", "verdict"), [(0, "proved"), (1e-3, "refuted")])
def test_a_slip_in_a_formula_is_found(build, steps, bound, slip, verdict):
    over = {"a": (1, 3), "bound": bound}
    found = pg.verify(lambda a, bound: steps * a * a / 5 + slip, of=build, over=over, games=4)
    assert found.verdict == verdict, found.why


@pytest.mark.parametrize("bound", [1e3, 1e6])
def test_the_best_integer_is_found(bound):
    result = pg.solve(quadratic(3.76, bound, pyo.Integers))  # 3.76·x − 1.25·x² is 2.51 or 2.52
    assert (result.actions["x"], result.value) == (2, pytest.approx(2.52))
    assert result.gap < 1e-5


def test_a_batch_finds_the_best_integer_too():
    gains = [3.7 + step / 100 for step in range(14)]
    table = pg.sweep(lambda a: quadratic(a, 1e6, pyo.Integers), over={"a": gains})
    assert table["value"].tolist() == pytest.approx([max(a - 1.25, 2 * a - 5) for a in gains])
    assert (table["upper_bound"] - table["value"]).max() < 1e-5
