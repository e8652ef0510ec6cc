import math
import operator
import random

import pyomo.environ as pyo
import pytest

from privgame.reports.formulas import written
from privgame.reports.typesetting import Math

POINT = {"x": 0.7, "y": -1.3, "z": 2.1}
OPERATIONS = [
    operator.add,
    operator.sub,
    operator.mul,
    lambda a, b: a / (1 + b * b),
    lambda a, b: -a - (b - 1),
    lambda a, b: (1 + a * a) ** -0.5 * b,
    lambda a, b: pyo.log(1 + abs(a)) - pyo.exp(-abs(b)),
]


def test_a_printed_formula_has_the_value_of_its_expression():
    model, draw = pyo.ConcreteModel(), random.Random(0)
    model.v = pyo.Var(list(POINT), initialize=POINT)

    def expression(depth):
        if not depth:
            return model.v[draw.choice("xyz")]
        sides = [expression(depth - 1), draw.choice([expression(depth - 1), -1, 1, 2.5, -3e-7])]
        draw.shuffle(sides)
        return draw.choice(OPERATIONS[: 7 if hasattr(sides[0], "args") else 5])(*sides)

    def naming(node):
        return Math(node.index(), node.index()) if node.is_variable_type() else None

    for _ in range(100):
        text = written(made := expression(3), naming).text
        names = {**POINT, "log": math.log, "exp": math.exp, "Abs": abs}
        found = eval(text.replace("·", "*").replace("^", "**"), names)
        assert found == pytest.approx(pyo.value(made), rel=1e-4, abs=1e-4), text
