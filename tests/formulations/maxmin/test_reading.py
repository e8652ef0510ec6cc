import numpy as np
import pyomo.environ as pyo
import pytest

import privgame as pg


def model_with(payoff, **components):
    model = pyo.ConcreteModel()
    model.x = pyo.Var([0, 1], bounds=(0, 1))
    model.y = pyo.Var(bounds=(0, 1))
    for name, make in components.items():
        model.add_component(name, make(model))
    model.payoff = pyo.Objective(expr=payoff(model), sense=pyo.maximize)
    return model


def u(m):
    return 4 * m.x[0] - 3 * m.x[1] + 0.5


@pytest.mark.parametrize(
    "payoff",
    [
        lambda m: pg.sigmoid(u(m)),
        lambda m: -2 / (1 + pyo.exp(u(m))),
        lambda m: 3 / (2 + 5 * pyo.exp(-u(m))) / 4,
        lambda m: pyo.exp(u(m)) / (pyo.exp(u(m)) + 1),
        lambda m: (1 - pyo.exp(u(m) + 1)) / (1 + pyo.exp(u(m))),
        lambda m: (1 + pyo.exp(-u(m))) ** -1 * m.rate,
        lambda m: 0.5 * (1 + pyo.tanh(u(m))),
        lambda m: -m.rate * (m.named - (m.x[0] + 1) * (2 - m.y)) + m.named,
        lambda m: m.held * m.x[0] * m.y + pg.sigmoid(m.held * m.x[1]) + pg.sigmoid(m.held),
        lambda m: pg.sigmoid(u(m)) + pg.sigmoid(u(m)) - pg.sigmoid(u(m)),
    ],
)
def test_the_form_has_the_value_that_pyomo_gives(payoff):
    def held(_):
        variable = pyo.Var()
        variable.construct()
        variable.fix(1.5)
        return variable

    model = model_with(
        payoff,
        rate=lambda _: pyo.Param(initialize=2.5, mutable=True),
        named=lambda m: pyo.Expression(expr=pg.sigmoid(u(m))),
        held=held,
    )
    form = pg.declare(model, adversary=model.y).form
    for first, second, attack in np.random.default_rng(0).random((5, 3)):
        model.x[0].value, model.x[1].value, model.y.value = first, second, attack
        point = np.array([first, second, 1.5])
        ours = form.curves_at(point, np.array([attack])) + form.base(point, np.array([attack]))
        assert ours == pytest.approx(pyo.value(model.payoff), abs=1e-13)


def test_blocks_are_read_inactive_rows_are_not_and_the_model_is_unchanged(capsys):
    model = model_with(lambda m: m.x[0] + m.x[1])
    model.rules = pyo.Block([1, 2])
    for key, block in model.rules.items():
        block.cap = pyo.Constraint(expr=(0.1, model.x[0] + model.x[1], key * 0.6))
    model.rules[1].deactivate()
    model.pprint()
    before = capsys.readouterr().out
    stage = pg.declare(model, adversary=[model.y])
    model.pprint()
    assert capsys.readouterr().out == before
    model.rules[2].deactivate()
    assert pg.solve_stage(stage).value == pytest.approx(1.2)


def test_bounds_that_only_several_rows_imply_are_found():
    model = pyo.ConcreteModel()
    model.a, model.b, model.rows = pyo.Var(), pyo.Var(), pyo.ConstraintList()
    model.rows.add((-1, model.a + model.b, 1))
    model.rows.add((-3, model.a - model.b, 3))
    model.payoff = pyo.Objective(expr=model.a, sense=pyo.maximize)
    result = pg.solve_stage(pg.declare(model))
    assert (result.status, result.actions) == ("optimal", pytest.approx({"a": 2, "b": -1}))


def row(expression):
    return lambda m: pyo.Constraint(expr=expression(m))


def plain(m):
    return m.x[0] * m.y


@pytest.mark.parametrize(
    ("payoff", "components", "message"),
    [
        (plain, {"tie": row(lambda m: m.y <= m.x[0])}, r"row tie ties both players.*x\[0\].* y"),
        (plain, {"bent": row(lambda m: m.x[0] ** 2 <= 1)}, "row bent is not linear"),
        (lambda m: m.x[0] * m.x[1], {}, r"payoff multiplies x\[0\] by x\[1\].*user's"),
        (
            lambda m: m.gain,
            {"gain": lambda m: pyo.Expression(expr=pyo.log(1 + m.y))},
            r"gain holds log\(1 \+ y\), which is concave in the adversary's",
        ),
        (lambda m: m.z, {"z": lambda _: pyo.Var(bounds=(0, None))}, "z has no upper bound"),
        (lambda m: m.z, {"z": lambda _: pyo.Var(bounds=(2, 1))}, "empty: no value of z"),
        (
            plain,
            {
                "fine": row(lambda m: m.x[0] - m.x[1] <= 5),
                "much": row(lambda m: m.x[0] + m.x[1] >= 1.5),
                "little": row(lambda m: m.x[0] + m.x[1] <= 1.4),
            },
            "user's set is empty.*: 'much', 'little'.$",
        ),
        (plain, {"over": row(lambda m: m.y >= 2)}, "adversary's set is empty.*'over'"),
        (
            plain,
            {
                "n": lambda _: pyo.Var([0, 1], domain=pyo.Binary),
                "odd": row(lambda m: 2 * m.n[0] + 2 * m.n[1] == 1),
            },
            "user's set is empty",
        ),
        (plain, {"one": lambda m: pyo.SOSConstraint(var=m.x, sos=1)}, "one is a SOSConstraint"),
        (plain, {"other": lambda m: pyo.Objective(expr=m.y)}, "exactly one active objective"),
        (lambda m: float("nan") * m.y, {}, "payoff holds nan"),
    ],
)
def test_what_is_outside_the_form_is_refused_by_name(payoff, components, message):
    model = model_with(payoff, **components)
    with pytest.raises(pg.InputError, match=message):
        pg.declare(model, adversary=[model.y])


def test_a_wrong_adversary_is_refused():
    model, other = model_with(plain), model_with(plain)
    for adversary, message in (
        ([other.y], "another model"),
        (["y"], "not 'y'"),
        ([], "adversary="),
    ):
        with pytest.raises(pg.InputError, match=message):
            pg.declare(model, adversary=adversary)
    model.y.domain = pyo.Binary
    with pytest.raises(pg.InputError, match="adversary's y is an integer"):
        pg.declare(model, adversary=[model.y])


def test_sigmoid_takes_numbers_of_any_size():
    assert [pg.sigmoid(each) for each in (-1e4, 0, 1e4)] == [0, 0.5, 1]
    assert pg.sigmoid(np.log([3, 9])) == pytest.approx([0.75, 0.9])


@pytest.mark.parametrize(
    "nothing",
    [
        lambda m: 0.0 * m.x * m.y,
        lambda m: m.y * (m.zero * m.x),
        lambda m: 2 * (0 * m.x * m.y + 0.0 * m.y * m.x),
        lambda m: 0.0 * m.x * pg.sigmoid(m.x),
        lambda m: pg.sigmoid(0.0 * m.x) - 0.5,
        lambda m: pg.sigmoid(10 * (0.0 * m.x + m.zero * m.x - 0.0)) - 0.5,
    ],
)
def test_a_coefficient_of_zero_needs_no_value_of_its_variable(nothing):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    model.zero = pyo.Param(initialize=0, mutable=True)
    model.idle = pyo.Constraint(expr=0.0 * model.x <= 1)
    payoff = model.x - 0.25 * model.x * model.y + nothing(model)
    model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)
    assert pg.solve_stage(pg.declare(model, adversary=[model.y])).value == pytest.approx(0.75)
