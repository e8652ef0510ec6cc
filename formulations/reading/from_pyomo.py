"""Reading a Pyomo model that holds both players. The model is never changed."""

import numbers
from collections.abc import Iterable, Mapping
from functools import cache

import pyomo.environ as pyo
from pyomo.core import expr as nodes
from pyomo.core.base.expression import NamedExpressionData
from pyomo.core.base.param import ParamData
from pyomo.core.base.var import VarData
from pyomo.core.expr.base import NPV_Mixin
from pyomo.core.expr.numeric_expr import MaxExpression, MinExpression
from pyomo.core.expr.numvalue import NumericConstant

from privgame.formulations.maxmin.pyomo_model import Component, Expression, Model
from privgame.formulations.maxmin.pyomo_reading import (
    constraints_of,
    linear_row,
    objective_of,
    variable_of,
    variables_in,
)
from privgame.formulations.reading import algebra
from privgame.formulations.reading.algebra import Outside, Source, Sum
from privgame.formulations.reading.players import Written
from privgame.models.errors import InputError
from privgame.models.maxmin.polytope import Row

_NUMBER, _VARIABLE, _NAMED = float, VarData, NamedExpressionData
_SUM, _PRODUCT = nodes.SumExpression, nodes.ProductExpression
_DIVISION, _NEGATION = nodes.DivisionExpression, nodes.NegationExpression
_CONSTANTS = (numbers.Number, ParamData, NumericConstant, NPV_Mixin)


def read(model: Model, adversary: object, chances: Mapping[str, Expression]) -> Written:
    """Parameters and fixed variables count as their present values."""
    objective = objective_of(model)
    reader = _Reader(model.component_data_objects(pyo.Var, active=True))
    written = reader.written
    written.name, written.sense = objective.name, -1 if objective.is_minimizing() else 1
    written.payoff = reader.whole(objective.expr, written.name, written.sense)
    written.chances = {name: reader.whole(chance, name) for name, chance in chances.items()}
    for constraint in constraints_of(model):
        if (row := linear_row(constraint)) is None:
            raise InputError(
                f"The row {constraint.name} is not linear, and a player's set must be a polytope."
            )
        terms = {reader.number(variable): a for variable, a in row[0]}
        written.rows.append(Row(constraint.name, terms, *row[1:]))
    for variable in variables_in(adversary):
        if id(variable) in reader.numbers:
            written.theirs.add(reader.number(variable))
        elif variable.model() is not model.model():
            raise InputError(f"The adversary's {variable.name} belongs to another model.")
    return written


class _Reader:
    def __init__(self, variables: Iterable[Component]) -> None:
        self.written = Written()
        self.numbers: dict[int, int] = {}
        for variable in variables:
            self.number(variable)

    def number(self, variable: Component) -> int:
        if (key := id(variable)) not in self.numbers:
            self.numbers[key] = len(self.numbers)
            self.written.variables.append(variable_of(variable))
        return self.numbers[key]

    def whole(self, expression: Expression, owner: str, factor: float = 1.0) -> Sum:
        try:
            return self._sum(expression, owner, factor, outermost=True)
        except InputError:
            raise
        except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
            raise InputError(f"{owner} cannot be read: {error}") from error

    def _sum(
        self, node: Expression, owner: str, factor: float = 1.0, outermost: bool = False
    ) -> Sum:
        """Sums and constant factors, which may nest deeply, are undone without recursion."""
        total, waiting = Sum(), [(factor, node, owner)]
        while waiting:
            factor, node, owner = waiting.pop()
            role = _role(node.__class__)
            if not factor:
                continue
            if role is _NUMBER or (role is _VARIABLE and node.fixed):
                total.constant += factor * _value(node)
            elif role is _VARIABLE:
                at = self.number(node)
                total.linear[at] = total.linear.get(at, 0.0) + factor
            elif role is _SUM:
                waiting += [(factor, each, owner) for each in reversed(node.args)]
            elif role is _PRODUCT and _role((pair := node.args)[0].__class__) is _NUMBER:
                waiting.append((factor * _value(pair[0]), pair[1], owner))
            elif role is _PRODUCT and _role(pair[1].__class__) is _NUMBER:
                waiting.append((factor * _value(pair[1]), pair[0], owner))
            elif role is _DIVISION and _role(node.args[1].__class__) is _NUMBER:
                waiting.append((factor / _value(node.args[1]), node.args[0], owner))
            elif role is _NEGATION:
                waiting.append((-factor, node.args[0], owner))
            elif role is _NAMED:
                waiting.append((factor, node.expr, node.name))
            else:
                source = Source(owner, node)
                try:
                    total.add(self._function(node, source), factor, source)
                except Outside as reason:
                    if not outermost:
                        raise
                    raise reason.at(source) from None
        return total

    def _function(self, node: Expression, source: Source) -> Sum:
        if not pyo.is_potentially_variable(node):  # Such as a unit.
            return Sum(_value(node))
        if isinstance(node, nodes.Expr_ifExpression) and pyo.is_fixed(node.args[0]):
            return self._sum(node.args[1 if pyo.value(node.args[0]) else 2], source.owner)
        parts = [self._sum(each, source.owner) for each in node.args]
        if isinstance(node, nodes.ProductExpression):
            return parts[0] * parts[1]
        if isinstance(node, nodes.DivisionExpression):
            return algebra.divide(*parts)
        if all(each.is_constant for each in parts):
            return Sum(float(node._apply_operation([each.constant for each in parts])))
        if isinstance(node, nodes.PowExpression):
            base, exponent = parts
            if not exponent.is_constant:
                return algebra.exp(exponent * algebra.log(base))
            if exponent.constant % 1:
                self.written.require_nonnegative(base, source)
            return algebra.power(base, exponent.constant)
        name = {MaxExpression: "maximum", MinExpression: "minimum"}.get(type(node), node.getname())
        if isinstance(node, nodes.ExternalFunctionExpression) or name not in algebra.functions():
            raise Outside(f"{name} is no kind of term")
        if name in ("log", "log10", "sqrt"):
            self.written.require_nonnegative(parts[0], source)
        return algebra.functions()[name](*parts)


@cache
def _role(kind: type) -> type | None:
    """What a class of node is to the walk. Asking the node itself would take most of its time."""
    if kind in nodes.native_types or issubclass(kind, _CONSTANTS):
        return _NUMBER
    roles = (_VARIABLE, _SUM, _PRODUCT, _DIVISION, _NEGATION, _NAMED)
    return next((role for role in roles if issubclass(kind, role)), None)


def _value(node: Expression) -> float:
    return float(node if type(node) in nodes.native_types else pyo.value(node))
