"""A Pyomo model that holds both players, read into SymPy."""

import logging
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import pyomo.environ as pyo
import sympy
from pyomo.common.log import LoggingIntercept
from pyomo.core.base.range import NumericRange
from pyomo.core.expr import numeric_expr
from pyomo.core.expr.numvalue import NumericValue

from privgame.solvers.symbolic.game import (
    Obstacle,
    SymbolicStage,
    between,
    bounds,
    players,
    variable,
)
from privgame.solvers.symbolic.polynomials import Expr, Symbol
from privgame.solvers.symbolic.quantities import Quantity, as_expression

_OPERATIONS = {
    numeric_expr.SumExpression: sympy.Add,
    numeric_expr.ProductExpression: sympy.Mul,
    numeric_expr.DivisionExpression: lambda top, bottom: top / bottom,
    numeric_expr.PowExpression: sympy.Pow,
    numeric_expr.NegationExpression: lambda u: -u,
}
_FUNCTIONS = {
    "exp": sympy.exp,
    "log": sympy.log,
    "log10": lambda u: sympy.log(u, 10),
    "sqrt": sympy.sqrt,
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


@contextmanager
def taking_parameters() -> Iterator[None]:
    """Pyomo logs each error before it raises it, and an attempt that fails is no news."""
    with LoggingIntercept(None, "pyomo", logging.CRITICAL):
        yield


def read(model: Any, adversary: object, moves: Mapping[Hashable, Any]) -> SymbolicStage:
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1:
        raise Obstacle("The model needs exactly one active objective.")
    reader, sense = Reader(), -1 if objectives[0].is_minimizing() else 1
    payoff = sense * reader(objectives[0].expr)
    chances = {state: reader(chance) for state, chance in moves.items()}
    rows = []
    for each in model.component_data_objects(pyo.Constraint, active=True):
        rows += between(each.name, *map(reader, each.to_bounded_expression()))

    declared = {id(each): each for each in model.component_data_objects(pyo.Var, active=True)}
    symbols, integers = {}, set()
    for key, each in (declared | reader.used).items():
        if not (each.is_integer() or each.is_continuous()):
            raise Obstacle(f"The domain of {each.name} is no interval.")
        ends = [reader(end) for end in ((each, each) if each.fixed else (each.lower, each.upper))]
        if key in reader.used or None not in ends:
            symbols[key] = variable(each.name)
            rows += bounds(symbols[key], *ends)
            integers |= {symbols[key]} if each.is_integer() and not each.fixed else set()
    theirs = {symbols[id(each)] for each in _listed(adversary) if id(each) in symbols}
    sides = players(symbols.values(), theirs, integers, rows)
    return SymbolicStage(*sides, payoff, sense, moves=chances)


class Reader:
    """Turns Pyomo expressions into SymPy, and notes the variables that it meets."""

    def __init__(self) -> None:
        self.used: dict[int, Any] = {}

    def __call__(self, node: Any) -> Expr:
        if node is None:
            return None
        if isinstance(node, Quantity) or not hasattr(node, "is_expression_type"):
            return as_expression(node)
        if node.is_variable_type():
            return self._variable(node)
        if not node.is_expression_type():
            return self(node())
        parts = [*map(self, node.args)]
        if node.is_named_expression_type():
            return parts[0]
        for kind, operation in _OPERATIONS.items():
            if isinstance(node, kind):
                return operation(*parts)
        if isinstance(node, numeric_expr.MinExpression | numeric_expr.MaxExpression):
            return (sympy.Min if node.getname() == "min" else sympy.Max)(*parts)
        if isinstance(node, numeric_expr.UnaryFunctionExpression) and node.getname() in _FUNCTIONS:
            return _FUNCTIONS[node.getname()](*parts)
        raise Obstacle(f"The model holds {node.getname()}, which is not read into symbols.")

    def _variable(self, node: Any) -> Symbol:
        self.used[id(node)] = node
        return self(node.value) if node.fixed else variable(node.name)


def _listed(given: Any) -> Iterator[Any]:
    """The variables in a variable, indexed or not, in a block, or in any collection of those."""
    if getattr(given, "ctype", None) in (pyo.Var, pyo.Block):
        for each in given.values() if given.is_indexed() else [given]:
            yield from [each] if given.ctype is pyo.Var else each.component_data_objects(pyo.Var)
    elif isinstance(given, Iterable) and not isinstance(given, str):
        for each in given:
            yield from _listed(each)
    elif given is not None:
        raise Obstacle(f"adversary lists the model's variables, not {given!r:.60}.")
