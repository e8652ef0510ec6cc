"""A Pyomo model that holds both players, read into SymPy."""

import logging
import operator
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, Self

import pyomo.environ as pyo
import sympy
from pyomo.common.log import LoggingIntercept
from pyomo.core.base.range import NumericRange
from pyomo.core.expr import numeric_expr
from pyomo.core.expr.numvalue import NumericValue

from privgame.formulations.reading.from_pyomo import constraints_of, objective_of, variables_in
from privgame.solvers.symbolic import Expr
from privgame.solvers.symbolic.game import Obstacle, SymbolicStage, between, players, variable
from privgame.solvers.symbolic.quantities import FUNCTIONS, Quantity, as_expression, divide, raised

_OPERATIONS = {
    numeric_expr.SumExpression: sympy.Add,
    numeric_expr.ProductExpression: sympy.Mul,
    numeric_expr.DivisionExpression: divide,
    numeric_expr.PowExpression: raised,
    numeric_expr.NegationExpression: operator.neg,
    numeric_expr.MinExpression: sympy.Min,
    numeric_expr.MaxExpression: sympy.Max,
}
_FUNCTIONS = {
    **FUNCTIONS,
    "abs": sympy.Abs,
    "tanh": lambda u: 2 / (1 + sympy.exp(-2 * u)) - 1,
}


class Parameter(Quantity, NumericValue):  # type: ignore[misc]
    """A mutable parameter whose value is itself, so that it stays a symbol inside a `Param`."""

    def __call__(self, exception: bool = True) -> Self:
        return self

    value = property(__call__)

    def is_parameter_type(self) -> bool:
        return True

    is_fixed = is_parameter_type

    def is_potentially_variable(self) -> bool:
        return False

    def _compute_polynomial_degree(self, _: object) -> int:
        return 0


# A domain such as NonNegativeReals may then compare it with its ends.
NumericRange._types_comparable_to_int.add(Parameter)


# Pyomo logs each error before it raises it, and an attempt that fails is no news.
taking_parameters = partial(LoggingIntercept, None, "pyomo", logging.CRITICAL)


def read(model: Any, adversary: object, moves: Mapping[Hashable, Any]) -> SymbolicStage:
    reader, objective = _Reader(), objective_of(model)
    sense = -1 if objective.is_minimizing() else 1
    payoff = sense * reader(objective.expr)
    chances = {state: reader(chance) for state, chance in moves.items()}
    rows = []
    for each in constraints_of(model):
        lower, body, upper = map(reader, each.to_bounded_expression())
        rows += between(lower, body, upper, each.name)

    declared = {id(each): each for each in model.component_data_objects(pyo.Var, active=True)}
    symbols, integer = {}, False
    for key, each in (declared | reader.used).items():
        if not (each.is_integer() or each.is_continuous()):
            raise Obstacle(f"The domain of {each.name} is no interval.")
        lower, upper = map(reader, (each, each) if each.fixed else (each.lower, each.upper))
        if key in reader.used or None not in (lower, upper):
            symbols[key] = variable(each.name)
            rows += between(lower, symbols[key], upper)
            integer |= each.is_integer() and not each.fixed
    theirs = {symbols[id(each)] for each in variables_in(adversary) if id(each) in symbols}
    sides = players(symbols.values(), theirs, rows)
    return SymbolicStage(*sides, payoff, sense, moves=chances, integer=integer)


class _Reader:
    """Turns Pyomo expressions into SymPy, and notes the variables that it meets."""

    def __init__(self) -> None:
        self.used: dict[int, Any] = {}

    def __call__(self, node: Any) -> Expr:
        if node is None:
            return None
        if isinstance(node, Quantity) or not hasattr(node, "is_expression_type"):
            return as_expression(node)
        if node.is_variable_type():
            self.used[id(node)] = node
            return self(node.value) if node.fixed else variable(node.name)
        if not node.is_expression_type():
            return self(node())
        parts = [*map(self, node.args)]
        if node.is_named_expression_type():
            return parts[0]
        for kind, operation in _OPERATIONS.items():
            if isinstance(node, kind):
                return operation(*parts)
        if isinstance(node, numeric_expr.UnaryFunctionExpression) and node.getname() in _FUNCTIONS:
            return _FUNCTIONS[node.getname()](*parts)
        raise Obstacle(f"The model holds {node.getname()}, which is not read into symbols.")
