"""Reading a Pyomo model that holds both players. The model is never changed."""

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import pyomo.environ as pyo
from pyomo.core import expr as nodes
from pyomo.core.base.expression import NamedExpressionData
from pyomo.core.base.param import ParamData
from pyomo.core.base.var import VarData
from pyomo.core.expr.base import NPV_Mixin
from pyomo.core.expr.numeric_expr import MaxExpression, MinExpression
from pyomo.core.expr.numvalue import NumericConstant
from pyomo.repn import generate_standard_repn

from privgame.formulations.maxmin.pyomo_model import Component, Expression, Model
from privgame.formulations.reading import algebra
from privgame.formulations.reading.algebra import Outside, Source, Sum
from privgame.formulations.reading.players import Written
from privgame.models.errors import InputError
from privgame.models.maxmin.polytope import Row, Variable
from privgame.models.maxmin.rules import finite
from privgame.models.wording import listing

_NUMBER, _VARIABLE, _NAMED = float, VarData, NamedExpressionData
_SUM, _PRODUCT = nodes.SumExpression, nodes.ProductExpression
_DIVISION, _NEGATION = nodes.DivisionExpression, nodes.NegationExpression
_CONSTANTS = (numbers.Number, ParamData, NumericConstant, NPV_Mixin)
# Components that only hold data, or that reach us through the rows and the objective.
_UNDERSTOOD = (
    *(pyo.Var, pyo.Constraint, pyo.Objective, pyo.Expression, pyo.Block),
    *(pyo.Param, pyo.Set, pyo.RangeSet, pyo.SetOf, pyo.Suffix, pyo.BuildAction, pyo.BuildCheck),
)

# Each variable with its coefficient, and the row's lower and upper sides.
LinearRow = tuple[list[tuple[Component, float]], float, float]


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


def objective_of(model: Model) -> Component:
    if getattr(model, "ctype", None) is not pyo.Block or not model.is_constructed():
        raise InputError(
            "declare takes a Pyomo ConcreteModel or a CVXPY Problem, not "
            f"{type(model).__name__}. For an AbstractModel, call create_instance() first."
        )
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1:
        found = listing(each.name for each in objectives) or "none"
        raise InputError(f"The model needs exactly one active objective, and has {found}.")
    return objectives[0]


def constraints_of(model: Model) -> list[Component]:
    """Every active row. Any other kind of restriction would be ignored, and so is refused."""
    rows = []
    for component in model.component_objects(active=True):
        if component.ctype is pyo.Constraint:
            rows += [each for each in component.values() if each.active]
        elif component.ctype not in _UNDERSTOOD:
            raise InputError(
                f"{component.name} is a {component.ctype.__name__}, and only variables and linear "
                "rows are read. Write it with those, or apply Pyomo's transformation for it first."
            )
    return rows


def linear_row(constraint: Component) -> LinearRow | None:
    """None if it is not linear. Parameters and fixed variables count as their present values."""
    try:
        lower, body, upper = constraint.to_bounded_expression(evaluate_bounds=True)
        parts = generate_standard_repn(body, quadratic=False)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise InputError(f"The row {constraint.name} cannot be read: {error}") from error
    if not parts.is_linear():
        return None
    constant = finite(parts.constant, constraint)
    factors = (finite(each, constraint) for each in parts.linear_coefs)
    return (
        [(each, a) for each, a in zip(parts.linear_vars, factors, strict=True) if a],
        -math.inf if lower is None else finite(lower, constraint) - constant,
        math.inf if upper is None else finite(upper, constraint) - constant,
    )


def variable_of(variable: Component) -> Variable:
    name = variable.name
    if variable.fixed:
        if variable.value is None:
            raise InputError(f"{name} is fixed, and has no value.")
        return Variable(name, finite(variable.value, variable), float(variable.value))
    integer = not variable.is_continuous()
    if integer and not variable.is_integer():
        raise InputError(f"The domain of {name} is neither an interval nor a range of integers.")
    try:
        lower, upper = variable.bounds
    except ValueError as error:
        raise InputError(f"The bounds of {name} cannot be read: {error}") from error
    lower = -math.inf if lower is None else finite(lower, variable)
    upper = math.inf if upper is None else finite(upper, variable)
    return Variable(name, lower, upper, integer)


def variables_in(given: object) -> Iterator[Component]:
    """The variables in a variable, indexed or not, in a block, or in any collection of those."""
    component: Component = given
    if getattr(given, "ctype", None) is pyo.Var:
        yield from component.values() if component.is_indexed() else [component]
    elif getattr(given, "ctype", None) is pyo.Block:
        for block in component.values() if component.is_indexed() else [component]:
            yield from block.component_data_objects(pyo.Var)
    elif (
        isinstance(given, Iterable)
        and not isinstance(given, str)
        and not hasattr(given, "parent_block")
    ):
        for each in given:
            yield from variables_in(each)
    else:
        raise InputError(
            f"adversary lists the model's variables, such as [model.y], not {str(given)!r:.60}."
        )
