import math
import operator
import random

import pyomo.environ as pyo
import pytest

from privgame.reports.algebra import Algebra

POINT = {"x": 0.7, "y": -1.3, "z": 2.1}
OPERATIONS = [
    operator.add,
    operator.sub,
    operator.mul,
    lambda a, b: a / (1 + b * b),
    lambda a, b: -a - (b - 1),
    lambda a, b: a / (2 / (3 + b**2)) / -(((1 + a**2) ** 2) ** 0.5),
    lambda a, b: (1 + a * a) ** -0.5 * b,
    lambda a, b: pyo.log(1 + abs(a)) - pyo.exp(-abs(b)),
]


def test_a_printed_formula_has_the_value_of_its_expression():
    model, draw = pyo.ConcreteModel(), random.Random(0)
    model.x, model.y, model.z = pyo.Var(), pyo.Var(), pyo.Var()

    def expression(depth):
        if not depth:
            return model.component(draw.choice("xyz"))
        sides = [expression(depth - 1), draw.choice([expression(depth - 1), -1, 1, 2.5, -3e-7])]
        draw.shuffle(sides)
        return draw.choice(OPERATIONS[: 8 if hasattr(sides[0], "args") else 5])(*sides)

    model.made = pyo.Objective(range(100), rule=lambda *_: expression(3))
    algebra = Algebra(model)
    for name, value in POINT.items():
        model.component(name).value = value
    for index, made in model.made.items():
        text = algebra.row(model.made, index).text
        names = {**POINT, "log": math.log, "exp": math.exp}
        found = eval(text.replace("·", "*").replace("^", "**"), names)
        assert found == pytest.approx(pyo.value(made), rel=1e-4, abs=1e-4), text
